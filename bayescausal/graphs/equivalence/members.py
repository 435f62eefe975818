"""The members of a class: build one, then walk to the others by changes of mark that keep every independence."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import combinations
from random import Random

from bayescausal.graphs.equivalence.marks import (
    ARROW,
    CIRCLE,
    TAIL,
    Marks,
    ancestral_marks,
    discriminating_path,
    is_directed,
)
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.walks import reachable

Arrows = frozenset[tuple[str, str]]  # (a, b) is an arrowhead at b; both orders make a <-> b
POOL = 500  # a sample is drawn from at least this many members


def sample_members(marks: Marks, limit: int, seed: int) -> list[Arrows]:
    """Up to `limit` members, those with the fewest hidden causes first."""
    random = Random(seed)
    first = ancestral_marks(_one_member(marks))
    pairs = [(a, b) for a in first for b in first[a]]
    start = frozenset((a, b) for a, b in pairs if first[a][b] == ARROW)
    # On a fixed skeleton, each arrowhead past one an edge is a hidden cause.
    # The many members that wait their turn are held as their few differences from the start.
    frontier, seen, found = [(len(start), 0.0, Arrows())], {Arrows()}, list[Arrows]()
    while frontier and len(found) < max(limit, POOL):
        size, _, toggled = heappop(frontier)
        if len(found) >= limit and size > len(found[-1]):
            break
        found.append(arrows := start ^ toggled)
        mag = {a: {b: ARROW if (a, b) in arrows else TAIL for b in first[a]} for a in first}
        for change in _changes(mag, marks):
            if (neighbour := toggled ^ change) not in seen:
                seen.add(neighbour)
                heappush(frontier, (len(arrows ^ change), random.random(), neighbour))
    random.shuffle(found)
    return sorted(found, key=len)[:limit]


def _one_member(marks: Marks) -> Graph:
    """Peel off the best sink again and again. Marks that no graph has give way, so this always ends in a graph."""
    left = {a: dict(marks[a]) for a in marks}
    edges, hidden = [], []

    def faults(node: str) -> tuple[int, int]:
        outgoing = [b for b, mark in left[node].items() if _depth(mark) > _depth(left[b][node])]
        open_ends = {b for b, mark in left[node].items() if mark == left[b][node] != ARROW}
        new_colliders = [c not in left[b] for b, c in combinations(left[node], 2) if open_ends & {b, c}]
        return len(outgoing), sum(new_colliders)

    while left:
        sink = min(left, key=faults)
        for other, mark in left.pop(sink).items():
            if mark == left[other].pop(sink) == ARROW:
                hidden.append((other, sink))
            else:
                edges.append((other, sink))
    return Graph(nodes=list(marks), edges=edges, hidden=hidden)


def _depth(mark: str) -> int:
    """An edge with unlike marks points to its deeper end in the members with the fewest hidden causes."""
    return (TAIL, CIRCLE, ARROW).index(mark)


def _changes(mag: Marks, shared: Marks) -> Iterator[Arrows]:
    """The arrowheads to toggle for each neighbouring member that keeps the shared marks."""
    for a in mag:
        for b in mag[a]:
            at_a, at_b = shared[b].get(a), shared[a].get(b)
            if mag[a][b] != ARROW or not (at_a == CIRCLE or at_a == at_b == TAIL) or not _is_free(mag, a, b):
                continue
            if at_a == CIRCLE and at_b != TAIL:
                yield frozenset({(b, a)})
            if mag[b][a] == TAIL and at_b != ARROW:
                confounded = mag | {b: mag[b] | {a: ARROW}}
                if _is_free(confounded, b, a):
                    yield frozenset({(a, b), (b, a)})


def _is_free(mag: Marks, a: str, b: str) -> bool:
    """Whether a -> b and a <-> b give the same independences in this MAG."""
    for c in mag[a]:
        if c != b and mag[c][a] == ARROW:
            covered = is_directed(mag, c, b) if mag[a][c] == TAIL else mag[c].get(b) == ARROW
            if not covered:
                return False

    def children(node: str) -> list[str]:
        return [c for c in mag[node] if mag[c][node] == TAIL and (node, c) != (a, b)]

    return b not in reachable([a], children) and discriminating_path(mag, a, b) is None
