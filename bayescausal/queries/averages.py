"""G-computation: an outcome's mean under each dose, row by row and averaged over rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy.special import logit

from bayescausal.queries.abduction import FEWEST_PARTICLES, complete
from bayescausal.queries.correction.corrections import corrections_for
from bayescausal.queries.draws import DRAWS
from bayescausal.queries.paths import Paths, is_additive, is_straight
from bayescausal.queries.population import Cases
from bayescausal.queries.question import Question
from bayescausal.queries.worlds import Action, Worlds

AS_OBSERVED = np.nan  # a dose that leaves each row its own value

_CELLS = 300_000  # worlds, times draws, times rows: at once in memory, and about the work of one query
_MOST_PILOT_CELLS = 3_000_000  # worlds times rows; past this, evenly spaced rows stand for all
_MOST_BRANCHES = 8
_LEAST_MEAN = 1e-6  # in a ratio, as a share of the typical one
_FEWEST_ROWS, _MOST_ROWS = 32, 512  # that stand for all rows in every draw
_FEWEST_PILOTS, _MOST_PILOTS = 2, 32  # draws that visit every row

RowValues = Callable[[np.ndarray, Cases], np.ndarray]  # from draws and rows to (values, draws, rows)


class Responses:
    """The outcome's mean in each row, in the worlds that one question compares."""

    def __init__(self, paths: Paths, question: Question, rng: np.random.Generator) -> None:
        self.paths, self.question, self.rng = paths, question, rng
        self._work = _CELLS * len(paths.draws) / DRAWS
        causes, outcome, through = question.causes, question.outcome, tuple[int, ...]()
        if question.kind != "total" and not question.holding:
            through = outcome, *(question.mediators or (j for j in range(paths.size) if j not in (outcome, *causes)))
        timed = None if question.readout.horizon is None else question.readout
        self.corrections = corrections_for(paths, [*causes, *question.holding], question.among, timed, through)
        held = [*(each.cause for each in question.contrasts if not each.is_shift), *question.holding]
        self.active = self.corrections.reach(held, [outcome])
        if question.kind == "controlled direct" and not question.holding:
            self.active &= np.arange(paths.size) == outcome
        # The draws in which the effect can differ from zero.
        self.may_move = question.has_path(paths) | (self.active[:, outcome] & (paths.constraints is not None))
        self.active[:, outcome] |= bool(timed)
        # A subgroup chosen by something that the cause moves tells us about its rows' errors, so they are kept.
        chosen_by = [j for j, name in enumerate(paths.table.names) if name in question.among and j not in causes]
        self.keeps_errors = bool(paths.below(causes)[:, chosen_by].mean(0).max(initial=0) > 0.5)

    def at(self, doses: np.ndarray, chosen: np.ndarray, cases: Cases) -> np.ndarray:
        """(doses, draws, rows). A natural effect's doses are its control and treated values."""
        step = max(1, _CELLS // (len(chosen) * len(doses) * len(self._branches(chosen)[1])))
        if np.isnan(cases.values).any():
            step = max(1, step // 4)
        stretches = (cases.stretch(start, start + step) for start in range(0, len(cases), step))
        return np.concatenate(
            [self._at(doses, chosen, complete(self.paths, chosen, each, self.rng)) for each in stretches], -1
        )

    def differences(self, chosen: np.ndarray, cases: Cases) -> np.ndarray:
        """(1, draws, rows): treated less control."""
        return np.diff(self.at(np.array([self.question.control, self.question.treated]), chosen, cases), axis=0)

    def _branches(self, chosen: np.ndarray) -> tuple[list[int], np.ndarray]:
        """The commonest discrete mediators and all their joint levels. Summing over those beats drawing them."""
        columns, uses = self.paths.table.columns, self.active[chosen].sum(0)
        summed, count = [], 1
        for j in np.argsort(-uses, kind="stable") if not (self.keeps_errors or self.question.mediators) else ():
            if uses[j] and j != self.question.outcome and 0 < count * len(columns[j].levels) <= _MOST_BRANCHES:
                summed.append(int(j))
                count *= len(columns[j].levels)
        return summed, np.array(list(product(*(range(len(columns[j].levels)) for j in summed))), float)

    def _at(self, doses: np.ndarray, chosen: np.ndarray, cases: Cases) -> np.ndarray:
        question, active = self.question, self.active[chosen]
        summed, levels = self._branches(chosen)
        action = self._action(np.repeat(doses, len(levels))[:, None, None], chosen, cases)
        tried = np.tile(levels, (len(doses), 1))
        action = replace(action, branches={j: tried[:, k, None, None] for k, j in enumerate(summed)})
        active[:, list(question.mediators)] = False
        expected = None if self.keeps_errors else question.readout
        worlds = Worlds(self.paths, chosen, cases, action, active, self.rng, self.corrections, expected)
        values = worlds[question.outcome] if expected else question.readout.of(worlds[question.outcome])
        return (values * worlds.weight).reshape(len(doses), len(levels), *values.shape[1:]).sum(1)

    def _action(self, doses: np.ndarray, chosen: np.ndarray, cases: Cases) -> Action:
        question, cause = self.question, self.question.cause
        if np.isnan(doses).any():
            doses = np.where(np.isnan(doses), cases.values[cause], doses)
        if question.kind == "controlled direct" and not question.holding:
            others = {j: cases.values[j] for j in range(self.paths.size) if j != question.outcome}
            return Action(len(doses), others | {cause: doses})
        if not question.kind.startswith("natural"):
            values, shifts = {j: np.array(v) for j, v in question.holding.items()}, dict[int, np.ndarray]()
            for each in question.contrasts:
                own = doses if each.cause == cause else np.where(doses == question.treated, each.treated, each.control)
                (shifts if each.is_shift else values)[each.cause] = own
            return Action(len(doses), values, shifts)
        # The direct effect leaves the mediators as under control. The indirect one moves only them, under treatment.
        direct, indirect = doses, np.array(question.control)
        if question.kind == "natural indirect":
            direct, indirect = np.array(question.treated), doses
        if not question.mediators:
            return Action(len(doses), {cause: indirect}, edges={(cause, question.outcome): direct})
        first, reached = Action(len(doses), {cause: indirect}), self.corrections.reach([cause], question.mediators)
        reached &= self.corrections.order.later
        worlds = Worlds(self.paths, chosen, cases, first, reached[chosen], self.rng, self.corrections)
        return Action(len(doses), {cause: direct} | {j: worlds[j] for j in question.mediators})

    def effort(self, chosen: np.ndarray) -> float:
        """The work for one dose, draw and row, where 1 is a plain case."""
        plain = self.paths.every(is_additive, chosen, self.active[chosen] & self.paths.confounded[chosen])
        return len(self._branches(chosen)[1]) * (1 + FEWEST_PARTICLES * (1 - plain.mean()))

    def effects(self, cases: Cases) -> np.ndarray:
        """Every joint draw's average effect on these rows. A ratio comes as its logarithm."""
        question, effects, chosen = self.question, np.zeros(len(self.paths.draws)), np.flatnonzero(self.may_move)
        if question.scale != "difference":
            means = self.means(np.array([question.control, question.treated]), chosen, cases)
            means = means.clip(_LEAST_MEAN * abs(means).mean(), 1 - _LEAST_MEAN if question.scale == "odds" else None)
            effects[chosen] = np.diff(logit(means) if question.scale == "odds" else np.log(means), axis=0)[0]
            return effects
        straight = self._is_straight(chosen)
        if straight.any():  # one row then stands for all
            effects[chosen[straight]] = self.differences(chosen[straight], cases.stretch(0, 1))[0, :, 0]
        if not straight.all():
            effects[chosen[~straight]] = self.average(self.differences, 2, chosen[~straight], cases)[0]
        return effects

    def means(self, doses: np.ndarray, chosen: np.ndarray, cases: Cases) -> np.ndarray:
        """(doses, draws)."""
        return self.average(partial(self.at, doses), len(doses), chosen, cases)

    def _is_straight(self, chosen: np.ndarray) -> np.ndarray:
        straight = self.paths.every(is_straight, chosen, self.active[chosen]) & (self.question.readout.horizon is None)
        for j in np.flatnonzero(self.active[chosen[straight]].any(0)).tolist():
            if correction := self.corrections.of(j):
                straight &= correction.is_straight(chosen) | ~self.active[chosen, j]
        return straight

    def pilots(self, chosen: np.ndarray, worlds: int, cases: Cases) -> np.ndarray:
        """As many of the draws, which are shuffled, as can visit every row."""
        affordable = self._work / (worlds * len(cases) * self.effort(chosen))
        return chosen[: int(np.clip(affordable, _FEWEST_PILOTS, _MOST_PILOTS))]

    def average(self, values: RowValues, worlds: int, chosen: np.ndarray, cases: Cases) -> np.ndarray:
        """(values, draws): means under the Bayesian bootstrap of the rows.

        Of many rows, a few pilot draws visit all and sort them into strata. Every draw then visits one row from each.
        """
        affordable = 2 * self._work / (worlds * len(chosen) * self.effort(chosen))
        count = int(np.clip(affordable, _FEWEST_ROWS, _MOST_ROWS))
        cases = cases.where(np.arange(len(cases)) % -(-worlds * len(cases) // _MOST_PILOT_CELLS) == 0)
        mass, pilot, kept = cases.weight[0], None, np.arange(len(cases))
        if len(cases) > count:
            pilots, step = self.pilots(chosen, worlds, cases), _CELLS // worlds
            stretches = (cases.stretch(start, start + step) for start in range(0, len(cases), step))
            summaries = [_summary(values(pilots, each).mean(1), each.weight[0]) for each in stretches]
            totals, keys = zip(*summaries, strict=True)
            kept, mass = _strata(np.concatenate(keys), mass, count)
            pilot = np.sum(totals, 0) / mass.sum() - values(pilots, cases.take(kept)).mean(1) @ mass / mass.sum()
        weights = self.rng.dirichlet(mass * self.paths.table.independent_share, len(chosen))
        means = np.einsum("vdr,dr->vd", values(chosen, cases.take(kept)), weights)
        return means if pilot is None else means + pilot[:, None]


def _summary(values: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values @ weight, values.mean(0)


def _strata(key: np.ndarray, weight: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The most typical row of each stretch of the sorted key, and that stretch's weight."""
    order = np.argsort(key, kind="stable")
    kept, mass = [], []
    for members in np.array_split(order, count):
        kept.append(members[np.abs(key[members] - key[members].mean()).argmin()])
        mass.append(weight[members].sum())
    return np.array(kept), np.array(mass)
