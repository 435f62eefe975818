"""Richardson's cyclic causal discovery: the PAG of a linear system with feedback and no hidden causes.

A tail at a says that a is an ancestor of the other end, so `a --- b` puts both in one loop. Two variables can be
inseparable without an edge, if they have a common child that is an ancestor of either.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations, permutations

import numpy as np
from pysat.solvers import Solver

from bayescausal.classical.formula import SOLVER, Formula, subsets
from bayescausal.classical.problem import Problem
from bayescausal.graphs.equivalence.classes import MarkedGraph
from bayescausal.graphs.equivalence.marks import ARROW, CIRCLE, TAIL
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.separation import connected

Independence = Callable[[int, int, set[int]], bool]
MAX_EXTRA_CONDITIONS = 3  # beyond the collider and the separating set; each more multiplies the tests
MIN_CANDIDATES = 30
CONFLICTS_PER_CLAIM = 2000  # the solver's patience with one claim; a count, so results do not depend on the clock


def ccd(problem: Problem) -> MarkedGraph:
    from causallearn.utils.cit import CIT

    p_value = CIT(problem.values, problem.independence_test)
    return cyclic_class(problem, lambda a, b, given: p_value(a, b, sorted(given)) > problem.alpha)


def cyclic_class(problem: Problem, independent: Independence) -> MarkedGraph:
    tests: dict[tuple[int, int, frozenset[int]], bool] = {}

    def recorded(a: int, b: int, given: set[int]) -> bool:
        return tests.setdefault((a, b, frozenset(given)), independent(a, b, given))

    def contradictions(graph: Graph) -> int:
        names = graph.nodes
        reached = cache(lambda a, given: connected(graph, [names[a]], {names[node] for node in given}))
        return sum((names[b] in reached(a, given)) == separated for (a, b, given), separated in tests.items())

    search = _Search(len(problem.names), recorded)
    possible = problem.constraints.allowed & (search.ends != "") | problem.constraints.required
    formula = Formula(problem, possible, np.zeros_like(possible))
    claims = list(search.claims(formula))
    with Solver(SOLVER, bootstrap_with=formula.clauses) as solver:
        # Tests can contradict each other, the knowledge or a ban on loops, so each claim stays only if it still can.
        for claim in claims:
            solver.conf_budget(CONFLICTS_PER_CLAIM)
            if solver.solve_limited([claim]):
                solver.add_clause([claim])
        candidates = formula.sparsest_graphs(solver, max(problem.members, MIN_CANDIDATES))
    # The marks leave room for a few graphs outside the class, which the tests themselves rule out.
    counts = {graph: contradictions(graph) for graph in candidates}
    fewest = min(counts.values())
    return problem.marked(search.ends, tuple(graph for graph in candidates if counts[graph] == fewest))


class _Search:
    def __init__(self, size: int, independent: Independence) -> None:
        self.nodes = range(size)
        self.independent = independent
        self.ends = np.where(np.eye(size), "", CIRCLE)  # [a, b] is the mark at b
        self.separator: dict[tuple[int, int], set[int]] = {}
        self._remove_edges()
        self.triples = [
            (a, b, c) for b in self.nodes for a, c in combinations(sorted(self._adjacent(b)), 2) if not self.ends[a, c]
        ]
        self.colliders = [(a, b, c) for a, b, c in self.triples if b not in self.separator[a, c]]
        for a, b, c in self.colliders:
            self._direct(a, b)
            self._direct(c, b)
        self._orient_from_afar()
        self.wider_separator = dict(self._separate_despite_colliders())
        self._orient_around_loops()
        self._orient_non_colliders()

    def claims(self, formula: Formula) -> Iterator[int]:
        """What the search found, as literals, with the most trusted first."""
        edge, ancestor = formula.edge, formula.ancestor

        def common_child_above(a: int, c: int, below: tuple[int, ...]) -> int:
            return formula.any_of(
                formula.all_of([edge[a, child], edge[c, child], formula.any_of(ancestor[child, below])])
                if child not in below
                else formula.all_of([edge[a, child], edge[c, child]])
                for child in self.nodes
            )

        for a, b in sorted(combinations(self.nodes, 2), key=lambda pair: not self.ends[pair]):
            inseparable = formula.any_of([edge[a, b], edge[b, a], common_child_above(a, b, (a, b))])
            yield inseparable if self.ends[a, b] else -inseparable
        for mark, sign in ((ARROW, -1), (TAIL, 1)):
            yield from (sign * int(ancestor[b, a]) for a, b in np.argwhere(self.ends == mark))
        for a, b, c in self.triples:
            if b in self.separator[a, c]:
                yield formula.any_of(ancestor[b, (a, c)])
            else:
                yield common_child_above(a, c, (b,)) * (-1 if (a, b, c) in self.wider_separator else 1)

    def _adjacent(self, node: int) -> set[int]:
        return set(np.flatnonzero(self.ends[node] != "").tolist())

    def _direct(self, a: int, b: int) -> None:
        """Orient a -> b, unless an earlier step said otherwise."""
        if self.ends[a, b] != TAIL and self.ends[b, a] != ARROW:
            self.ends[a, b], self.ends[b, a] = ARROW, TAIL

    def _remove_edges(self) -> None:
        for size in self.nodes:
            adjacent = [self._adjacent(node) for node in self.nodes]
            for a, b in permutations(self.nodes, 2):
                candidates = map(set, combinations(sorted(adjacent[a] - {b}), size) if self.ends[a, b] else ())
                if (given := next((given for given in candidates if self.independent(a, b, given)), None)) is not None:
                    self.ends[a, b] = self.ends[b, a] = ""
                    self.separator[a, b] = self.separator[b, a] = given

    def _orient_from_afar(self) -> None:
        """A set that separates a distant node from b, but not from b's neighbour, shows that neighbour is no cause."""
        for (distant, b), given in self.separator.items():
            for neighbour in sorted(self._adjacent(b) - self._adjacent(distant) - given):
                if not self.independent(distant, neighbour, given):
                    self._direct(b, neighbour)

    def _separate_despite_colliders(self) -> Iterator[tuple[tuple[int, int, int], set[int]]]:
        """Only feedback lets a set that holds an unshielded collider separate its two sides."""
        for a, b, c in self.colliders:
            local = self._adjacent(a).union(*({x, y} for x, _, y in self.colliders if a in (x, y)))
            base = self.separator[a, c] | {b}
            for extra in subsets(local - base - {a, c}, MAX_EXTRA_CONDITIONS):
                if self.independent(a, c, base.union(extra)):
                    yield (a, b, c), base.union(extra)
                    break

    def _orient_around_loops(self) -> None:
        for (a, b, c), given in self.wider_separator.items():
            for d in sorted(self._adjacent(b) - {a, c}):
                if (a, d, c) in self.colliders:
                    if d not in given:
                        self._direct(b, d)
                    elif self.ends[b, d] == CIRCLE:
                        self.ends[b, d] = TAIL
                elif not (self.ends[a, d] and self.ends[c, d]) and not self.independent(a, c, given | {d}):
                    self._direct(b, d)

    def _orient_non_colliders(self) -> None:
        """A non-collider is an ancestor of one of its two sides, so ruling out one shows the other."""
        for a, b, c in self.triples:
            for near, far in ((a, c), (c, a)):
                if b in self.separator[a, c] and self.ends[near, b] == ARROW and self.ends[far, b] == CIRCLE:
                    self.ends[far, b] = TAIL
