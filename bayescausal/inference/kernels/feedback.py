"""The Jacobian of a feedback loop, and its stability."""

import numpy as np

from bayescausal.inference.kernels.elementary import compiled, invert
from bayescausal.inference.kernels.layout import FIRST_ACTIVE


@compiled
def _slopes(theta: np.ndarray, places: np.ndarray) -> np.ndarray:
    slopes = np.zeros(places.shape)
    for i in range(len(places)):
        for j in range(len(places)):
            slopes[i, j] = theta[places[i, j]] if places[i, j] >= 0 else 0.0
    return slopes


@compiled
def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    out = np.zeros(first.shape)
    for i in range(len(out)):
        for k in range(len(out)):
            for j in range(len(out)):
                out[i, j] += first[i, k] * second[k, j]
    return out


@compiled
def is_stable(theta: np.ndarray, places: np.ndarray) -> bool:
    """Whether the slopes' powers die away, which is to say that their spectral radius is below one."""
    power = _slopes(theta, places)
    for _ in range(14):
        size = 0.0
        for value in power.flat:
            size += abs(value)
        if size < 1 or size > 1e12:
            return size < 1
        power = _product(power, power)
    return False


@compiled
def log_jacobian(theta: np.ndarray, places: np.ndarray, chunk: np.ndarray, rows: float, gradient: np.ndarray) -> float:
    """rows * log det(I - slopes), less the edges into any member that was set. Adds to the gradient."""
    system, turned = _slopes(theta, places), np.zeros(places.shape)
    for i in range(len(places)):
        for j in range(len(places)):
            system[i, j] = turned[j, i] = (i == j) - system[i, j] * chunk[FIRST_ACTIVE + j]
    inverse, work = np.zeros(places.shape), np.zeros(places.shape)
    value = invert(_product(turned, system), inverse, work) / 2
    by_system = _product(system, inverse)
    for i in range(len(places)):
        for j in range(len(places)):
            if places[i, j] >= 0 and len(gradient):
                gradient[places[i, j]] -= rows * by_system[i, j] * chunk[FIRST_ACTIVE + j]
    return rows * value
