"""One value, usually zero, that occurs far more often than the rest of the distribution explains."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bayescausal.specs.arrays import NUMPY, Array, Namespace, log_sigmoid
from bayescausal.specs.responses.base import Response


@dataclass(frozen=True, eq=False)
class Inflated(Response):
    """The last predictor is the log odds of the atom. A count can also reach zero by itself."""

    base: Response
    atom: float
    is_count: bool = False

    @property
    def name(self) -> str:
        return f"inflated {self.base.name}"

    @property
    def size(self) -> int:
        return self.base.size

    def log_density(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        inflated = log_sigmoid(xp, predictors[..., -1])
        ordinary = log_sigmoid(xp, -predictors[..., -1]) + self.base.log_density(xp, value, predictors, shape)
        at_atom = xp.logaddexp(inflated, ordinary) if self.is_count else inflated
        return xp.where((value >= self.atom) & (value <= self.atom), at_atom, ordinary)

    def draw(self, rng: np.random.Generator, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        inflated = rng.logistic(size=predictors.shape[:-1]) < predictors[..., -1]
        return np.where(inflated, self.atom, self.base.draw(rng, predictors, shape))

    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return self.atom + expit(-predictors[..., -1]) * (self.base.mean(predictors, shape) - self.atom)

    def _was_inflated(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        share = log_sigmoid(NUMPY, predictors[..., -1]) - self.log_density(NUMPY, value, predictors, shape)
        return (value == self.atom) & (-rng.exponential(size=share.shape) <= share)

    def rank(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        """The atom counts as the lowest value."""
        inflated, chance = self._was_inflated(rng, value, predictors, shape), expit(predictors[..., -1])
        ordinary = chance + (1 - chance) * self.base.rank(rng, value, predictors, shape)
        return np.where(inflated, chance * rng.random(inflated.shape), ordinary)

    def counterfactual(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        inflated, chance = self._was_inflated(rng, value, predictors, shape), expit(predictors[..., -1])
        position = rng.random(inflated.shape)
        position = np.where(inflated, chance * position, chance + (1 - chance) * position)
        moved = self.base.counterfactual(rng, value, predictors, new, shape)
        ordinary = np.where(inflated, self.base.draw(rng, new, shape), moved)
        return np.where(position < expit(new[..., -1]), self.atom, ordinary)
