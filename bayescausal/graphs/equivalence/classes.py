"""Markov equivalence: graphs with the same conditional independences, which Gaussian data cannot tell apart.

A class is written as one graph whose marks say what its members agree on.

>>> print(pattern("a -> b -> c"))
a --- b; b --- c
>>> print(pag("a -> c; b <-> c; c -> d"))
a o-> c; b o-> c; c -> d
>>> markov_equivalent("a -> b -> c", "a <- b -> c")
True
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral
from typing import Any

from bayescausal.errors import GraphError, InputError, LimitError
from bayescausal.graphs.equivalence.marks import (
    ARROW,
    CIRCLE,
    TAIL,
    Marks,
    ancestral_marks,
    compelled_edges,
    invariant_marks,
)
from bayescausal.graphs.equivalence.members import sample_members
from bayescausal.graphs.formats.text import quote, spare_names
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.separation import connected

# The marks at the left and right end of each kind of edge.
ENDS = {
    "->": (TAIL, ARROW),
    "---": (TAIL, TAIL),
    "<->": (ARROW, ARROW),
    "o->": (CIRCLE, ARROW),
    "o-o": (CIRCLE, CIRCLE),
    "--o": (TAIL, CIRCLE),
}
_SYMBOLS = {ends: symbol for symbol, ends in ENDS.items()}
MAX_EXHAUSTIVE_VARIABLES = 12


@dataclass(frozen=True, repr=False, eq=False)
class MarkedGraph:
    """A pattern or a PAG. Two are equal whatever the order of their nodes.

    Each edge is (left, symbol, right), such as ("a", "o->", "b"). A symmetric edge has its names in sorted order.
    """

    nodes: tuple[str, ...]
    edges: frozenset[tuple[str, str, str]]
    lagged: frozenset[tuple[str, str, int]] = frozenset()
    listed: tuple[Graph, ...] = ()  # the members, from a search whose marks alone do not give them

    @classmethod
    def from_marks(cls, marks: Marks, listed: tuple[Graph, ...] = ()) -> "MarkedGraph":
        edges = frozenset(
            (a, symbol, b)
            for a in marks
            for b, mark in marks[a].items()
            if (symbol := _SYMBOLS.get((marks[b][a], mark))) and (marks[b][a] != mark or a < b)
        )
        return cls(tuple(marks), edges, listed=listed)

    def marks(self) -> Marks:
        """`marks()[a][b]` is the mark at b on the edge between a and b: ">", "-" or "o"."""
        marks: Marks = {node: {} for node in self.nodes}
        for a, symbol, b in sorted(self.edges):
            marks[b][a], marks[a][b] = ENDS[symbol]
        return marks

    def members(self, limit: int = 1000, seed: int = 0) -> list[Graph]:
        """Every graph in the class, or a sample of `limit`. Those with the fewest hidden causes come first.

        The members of a PAG are its maximal ancestral graphs, which join a pair by one edge at most. Marks that no
        graph has, as a search can return, give the members of a nearby class.
        """
        check_sampling(limit, seed)
        if self.listed:
            return list(self.listed[:limit])
        return [
            Graph(
                nodes=self.nodes,
                edges=[(a, b) for a, b in arrows if (b, a) not in arrows],
                hidden=[(a, b) for a, b in arrows if (b, a) in arrows],
                lagged=self.lagged,
            )
            for arrows in sample_members(self.marks(), int(limit), int(seed))
        ]

    def __str__(self) -> str:
        joined = {name for a, _, b in self.edges for name in (a, b)} | {n for edge in self.lagged for n in edge[:2]}
        statements = [f"{quote(a)} {symbol} {quote(b)}" for a, symbol, b in sorted(self.edges)]
        statements += [f"{quote(cause)}[-{lag}] -> {quote(effect)}" for cause, effect, lag in sorted(self.lagged)]
        return "; ".join(statements + [quote(node) for node in self.nodes if node not in joined])

    def __repr__(self) -> str:
        return f"<MarkedGraph {self}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MarkedGraph):
            return NotImplemented
        return (self.edges, self.lagged) == (other.edges, other.lagged) and set(self.nodes) == set(other.nodes)

    def __hash__(self) -> int:
        return hash((self.edges, self.lagged))


def check_sampling(limit: Any, seed: Any) -> None:
    for what, value, least in (("number of members", limit, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"The {what} must be a whole number of {least} or more, not {value!r}.")


def pattern(graph: Any) -> MarkedGraph:
    """The class (CPDAG) of a graph without hidden causes or loops: `a --- b` where members differ in direction."""
    dag = _as_graph(graph)
    dag.require_acyclic("A graph with feedback has no pattern. Compare two with markov_equivalent.")
    if dag.hidden:
        children = ", ".join(map(quote, min(map(sorted, dag.hidden))))
        raise GraphError(f"A pattern has no hidden causes, but {children} share one. Use pag instead.")
    compelled = set(compelled_edges(dag))
    edges = ((a, "->", b) if (a, b) in compelled else (min(a, b), "---", max(a, b)) for a, b in dag.edges)
    return MarkedGraph(dag.nodes, frozenset(edges), dag.lagged)


def pag(graph: Any) -> MarkedGraph:
    """The class (partial ancestral graph) of an acyclic graph, among graphs that may have hidden causes.

    A tail at a says that a is an ancestor of the other end, an arrowhead that it is not, and `o` that members differ.
    """
    graph = _as_graph(graph)
    graph.require_acyclic("pag needs a graph without feedback. Compare two with markov_equivalent.")
    if graph.lagged:
        cause, effect, lag = min(graph.lagged)
        raise GraphError(f"pag takes no lagged edges. Remove {quote(cause)}[-{lag}] -> {quote(effect)} or use pattern.")
    return MarkedGraph.from_marks(invariant_marks(ancestral_marks(graph)))


def markov_equivalent(a: Any, b: Any) -> bool:
    """Whether two graphs have the same d-separations. A variable that one leaves out is unconnected there."""
    a, b = _as_graph(a), _as_graph(b)
    names = list(dict.fromkeys(a.nodes + b.nodes))
    a, b = a.on(names), b.on(names)
    if not (a.is_cyclic or b.is_cyclic):
        if not (a.hidden or b.hidden):
            return pattern(a) == pattern(b)
        if not (a.lagged or b.lagged):
            return pag(a) == pag(b)
    past = dict(zip({(cause, lag) for cause, _, lag in a.lagged | b.lagged}, spare_names(names), strict=False))
    if (size := len(names) + len(past)) > MAX_EXHAUSTIVE_VARIABLES:
        raise LimitError(
            "With feedback, or with both lags and hidden causes, markov_equivalent takes at most "
            f"{MAX_EXHAUSTIVE_VARIABLES} variables, not {size}. Compare the part where the graphs differ."
        )
    return all(x == y for x, y in zip(_connections(a, past), _connections(b, past), strict=True))


def _as_graph(graph: Any) -> Graph:
    return graph if isinstance(graph, Graph) else Graph(graph, cycles=True)


def _connections(graph: Graph, past: dict[tuple[str, int], str]) -> Iterator[set[str]]:
    """For every conditioning set and variable outside it, the variables that are d-connected to that one."""
    from_past = [(past[cause, lag], effect) for cause, effect, lag in graph.lagged]
    names = [*graph.nodes, *past.values()]
    graph = Graph(nodes=names, edges=[*graph.edges, *from_past], hidden=graph.hidden, cycles=True)
    for size in range(len(names) - 1):
        for given in map(set, combinations(names, size)):
            yield from (connected(graph, [source], given) - given for source in names if source not in given)
