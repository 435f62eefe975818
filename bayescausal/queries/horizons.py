"""How far along a time to an event the rows can speak."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from bayescausal.errors import InputError
from bayescausal.specs.rows import Rows

_FEWEST_FOLLOWED, _LEAST_FOLLOWED = 10, 0.05  # rows, and their share, that must last up to a horizon


def _recorded(rows: Rows, position: int) -> np.ndarray:
    table = rows.table
    return table.last_seen(position) if table.columns[position].event else table.values[:, position]


def last_well_followed(rows: Rows, position: int, causes: Sequence[int]) -> float:
    """The time up to which enough rows are still followed, at each value of a discrete cause."""
    times = _recorded(rows, position)
    discrete = [j for j in causes if rows.scales[j].distinct == 2 or rows.scales[j].column.kind == "categorical"]
    arms = [times[rows.table.values[:, j] == value] for j in discrete for value in np.unique(rows.scales[j].sample)]
    arms = [np.sort(each[~np.isnan(each)]) for each in arms if len(each) >= 2 * _FEWEST_FOLLOWED]
    return float(
        min(
            each[-min(max(_FEWEST_FOLLOWED, int(_LEAST_FOLLOWED * len(each))), len(each) // 2)]
            for each in [*arms, np.sort(times[~np.isnan(times)])]
        )
    )


def horizon_of(rows: Rows, position: int, horizon: Any, causes: Sequence[int]) -> float:
    """The user's, checked, or the latest that is well followed."""
    column, times = rows.table.columns[position], _recorded(rows, position)
    if column.kind != "continuous" or np.nanmin(times) < 0:
        remedy = f" If it is one, give types={{{column.name!r}: 'continuous'}}." * (column.kind != "continuous")
        raise InputError(f"A horizon needs a continuous time that is never negative, unlike {column.name!r}.{remedy}")
    if horizon is None:
        return last_well_followed(rows, position, causes) or float(np.nanmax(times))
    if not isinstance(horizon, Real) or not 0 < float(horizon) < np.inf:
        raise InputError(f"A horizon is a time above zero, not {horizon!r}.")
    if horizon > (longest := np.nanmax(times)) and rows.table.sides(position)[times == longest].any():
        raise InputError(
            f"No row was followed beyond {longest:.6g}, so nothing is known of {column.name!r} at {horizon:.6g}. "
            "Give an earlier time."
        )
    return float(horizon)


def thinly_followed(rows: Rows, position: int, horizon: float | None, causes: Sequence[int]) -> str | None:
    if horizon is None or not rows.table.columns[position].event:
        return None
    if horizon <= (last := last_well_followed(rows, position, causes)):
        return None
    return f"Few rows were followed beyond {last:.4g}, so what comes later is poorly known."
