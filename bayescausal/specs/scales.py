"""The facts of one column that make models free of its units."""

from functools import cached_property
from numbers import Real

import numpy as np

from bayescausal.data.table import Column
from bayescausal.specs.terms import Affine, Indicators, Inputs

_SAMPLE = 20_000


def evenly(weights: np.ndarray, count: int) -> np.ndarray:
    """That many places, in order, each as often as its weight asks."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])


class Scale:
    def __init__(self, position: int, column: Column, observed: np.ndarray, weights: np.ndarray) -> None:
        self.column, self.count = column, max(1, round(weights.sum()))
        is_scored = column.kind == "ordinal" and all(isinstance(level, Real) for level in column.levels)
        level_scores = tuple(map(float, column.levels)) if is_scored else ()
        order = np.argsort(observed)
        ordered, weights = observed[order], weights[order]
        self.sample = ordered[evenly(weights, min(len(ordered), _SAMPLE))]
        self.sample[[0, -1]] = ordered[[0, -1]]
        scores = Affine(position, 0.0, 1.0, level_scores).of(ordered)
        if column.is_censored:  # or a guess at the tail would set the priors' widths
            scores = scores.clip(column.censored_below, column.censored_above)
        self.centre = float(np.average(scores, weights=weights))
        self.spread = float(np.sqrt(np.average((scores - self.centre) ** 2, weights=weights))) or 1.0
        self.distinct = 1 + int(np.count_nonzero(np.diff(ordered)))
        self.standard = Affine(position, self.centre, self.spread, level_scores)
        self.line: Affine | Indicators = self.standard  # how the column enters a linear mechanism
        self.line_labels: tuple[str, ...] = ()
        if column.kind == "categorical":
            self.shares = np.bincount(ordered.astype(int), weights, len(column.levels)) / weights.sum()
            self.line, self.line_labels = Indicators(position, tuple(self.shares)), tuple(map(str, column.levels))

    def linear(self, values: np.ndarray) -> np.ndarray:
        return self.line(Inputs({self.line.column: values}, None, {}, {}), self.line.width)

    @property
    def bends(self) -> int:
        """How many functions of the column there are, beyond a straight line."""
        return 0 if self.column.kind == "categorical" else max(0, self.distinct - 2)

    @cached_property
    def standard_sample(self) -> np.ndarray:
        return self.standard.of(self.sample)

    @cached_property
    def ordinary_sample(self) -> np.ndarray:
        """Standardised and sorted, without any atom."""
        return self.standard_sample[self.sample != self.column.atom]

    @property
    def link_unit(self) -> float:
        """What one on the scale of its predictors is in the data's units. A discrete column's are its link's."""
        return self.spread if self.column.kind == "continuous" else 1.0

    @property
    def line_unit(self) -> float:
        """The same for its `line`."""
        return 1.0 if self.column.kind == "categorical" else self.spread
