"""Propose units of several variables, with hidden causes or feedback, by local moves from likely graphs.

Each move gets a rough log posterior probability: that of the units it replaces, plus its change in the prior and in
the fit to second moments, plus the dependence between residuals that it might explain.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import combinations, islice, takewhile
from math import log
from typing import NamedTuple

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.search.catalogue import Summed, is_acyclic, reach
from bayescausal.search.moves.edits import Cause, Edge, Patch, confoundings, joinings, loopings, variations, with_traits
from bayescausal.search.moves.lessons import changes_between, expected_surprises
from bayescausal.search.moves.parents import ParentSets
from bayescausal.search.moves.relaxation import neighbourhoods
from bayescausal.search.moves.traits import blocks
from bayescausal.search.sums.blocks import WIDEST

MOST_CONFOUNDED = 5  # variables in a district that small moves make
MOST_RELAXED = 6  # and in one that is fitted freely. A district with a trait has no limit.
MOST_CAUSES = 2  # hidden, in a district with no trait
_MOST_IN_RIVAL = 3  # variables in a district that is scored beyond the budget
_WORTH_TRYING = -4.5  # a log probability
_DEPENDENT = 4.0  # log likelihood between residuals that makes two variables neighbours
_SHAPE_LOSS, _SHAPE_GAIN = 0.8, 0.1  # how much of a change in the residuals' shapes a move is expected to keep
_MEMBER_COST = 1.6  # the factor by which each further member slows the scoring of a district
_DISCRETE_COST = 10.0  # of scoring a district with a discrete member, against one without
_TALL = 10_000  # rows, past which districts are rationed more tightly
_MOST_PROMISE = 20.0  # in log evidence; larger promises are often false, so only a tenth of the excess counts
_SURE_BONUS = 8.0  # where some hidden cause or loop is certain, its details deserve a wider look
_WIDEST_PENALTY = 6.0  # the widest districts are so many that they would use up the budget
_WORST_SURPRISE = 40.0
_ROUND_BUDGET = 2.5  # for each variable
_MOST_RINGS = 30  # for each variable
_RELAXED_WINDOW = 8.0  # nats behind the best, up to which a pruned structure is scored
_LEAST_FINENESS = 0.5  # of a column whose shapes can guide a free fit
_SURELY_DEPENDENT = 3 * _DEPENDENT
_RELAXING_COST = 2.0  # of a free fit, against scoring a district of that size
_MOST_OUTSIDE = 6  # causes, in a free fit
_PER_TEAM = 3  # moves on the same variables in an early round, since the first results guide the rest


class Move(NamedTuple):
    old: tuple[Unit, ...]
    new: tuple[Unit, ...]
    evidence: float  # the expected change in its log
    prior: float
    cost: float  # of scoring it, in pairs of continuous variables


class DistrictMoves:
    def __init__(self, sets: ParentSets, confounders: bool, cycles: bool, can_score: Callable[[Unit], bool]) -> None:
        self.sets, self.catalogue, self.screen = sets, sets.catalogue, sets.screen
        self.confounders, self.cycles, self._can_score = confounders, cycles, cache(can_score)
        self.homes: dict[int, np.ndarray] = {}  # a graph that holds each proposed unit
        self.budget = 0.0
        self._tried: list[Move] = []
        self._changes = cache(changes_between)
        self._tries = np.zeros((self.catalogue.variables,) * 2)
        self._confounding = cache(lambda old, group: self._moves(old, confoundings(Patch.of(old), group)))
        self._looping = cache(lambda old, ring: self._moves(old, loopings(Patch.of(old), ring)))
        self._varying = cache(lambda unit: self._moves((unit,), variations(Patch.of([unit]))))
        self._turning = cache(lambda old, edge: self._moves(old, [Patch.of(old).turning(edge)]))
        self._adding = cache(lambda unit, edge: self._moves((unit,), [Patch.of([unit]).including([edge])]))
        self._grouping = cache(lambda old, causes: self._moves(old, [with_traits(Patch.of(old), causes)]))
        self._joining = cache(lambda old, v: self._moves(old, joinings(Patch.of(old), v)))
        self._blocks = cache(lambda: list(dict.fromkeys(blocks(self.screen.correlation, self.screen.row_count))))
        self._relaxed: set[tuple[int, ...]] = set()
        self._log_prior = cache(self.catalogue.prior.log_weight)

    def propose(
        self, summed: Summed, sources: Iterable[tuple[np.ndarray, float]], evidence: np.ndarray, power: float
    ) -> list[int]:
        """Add the most promising new units to the catalogue. `sources` are graphs with their log odds to the best."""
        standing = np.log(np.maximum(summed.appeal, 1e-300))
        is_joined = self.catalogue.layout().team[summed.draws] >= self.catalogue.variables
        is_sure = (is_joined.mean(0) > 0.95).tolist()
        ranked: list[tuple[float, Move, np.ndarray]] = []

        def consider(graph: np.ndarray, moves: Iterable[Move], odds: float, hope: float) -> None:
            for move in moves:
                rank = odds + power * _discounted(move.evidence + hope) + move.prior - 2 * log(move.cost)
                sure = [is_sure[member] for unit in move.old for member in unit.members]
                # Second moments say nearly all about a trait, so its moves need no benefit of the doubt.
                rank += _SURE_BONUS * (sum(sure) / len(sure)) ** 2 * (not _has_trait(move.old + move.new))
                rank -= _WIDEST_PENALTY * (_is_widest(move.new) and not _is_widest(move.old))
                if rank > _WORTH_TRYING and self._fresh(move.new):
                    ranked.append((rank, move, graph))

        for graph, odds in sources:
            dependence = self.screen.dependence(self.catalogue.units_of(graph))
            # Dependence that earlier moves failed to explain is probably chance.
            hopes = np.maximum(0, dependence) / (1 + self._tries / _PER_TEAM)
            for group, moves in self._openings(graph, dependence):
                apart = [(a, b) for a, b in combinations(sorted(group), 2) if graph[a] != graph[b]]
                hope = sum(hopes[pair] for pair in apart) / max(1, len(apart))
                consider(graph, moves, max(odds, standing[graph[list(group)]].min()), hope)
            for causes in self._blocks() if self.confounders else ():
                consider(graph, self._grouping(self._units_at(graph, causes[0]), causes), odds, 0.0)
        for index, home in self.homes.items():
            if standing[index] > _WORTH_TRYING - 4:
                holders = np.flatnonzero(summed.draws[:, self.catalogue.units[index].members[0]] == index)
                graph = summed.draws[holders[0]] if len(holders) else home
                consider(graph, self._follow_ups(index, graph), standing[index], 1.0)
        tried = [self._changes(move.old, move.new) for move in self._tried]
        surprises = [self._surprise(move, evidence) for move in self._tried]
        lessons = expected_surprises(tried, surprises, [self._changes(move.old, move.new) for _, move, _ in ranked])
        return self._admit([(rank + power * x, move, g) for (rank, move, g), x in zip(ranked, lessons, strict=True)])

    def relax(self, graph: np.ndarray, fit: Callable[[list[int], list[int]], dict[Patch, float]]) -> list[int]:
        """Add what free fits find. `fit` takes some variables in causal order, and their other causes."""
        added, descendants = [], reach(self.catalogue.edges(graph)).sum(1)
        for members in sorted(self._suspects(graph) - self._relaxed, key=lambda each: (len(each), each)):
            old = self._units_at(graph, members)
            outside = sorted({j for unit in old for parents in unit.parents for j in parents} - {*members})
            if len(outside) > _MOST_OUTSIDE or self.budget <= 0:
                continue
            self._relaxed.add(members)
            self.budget -= _RELAXING_COST * _MEMBER_COST ** (len(members) - 2)
            for patch, odds in fit(sorted(members, key=lambda v: -descendants[v]), outside).items():
                new = patch.units()
                if odds > -_RELAXED_WINDOW and new and all(self._is_allowed(unit, MOST_RELAXED) for unit in new):
                    added += self.add(new, graph) if all(map(self._can_score, self._fresh(new))) else []
        return added

    def _suspects(self, graph: np.ndarray) -> set[tuple[int, ...]]:
        """Sets of variables round a graph's hidden causes, and round the strongest dependence that it leaves."""
        units, edges, together = self.catalogue.units_of(graph), self.catalogue.edges(graph), graph[:, None] == graph
        dependence = self.screen.dependence(units) * ~together
        districts = [unit.members for unit in units if unit.hidden and not unit.has_trait]
        pairs = [a + b for a, b in combinations(districts, 2) if (edges | edges.T)[np.ix_(a, b)].any()]
        strongest = np.argwhere(dependence >= max(dependence.max(), _SURELY_DEPENDENT))[:1].tolist()
        is_usable = self.screen.is_fine(_LEAST_FINENESS) & [not self.catalogue.units[i].has_trait for i in graph]
        pulls = is_usable * ((edges | edges.T) + (dependence > _DEPENDENT) * dependence.clip(0, 20) / 10)
        return {
            members
            for core in (*districts, *pairs, *strongest)
            for members in takewhile(
                lambda each: len(each) <= MOST_RELAXED, neighbourhoods(edges, together, pulls, core)
            )
            if len(members) > 2 and is_usable[[*members]].all()
        }

    def _fresh(self, new: Iterable[Unit]) -> list[Unit]:
        return [unit for unit in new if len(unit.members) > 1 and unit not in self.catalogue.index]

    def _surprise(self, move: Move, evidence: np.ndarray) -> float:
        old, new = (sum(evidence[self.catalogue.index[unit]] for unit in units) for units in (move.old, move.new))
        return max(new - old - _discounted(move.evidence), -_WORST_SURPRISE)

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
        for other in np.flatnonzero((edges | edges.T)[[*unit.members]].any(0) | (graph == index)).tolist():
            yield from self._joining(self._units_at(graph, (*unit.members, other)), other)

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

        def shape(units: Iterable[Unit]) -> float:
            rows = [row for unit in units for row in zip(unit.members, unit.parents, strict=True)]
            return sum(self.screen.shape_gain(*row) for row in rows)

        (old_fit, old_prior), widest = scores(old), max(MOST_CONFOUNDED, *(len(unit.members) for unit in old))
        moves = {}
        for patch in dict.fromkeys(patches):
            units = patch.units()
            if units and len(units) < len(variables) and all(self._is_allowed(unit, widest) for unit in units):
                for new in dict.fromkeys([units, tuple(map(pruned, units))]):
                    fit, prior = scores(new)
                    sharper = (
                        0.0 if any(unit.is_loop or unit.has_trait for unit in old + new) else shape(new) - shape(old)
                    )
                    # Within a district, the hidden cause can account for what least squares takes for a loss.
                    sharper *= _SHAPE_GAIN if sharper > 0 or len(old) == 1 else _SHAPE_LOSS
                    moves[new] = Move(old, new, fit - old_fit + sharper, prior - old_prior, max(map(self.cost, new)))
        return [move for new, move in moves.items() if new != old]

    def cost(self, unit: Unit) -> float:
        is_measured = all(self.screen.is_measured[v] for v in unit.members)
        height = max(1.0, self.screen.row_count / _TALL) ** 0.5
        if unit.has_trait:
            return height * len(unit.members) / 2 * len(unit.hidden) ** 2
        width = len(unit.members) / 2 if unit.is_loop else _MEMBER_COST ** (len(unit.members) - 2)
        return height * width * (1 if is_measured else _DISCRETE_COST ** len(unit.hidden))

    def _is_allowed(self, unit: Unit, widest: int = MOST_CONFOUNDED) -> bool:
        if unit.is_loop:
            fits = self.cycles and len(unit.members) <= WIDEST and all(self.screen.is_measured[v] for v in unit.members)
        else:
            fits = unit.has_trait or (
                len(unit.members) <= min(widest, MOST_RELAXED) and len(unit.hidden) <= MOST_CAUSES
            )
        return fits and self._log_prior(unit) > -np.inf

    def _admit(self, ranked: list[tuple[float, Move, np.ndarray]]) -> list[int]:
        admitted: list[int] = []
        stop_at = max(0, self.budget - _ROUND_BUDGET * max(10, self.catalogue.variables))
        for rank, move, graph in sorted(ranked, key=lambda entry: -entry[0]):
            fresh = self._fresh(move.new)
            if self.budget <= stop_at or rank < _WORTH_TRYING:
                break
            if not fresh or self._has_had_its_turn(fresh[0].members, admitted):
                continue
            if not self._makes_cycle(move, graph) and all(map(self._can_score, fresh)):
                self._tried.append(move)
                self.budget -= move.cost
                admitted += self.add(move.new, graph)
        return admitted

    def add(self, new: tuple[Unit, ...], graph: np.ndarray) -> list[int]:
        """Put units in the catalogue, to take their members' places in the graph. It returns the fresh joined ones."""
        fresh, home = self._fresh(new), graph.copy()
        for unit in new:
            home[list(unit.members)] = self.sets.add(unit)
        for unit in fresh:
            self.homes[self.catalogue.index[unit]] = home
            self._tries[np.ix_(unit.members, unit.members)] += 1
        return [self.catalogue.index[unit] for unit in fresh]

    def swaps(self, graph: np.ndarray, wanted: np.ndarray) -> Iterator[tuple[tuple[Unit, ...], Unit]]:
        """For each wanted edge: the units at its ends, and the district with a hidden cause in its place."""
        for cause, effect in np.argwhere(self.catalogue.edges(graph) & wanted).tolist():
            old = self._units_at(graph, (cause, effect))
            if len(old) == 2 and sum(len(unit.members) for unit in old) <= _MOST_IN_RIVAL:
                units = Patch.of(old).without([(cause, effect)]).replacing((), Cause((cause, effect))).units() or ()
                if len(units) == 1 and self._is_allowed(units[0]):
                    yield old, units[0]

    def _has_had_its_turn(self, members: tuple[int, ...], admitted: list[int]) -> bool:
        share = _PER_TEAM + int(self._tries[np.ix_(members, members)].min()) // 5
        return sum(self.catalogue.units[i].members == members for i in admitted) >= share

    def _makes_cycle(self, move: Move, graph: np.ndarray) -> bool:
        kept = [unit for unit in self.catalogue.units_of(graph) if unit not in move.old]
        return not is_acyclic([*kept, *move.new])


def _is_widest(units: Iterable[Unit]) -> bool:
    return any(unit.hidden and len(unit.members) >= MOST_CONFOUNDED and not unit.has_trait for unit in units)


def _has_trait(units: Iterable[Unit]) -> bool:
    return any(unit.has_trait for unit in units)


def _discounted(promise: float) -> float:
    return min(promise, _MOST_PROMISE + (promise - _MOST_PROMISE) / 10)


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
