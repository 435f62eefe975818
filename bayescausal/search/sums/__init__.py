"""Sums and draws over the graphs of a catalogue."""
