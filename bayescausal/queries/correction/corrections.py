"""Every equation's correction under one action. All queries about that action share them."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.queries.correction.censoring import observed_outcomes
from bayescausal.queries.correction.links import Added, Link, Tilt
from bayescausal.queries.correction.means import Means
from bayescausal.queries.correction.order import Order
from bayescausal.queries.correction.regression import Regression
from bayescausal.queries.correction.regressors import GROUPS, Plan, Planner, is_two_valued_or_named, tied_to
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import Cases, every_row
from bayescausal.queries.readouts import Readout, level_scores
from bayescausal.specs.spec import Equation
from bayescausal.specs.terms import Basis, Inputs, Product

_FEWEST_ROWS = 30  # with fewer, the rows cannot speak against the model
_FEWEST_EVENTS = 10  # in an arm, as for any Normal approximation to a count
_MOST_TILTED = 12  # levels of a scale
_LIKELY_CAUSE = 0.1


class Term(NamedTuple):
    columns: tuple[int, ...]
    coefficients: np.ndarray  # (draws, the basis's width, means)
    draws: np.ndarray  # those that have it


class Correction(NamedTuple):
    """Of one variable, in every joint draw."""

    link: Link
    terms: dict[Basis, Term]
    warnings: list[str]

    def push(self, chosen: np.ndarray, inputs: Inputs, reading: Collection[int] | None = None) -> np.ndarray:
        """(..., chosen, rows, means): from every term, or from those that read one of these columns."""
        total = np.zeros((len(chosen), 1, self.link.observed.shape[1]))
        for basis, term in self.terms.items():
            if (reading is None or not {*term.columns}.isdisjoint(reading)) and term.draws[chosen].any():
                features = basis(inputs, term.coefficients.shape[1])
                total = total + np.atleast_2d(features) @ term.coefficients[chosen]
        return total

    def is_straight(self, chosen: np.ndarray) -> np.ndarray:
        """For each draw, whether it changes alike in every row."""
        bent = [t.draws[chosen] for basis, t in self.terms.items() if isinstance(basis, Product)]
        return ~np.any([np.zeros(len(chosen), bool), *bent], 0)


class Corrections:
    def __init__(
        self,
        paths: Paths,
        acted_on: Collection[int],
        timed: Readout | None,
        through: tuple[int, ...],
        focus: Collection[int],
    ) -> None:
        self._paths, self._timed, self.through, self._focus = paths, timed, through, focus
        self.order, self.of = Order(paths, acted_on), cache(self._correction)
        self._is_rare = cache(self._has_rare_events)

    def reach(self, held: Collection[int], wanted: Collection[int]) -> np.ndarray:
        """(draws, variables): the equations to solve again, to learn the wanted variables while some are `held`."""
        paths = self._paths
        needed = paths.above(wanted, held)
        if self.through and self.through[0] in wanted and paths.constraints is not None:
            needed = needed | (paths.above(self.through[1:], held) & ~paths.below(self.through[:1]))
        reached = needed & self.order.later
        reached[:, [*wanted]] = self.order.moved[:, [*wanted]]
        reached[:, [j for j in held if j < paths.size]] = False
        return reached

    def _link(self, variable: int, cases: Cases) -> Link:
        column, values = self._paths.table.columns[variable], cases.values[variable, 0]
        if self._timed and self._timed.position == variable:
            causes = np.flatnonzero(self._paths.parents(variable).mean(0) > _LIKELY_CAUSE).tolist()
            outcomes = observed_outcomes(self._paths, self._timed, self.order.acted_on, cases, causes)
            return Added(self._timed, outcomes[:, None])
        readout = Readout(variable, level_scores(column) if column.levels else None)
        has_arms = any(is_two_valued_or_named(self._paths, a) for a in self.order.acted_on)
        if column.kind == "categorical" or (has_arms and 2 < len(column.levels) <= _MOST_TILTED):
            return Tilt(readout, 1.0 * (values[:, None] == np.arange(len(column.levels))))
        return Link(readout, readout.of(values)[:, None])

    def _groups(self, variable: int, chosen: np.ndarray) -> Iterator[tuple[Unit, Equation, np.ndarray, set[int]]]:
        """Draws with one unit, one kind of response, the same moving causes and the same ties to other errors."""
        paths, order = self._paths, self.order
        ancestors = paths.above([variable])
        for a, faint in order.faint.items():
            ancestors = ancestors | (paths.above([a]) & faint[:, [variable]])
        alike: dict[tuple[int, type, type], tuple[Equation, list[np.ndarray]]] = {}
        for part in paths.draws.parts(np.unique(paths.draws.units[chosen, variable])):
            equation = part.spec.equations[part.spec.members.index(variable)]
            key = part.unit, type(equation.response), type(equation.base)
            alike.setdefault(key, (equation, []))[1].append(part.indices)
        for (number, _, _), (equation, indices) in alike.items():
            unit, at = paths.weighing.units[number], np.intersect1d(np.concatenate(indices), chosen)
            parents = [j for j in equation.parents if j < paths.size]
            marks = np.c_[order.later[np.ix_(at, parents)], ancestors[np.ix_(at, unit.members)]]
            kinds = np.unique(np.packbits(marks, 1), axis=0, return_inverse=True)[1]
            for own in (at[kinds == kind] for kind in np.unique(kinds)):
                yield unit, equation, own, tied_to(unit, variable, np.flatnonzero(ancestors[own[0]]).tolist())

    def _has_rare_events(self, variable: int, moving: tuple[int, ...]) -> bool:
        """Whether some arm has next to no events. Its residuals would then pass for certainty, as a model's do not."""
        paths, rows = self._paths, self._paths.rows
        kind, values = paths.table.columns[variable].kind, rows.values[:, variable]
        if kind not in ("binary", "count"):
            return False
        discrete = [j for j in (*moving, *self._focus) if j != GROUPS and is_two_valued_or_named(paths, j)]
        arms = np.unique(rows.values[:, discrete], axis=0, return_inverse=True)[1] if discrete else 0 * rows.source
        sides = [values > 0, values == 0][: 1 + (kind == "binary")]
        return min(np.bincount(arms, rows.weight * side).min() for side in sides) < _FEWEST_EVENTS

    def _trust(self, equation: Equation, plan: Plan, is_timed: bool, rows: float) -> float | None:
        """The probability that the model's own means are right: 0, 1, or None to let the rows say."""
        table, priors = self._paths.table, self._paths.draws.models.settings.priors
        # Drawn or imputed values would speak for the model that made them, and not for the rows.
        read = [table.columns[j] for j in (*equation.parents, *[equation.position] * (not is_timed))]
        is_guessed = any(each.is_censored or each.is_hidden or each.event for each in read)
        blocks = {term.block.name for term in equation.predictors[0].terms}
        has_priors = any(effect == equation.name for _, effect in priors.edges) or not blocks.isdisjoint(
            priors.parameters
        )
        if is_guessed or has_priors or rows < _FEWEST_ROWS or plan.is_confounded or not (plan.moving or is_timed):
            return 1.0
        if self._is_rare(equation.position, tuple(plan.moving)):
            return 1.0
        has_design = is_timed or table.weights is not None or table.clusters is not None
        has_arms = any(is_two_valued_or_named(self._paths, j) for j in plan.moving)
        has_products = any(isinstance(each.basis, Product) for each in plan.regressors)
        return 0.0 if has_design or has_arms or has_products or plan.instruments else None

    def _correction(self, variable: int) -> Correction | None:
        paths, count = self._paths, len(self._paths.draws)
        is_timed = bool(self._timed and self._timed.position == variable)
        cases = every_row(paths.rows)
        cases = cases.where(~cases.was_set[variable, 0])
        chosen = np.flatnonzero(self.order.moved[:, variable] | is_timed)
        if not len(cases) or not len(chosen):
            return None
        found = Correction(self._link(variable, cases), {}, [])
        mediators = self.through[1:] if self.through[:1] == (variable,) else ()
        means, planner = (
            Means(paths, variable, found.link),
            Planner(paths, self.order, variable, mediators, self._focus),
        )
        rng = paths.draws.generator("correction", paths.table.names[variable])
        for unit, equation, own, tied in self._groups(variable, chosen):
            plan = planner.plan(unit, own, tied)
            trust = self._trust(equation, plan, is_timed, paths.table.row_count)
            plan = plan.for_trusted(len(own)) if trust == 1 else plan
            if trust == 1 and all(each.draws is None for each in plan.regressors):
                continue
            is_scaled = paths.table.columns[variable].kind == "continuous"
            regression = Regression(means, plan, own, cases, found.link.observed, is_scaled)
            coefficients = regression.coefficients(trust, rng)
            found.warnings.extend(regression.warnings * (not found.warnings))
            for each, place in zip(plan.regressors, regression.places, strict=True):
                if each.is_applied and (block := coefficients[:, place]).any():
                    if each.basis not in found.terms:
                        blank = np.zeros((count, *block.shape[1:])), np.zeros(count, bool)
                        found.terms[each.basis] = Term(each.columns, *blank)
                    term = found.terms[each.basis]
                    term.coefficients[own], term.draws[own] = block, block.any((1, 2))
        return found


def corrections_for(
    paths: Paths,
    acted_on: Collection[int],
    among: Collection[str] = (),
    timed: Readout | None = None,
    through: tuple[int, ...] = (),
) -> Corrections:
    """The last few are kept, since a question is usually followed by others about the same cause.

    `among` names the columns that pick subgroups, and `timed` is an outcome with a horizon. Where an effect is split
    by its paths, `through` is the outcome and then its mediators.
    """
    table = paths.table
    focus = {GROUPS if table.group_labels and name == table.group_name else table.position(name) for name in among}
    focus -= {*acted_on}
    key = frozenset(acted_on), frozenset(focus), timed and (timed.position, timed.horizon, timed.is_survival), through
    return paths.remember(key, lambda: Corrections(paths, acted_on, timed, through, focus))
