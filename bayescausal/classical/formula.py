"""An unknown graph as a Boolean formula, for a SAT solver to fill in."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, count, islice, product

import numpy as np
from pysat.card import ITotalizer
from pysat.solvers import Solver

from bayescausal.classical.problem import Problem
from bayescausal.graphs.graph import Graph

TRUE, FALSE = 1, -1
SOLVER = "glucose4"


class Formula:
    """Literals for each edge, hidden cause and ancestry of a graph, and gates to say more about it."""

    def __init__(self, problem: Problem, allowed: np.ndarray, may_confound: np.ndarray) -> None:
        self.problem = problem
        self.clauses = [[TRUE]]
        self._numbers = count(2)
        self._gate = cache(self._new_gate)
        self.edge, self.confounded = np.full((2, *problem.shape), FALSE)
        for a, b in np.argwhere(allowed):
            self.edge[a, b] = TRUE if problem.constraints.required[a, b] else next(self._numbers)
        for a, b in np.argwhere(np.triu(may_confound, 1)):
            self.confounded[a, b] = self.confounded[b, a] = next(self._numbers)
        self.ancestor = self._closure()
        for node, in_loop in enumerate(self.ancestor.diagonal().tolist()):
            # The evidence has no model for a hidden cause of a variable in a loop.
            self.clauses.append([-in_loop, -self.any_of(self.confounded[node])] if problem.cycles else [-in_loop])

    def all_of(self, literals: Iterable[int]) -> int:
        needed = frozenset(map(int, literals)) - {TRUE}
        if FALSE in needed:
            return FALSE
        return self._gate(needed) if len(needed) > 1 else next(iter(needed), TRUE)

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of(-literal for literal in literals)

    def sparsest_graphs(self, solver: Solver, limit: int) -> tuple[Graph, ...]:
        """The solver's graphs that have no link to spare, by rising number of hidden causes. This uses it up."""
        return tuple(islice(map(self._graph, self._minimal_models(solver)), limit))

    def _minimal_models(self, solver: Solver) -> Iterator[set[int]]:
        hidden = sorted({*self.confounded.ravel().tolist()} - {FALSE})
        links = sorted({*self.edge.ravel().tolist()} - {TRUE, FALSE}) + hidden
        bounds: list[list[int]] = [[]]
        if hidden:
            with ITotalizer(hidden, ubound=len(hidden), top_id=next(self._numbers)) as counter:
                solver.append_formula(counter.cnf.clauses)
                bounds = [[-more] for more in counter.rhs] + bounds
        solver.set_phases([-link for link in links])
        for bound in bounds:
            while solver.solve(bound):
                present = set(solver.get_model()).intersection(links)
                for link in sorted(present, reverse=True):
                    absent = [-other for other in links if other not in present]
                    if link in present and solver.solve([*absent, -link]):
                        present = set(solver.get_model()).intersection(links)
                yield present
                solver.add_clause([FALSE, *(-link for link in sorted(present))])

    def _graph(self, present: set[int]) -> Graph:
        return self.problem.graph(*(np.isin(links, [TRUE, *present]) for links in (self.edge, self.confounded)))

    def _new_gate(self, literals: frozenset[int]) -> int:
        gate = next(self._numbers)
        self.clauses += [[-gate, literal] for literal in sorted(literals)]
        self.clauses.append([gate, *(-literal for literal in sorted(literals))])
        return gate

    def _closure(self) -> np.ndarray:
        """Warshall's algorithm as a circuit: [a, b] is true just when a directed path leads from a to b."""
        path = self.edge
        for via in range(len(path)):
            before, path = path, path.copy()
            for a, b in product(np.flatnonzero(before[:, via] != FALSE), np.flatnonzero(before[via] != FALSE)):
                if via not in (a, b):
                    path[a, b] = self.any_of([before[a, b], self.all_of([before[a, via], before[via, b]])])
        return path


def subsets(items: Iterable[int], largest: int) -> Iterator[tuple[int, ...]]:
    """Every subset up to a size, smallest first."""
    ordered = sorted(items)
    for size in range(largest + 1):
        yield from combinations(ordered, size)
