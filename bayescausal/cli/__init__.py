"""The command line. Nothing heavy is imported until the arguments have been read."""

from bayescausal.cli.running import main

__all__ = ["main"]
