"""What was asked."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Call:
    """In JSON's types."""

    verb: str
    seed: int
    source: str | None = None  # the data's file name
    arguments: dict[str, Any] = field(default_factory=dict)  # the keywords that the user gave
