"""The user's cells as they were read, with what their format says about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from bayescausal.data.cells import DecimalMark


@dataclass(frozen=True)
class Coding:
    """What a Stata or SPSS file records about the codes in one column."""

    labels: Mapping[Any, str] = field(default_factory=dict)
    missing_ranges: tuple[tuple[Any, Any], ...] = ()
    is_ordinal: bool = False


@dataclass(frozen=True)
class Source:
    frame: pd.DataFrame
    is_text: bool = False  # the format has no missing value of its own, so marks such as NA stand for one
    decimal: DecimalMark | None = None
    codings: Mapping[str, Coding] = field(default_factory=dict)
    index: tuple[str, ...] = ()  # columns made from a frame's index, which are variables only on request
    labels: Mapping[str, str] = field(default_factory=dict)  # what the file calls each column in words
