"""Intervals of draws that may have several modes and a spike at zero."""

from numbers import Real

import numpy as np

from bayescausal.errors import InputError

_VALLEY = 0.15  # of the density at the lower of the two peaks beside it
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
    """Cut sorted draws at each deep valley. The spacing of a run of draws stands for one over their density."""
    least = max(20, int(_LEAST_MODE * len(ordered)))
    run = least // 2
    if len(ordered) < 4 * least:
        return [ordered]
    spacing = ordered[run:] - ordered[:-run]
    peaks = np.maximum(np.minimum.accumulate(spacing), np.minimum.accumulate(spacing[::-1])[::-1])
    depth = (peaks / np.maximum(spacing, np.finfo(float).tiny))[run:-run]
    depth[spacing[run:-run] == 0] = 1
    if depth.min() > _VALLEY:
        return [ordered]
    start = run + int(depth.argmin())
    cut = start + 1 + int(np.diff(ordered[start : start + run + 1]).argmax())
    return [*_modes(ordered[:cut]), *_modes(ordered[cut:])]
