"""The log posterior of a spec that has no kernel, from the evaluator's PyTensor density."""

from threading import Lock
from typing import Any

import numpy as np

from bayescausal.specs.evaluator import log_likelihood, row_cost
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec, is_stable

_BATCH = 1_000_000  # numbers held at once
_BUILDING = Lock()  # PyTensor's settings are global


class TensorDensity:
    def __init__(self, spec: Spec, rows: Rows, worth: float | np.ndarray) -> None:
        import pytensor
        import pytensor.tensor as pt

        self._spec, self._batch = spec, max(1, _BATCH // (row_cost(spec) * len(rows)))
        with _BUILDING:
            points = pt.tensor(shape=(None, len(spec.prior_mean)))
            likelihood = log_likelihood(spec, points[:, None], rows.inputs_at(slice(None))) @ (worth * rows.weight)
            # A search has many specs, each evaluated on whole arrays, so machine code would not repay its making.
            mode = pytensor.compile.Mode("py", "fast_compile")
            self._value = pytensor.function([points], [likelihood], mode=mode)
            gradient: Any = pt.grad(likelihood.sum(), points)
            self._both = pytensor.function([points], [likelihood, gradient], mode=mode)

    def __call__(self, points: np.ndarray, gradients: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """As the kernels do, it fills `gradients` unless that has no columns."""
        spec, values = self._spec, np.empty(len(points))
        for at in range(0, len(points), self._batch):
            part = slice(at, at + self._batch)
            with np.errstate(all="ignore"):
                values[part], *slopes = (self._both if gradients.size else self._value)(points[part])
            gradients[part] = slopes[0] if slopes else 0
        prior, by_prior = normal_prior(moments, points)
        gradients += by_prior[:, : gradients.shape[1]]
        usable = np.isfinite(values + gradients.sum(1)) & (is_stable(spec.feedback(points)) if spec.is_loop else True)
        return np.where(usable, values + prior - spec.log_stable_share, -np.inf)


def normal_prior(moments: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its log density and gradient, from its means and standard deviations."""
    mean, sd = moments
    scores = (points - mean) / sd
    return -(scores**2 / 2 + np.log(np.sqrt(2 * np.pi) * sd)).sum(1), -scores / sd
