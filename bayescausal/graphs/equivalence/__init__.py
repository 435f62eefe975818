"""Which graphs imply the same independencies."""
