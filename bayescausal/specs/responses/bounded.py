"""A measured variable whose record stops at a limit: a floor, a cap, or the reach of an instrument."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from bayescausal.specs.arrays import NUMPY, Array, Namespace, pick, take_last
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.continuous import Continuous, mean_ramp
from bayescausal.specs.responses.noises import Mixture

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Bounded(Response):
    """A value at or beyond a limit has the probability of the whole tail there."""

    link = "identity"
    base: Continuous  # with mixture or Gaussian errors
    low: float | None
    high: float | None
    clips: bool  # the variable itself stops at the limit, and not only what is known of it

    @property
    def name(self) -> str:
        return f"{'clipped' if self.clips else 'censored'} {self.base.name}"

    @property
    def size(self) -> int:
        return self.base.size

    @property
    def limits(self) -> tuple[float, float]:
        return -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high

    @property
    def _noise(self) -> Mixture:
        assert isinstance(self.base.noise, Mixture)
        return self.base.noise

    def sides(self, value: Array) -> Array:
        """-1 at or below the lower limit, 1 at or above the upper, and 0 between."""
        return 1.0 * (value >= self.limits[1]) - 1.0 * (value <= self.limits[0])

    def recorded(self, xp: Namespace, value: Array) -> Array:
        return xp.clip(value, *self.limits) if self.clips else value

    def _error(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        return self.base.latent(xp, xp.clip(value, *self.limits), shape) - predictors[..., 0]

    def _tails(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        error, scale = self._error(xp, value, predictors, shape), xp.exp(predictors[..., 1])
        return self._noise.tails(xp, error, self.sides(value), scale, self.base.floor, shape) + _TINY

    def log_density(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        beyond = xp.log(self._tails(xp, value, predictors, shape).sum(-1))
        return xp.where(abs(self.sides(value)) > 0, beyond, self.base.log_density(xp, value, predictors, shape))

    def draw(self, rng: np.random.Generator, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return self.recorded(NUMPY, self.base.draw(rng, predictors, shape))

    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """A warp has no knot beyond a floor or a cap, so what is cut off there is one ramp."""
        total = self.base.mean(predictors, shape)
        weight, mean, sd = self._noise.moments(NUMPY, np.exp(predictors[..., 1]), self.base.floor, shape)
        for side, limit in ((-1, self.low), (1, self.high)):
            if self.clips and limit is not None:
                past = side * (mean - self._error(NUMPY, np.array(limit), predictors, shape)[..., None])
                slope = np.exp(self.base.log_slope(NUMPY, np.array(limit), shape))
                total = total - side * (weight * mean_ramp(past, sd)).sum(-1) / slope
        return total

    def rank(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        sides, within = self.sides(value), self.base.rank(rng, value, predictors, shape)
        beyond = self._tails(NUMPY, value, predictors, shape).sum(-1) * rng.random(within.shape)
        return np.where(sides == 0, within, np.where(sides < 0, beyond, 1 - beyond))

    def counterfactual(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        """A censored cell comes with its imputed value. That behind a clipped one is drawn from the tail."""
        if self.clips:
            tails, sides = self._tails(NUMPY, value, predictors, shape), self.sides(value)
            chosen = pick(rng, tails / tails.sum(-1, keepdims=True), tails.shape[:-1])
            moments = self._noise.moments(NUMPY, np.exp(predictors[..., 1]), self.base.floor, shape)[1:]
            mean, sd = (take_last(NUMPY, moment, chosen, self.size) for moment in moments)
            reach = ndtr(sides * (mean - self._error(NUMPY, value, predictors, shape)) / sd)
            error = mean - sides * sd * ndtri(np.maximum(reach * rng.random(reach.shape), _TINY))
            value = np.where(sides == 0, value, self.base.value(NUMPY, predictors[..., 0] + error, shape))
        return self.recorded(NUMPY, self.base.counterfactual(rng, value, predictors, new, shape))
