"""Quick estimates that decide which units are worth the engine's time."""
