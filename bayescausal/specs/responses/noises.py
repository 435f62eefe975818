"""Error families: mean zero and, but for Student's t, variance one."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from bayescausal.specs import ladder
from bayescausal.specs.arrays import NUMPY, Array, Namespace, pick, take_last
from bayescausal.specs.responses.base import Family
from bayescausal.specs.terms import Block


class Noise(ABC):
    """An error of a given scale, widened by a floor that stands for rounding."""

    name: str
    family: Family
    components = 0

    def blocks(self, variable: str, width: float) -> list[Block]:
        return []

    @abstractmethod
    def log_density(self, xp: Namespace, error: Array, scale: Array, floor: float, shape: Array) -> Array: ...

    @abstractmethod
    def cdf(self, error: np.ndarray, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray: ...


class Mixture(Noise):
    """The Gaussian is the mixture of one."""

    family = Family.MIXTURE

    def __init__(self, components: int) -> None:
        self.components = components
        self.name = "gaussian" if components == 1 else "mixture"

    def blocks(self, variable: str, width: float) -> list[Block]:
        count = ladder.parameter_count(self.components)
        name = f"{variable} shape, {self.components} components"
        block = Block(name, ladder.PRIOR_MEAN[:count], width * ladder.PRIOR_SD[:count], ladder.LABELS[:count])
        return [block] if count else []

    def _components(self, xp: Namespace, scale: Array, floor: float, shape: Array) -> tuple[Array, Array, Array]:
        weight, mean, variance = ladder.components_of(xp, shape, self.components)
        return weight, scale[..., None] * mean, xp.sqrt(scale[..., None] ** 2 * variance + floor**2)

    def log_density(self, xp: Namespace, error: Array, scale: Array, floor: float, shape: Array) -> Array:
        weight, mean, sd = self._components(xp, scale, floor, shape)
        parts = xp.log(weight / sd) - ((error[..., None] - mean) / sd) ** 2 / 2
        return xp.logsumexp(parts, axis=-1) - np.log(2 * np.pi) / 2

    def cdf(self, error: np.ndarray, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray:
        weight, mean, sd = self._components(NUMPY, scale, floor, shape)
        return (weight * special.ndtr((error[..., None] - mean) / sd)).sum(-1)

    def draw(self, rng: np.random.Generator, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray:
        weight, *moments = ladder.components_of(NUMPY, shape, self.components)
        chosen = pick(rng, weight, scale.shape)
        mean, variance = (take_last(NUMPY, moment, chosen, self.components) for moment in moments)
        return scale * mean + np.sqrt(scale**2 * variance + floor**2) * rng.standard_normal(scale.shape)


class _Symmetric(Noise):
    """A family whose floor adds to its scale."""

    @abstractmethod
    def _log_density(self, xp: Namespace, size: Array, shape: Array) -> Array: ...

    @abstractmethod
    def _beyond(self, size: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """The probability of a larger absolute value."""

    @abstractmethod
    def _draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray: ...

    def log_density(self, xp: Namespace, error: Array, scale: Array, floor: float, shape: Array) -> Array:
        total = xp.sqrt(scale**2 + floor**2)
        return self._log_density(xp, xp.abs(error) / total, shape) - xp.log(total)

    def cdf(self, error: np.ndarray, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray:
        return 0.5 + np.sign(error) * (1 - self._beyond(np.abs(error) / np.hypot(scale, floor), shape)) / 2

    def draw(self, rng: np.random.Generator, scale: np.ndarray, floor: float, shape: np.ndarray) -> np.ndarray:
        return np.hypot(scale, floor) * self._draw(rng, scale.shape, shape)


class Laplace(_Symmetric):
    name, family = "laplace", Family.LAPLACE

    def _log_density(self, xp: Namespace, size: Array, shape: Array) -> Array:
        return -np.sqrt(2.0) * size - np.log(2.0) / 2

    def _beyond(self, size: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return np.exp(-np.sqrt(2.0) * size)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray:
        return rng.laplace(0, np.sqrt(0.5), size)


def student_constants(xp: Namespace, gammaln: Array, parameter: Array) -> tuple[Array, Array]:
    """Degrees of freedom, above 2 so that there is a variance, and the log density at zero."""
    freedom = 2.0 + xp.exp(parameter)
    return freedom, gammaln((freedom + 1) / 2) - gammaln(freedom / 2) - xp.log(np.pi * freedom) / 2


class StudentT(_Symmetric):
    name, family = "student-t", Family.STUDENT

    def blocks(self, variable: str, width: float) -> list[Block]:
        return [Block.normal(f"{variable} log(degrees of freedom - 2)", 1.0, width)]

    def _log_density(self, xp: Namespace, size: Array, shape: Array) -> Array:
        freedom, peak = student_constants(xp, xp.gammaln, shape[..., 0])
        return peak - (freedom + 1) / 2 * xp.log1p(size**2 / freedom)

    def _beyond(self, size: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return 2 * special.stdtr(student_constants(np, special.gammaln, shape[..., 0])[0], -size)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray:
        return rng.standard_t(student_constants(np, special.gammaln, shape[..., 0])[0], size)


def generalised_constants(xp: Namespace, gammaln: Array, parameter: Array) -> tuple[Array, Array, Array]:
    """The power, from 1 (Laplace) through 2 (Gaussian) towards the uniform; the width; the log density at zero."""
    power = 1.0 + xp.exp(parameter)
    log_width = (gammaln(1 / power) - gammaln(3 / power)) / 2
    return power, xp.exp(log_width), xp.log(power / 2) - log_width - gammaln(1 / power)


class GeneralisedGaussian(_Symmetric):
    name, family = "generalised-gaussian", Family.GENERALISED

    def blocks(self, variable: str, width: float) -> list[Block]:
        return [Block.normal(f"{variable} log(power - 1)", 0.8, 1.3 * width)]

    def _log_density(self, xp: Namespace, size: Array, shape: Array) -> Array:
        power, width, peak = generalised_constants(xp, xp.gammaln, shape[..., 0])
        return peak - xp.exp(xp.minimum(power * xp.log(size / width + 1e-15), 60.0))

    def _beyond(self, size: np.ndarray, shape: np.ndarray) -> np.ndarray:
        power, width, _ = generalised_constants(np, special.gammaln, shape[..., 0])
        log_decay = power * np.log(size / width + 1e-15)
        flat = 1 - size / width / special.gamma(1 + 1 / power)  # where a high power underflows
        return np.where(log_decay < -30, flat, special.gammaincc(1 / power, np.exp(np.minimum(log_decay, 60))))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray:
        power, width, _ = generalised_constants(np, special.gammaln, shape[..., 0])
        return rng.uniform(-1, 1, size) * width * rng.gamma(1 + 1 / power, size=size) ** (1 / power)


def noise_named(name: str, components: int) -> Noise:
    others = {noise.name: noise for noise in (Mixture(1), Laplace(), StudentT(), GeneralisedGaussian())}
    return Mixture(components) if name == "mixture" else others[name]
