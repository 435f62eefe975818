"""What a variable's residuals are regressed on, for draws in which it has one equation and the same causes move."""

from collections.abc import Collection
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.graphs.walks import reachable
from bayescausal.queries.correction.order import Order
from bayescausal.queries.covariates import BENDS, INTERCEPT, LINE, Balance, balance_of, bends_of
from bayescausal.queries.paths import Paths
from bayescausal.specs.terms import Basis, Constant, Groups, Product

# A faint term's prior standard deviation in standard errors: a search would have seen a larger one.
_UNSEEN = 3.0
_MOST_UNSEEN = 0.25  # the share of the error's variance that all of them may explain together, however many they are
_MOST_PRODUCTS, _MOST_ARMS = 400, 6
GROUPS = -1  # stands for the column of groups


class Regressor(NamedTuple):
    basis: Basis
    columns: tuple[int, ...]
    widths: np.ndarray  # prior standard deviations; NaN where it is as small as a faint term
    draws: np.ndarray | None = (
        None  # those that have it, if it is faint; else it is a term of the equation's own causes
    )
    is_applied: bool = True  # or else it only stands for a hidden cause
    # Where a hidden cause confounds it: the log odds of the graphs in which an edge takes that cause's place.
    edge_log_odds: float | None = None
    is_asked: bool = False  # a difference between subgroups, which the rows give even where the model is trusted


class Plan(NamedTuple):
    regressors: list[Regressor]  # the equation's own first
    moving: list[int]  # its own causes that move, and whose slopes the rows can give
    instruments: list[int]  # for the last of those
    is_confounded: bool  # and has no instrument, so the model alone speaks for its own causes

    def for_trusted(self, count: int) -> "Plan":
        """For that many draws that all keep the model's own slopes."""
        everyone = np.ones(count, bool)
        found = [
            each._replace(draws=everyone) if each.is_asked and each.draws is None else each for each in self.regressors
        ]
        return self._replace(regressors=_own_first(found))

    def widths(self, rows: float) -> np.ndarray:
        widths = np.concatenate([each.widths for each in self.regressors])
        unseen = min(_UNSEEN**2 / rows, _MOST_UNSEEN / max(1, np.isnan(widths).sum()))
        return np.nan_to_num(widths, nan=np.sqrt(unseen))


def _own_first(regressors: list[Regressor]) -> list[Regressor]:
    return sorted(regressors, key=lambda each: each.draws is not None)


def _product(first: Regressor, second: Regressor) -> Regressor:
    masks = [each.draws for each in (first, second) if each.draws is not None]
    basis, widths = Product(first.basis, second.basis), np.tile(second.widths, first.basis.width)
    return Regressor(basis, first.columns + second.columns, widths, np.all(masks, 0) if masks else None)


def is_two_valued_or_named(paths: Paths, column: int) -> bool:
    scale = paths.rows.scales[column]
    return scale.distinct == 2 or scale.column.kind == "categorical"


def tied_to(unit: Unit, variable: int, ancestors: Collection[int]) -> set[int]:
    """The members among those whose errors a chain of hidden causes ties to the variable's, or all of a loop."""
    groups = [unit.members] if unit.is_loop else [{*each} & {*ancestors, variable} for each in unit.hidden]
    return reachable([variable], lambda j: [k for each in groups if j in each for k in each]) - {variable}


class Planner:
    def __init__(
        self, paths: Paths, order: Order, variable: int, mediators: Collection[int], focus: Collection[int]
    ) -> None:
        """`mediators` may have faint edges into the variable even though they move. `focus` picks subgroups."""
        self._paths, self._order, self._variable, self._focus = paths, order, variable, focus
        self._edge_log_odds = cache(self._edge_log_odds_of)
        self._before = order.others_before(variable)
        self._before[:, : paths.size] &= ~order.later | np.isin(range(paths.size), [*mediators])

    def _line(self, column: int, width: float, **roles: object) -> Regressor:
        line = self._paths.rows.scales[column].line
        return Regressor(line, (column,), np.full(line.width, width), **roles)  # type: ignore[arg-type]

    def _bends(self, column: int, **roles: object) -> list[Regressor]:
        basis = bends_of(self._paths.rows, column)
        return [Regressor(basis, (column,), np.array(BENDS[: basis.width]), **roles)] if basis else []  # type: ignore[arg-type]

    def _edge_log_odds_of(self, cause: int) -> float:
        weighing, variable, masses = self._paths.weighing, self._variable, np.full(2, 1e-100)
        for unit, probability in zip(weighing.units, weighing.unit_probabilities, strict=True):
            if variable in unit.members:
                has_edge = cause in unit.parents[unit.members.index(variable)]
                is_shared = any({cause, variable} <= {*children} for children in unit.hidden)
                masses += probability * np.array([has_edge and not is_shared, not has_edge])
        return float(np.log(masses[0] / masses[1]))

    def plan(self, unit: Unit, chosen: np.ndarray, tied: set[int]) -> Plan:
        paths, order, variable = self._paths, self._order, self._variable
        causes = dict(zip(unit.members, unit.parents, strict=True))
        parents = list(causes[variable])
        moving = [j for j in parents if j < paths.size and order.later[chosen[0], j]]
        faint = {
            a: mask for a, each in order.faint.items() if a not in parents and (mask := each[chosen, variable]).any()
        }
        # Given these, the variable's error says nothing of any other cause (Tian and Pearl 2002).
        shield = tied.union(*(causes[j] for j in tied)) - {variable}
        is_confounded, instruments = not shield.isdisjoint([*moving, *faint]), list[int]()
        if is_confounded:
            is_below = np.pad(paths.below(tied)[chosen].any(0), (0, len(paths.table.columns) - paths.size))
            instruments = [j for j in shield if not is_below[j] and j not in parents]
            lost, parents = [j for j in moving if is_below[j]], [j for j in parents if not is_below[j]]
            moving, shield = [j for j in moving if j not in lost], set()
            is_exact = paths.constraints is None and not unit.is_loop and len(lost) == 1
            if is_exact and instruments and paths.rows.scales[lost[0]].line.width == 1:
                moving, parents, is_confounded = moving + lost, parents + lost, False
            else:
                instruments = []
        else:
            is_below = np.zeros(len(paths.table.columns), bool)
        own = [Regressor(Constant(), (), np.array([INTERCEPT]))]
        if groups := len(paths.table.group_labels):
            own.append(Regressor(Groups(groups), (), np.full(groups, LINE)))
        for j in [*(j for j in parents if j not in moving), *sorted(shield - {*parents})]:
            own += [self._line(j, LINE, is_applied=j in parents), *self._bends(j, is_applied=j in parents)]
        own += [self._line(j, LINE) for j in moving]
        others = self._before[chosen]
        others[:, [*causes[variable], *shield]] = False
        if len(unit.members) > 1:
            others[:, : paths.size] &= ~paths.below(unit.members)[chosen]
        weak = [
            self._line(a, LINE, draws=mask, edge_log_odds=self._edge_log_odds(a) if is_below[a] else None)
            for a, mask in faint.items()
        ]
        weak += [
            self._line(j, LINE if j in self._focus else np.nan, draws=others[:, j])
            for j in np.flatnonzero(others.any(0)).tolist()
        ]
        factors = [each for each in (*own[1:], *weak) if not np.isnan(each.widths[0])]
        factors += self._balance([j for j in parents if j not in moving])
        found = [*own, *weak]
        if not instruments:
            movers = [*(j for j in causes[variable] if j < paths.size and order.later[chosen[0], j]), *faint]
            found += [*self._products(factors), *self._by_subgroup(found, movers, chosen)]
        return Plan(_own_first(found), moving, instruments, is_confounded)

    def _by_subgroup(self, found: list[Regressor], movers: list[int], chosen: np.ndarray) -> list[Regressor]:
        """What moves may have another slope in each subgroup that is asked about, whatever the graph says of it."""
        paths, added, seconds = self._paths, list[Regressor](), list[Regressor]()

        def terms_of(column: int, draws: np.ndarray) -> list[Regressor]:
            known = [each for each in found if each.columns == (column,)]
            if not known:  # a product needs its factors beside it, though they have no effect of their own
                added.extend(known := [self._line(column, LINE, draws=draws, is_applied=False)])
            return known

        for j in self._focus if movers else ():
            if j == GROUPS:
                seconds += [each for each in found if isinstance(each.basis, Groups)]
            elif j >= paths.size:
                seconds += terms_of(j, np.ones(len(chosen), bool))
            elif (is_earlier := ~(self._order.later | paths.below([self._variable]))[chosen, j]).any():
                seconds += terms_of(j, is_earlier)
        firsts = [terms_of(j, np.ones(len(chosen), bool))[0] for j in movers] if seconds else []
        products = [_product(first, second)._replace(is_asked=True) for first in firsts for second in seconds]
        return [*added, *products] if sum(len(each.widths) for each in products) <= _MOST_PRODUCTS else []

    def _balance(self, covariates: list[int]) -> list[Regressor]:
        """Times a discrete cause, these give its effect as a regression in each arm would, with far fewer terms."""
        paths, (cause, *others) = self._paths, self._order.acted_on
        is_chosen = not (others or paths.table.was_set[:, cause].all()) and is_two_valued_or_named(paths, cause)
        if not (covariates and is_chosen and paths.rows.scales[cause].distinct <= _MOST_ARMS):
            return []
        basis = paths.rows.remember(("balance", cause, *covariates), partial(balance_of, paths.rows, cause, covariates))
        return [Regressor(basis, tuple(covariates), np.full(basis.width, LINE))]

    def _products(self, regressors: list[Regressor]) -> list[Regressor]:
        """The effect may differ with the covariates, and with the other causes that are set."""
        found: list[Regressor] = []
        acted_on, usable = (
            self._order.acted_on,
            [each for each in regressors if each.is_applied and each.edge_log_odds is None],
        )
        for first in [each for each in usable if len(each.columns) == 1 and each.columns[0] in acted_on]:
            usable = [each for each in usable if each is not first]
            for second in usable:
                if isinstance(second.basis, Balance) or (second.columns and second.columns[0] in acted_on):
                    found.append(_product(first, second))
        return found if sum(len(each.widths) for each in found) <= _MOST_PRODUCTS else []
