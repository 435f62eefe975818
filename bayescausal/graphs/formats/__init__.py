"""Graphs and knowledge as text, and as other tools write them."""
