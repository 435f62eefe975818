"""Error families: mean zero and, but for Student's t, variance one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescausal.specs import ladder
from bayescausal.specs.arrays import NUMPY, Array, Namespace, pick, take_last
from bayescausal.specs.plain import Plain


class Noise(Plain, ABC):
    """An error of a given scale, widened by a floor that stands for rounding."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @abstractmethod
    def log_density(self, xp: Namespace, error: Array, scale: Array, floor: float, shape: Array) -> Array: ...

    @abstractmethod
    def cdf(self, error: np.ndarray, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Mixture(Noise):
    """A ladder of Gaussians. The Gaussian is the mixture of one."""

    components: int

    @property
    def name(self) -> str:
        return "gaussian" if self.components == 1 else "mixture"

    def moments(self, xp: Namespace, scale: Array, floor: float, shape: Array) -> tuple[Array, Array, Array]:
        """The components' weights, means and standard deviations, along a new last axis."""
        weight, mean, variance = ladder.components_of(xp, shape, self.components)
        return weight, scale[..., None] * mean, xp.sqrt(scale[..., None] ** 2 * variance + floor**2)

    def log_density(self, xp: Namespace, error: Array, scale: Array, floor: float, shape: Array) -> Array:
        weight, mean, sd = self.moments(xp, scale, floor, shape)
        parts = xp.log(weight / sd) - ((error[..., None] - mean) / sd) ** 2 / 2
        return xp.logsumexp(parts, axis=-1) - np.log(2 * np.pi) / 2

    def tails(self, xp: Namespace, error: Array, side: Array, scale: Array, floor: float, shape: Array) -> Array:
        """Each component's probability above the error where `side` is 1, and below it where that is -1."""
        weight, mean, sd = self.moments(xp, scale, floor, shape)
        return weight * xp.erfc(side[..., None] * (error[..., None] - mean) / sd / np.sqrt(2.0)) / 2

    def cdf(self, error: np.ndarray, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray:
        return self.tails(NUMPY, error, -np.ones(()), scale, floor, shape).sum(-1)

    def draw(self, rng: np.random.Generator, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray:
        weight, *moments = ladder.components_of(NUMPY, shape, self.components)
        chosen = pick(rng, weight, scale.shape)
        mean, variance = (take_last(NUMPY, moment, chosen, self.components) for moment in moments)
        return scale * mean + np.sqrt(scale**2 * variance + floor**2) * rng.standard_normal(scale.shape)


class Scaled(Noise):
    """A family that is given by its standard member. Its floor adds to its scale."""

    @abstractmethod
    def standard_log_density(self, xp: Namespace, error: Array, shape: Array) -> Array: ...

    @abstractmethod
    def standard_cdf(self, error: np.ndarray, shape: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def standard_draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray: ...

    def log_density(self, xp: Namespace, error: Array, scale: Array, floor: float, shape: Array) -> Array:
        total = xp.sqrt(scale**2 + floor**2)
        return self.standard_log_density(xp, error / total, shape) - xp.log(total)

    def cdf(self, error: np.ndarray, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray:
        return self.standard_cdf(error / np.hypot(scale, floor), shape)

    def draw(self, rng: np.random.Generator, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray:
        return np.hypot(scale, floor) * self.standard_draw(rng, scale.shape, shape)


@dataclass(frozen=True)
class Laplace(Scaled):
    name = "laplace"

    def standard_log_density(self, xp: Namespace, error: Array, shape: Array) -> Array:
        return -np.sqrt(2.0) * xp.abs(error) - np.log(2.0) / 2

    def standard_cdf(self, error: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return 0.5 - np.sign(error) * np.expm1(-np.sqrt(2.0) * np.abs(error)) / 2

    def standard_draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray:
        return rng.laplace(0, np.sqrt(0.5), size)


def student_constants(xp: Namespace, gammaln: Array, parameter: Array) -> tuple[Array, Array]:
    """Degrees of freedom, above 2 so that there is a variance, and the log density at zero."""
    freedom = 2.0 + xp.exp(parameter)
    return freedom, gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - xp.log(np.pi * freedom) / 2


@dataclass(frozen=True)
class StudentT(Scaled):
    name = "student-t"

    def standard_log_density(self, xp: Namespace, error: Array, shape: Array) -> Array:
        freedom, peak = student_constants(xp, xp.gammaln, shape[..., 0])
        return peak - (freedom + 1) / 2 * xp.log1p(error**2 / freedom)

    def standard_cdf(self, error: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return special.stdtr(student_constants(np, special.gammaln, shape[..., 0])[0], error)

    def standard_draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray:
        return rng.standard_t(student_constants(np, special.gammaln, shape[..., 0])[0], size)


def generalised_constants(xp: Namespace, gammaln: Array, parameter: Array) -> tuple[Array, Array, Array]:
    """The power, from 1 (Laplace) through 2 (Gaussian) towards the uniform; the width; the log density at zero."""
    power = 1.0 + xp.exp(parameter)
    log_width = (gammaln(1 / power) - gammaln(3 / power)) / 2
    return power, xp.exp(log_width), xp.log(power / 2) - log_width - gammaln(1 / power)


@dataclass(frozen=True)
class GeneralisedGaussian(Scaled):
    name = "generalised-gaussian"

    def standard_log_density(self, xp: Namespace, error: Array, shape: Array) -> Array:
        power, width, peak = generalised_constants(xp, xp.gammaln, shape[..., 0])
        return peak - xp.exp(xp.minimum(power * xp.log(xp.abs(error) / width + 1e-15), 60.0))

    def standard_cdf(self, error: np.ndarray, shape: np.ndarray) -> np.ndarray:
        power, width, _ = generalised_constants(np, special.gammaln, shape[..., 0])
        log_decay = power * np.log(np.abs(error) / width + 1e-15)
        flat = np.abs(error) / width / special.gamma(1 + 1 / power)  # where a high power underflows
        within = np.where(log_decay < -30, flat, special.gammainc(1 / power, np.exp(np.minimum(log_decay, 60))))
        return 0.5 + np.sign(error) * within / 2

    def standard_draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray:
        power, width, _ = generalised_constants(np, special.gammaln, shape[..., 0])
        return rng.uniform(-1, 1, size) * width * rng.gamma(1 + 1 / power, size=size) ** (1 / power)
