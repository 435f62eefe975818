"""Evidence and parameter draws for one unit."""
