"""Which units to try next."""
