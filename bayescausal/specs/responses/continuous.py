"""A measured variable: a location, a log scale and an error, perhaps seen through a monotone transform."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from bayescausal.specs.arrays import NUMPY, Array, Namespace
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.noises import Mixture, Noise
from bayescausal.specs.terms import Affine


def mean_ramp(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """The mean of max(0, a Normal variable)."""
    return mean * ndtr(mean / sd) + sd * np.exp(-((mean / sd) ** 2) / 2) / np.sqrt(2 * np.pi)


@dataclass(frozen=True, eq=False)
class Continuous(Response):
    """Its two predictors are the location and the log scale of the standardised variable."""

    link = "identity"
    standard: Affine
    noise: Noise
    floor: float  # no error is finer
    cell: float  # what a rounded value stands for, in the data's units

    @property
    def name(self) -> str:
        return self.noise.name

    @property
    def size(self) -> int:
        return self.noise.components if isinstance(self.noise, Mixture) else 0

    def latent(self, xp: Namespace, value: Array, shape: Array) -> Array:
        """The value on the scale where the error adds."""
        return self.standard.of(value)

    def value(self, xp: Namespace, latent: Array, shape: Array) -> Array:
        """The inverse of `latent`."""
        return self.standard.centre + self.standard.spread * latent

    def log_slope(self, xp: Namespace, value: Array, shape: Array) -> Array:
        """Of `latent`, in the data's units."""
        return np.array(-np.log(self.standard.spread))

    def log_density(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        error = self.latent(xp, value, shape) - predictors[..., 0]
        standard = self.noise.log_density(xp, error, xp.exp(predictors[..., 1]), self.floor, shape)
        return standard + self.log_slope(xp, value, shape)

    def draw(self, rng: np.random.Generator, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        error = self.noise.draw(rng, np.exp(predictors[..., 1]), self.floor, shape)
        return self.value(NUMPY, predictors[..., 0] + error, shape)

    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return self.value(NUMPY, predictors[..., 0], shape)

    def rank(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        unrounded = value + self.cell * rng.uniform(-0.5, 0.5, np.shape(value))
        error = self.latent(NUMPY, unrounded, shape) - predictors[..., 0]
        return self.noise.cdf(error, np.exp(predictors[..., 1]), self.floor, shape)

    def counterfactual(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        error = self.latent(NUMPY, value, shape) - predictors[..., 0]
        return self.value(NUMPY, new[..., 0] + error * np.exp(new[..., 1] - predictors[..., 1]), shape)


@dataclass(frozen=True, eq=False)
class Warped(Continuous):
    """The error adds to an increasing, piecewise linear function of the variable.

    The last shape parameters are cosine coefficients of the pieces' log slopes, which average zero.
    """

    noise: Mixture
    knots: np.ndarray  # on the standardised scale

    @property
    def pieces(self) -> int:
        return len(self.knots) + 1

    @cached_property
    def edges(self) -> np.ndarray:
        return np.r_[-1e30, self.knots, 1e30]

    @cached_property
    def basis(self) -> np.ndarray:
        """(parameters, pieces)."""
        return np.cos(np.pi * np.outer(np.arange(1, self.pieces), np.arange(self.pieces) + 0.5) / self.pieces)

    def straightening(self, sample: np.ndarray) -> np.ndarray:
        """The parameters that would make a standardised sample Gaussian."""
        counts = np.histogram(sample, self.edges)[0] + 0.5
        log_slopes = np.log(np.diff(ndtri(np.cumsum(counts)[:-1] / counts.sum())) / np.diff(self.knots))
        return 2 / self.pieces * self.basis @ np.r_[log_slopes[0], log_slopes, log_slopes[-1]]

    def lengths(self, xp: Namespace, standard: Array) -> Array:
        """How much of the way from zero to the value lies in each piece."""
        low, high = self.edges[:-1], self.edges[1:]
        return xp.clip(standard[..., None], low, high) - np.clip(0.0, low, high)

    def holds(self, standard: Array) -> Array:
        """Which piece the value lies in, as ones and zeros."""
        return 1.0 * (standard[..., None] > self.edges[:-1]) * (standard[..., None] <= self.edges[1:])

    def _log_slopes(self, shape: Array) -> Array:
        return (shape[..., -len(self.basis) :, None] * self.basis).sum(-2)

    def latent(self, xp: Namespace, value: Array, shape: Array) -> Array:
        return (self.lengths(xp, self.standard.of(value)) * xp.exp(self._log_slopes(shape))).sum(-1)

    def _ramps(self, xp: Namespace, latent: Array, shape: Array, sd: np.ndarray | None = None) -> Array:
        """The inverse function as a sum of ramps, or its mean under Gaussian noise."""
        stretches = xp.exp(self._log_slopes(shape))
        knots, slopes = stretches @ self.lengths(np, self.knots).T, 1 / stretches
        total = self.knots[0] + slopes[..., 0] * (latent - knots[..., 0])
        for k in range(self.pieces - 1):
            past = latent - knots[..., k]
            ramp = xp.maximum(past, 0) if sd is None else mean_ramp(past, sd)
            total += (slopes[..., k + 1] - slopes[..., k]) * ramp
        return super().value(xp, total, shape)

    def value(self, xp: Namespace, latent: Array, shape: Array) -> Array:
        return self._ramps(xp, latent, shape)

    def log_slope(self, xp: Namespace, value: Array, shape: Array) -> Array:
        own = (self.holds(self.standard.of(value)) * self._log_slopes(shape)).sum(-1)
        return super().log_slope(xp, value, shape) + own

    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        weight, mean, sd = self.noise.moments(NUMPY, np.exp(predictors[..., 1]), self.floor, shape)
        parts = (self._ramps(NUMPY, predictors[..., 0] + mean[..., k], shape, sd[..., k]) for k in range(self.size))
        return np.sum([weight[..., k] * part for k, part in enumerate(parts)], axis=0)
