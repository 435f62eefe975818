"""What every search is handed."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bayescausal.graphs.constraints import Constraints
from bayescausal.graphs.equivalence.classes import MarkedGraph
from bayescausal.graphs.equivalence.marks import ARROW, TAIL, Marks
from bayescausal.graphs.graph import Graph


@dataclass(frozen=True, eq=False)
class Problem:
    names: tuple[str, ...]
    values: np.ndarray  # (rows, variables), complete and shuffled; numbers are standardised, and centred in each group
    categories: frozenset[int]  # the columns whose cells are codes of categories, from 0
    constraints: Constraints
    alpha: float
    cycles: bool
    members: int
    seed: int
    groups: np.ndarray | None = None  # (rows,) each row's group, numbered from 0 without a gap

    @property
    def shape(self) -> tuple[int, int]:
        """Of a matrix over pairs of variables."""
        return len(self.names), len(self.names)

    @property
    def independence_test(self) -> str:
        """causal-learn's name for the test that suits the columns."""
        return "chisq" if self.categories else "fisherz"

    def graph(self, edges: np.ndarray, confounded: np.ndarray | None = None) -> Graph:
        """The graph of a [cause, effect] matrix, with a hidden cause for each confounded pair."""
        return self.named(np.argwhere(edges), () if confounded is None else np.argwhere(confounded))

    def named(self, edges: Iterable[Iterable[int]], confounded: Iterable[Iterable[int]] = ()) -> Graph:
        """The graph of pairs of positions."""

        def pairs(positions: Iterable[Iterable[int]]) -> list[tuple[str, str]]:
            return [(self.names[a], self.names[b]) for a, b in positions]

        return Graph(nodes=self.names, edges=pairs(edges), hidden=pairs(confounded), cycles=True)

    def marked(self, ends: np.ndarray, listed: tuple[Graph, ...] = ()) -> MarkedGraph:
        """The marked graph of a matrix whose [a, b] is the mark at b, or empty without an edge."""
        marks: Marks = {name: {} for name in self.names}
        for a, b in np.argwhere(ends != ""):
            marks[self.names[a]][self.names[b]] = str(ends[a, b])
        return MarkedGraph.from_marks(marks, listed)

    def single(self, edges: np.ndarray, confounded: np.ndarray) -> MarkedGraph:
        """The answer of a search that identifies one graph, which is then its only member."""
        ends = np.where(edges | confounded | confounded.T, ARROW, np.where(edges.T, TAIL, ""))
        return self.marked(ends, (self.graph(edges, confounded),))
