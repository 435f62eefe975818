"""What to ask, what to try, what to do, and why."""
