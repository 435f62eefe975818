"""The best log likelihood of a row under a linear Gaussian model, from a covariance matrix."""

from collections.abc import Mapping, Sequence

import numpy as np

_SWEEPS, _TOLERANCE = 50, 1e-6


def district_log_determinant(
    covariance: np.ndarray, parents: Mapping[int, Sequence[int]], spouses: Mapping[int, Sequence[int]]
) -> float:
    """Of the errors' covariance at the maximum, by residual iterative conditional fitting (Drton et al. 2009).

    The keys are the members, by their places in `covariance`. Only spouses' errors may be correlated.
    """
    members, identity = list(parents), np.eye(len(covariance))
    errors, scatter = identity[members], np.diag(covariance.diagonal()[members])  # each error is a contrast of columns
    found = np.inf
    for _ in range(_SWEEPS):
        for k, member in enumerate(members):
            others = [i for i in range(len(members)) if i != k]
            tied = [i for i, other in enumerate(others) if members[other] in spouses[member]]
            inverse = np.linalg.inv(scatter[np.ix_(others, others)])
            design = np.vstack([identity[list(parents[member])], inverse[tied] @ errors[others]])
            crossed = design @ covariance[member]
            fitted = np.linalg.solve(design @ covariance @ design.T + 1e-9 * np.eye(len(design)), crossed)
            count, shared = len(parents[member]), np.zeros(len(others))
            errors[k], shared[tied] = identity[member] - fitted[:count] @ design[:count], fitted[count:]
            scatter[k, others] = scatter[others, k] = shared
            scatter[k, k] = covariance[member, member] - fitted @ crossed + shared @ inverse @ shared
        misfit = np.trace(np.linalg.solve(scatter, errors @ covariance @ errors.T)) - len(members)
        last, found = found, np.linalg.slogdet(scatter)[1] + misfit
        if last - found < _TOLERANCE:
            break
    return float(found)
