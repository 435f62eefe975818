"""Specs as a PyMC model."""
