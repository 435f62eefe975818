"""From what a search found to graphs that obey the knowledge and that the evidence can weigh."""

from itertools import combinations, pairwise

import networkx as nx
import numpy as np

from bayescausal.classical.problem import Problem
from bayescausal.graphs.equivalence.classes import MarkedGraph
from bayescausal.graphs.equivalence.marks import ARROW, CIRCLE, TAIL
from bayescausal.graphs.graph import Graph
from bayescausal.priors.districts import MOST_SOURCES


def oriented(found: MarkedGraph, problem: Problem) -> MarkedGraph:
    """The same class, with the open marks that the knowledge settles filled in."""
    known, marks = problem.constraints, found.marks()
    at = {name: position for position, name in enumerate(problem.names)}
    for a in marks:
        for b in marks[a]:
            is_barred = known.required[at[a], at[b]] or not known.allowed[at[b], at[a]]
            if is_barred and (marks[a][b] == CIRCLE or marks[a][b] == marks[b][a] == TAIL):
                marks[a][b] = ARROW
    return MarkedGraph.from_marks(marks, found.listed)


def repaired(graph: Graph, problem: Problem) -> Graph:
    """The graph itself if nothing is wrong. A link that cannot stay becomes the nearest one that can, if any."""
    at = {name: position for position, name in enumerate(problem.names)}
    edges = sorted((at[a], at[b]) for a, b in graph.edges)
    pairs = sorted((min(at[a], at[b]), max(at[a], at[b])) for a, b in graph.confounded_pairs)
    built = _Edges(problem, loops=problem.cycles and graph.is_cyclic)
    for start, end in problem.constraints.required_paths:
        built.add_path(start, end, prefer=edges)
    for a, b in [edge for edge in edges if not built.add(*edge)]:
        built.add(b, a)

    in_loop = (built.reach & built.reach.T).sum(axis=0) > 1
    may_confound = problem.constraints.may_confound & ~in_loop & ~in_loop[:, None]
    hidden = _hidden_causes(nx.Graph([pair for pair in pairs if may_confound[pair]]))
    built.loops = False
    for a, b in pairs:
        if not any({a, b} <= children for children in hidden) and not built.add(a, b):
            built.add(b, a)
    named = [[problem.names[child] for child in children] for children in hidden]
    return Graph(problem.graph(built.edges), hidden=named, cycles=True)


class _Edges:
    """A growing set of edges that never breaks a prohibition."""

    def __init__(self, problem: Problem, loops: bool) -> None:
        self.known, self.loops = problem.constraints, loops
        self.edges = np.zeros(problem.shape, dtype=bool)
        self.reach = np.eye(len(problem.names), dtype=bool)
        for a, b in np.argwhere(self.known.required):
            self._put(a, b)

    def add(self, a: int, b: int) -> bool:
        if possible := self._can_add(a, b):
            self._put(a, b)
        return possible

    def add_path(self, start: int, end: int, prefer: list[tuple[int, int]]) -> None:
        """Join the two with as few edges from outside `prefer` as can be."""
        options = nx.empty_graph(len(self.edges), nx.DiGraph)
        for a, b in np.argwhere(self.known.allowed).tolist():
            if self._can_add(a, b):
                options.add_edge(a, b, weight=1 if self.edges[a, b] or (a, b) in prefer else len(self.edges))
        edges, reach = self.edges.copy(), self.reach.copy()
        while path := nx.single_source_dijkstra_path(options, start).get(end):
            # Edges that are each allowed can make a forbidden path together.
            refused = next((edge for edge in pairwise(path) if not self.add(*edge)), None)
            if refused is None:
                return
            options.remove_edge(*refused)
            self.edges, self.reach = edges.copy(), reach.copy()

    def _can_add(self, a: int, b: int) -> bool:
        opens_barred_path = any(
            self.reach[start, a] and self.reach[b, end] for start, end in self.known.forbidden_paths
        )
        closes_loop = self.reach[b, a] and not self.loops
        return bool(self.edges[a, b] or (self.known.allowed[a, b] and not opens_barred_path and not closes_loop))

    def _put(self, a: int, b: int) -> None:
        self.edges[a, b] = True
        self.reach |= np.outer(self.reach[:, a], self.reach[b])


def _hidden_causes(confounded: nx.Graph) -> list[set[int]]:
    """One hidden cause a pair where that fits. Elsewhere one a clique, which keeps the independences."""
    hidden: list[set[int]] = []
    for district in map(confounded.subgraph, nx.connected_components(confounded)):
        if len(district) + district.number_of_edges() <= MOST_SOURCES:
            hidden += map(set, district.edges)
            continue
        for clique in sorted(map(sorted, nx.find_cliques(district)), key=lambda clique: (-len(clique), clique)):
            while not _fits(set(clique), hidden):
                clique.pop()
            if any(not any({a, b} <= children for children in hidden) for a, b in combinations(clique, 2)):
                hidden.append(set(clique))
    return hidden


def _fits(children: set[int], hidden: list[set[int]]) -> bool:
    links = nx.Graph((-1 - cause, child) for cause, group in enumerate([children, *hidden]) for child in group)
    return not children or len(nx.node_connected_component(links, -1)) <= MOST_SOURCES
