"""How much a unit's evidence counts for its graph, beside the model with no direction.

That model says which columns are linked, and gives equivalent graphs equal weight. Whatever a unit's own forms gain
beyond it comes from the shapes of errors and curves. Only that part can tell a direction, and only that part is doubted
where a column is coarse or fits badly.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from bayescausal.data.kinds import has_heaps
from bayescausal.data.table import Column
from bayescausal.graphs.units import Unit
from bayescausal.inference.copula.gains import copula_behind, copula_of
from bayescausal.inference.models import Models
from bayescausal.inference.score import Effort, Score
from bayescausal.inference.scorer import Scorer
from bayescausal.priors import defaults
from bayescausal.search.prior import sparse_odds
from bayescausal.search.worth import LEAST_STRENGTH, RowWorths
from bayescausal.specs.assembly import edges_of
from bayescausal.specs.rows import Rows


def is_open(models: Models) -> bool:
    """Whether the model with no direction is a rival. Naming the mechanisms or errors of all variables rules it out."""
    settings = models.settings
    return any(settings.mechanisms_of(name) == settings.noise_of(name) == "auto" for name in models.table.names)


def _tie_factors(rows: Rows) -> np.ndarray:
    """For each column, 1 if no two rows share a value, and less the more do."""

    def factor(column: Column, values: np.ndarray) -> float:
        counts = np.unique(values[~np.isnan(values) & (values != column.atom)], return_counts=True)[1]
        fine = 1 / (1 + (counts @ counts / counts.sum() - 1) / defaults.ROWS_PER_VALUE)
        return fine if column.atom is None else fine * defaults.ATOM_FINENESS

    return rows.remember("tie factors", lambda: np.array([*map(factor, rows.table.columns, rows.table.values.T)]))


def fineness(models: Models) -> np.ndarray:
    """For each column, the share of the rows that count as evidence of shapes.

    A density takes a record for the very value that acts. Where many rows share a record it stands for a range, which
    can mimic any shape, and more rows at the same values only sharpen that error. So it is with a heaped count.
    """
    is_rounded = [
        scale.column.kind == "continuous" or (scale.column.kind == "count" and has_heaps(scale.sample))
        for scale in models.rows.scales
    ]
    return np.where(np.array(is_rounded) & is_open(models), _tie_factors(models.rows), 1.0)


def linked_pairs(models: Models) -> np.ndarray:
    """[column, column]: those that the table's partial correlations join."""
    return copula_of(models.rows).neighbourliness > 0


def edge_odds(models: Models) -> np.ndarray:
    """[variable, variable]: the prior odds of an edge.

    A coarse record does not screen its causes off from its effects, so such columns are linked as densely as the table
    shows, with as many links again that are too weak to see. Under a sparse prior, a weak link or two paths that happen
    to cancel would pass for a sure collider.
    """
    size = len(models.table.names)
    sparse, fine = sparse_odds(size), _tie_factors(models.rows)[:size]
    if fine.min() == 1 or not is_open(models):
        return np.full((size, size), sparse)
    is_linked = linked_pairs(models)
    density, share = is_linked.sum() / (is_linked.size - len(is_linked) + 2), np.minimum.outer(fine, fine)
    return sparse**share * max(sparse, density / (1 - density)) ** (1 - share)


def telling_evidence(models: Models, unit: Unit, score: Score) -> float:
    """The log evidence of the forms that can tell a direction.

    With warps and a hidden cause, an edge between the members fits about as well either way round. What is left
    between the two is chance, so the model with no direction speaks for that case.
    """
    if not (unit.hidden and is_open(models) and any(parent in unit.members for parent, _ in edges_of(unit))):
        return score.log_evidence
    telling = np.array([spec.as_apart or not spec.is_warped for spec in models[unit]])
    masses = np.array([each.log_weight + each.log_evidence for each in score.specs])
    return float(np.logaddexp.reduce(masses[telling] if telling[0] else masses))


def _shared(models: Models, factors: np.ndarray) -> np.ndarray:
    """Each column's factor, lowered to those of its neighbours in a geometric mean by their strength.

    It is the same in every graph. If it followed a variable's parents, arrows would turn to raise it.
    """
    if not np.ptp(factors):
        return factors
    strengths = np.maximum(copula_of(models.rows).neighbourliness, LEAST_STRENGTH)
    np.fill_diagonal(strengths, LEAST_STRENGTH**2)
    return np.exp(np.average(np.log(np.minimum.outer(factors, factors)), 1, strengths))


def _exposure(unit: Unit, trust: float) -> float:
    """How far a unit is kept from standing on the copula alone."""
    if len(set(unit.members).union(*unit.all_parents)) <= 2 and not unit.is_loop:
        return 0.0
    # A district or a loop has too many equivalents to list, and would seem sure of its arrows. With several parents,
    # the copula can gain by dependence among them, which their own forms then count again.
    return 1.0 if len(unit.members) > 1 else trust


class _Terms(NamedTuple):
    rival: float  # the log evidence with no direction
    discounted: float  # and for the values behind the records, at what the rows are worth
    weight: float  # the prior probability of the unit's own forms
    trust: float
    worth: float  # of a row
    exposure: float  # the share of a shortfall against the rival that counts even so
    spared: float  # what a district's members keep of their leads apart, as their own trust is above the district's


class Support:
    def __init__(
        self, scorer: Scorer, trust: np.ndarray, effort: Effort, *, forms_only: bool = False, as_true: bool = False
    ) -> None:
        """`trust` is each column's power on evidence from shapes. `effort` is spent on the variables standing alone.

        `as_true` says that units take noisy columns for their true values, so that the copula must correct for them.
        """
        self._scorer, self._trust, self._effort = scorer, _shared(scorer.models, trust), effort
        is_continuous = [column.kind == "continuous" for column in scorer.table.columns]
        weights = np.where(is_continuous, defaults.FORMS_WEIGHT, defaults.DISCRETE_FORMS_WEIGHT)
        self._weights = _shared(
            scorer.models, np.ones(len(weights)) if forms_only or not is_open(scorer.models) else weights
        )
        rows, is_corrected = scorer.models.rows, as_true or (is_open(scorer.models) and not forms_only)
        self.linking = copula_behind(rows, as_true) if is_corrected else copula_of(rows)
        self._worths = RowWorths(rows, self.linking)
        self._floors: dict[Unit, float] = {}
        self._terms = cache(self._terms_of)

    @cached_property
    def _alone(self) -> list[float]:
        units = [Unit.single(j) for j in range(len(self._scorer.table.names))]
        return [score.log_evidence for score in self._scorer.score(units, self._effort)]

    def _terms_of(self, unit: Unit) -> _Terms:
        copula, alone = copula_of(self._scorer.models.rows), sum(self._alone[j] for j in unit.members)
        gain, cost, (power, surcharge, worth) = copula.gain(unit), copula.cost(unit), self._worths.discount(unit)
        linked = gain if self.linking is copula else self.linking.gain(unit)
        # Each member with parents keeps its own forms with the same chance as it would outside a district.
        children = [member for member, parents in zip(unit.members, unit.all_parents, strict=True) if parents]
        weight = min(self._weights[children].prod(), self._weights[[*unit.members]].min())
        trusts, spared = self._trust[[*unit.members]], 0.0
        if unit.hidden and np.ptp(trusts):
            singles = list(map(Unit.single, unit.members, unit.parents))
            scores = self._scorer.score(singles, Effort.GLANCE)
            leads = [score.log_evidence - self._terms(each).rival for each, score in zip(singles, scores, strict=True)]
            spared = (trusts - trusts.min()) @ leads
        return _Terms(
            alone + gain,
            alone + power * (linked + cost) - cost - surcharge,
            weight,
            trusts.min(),
            worth,
            _exposure(unit, trusts.mean()),
            spared,
        )

    def __call__(self, units: Sequence[Unit], log_evidences: np.ndarray) -> np.ndarray:
        """On the scale of log evidence. NaN stays NaN."""
        found, known = log_evidences.copy(), np.flatnonzero(~np.isnan(log_evidences))
        if not len(known) or (self._worths.is_whole and self._weights.min() == self._trust.min() == 1):
            return found
        rival, discounted, weight, trust, worth, exposure, spared = np.array(
            [self._terms(units[i]) for i in known.tolist()]
        ).T
        lead = log_evidences[known] - rival
        shortfall = np.minimum(lead, 0) * exposure
        with np.errstate(divide="ignore"):
            shapes = np.logaddexp(np.log1p(-weight), np.log(weight) + trust * (lead - shortfall) + spared)
        floors = [self._floors.get(units[i], -np.inf) for i in known.tolist()]
        found[known] = np.maximum(discounted + worth * (shortfall + shapes), floors)
        return found

    def as_equivalent(self, unit: Unit, old: Sequence[Unit], supports: np.ndarray) -> float:
        """What a unit has in the place of others, if the copula likes it as well: none of their shapes' lead."""
        if self._weights.min() == 1:
            return -np.inf
        new, *before = (self._terms(each).discounted for each in (unit, *old))
        return float(np.minimum(supports, before).sum() + min(new - sum(before), 0))

    def grant(self, unit: Unit, floor: float) -> None:
        self._floors[unit] = max(floor, self._floors.get(unit, -np.inf))
