"""Intervals of draws that may have several modes and a spike at zero."""

from numbers import Real

import numpy as np

from bayescausal.errors import InputError

_VALLEY = 0.25  # of the density at the lower of the two peaks beside it
_LEAST_MODE = 0.03  # of the draws


def equal_tailed(draws: np.ndarray, prob: float) -> tuple[float, float]:
    if not isinstance(prob, Real) or not 0 < prob < 1:
        raise InputError(f"prob must lie between 0 and 1, such as 0.9. It cannot be {prob!r}.")
    low, high = np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2])
    return float(low), float(high)


def split_at_modes(draws: np.ndarray, prob: float) -> list[tuple[float, float]]:
    """The same central share of each mode. A spike at zero counts whole, or not at all if it is small."""
    whole, spike = equal_tailed(draws, prob), np.mean(draws == 0)
    if spike >= prob:
        return [(0.0, 0.0)]
    modes = _modes(np.sort(draws[draws != 0]))
    if spike <= (1 - prob) / 2:
        return [whole] if len(modes) == 1 else [equal_tailed(mode, prob / (1 - spike)) for mode in modes]
    found = [equal_tailed(mode, (prob - spike) / (1 - spike)) for mode in modes]
    return found if any(low <= 0 <= high for low, high in found) else sorted([*found, (0.0, 0.0)])


def _modes(ordered: np.ndarray) -> list[np.ndarray]:
    """Cut sorted draws at the deepest valley of their smoothed density, if it is deep."""
    least = max(20, int(_LEAST_MODE * len(ordered)))
    if len(ordered) < 4 * least or ordered[least] == ordered[-least]:
        return [ordered]
    grid = np.linspace(ordered[least // 2], ordered[-least // 2], 100)
    # Resampled draws repeat, and only the distinct ones tell how fine a detail is real.
    width = ordered[least // 2 : -least // 2].std() * len(np.unique(ordered)) ** -0.2
    density = np.exp(-(((grid[:, None] - ordered) / width) ** 2) / 2).sum(1)
    peaks = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    cuts = np.searchsorted(ordered, grid)
    depth = np.where((cuts >= least) & (cuts <= len(ordered) - least), density / peaks, 1.0)
    if depth.min() > _VALLEY:
        return [ordered]
    return np.split(ordered, [cuts[depth.argmin()]])
