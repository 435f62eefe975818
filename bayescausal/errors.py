"""The errors that users can cause. Each message names the culprit and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input of any kind."""


class DataError(InputError):
    """A table that cannot be read or used."""


class GraphError(InputError):
    """A graph, or knowledge about one, that is malformed or contradicts itself."""


class LimitError(InputError):
    """A job past a stated size limit."""


def unknown_name(what: str, name: object, valid: Iterable[object]) -> str:
    """The message for a name that is not among the valid ones, with the nearest match."""
    names = [str(item) for item in valid]
    by_lower_case = {item.lower(): item for item in names}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    listed = ", ".join(repr(item) for item in names[:20]) + (", ..." if len(names) > 20 else "")
    return f"Unknown {what} {name!r}.{hint} Choose from: {listed}."
