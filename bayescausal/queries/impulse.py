"""How a one-off shock spreads through a time series."""

from dataclasses import replace
from numbers import Real

import numpy as np
import xarray as xr

from bayescausal.errors import InputError, LimitError
from bayescausal.queries.draws import allot
from bayescausal.queries.paths import Paths, is_straight
from bayescausal.queries.population import observed, variable
from bayescausal.queries.readouts import Readout, level_scores
from bayescausal.queries.worlds import Action, Worlds

_HISTORIES = 32  # for each draw
_MOST_STEPS = 1000


def impulse_response(paths: Paths, cause: str, steps: int, size: float) -> xr.DataArray:
    """Two histories start from an observed row and share resampled errors. One of them gets the shock."""
    table, chosen = paths.table, np.arange(len(paths.draws))
    position = variable(table, cause)
    _check(paths, position, steps, size)
    rng, rows = paths.draws.generator("impulse", str(cause)), observed(paths.rows)
    straight = paths.every(is_straight, chosen, np.ones(paths.draws.units.shape, bool)).all()
    shape = (len(chosen), 1 if straight else _HISTORIES)
    starts = allot(rows.shares, shape[0] * shape[1], rng).reshape(shape)
    by_group = np.argsort(rows.group[0], kind="stable")
    first, last = (np.searchsorted(rows.group[0, by_group], rows.group[0, starts], side) for side in ("left", "right"))
    readouts = [Readout(j, level_scores(c) if c.levels else None) for j, c in enumerate(table.columns[: paths.size])]
    earlier = {(column.source or column.name, column.lag + 1): j for j, column in enumerate(table.columns)}
    shock = np.array([0.0, size])[:, None, None]
    cases, action = rows.take(starts), Action(2, {}, {position: shock})
    found = np.empty((len(chosen), steps + 1, paths.size))
    for step in range(steps + 1):
        worlds = Worlds(paths, chosen, cases, action, paths.below([*action.values, *action.shifts]), rng, None)
        for readout in readouts:
            found[:, step, readout.position] = np.diff(readout.of(worlds[readout.position]), axis=0)[0].mean(-1)
        past = {j: worlds[earlier[c.source, c.lag]] for j, c in enumerate(table.columns) if c.source}
        cases, action = rows.take(by_group[rng.integers(first, last)]), replace(action, values=past, shifts={})
    found[..., [column.kind == "categorical" for column in table.columns[: paths.size]]] = np.nan
    coords = {"step": np.arange(steps + 1), "effect": list(table.names)}
    return xr.DataArray(found, coords, ("draw", "step", "effect"), "response", {"cause": str(cause), "size": size})


def _check(paths: Paths, position: int, steps: int, size: float) -> None:
    table = paths.table
    if not table.lags:
        raise InputError("This posterior has no lags. Pass lags=1 or more when you fit a time series.")
    if table.columns[position].levels:
        raise InputError(f"A shock adds to a number, and {table.names[position]!r} has levels. Choose another cause.")
    if not isinstance(size, Real) or not np.isfinite(size):
        raise InputError(f"size must be a finite number, not {size!r}.")
    if not isinstance(steps, int | np.integer) or steps < 0:
        raise InputError(f"steps must be a whole number from 0 up, not {steps!r}.")
    if steps > _MOST_STEPS:
        raise LimitError(f"The limit is {_MOST_STEPS:,} steps. Ask for fewer.")
