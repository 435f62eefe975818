"""A table laid out for fitting."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from bayescausal.data.table import Table
from bayescausal.specs.scales import Scale
from bayescausal.specs.terms import Basis, Inputs, Product, Term

T = TypeVar("T")
_STRETCH = 2**14  # rows
_ALWAYS_KEPT = 0.95  # a quantile of the weights; a few huge ones must not thin all other rows away


class Rows:
    """Complete, weighted rows: a row with gaps appears once for each imputation, at a share of its weight.

    Rows of one regime (group and interventions) are adjacent, and shuffled so that any stretch is a fair sample.
    """

    def __init__(self, table: Table) -> None:
        self.table, self.names = table, tuple(column.name for column in table.columns)
        missing = np.isnan(table.values)
        self._gaps = missing.copy()  # the cells that are missing at random, as censored ones are not
        for j in np.unique(table.censored[:, 1]):
            self._gaps[:, j] &= table.sides(j) == 0
        self._row_weights = table.row_weights
        self.total = float(self._row_weights.sum())
        self.scales = tuple(
            Scale(j, column, self._fair_sample(j), self._row_weights[~self._gaps[:, j]])
            for j, column in enumerate(table.columns)
        )
        self.observed_share, self.ungapped_share = 1 - missing.mean(0), 1 - self._gaps.mean(0)
        source, values, weight = _completed(table, missing)
        regime = _regimes(table)[source]
        order = np.random.default_rng(0).permutation(len(source))
        order = order[np.argsort(regime[order], kind="stable")]
        self.source = source[order]  # each row's position in the table
        self.values, self.weight = np.asfortranarray(values[order]), weight[order] * self._row_weights[self.source]
        self.regime_starts = np.flatnonzero(np.diff(regime[order], prepend=-1))
        self.groups = table.groups[self.source]
        self.was_set, self.was_shifted = table.was_set[self.source], table.was_shifted[self.source]
        self.ever_shifted = self.was_shifted.any(0)
        self._features = WeakKeyDictionary[Basis, np.ndarray]()
        self._remembered: dict[Hashable, Any] = {}

    def _fair_sample(self, position: int) -> np.ndarray:
        cells, gaps = self.table.values[:, position].copy(), self._gaps[:, position]
        if np.isnan(cells[~gaps]).any():
            cells[np.isnan(cells)] = self.table.imputations_of(position)[0]
        return cells[~gaps]

    def __len__(self) -> int:
        return len(self.weight)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The places of up to that many of the table's rows, in its order, each with one of its imputations.

        Weighted rows are thinned in proportion, so that those left are a plain sample of the population.
        """
        size, weights = len(self.table.values), self._row_weights
        if np.ptp(weights):
            chances = weights * min(count / self.total, 1 / np.quantile(weights, _ALWAYS_KEPT))
            return self.places[np.sort(rng.permutation(np.flatnonzero(rng.random(size) < chances))[:count])]
        return self.places[np.sort(rng.choice(size, min(count, size), replace=False))]

    @cached_property
    def places(self) -> np.ndarray:
        """One place for each of the table's rows."""
        places = np.empty(len(self.table.values), int)
        places[self.source] = np.arange(len(self))
        return places

    def inputs_at(self, chosen: np.ndarray | slice) -> Inputs:
        values, *marks = (dict(enumerate(each[chosen].T)) for each in (self.values, self.was_shifted, self.was_set))
        return Inputs(values, self.groups[chosen], *marks)

    def was_observed(self, chosen: np.ndarray) -> np.ndarray:
        """(chosen, columns): which cells were not missing.

        Censored cells count, at their imputed values: to leave them out would select rows by their outcome.
        """
        return ~self._gaps[self.source[chosen]]

    def features(self, term: Term, chosen: np.ndarray | None = None) -> np.ndarray:
        """(features, all or the chosen rows), in single precision."""
        width = len(term.block.mean)
        if chosen is not None and len(self) > _STRETCH:
            return np.asarray(term.features(self.inputs_at(chosen)).T, np.float32)
        features = self._features.get(term.basis)
        if features is None or len(features) < width:
            features = np.empty((width, len(self)), np.float32)
            for stretch in self.stretches():
                features.T[stretch] = term.features(self.inputs_at(stretch))
            if not isinstance(term.basis, Product):  # those are too many to keep
                self._features[term.basis] = features
        return features[:width] if chosen is None else features[:width, chosen]

    def stretches(self) -> list[slice]:
        """Working through these in turn keeps temporary arrays small."""
        return [slice(at, at + _STRETCH) for at in range(0, len(self), _STRETCH)]


def _completed(table: Table, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    gappy = missing.any(1)
    if not gappy.any():
        return np.arange(len(gappy)), table.values, np.ones(len(gappy))
    copies = len(table.imputations)
    filled = np.repeat(table.values[gappy][None], copies, 0)
    filled[:, missing[gappy]] = table.imputations
    source = np.concatenate([np.flatnonzero(~gappy), np.tile(np.flatnonzero(gappy), copies)])
    return source, np.vstack([table.values[~gappy], *filled]), np.where(gappy[source], 1 / copies, 1.0)


def _regimes(table: Table) -> np.ndarray:
    """Number the distinct patterns of group and interventions, whatever the order of the columns."""
    regime = table.groups.astype(np.int64)
    for j in np.argsort(table.names):
        if table.was_set[:, j].any() or table.was_shifted[:, j].any():
            regime = np.unique(4 * regime + 2 * table.was_set[:, j] + table.was_shifted[:, j], return_inverse=True)[1]
    return regime
