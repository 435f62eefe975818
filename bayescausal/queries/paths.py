"""What leads to what in each joint draw, and an order in which to solve the equations of many graphs at once."""

from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from bayescausal.graphs.constraints import Constraints
from bayescausal.queries.bootstrap import Bootstrap
from bayescausal.queries.draws import Draws, FirstDraws
from bayescausal.specs.responses.bounded import Bounded
from bayescausal.specs.responses.continuous import Continuous
from bayescausal.specs.spec import Equation, Spec

_REMEMBERED, _KEPT = 32, 4
_MOST_UNITS, _FEWEST_DRAWS = 150, 200


class Batch(NamedTuple):
    """The chosen draws in which one unit takes one form."""

    spec: Spec
    at: np.ndarray  # places among the chosen draws
    theta: np.ndarray  # (len(at), 1, parameters), to broadcast over rows

    def only(self, kept: np.ndarray) -> "Batch":
        return Batch(self.spec, self.at[kept], self.theta[kept])


def is_additive(equation: Equation) -> bool:
    """Whether a change in the parents moves the variable by an amount that its error and hidden causes do not alter."""
    response = equation.response
    unclipped = response.base if isinstance(response, Bounded) and not response.clips else response
    return type(unclipped) is Continuous and equation.has_even_scale


def is_straight(equation: Equation) -> bool:
    """Whether that amount is also the same in every row."""
    return is_additive(equation) and all(term.basis.is_straight for term in equation.predictors[0].terms)


class Paths:
    """Masks are (draws, variables). Lagged columns can be sources, but are never reached."""

    def __init__(self, draws: Draws, constraints: Constraints | None = None) -> None:
        """`constraints` come with graphs that were searched for, whose missing edges may be too small to see."""
        self.draws, self.weighing, self.constraints = draws, draws.weighing, constraints
        self._kept: dict[Hashable, Any] = {}
        self.rows, self.table = draws.models.rows, draws.models.table
        self.size, self._columns = draws.units.shape[1], len(self.rows.names)
        graphs, self._graph_of = np.unique(draws.graphs, return_inverse=True)
        used, places = np.unique(draws.weighing.graphs[graphs], return_inverse=True)
        units = [draws.weighing.units[unit] for unit in used]
        widest = max(len(parents) for unit in units for parents in unit.parents)
        # (graphs, variables, parents), padded with a spare column that nothing reaches
        self._parents = np.full((len(graphs), self.size, widest), self._columns)
        for variable in range(self.size):
            distinct, which = np.unique(places[:, variable], return_inverse=True)
            padded = np.full((len(distinct), widest), self._columns)
            for row, unit in zip(padded, (units[k] for k in distinct), strict=True):
                parents = unit.parents[unit.members.index(variable)]
                row[: len(parents)] = parents
            self._parents[:, variable] = padded[which]
        self.confounded = np.array([bool(unit.hidden) for unit in units])[places][self._graph_of]
        self._reached = lru_cache(_REMEMBERED)(self._spread)

    def first(self, count: int) -> "Paths":
        return Paths(FirstDraws(self.draws, count), self.constraints)

    def affordable(self, most: int) -> "Paths":
        """Up to that many draws. The work goes by the number of different units, so a vague posterior gets fewer."""
        arrivals = np.sort(np.unique(self.draws.units, return_index=True)[1]) // self.size
        return self.first(int(np.clip(np.append(arrivals, most)[min(_MOST_UNITS, len(arrivals))], _FEWEST_DRAWS, most)))

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.rows, len(self.draws), self.draws.generator("bootstrap"))

    def remember[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Among the last few keys."""
        self._kept[key] = self._kept.pop(key) if key in self._kept else compute()
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        return self._kept[key]

    @property
    def has_parents(self) -> np.ndarray:
        return (self._parents < self._columns).any(2)[self._graph_of]

    def parents(self, variable: int) -> np.ndarray:
        reached = np.zeros((len(self._parents), self._columns + 1), bool)
        np.put_along_axis(reached, self._parents[:, variable], True, 1)
        return reached[self._graph_of, : self.size]

    def below(self, sources: Collection[int], blocked: Collection[int] = ()) -> np.ndarray:
        """The sources and their descendants, along paths that do not enter `blocked`."""
        return self._reached(self._to_children, frozenset(sources), frozenset(blocked))[self._graph_of]

    def above(self, sources: Collection[int], blocked: Collection[int] = ()) -> np.ndarray:
        """The sources and their ancestors, along paths that do not enter `blocked`."""
        return self._reached(self._to_parents, frozenset(sources), frozenset(blocked))[self._graph_of]

    def _to_children(self, reached: np.ndarray) -> np.ndarray:
        wider = reached.copy()
        wider[:, : self.size] |= reached[np.arange(len(reached))[:, None, None], self._parents].any(2)
        return wider

    def _to_parents(self, reached: np.ndarray) -> np.ndarray:
        graph, variable = np.nonzero(reached[:, : self.size])
        wider = reached.copy()
        wider[graph[:, None], self._parents[graph, variable]] = True
        return wider

    def _spread(
        self, step: Callable[[np.ndarray], np.ndarray], sources: Collection[int], blocked: Collection[int]
    ) -> np.ndarray:
        reached = np.zeros((len(self._parents), self._columns + 1), bool)
        reached[:, list(sources)] = True
        passable = np.ones(self._columns + 1, bool)
        passable[list(set(blocked) - set(sources))] = False
        while ((wider := step(reached) & passable) != reached).any():
            reached = wider
        return reached[:, : self.size]

    def batches(self, chosen: np.ndarray, wanted: np.ndarray) -> list[Batch]:
        """The forms that hold the `wanted` variables of the chosen draws, which are distinct."""
        places = np.full(len(self.draws), -1)
        places[chosen] = np.arange(len(chosen))
        parts = self.draws.parts(np.unique(self.draws.units[chosen][wanted]))
        found = []
        for part in parts:
            at = places[part.indices]
            kept = (at >= 0) & wanted[at[:, None], part.spec.members].any(1)
            if kept.any():
                found.append(Batch(part.spec, at[kept], part.theta[kept, None]))
        return found

    def every(self, holds: Callable[[Equation], bool], chosen: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """For each chosen draw, whether the equations of all its wanted variables pass the test."""
        passed = np.ones(len(chosen), bool)
        for batch in self.batches(chosen, wanted):
            failing = [each.position for each in batch.spec.equations if not holds(each)]
            passed[batch.at] &= ~wanted[batch.at][:, failing].any(1)
        return passed


def in_order(batches: list[Batch], wanted: np.ndarray) -> Iterator[tuple[int, np.ndarray, list[int]]]:
    """Causes first: a batch's number, which of its draws are ready, and one of its members or a whole loop."""
    waiting = []
    for number, batch in enumerate(batches):
        spec, members = batch.spec, list(range(len(batch.spec.members)))
        for team in [members] if spec.is_loop else [[member] for member in members]:
            own = [spec.members[member] for member in team]
            parents = {j for m in team for j in spec.equations[m].parents if j < wanted.shape[1]} - set(own)
            waiting.append((number, team, own, list(parents)))
    pending = wanted.copy()
    while waiting:
        jobs = []
        for job in waiting:
            state = pending[batches[job[0]].at]
            due = state[:, job[2]].any(1)
            if due.any():
                jobs.append((job, due, due & ~state[:, job[3]].any(1)))
        # Whole batches go first, so that few are solved in pieces.
        whole = [each for each in jobs if (each[1] == each[2]).all()]
        for (number, team, own, _), _, ready in whole or jobs:
            if ready.any():
                yield number, ready, team
                pending[batches[number].at[ready, None], own] = False
        waiting = [job for job, due, ready in jobs if (due != ready).any()]
