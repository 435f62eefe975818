"""A standardised Gaussian mixture with four shape parameters, whatever its number of components.

The components stand on the rungs of a ladder: their means step by `gap` and their log scales by `fan`.
Turning the ladder over, (gap, fan) -> (-gap, -fan), only relabels them. So the parameters are the two parts of
(gap + i fan)**2, `flatness` and `skew`, and the posterior has no relabelled modes to count.
"""

import numpy as np

from bayescausal.specs.arrays import Array, Namespace

LABELS = ("flatness", "skew", "imbalance", "hollowness")
MIRROR = np.array([1.0, -1.0, -1.0, 1.0])  # the factors on them for minus the variable


def parameter_count(components: int) -> int:
    """One component has no shape, and two have no middle to be hollow."""
    return {1: 0, 2: 3}.get(components, 4)


def gap_and_fan(xp: Namespace, flatness: Array, skew: Array) -> tuple[Array, Array]:
    radius, angle = (flatness**2 + skew**2 + 1e-12) ** 0.25, xp.arctan2(skew, flatness) / 2
    return radius * xp.cos(angle), radius * xp.sin(angle)


def rung(
    xp: Namespace, position: Array, components: int, gap: Array, fan: Array, imbalance: Array, hollowness: Array
) -> tuple[Array, Array, Array]:
    """The weight, mean and variance at a position in [-1, 1], before standardising."""
    log_scale = 0.55 * np.sqrt(components - 1.0) * fan * position
    mean = (components - 1.0) * gap * position * xp.exp(log_scale / 2) * (1 + log_scale**2 / 24)
    log_weight = (imbalance * gap - 0.4 * fan) * position + (hollowness - 0.5) * position**2
    return xp.exp(log_weight), mean, xp.exp(2 * log_scale)


def components_of(xp: Namespace, shape: Array, components: int) -> tuple[Array, Array, Array]:
    """Weights, means and variances along a new last axis."""
    if components == 1:
        return np.ones(1), np.zeros(1), np.ones(1)
    gap, fan = gap_and_fan(xp, shape[..., 0:1], shape[..., 1:2])
    hollowness = shape[..., 3:4] if components > 2 else 0.0
    weight, mean, variance = rung(xp, np.linspace(-1, 1, components), components, gap, fan, shape[..., 2:3], hollowness)
    weight = weight / weight.sum(-1, keepdims=True)
    mean = mean - (weight * mean).sum(-1, keepdims=True)
    total = (weight * (variance + mean**2)).sum(-1, keepdims=True)
    return weight, mean / xp.sqrt(total), variance / total
