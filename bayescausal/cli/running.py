"""Run one command, and end it cleanly whatever happens."""

import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from bayescausal.cli.escaping import printable
from bayescausal.cli.parser import parse
from bayescausal.cli.remedies import with_flags
from bayescausal.errors import InputError

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """The exit code."""
    arguments = parse(sys.argv[1:] if argv is None else argv)
    try:
        resolve_name(f"{__package__}.{arguments.handler}")(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr, flush=True)
        os._exit(INTERRUPTED)  # an ordinary exit would wait for the worker threads
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would complain
        return PIPE_CLOSED
    except Exception as error:
        if arguments.traceback:
            raise
        print(f"bayescausal: error: {printable(_explain(error), keep='\n')}", file=sys.stderr)
        return FAILED
    return 0


def _explain(error: Exception) -> str:
    if isinstance(error, InputError):
        return with_flags(str(error))
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows or columns."
    if isinstance(error, OSError):
        return str(error)
    return f"{type(error).__name__}: {error}. This is a fault in bayescausal; --traceback shows where."
