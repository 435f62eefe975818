"""One member's log density on a chunk of rows.

Each loop fills `density`. Given `weight`, it also sets `push` to the weighted derivatives by the predictors,
and adds to `pull` those by the shape's constants.
"""

import numpy as np

from bayescausal.inference.kernels.cells import (
    BY_HIGH,
    BY_LOW,
    BY_SCALE,
    CELL_ROWS,
    HIGH,
    LOG_MASS,
    LOW,
    SCALE,
    cell_masses,
)
from bayescausal.inference.kernels.elementary import (
    HALF,
    LOG_TWO_PI,
    ONE,
    TWO,
    ZERO,
    compiled,
    exp,
    f4,
    log,
    log1p,
    normalise,
    softplus,
    vectorised,
)
from bayescausal.inference.kernels.layout import (
    ABOVE,
    BELOW,
    BOUNDED,
    EVEN,
    FAMILY,
    INFLATED,
    SIZE,
    Family,
    Matrix,
    Vector,
)
from bayescausal.specs.responses.discrete import FAR, GRADED_COMPONENTS, GRADED_SCALE

WORK_ROWS = 9  # and `loop_rows`


@compiled
def loop_rows(largest: int) -> int:
    """What a loop needs for that many components or levels."""
    return CELL_ROWS + 4 * max(largest, GRADED_COMPONENTS)


@vectorised
def _mixture(
    value: Vector, eta: Matrix, size: int, shape: Vector, floor: float, density: Vector, work: Matrix,
    weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    count, extra = len(value), f4(floor**2)
    scale, error, nearest, total = work[0], work[1], work[2], work[3]
    for i in range(count):
        scale[i] = exp(eta[1, i])
    for i in range(count):
        error[i], nearest[i], total[i] = value[i] - eta[0, i], f4(1e30), ZERO
    for k in range(size):
        mean, variance, precision = f4(shape[size + k]), f4(shape[2 * size + k]), work[WORK_ROWS + k]
        for i in range(count):
            precision[i] = ONE / (scale[i] * scale[i] * variance + extra)
            square = (error[i] - scale[i] * mean) ** 2 * precision[i]
            nearest[i] = square if square < nearest[i] else nearest[i]
    for k in range(size):
        share, mean = f4(np.exp(shape[k])), f4(shape[size + k])
        precision, part = work[WORK_ROWS + k], work[WORK_ROWS + size + k]
        for i in range(count):
            square = (error[i] - scale[i] * mean) ** 2 * precision[i]
            part[i] = share * np.sqrt(precision[i]) * exp(HALF * (nearest[i] - square))
            total[i] += part[i]
    for i in range(count):
        density[i] = log(total[i]) - HALF * nearest[i] - f4(LOG_TWO_PI / 2)
    if not len(weight):
        return
    by_location, by_scale = push[0], push[1]
    for i in range(count):
        total[i], by_location[i], by_scale[i] = weight[i] / total[i], ZERO, ZERO
    for k in range(size):
        mean, variance = f4(shape[size + k]), f4(shape[2 * size + k])
        precision, part = work[WORK_ROWS + k], work[WORK_ROWS + size + k]
        by_share = by_mean = by_variance = ZERO
        for i in range(count):
            share, slope = part[i] * total[i], (error[i] - scale[i] * mean) * precision[i]
            shift, widen = share * slope, share * (slope * slope - precision[i]) * scale[i] * scale[i]
            by_location[i] += shift
            by_scale[i] += shift * scale[i] * mean + widen * variance
            by_share, by_mean, by_variance = by_share + share, by_mean + shift * scale[i], by_variance + widen
        pull[k] += by_share
        pull[size + k] += by_mean
        pull[2 * size + k] += by_variance / 2


@vectorised
def _even_mixture(
    value: Vector, eta: Matrix, size: int, shape: Vector, floor: float, density: Vector, work: Matrix,
    weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    """Where all rows have one scale, as most do, it saves a root and a division for each row and component."""
    count, scale = len(value), np.exp(np.float64(eta[1, 0]))
    error, inverse, shares, by_location = work[0], work[1], work[WORK_ROWS:], push[0]
    for i in range(count):
        error[i] = value[i] - eta[0, i]
    for k in range(size):
        variance = scale**2 * shape[2 * size + k] + floor**2
        mean, curve = f4(scale * shape[size + k]), f4(-0.5 / variance)
        peak, logit = f4(shape[k] - (np.log(variance) + LOG_TWO_PI) / 2), shares[k]
        for i in range(count):
            logit[i] = peak + curve * (error[i] - mean) * (error[i] - mean)
    normalise(shares, size, count, density, inverse)
    if not len(weight):
        return
    for i in range(count):
        inverse[i], by_location[i], push[1, i] = inverse[i] * weight[i], ZERO, ZERO
    for k in range(size):
        mean, precision = f4(scale * shape[size + k]), f4(1 / (scale**2 * shape[2 * size + k] + floor**2))
        part, mass, shift, square = shares[k], ZERO, ZERO, ZERO
        for i in range(count):
            share, slope = part[i] * inverse[i], (error[i] - mean) * precision
            by_location[i] += share * slope
            mass, shift, square = mass + share, shift + share * slope, square + share * slope * slope
        widen = (square - mass * precision) * scale**2
        push[1, 0] += shift * mean + widen * shape[2 * size + k]
        pull[k] += mass
        pull[size + k] += shift * scale
        pull[2 * size + k] += widen / 2


@vectorised
def _symmetric(
    value: Vector, eta: Matrix, family: int, shape: Vector, floor: float, density: Vector, work: Matrix,
    weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    count, extra = len(value), f4(floor**2)
    z, inverse, slope, by_shape = work[0], work[1], work[2], work[3]
    for i in range(count):
        inverse[i] = ONE / np.sqrt(exp(TWO * eta[1, i]) + extra)
        z[i] = (value[i] - eta[0, i]) * inverse[i]
    if family == Family.LAPLACE:
        for i in range(count):
            slope[i], by_shape[i] = f4(2**0.5) if z[i] > ZERO else -f4(2**0.5), ZERO
            density[i] = log(inverse[i] * f4(0.5**0.5)) - slope[i] * z[i]
    elif family == Family.STUDENT:
        freedom, peak = f4(shape[0]), f4(shape[1])
        for i in range(count):
            decay = log1p(z[i] * z[i] / freedom)
            density[i] = peak + log(inverse[i]) - HALF * (freedom + ONE) * decay
            slope[i] = (freedom + ONE) * z[i] / (freedom + z[i] * z[i])
            by_shape[i] = HALF * (slope[i] * z[i] / freedom - decay)
    else:
        power, width, peak = f4(shape[0]), f4(shape[1]), f4(shape[2])
        for i in range(count):
            z[i] = z[i] if abs(z[i]) > f4(1e-12) else f4(1e-12)
            log_size = log(abs(z[i]) / width)
            decay = exp(power * log_size)
            density[i] = peak + log(inverse[i]) - decay
            slope[i], by_shape[i] = power * decay / z[i], -decay * log_size
    if not len(weight):
        return
    first = moment = total = ZERO
    by_location, by_scale = push[0], push[1]
    for i in range(count):
        by_location[i] = weight[i] * slope[i] * inverse[i]
        by_scale[i] = weight[i] * (slope[i] * z[i] - ONE) * (ONE - extra * inverse[i] * inverse[i])
    for i in range(count):
        first, moment, total = first + weight[i] * by_shape[i], moment + weight[i] * slope[i] * z[i], total + weight[i]
    pull[0] += first
    pull[1] += moment / shape[1] if family == Family.GENERALISED else total
    pull[2] += total


@vectorised
def _ordinal(
    code: Vector, eta: Matrix, size: int, shape: Vector, density: Vector, work: Matrix,
    weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    count, low, high = len(code), work[0], work[1]
    if size == 2:
        for i in range(count):
            sign = f4(code[i]) * TWO - ONE
            loss, slope = softplus(-sign * eta[0, i])
            density[i], low[i] = -loss, sign * slope
        for i in range(len(weight)):
            push[0, i] = weight[i] * low[i]
        return
    for i in range(count):
        low[i], high[i], density[i] = shape[code[i]], shape[size + code[i]], shape[2 * size + code[i]]
    for i in range(count):
        below, low[i] = softplus(low[i] - eta[0, i])
        above, high[i] = softplus(eta[0, i] - high[i])
        density[i] -= below + above
    for i in range(len(weight)):
        push[0, i] = weight[i] * (low[i] - high[i])
        pull[code[i]] -= weight[i] * low[i]
        pull[size + code[i]] += weight[i] * high[i]
        pull[2 * size + code[i]] += weight[i]


@vectorised
def _graded(
    code: Vector, eta: Matrix, size: int, shape: Vector, density: Vector, work: Matrix,
    weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    count, cells = len(code), work[WORK_ROWS:]
    for i in range(count):
        cells[LOW, i], cells[HIGH, i] = shape[code[i]] - eta[0, i], shape[size + code[i]] - eta[0, i]
        cells[SCALE, i] = GRADED_SCALE
    cell_masses(count, GRADED_COMPONENTS, shape[3 * size :], 0.0, cells, weight, pull[3 * size :])
    for i in range(count):
        density[i] = cells[LOG_MASS, i]
    for i in range(len(weight)):
        push[0, i] = -cells[BY_LOW, i] - cells[BY_HIGH, i]
        pull[code[i]] += cells[BY_LOW, i]
        pull[size + code[i]] += cells[BY_HIGH, i]


@vectorised
def _bounded(
    value: Vector, code: Vector, eta: Matrix, size: int, shape: Vector, floor: float, density: Vector, work: Matrix,
    weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    count, part, cells = len(value), work[8, : len(weight)], work[WORK_ROWS:]
    for i in range(len(weight)):
        part[i] = ZERO if code[i] > 0 else weight[i]
    _mixture(value, eta, size, shape, floor, density, work, part, push, pull)
    for i in range(len(weight)):
        part[i] = weight[i] - part[i]
    low, high, scale, log_mass = cells[LOW], cells[HIGH], cells[SCALE], cells[LOG_MASS]
    for i in range(count):
        low[i] = value[i] - eta[0, i] if code[i] == ABOVE else -f4(FAR)
        high[i] = value[i] - eta[0, i] if code[i] == BELOW else f4(FAR)
    for i in range(count):
        scale[i] = exp(eta[1, i])
    cell_masses(count, size, shape, floor, cells, part, pull)
    for i in range(count):
        density[i] = log_mass[i] if code[i] > 0 else density[i]
    for i in range(len(weight)):
        push[0, i] -= cells[BY_LOW, i] + cells[BY_HIGH, i]
        push[1, i] += cells[BY_SCALE, i]


@vectorised
def _categorical(
    code: Vector, eta: Matrix, size: int, density: Vector, work: Matrix, weight: Vector, push: Matrix
) -> None:
    count, shares, inverse = len(code), work[WORK_ROWS:], work[0]
    for k in range(size):
        for i in range(count):
            shares[k, i] = eta[k, i]
    normalise(shares, size, count, density, inverse)
    for i in range(count):
        density[i] = eta[code[i], i] - density[i]
    for k in range(size):
        for i in range(len(weight)):
            push[k, i] = weight[i] * (f4(code[i] == k) - shares[k, i] * inverse[i])


@vectorised
def _count(
    value: Vector, code: Vector, eta: Matrix, shape: Vector, density: Vector, work: Matrix,
    weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    count, slope, by_shape = len(value), work[0], work[1]
    log_concentration, concentration = f4(shape[0]), f4(np.exp(shape[0]))
    for i in range(count):
        odds = eta[0, i] - log_concentration
        small = exp(-abs(odds))
        common = log1p(small)
        failure = common + (odds if odds > ZERO else ZERO)
        density[i] = -value[i] * (common - (odds if odds < ZERO else ZERO)) - concentration * failure
        slope[i] = (value[i] * small - concentration if odds > ZERO else value[i] - concentration * small) / (
            ONE + small
        )
        by_shape[i] = -slope[i] - concentration * failure
    for i in range(count):
        density[i] += shape[1 + code[i]]
    for i in range(len(weight)):
        push[0, i] = weight[i] * slope[i]
        pull[0] += weight[i] * by_shape[i]
        pull[1 + code[i]] += weight[i]


@vectorised
def _plain(
    source: Vector, value: Vector, code: Vector, eta: Matrix, shape: Vector, floor: float, density: Vector,
    work: Matrix, weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    family, size = source[FAMILY], source[SIZE]
    if source[BOUNDED]:
        _bounded(value, code, eta, size, shape, floor, density, work, weight, push, pull)
    elif family == Family.MIXTURE and source[EVEN]:
        _even_mixture(value, eta, size, shape, floor, density, work, weight, push, pull)
    elif family == Family.MIXTURE:
        _mixture(value, eta, size, shape, floor, density, work, weight, push, pull)
    elif family == Family.ORDINAL:
        _ordinal(code, eta, size, shape, density, work, weight, push, pull)
    elif family == Family.GRADED:
        _graded(code, eta, size, shape, density, work, weight, push, pull)
    elif family == Family.CATEGORICAL:
        _categorical(code, eta, size, density, work, weight, push)
    elif family == Family.COUNT:
        _count(value, code, eta, shape, density, work, weight, push, pull)
    else:
        _symmetric(value, eta, family, shape, floor, density, work, weight, push, pull)


@vectorised
def respond(
    source: Vector, value: Vector, code: Vector, eta: Matrix, shape: Vector, floor: float, density: Vector,
    work: Matrix, weight: Vector, push: Matrix, pull: Vector,
) -> None:  # fmt: skip
    if not source[INFLATED]:
        _plain(source, value, code, eta, shape, floor, density, work, weight, push, pull)
        return
    _plain(source, value, code, eta, shape, floor, density, work, weight[:0], push, pull)
    odds, ordinary, chance = eta[len(eta) - 1], work[4], work[5]
    counted = source[FAMILY] == Family.COUNT
    for i in range(len(value)):
        loss, chance[i] = softplus(odds[i])
        gain, share = softplus(density[i] - odds[i])
        at_atom = value[i] == ZERO if counted else code[i] < 0
        ordinary[i] = (share if counted else ZERO) if at_atom else ONE
        density[i] = (odds[i] + (gain if counted else ZERO) if at_atom else density[i]) - loss
    if len(weight):
        for i in range(len(weight)):
            push[len(eta) - 1, i] = weight[i] * (ONE - ordinary[i] - chance[i])
            ordinary[i] *= weight[i]
        _plain(source, value, code, eta, shape, floor, work[6], work, ordinary[: len(weight)], push, pull)
