"""Greedy equivalence search (Chickering 2002), with the turning of arrows from Hauser and Bühlmann (2012).

Every move changes one edge into a target, in a member of the class where the target's parents are its compelled
parents and a clique of its undirected neighbours. As in fast GES, a target's moves are scored again only when its
surroundings change.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cache
from heapq import merge
from itertools import islice
from typing import NamedTuple

from bayescausal.classical.problem import Problem
from bayescausal.classical.scores import Nodes, Score
from bayescausal.graphs.equivalence.classes import MarkedGraph, pattern
from bayescausal.graphs.equivalence.marks import compelled_edges
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.walks import reachable

type Edge = tuple[int, int]
# How much the score rises when each candidate joins the parents of a target: (target, parents, candidates).
type Gains = Callable[[int, Nodes, Sequence[int]], Iterable[float]]

LEAST_GAIN = 1e-6  # above rounding error, so that no run of moves can lead back to where it began
MOST_CLIQUES = 2**6  # of a target's neighbours, besides one for each: all that six can make


def ges(problem: Problem) -> MarkedGraph:
    return pattern(problem.named(greedy_search(len(problem.names), Score(problem).gains)))


def greedy_search(size: int, gains: Gains) -> set[Edge]:
    """The edges of one member of a class that no insertion, deletion or turn improves."""
    current = _Class(size, set())
    phases = [_Phase(moves, gains) for moves in (_insertions, _deletions, _turns)]
    improved = True
    while improved:
        improved = False
        for phase in phases:
            while move := phase.best_move(current):
                current, improved = current.after(move), True
    return current.member([])


class _Move(NamedTuple):
    loss: float  # first, so that the best move sorts first
    other: int
    target: int
    clique: tuple[int, ...]
    adds: bool  # other -> target is added, in place of any edge the other way; otherwise it is removed


class _Class:
    """The pattern of a graph over positions."""

    def __init__(self, size: int, edges: set[Edge]) -> None:
        self.nodes = range(size)
        graph = Graph(edges=[(str(a), str(b)) for a, b in edges])
        self.compelled = {(int(a), int(b)) for a, b in compelled_edges(graph)}
        reversible = edges - self.compelled
        self.parents = self._by_node((b, a) for a, b in self.compelled)
        self.children = self._by_node(self.compelled)
        self.neighbours = self._by_node([*reversible, *((b, a) for a, b in reversible)])
        self.onward = [self.children[node] | self.neighbours[node] for node in self.nodes]
        self.adjacent = [self.parents[node] | self.onward[node] for node in self.nodes]

    def surroundings(self, target: int) -> tuple:
        """All that the gains of the moves into a target depend on."""
        return (
            self.parents[target],
            {child: self.parents[child] for child in self.children[target]},
            {neighbour: self.adjacent[neighbour] for neighbour in self.neighbours[target]},
        )

    def touched(self, target: int) -> dict[int, Nodes]:
        """For each other node, the target's neighbours that it is adjacent to."""
        return {node: self.neighbours[target] & self.adjacent[node] for node in self.nodes if node != target}

    def cliques(self, target: int) -> set[Nodes]:
        """The sets of neighbours that can join the target's parents.

        Of too many, the smallest are kept, and those with which a move orients no edge but its own.
        """
        touched = self.touched(target)
        plain = (nodes for nodes in set(touched.values()) if all(nodes - {node} <= touched[node] for node in nodes))
        neighbours = self.neighbours[target]
        return {*islice(_cliques(neighbours, self.adjacent), MOST_CLIQUES + len(neighbours)), *plain}

    def downstream(self, target: int, clique: Iterable[int]) -> set[int]:
        """The target and the nodes that can descend from it once the clique are its parents."""
        return reachable([target], lambda node: self.onward[node].difference(clique))

    def after(self, move: _Move) -> "_Class":
        edge = (move.other, move.target)
        first = [move.other, move.target] if move.other in self.neighbours[move.target] else [move.target]
        if move.other in self.children[move.target]:
            first.append(move.other)
        edges = self.member([*move.clique, *first]) - {edge, edge[::-1]}
        return _Class(len(self.nodes), edges | {edge} if move.adds else edges)

    def member(self, first: list[int]) -> set[Edge]:
        """The member whose undirected edges point away from `first`, in its order, which must make no collider.

        Taking next the node with the most neighbours already taken makes none either.
        """
        edges, taken, waiting = set(self.compelled), set[int](), Counter[int]()
        starts = deque([*first, *self.nodes])
        while starts:
            is_free = waiting and len(taken) >= len(first)
            node = min(waiting, key=lambda node: (-waiting[node], node)) if is_free else starts.popleft()
            if node not in taken:
                taken.add(node)
                del waiting[node]
                waiting.update(later := self.neighbours[node] - taken)
                edges.update((node, neighbour) for neighbour in later)
        return edges

    def _by_node(self, pairs: Iterable[Edge]) -> list[Nodes]:
        found: list[list[int]] = [[] for _ in self.nodes]
        for node, other in pairs:
            found[node].append(other)
        return list(map(frozenset, found))


class _Phase:
    """Moves of one kind, remembered for each target."""

    def __init__(self, moves: Callable[[_Class, int, Gains], Iterator[_Move]], gains: Gains) -> None:
        self.moves, self.gains = moves, gains
        self.surroundings: dict[int, tuple] = {}
        self.improving: dict[int, list[_Move]] = {}

    def best_move(self, current: _Class) -> _Move | None:
        for target in current.nodes:
            if (surroundings := current.surroundings(target)) != self.surroundings.get(target):
                self.surroundings[target] = surroundings
                moves = self.moves(current, target, self.gains)
                self.improving[target] = sorted(move for move in moves if move.loss < -LEAST_GAIN)
        downstream = cache(current.downstream)

        def closes_cycle(move: _Move) -> bool:
            if not move.adds:
                return False
            is_turn = move.other in current.children[move.target]
            ends = current.parents[move.other] - {move.target} if is_turn else {move.other}
            # What lies downstream whatever the clique is found once for a target, and settles most moves.
            blocks = (current.neighbours[move.target], move.clique)
            return any(not downstream(move.target, blocked).isdisjoint(ends) for blocked in blocks)

        return next((move for move in merge(*self.improving.values()) if not closes_cycle(move)), None)


def _insertions(current: _Class, target: int, gains: Gains) -> Iterator[_Move]:
    return _additions(current, target, gains, set(current.nodes) - current.adjacent[target] - {target})


def _turns(current: _Class, target: int, gains: Gains) -> Iterator[_Move]:
    for move in _additions(current, target, gains, current.children[target]):
        (given_up,) = gains(move.other, current.parents[move.other] - {target}, [target])
        yield move._replace(loss=move.loss + given_up)


def _additions(current: _Class, target: int, gains: Gains, others: Set[int]) -> Iterator[_Move]:
    touched = current.touched(target)
    for clique in current.cliques(target):
        if able := [other for other in others if touched[other] <= clique]:
            members = tuple(sorted(clique))
            for other, gain in zip(able, gains(target, current.parents[target] | clique, able), strict=True):
                yield _Move(-gain, other, target, members, adds=True)


def _deletions(current: _Class, target: int, gains: Gains) -> Iterator[_Move]:
    touched = current.touched(target)
    for clique in current.cliques(target):
        for other in current.parents[target] | current.neighbours[target]:
            if clique <= touched[other]:
                (gain,) = gains(target, (current.parents[target] | clique) - {other}, [other])
                yield _Move(gain, other, target, tuple(sorted(clique)), adds=False)


def _cliques(nodes: Nodes, adjacent: list[Nodes]) -> Iterator[Nodes]:
    """Every set of these nodes that are all adjacent, smallest first."""
    queue = deque([(frozenset[int](), sorted(nodes))])
    yield queue[0][0]
    while queue:
        clique, candidates = queue.popleft()
        for place, node in enumerate(candidates, start=1):
            queue.append((clique | {node}, [other for other in candidates[place:] if other in adjacent[node]]))
            yield queue[-1][0]
