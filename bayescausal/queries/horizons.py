"""How far along a time to an event the rows can speak."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from bayescausal.errors import InputError
from bayescausal.queries.population import label
from bayescausal.specs.rows import Rows

_FEWEST_FOLLOWED, _LEAST_FOLLOWED = 10, 0.05  # rows, and their share, that must last up to a horizon

type Doses = Mapping[int, Collection[float]]  # the values to which each cause is set


def _recorded(rows: Rows, position: int) -> np.ndarray:
    table = rows.table
    return table.last_seen(position) if table.columns[position].event else table.values[:, position]


def _arms(rows: Rows, position: int, doses: Doses) -> dict[str, np.ndarray]:
    """The rows that have a time: all, and those at each dose of a discrete cause. The keys say which, in words."""
    arms = {"": (is_timed := ~np.isnan(_recorded(rows, position)))}
    for j, values in doses.items():
        column = rows.table.columns[j]
        for value in values if rows.scales[j].distinct == 2 or column.kind == "categorical" else ():
            arms[f" with {column.name} = {label(column, value)}"] = is_timed & (rows.table.values[:, j] == value)
    return {words: arm for words, arm in arms.items() if arm.any()}


def last_well_followed(rows: Rows, position: int, doses: Doses) -> float:
    """The time up to which enough rows are still followed in every arm."""
    arms = (np.sort(_recorded(rows, position)[arm]) for arm in _arms(rows, position, doses).values())
    return float(
        min(each[-min(max(_FEWEST_FOLLOWED, int(_LEAST_FOLLOWED * len(each))), len(each) // 2)] for each in arms)
    )


def horizon_of(rows: Rows, position: int, horizon: Any, doses: Doses) -> float:
    """The user's, checked, or the latest that is well followed."""
    column, times = rows.table.columns[position], _recorded(rows, position)
    if column.kind != "continuous" or np.nanmin(times) < 0:
        remedy = f" If it is one, give types={{{column.name!r}: 'continuous'}}." * (column.kind != "continuous")
        raise InputError(f"A horizon needs a continuous time that is never negative, unlike {column.name!r}.{remedy}")
    if horizon is None:
        return last_well_followed(rows, position, doses) or float(np.nanmax(times))
    if not isinstance(horizon, Real) or not 0 < float(horizon) < np.inf:
        raise InputError(f"A horizon is a time above zero, not {horizon!r}.")
    is_lost = rows.table.sides(position) != 0
    for words, arm in _arms(rows, position, doses).items():
        # One last event does not show that the many who were lost just before it would have had theirs.
        is_last = arm & (times >= np.sort(times[arm])[-min(_FEWEST_FOLLOWED, arm.sum())])
        if horizon > (longest := times[arm].max()) and is_lost[is_last].mean() >= 0.5:
            raise InputError(
                f"No row{words} was followed beyond {longest:.6g}, so nothing is known of {column.name!r} at "
                f"{horizon:.6g}. Give an earlier time."
            )
    return float(horizon)


def thinly_followed(rows: Rows, position: int, horizon: float | None, doses: Doses) -> str | None:
    if horizon is None or not rows.table.columns[position].event:
        return None
    if horizon <= (last := last_well_followed(rows, position, doses)):
        return None
    return f"Few rows were followed beyond {last:.4g}, so what comes later is poorly known."
