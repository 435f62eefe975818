"""Splitting graph text into tokens, and pointing at the one that is wrong."""

import re
from typing import NamedTuple

from bayescausal.errors import GraphError

QUOTED = r'''"(?:[^"\\]|\\.)*"'''
_ESCAPES = {"\\": "\\", '"': '"', "'": "'", "n": "\n", "r": "\r"}


def in_quotes(name: str) -> str:
    escaped = name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r")
    return f'"{escaped}"'


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def name(self) -> str:
        """The name that the token spells, without quotes and escapes."""
        if self.kind != "quoted":
            return self.text
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), self.text[1:-1])


class Tokens:
    """A cursor over tokens. The pattern's group names are their kinds, and the kind `skip` is dropped."""

    def __init__(self, text: str, pattern: re.Pattern[str]) -> None:
        self._text = text
        found = [Token(str(match.lastgroup), match[0], match.start()) for match in pattern.finditer(text)]
        self._left = [Token("end", "", len(text.rstrip())), *(token for token in found[::-1] if token.kind != "skip")]

    @property
    def next(self) -> Token:
        return self._left[-1]

    @property
    def second(self) -> Token:
        """The token after the next."""
        return self._left[max(len(self._left) - 2, 0)]

    def take(self, *wanted: str) -> Token | None:
        """Consume the next token if it is of a wanted kind, or is a wanted symbol."""
        token = self.next
        return self._left.pop() if (token.text if token.kind == "symbol" else token.kind) in wanted else None

    def expect(self, *wanted: str, remedy: str) -> Token:
        token = self.take(*wanted)
        if token is None:
            raise self.error(self.next, remedy)
        return token

    def error(self, token: Token, remedy: str) -> GraphError:
        before = self._text[: token.start].split("\n")
        left = before[-1][-60:].replace("\t", " ")
        right = self._text[token.start :].split("\n")[0][:40].rstrip()
        return GraphError(
            f"Cannot read the graph at line {len(before)}:\n    {left}{right}\n    {' ' * len(left)}^\n{remedy}"
        )
