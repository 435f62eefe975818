"""A table made ready for fitting."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Kind = Literal["continuous", "binary", "categorical", "ordinal", "count"]


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[Any, ...] = ()  # binary, categorical and ordinal cells hold positions in this
    step: float = 0.0  # the typical rounding step of a continuous column; 0 without ties
    atom: float | None = None  # a value, usually zero, that a continuous column takes far too often for rounding
    lag: int = 0  # above 0, this column is `source` that many rows earlier
    source: str | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """The variables come first, in the user's order, and then any lagged columns."""

    columns: tuple[Column, ...]
    values: np.ndarray  # (rows, columns) in the data's own units; NaN where missing
    imputations: np.ndarray  # (draws, missing cells), in the order of values[np.isnan(values)]
    groups: np.ndarray  # (rows,) positions in group_labels; all 0 without groups
    group_labels: tuple[Any, ...]  # empty without groups
    was_set: np.ndarray  # (rows, variables) bool: a hard intervention chose this cell
    was_shifted: np.ndarray  # (rows, variables) bool: a soft intervention moved this cell
    row_labels: np.ndarray  # (rows,) each row's position in the user's table
    independent_share: float = 1.0  # what one row is worth, given serial dependence and repeats
    notes: tuple[str, ...] = ()  # what was done to the data, in plain sentences

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, without lagged columns."""
        return tuple(column.name for column in self.columns if not column.lag)
