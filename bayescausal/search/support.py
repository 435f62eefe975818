"""How much a unit's evidence counts for its graph, beside the model with no direction.

That model says which columns are linked, and gives equivalent graphs equal weight. Whatever a unit's own forms gain
beyond it comes from the shapes of errors and curves. Only that part can tell a direction, and only that part is doubted
where a column is coarse or fits badly. Gaps and dependent rows weaken what a link explains, and never what it costs.
"""

from collections.abc import Sequence
from functools import cache, cached_property, partial

import numpy as np

from bayescausal.data.dependence import residual_share
from bayescausal.data.table import Table
from bayescausal.graphs.units import Unit
from bayescausal.inference.copula.gains import copula_of
from bayescausal.inference.score import Effort
from bayescausal.inference.scorer import Scorer
from bayescausal.priors import defaults
from bayescausal.priors.models import Models
from bayescausal.search.prior import sparse_odds

_LEAST_STRENGTH = 0.001  # nats, so that links that gain nothing still have an average


def is_open(models: Models) -> bool:
    """Whether the model with no direction is a rival. Naming the mechanisms or errors of all variables rules it out."""
    settings = models.settings
    return any(settings.mechanisms_of(name) == settings.noise_of(name) == "auto" for name in models.table.names)


def fineness(models: Models) -> np.ndarray:
    """For each column, the share of the rows that count as evidence of shapes.

    The forms take a record for the very value that acts. Where many rows share a record it may stand for a range, which
    can mimic any shape, and more rows at the same values only sharpen that error.
    """
    shares = np.ones(len(models.table.columns))
    for j, values in enumerate(models.table.values.T if is_open(models) else ()):
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        shares[j] = 1 / (1 + (counts @ counts / counts.sum() - 1) / defaults.ROWS_PER_VALUE)
    return shares


def edge_odds(models: Models) -> np.ndarray:
    """[variable, variable]: the prior odds of an edge.

    A coarse record does not screen its causes off from its effects, so such columns are linked as densely as the table
    shows. Under a sparse prior, two paths that happen to cancel would pass for a sure collider.
    """
    size = len(models.table.names)
    sparse, fine = sparse_odds(size), fineness(models)[:size]
    if fine.min() == 1:
        return np.full((size, size), sparse)
    is_linked = copula_of(models.rows).neighbourliness > 0
    density, share = is_linked.sum() / (is_linked.size - len(is_linked) + 2), np.minimum.outer(fine, fine)
    return sparse**share * max(sparse, density / (1 - density) / 2) ** (1 - share)


def row_worth(table: Table, first: int, second: int) -> float:
    """What a row counts for as evidence of this pair's link, given their gaps and the rows' dependence."""
    pair = table.values[:, [first, second]]
    return float((~np.isnan(pair)).all(1).mean() * residual_share(table, pair, table.groups))


def shared_trust(models: Models, trust: np.ndarray) -> np.ndarray:
    """Each column's trust, lowered to that of its neighbours in a geometric mean by their strength.

    It is the same in every graph. If it followed a variable's parents, arrows would turn to win trust.
    """
    if trust.min() == 1:
        return trust
    strengths = np.maximum(copula_of(models.rows).neighbourliness, _LEAST_STRENGTH)
    np.fill_diagonal(strengths, _LEAST_STRENGTH**2)
    return np.exp(np.average(np.log(np.minimum.outer(trust, trust)), 1, strengths))


class Support:
    def __init__(self, scorer: Scorer, trust: np.ndarray, effort: Effort) -> None:
        """`trust` is each column's power on evidence from shapes. `effort` is spent on the variables standing alone."""
        self._scorer, self._trust, self._effort = scorer, shared_trust(scorer.models, trust), effort
        self._weight = defaults.DIRECTIONLESS_WEIGHT * is_open(scorer.models)
        self._is_whole = scorer.table.independent_share == 1 and not scorer.table.imputations.size
        self._terms, self._worth = cache(self._terms_of), cache(partial(row_worth, scorer.table))

    @cached_property
    def _alone(self) -> list[float]:
        units = [Unit.single(j) for j in range(len(self._scorer.table.names))]
        return [score.log_evidence for score in self._scorer.score(units, self._effort)]

    def _terms_of(self, unit: Unit) -> tuple[float, ...]:
        """Log evidences with no direction, if the links explained nothing and as they are; the trust; a row's worth."""
        copula, alone = copula_of(self._scorer.models.rows), sum(self._alone[j] for j in unit.members)
        worth = 1.0
        if not self._is_whole and (links := copula.link_strengths(unit)):
            strengths = np.maximum(list(links.values()), _LEAST_STRENGTH)
            worth = np.average([self._worth(*sorted(pair)) for pair in links], weights=strengths)
        return alone - copula.cost(unit), alone + copula.gain(unit), self._trust[[*unit.members]].min(), worth

    def __call__(self, units: Sequence[Unit], log_evidences: np.ndarray) -> np.ndarray:
        """On the scale of log evidence. NaN stays NaN."""
        if not self._weight and self._trust.min() == 1 and self._is_whole:
            return log_evidences
        found, known = log_evidences.copy(), np.flatnonzero(~np.isnan(log_evidences))
        useless, rival, trust, worth = np.reshape([self._terms(units[i]) for i in known.tolist()], (-1, 4)).T
        lead = log_evidences[known] - rival
        # Wide districts have too many equivalents to list, so one of them must not stand on the copula alone.
        is_wide = np.array([len(units[i].members) > 2 for i in known.tolist()], bool)
        shortfall = np.minimum(lead, 0) * is_wide
        with np.errstate(divide="ignore"):
            shapes = np.logaddexp(np.log(self._weight), np.log1p(-self._weight) + trust * (lead - shortfall))
        found[known] = useless + worth * (rival + shortfall + shapes - useless)
        return found
