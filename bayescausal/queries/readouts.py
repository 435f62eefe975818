"""How an outcome's values become the numbers that are averaged."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy.special import expit

from bayescausal.data.table import Column
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.bounded import Bounded
from bayescausal.specs.responses.continuous import Continuous
from bayescausal.specs.responses.discrete import Levels
from bayescausal.specs.responses.inflated import Inflated

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)


@dataclass(frozen=True, eq=False)
class Readout:
    position: int
    scores: np.ndarray | None = None  # of its levels
    horizon: float | None = None  # of a time: it counts only up to this
    is_survival: bool = False  # or else what counts is whether it lasts beyond the horizon

    @property
    def is_probability(self) -> bool:
        return self.is_survival or (self.scores is not None and {*self.scores} == {0, 1})

    @property
    def bounds(self) -> tuple[float, float]:
        if self.horizon is not None:
            return 0.0, 1.0 if self.is_survival else self.horizon
        return (-np.inf, np.inf) if self.scores is None else (self.scores.min(), self.scores.max())

    def of(self, values: np.ndarray) -> np.ndarray:
        if self.horizon is not None:
            return 1.0 * (values > self.horizon) if self.is_survival else values.clip(0, self.horizon)
        return values if self.scores is None else self.scores[values.round().astype(int)]

    def expected(self, response: Response, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        if self.horizon is None:
            if isinstance(response, Levels):
                return response.probabilities(predictors, shape) @ self.scores
            return response.mean(predictors, shape)
        if self.is_survival:
            return _beyond(response, self.horizon, predictors, shape)
        chances = (_beyond(response, time, predictors, shape) for time in self.horizon * (_NODES + 1) / 2)
        return self.horizon / 2 * np.tensordot(_NODE_WEIGHTS, [*chances], 1)


def _beyond(response: Response, time: float, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The probability that a continuous variable exceeds this."""
    if isinstance(response, Inflated):
        at_atom = expit(predictors[..., -1])
        return at_atom * (response.atom > time) + (1 - at_atom) * _beyond(response.base, time, predictors, shape)
    if isinstance(response, Bounded):
        low, high = response.limits if response.clips else (-np.inf, np.inf)
        return np.maximum(_beyond(response.base, time, predictors, shape), time < low) * (time < high)
    assert isinstance(response, Continuous)
    error = response.latent(NUMPY, np.array(time), shape) - predictors[..., 0]
    return 1 - response.noise.cdf(error, np.exp(predictors[..., 1]), response.floor, shape)


def level_scores(column: Column) -> np.ndarray:
    """Levels count as the numbers that they are, or else as their positions."""
    numeric = all(isinstance(level, Real) for level in column.levels)
    return np.array(column.levels if numeric else range(len(column.levels)), float)
