"""From the evidences of units to a posterior over whole graphs.

The posterior is over the graphs that a catalogue of scored units can make. The search sums over those graphs with
hopeful guesses for the units not yet scored, has the engine score the ones that then matter, and repeats.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from bayescausal.data.limits import check_limit
from bayescausal.errors import GraphError, LimitError
from bayescausal.graphs.constraints import Constraints
from bayescausal.graphs.units import Unit
from bayescausal.inference.fitting import is_finer
from bayescausal.inference.scorer import Effort, Score, Scorer
from bayescausal.priors.districts import check_size
from bayescausal.search.catalogue import Catalogue, Summed, graph_weights, renumbered
from bayescausal.search.moves.district_moves import DistrictMoves
from bayescausal.search.moves.edits import Patch
from bayescausal.search.moves.parents import ParentSets
from bayescausal.search.moves.relaxation import relaxed
from bayescausal.search.moves.start import sparsest
from bayescausal.search.prior import GraphPrior, sparse_odds
from bayescausal.search.screen.estimates import Screen
from bayescausal.search.sums.chains import AGREEMENT, CHAINS, Chains
from bayescausal.search.sums.exact import sum_exactly
from bayescausal.search.support import Support, edge_odds, fineness, is_open, linked_pairs, telling_evidence

MOST_COLUMNS = 600  # variables and their lags
MOST_EXACT = 16  # variables
DRAWS = 4000
_MOST_EXACT_EVERY_ROUND = 12
_SCORE_ALL = 100  # parent sets; with no more than this, none is left to the screen
_WORTH_SCORING = (0.006, 0.03)  # a hopeful posterior probability, at 10 variables or fewer and at 50 or more
_DOUBT = 0.2  # the chance that two draws give a variable different units
_LIKELY = 0.05
_NO_TRUST = 1e-4
_ROUNDS = 30
_FIRST_HOPE, _WORTH_FINER = 0.02, 8.0  # nats a cell that finer forms gain on exponential errors, and nats that matter
_MOST_WITH_COPIES = 3  # variables in a district whose <-> may stand for several causes
_FRUITFUL = 0.1  # the probability that a round's new districts must win
_DRY_ROUNDS = 2  # in a row that do not
_NEARLY_SURE, _RIVAL_SOURCES = 0.8, 6  # an edge that gets rivals, and the drawn graphs in which they are sought
_MOST_ALWAYS_ANNEALED = 20  # variables
# Budgets for each variable: parent sets, and the cost of districts and loops.
_BUDGETS, _TEMPERED_BUDGETS = (100, 30), (40, 10)


@dataclass(frozen=True)
class Diagnostics:
    method: str  # "exact" or "mcmc"
    chains: int  # 0 if exact
    disagreement: float  # the most that one chain's probability of an edge differs from the mean of all chains
    converged: bool  # the chains agree
    complete: bool  # the search ran out of promising units, not out of budget
    units_scored: int


@dataclass(frozen=True, eq=False)
class Found:
    """A graph's probability is proportional to the product over its units of prior x support."""

    units: list[Unit]
    scores: list[Score]
    log_priors: np.ndarray
    log_supports: np.ndarray
    unit_probabilities: np.ndarray
    draws: np.ndarray  # (draws, variables): each variable's unit, by its place in `units`
    diagnostics: Diagnostics


def search(
    scorer: Scorer,
    constraints: Constraints,
    *,
    confounders: bool,
    cycles: bool,
    seed: int,
    temper: Callable[[tuple[Unit, ...]], tuple[float, np.ndarray]],
) -> Found:
    """`temper` is given the best graph, once, and returns the least worth of a row and each column's trust."""
    check_limit(len(scorer.table.columns), MOST_COLUMNS, "columns, counting lags", "Use fewer lags or variables.")
    with ThreadPoolExecutor(CHAINS) as threads:
        state = _Search(scorer, constraints, confounders, cycles, np.random.default_rng(seed), threads)
        # A unit that takes a noisy column for its true value fits shapes that are not there.
        exact = np.array([_NO_TRUST if column.reliability else 1.0 for column in scorer.table.columns])
        fine = fineness(scorer.models) * exact
        # The search for districts is local, so two passes on different weights find more than one does.
        forms_first = confounders and fine.min() == 1 and is_open(scorer.models)
        state.settle(1.0, fine, _BUDGETS, forms_first)
        power, trust = temper(state.best_graph())
        if forms_first or power < 1 or (trust < fine).any():
            state.settle(power, np.minimum(trust, exact), _TEMPERED_BUDGETS)
        return state.conclude()


class _Search:
    """Columns are numbered in the order of their names, so that their order in the table has no effect."""

    def __init__(
        self,
        scorer: Scorer,
        constraints: Constraints,
        confounders: bool,
        cycles: bool,
        rng: np.random.Generator,
        threads: Executor,
    ) -> None:
        self.scorer, self.rng, columns = scorer, rng, scorer.table.columns
        self.order = sorted(range(len(columns)), key=lambda j: (columns[j].lag, columns[j].name))
        place = np.argsort(self.order)
        stated = [(*path, 1) for path in constraints.required_paths] + [(*p, 0) for p in constraints.forbidden_paths]
        paths = np.array([(place[a], place[b], wanted) for a, b, wanted in stated], np.int64).reshape(-1, 3)
        self.paths = paths[np.lexsort((paths[:, 0], paths[:, 1]))]
        size = len(scorer.table.names)
        prior = GraphPrior.of(
            scorer.table, constraints, edge_odds(scorer.models), linked_pairs(scorer.models)[:size, :size]
        )
        self.catalogue = Catalogue(prior.reordered(self.order))
        self.variables = self.catalogue.variables
        start = sparsest(self.catalogue.prior, self.paths, cycles)
        self.sets = ParentSets(self.catalogue, Screen(scorer.models, self.order))
        self.districts = DistrictMoves(self.sets, confounders, cycles, self._can_score)
        self.scores: dict[int, Score] = {}
        self._gains: dict[int, float] = {}  # of districts' finer forms
        self._telling: dict[int, float] = {}
        self._in_table: list[Unit] = []  # the catalogue's units, by the table's own positions
        self.power, self.complete, self._singles_left = 1.0, True, 0
        for v, required in enumerate(self.catalogue.prior.required_parents):
            self.sets.keep(v, tuple(sorted(required)))
        graph = np.empty(self.variables, np.int64)
        for unit in start:
            graph[list(unit.members)] = index = self.sets.add(unit)
            if unit.is_loop:
                self.districts.homes[index] = graph
        self.chains = Chains(self.catalogue, graph, self.paths, rng, threads)
        self._score(range(len(self.catalogue)), Effort.GLANCE)

    def settle(self, power: float, trust: np.ndarray, budgets: tuple[int, int], forms_only: bool = False) -> None:
        is_noisy = any(column.reliability for column in self.scorer.table.columns)
        self.power, self.support = (
            power,
            Support(self.scorer, trust, Effort.GLANCE, forms_only=forms_only, as_true=is_noisy),
        )
        self.sets.start(power)
        if trust.min() < 1:
            self.sets.start(power, self._rival_gains)
        self._singles_left, self.districts.budget = (each * max(10, self.variables) for each in budgets)
        if self.sets.possible <= _SCORE_ALL:
            self._score(self.sets.everything(), Effort.GLANCE)
        if not self.sets.is_exhaustive:
            self._climb()
        self._explore(joining=False)
        if self.districts.confounders or self.districts.cycles:
            self._explore(joining=True)

    def best_graph(self) -> tuple[Unit, ...]:
        best = self.chains.best(self._weights(self._evidence()))
        if not self.chains.obeys_paths:
            raise GraphError(
                "No graph was found with all the required paths and none of the forbidden ones. The knowledge may "
                "contradict itself or the interventions. Drop a path, or state it as required edges."
            )
        return tuple(self._in_order(self.catalogue.units_of(best)))

    def _add_rivals(self) -> None:
        """Score each hidden cause that could take an edge's place on the copula alone, whatever the budget has left.

        An arrow at a collider is sure only if none of these is missing.
        """
        evidence, catalogue, added = self._evidence(), self.catalogue, []
        supports, weights = self._supports(evidence), self._weights(evidence)
        summed = self._sum(weights, anneal=False)
        is_sure = catalogue.edge_sums(summed.probabilities) > _NEARLY_SURE
        for graph in [self.chains.modes[0], *self.rng.permutation(summed.draws)[:_RIVAL_SOURCES]]:
            for old, unit in list(self.districts.swaps(graph, is_sure)):
                places, (new, *before) = [catalogue.index[each] for each in old], self._in_order([unit, *old])
                floor = self.support.as_equivalent(new, before, supports[places])
                odds = floor + catalogue.prior.log_weight(unit) - weights[places].sum()
                if odds > np.log(_LIKELY) and self._can_score(unit):
                    self.support.grant(new, floor)
                    added += self.districts.add((unit,), graph)
        self._score_joined(added)

    def _in_order(self, units: Iterable[Unit]) -> list[Unit]:
        """By the table's own positions."""
        return [renumbered(unit, self.order) for unit in units]

    def _score_joined(self, joined: list[int], *others: int) -> None:
        self._score([*joined, *others], Effort.GLANCE)
        for index in joined:  # the chains might be slow to find the graph that a unit was made for
            self.chains.suggest(self.districts.homes[index][None])

    def conclude(self) -> Found:
        if self.districts.confounders:
            self._add_rivals()
        self._refine()
        weights = self._weights(self._evidence())
        if exact := self._is_exact(weights, MOST_EXACT):
            summed = sum_exactly(self.catalogue.layout(), weights, DRAWS, self.rng)
        else:
            summed = self.chains.converge(weights, DRAWS)
        kept = np.union1d(np.flatnonzero(summed.probabilities), summed.draws)
        draws = np.searchsorted(kept, self.rng.permutation(summed.draws))[:, np.argsort(self.order[: self.variables])]
        method, chains, gap = "exact" if exact else "mcmc", 0 if exact else CHAINS, float(summed.disagreement)
        return Found(
            self._in_order(self.catalogue.units[i] for i in kept),
            [self.scores[i] for i in kept],
            np.array(self.catalogue.log_priors)[kept],
            self._supports(self._evidence())[kept],
            summed.probabilities[kept],
            draws,
            Diagnostics(method, chains, gap, gap <= AGREEMENT, self.complete, len(self.scores)),
        )

    def _can_score(self, unit: Unit) -> bool:
        """What the engine can integrate depends on the settings and on the members' types."""
        try:
            for spec in self.scorer.models[renumbered(unit, self.order)]:
                check_size(spec)
        except LimitError:
            return False
        return True

    def _score(self, indices: Iterable[int], effort: Effort) -> None:
        wanted = [int(i) for i in indices if i not in self.scores or effort > Effort.GLANCE]
        units = self._in_order(self.catalogue.units[i] for i in wanted)
        for index, unit, score in zip(wanted, units, self.scorer.score(units, effort), strict=True):
            self.scores[index], self._telling[index] = score, telling_evidence(self.scorer.models, unit, score)

    def _evidence(self) -> np.ndarray:
        """NaN where unscored."""
        evidence = np.full(len(self.catalogue), np.nan)
        evidence[list(self._telling)] = list(self._telling.values())
        return evidence

    def _rival_gains(self, v: int, sets: np.ndarray) -> np.ndarray:
        copula = self.support.linking
        return np.array([copula.gain(renumbered(Unit.single(v, each), self.order)) for each in sets.tolist()])

    def _supports(self, evidence: np.ndarray) -> np.ndarray:
        self._in_table += self._in_order(self.catalogue.units[len(self._in_table) :])
        return self.support(self._in_table, evidence)

    def _weights(self, evidence: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(evidence), -np.inf, self._supports(evidence) + self.catalogue.log_priors)

    def _is_exact(self, weights: np.ndarray, most: int) -> bool:
        joined = (self.catalogue.layout().team[weights > -np.inf] >= self.variables).any()
        return self.variables <= most and not len(self.paths) and not joined

    def _sum(self, weights: np.ndarray, anneal: bool) -> Summed:
        if not self._is_exact(weights, _MOST_EXACT_EVERY_ROUND):
            return self.chains.explore(weights, anneal or self.variables <= _MOST_ALWAYS_ANNEALED)
        summed = sum_exactly(self.catalogue.layout(), weights, 32, self.rng)
        self.chains.suggest(summed.draws)
        self.chains.best(weights)
        return summed

    def _grow(self, summed: Summed) -> None:
        for index in np.flatnonzero(summed.appeal > _LIKELY).tolist():
            self.sets.widen(index, self.power)
        for graph in self.chains.modes[:CHAINS]:
            self.sets.rearrange(graph, self.power)

    def _climb(self) -> None:
        """Grow the catalogue on the screen's word alone, until the best graph stops improving."""
        best = -np.inf
        for _ in range(_ROUNDS):
            weights = self._weights(self.sets.guesses(self._evidence(), hopeful=False))
            summed = self._sum(weights, anneal=True)
            last, best = best, float(graph_weights(self.chains.modes[0], weights, self.catalogue.layout()))
            self._grow(summed)
            if best < last + 2:
                break

    def _explore(self, joining: bool) -> None:
        least = np.interp(self.variables, (10, 50), _WORTH_SCORING)
        joined, dry_rounds = list[int](), 0
        for turn in range(_ROUNDS):
            evidence = self._evidence()
            hoped = self.sets.guesses(evidence, hopeful=True)
            summed = self._sum(self._weights(hoped), anneal=turn % 3 == 2)
            appeal = summed.appeal * np.isnan(evidence)
            wanted = np.argsort(-appeal, kind="stable")[: min((appeal > least).sum(), self._singles_left)]
            self._singles_left = max(0, self._singles_left - len(wanted))
            # Moves are tried in order of promise, so those after some rounds that changed nothing are left untried.
            dry_rounds = dry_rounds + 1 if turn and summed.appeal[joined].sum() < _FRUITFUL else 0
            joined = self._propose_districts(summed, hoped) if joining and dry_rounds < _DRY_ROUNDS else []
            self._score_joined(joined, *np.union1d(wanted, self.chains.modes[0]))
            joined += self._take_finer_forms() if joining else []
            size = len(self.catalogue)
            if not self.sets.is_exhaustive:
                self._grow(summed)
            is_slight = appeal.max() < _LIKELY or appeal[wanted].sum() < self.variables / 30
            settled = is_slight and len(self.catalogue) - size <= size // 30
            if not joined and (settled or not self._singles_left):
                self.complete &= self._singles_left > 0 and (self.districts.budget > 0 or dry_rounds > 0)
                return
        self.complete = False

    def _propose_districts(self, summed: Summed, evidence: np.ndarray) -> list[int]:
        graphs = self.chains.modes[:CHAINS]
        odds = graph_weights(graphs, self._weights(evidence), self.catalogue.layout())
        sources = zip(graphs, odds - odds.max(), strict=True)
        proposed = self.districts.propose(summed, sources, self._supports(evidence), self.power)
        freely = self.districts.relax(graphs[0], self._relaxed) if self.districts.confounders else []
        # Both causes of a free fit may act on the same few variables, and a glance leaves that form out.
        self._score([i for i in freely if len(self.catalogue.units[i].members) <= _MOST_WITH_COPIES], Effort.LAPLACE)
        return proposed + freely

    def _take_finer_forms(self) -> list[int]:
        """Score again the large districts that would matter if their finer forms gained what their neighbours' did.

        A glance leaves those forms out. They seldom gain, so one district is tried for each set of variables.
        """
        units, weights, layout = self.catalogue.units, self._weights(self._evidence()), self.catalogue.layout()
        best = graph_weights(self.chains.best(weights), weights, layout)
        homes = self.districts.homes
        behind = {i: best - graph_weights(home, weights, layout) for i, home in homes.items() if i not in self._gains}
        for index in sorted(behind, key=behind.__getitem__):
            unit, (own,) = units[index], self._in_order([units[index]])
            known = [gain for i, gain in self._gains.items() if units[i].members == unit.members]
            hope = max(known, default=_FIRST_HOPE * self.scorer.models.rows.total * len(unit.members))
            if hope < _WORTH_FINER or behind[index] > hope + _WORTH_FINER or self.districts.budget <= 0:
                continue
            specs = self.scorer.models[own]
            if any(is_finer(spec, specs[0]) for spec in specs):
                self._gains[index] = (
                    self.scorer.score([own], Effort.LAPLACE)[0].log_evidence - self.scores[index].log_evidence
                )
                self.districts.budget -= self.districts.cost(unit)
                if max([self._gains[index], *known]) > _WORTH_FINER:
                    self._score([index], Effort.LAPLACE)
                    self.chains.suggest(homes[index][None])
                    return [index, *self._take_finer_forms()]
        return []

    def _relaxed(self, members: list[int], outside: list[int]) -> dict[Patch, float]:
        inside, causes = ([self.order[j] for j in each] for each in (members, outside))
        found = relaxed(self.scorer.models, inside, causes, -np.log(sparse_odds(self.variables)), self.scorer.seed)
        return {patch.renumbered(np.argsort(self.order).tolist()): odds for patch, odds in found.items()}

    def _refine(self) -> None:
        """Spend more effort on the units whose probability it could move most."""
        appeal = self._sum(self._weights(self._evidence()), anneal=False).appeal
        layout = self.catalogue.layout()
        by_member = np.repeat(np.arange(len(appeal)), np.diff(layout.row_start))
        doubt = np.bincount(layout.member, (appeal * (1 - appeal))[by_member])
        doubted = np.argsort(-doubt, kind="stable")[: min((doubt > _DOUBT).sum(), 4 + self.variables // 4)]
        # All the rivals for a variable are refined together, since refining tends to raise an evidence.
        rivals = np.unique(by_member[np.isin(layout.member, doubted) & (appeal[by_member] > _LIKELY)])
        joined = layout.team[rivals] >= self.variables
        # A district is too dear to sample here, so a variable's rivals are all sampled only if none is one.
        is_mixed = np.isin(by_member, rivals[joined])
        beside = np.isin(rivals, by_member[np.isin(layout.member, layout.member[is_mixed])])
        self._score(rivals[beside], Effort.LAPLACE)
        self._score(rivals[~beside], Effort.SAMPLED)
