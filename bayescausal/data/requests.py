"""What the user said about the columns, checked."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from bayescausal.data.cells import plain_label
from bayescausal.data.limits import MAX_LAGS, check_limit
from bayescausal.data.table import Kind
from bayescausal.errors import DataError, unknown_name


@dataclass(frozen=True)
class Requests:
    types: Mapping[str, Kind | tuple[Any, ...]]  # a tuple holds the levels of an ordinal column
    missing: Mapping[str, tuple[Any, ...]]
    lags: int
    given: bool  # the columns were named in a graph or a call

    @classmethod
    def parse(cls, types: Any, missing: Any, lags: Any, given: bool) -> "Requests":
        if not isinstance(types, Mapping | None):
            raise DataError("`types` takes a dict from column names to types, such as {'visits': 'count'}.")
        if not isinstance(missing, Mapping | None):
            raise DataError("`missing` takes a dict from column names to lists of marks, such as {'age': [-99]}.")
        if not isinstance(lags, int | np.integer) or lags < 0:
            raise DataError(f"`lags` must be a whole number, 0 or more, not {lags!r}.")
        check_limit(int(lags), MAX_LAGS, "lags", "Use fewer, or average the series over longer periods.")
        return cls(
            {str(name): _type(name, kind) for name, kind in (types or {}).items()},
            {str(name): _values(marks) for name, marks in (missing or {}).items()},
            int(lags),
            given,
        )


def _type(name: Any, kind: Any) -> Any:
    if isinstance(kind, str) or not isinstance(kind, Iterable):
        if kind not in get_args(Kind):
            raise DataError(f"Column {name!r}: {unknown_name('type', kind, get_args(Kind))} Or list its levels.")
        return kind
    levels = _values(kind)
    if isinstance(kind, Set | Mapping) or len(levels) < 2 or len(set(levels)) < len(levels):
        raise DataError(f"The levels of column {name!r} must be a list of two or more different values, lowest first.")
    return levels


def _values(values: Any) -> tuple[Any, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(plain_label(value) for value in (values if several else [values]) if pd.isna(value) is not True)
