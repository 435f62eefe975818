"""The hidden causes of a district: explicit variables (Hoyer et al. 2008) or per-row intercepts (the mixed model)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import chdtri, gammaln, logsumexp, ndtr, roots_hermitenorm

from bayescausal.specs.arrays import NUMPY, Array, Namespace
from bayescausal.specs.blocks import Block
from bayescausal.specs.plain import Plain
from bayescausal.specs.responses.noises import Mixture, Noise, StudentT
from bayescausal.specs.terms import Term

_GRID_NODES = {1: (13, 31, 61), 2: (9, 19, 33), 3: (7, 11, 15)}  # along each axis: coarse, Gaussian, heavy-tailed
MOST_GRID_CAUSES = max(_GRID_NODES)

# Rounded corners, hypot(value - knot, 1), less their straight lines under a standard Normal: knot, intercept, slope.
BENDS = np.array([(-1.3, 1.796, 0.628), (0.0, 1.355, 0.0), (1.3, 1.796, -0.628)])

Kind = Literal["mixture", "student-t", "mixed"]


@dataclass(frozen=True, eq=False)
class HiddenCause(Plain):
    """One variable or, in the mixed model, as many jointly Student-t intercepts as there are loadings.

    Intercepts have the scale matrix loadings' outer product + diag(spreads**2).
    """

    name: str
    kind: Kind
    components: int  # of a mixture, of which the Gaussian has one; or the nodes of the intercepts' shared scale
    children: tuple[int, ...]
    targets: tuple[
        tuple[int, int], ...
    ]  # of each loading: (place among the form's equations and then causes, predictor)
    loadings: Block
    shapes: tuple[Block, ...]  # a mixture's shape, or the intercepts' log spreads
    freedom: float = 0.0  # of a Student-t
    floor: float = 0.0  # of a mixture's components, so that a grid can follow them
    variable: str = ""  # the user's name for it, or the column whose true value it is
    is_true_value: bool = False  # of its first child
    parents: tuple[int, ...] = ()
    terms: tuple[Term, ...] = ()  # in those parents. Its distribution is then that of its error.
    spread: float = 1.0  # its standard deviation with its causes, by second moments
    bent: tuple[int, ...] = ()  # the equations whose means are curved in it
    curves: tuple[Block, ...] = ()  # for each of BENDS, a coefficient for each of those equations

    @property
    def is_shaped(self) -> bool:
        return self.kind == "mixture" and self.components > 1

    @property
    def width(self) -> int:
        return len(self.targets) if self.kind == "mixed" else 1

    @property
    def noise(self) -> Noise:
        return Mixture(self.components) if self.kind == "mixture" else StudentT()

    @property
    def error_spread(self) -> float:
        """The standard deviation of one of its dimensions, given its causes."""
        return float(np.hypot(1, self.floor) if self.kind == "mixture" else np.sqrt(self.freedom / (self.freedom - 2)))

    def _noise_shape(self, shape: Array) -> Array:
        return shape if self.kind == "mixture" else np.log([self.freedom - 2])

    def log_density(self, xp: Namespace, values: Array, shape: Array) -> Array:
        """Of standard values, which have `width` along their last axis."""
        if self.kind == "mixed":
            half = (self.freedom + self.width) / 2
            peak = gammaln(half) - gammaln(self.freedom / 2) - self.width / 2 * np.log(np.pi * self.freedom)
            return peak - half * xp.log1p((values**2).sum(-1) / self.freedom)
        return self.noise.log_density(xp, values[..., 0], np.ones(()), self.floor, self._noise_shape(shape))

    def draw(self, rng: np.random.Generator, size: tuple[int, ...], shape: np.ndarray) -> np.ndarray:
        if self.kind == "mixed":
            scale = np.sqrt(self.freedom / rng.chisquare(self.freedom, (*size, 1)))
            return scale * rng.standard_normal((*size, self.width))
        return self.noise.draw(rng, np.ones(size), self.floor, self._noise_shape(shape))[..., None]

    def matrix(self, xp: Namespace, loadings: Array, shape: Array) -> Array:
        """(..., targets, width): what each standard value adds to each predictor."""
        if self.kind != "mixed":
            return loadings[..., None]
        scale_matrix = (
            loadings[..., :, None] * loadings[..., None, :] + np.eye(self.width) * xp.exp(2 * shape)[..., None]
        )
        return xp.linalg.cholesky(scale_matrix)

    def bends(self, xp: Namespace, values: Array) -> Array:
        """Along a new last axis."""
        standard, (knots, intercepts, slopes) = values[..., None] / self.spread, BENDS.T
        return xp.sqrt((standard - knots) ** 2 + 1) - intercepts - slopes * standard

    @cached_property
    def shared_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and variances that write the mixed model's Student-t as a mixture of Gaussians."""
        nodes, weights = roots_hermitenorm(self.components)
        return weights / weights.sum(), self.freedom / chdtri(self.freedom, ndtr(nodes))


def grid(causes: tuple[HiddenCause, ...], coarse: bool) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and log weights that integrate hidden causes, finer near zero. The weights lack a shaped cause's density.

    A coarse grid is enough where the children's probability is smooth in the cause: they are levels, or it is weak.
    """
    width = sum(cause.width for cause in causes)
    gaussian = all(cause.kind == "mixture" for cause in causes)
    count = _GRID_NODES[width][2 if not gaussian else 0 if coarse else 1]
    steps = np.linspace(-1, 1, count) * np.arcsinh((5 if gaussian else 14) / 3)
    mesh = np.stack(np.meshgrid(*[steps] * width, indexing="ij"), -1).reshape(-1, width)
    nodes, log_weights = 3 * np.sinh(mesh), np.log(np.cosh(mesh)).sum(-1)
    for cause, values in zip(causes, np.split(nodes, np.cumsum([c.width for c in causes])[:-1], 1), strict=True):
        log_weights = log_weights + (0.0 if cause.is_shaped else cause.log_density(NUMPY, values, np.empty(0)))
    kept = log_weights > log_weights.max() - 14
    return nodes[kept], log_weights[kept] - logsumexp(log_weights[kept])
