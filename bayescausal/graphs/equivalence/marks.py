"""The marks that Markov equivalent graphs share. `marks[a][b]` is the mark at b on the edge between a and b."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import combinations

from bayescausal.graphs.graph import Graph
from bayescausal.graphs.parts import ARROW, CIRCLE, TAIL
from bayescausal.graphs.walks import reachable

Marks = dict[str, dict[str, str]]
# Whether b is a collider on the path by which it decides the separation of a and c: (a, b, c).
IsCollider = Callable[[str, str, str], bool]


def compelled_edges(dag: Graph) -> Iterator[tuple[str, str]]:
    """The edges that point the same way throughout the class, in one pass down the causal order."""
    order = dag.topological_order()
    rank = {node: position for position, node in enumerate(order)}
    # A lagged cause is one more parent, whose edge time has already fixed.
    compelled: dict[str, frozenset] = dict.fromkeys(order, frozenset())
    for cause, effect, lag in dag.lagged:
        compelled[effect] |= {(cause, lag)}
    causes = {node: dag.parents(node) | compelled[node] for node in order}
    for node in order:
        if parents := dag.parents(node):
            last = max(parents, key=rank.__getitem__)
            shielded = compelled[last] <= causes[node] and causes[node] - {last} <= causes[last]
            compelled[node] = compelled[last] if shielded else causes[node]
            yield from ((parent, node) for parent in parents & compelled[node])


def ancestral_marks(graph: Graph) -> Marks:
    """The maximal ancestral graph (MAG): an edge wherever no set of variables separates a pair."""
    ancestors = {node: graph.ancestors(node) for node in graph.nodes}

    def inseparable(a: str, b: str) -> bool:
        if b in graph.parents(a) | graph.children(a) | graph.spouses(a):
            return True
        between = (ancestors[a] | ancestors[b]) - {a, b}
        first = between & (graph.children(a) | graph.spouses(a))
        colliders = reachable(first, lambda node: graph.spouses(node) & between)
        return bool(colliders & (graph.children(b) | graph.spouses(b)))

    marks: Marks = {node: {} for node in graph.nodes}
    for a, b in combinations(graph.nodes, 2):
        if inseparable(a, b):
            marks[a][b] = TAIL if b in ancestors[a] else ARROW
            marks[b][a] = TAIL if a in ancestors[b] else ARROW
    return marks


def invariant_marks(mag: Marks) -> Marks:
    """The PAG of a MAG."""
    unshielded = collider_marks(mag, lambda a, b, c: mag[a][b] == mag[c][b] == ARROW)
    return apply_rules(unshielded, lambda _, b, c: mag[c][b] == ARROW)


def collider_marks(adjacent: Mapping[str, Collection[str]], is_collider: IsCollider) -> Marks:
    """Arrowheads at the unshielded colliders, and circles elsewhere."""
    marks = {a: dict.fromkeys(adjacent[a], CIRCLE) for a in adjacent}
    for b in marks:
        for a, c in combinations(marks[b], 2):
            if c not in marks[a] and is_collider(a, b, c):
                marks[a][b] = marks[c][b] = ARROW
    return marks


def apply_rules(marks: Marks, is_collider: IsCollider) -> Marks:
    """Settle in place every circle that FCI's rules can, without selection bias. A settled mark never changes."""

    def circles() -> Iterator[tuple[str, str]]:
        return ((a, b) for a in marks for b in marks[a] if marks[a][b] == CIRCLE)

    # A tail is only ever set with an arrowhead at the other end, so no step below overwrites one.
    changed = True
    while changed:
        changed = False
        for a, b in circles():
            if _arrow_is_certain(marks, a, b):
                marks[a][b], changed = ARROW, True
            elif _tail_is_certain(marks, a, b):
                marks[a][b], marks[b][a], changed = TAIL, ARROW, True
        for c, b in circles():
            if path := discriminating_path(marks, b, c):
                start, before = path
                marks[c][b], marks[b][c], changed = ARROW if is_collider(start, b, c) else TAIL, ARROW, True
                if marks[c][b] == ARROW and marks[before][b] == CIRCLE:
                    marks[before][b] = ARROW
    return marks


def is_directed(marks: Marks, a: str, b: str) -> bool:
    return marks[a].get(b) == ARROW and marks[b][a] == TAIL


def discriminating_path(marks: Marks, b: str, c: str) -> tuple[str, str] | None:
    """The first node and the one before b on a discriminating path that ends b, c, if there is such a path."""

    def colliders_before(node: str) -> list[str]:
        return [
            other
            for other in marks[node]
            if other != b and marks[node][other] == marks[other][node] == ARROW and is_directed(marks, other, c)
        ]

    for a in marks[b]:
        if marks[b][a] == ARROW and is_directed(marks, a, c):
            for node in sorted(reachable([a], colliders_before)):
                for start in marks[node]:
                    if marks[start][node] == ARROW and start != c and start not in marks[c]:
                        return start, a
    return None


def _arrow_is_certain(marks: Marks, a: str, b: str) -> bool:
    """A tail at b would close a cycle, at once or through one of two parents of a collider at b."""
    shared = marks[a].keys() & marks[b].keys()
    into_b = [c for c in shared if marks[c][b] == ARROW]
    if any(marks[a][c] == ARROW and TAIL in (marks[c][a], marks[b][c]) for c in into_b):
        return True
    return any(d not in marks[c] and marks[c][a] == marks[d][a] == CIRCLE for c, d in combinations(into_b, 2))


def _tail_is_certain(marks: Marks, b: str, a: str) -> bool:
    """An arrowhead at a would make a new collider, or leave a an ancestor of b all the same."""
    if any(marks[c][a] == ARROW and c != b and c not in marks[b] for c in marks[a]):
        return True
    if marks[a][b] != ARROW:
        return False
    parents = {c for c in marks[b] if is_directed(marks, c, b)}
    if any(is_directed(marks, a, c) for c in parents):
        return True
    ahead = {c: _possibly_ahead(marks, a, c) for c in marks[a] if c != b and marks[c][a] != ARROW}
    if any(b in nodes and c not in marks[b] for c, nodes in ahead.items()):
        return True
    leads = [c for c, nodes in ahead.items() if nodes & parents]
    return any(d not in marks[c] for c, d in combinations(leads, 2))


def _possibly_ahead(marks: Marks, a: str, b: str) -> set[str]:
    """The nodes on unshielded walks that begin a, b and meet no arrowhead pointing back."""

    def onward(step: tuple[str, str]) -> list[tuple[str, str]]:
        last, node = step
        return [(node, c) for c in marks[node] if c != last and c not in marks[last] and marks[c][node] != ARROW]

    return {node for _, node in reachable([(a, b)], onward)}
