"""The prior over graphs: a weight for each edge and hidden cause, multiplied together and normalised over all graphs.

Among p variables, an edge has odds 1 / (p - 1), so a variable expects about one parent however large the graph. The
weight depends on which pairs are joined and not on the direction, so it is equal within a Markov equivalence class.
A hidden cause has half the odds of an edge for its first two children, and those of an edge for each further one.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import inf, log

import numpy as np

from bayescausal.data.table import Table
from bayescausal.errors import GraphError
from bayescausal.graphs.constraints import Constraints
from bayescausal.graphs.units import Unit
from bayescausal.priors import defaults


@dataclass(frozen=True, eq=False)
class GraphPrior:
    log_odds: np.ndarray  # [column, variable]; minus infinity where there may be no edge
    required: np.ndarray  # [variable, variable]
    hidden_log_odds: np.ndarray  # [variable, variable]: of one more child; minus infinity where they may share no cause
    # [2, variable, variable]: what coarse records add to the sparse log odds; the log odds above 0 of the linked pairs
    density: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        table: Table,
        constraints: Constraints,
        same_time: np.ndarray | None = None,
        is_linked: np.ndarray | bool = False,
    ) -> "GraphPrior":
        """`same_time` holds the odds of edges among the variables, if they are not the sparse ones.

        `is_linked` marks the pairs from which those were worked out.
        """
        variables = len(table.names)
        odds = np.full((len(table.columns), variables), sparse_odds(variables))
        for position, column in enumerate(table.columns[variables:], variables):
            odds[position, table.names.index(column.source)] = 1  # a series usually depends on its own past
            odds[position] /= column.lag
        randomised = table.was_set.all(0)
        for cause, effect in np.argwhere(constraints.required & randomised):
            raise GraphError(
                f"The knowledge requires an edge from {table.names[cause]!r} to {table.names[effect]!r}, which was "
                "set by intervention in every row and so has no causes. Drop that edge."
            )
        same_time = odds[:variables].copy() if same_time is None else same_time
        odds[:variables] = _stated_odds(same_time * constraints.allowed, constraints)
        shared = same_time * (constraints.may_confound & ~randomised & ~randomised[:, None])
        odds[:, randomised] = 0
        added = np.log(same_time / sparse_odds(variables)) * np.isnan(constraints.edge_probability)
        density = np.array([added * ~constraints.required, np.log(same_time).clip(0) * is_linked])
        with np.errstate(divide="ignore"):
            return cls(np.log(odds), constraints.required, np.log(shared), density)

    @property
    def variables(self) -> int:
        return len(self.required)

    def reordered(self, order: list[int]) -> "GraphPrior":
        """For the columns taken in this order, the variables still first."""
        square = np.ix_(order[: self.variables], order[: self.variables])
        return GraphPrior(
            self.log_odds[order][:, order[: self.variables]],
            self.required[square],
            self.hidden_log_odds[square],
            None if self.density is None else self.density[:, *square],
        )

    def log_weight(self, unit: Unit) -> float:
        """A graph's log prior is the sum of this over its units, up to a constant."""
        total = 0.0
        for member, parents in zip(unit.members, unit.parents, strict=True):
            if not self.required_parents[member].issubset(parents):
                return -inf
            total += sum(map(self._log_odds_of[member].__getitem__, parents))
        for children in unit.hidden:
            least = min(self.hidden_log_odds[pair] for pair in combinations(children, 2))
            total += log(defaults.HIDDEN_CAUSE_ODDS) + (len(children) - 1) * least
        return total + self._for_trait(unit)

    def _for_trait(self, unit: Unit) -> float:
        """A trait accounts for the dense links among its items.

        So it gains as much from those as edges would, and further links between its items have the sparse odds.
        """
        if self.density is None or not unit.has_trait:
            return 0.0
        items, (added, gains) = max(unit.hidden, key=len), self.density
        total = max(0, sum(gains[pair] for pair in combinations(items, 2)) - (len(items) - 1) * gains.max())
        for member, parents in zip(unit.members, unit.parents, strict=True):
            total -= sum(added[parent, member] for parent in parents if parent in items and member in items)
        for children in unit.hidden:
            if {*children} < {*items}:
                total -= (len(children) - 1) * min(added[pair] for pair in combinations(children, 2))
        return float(total)

    @cached_property
    def required_parents(self) -> list[frozenset[int]]:
        return [frozenset(np.flatnonzero(column).tolist()) for column in self.required.T]

    @cached_property
    def _log_odds_of(self) -> list[list[float]]:
        return self.log_odds.T.tolist()


def sparse_odds(variables: int) -> float:
    return 1 / max(1, variables - 1)


def _stated_odds(odds: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Odds that give each stated edge its probability, against no edge and the reverse edge."""
    stated = np.where(constraints.required, np.nan, constraints.edge_probability)
    is_stated, probability = ~np.isnan(stated), np.nan_to_num(stated)
    neither = np.where(is_stated.T, 1 - probability - probability.T, (1 - probability) / (1 + odds.T))
    # More than 1 in all is only possible with feedback, where the two edges do not exclude each other.
    neither = np.where(neither < -1e-9, 1 - probability, np.maximum(neither, 1e-9))
    return np.where(is_stated, probability / neither, odds)
