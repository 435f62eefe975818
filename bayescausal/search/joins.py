"""Propose units of several variables, with hidden causes or feedback, by local moves from likely graphs.

Each move gets a rough log posterior probability: that of the units it replaces, plus its change in the prior and in
the fit to second moments, plus the dependence between residuals that it might explain.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.search.catalogue import Summed, is_acyclic, reach
from bayescausal.search.edits import Cause, Edge, Patch, confoundings, loopings, variations
from bayescausal.search.gibbs import WIDEST
from bayescausal.search.parents import ParentSets

MOST_CONFOUNDED = 4  # variables in a district
MOST_CAUSES = 2  # hidden, in a district
_WORTH_TRYING = -4.5  # a log probability
_DEPENDENT = 4.0  # log likelihood between residuals that makes two variables neighbours
_CYCLE_COST = 4.0  # of a move that needs other edges to turn
_MOST_RINGS = 30  # for each variable
_PER_TEAM = 3  # moves on the same variables in one round, since the first results guide the rest


class Move(NamedTuple):
    old: tuple[Unit, ...]
    new: tuple[Unit, ...]
    fit: float  # the change in the Gaussian log evidence
    prior: float


class Joins:
    def __init__(self, sets: ParentSets, confounders: bool, cycles: bool) -> None:
        self.sets, self.catalogue, self.screen = sets, sets.catalogue, sets.screen
        self.confounders, self.cycles = confounders, cycles
        self.homes: dict[int, np.ndarray] = {}  # a graph that holds each proposed unit
        self._confounding = cache(lambda old, group: self._moves(old, confoundings(Patch.of(old), group)))
        self._looping = cache(lambda old, ring: self._moves(old, loopings(Patch.of(old), ring)))
        self._varying = cache(lambda unit: self._moves((unit,), variations(Patch.of([unit]))))
        self._turning = cache(lambda old, edge: self._moves(old, [Patch.of(old).turning(edge)]))
        self._adding = cache(lambda unit, edge: self._moves((unit,), [Patch.of([unit]).including([edge])]))
        self._log_prior = cache(self.catalogue.prior.log_weight)

    def propose(
        self, summed: Summed, sources: Iterable[tuple[np.ndarray, float]], power: float, most: int
    ) -> list[int]:
        """Add the most promising new units to the catalogue. `sources` are graphs with their log odds to the best."""
        standing = np.log(np.maximum(summed.appeal, 1e-300))
        ranked: list[tuple[float, Move, np.ndarray]] = []

        def consider(graph: np.ndarray, moves: Iterable[Move], odds: float, hope: float) -> None:
            for move in moves:
                if (rank := odds + power * (move.fit + hope) + move.prior) > _WORTH_TRYING:
                    ranked.append((rank, move, graph))

        for graph, odds in sources:
            dependence = self.screen.dependence(self.catalogue.parents(graph))
            for group, moves in self._openings(graph, dependence):
                hope = sum(max(0.0, dependence[pair]) for pair in combinations(group, 2))
                consider(graph, moves, max(odds, standing[graph[list(group)]].min()), hope)
        for index, home in self.homes.items():
            if standing[index] > _WORTH_TRYING - 4:
                holders = np.flatnonzero(summed.draws[:, self.catalogue.units[index].members[0]] == index)
                graph = summed.draws[holders[0]] if len(holders) else home
                consider(graph, self._follow_ups(index, graph), standing[index], 1.0)
        return self._admit(ranked, most)

    def _openings(self, graph: np.ndarray, dependence: np.ndarray) -> Iterator[tuple[Iterable[int], list[Move]]]:
        edges = self.catalogue.edges(graph)
        near = edges | edges.T | (dependence > _DEPENDENT) | (graph[:, None] == graph)
        pairs = np.argwhere(np.triu(near, 1)).tolist()
        if self.confounders:
            triangles = [(a, b, c) for a, b in pairs for c in np.flatnonzero(near[a] & near[b]).tolist() if c > b]
            for group in map(Cause, [*pairs, *triangles]):
                old = self._units_at(graph, group)
                if sum(len(unit.members) for unit in old) <= MOST_CONFOUNDED:
                    yield group, self._confounding(old, group)
        if self.cycles:
            for ring in _rings([(a, b) for a, b in pairs if self.screen.is_measured[a] and self.screen.is_measured[b]]):
                yield ring, self._looping(self._units_at(graph, ring), ring)

    def _follow_ups(self, index: int, graph: np.ndarray) -> Iterator[Move]:
        unit = self.catalogue.units[index]
        yield from self._varying(unit)
        edges = self.catalogue.edges(graph)
        below = reach(edges)
        for member, parents in zip(unit.members, unit.parents, strict=True):
            for parent in self.sets.best_additions(member, parents, below[member]):
                yield from self._adding(unit, (parent, member))
            for other in np.flatnonzero((edges[member] | edges[:, member]) & (graph != index)).tolist():
                edge = (member, other) if edges[member, other] else (other, member)
                yield from self._turning(self._units_at(graph, edge), edge)

    def _units_at(self, graph: np.ndarray, variables: Iterable[int]) -> tuple[Unit, ...]:
        return tuple(sorted(self.catalogue.units_of(graph[list(variables)])))

    def _moves(self, old: tuple[Unit, ...], patches: Iterable[Patch]) -> list[Move]:
        variables = tuple(sorted(member for unit in old for member in unit.members))
        bent = any(self.screen.is_bent(*row) for unit in old for row in zip(unit.members, unit.parents, strict=True))

        def scores(units: Iterable[Unit]) -> tuple[float, float]:
            fits = [(self.screen.gaussian_fit(unit, variables, bent), self._log_prior(unit)) for unit in units]
            return sum(fit for fit, _ in fits), sum(prior for _, prior in fits)

        def pruned(unit: Unit) -> Unit:
            best = max([unit, *_without_a_shared_parent(unit)], key=lambda each: sum(scores([each])))
            return unit if best is unit else pruned(best)

        old_fit, old_prior = scores(old)
        moves = {}
        for patch in dict.fromkeys(patches):
            units = patch.units()
            if units and len(units) < len(variables) and all(map(self._is_allowed, units)):
                for new in dict.fromkeys([units, tuple(map(pruned, units))]):
                    fit, prior = scores(new)
                    moves[new] = Move(old, new, fit - old_fit, prior - old_prior)
        return [move for new, move in moves.items() if new != old]

    def _is_allowed(self, unit: Unit) -> bool:
        if unit.is_loop:
            fits = self.cycles and len(unit.members) <= WIDEST and all(self.screen.is_measured[v] for v in unit.members)
        else:
            fits = len(unit.members) <= MOST_CONFOUNDED and len(unit.hidden) <= MOST_CAUSES
        return fits and self._log_prior(unit) > -np.inf

    def _admit(self, ranked: list[tuple[float, Move, np.ndarray]], most: int) -> list[int]:
        queue = []
        for rank, move, graph in ranked:
            if any(len(unit.members) > 1 and unit not in self.catalogue.index for unit in move.new):
                queue.append((rank, move, graph))
        queue = sorted(queue, key=lambda entry: -entry[0])[: 4 * most]
        queue = [(rank - _CYCLE_COST * self._makes_cycle(move, graph), move, graph) for rank, move, graph in queue]
        admitted: list[int] = []
        for rank, move, graph in sorted(queue, key=lambda entry: -entry[0]):
            fresh = [unit for unit in move.new if len(unit.members) > 1 and unit not in self.catalogue.index]
            if rank < _WORTH_TRYING or len(admitted) >= most:
                break
            if fresh and sum(self.catalogue.units[i].members == fresh[0].members for i in admitted) < _PER_TEAM:
                home = graph.copy()
                for unit in move.new:
                    home[list(unit.members)] = self.sets.add(unit)
                admitted += [self.catalogue.index[unit] for unit in fresh]
                self.homes |= {self.catalogue.index[unit]: home for unit in fresh}
        return admitted

    def _makes_cycle(self, move: Move, graph: np.ndarray) -> bool:
        kept = [unit for unit in self.catalogue.units_of(graph) if unit not in move.old]
        return not is_acyclic([*kept, *move.new])


def _without_a_shared_parent(unit: Unit) -> Iterator[Unit]:
    """A member may have had another member's parent only because the graph conditioned on that member."""
    for k, parents in enumerate(unit.parents):
        for parent in parents:
            shared = sum(parent in others for others in unit.parents) > 1
            if shared and not (unit.is_loop and parent in unit.members):
                fewer = tuple(other for other in parents if other != parent)
                yield unit._replace(parents=(*unit.parents[:k], fewer, *unit.parents[k + 1 :]))


def _rings(pairs: list[Edge]) -> Iterator[tuple[int, ...]]:
    """Each pair, and then the cycles that the pairs form, shortest first."""
    import networkx as nx

    skeleton = nx.Graph(pairs)
    yield from pairs
    lengths = range(3, min(WIDEST, len(skeleton)) + 1)
    rings = (tuple(ring) for length in lengths for ring in nx.simple_cycles(skeleton, length) if len(ring) == length)
    yield from islice(rings, _MOST_RINGS * len(skeleton))
