"""A basis for smooth functions of one column, and the choice of how smooth they are."""

from dataclasses import dataclass

import numpy as np

from bayescausal.specs.arrays import Array, Namespace

_GRID = 48  # points at even ranks, and as many at even distances
_LENGTH, _RANK_LENGTH = 2.0, 0.6  # in standard deviations, and in shares of the rows
_AMPLITUDES = 2.0 ** np.arange(-5, 1.5, 1)
_MARGIN = 2.5  # the chosen prior is this much wider than the best, so that choosing from the data gains nothing
_DECAYS = np.array([0.5, 0.7, 1.0, 1.4])


def _matern(distance: np.ndarray) -> np.ndarray:
    scaled = np.sqrt(5) * np.abs(distance)
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)


@dataclass(frozen=True, eq=False)
class CurveBasis:
    """The leading eigenfunctions of a Gaussian process, less their straight-line part, joined up over a grid.

    The process is the sum of two Matern-5/2 processes, one along the values and one along their ranks, so that both
    a long tail and a dense cluster get detail. The functions are orthonormal on the data, and level off beyond it.
    """

    grid: np.ndarray
    table: np.ndarray  # (grid, functions)
    sizes: np.ndarray  # each function's standard deviation under the process, relative to the first

    @classmethod
    def of(cls, ordered: np.ndarray, terms: int) -> "CurveBasis":
        """From a sorted sample of the standardised column."""
        wanted = np.r_[np.linspace(ordered[0], ordered[-1], _GRID), np.quantile(ordered, np.linspace(0, 1, _GRID))]
        grid = np.unique(ordered[np.searchsorted(ordered, wanted - 1e-9).clip(max=len(ordered) - 1)])
        place = np.interp(ordered, grid, np.arange(len(grid)))
        left = place.astype(int).clip(max=len(grid) - 2)
        mass = (np.bincount(left, left + 1 - place, len(grid)) + np.bincount(left + 1, place - left)) / len(ordered)
        ranks = _smoothed_ranks(grid, mass)
        kernel = _matern((grid[:, None] - grid) / _LENGTH) + 0.5 * _matern((ranks[:, None] - ranks) / _RANK_LENGTH)
        root = np.sqrt(mass)[:, None]
        line = np.linalg.qr(root * np.column_stack([np.ones(len(grid)), grid]))[0]
        bent = np.eye(len(grid)) - line @ line.T
        variances, functions = np.linalg.eigh(bent @ (root * kernel * root.T) @ bent)
        variances, functions = variances[::-1][:terms], functions[:, ::-1][:, :terms] / root
        signs = np.sign(functions.T @ (mass * np.exp(3 * ranks)))
        return cls(grid, functions * signs, np.sqrt(np.maximum(variances / variances[0], 1e-14)))

    def __call__(self, xp: Namespace, standard: Array, terms: int) -> Array:
        inside = xp.clip(standard, self.grid[0], self.grid[-1])
        left = xp.clip(xp.searchsorted(self.grid, inside) - 1, 0, len(self.grid) - 2)
        table, slopes = self.table[:, :terms], np.diff(self.table[:, :terms], axis=0) / np.diff(self.grid)[:, None]
        past = inside - xp.take(self.grid, left, axis=0)
        return xp.take(table, left, axis=0) + past[..., None] * xp.take(slopes, left, axis=0)


def _smoothed_ranks(grid: np.ndarray, mass: np.ndarray) -> np.ndarray:
    knots = np.interp((np.arange(8) + 0.5) / 8, np.cumsum(mass) - mass / 2, grid)
    return np.tanh((grid[:, None] - knots) / np.maximum(1.5 * np.gradient(knots), 0.05)).mean(1) / 2


def fitted_widths(sizes: np.ndarray, estimates: np.ndarray, noise: float, scale: float) -> np.ndarray:
    """Prior widths for a curve's coefficients: the amplitude and rate of decay that best explain rough estimates.

    `noise` is the estimates' variance. Terms too small for the data to see are left off.
    """
    widths = (scale * _AMPLITUDES[:, None, None] * sizes ** _DECAYS[:, None]).reshape(-1, len(sizes))
    total = widths**2 + noise
    best = widths[(estimates**2 / total + np.log(total)).sum(1).argmin()] * _MARGIN
    return best[: max(3, int((best**2 > 0.1 * noise).sum()))]
