"""The linear Gaussian form, whose evidence and posterior have closed forms."""

from dataclasses import dataclass
from math import lgamma, log, pi

import numpy as np

from bayescausal.inference.kernels.driver import gram
from bayescausal.inference.kernels.layout import FIRST_ACTIVE, START, STOP
from bayescausal.inference.target import Target


@dataclass(frozen=True)
class Conjugate:
    """A normal-inverse-gamma posterior."""

    log_evidence: float
    mean: np.ndarray
    lower: np.ndarray  # Cholesky factor of the coefficients' precision at unit error variance
    freedom: float
    squares: float

    @classmethod
    def of(cls, target: Target) -> "Conjugate":
        layout, size, prior = target.layout, target.size - 1, target.spec.conjugate
        assert prior
        products = gram(layout)
        precision = products[:size, :size] + prior.ridge * np.eye(size)
        mean, lower = np.linalg.solve(precision, products[:size, -1]), np.linalg.cholesky(precision)
        weight = layout.weight * np.repeat(
            layout.chunks[:, FIRST_ACTIVE], layout.chunks[:, STOP] - layout.chunks[:, START]
        )
        residuals = layout.values[0] - mean.astype(np.float32) @ layout.design[:size]
        squares = weight @ residuals**2 + prior.ridge * (1 + mean @ mean)
        rows, prior_freedom = weight.sum(), prior.freedom
        freedom = prior_freedom + rows
        log_evidence = (
            lgamma(freedom / 2)
            - lgamma(prior_freedom / 2)
            + ((prior_freedom + size) * log(prior.ridge) - freedom * log(squares) - rows * log(pi)) / 2
            - np.log(lower.diagonal()).sum()
        )
        return cls(float(log_evidence + layout.constant), mean, lower, freedom, squares)

    @property
    def mode(self) -> np.ndarray:
        return np.append(self.mean, log(self.squares / self.freedom) / 2)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        scale = np.sqrt(self.squares / rng.chisquare(self.freedom, (count, 1)))
        deviations = np.linalg.solve(self.lower.T, rng.standard_normal((len(self.mean), count))).T
        return np.hstack([self.mean + scale * deviations, np.log(scale)])
