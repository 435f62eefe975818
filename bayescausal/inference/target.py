"""A spec's log posterior as a fast function.

It is a function of points whose prior is Normal. They are the parameters themselves, except where the user gave a
distribution: `Spec.from_normal` then maps them through its quantiles, so that no bound or spike is in the way.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayescausal.errors import InputError
from bayescausal.inference.kernels import driver
from bayescausal.inference.kernels.layout import CHUNK, FAMILY, START, STOP, Family, Layout
from bayescausal.inference.packing import pack
from bayescausal.inference.tensor_density import TensorDensity, normal_prior
from bayescausal.priors.districts import check_size
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

_MOST_CHEAP = 128  # joint components
_ROWS_PER_CALL = 20_000_000  # keeps each call short enough for Ctrl-C


@dataclass(frozen=True, eq=False)
class Target:
    spec: Spec
    rows: Rows
    layout: Layout
    tensor: TensorDensity | None  # in place of the kernels

    @classmethod
    def of(cls, spec: Spec, rows: Rows, worth: float | np.ndarray = 1.0) -> "Target":
        """`worth` is the power on the likelihood: what all rows count for, or each."""
        check_size(spec)
        layout = pack(spec, rows, worth)
        has_kernel = Family.NONE not in layout.sources[:, FAMILY]
        if spec.by_row and not has_kernel:
            raise InputError(
                "A family that was added to the library does not combine with a trait, a reliability or a hidden "
                "variable that has causes. Name a built-in one in `noise`."
            )
        return cls(spec, rows, layout, None if has_kernel else TensorDensity(spec, rows, worth))

    @property
    def size(self) -> int:
        return self.layout.prior.shape[1]

    @property
    def is_on_grid(self) -> bool:
        return len(self.layout.nodes) > 1

    @property
    def is_dear(self) -> bool:
        """Whether a row takes so many terms that evaluations must be spared."""
        return self.is_on_grid or len(self.layout.joint) > _MOST_CHEAP

    @property
    def prior_sd(self) -> np.ndarray:
        return self.layout.prior[1]

    def with_prior_sd(self, sd: np.ndarray) -> "Target":
        return replace(self, layout=self.layout._replace(prior=np.array([self.spec.prior_mean, sd])))

    @property
    def row_count(self) -> int:
        return int((self.layout.chunks[:, STOP] - self.layout.chunks[:, START]).sum())

    def thinned(self, rows: int) -> "Target":
        """The same on about that many rows, with some of every regime."""
        chunks, stride = self.layout.chunks, len(self.rows) // rows
        if stride < 2 or self.tensor:
            return self
        kept = (np.arange(len(chunks)) % stride == 0) | np.isin(chunks[:, START], self.rows.regime_starts)
        counts = self.layout.warp_counts
        return replace(self, layout=self.layout._replace(chunks=chunks[kept], warp_counts=counts[kept[: len(counts)]]))

    def _run(self, points: np.ndarray, extra: np.ndarray, steps: int = 0, hopeless: float = -np.inf) -> np.ndarray:
        batch = max(1, _ROWS_PER_CALL // (len(self.layout.chunks) * CHUNK * max(1, steps) * len(self.layout.nodes)))
        return np.concatenate(
            [
                driver.run(self.layout, points[at : at + batch], extra[at : at + batch], steps, hopeless)
                for at in range(0, max(1, len(points)), batch)
            ]
        )

    def _evaluate(self, points: np.ndarray, gradients: np.ndarray) -> np.ndarray:
        spec, prior, theta = self.spec, self.layout.prior, np.ascontiguousarray(self.spec.from_normal(points))
        values = self.tensor(theta, gradients[:, 0], prior) if self.tensor else self._run(theta, gradients)
        if spec.own_blocks:
            (counted, by_counted), (due, by_due) = normal_prior(prior, theta), normal_prior(prior, points)
            values += due - counted
            if gradients.size:
                gradients[:, 0] = (gradients[:, 0] - by_counted) * spec.from_normal(points, derivative=1) + by_due
        return values

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self._evaluate(points, np.empty((len(points), 1, 0)))

    def at(self, theta: np.ndarray) -> float:
        """At the parameters themselves."""
        return float(self._run(np.ascontiguousarray(theta[None]), np.empty((1, 1, 0)))[0])

    def with_gradient(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradients = np.zeros((len(points), 1, self.size))
        values = self._evaluate(points, gradients)
        gradients[values == -np.inf] = 0
        return values, gradients[:, 0]

    def starting_at(self, theta: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points and a covariance for each, from guesses at the parameters, which may lie beyond a prior's bounds."""
        spec, theta, covariances = self.spec, theta.copy(), np.tile(covariance, (len(theta), 1, 1))
        if not spec.own_blocks:
            return theta, covariances
        low, high = spec.from_normal(spec.prior_mean + np.array([[-1e3], [1e3]]) * spec.prior_sd)
        margin = np.minimum(np.sqrt(covariance.diagonal()), spec.prior_sd) / 2
        points = spec.to_normal(theta.clip(low + margin, high - margin))
        slopes = spec.from_normal(points, derivative=1)
        precisions = slopes[:, :, None] * np.linalg.inv(covariance) * slopes[:, None] + np.diag(spec.prior_sd**-2.0)
        return points, np.linalg.inv(precisions)

    def climb(self, points: np.ndarray, covariances: np.ndarray, steps: int, hopeless: float = -np.inf) -> np.ndarray:
        """Move the points uphill and refine their covariances, both in place."""
        if not (self.tensor or self.spec.own_blocks):
            return self._run(points, covariances, steps, hopeless)
        return np.array([self._climb_uncompiled(*each, steps) for each in zip(points, covariances, strict=True)])

    def _climb_uncompiled(self, point: np.ndarray, covariance: np.ndarray, steps: int) -> float:
        from scipy.optimize import minimize

        variances, axes = np.linalg.eigh(covariance / np.outer(self.spec.prior_sd, self.spec.prior_sd))
        root = self.spec.prior_sd[:, None] * axes * np.sqrt(np.clip(variances, 1e-14, 1))

        def loss(white: np.ndarray) -> tuple[float, np.ndarray]:
            values, gradients = self.with_gradient((point + root @ white)[None])
            return min(-values[0], 1e25), -gradients[0] @ root

        found = minimize(loss, np.zeros(self.size), jac=True, method="BFGS", options={"maxiter": steps, "gtol": 0.02})
        point += root @ found.x
        covariance[:] = root @ found.hess_inv @ root.T
        return -found.fun if found.fun < 1e25 else -np.inf
