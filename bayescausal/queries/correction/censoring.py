"""Stand-ins for censored times, whose means are right if either the events or the ends of follow-up are modelled well.

They are the doubly robust transformation of Rubin and van der Laan (2007), from two proportional-hazards regressions
on a grid of times. With no covariate, their mean is Kaplan and Meier's curve.
"""

from collections.abc import Collection, Sequence

import numpy as np

from bayescausal.data.clusters import cluster_sums
from bayescausal.queries.correction.regressors import is_two_valued_or_named
from bayescausal.queries.covariates import features
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import Cases
from bayescausal.queries.readouts import Readout

_GRID = 200  # times
_LEAST_FOLLOWED = 0.05  # a smaller chance of being followed so long would let one row stand for too many
_NEWTON_STEPS = 20


def _at_risk(values: np.ndarray, last: np.ndarray, size: int) -> np.ndarray:
    """For each step, the sum over the rows whose `last` step is no earlier."""
    sums = cluster_sums(np.vstack([values, np.zeros(values.shape[1])]), np.r_[last + 1, size])
    return np.cumsum(sums[::-1], 0)[::-1][1:] + 1e-300


def _hazards(
    design: np.ndarray, weight: np.ndarray, last: np.ndarray, ends: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's relative risk and each step's base rate. The coefficients have standard Normal priors."""
    ended = np.bincount(last[ends], weight[ends], size)
    coefficients, risk = np.zeros(design.shape[1]), weight
    for _ in range(_NEWTON_STEPS):
        sums = _at_risk(np.c_[risk, risk[:, None] * design], last, size)
        expected, centres = risk * np.r_[np.cumsum(ended / sums[:, 0]), 0][last], sums[:, 1:] / sums[:, :1]
        gradient = (weight * ends - expected) @ design - coefficients
        curvature = design.T * expected @ design - centres.T * ended @ centres + np.eye(len(coefficients))
        step = np.linalg.solve(curvature, gradient)
        coefficients += step / max(1, np.abs(design @ step).max(initial=0) / 3)
        risk = weight * np.exp(design @ coefficients)
        if step @ gradient < 1e-4:
            break
    everyone, total = _at_risk(np.c_[weight, risk], last, size).T
    return risk / weight, -np.log1p(-np.minimum(ended / everyone, 1 - 1e-9)) * everyone / total


def observed_outcomes(
    paths: Paths, readout: Readout, acted_on: Sequence[int], cases: Cases, covariates: Collection[int]
) -> np.ndarray:
    """The readout in each row, or its stand-in. Each value of a discrete cause has regressions of its own."""
    j, source, values = readout.position, cases.source[0], cases.values[readout.position, 0]
    if not paths.table.columns[j].event:
        return readout.of(values)
    is_exact = paths.table.sides(j)[source] == 0
    times, found = np.where(is_exact, values, paths.table.last_seen(j)[source]), np.empty(len(cases))
    discrete = [a for a in acted_on if is_two_valued_or_named(paths, a)][:1]
    design = features(paths.rows, cases, sorted({*covariates, *acted_on} - {*discrete}))[:, 1:]
    arms = cases.values[discrete[0], 0] if discrete else np.zeros(len(cases))
    for arm in (arms == value for value in np.unique(arms)):
        found[arm] = stand_ins(readout, times[arm], is_exact[arm], design[arm], cases.weight[0, arm])
    return found


def stand_ins(
    readout: Readout, times: np.ndarray, is_exact: np.ndarray, design: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """For each row. `times` are lower bounds where they are not exact."""
    assert readout.horizon is not None
    grid = np.unique(np.quantile(times, np.linspace(0, 1, _GRID), method="nearest"))
    grid = np.unique(np.r_[0.0, grid[grid < readout.horizon], readout.horizon])
    size, has_event = len(grid), is_exact & (times <= readout.horizon)
    # A row that is lost within a step counts as followed to the nearer end.
    last = np.where(has_event, np.searchsorted(grid, times), np.searchsorted((grid[1:] + grid[:-1]) / 2, times))
    is_lost = ~is_exact & (last < size - 1)
    risk, rates = _hazards(design, weight, last, has_event, size)
    leaving, losses = _hazards(design, weight, last - has_event, is_lost, size)
    counts = np.bincount(last[has_event], weight[has_event], size)
    typical = np.bincount(last[has_event], (weight * times)[has_event], size) / np.maximum(counts, 1e-300)
    alive, followed, lived = np.ones(len(times)), np.ones(len(times)), np.zeros(len(times))
    for step, time in enumerate(np.where(counts > 0, typical, grid)):
        hazard = -np.expm1(-risk * rates[step])
        surprise = (has_event & (last == step)) - (last >= step) * hazard
        fall = alive * hazard + surprise / np.maximum(followed, _LEAST_FOLLOWED)
        alive, lived, followed = alive - fall, lived + fall * time, followed * np.exp(-leaving * losses[step])
    return alive if readout.is_survival else lived + alive * readout.horizon
