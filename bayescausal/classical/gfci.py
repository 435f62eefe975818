"""Greedy fast causal inference (Ogarrio, Spirtes and Ramsey 2016).

With enough rows, greedy search finds a graph with no false independence, though hidden causes leave it edges to spare.
Tests remove those: first given each end's neighbours, and then given its Possible-D-SEP set. FCI's rules do the rest.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations
from math import comb

import networkx as nx

from bayescausal.classical.ges import greedy_search
from bayescausal.classical.problem import Problem
from bayescausal.classical.scores import Score
from bayescausal.graphs.equivalence.classes import MarkedGraph
from bayescausal.graphs.equivalence.marks import ARROW, Marks, apply_rules, collider_marks
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.walks import reachable

type Independence = Callable[[str, str, frozenset[str]], bool]

# k candidates make 2 ** k sets. All sets of this many are tried; of more, as many sets of a size as these make at most.
MOST_CANDIDATES = 9
_MOST_SETS = comb(MOST_CANDIDATES, MOST_CANDIDATES // 2)


def gfci(problem: Problem) -> MarkedGraph:
    score, at = Score(problem), {name: position for position, name in enumerate(problem.names)}

    def independent(a: str, b: str, given: frozenset[str]) -> bool:
        return score.p_value(at[a], at[b], frozenset(at[node] for node in given)) > problem.alpha

    return refined_class(problem.named(greedy_search(len(at), score.gains)), independent)


def refined_class(start: Graph, independent: Independence) -> MarkedGraph:
    """The PAG, from an acyclic graph whose independences all hold."""
    search = _Search(start, independent)
    search.remove_edges(lambda marks, node: set(marks[node]))
    search.remove_edges(_possible_separators)
    return MarkedGraph.from_marks(apply_rules(search.marks(), search.is_collider))


class _Search:
    def __init__(self, start: Graph, independent: Independence) -> None:
        self.start, self.independent = start, independent
        self.rank = {node: position for position, node in enumerate(start.topological_order())}
        self.skeleton = nx.empty_graph(start.nodes)
        self.skeleton.add_edges_from(sorted(start.edges))
        self.separators: dict[frozenset[str], frozenset[str]] = {}

    def is_collider(self, a: str, b: str, c: str) -> bool:
        """Whether b is missing from the set that separates a and c."""
        # A pair that the first graph never joined is separated by the parents of the later one.
        untested = self.start.parents(max(a, c, key=self.rank.__getitem__))
        return b not in self.separators.get(frozenset((a, c)), untested)

    def marks(self) -> Marks:
        return collider_marks(self.skeleton.adj, self.is_collider)

    def remove_edges(self, candidates: Callable[[Marks, str], set[str]]) -> None:
        """Drop each edge whose ends are independent given some of the candidates of either."""
        marks = self.marks()
        around = cache(lambda node: candidates(marks, node))
        steps = dict(nx.all_pairs_shortest_path_length(self.skeleton))
        for a, b in list(self.skeleton.edges):
            pair = frozenset((a, b))
            nearness = {node: (steps[a][node] + steps[b][node], self.rank[node]) for node in steps[a]}
            for given in _subsets([sorted(around(end) - pair, key=nearness.__getitem__) for end in (a, b)]):
                if self.independent(a, b, given):
                    self.separators[pair] = given
                    self.skeleton.remove_edge(a, b)
                    break


def _possible_separators(marks: Marks, start: str) -> set[str]:
    """Possible-D-SEP: the ends of walks on which every stop is a collider or the middle of a triangle."""

    def onward(step: tuple[str, str]) -> Iterator[tuple[str, str]]:
        last, node = step
        for following in marks[node]:
            if following != last and (following in marks[last] or marks[last][node] == marks[following][node] == ARROW):
                yield node, following

    return {node for _, node in reachable([(start, node) for node in marks[start]], onward)}


def _subsets(pools: list[list[str]]) -> Iterator[frozenset[str]]:
    """Subsets of each pool, smallest first. Where they are too many, the first members of the pool make them."""
    for size in range(MOST_CANDIDATES + 1):
        subsets: list[tuple[str, ...]] = []
        for pool in pools:
            usable = max(count for count in range(len(pool) + 1) if comb(count, size) <= _MOST_SETS)
            subsets += combinations(pool[:usable], size)
        yield from dict.fromkeys(map(frozenset, subsets))
