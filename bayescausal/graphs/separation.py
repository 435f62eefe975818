"""Reading independence off a graph.

A path is open, given some variables, if every collider on it (a node where two arrowheads meet) is given or has a
given descendant, and no other node on it is given. Variables with no open path between them are independent in every
distribution that the graph can produce. This is d-separation; with `<->` edges it is called m-separation.
"""

from collections.abc import Callable, Iterable, Iterator, Set
from itertools import combinations
from typing import NamedTuple

from bayescausal.errors import GraphError
from bayescausal.graphs.formats.text import listed, quote
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.surgery import flatten
from bayescausal.graphs.walks import reachable, shortest_path

type Names = str | Iterable[str]
type _Step = tuple[str, str]  # the edge just walked, and the node that it led to


class Independence(NamedTuple):
    first: str
    second: str
    given: tuple[str, ...]

    def __str__(self) -> str:
        return f"{quote(self.first)} _||_ {quote(self.second)}" + (f" | {listed(self.given)}" if self.given else "")


def is_separated(graph: Graph, first: Names, second: Names, given: Names = ()) -> bool:
    """Whether the graph makes `first` independent of `second`, given the others.

    >>> is_separated(Graph("a -> b <-> c"), "a", "c"), is_separated(Graph("a -> b <-> c"), "a", "c", given="b")
    (True, False)
    """
    graph = flatten(graph)
    starts, ends, known = disjoint_sets(graph, first, second, given)
    return connected(graph, starts, known).isdisjoint(ends)


def open_path(graph: Graph, first: str, second: str, given: Names = ()) -> str | None:
    """A shortest open path between two variables, as text, or None if they are separated."""
    graph = flatten(graph)
    steps = _steps(graph, disjoint_sets(graph, first, second, given)[2])
    path = shortest_path(("", first), lambda step: step[1] == second, lambda step: sorted(steps(step)))
    return None if path is None else " ".join(f"{edge} {quote(node)}" for edge, node in path).lstrip()


def implied_independencies(graph: Graph) -> list[Independence]:
    """For each pair of variables that can be separated, one set that does so and has no spare member."""
    flat = flatten(graph)
    found = []
    for first, second in combinations(graph.nodes, 2):
        given = minimal_separator(flat, first, second, set(flat.nodes))
        if given is not None:
            found.append(Independence(first, second, flat.ordered(given)))
    return found


def disjoint_sets(graph: Graph, *groups: Names) -> list[set[str]]:
    """Users' names as sets, checked to be in the graph and to play one part each."""
    sets = [set(graph.ordered([group] if isinstance(group, str) else group)) for group in groups]
    for first, second in combinations(sets, 2):
        if shared := first & second:
            raise GraphError(f"{min(shared)!r} plays two parts in the question. Name each variable only once.")
    return sets


# The functions below take a graph without loops or lags, and trust their arguments.


def connected(graph: Graph, starts: Iterable[str], given: Set[str]) -> set[str]:
    """The nodes, given ones included, at which an open path from the starts can end."""
    return {node for _, node in reachable([("", start) for start in starts], _steps(graph, given))}


def nearest_separator(graph: Graph, near: str, far: str, allowed: Set[str]) -> set[str] | None:
    """The allowed nodes closest to `near` that separate it from `far`, or None if no allowed set does."""
    # If any allowed set separates the two, their allowed ancestors do.
    candidates = (reachable([near, far], graph.parents) & allowed) - {near, far}
    reached = connected(graph, [near], candidates)
    return None if far in reached else candidates & reached


def minimal_separator(graph: Graph, near: str, far: str, allowed: Set[str]) -> set[str] | None:
    nearest = nearest_separator(graph, near, far, allowed)
    return nearest and nearest & connected(graph, [far], nearest)


def _steps(graph: Graph, given: Set[str]) -> Callable[[_Step], Iterator[_Step]]:
    open_colliders = reachable(given, graph.parents)

    def steps(step: _Step) -> Iterator[_Step]:
        edge, node = step
        if node not in given:
            for child in graph.children(node):
                yield "->", child
        if node in open_colliders if edge.endswith(">") else node not in given:
            for parent in graph.parents(node):
                yield "<-", parent
            for spouse in graph.spouses(node):
                yield "<->", spouse

    return steps
