"""Every variable's effect on every other."""

import numpy as np
import xarray as xr

from bayescausal.queries.estimation import estimate
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.paths import Paths
from bayescausal.queries.question import ask

_FIGURES = ("mean", "low", "high", "probability_of_zero", "probability_positive", "probability_negative")


def effect_matrix(paths: Paths, prob: float, graph_is_given: bool) -> xr.Dataset:
    names = list(paths.table.names)
    figures = np.zeros((len(names), len(names), len(_FIGURES)))
    figures[:] = _figures(np.zeros(1), prob)
    paths.draws.parts(np.unique(paths.draws.units[paths.has_parents]))  # all at once, so in parallel
    has_mean = np.array([column.kind != "categorical" for column in paths.table.columns[: paths.size]])
    for i, cause in enumerate(names):
        for j in np.flatnonzero(paths.below([i]).any(0) & has_mean):
            if i != j:
                figures[i, j] = _figures(
                    estimate(paths, ask(paths.rows, cause, names[j], graph_is_given=graph_is_given)).draws, prob
                )
    figures[:, ~has_mean] = np.nan
    arrays = {name: (("cause", "effect"), figures[..., k]) for k, name in enumerate(_FIGURES)}
    return xr.Dataset(arrays, {"cause": names, "effect": names}, {"prob": prob})


def _figures(draws: np.ndarray, prob: float) -> list[float]:
    return [draws.mean(), *equal_tailed(draws, prob), np.mean(draws == 0), np.mean(draws > 0), np.mean(draws < 0)]
