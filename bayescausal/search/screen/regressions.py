"""Compiled least-squares fits that take microseconds. They only rank units; none of their figures is reported."""

from functools import cache
from typing import NamedTuple

import numpy as np

from bayescausal.priors import defaults
from bayescausal.search.compiling import fast_kernel
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.responses.noises import Mixture

_BINS = 64
_REACH, _SQUEEZE = 3.2, 0.25  # a residual r falls at r / (1 + squeeze |r|), between -reach and reach
_SHAPES = 192
_LEAST_VARIANCE = 1e-7


class Design(NamedTuple):
    """Features, centred within cells of rows that share an intercept."""

    gram: np.ndarray  # over all rows
    rows: float
    sample: np.ndarray  # (features, some of the rows), sorted by cell
    cell_start: np.ndarray
    ridge: np.ndarray  # by feature


class Basis(NamedTuple):
    """Which features each parent brings. `x_start[i]:x_start[i + 1]` slices `x` for column i."""

    mean_start: np.ndarray
    mean: np.ndarray
    partner: np.ndarray  # for each of `mean`, a column that must also be a parent
    spread_start: np.ndarray
    spread: np.ndarray


@cache
def error_shapes() -> np.ndarray:
    """(bins, shapes): log densities of a fixed draw of standardised mixtures, over that of the Gaussian."""
    squeezed = np.linspace(-_REACH, _REACH, _BINS)
    at, (mean, sd) = (squeezed / (1 - _SQUEEZE * np.abs(squeezed)))[:, None], np.array(defaults.LADDER)
    drawn = mean + sd * np.random.default_rng(0).standard_normal((_SHAPES // 2, len(mean)))
    density = np.exp(Mixture(defaults.COMPONENTS).log_density(NUMPY, at, np.ones(()), 0.0, drawn))
    ratio = np.log(np.sqrt(2 * np.pi) * density + 1e-4 / (1 + at**2)) + at**2 / 2
    return np.hstack([ratio, ratio[::-1]]).astype(np.float32)


@fast_kernel
def cholesky(matrix: np.ndarray, size: int) -> None:
    """In place, in the lower triangle."""
    for i in range(size):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total / matrix[j, j] if j < i else np.sqrt(max(total, _LEAST_VARIANCE))


@fast_kernel
def solve(factor: np.ndarray, size: int, vector: np.ndarray) -> None:
    for i in range(size):
        for k in range(i):
            vector[i] -= factor[i, k] * vector[k]
        vector[i] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        vector[i] /= factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * vector[i]


@fast_kernel
def gather(basis: Basis, parents: np.ndarray, features: np.ndarray, size: int) -> int:
    """Append the features of a row of parents, which is padded with -1."""
    for parent in parents:
        if parent >= 0:
            for i in range(basis.mean_start[parent], basis.mean_start[parent + 1]):
                for other in parents:
                    if other == basis.partner[i]:
                        features[size] = basis.mean[i]
                        size += 1
    return size


@fast_kernel
def most_features(basis: Basis, parents: int) -> int:
    widest = 0
    for column in range(len(basis.mean_start) - 1):
        widest = max(widest, basis.mean_start[column + 1] - basis.mean_start[column])
    return widest * parents + 1


@fast_kernel
def factor_gram(design: Design, features: np.ndarray, size: int, matrix: np.ndarray) -> None:
    for i in range(size):
        for j in range(i + 1):
            matrix[i, j] = design.gram[features[i], features[j]]
        matrix[i, i] += design.ridge[features[i]]
    cholesky(matrix, size)


@fast_kernel
def _standardise(design: Design, residual: np.ndarray) -> float:
    """Scale each cell by its own spread, and return what that gains in log likelihood."""
    pooled, gain = np.float32(0.0), 0.0
    for value in residual:
        pooled += value * value
    variance = pooled / len(residual) + _LEAST_VARIANCE
    for cell in range(len(design.cell_start) - 1):
        part, squares = residual[design.cell_start[cell] : design.cell_start[cell + 1]], np.float32(0.0)
        for i in range(len(part)):
            squares += part[i] * part[i]
        own = (squares + 4 * variance) / (len(part) + 4)
        gain += 0.5 * len(part) * np.log(variance / own)
        scale = np.float32(1 / np.sqrt(own))
        for i in range(len(part)):
            part[i] *= scale
    return gain


@fast_kernel
def _shape_gain(residual: np.ndarray, shapes: np.ndarray, position: np.ndarray) -> float:
    """The log likelihood of the best-fitting shape over that of the Gaussian, from a histogram."""
    counts, fits = np.zeros(_BINS, np.float32), np.zeros(_SHAPES, np.float32)
    one, half = np.float32(1.0), np.float32((_BINS - 1) / 2)
    for i in range(len(residual)):
        squeezed = residual[i] / (np.float32(_REACH) + np.float32(_REACH * _SQUEEZE) * abs(residual[i]))
        position[i] = half + half * min(max(squeezed, np.float32(-0.9999)), np.float32(0.9999))
    for at in position:
        low = np.uint32(at)
        counts[low] += one - (at - np.float32(low))
        counts[low + np.uint32(1)] += at - np.float32(low)
    for i in range(_BINS):
        if counts[i] > 0:
            count, row = counts[i], shapes[i]
            for k in range(_SHAPES):
                fits[k] += count * row[k]
    best = fits[0]
    for k in range(_SHAPES):
        best = max(best, fits[k])
    return best


@fast_kernel
def _spread_gain(design: Design, basis: Basis, parents: np.ndarray, residual: np.ndarray, size: np.ndarray) -> float:
    """Half the score statistics for the residuals' size against each of the parents' features, less their cost."""
    total, squares, gain, count = np.float32(0.0), np.float32(0.0), 0.0, 0
    for i in range(len(residual)):
        size[i] = min(abs(residual[i]), np.float32(3.0))
        total += size[i]
        squares += size[i] * size[i]
    variance = squares / len(size) - (total / len(size)) ** 2 + _LEAST_VARIANCE
    features = np.empty(most_features(basis, len(parents)), np.int64)
    for parent in parents:
        if parent >= 0:
            for k in range(basis.spread_start[parent], basis.spread_start[parent + 1]):
                features[count] = basis.spread[k]
                count += 1
    cost = 2.5 + 2 * np.log(design.rows / len(size))  # chance on a subsample must not be scaled up
    factor, moments = np.empty((count, count)), np.empty(count)
    factor_gram(design, features, count, factor)
    for k in range(count):
        feature, moment = design.sample[features[k]], np.float32(0.0)
        for i in range(len(size)):
            moment += size[i] * feature[i]
        moments[k] = moment
        for j in range(k):  # only what the earlier features leave
            moments[k] -= factor[k, j] * moments[j]
        moments[k] /= factor[k, k]
        gain += max(0.0, moments[k] ** 2 * design.rows / (2 * len(size) * variance) - cost)
    return gain


@fast_kernel
def regress(
    design: Design, basis: Basis, target: int, sets: np.ndarray, shapes: np.ndarray, residual: np.ndarray
) -> np.ndarray:
    """Rough log evidences for rows of parents: with Gaussian errors, and what their shape and spread would add.

    Empty `shapes` mean Gaussian errors. `residual` is left as that of the last row.
    """
    room = most_features(basis, sets.shape[1])
    features, matrix, slopes = np.empty(room, np.int64), np.empty((room, room)), np.empty(room)
    scores, scratch = np.empty((len(sets), 2)), np.empty(len(residual), np.float32)
    for s in range(len(sets)):
        size = gather(basis, sets[s], features, 0)
        factor_gram(design, features, size, matrix)
        squares, cost = design.gram[target, target], 0.0
        for j in range(size):
            slopes[j] = design.gram[target, features[j]]
            cost += np.log(matrix[j, j] ** 2 / design.ridge[features[j]]) / 2
        solve(matrix, size, slopes)
        source = design.sample[target]
        for i in range(len(residual)):
            residual[i] = source[i]
        for j in range(size):
            squares -= slopes[j] * design.gram[target, features[j]]
            slope, source = np.float32(slopes[j]), design.sample[features[j]]
            for i in range(len(residual)):
                residual[i] -= slope * source[i]
        scores[s, 0] = -design.rows / 2 * np.log(max(squares / design.rows, _LEAST_VARIANCE)) - cost
        share = design.rows / len(residual)
        scores[s, 1] = share * _standardise(design, residual)
        if len(shapes):
            scores[s, 1] += max(0.0, share * _shape_gain(residual, shapes, scratch) - np.log(design.rows) / 2)
        if len(basis.spread):
            scores[s, 1] += share * _spread_gain(design, basis, sets[s], residual, scratch)
    return scores
