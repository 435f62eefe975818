"""From shape and loading parameters to the constants that the row loops need, and back for the gradient."""

import math

import numpy as np

from bayescausal.inference.kernels.elementary import cholesky, compiled
from bayescausal.inference.kernels.layout import (
    DIMENSION,
    FAMILY,
    FIRST_TARGET,
    LOADINGS_AT,
    OWN_SLOT,
    SHAPE_AT,
    SHAPE_SETS,
    SHAPE_SIZE,
    SIZE,
    SPREADS_AT,
    TARGETS,
    Family,
)
from bayescausal.specs import ladder
from bayescausal.specs.responses import noises
from bayescausal.specs.responses.discrete import FAR, GRADED_COMPONENTS

_gap_and_fan, _rung = compiled(ladder.gap_and_fan), compiled(ladder.rung)
_student, _generalised = compiled(noises.student_constants), compiled(noises.generalised_constants)
_STEP = 1e-6


@compiled
def _ladder(theta: np.ndarray, at: int, size: int, out: np.ndarray) -> None:
    gap, fan = _gap_and_fan(np, theta[at], theta[at + 1])
    hollowness = theta[at + 3] if size > 2 else 0.0
    total = centre = square = 0.0
    for k in range(size):
        weight, mean, variance = _rung(np, 2 * k / (size - 1) - 1, size, gap, fan, theta[at + 2], hollowness)
        out[k], out[size + k], out[2 * size + k] = weight, mean, variance
        total, centre, square = total + weight, centre + weight * mean, square + weight * (variance + mean**2)
    centre /= total
    variance = square / total - centre**2
    for k in range(size):
        out[k] = np.log(out[k] / total)
        out[size + k] = (out[size + k] - centre) / np.sqrt(variance)
        out[2 * size + k] /= variance


@compiled
def _cut_points(theta: np.ndarray, at: int, size: int, out: np.ndarray) -> None:
    cut = 0.0
    for k in range(size - 2):
        cut -= np.exp(theta[at + k]) / 2
    out[0], out[2 * size - 1] = cut - FAR, FAR - cut
    for k in range(size - 1):
        out[size + k] = out[k + 1] = cut
        cut += np.exp(theta[at + k]) if k < size - 2 else 0.0
    for k in range(size):
        out[2 * size + k] = np.log1p(-np.exp(out[k] - out[size + k]))


@compiled
def _derive(theta: np.ndarray, at: int, family: int, size: int, table: np.ndarray, out: np.ndarray) -> None:
    """Mixtures: log weights, means, variances. Levels: lower cuts, upper cuts, log gaps. Counts: their constants."""
    if family == Family.MIXTURE and size == 1:
        out[2] = 1.0
    elif family == Family.MIXTURE:
        _ladder(theta, at, size, out)
    elif family == Family.STUDENT:
        out[0], out[1] = _student(np, math.lgamma, theta[at])
    elif family == Family.GENERALISED:
        out[0], out[1], out[2] = _generalised(np, math.lgamma, theta[at])
    elif family == Family.ORDINAL:
        _cut_points(theta, at, size, out)
    elif family == Family.GRADED:
        _cut_points(theta, at, size, out)
        _ladder(theta, at + size - 2, GRADED_COMPONENTS, out[3 * size :])
    elif family == Family.COUNT:
        concentration = np.exp(min(theta[at], 14.0))
        out[0], common = np.log(concentration), math.lgamma(concentration)
        for k in range(size):
            out[1 + k] = math.lgamma(table[k] + concentration) - common - math.lgamma(table[k] + 1)
    elif family == Family.SHARED_SCALE:
        for k in range(3 * size):
            out[k] = table[k]


@compiled
def derive_shapes(theta: np.ndarray, sources: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """(sources, shape sets, constants)."""
    sets = width = 1
    for source in sources:
        sets, width = max(sets, source[SHAPE_SETS]), max(width, 3 * (source[SIZE] + GRADED_COMPONENTS))
    shapes = np.zeros((len(sources), sets, width))
    for s in range(len(sources)):
        for g in range(sources[s, SHAPE_SETS]):
            at = sources[s, SHAPE_AT] + g * sources[s, SHAPE_SIZE]
            _derive(theta, at, sources[s, FAMILY], sources[s, SIZE], tables[s], shapes[s, g])
    return shapes


@compiled
def pull_back_shapes(
    theta: np.ndarray, sources: np.ndarray, tables: np.ndarray, shapes: np.ndarray, pull: np.ndarray, out: np.ndarray
) -> None:
    """The chain rule, by differences in double precision. Steps lead away from zero, where a ladder turns over."""
    moved = np.zeros(shapes.shape[2])
    for s in range(len(sources)):
        moved[:] = 0.0  # not every family sets every constant
        for g in range(sources[s, SHAPE_SETS]):
            at = sources[s, SHAPE_AT] + g * sources[s, SHAPE_SIZE]
            for j in range(at, at + sources[s, SHAPE_SIZE]):
                kept, step = theta[j], math.copysign(_STEP, theta[j])
                theta[j] += step
                _derive(theta, at, sources[s, FAMILY], sources[s, SIZE], tables[s], moved)
                theta[j] = kept
                for k in range(len(moved)):
                    if pull[s, g, k] != 0:
                        out[j] += pull[s, g, k] * (moved[k] - shapes[s, g, k]) / step


@compiled
def derive_loadings(theta: np.ndarray, causes: np.ndarray, out: np.ndarray) -> None:
    """(slots, hidden dimensions): what each dimension adds to each linear predictor."""
    for cause in causes:
        at, count, first = cause[LOADINGS_AT], cause[TARGETS], cause[DIMENSION]
        if cause[OWN_SLOT] >= 0:
            out[cause[OWN_SLOT], first] = -1.0
        if cause[SPREADS_AT] < 0:
            for i in range(count):
                out[cause[FIRST_TARGET + i], first] = theta[at + i]
            continue
        matrix, lower = np.zeros((count, count)), np.zeros((count, count))
        for i in range(count):
            for j in range(count):
                matrix[i, j] = theta[at + i] * theta[at + j]
            matrix[i, i] += np.exp(2 * theta[cause[SPREADS_AT] + i])
        cholesky(matrix, lower)
        for i in range(count):
            for j in range(count):
                out[cause[FIRST_TARGET + i], first + j] = lower[i, j]


@compiled
def pull_back_loadings(
    theta: np.ndarray, causes: np.ndarray, loadings: np.ndarray, pull: np.ndarray, out: np.ndarray
) -> None:
    moved = np.zeros(loadings.shape)
    for cause in causes:
        for j in range(cause[LOADINGS_AT], cause[LOADINGS_AT] + cause[TARGETS] * (1 + (cause[SPREADS_AT] >= 0))):
            kept = theta[j]
            theta[j] += _STEP
            derive_loadings(theta, causes, moved)
            theta[j] = kept
            for slot in range(len(moved)):
                for h in range(moved.shape[1]):
                    out[j] += pull[slot, h] * (moved[slot, h] - loadings[slot, h]) / _STEP
