"""How well a district or a loop fits the second moments, as rough Gaussian log evidences for the screen."""

import numpy as np

from bayescausal.search.compiling import fast_kernel
from bayescausal.search.screen.regressions import Basis, Design, cholesky, factor_gram, gather, most_features, solve

_ITERATIONS, _FACTOR_STEPS = 30, 6
_TOLERANCE = 0.05  # in the log likelihood
_LEAST_OWN_SHARE = 0.03  # of an error's variance that is not due to hidden causes


@fast_kernel
def _invert(matrix: np.ndarray, inverse: np.ndarray) -> float:
    """Overwrites `matrix`, and returns half its log determinant."""
    size, half = len(matrix), 0.0
    cholesky(matrix, size)
    for a in range(size):
        for b in range(size):
            inverse[a, b] = 1.0 * (a == b)
        solve(matrix, size, inverse[a])
        half += np.log(matrix[a, a])
    return half


@fast_kernel
def _product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """left @ right.T"""
    for a in range(len(left)):
        for b in range(len(right)):
            out[a, b] = 0.0
            for k in range(left.shape[1]):
                out[a, b] += left[a, k] * right[b, k]


@fast_kernel
def _fit_causes(observed: np.ndarray, loadings: np.ndarray, own: np.ndarray, precision: np.ndarray) -> float:
    """EM steps of factor analysis, in which zero loadings stay zero. Returns the log likelihood of one row."""
    members, causes = loadings.shape
    model, fit = np.empty((members, members)), 0.0
    weights, cross, second = np.empty((members, causes)), np.empty((members, causes)), np.empty((causes, causes))
    for _ in range(_FACTOR_STEPS):
        _product(loadings, loadings, model)
        for m in range(members):
            model[m, m] += own[m]
        fit = members / 2 - _invert(model, precision)
        for m in range(members):
            for k in range(members):
                fit -= precision[m, k] * observed[m, k] / 2
            for f in range(causes):
                weights[m, f] = 0.0
                for k in range(members):
                    weights[m, f] += precision[m, k] * loadings[k, f]
        for f in range(causes):
            for m in range(members):
                cross[m, f] = 0.0
                for k in range(members):
                    cross[m, f] += observed[m, k] * weights[k, f]
            for g in range(causes):
                second[f, g] = 1.0 * (f == g)
                for m in range(members):
                    second[f, g] += (cross[m, f] - loadings[m, f]) * weights[m, g]
        for m in range(members):
            for f in range(causes):
                step = cross[m, f]
                for g in range(causes):
                    step -= loadings[m, g] * second[g, f]
                loadings[m, f] += (loadings[m, f] != 0) * step / second[f, f]
            own[m] = observed[m, m]
            for f in range(causes):
                own[m] -= 2 * loadings[m, f] * cross[m, f]
                for g in range(causes):
                    own[m] += loadings[m, f] * second[f, g] * loadings[m, g]
            own[m] = max(own[m], _LEAST_OWN_SHARE * observed[m, m])
    return fit


@fast_kernel
def fit_district(design: Design, basis: Basis, targets: np.ndarray, sets: np.ndarray, loadings: np.ndarray) -> float:
    """Alternate generalised least squares with fitting the errors' covariance.

    `loadings` is (members, hidden causes), and nonzero for each cause's children. It is overwritten.
    """
    members, gram, room = len(targets), design.gram, len(targets) * most_features(basis, sets.shape[1])
    features, owner = np.empty(room, np.int64), np.empty(room, np.int64)
    size, cost, fit = 0, 0.0, -1e300
    for m in range(members):
        first, size = size, gather(basis, sets[m], features, size)
        for i in range(first, size):
            owner[i] = m
            cost += np.log1p(gram[features[i], features[i]] / design.ridge[features[i]]) / 2
    matrix, slopes, own = np.empty((size, size)), np.empty(size), np.empty(members)
    covariance, precision = np.empty((members, members)), np.zeros((members, members))
    for m in range(members):
        precision[m, m] = 1.0
    for iteration in range(_ITERATIONS):
        for i in range(size):
            slopes[i] = 0.0
            for m in range(members):
                slopes[i] += precision[owner[i], m] * gram[features[i], targets[m]]
            for j in range(i + 1):
                matrix[i, j] = precision[owner[i], owner[j]] * gram[features[i], features[j]]
            matrix[i, i] += design.ridge[features[i]]
        cholesky(matrix, size)
        solve(matrix, size, slopes)
        for a in range(members):
            for b in range(members):
                covariance[a, b] = gram[targets[a], targets[b]] / design.rows + 1e-7 * (a == b)
        for i in range(size):
            for m in range(members):
                covariance[owner[i], m] -= slopes[i] * gram[features[i], targets[m]] / design.rows
                covariance[m, owner[i]] -= slopes[i] * gram[features[i], targets[m]] / design.rows
            for j in range(size):
                covariance[owner[i], owner[j]] += slopes[i] * slopes[j] * gram[features[i], features[j]] / design.rows
        if iteration == 0:
            for m in range(members):
                own[m] = covariance[m, m]
                for f in range(loadings.shape[1]):
                    loadings[m, f] *= np.sqrt(own[m]) * (0.3 + 0.05 * m)  # uneven, to start off any saddle point
        # A hidden cause can give a pair any covariance.
        per_row = -_invert(covariance, precision) if members <= 2 else _fit_causes(covariance, loadings, own, precision)
        last, fit = fit, design.rows * per_row
        if fit < last + _TOLERANCE:
            break
    return fit - cost


@fast_kernel
def fit_loop(design: Design, basis: Basis, targets: np.ndarray, sets: np.ndarray) -> float:
    """Ascend in one equation at a time.

    The Jacobian is linear in each equation's coefficients, so each step has a closed form.
    """
    members, room = len(targets), most_features(basis, sets.shape[1])
    features, matrix, weights = np.empty(room, np.int64), np.empty((room, room)), np.empty(room)
    inverse, row = np.zeros((members, members)), np.empty(members)  # of the members' coefficients
    log_jacobian, fit = 0.0, -1e300
    for m in range(members):
        inverse[m, m] = 1.0
    for _ in range(_ITERATIONS):
        last, fit = fit, 0.0
        for m in range(members):
            features[0] = targets[m]
            size = gather(basis, sets[m], features, 1)
            factor_gram(design, features, size, matrix)
            for i in range(size):
                weights[i] = 0.0
                for k in range(members):
                    weights[i] += inverse[k, m] * (features[i] == targets[k])
                fit -= (i > 0) * np.log1p(design.gram[features[i], features[i]] / design.ridge[features[i]]) / 2
            solve(matrix, size, weights)
            for j in range(members):
                row[j] = 0.0
                for i in range(size):
                    for k in range(members):
                        row[j] += weights[i] * inverse[k, j] * (features[i] == targets[k])
            # Scaled so that the error has unit variance; row[m] is then the factor by which the Jacobian grows.
            scale = np.sqrt(design.rows / max(row[m], 1e-300))
            log_jacobian += np.log(scale * row[m])
            for k in range(members):
                inverse[k, m] /= scale * row[m]
                for j in range(members):
                    inverse[k, j] -= (j != m) * inverse[k, m] * scale * row[j]
        fit += design.rows * log_jacobian
        if fit < last + _TOLERANCE:
            break
    return fit
