"""Every variable's effect on every other."""

import numpy as np
import xarray as xr

from bayescausal.queries.correction.corrections import corrections_for
from bayescausal.queries.estimation import estimate
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.paths import Paths
from bayescausal.queries.question import ask

_FIGURES = ("mean", "low", "high", "probability_of_zero", "probability_positive", "probability_negative")


def effect_matrix(paths: Paths, prob: float) -> xr.Dataset:
    names = list(paths.table.names)
    figures = np.zeros((len(names), len(names), len(_FIGURES)))
    figures[:] = 0, *equal_tailed(np.zeros(1), prob), 1, 0, 0
    is_reached = paths.has_parents | (paths.constraints is not None)
    paths.draws.parts(np.unique(paths.draws.units[is_reached]))  # all at once, so in parallel
    has_mean = np.array([column.kind != "categorical" for column in paths.table.columns[: paths.size]])
    for i, cause in enumerate(names):
        for j in np.flatnonzero(corrections_for(paths, [i]).order.moved.any(0) & has_mean):
            if i != j:
                effect = estimate(paths, ask(paths.rows, cause, names[j]))
                figures[i, j] = effect.mean, *effect.interval(prob), *(getattr(effect, name) for name in _FIGURES[3:])
    figures[:, ~has_mean] = np.nan
    arrays = {name: (("cause", "effect"), figures[..., k]) for k, name in enumerate(_FIGURES)}
    return xr.Dataset(arrays, {"cause": names, "effect": names}, {"prob": prob})
