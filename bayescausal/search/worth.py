"""What a row counts for as evidence of a link, where cells are imputed or noisy, or rows depend on one another."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from bayescausal.data.clusters import cluster_share, column_likeness
from bayescausal.data.dependence import residual_share
from bayescausal.graphs.units import Unit
from bayescausal.inference.copula.gains import Copula
from bayescausal.specs.rows import Rows

LEAST_STRENGTH = 0.001  # nats, so that links that gain nothing still have an average
_LEAST_WORTH = 1e-6  # of two columns that are never seen together


class Discount(NamedTuple):
    power: float = 1.0  # on what a unit's links explain
    surcharge: float = 0.0  # on what they cost
    worth: float = 1.0  # the power on its lead from shapes


class RowWorths:
    """Linked columns share one power, that of their best link, or a graph would gain by going round a weak column.

    A link that is worth less costs more instead, so that it needs as much evidence as it would at its own power.
    """

    def __init__(self, rows: Rows, copula: Copula) -> None:
        self._copula, self._table, self._shares = copula, rows.table, copula.precision_shares
        self.is_whole = rows.table.independent_share == self._shares.min() == 1 and not rows.table.imputations.size
        self._own, self._best = cache(self._of_pair), cache(self._of_component)
        if (clusters := rows.table.clusters) is not None:
            self._likeness = rows.remember("likeness", lambda: column_likeness(rows.table.values, clusters))
        if not self.is_whole:
            self._is_linked = np.triu(copula.neighbourliness > 0)
            self._components = connected_components(self._is_linked, directed=False)[1]

    def _of_pair(self, first: int, second: int) -> float:
        pair = self._table.values[:, [first, second]]
        seen = (~np.isnan(pair)).all(1).mean() * self._shares[first] * self._shares[second]
        if (clusters := self._table.clusters) is not None:
            return float(seen * cluster_share(clusters, *self._likeness[[first, second]]))
        return float(seen * residual_share(self._table, pair, slice(None)))

    def _of_component(self, label: int) -> float:
        return max(self._own(*pair) for pair in np.argwhere(self._is_linked & (self._components == label)).tolist())

    def discount(self, unit: Unit) -> Discount:
        if self.is_whole or not (links := (copula := self._copula).link_strengths(unit)):
            return Discount()
        own, powers, surcharge = [], [], 0.0
        for first, second in map(sorted, links):
            own.append(self._own(first, second))
            label = self._components[first]
            powers.append(self._best(label) if label == self._components[second] else own[-1])
            surcharge += copula.cost(Unit.single(first, (second,))) * max(
                powers[-1] / max(own[-1], _LEAST_WORTH) - 1, 0
            )
        power, worth = np.average([powers, own], 1, np.maximum(list(links.values()), LEAST_STRENGTH))
        return Discount(float(power), surcharge, float(worth))
