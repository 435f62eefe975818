"""A column's centre, spread and bases. They make the priors free of units."""

from functools import cached_property
from numbers import Real

import numpy as np
from scipy.special import ndtri

from bayescausal.data.table import Column
from bayescausal.priors.curves import CurveBasis
from bayescausal.specs.arrays import NUMPY, Array, Namespace

_RANK_KNOTS = (np.arange(8) + 0.5) / 8
_RANK_SHARE = 0.7  # of the position along a curve; the rest is linear, so that long tails get some detail
_MOST_CURVE_TERMS = 24
_SAMPLE = 20_000
_SMALLEST_ERROR = 1e-4


class Scale:
    """Every basis takes values in the data's own units, of any shape, and adds one last axis."""

    def __init__(self, column: Column, observed: np.ndarray) -> None:
        self.column = column
        self.count = len(observed)
        self.level_scores = None
        if column.kind == "ordinal" and all(isinstance(level, Real) for level in column.levels):
            self.level_scores = np.array(column.levels, float)
        ordered = np.sort(observed)
        self.sample = ordered[np.linspace(0, self.count - 1, min(self.count, _SAMPLE)).round().astype(int)]
        scores = self._score(NUMPY, ordered)
        self.centre, self.spread = float(scores.mean()), float(scores.std()) or 1.0
        self.distinct = 1 + int(np.count_nonzero(np.diff(ordered)))
        if column.kind == "categorical":
            self.shares = np.bincount(observed.astype(int), minlength=len(column.levels)) / self.count
        # No error is finer than the rounding, or a narrow component would win by sitting on ties.
        self.cell = max(column.step, _heap_width(self.sample[self.sample != column.atom])) if column.step else 0.0
        self.floor = max(0.5 * self.cell / self.spread, _SMALLEST_ERROR)
        ordered_values = column.kind != "categorical"
        self.curve_terms = ordered_values * max(
            0, min(_MOST_CURVE_TERMS, int(2 * self.count ** (1 / 3)), self.distinct - 2)
        )

    def _score(self, xp: Namespace, values: Array) -> Array:
        if self.level_scores is None:
            return values
        return xp.interp(values, np.arange(len(self.level_scores), dtype=float), self.level_scores)

    def standard(self, xp: Namespace, values: Array) -> Array:
        return (self._score(xp, values) - self.centre) / self.spread

    @property
    def linear_labels(self) -> tuple[str, ...]:
        """Empty where the column enters as one number."""
        return tuple(map(str, self.column.levels)) if self.column.kind == "categorical" else ()

    @property
    def linear_width(self) -> int:
        return max(1, len(self.linear_labels))

    def linear(self, xp: Namespace, values: Array) -> Array:
        if self.column.kind == "categorical":
            return 1.0 * (xp.abs(values[..., None] - np.arange(len(self.shares))) < 0.5) - self.shares
        return self.standard(xp, values)[..., None]

    @cached_property
    def curve_basis(self) -> CurveBasis:
        return CurveBasis.of(self._standard_sample, self.curve_terms)

    def curve(self, xp: Namespace, values: Array, terms: int) -> Array:
        return self.curve_basis(xp, self.standard(xp, values), terms)

    def bounded(self, xp: Namespace, values: Array, terms: int) -> Array:
        """The first few cosines, for parts of a model that must not explode in the tails."""
        if not self.curve_terms:
            return self.linear(xp, values)
        return -np.sqrt(2.0) * self._cosines(xp, values, min(terms, self.curve_terms + 1))

    def bounded_width(self, terms: int) -> int:
        return min(terms, self.curve_terms + 1) if self.curve_terms else self.linear_width

    def _cosines(self, xp: Namespace, values: Array, terms: int) -> Array:
        low, high = self._position_range
        position = xp.clip((self._position(xp, self.standard(xp, values)) - low) / (high - low), 0.0, 1.0)
        return xp.cos(position[..., None] * (np.pi * np.arange(1, terms + 1)))

    def _position(self, xp: Namespace, standard: Array) -> Array:
        knots, widths = self._rank_knots
        ranks = xp.tanh((standard[..., None] - knots) / widths).mean(-1) / 2
        return _RANK_SHARE * ranks + (1 - _RANK_SHARE) * standard / np.ptp(self._standard_sample[[0, -1]])

    @cached_property
    def _standard_sample(self) -> np.ndarray:
        return self.standard(NUMPY, self.sample)

    @cached_property
    def ordinary_sample(self) -> np.ndarray:
        """Standardised and sorted, without any atom."""
        return self._standard_sample[self.sample != self.column.atom]

    @cached_property
    def _rank_knots(self) -> tuple[np.ndarray, np.ndarray]:
        knots = np.quantile(self._standard_sample, _RANK_KNOTS)
        return knots, np.maximum(1.5 * np.gradient(knots), 0.1)

    @cached_property
    def _position_range(self) -> np.ndarray:
        return self._position(NUMPY, self._standard_sample[[0, -1]])

    @cached_property
    def warp_knots(self) -> np.ndarray:
        """Where a monotone transform may bend: evenly in normal scores, and never within a run of ties."""
        sample = self.ordinary_sample
        values, counts = np.unique(sample, return_counts=True)
        if len(values) < 12:
            return np.empty(0)
        scores = ndtri(np.cumsum(counts)[:-1] / len(sample))
        reach = -ndtri(max(0.01, 6 / len(sample)))
        wanted = np.linspace(-reach, reach, min(17, int(1.55 * len(sample) ** (1 / 3))))
        kept = [-1]
        for gap in np.abs(scores - wanted[:, None]).argmin(1):
            wide = min(values[gap] - values[max(kept[-1], 0)], values[-1] - values[gap]) > 2.5 * self.cell / self.spread
            if wide and gap - kept[-1] >= 3 and len(values) - gap > 3:
                kept.append(gap)
        gaps = np.array(kept[1:], int)
        return (values[gaps] + values[gaps + 1]) / 2


def _heap_width(ordered: np.ndarray) -> float:
    """How wide a range the favourite values stand for, where people round some readings more than others."""
    values, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
    reach = len(ordered) // 10 + counts // 2
    low, high = np.maximum(starts - reach, 0), np.minimum(starts + counts + reach, len(ordered) - 1)
    beyond_chance = np.maximum(counts - 2 * np.sqrt(counts), 0)
    widths = beyond_chance * (ordered[high] - ordered[low]) / np.maximum(high - low, 1)
    return float(np.quantile(widths, 0.85, weights=counts, method="inverted_cdf")) if len(values) else 0.0
