"""A graph drawn with matplotlib."""
