"""Users' text must not steer the terminal."""

import re

# Control characters, and those that reorder or break a line.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str, keep: str = "") -> str:
    r"""
    >>> print(printable("a\x1b[31m"))
    a\x1b[31m
    """
    return _ACTIVE.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)
