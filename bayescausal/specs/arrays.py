"""Formulas take an array namespace `xp`, so that one text serves NumPy, PyTensor and Numba."""

from typing import Any

import numpy as np
from scipy import special

Array = Any  # a NumPy array or a PyTensor variable
Namespace = Any  # NUMPY or pytensor.tensor


class _NumPy:
    """NumPy, with the special functions that PyTensor keeps beside the rest."""

    gammaln, erfc = staticmethod(special.gammaln), staticmethod(special.erfc)

    @staticmethod
    def logsumexp(values: np.ndarray, axis: int, keepdims: bool = False) -> np.ndarray:
        """Several times quicker than SciPy's."""
        peak = np.maximum(values.max(axis, keepdims=True), -1e300)
        total = peak + np.log(np.exp(values - peak).sum(axis, keepdims=True) + 1e-300)
        return total if keepdims else total.squeeze(axis)

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


NUMPY = _NumPy()


def namespace(*arrays: Array) -> Namespace:
    """PyTensor's if any of the arrays is symbolic."""
    if not any(hasattr(array, "owner") for array in arrays):
        return NUMPY
    import pytensor.tensor

    return pytensor.tensor


def log_sigmoid(xp: Namespace, value: Array) -> Array:
    return -xp.logaddexp(0.0, -value)


def pick(rng: np.random.Generator, probabilities: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Draw a position along the last axis."""
    return (np.cumsum(probabilities, -1)[..., :-1] < rng.random(size)[..., None]).sum(-1)


def take_last(xp: Namespace, table: Array, position: Array, length: int) -> Array:
    """table[..., position], with the leading axes broadcast."""
    return xp.where(xp.abs(position[..., None] - np.arange(length)) < 0.5, table, 0.0).sum(-1)
