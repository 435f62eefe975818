"""Models as plain data, the one evaluator of them, and their translation to PyMC. Nothing here is a default."""
