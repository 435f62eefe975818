"""The probability that a mixture error lies in a range: a level, or the tail beyond a limit."""

import numpy as np

from bayescausal.inference.kernels.elementary import HALF, ONE, ZERO, Single, exp_below, f4, inlined, log, vectorised
from bayescausal.inference.kernels.layout import Matrix, Vector

# The rows of a workspace. The caller fills the first three, and four for each component follow the last.
LOW, HIGH, SCALE, LOG_MASS, BY_LOW, BY_HIGH, BY_SCALE, _NEAREST, _TOTAL, CELL_ROWS = range(10)
# A least-squares fit of Mills' ratio over t, in t = 3 / (3 + z), with a relative error under 2e-6.
_M0, _M1, _M2, _M3, _M4, _M5, _M6, _M7 = map(
    f4, (0.333333412, 0.333331198, 0.296088522, 0.226919633, 0.0879319317, 0.149544911, -0.258012878, 0.0841791832)
)


@inlined
def _tail(z: Single, nearest: Single) -> tuple[Single, Single]:
    """A standard Normal's mass beyond z and its density there, both times exp(nearest / 2)."""
    t = f4(3) / (f4(3) + abs(z))
    height = exp_below(HALF * (nearest - z * z)) * f4(0.3989422804014327)
    return height * t * (_M0 + t * (_M1 + t * (_M2 + t * (_M3 + t * (_M4 + t * (_M5 + t * (_M6 + t * _M7))))))), height


@vectorised
def cell_masses(count: int, size: int, shape: Vector, floor: float, work: Matrix, weight: Vector, pull: Vector) -> None:
    """Given `weight`, it also sets the weighted derivatives by both ends and the log scale, and adds to `pull`."""
    low, high, scale, nearest, total = work[LOW], work[HIGH], work[SCALE], work[_NEAREST], work[_TOTAL]
    extra = f4(floor**2)
    for i in range(count):
        nearest[i], total[i] = f4(1e30), f4(1e-30)
    for k in range(size):
        mean, variance, inverse = f4(shape[size + k]), f4(shape[2 * size + k]), work[CELL_ROWS + 4 * k]
        for i in range(count):
            inverse[i] = ONE / np.sqrt(scale[i] * scale[i] * variance + extra)
            above, below = low[i] - scale[i] * mean, scale[i] * mean - high[i]
            away = above if above > below else below
            square = (away * inverse[i]) ** 2 if away > ZERO else ZERO
            nearest[i] = square if square < nearest[i] else nearest[i]
    for k in range(size):
        share, mean, at = f4(np.exp(shape[k])), f4(shape[size + k]), CELL_ROWS + 4 * k
        inverse, part, at_low, at_high = work[at], work[at + 1], work[at + 2], work[at + 3]
        for i in range(count):
            z = (low[i] - scale[i] * mean) * inverse[i]
            tail, height = _tail(z, nearest[i])
            part[i], at_low[i] = tail if z > ZERO else -tail, share * height * inverse[i]
        for i in range(count):
            z = (high[i] - scale[i] * mean) * inverse[i]
            tail, height = _tail(z, nearest[i])
            whole = ONE if (z >= ZERO) & (part[i] < ZERO) else ZERO
            mass = part[i] + (tail if z < ZERO else -tail) + whole
            part[i], at_high[i] = share * mass if mass > ZERO else ZERO, share * height * inverse[i]
        for i in range(count):
            total[i] += part[i]
    log_mass, by_low, by_high, by_scale = work[LOG_MASS], work[BY_LOW], work[BY_HIGH], work[BY_SCALE]
    for i in range(count):
        log_mass[i] = log(total[i]) - HALF * nearest[i]
    if not len(weight):
        return
    for i in range(count):
        total[i], by_low[i], by_high[i], by_scale[i] = weight[i] / total[i], ZERO, ZERO, ZERO
    for k in range(size):
        mean, variance, at = f4(shape[size + k]), f4(shape[2 * size + k]), CELL_ROWS + 4 * k
        inverse, part, at_low, at_high = work[at], work[at + 1], work[at + 2], work[at + 3]
        by_share = by_mean = by_variance = ZERO
        for i in range(count):
            first, second, centre = at_low[i] * total[i], at_high[i] * total[i], scale[i] * mean
            widen = (first * (low[i] - centre) - second * (high[i] - centre)) * (scale[i] * inverse[i]) ** 2
            by_scale[i] += (first - second) * centre + widen * variance
            by_share, by_variance = by_share + part[i] * total[i], by_variance + widen
            by_mean += (first - second) * scale[i]
        for i in range(count):
            by_low[i] -= at_low[i] * total[i]
            by_high[i] += at_high[i] * total[i]
        pull[k] += by_share
        pull[size + k] += by_mean
        pull[2 * size + k] += by_variance / 2
