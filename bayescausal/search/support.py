"""How much a unit's evidence counts for its graph, beside the model with no direction.

That model says which columns are linked, and gives equivalent graphs equal weight. Whatever a unit's own forms gain
beyond it comes from the shapes of errors and curves. Only that part can tell a direction, and only that part is doubted
where a column is coarse or fits badly.
"""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.inference.copula.gains import Copula
from bayescausal.inference.score import Effort
from bayescausal.inference.scorer import Scorer
from bayescausal.priors import defaults
from bayescausal.priors.models import Models

_LEAST_STRENGTH = 0.1  # nats, so that links that gain nothing still have an average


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


class Support:
    def __init__(self, scorer: Scorer, trust: np.ndarray, effort: Effort) -> None:
        """`trust` is each column's power on evidence from shapes. `effort` is spent on the variables standing alone."""
        self._scorer, self.trust, self._effort = scorer, trust, effort
        self._weight = defaults.DIRECTIONLESS_WEIGHT * is_open(scorer.models)
        self._rival = cache(self._rival_of)

    @cached_property
    def _alone(self) -> list[float]:
        units = [Unit.single(j) for j in range(len(self._scorer.table.names))]
        return [score.log_evidence for score in self._scorer.score(units, self._effort)]

    def _rival_of(self, unit: Unit) -> tuple[float, float]:
        """The log evidence of the unit's links with no direction, and the power on what its forms add to that."""
        rows = self._scorer.models.rows
        copula, power = rows.remember("copula", lambda: Copula(rows)), self.trust[list(unit.members)].min()
        if self.trust.min() < 1 and (links := copula.link_strengths(unit)):
            # By strength, or a needless parent could buy trust or escape doubt.
            powers = [min(self.trust[first], self.trust[second]) for first, second in links]
            power = np.average(powers, weights=np.maximum(list(links.values()), _LEAST_STRENGTH))
        return sum(self._alone[j] for j in unit.members) + copula.gain(unit), float(power)

    def __call__(self, units: Sequence[Unit], log_evidences: np.ndarray) -> np.ndarray:
        """On the scale of log evidence. NaN stays NaN."""
        if not self._weight and self.trust.min() == 1:
            return log_evidences
        found, known = log_evidences.copy(), np.flatnonzero(~np.isnan(log_evidences))
        rival, power = np.reshape([self._rival(units[i]) for i in known.tolist()], (-1, 2)).T
        excess = power * (log_evidences[known] - rival)
        with np.errstate(divide="ignore"):
            found[known] = rival + np.logaddexp(np.log(self._weight), np.log1p(-self._weight) + excess)
        return found
