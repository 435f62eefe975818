"""The pieces of a report. They hold plain text, and each template escapes it in its own way."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bayescausal.certainty import percent


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_aside: bool = False  # an explanation, which a reader who knows the terms can skip


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Chance:
    """A cell that holds a probability."""

    probability: float

    def __str__(self) -> str:
        return percent(self.probability)


class Number(str):
    """A cell that is set right and never broken."""


class Outcome(str):
    """A cell that holds the result of a check."""


@dataclass(frozen=True)
class Grid:
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Chance]]


@dataclass(frozen=True)
class Picture:
    """It is drawn only if the template shows it."""

    draw: Callable[[], str]  # returns SVG
    caption: str
    probability: float | None = None

    @cached_property
    def _svg(self) -> str:
        return self.draw()

    @property
    def source(self) -> str:
        return "data:image/svg+xml;base64," + b64encode(self._svg.encode()).decode()

    @property
    def pixels(self) -> int:
        """The natural width."""
        return round(float(re.findall(r'width="([\d.]+)pt"', self._svg)[0]) * 4 / 3)


@dataclass(frozen=True)
class Gallery:
    pictures: Sequence[Picture]


type Block = Paragraph | Heading | Bullets | Code | Grid | Picture | Gallery


@dataclass(frozen=True)
class Lead:
    """The first screen."""

    headline: str
    details: Sequence[str]
    key: str  # what the arrows mean
    trust: Sequence[str]
    has_passed: bool
    picture: Picture | None
