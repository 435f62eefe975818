"""What Python calls: the log posterior at many points, and the climb to a mode."""

import numpy as np

from bayescausal.inference.kernels.elementary import LOG_TWO_PI, cholesky, compiled, dot, exported, workspace
from bayescausal.inference.kernels.layout import FIRST_ACTIVE, SLOT, SLOTS, START, STOP, Layout
from bayescausal.inference.kernels.posterior import log_posterior

_TOLERANCE = 0.01  # nats that one more step may still promise


@compiled
def _climb(layout: Layout, theta: np.ndarray, covariance: np.ndarray, steps: int, hopeless: float) -> float:
    """BFGS, in place. It gives up once even a generous guess at the evidence is below `hopeless`."""
    size = len(theta)
    gradient, new_gradient, trial = np.zeros(size), np.zeros(size), np.zeros(size)
    direction, bent, lower = np.zeros(size), np.zeros(size), np.zeros((size, size))
    volume = 0.0
    if hopeless > -np.inf:
        cholesky(covariance, lower)
        for j in range(size):
            volume += np.log(lower[j, j]) + LOG_TWO_PI / 2
    value, calm = log_posterior(layout, theta, gradient), 0
    for step in range(steps if value > -np.inf else 0):
        promise = reach = 0.0
        for i in range(size):
            total = 0.0
            for j in range(size):
                total += covariance[i, j] * gradient[j]
            direction[i] = total
            promise, reach = promise + total * gradient[i], max(reach, abs(total) / layout.prior[1, i])
        calm = calm + 1 if promise < 2 * _TOLERANCE else 0
        if calm == 2 or (step >= 3 and value + volume + 4 * promise < hopeless):
            break
        length, new_value = min(1.0, 1.5 / reach), value
        for _ in range(12):
            for j in range(size):
                trial[j] = theta[j] + length * direction[j]
            new_value = log_posterior(layout, trial, new_gradient)
            if new_value >= value + 1e-3 * length * promise:
                break
            length *= max(0.1, min(0.5, length * promise / (2 * (length * promise + value - new_value))))
        if not new_value > value:
            break
        curvature = bend = 0.0
        for i in range(size):
            total = 0.0
            for j in range(size):
                total += covariance[i, j] * (gradient[j] - new_gradient[j])
            bent[i] = total
            curvature += length * direction[i] * (gradient[i] - new_gradient[i])
            bend += total * (gradient[i] - new_gradient[i])
        # Where the surface bends the wrong way, the update only lengthens the next step.
        flat = curvature < 0.1 * length**2 * promise
        for i in range(size):
            for j in range(size):
                if flat:
                    covariance[i, j] += 2 * direction[i] * direction[j] / promise
                else:
                    both = (1 + bend / curvature) * length * direction[i] * direction[j]
                    covariance[i, j] += length * (both - bent[i] * direction[j] - direction[i] * bent[j]) / curvature
        value = new_value
        for j in range(size):
            theta[j], gradient[j] = trial[j], new_gradient[j]
    return value


@exported
def run(layout: Layout, points: np.ndarray, extra: np.ndarray, steps: int, hopeless: float) -> np.ndarray:
    """The log posterior at each point. One entry serves both uses, so that the likelihood is compiled once.

    With `steps`, each point first climbs, and `extra[i]` is its guess at the posterior covariance.
    Without, `extra[i, 0]` receives the gradient, unless it is empty.
    """
    values = np.zeros(len(points))
    for i in range(len(points)):
        if steps:
            values[i] = _climb(layout, points[i], extra[i], steps, hopeless)
        else:
            values[i] = log_posterior(layout, points[i], extra[i, 0])
    return values


@exported
def gram(layout: Layout) -> np.ndarray:
    """Weighted products of the features within each predictor. The last column pairs them with the values."""
    design, weighted = layout.design, workspace(1)[0]
    products = np.zeros((len(design), len(design) + 1))
    for chunk in layout.chunks:
        start, count = chunk[START], chunk[STOP] - chunk[START]
        for j in range(len(design)):
            m = 0
            while layout.slots[j] >= layout.sources[m, SLOT] + layout.sources[m, SLOTS]:
                m += 1
            if not chunk[FIRST_ACTIVE + m]:
                continue
            feature, weight, code = design[j, start:], layout.weight[start:], layout.codes[m, start:]
            for i in range(count):
                weighted[i] = feature[i] * weight[i] * np.float32(code[i] >= 0)
            products[j, len(design)] += dot(weighted, layout.values[m, start:], count)
            for k in range(j + 1):
                if layout.slots[k] == layout.slots[j]:
                    products[j, k] += dot(weighted, design[k, start:], count)
                    products[k, j] = products[j, k]
    return products
