"""Bases and knots that suit a column's values. The migration of format 1 calls these, so add new ones beside them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayescausal.specs.scales import Scale
from bayescausal.specs.terms import Cosines, PiecewiseLinear

_GRID = 48  # points at even ranks, and as many at even distances
_RANK_KNOTS = (np.arange(8) + 0.5) / 8


class Curves(NamedTuple):
    basis: PiecewiseLinear
    sizes: np.ndarray  # each function's standard deviation under the process, relative to the first


def _matern(distance: np.ndarray) -> np.ndarray:
    scaled = np.sqrt(5) * np.abs(distance)
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)


def smooth_curves(scale: Scale, count: int, length: float, rank_length: float, rank_variance: float) -> Curves:
    """The leading eigenfunctions of a Gaussian process, less their straight-line part, orthonormal on the data.

    The process is the sum of two Matern-5/2 processes, one along the values and one along their ranks, so that both
    a long tail and a dense cluster get detail.
    """
    ordered = scale.standard_sample
    wanted = np.r_[np.linspace(ordered[0], ordered[-1], _GRID), np.quantile(ordered, np.linspace(0, 1, _GRID))]
    grid = np.unique(ordered[np.searchsorted(ordered, wanted - 1e-9).clip(max=len(ordered) - 1)])
    place = np.interp(ordered, grid, np.arange(len(grid)))
    left = place.astype(int).clip(max=len(grid) - 2)
    mass = (np.bincount(left, left + 1 - place, len(grid)) + np.bincount(left + 1, place - left)) / len(ordered)
    knots = np.interp(_RANK_KNOTS, np.cumsum(mass) - mass / 2, grid)
    ranks = np.tanh((grid[:, None] - knots) / np.maximum(1.5 * np.gradient(knots), 0.05)).mean(1) / 2
    kernel = _matern((grid[:, None] - grid) / length) + rank_variance * _matern((ranks[:, None] - ranks) / rank_length)
    root = np.sqrt(mass)[:, None]
    line = np.linalg.qr(root * np.column_stack([np.ones(len(grid)), grid]))[0]
    bent = np.eye(len(grid)) - line @ line.T
    variances, functions = np.linalg.eigh(bent @ (root * kernel * root.T) @ bent)
    variances, functions = variances[::-1][:count], functions[:, ::-1][:, :count] / root
    signs = np.sign(functions.T @ (mass * np.exp(3 * ranks)))
    basis = PiecewiseLinear(scale.standard, grid, functions * signs)
    return Curves(basis, np.sqrt(np.maximum(variances / variances[0], 1e-14)))


def rank_cosines(scale: Scale, count: int, rank_share: float) -> Cosines:
    """Along a blend of the column's ranks and its values, so that long tails get some detail."""
    ends, knots = scale.standard_sample[[0, -1]], np.quantile(scale.standard_sample, _RANK_KNOTS)
    widths = np.maximum(1.5 * np.gradient(knots), 0.1)
    raw = Cosines(scale.standard, count, 0.0, (1 - rank_share) / np.ptp(ends), rank_share / 2, knots, widths)
    low, high = raw.position(ends)
    return replace(raw, offset=-low / (high - low), slope=raw.slope / (high - low), rise=raw.rise / (high - low))


def rounding_cell(scale: Scale) -> float:
    """The rounding step or, where people round some readings more than others, what a favourite value stands for."""
    ordered = scale.sample[scale.sample != scale.column.atom]
    if not scale.column.step or not len(ordered):
        return scale.column.step
    _, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
    reach = len(ordered) // 10 + counts // 2
    low, high = np.maximum(starts - reach, 0), np.minimum(starts + counts + reach, len(ordered) - 1)
    beyond_chance = np.maximum(counts - 2 * np.sqrt(counts), 0)
    widths = beyond_chance * (ordered[high] - ordered[low]) / np.maximum(high - low, 1)
    return max(scale.column.step, float(np.quantile(widths, 0.85, weights=counts, method="inverted_cdf")))


def warp_knots(scale: Scale, most: int) -> np.ndarray:
    """Where a monotone transform may bend: evenly in normal scores, and never within a run of ties."""
    sample, narrowest = scale.ordinary_sample, 2.5 * rounding_cell(scale) / scale.spread
    values, counts = np.unique(sample, return_counts=True)
    if len(values) < 12:
        return np.empty(0)
    scores = ndtri(np.cumsum(counts)[:-1] / len(sample))
    reach = -ndtri(max(0.01, 6 / len(sample)))
    wanted = np.linspace(-reach, reach, min(most, int(1.55 * len(sample) ** (1 / 3))))
    kept = [-1]
    for gap in np.abs(scores - wanted[:, None]).argmin(1):
        wide = min(values[gap] - values[max(kept[-1], 0)], values[-1] - values[gap]) > narrowest
        if wide and gap - kept[-1] >= 3 and len(values) - gap > 3:
            kept.append(gap)
    gaps = np.array(kept[1:], int)
    return (values[gaps] + values[gaps + 1]) / 2
