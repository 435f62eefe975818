"""Levels and counts."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescausal.specs.arrays import NUMPY, Array, Namespace, log_sigmoid, pick, take_last
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.noises import Mixture


class Ordered(Response):
    """A counterfactual keeps the row's rank, so that a higher predictor never gives a lower value."""

    @abstractmethod
    def cdf(self, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def quantile(self, rank: np.ndarray, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray: ...

    def rank(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        low, high = self.cdf(value - 1, predictors, shape), self.cdf(value, predictors, shape)
        return low + (high - low) * rng.random(high.shape)

    def counterfactual(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        moved = self.quantile(self.rank(rng, value, predictors, shape), new, shape)
        return np.where((new == predictors).all(-1), value, moved)


@dataclass(frozen=True)
class Levels(Ordered):
    levels: int

    @property
    def size(self) -> int:
        return self.levels

    @abstractmethod
    def log_probabilities(self, xp: Namespace, predictors: Array, shape: Array) -> Array:
        """Of every level, along the last axis."""

    def probabilities(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return np.exp(self.log_probabilities(NUMPY, predictors, shape))

    def log_density(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        return take_last(xp, self.log_probabilities(xp, predictors, shape), value, self.size)

    def draw(self, rng: np.random.Generator, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return 1.0 * pick(rng, self.probabilities(predictors, shape), predictors.shape[:-1])

    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return self.probabilities(predictors, shape) @ np.arange(self.size)

    def cdf(self, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return (self.probabilities(predictors, shape) * (np.arange(self.size) <= value[..., None])).sum(-1)

    def quantile(self, rank: np.ndarray, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return 1.0 * (self.probabilities(predictors, shape).cumsum(-1)[..., :-1] < rank[..., None]).sum(-1)


FAR = 1e3  # stands for the infinite outer cut points


class Ordinal(Levels):
    """Ordered logit, with cut points centred on zero. With two levels it is logistic regression."""

    link = "logit"

    @property
    def name(self) -> str:
        return "logistic" if self.size == 2 else "ordered logit"

    def cut_points(self, xp: Namespace, shape: Array) -> Array:
        """With the two outer ones. The shape parameters are the log gaps."""
        gaps = xp.exp(shape[..., : self.size - 2, None])
        cut, gap = np.arange(-1, self.size), np.arange(self.size - 2)[:, None]
        return (gaps * ((cut > gap) - 0.5)).sum(-2) + FAR * ((cut == self.size - 1) - 1.0 * (cut < 0))

    def log_probabilities(self, xp: Namespace, predictors: Array, shape: Array) -> Array:
        cuts = self.cut_points(xp, shape)
        low, high, centre = cuts[..., :-1], cuts[..., 1:], predictors[..., :1]
        return log_sigmoid(xp, centre - low) + log_sigmoid(xp, high - centre) + xp.log1p(-xp.exp(low - high))

    def probabilities(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """Several times quicker than through the logarithms."""
        below = special.expit(self.cut_points(NUMPY, shape)[..., 1:-1] - predictors[..., :1])
        return np.diff(below, prepend=0.0, append=1.0) + 1e-300


GRADED_COMPONENTS, GRADED_SCALE = 3, 1.8  # as wide as the logistic, so that the two share their priors


class Graded(Ordinal):
    """Levels that are cuts of a value with a mixture error. Its shape parameters follow the log gaps."""

    name, probabilities = "graded", Levels.probabilities

    def log_probabilities(self, xp: Namespace, predictors: Array, shape: Array) -> Array:
        errors = self.cut_points(xp, shape) - predictors[..., :1]
        low, high, ladder = errors[..., :-1], errors[..., 1:], shape[..., None, self.size - 2 :]
        side = xp.where(low + high > 0, 1.0, -1.0)  # the nearer tail keeps the difference exact
        tails = [
            Mixture(GRADED_COMPONENTS).tails(xp, end, side, np.array(GRADED_SCALE), 0.0, ladder).sum(-1)
            for end in (low, high)
        ]
        return xp.log(side * (tails[0] - tails[1]) + 1e-300)


class Categorical(Levels):
    """Softmax, with one predictor for each level."""

    name, link = "softmax", "softmax"

    def log_probabilities(self, xp: Namespace, predictors: Array, shape: Array) -> Array:
        return predictors - xp.logsumexp(predictors, axis=-1, keepdims=True)

    def counterfactual(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        """The levels race with exponential clocks, which needs no order among them (the Gumbel-max model)."""
        before, after = self.probabilities(predictors, shape), self.probabilities(new, shape)
        size = np.broadcast_shapes(before.shape, after.shape, (*np.shape(value), 1))
        lost = np.arange(self.size) != value[..., None]
        clocks = before * rng.exponential(size=(*size[:-1], 1)) + lost * rng.exponential(size=size)
        return 1.0 * (clocks / after).argmin(-1)


@dataclass(frozen=True)
class Count(Ordered):
    """Negative binomial with a log link. The Poisson is its limit at high concentration."""

    name, link = "negative binomial", "log"

    def log_density(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        concentration, odds = xp.exp(shape[..., 0]), predictors[..., 0] - shape[..., 0]
        ways = xp.gammaln(value + concentration) - xp.gammaln(concentration) - xp.gammaln(value + 1)
        return ways + value * log_sigmoid(xp, odds) + concentration * log_sigmoid(xp, -odds)

    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(predictors[..., 0], 30))

    def draw(self, rng: np.random.Generator, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        concentration = np.exp(shape[..., 0])
        return 1.0 * rng.poisson(rng.gamma(concentration, self.mean(predictors, shape) / concentration))

    def _parameters(self, predictors: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        concentration = np.exp(shape[..., 0])
        return concentration, concentration / (concentration + self.mean(predictors, shape))

    def cdf(self, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        concentration, chance = self._parameters(predictors, shape)
        return (value >= 0) * special.betainc(concentration, np.maximum(value, 0) + 1, chance)

    def quantile(self, rank: np.ndarray, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        from scipy.stats import nbinom

        rank, concentration, chance = np.broadcast_arrays(
            rank.clip(1e-12, 1 - 1e-12), *self._parameters(predictors, shape)
        )
        mass = chance**concentration
        total, value = mass.copy(), np.zeros(rank.shape)
        for count in range(40):  # adding up is far quicker than SciPy's search, while the counts are small
            if (short := total < rank).mean() < 0.002:
                break
            value += short
            mass = mass * (1 - chance) * (count + concentration) / (count + 1)
            total += mass
        far = total < rank
        value[far] = nbinom.ppf(rank[far], concentration[far], chance[far])
        return value
