"""A measured variable: a location, a log scale and an error, perhaps seen through a monotone transform."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from bayescausal.specs.arrays import NUMPY, Array, Namespace
from bayescausal.specs.ladder import components_of
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.noises import Mixture, Noise
from bayescausal.specs.scales import Scale
from bayescausal.specs.terms import Block, numbered


class Continuous(Response):
    """Its two predictors are the location and the log scale of the standardised variable."""

    def __init__(self, scale: Scale, noise: Noise, floor: float) -> None:
        self.scale, self.noise, self.floor = scale, noise, floor
        self.name, self.family, self.size = noise.name, noise.family, noise.components

    def blocks(self, variable: str, width: float) -> list[Block]:
        return self.noise.blocks(variable, width)

    def latent(self, xp: Namespace, value: Array, shape: Array) -> Array:
        """The value on the scale where the error adds."""
        return self.scale.standard(xp, value)

    def _value(self, latent: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return self.scale.centre + self.scale.spread * latent

    def log_density(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        error = self.latent(xp, value, shape) - predictors[..., 0]
        standard = self.noise.log_density(xp, error, xp.exp(predictors[..., 1]), self.floor, shape)
        return standard - np.log(self.scale.spread)

    def draw(self, rng: np.random.Generator, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        error = self.noise.draw(rng, np.exp(predictors[..., 1]), self.floor, shape)
        return self._value(predictors[..., 0] + error, shape)

    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return self._value(predictors[..., 0], shape)

    def rank(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        unrounded = value + self.scale.cell * rng.uniform(-0.5, 0.5, np.shape(value))
        error = self.latent(NUMPY, unrounded, shape) - predictors[..., 0]
        return self.noise.cdf(error, np.exp(predictors[..., 1]), self.floor, shape)

    def counterfactual(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        error = self.latent(NUMPY, value, shape) - predictors[..., 0]
        return self._value(new[..., 0] + error * np.exp(new[..., 1] - predictors[..., 1]), shape)


class Warped(Continuous):
    """The error adds to an increasing, piecewise linear function of the variable.

    The last shape parameters are cosine coefficients of the pieces' log slopes, which average zero.
    """

    def __init__(self, scale: Scale, noise: Mixture, floor: float, prior_width: float, fading: int) -> None:
        super().__init__(scale, noise, floor)
        self.edges = np.r_[-np.inf, scale.warp_knots, np.inf]
        self.pieces = len(self.edges) - 1
        self.frequencies = np.arange(1, self.pieces)
        self.basis = np.cos(np.pi * np.outer(self.frequencies, np.arange(self.pieces) + 0.5) / self.pieces)
        self.widths = prior_width / self.frequencies**fading

    def blocks(self, variable: str, width: float) -> list[Block]:
        warp = Block.normal(f"{variable} warp", 0, self.widths, numbered(len(self.widths)))
        return [*super().blocks(variable, width), warp]

    @cached_property
    def straightening(self) -> np.ndarray:
        """The parameters that would make the variable's own distribution Gaussian."""
        counts = np.histogram(self.scale.ordinary_sample, self.edges)[0] + 0.5
        log_slopes = np.log(np.diff(ndtri(np.cumsum(counts)[:-1] / counts.sum())) / np.diff(self.edges[1:-1]))
        return 2 / self.pieces * self.basis @ np.r_[log_slopes[0], log_slopes, log_slopes[-1]]

    def lengths(self, xp: Namespace, standard: Array) -> Array:
        """How much of the way from zero to the value lies in each piece."""
        low, high = np.nan_to_num(self.edges[:-1], neginf=-1e30), np.nan_to_num(self.edges[1:], posinf=1e30)
        return xp.clip(standard[..., None], low, high) - np.clip(0.0, low, high)

    def holds(self, standard: Array) -> Array:
        """Which piece the value lies in, as ones and zeros."""
        return 1.0 * (standard[..., None] > self.edges[:-1]) * (standard[..., None] <= self.edges[1:])

    def _log_slopes(self, shape: Array) -> Array:
        return (shape[..., -len(self.basis) :, None] * self.basis).sum(-2)

    def latent(self, xp: Namespace, value: Array, shape: Array) -> Array:
        return (self.lengths(xp, self.scale.standard(xp, value)) * xp.exp(self._log_slopes(shape))).sum(-1)

    def _bends(self, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The knots on the latent scale, and the inverse function's slope on each piece."""
        slopes = np.exp(self._log_slopes(shape))
        return slopes @ self.lengths(np, self.edges[1:-1]).T, 1 / slopes

    def _ramps(self, latent: np.ndarray, shape: np.ndarray, sd: np.ndarray | None = None) -> np.ndarray:
        """The inverse function as a sum of ramps, or its mean under Gaussian noise."""
        knots, slopes = self._bends(shape)
        total = self.edges[1] + slopes[..., 0] * (latent - knots[..., 0])
        for k in range(self.pieces - 1):
            past = latent - knots[..., k]
            if sd is None:
                ramp = np.maximum(past, 0)
            else:
                ramp = past * ndtr(past / sd) + sd * np.exp(-((past / sd) ** 2) / 2) / np.sqrt(2 * np.pi)
            total += (slopes[..., k + 1] - slopes[..., k]) * ramp
        return super()._value(total, shape)

    def _value(self, latent: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return self._ramps(latent, shape)

    def log_density(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array:
        log_slope = (self.holds(self.scale.standard(xp, value)) * self._log_slopes(shape)).sum(-1)
        return super().log_density(xp, value, predictors, shape) + log_slope

    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        weight, mean, variance = components_of(NUMPY, shape, self.size)
        location, scale = predictors[..., 0], np.exp(predictors[..., 1])
        parts = [
            weight[..., k]
            * self._ramps(location + scale * mean[..., k], shape, np.sqrt(scale**2 * variance[..., k] + self.floor**2))
            for k in range(self.size)
        ]
        return np.sum(parts, axis=0)
