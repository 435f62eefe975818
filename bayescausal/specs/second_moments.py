"""A unit as a linear Gaussian model, fitted to a covariance matrix with its hidden variables integrated out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayescausal.data.table import Column
from bayescausal.graphs.units import Unit

_LEAST_VARIANCE = 1e-10


class PathFit(NamedTuple):
    """The equations are the members' and then the hidden variables', which are also the last of the regressors."""

    discrepancy: float  # minus twice the log likelihood of a row, without its constants
    slopes: np.ndarray  # [equation, regressor]
    variances: np.ndarray  # of the errors; 1 for a hidden variable
    spreads: np.ndarray  # of the hidden variables


def fit_paths(
    unit: Unit,
    covariance: np.ndarray,
    columns: Sequence[Column],
    places: Callable[[int], Sequence[int]] = lambda column: [column],
    rows: float = np.inf,
    starts: int = 1,
) -> PathFit:
    """`places` gives a column's rows in `covariance`, in which a noisy column is standardised.

    A weak prior, which counts as one of that many `rows`, settles what the covariances leave open.
    """
    from scipy.optimize import minimize

    (parents, causes), size = unit.layers(), len(covariance)
    own = [place for member in parents for place in places(member)] + list(range(size, size + len(causes)))
    free = np.zeros((size + len(causes),) * 2, bool)
    for effects, sources in [*((places(j), each) for j, each in parents.items()), *(
        ([size + k], cause.parents) for k, cause in enumerate(causes)
    )]:  # fmt: skip
        free[np.ix_(effects, np.array([place for j in sources for place in places(j)], int))] = True
    for k, cause in enumerate(causes, size):
        free[[*(place for j in cause.children for place in places(j)), *(size + h for h in cause.below)], k] = True
    fixed = np.r_[np.full(size, np.nan), np.zeros(len(causes))]
    for member in unit.noisy:
        fixed[list(places(member))] = np.log1p(-(columns[member].reliability or 0))
    free, fixed, identity = free[own], fixed[own], np.eye(len(free))[own]
    is_open = np.isnan(fixed)

    def fitted(point: np.ndarray) -> tuple[PathFit, np.ndarray]:
        contrast, log_variances = identity.copy(), fixed.copy()
        contrast[free] -= point[: free.sum()]
        log_variances[is_open] = point[free.sum() :]
        weighted = contrast * np.exp(-log_variances)[:, None]
        precision = contrast.T @ weighted
        doubt = np.linalg.inv(precision[size:, size:])
        expected = np.vstack([np.eye(size), -doubt @ precision[size:, :size]])
        moments = expected @ covariance @ expected.T
        moments[size:, size:] += doubt
        by_contrast, squares = 2 * weighted @ moments, (weighted @ moments * contrast).sum(1)
        by_contrast[:, own] -= 2 * np.linalg.pinv(contrast[:, own]).T  # a loop's Jacobian
        value = log_variances.sum() + squares.sum() - len(causes) - np.linalg.slogdet(doubt)[1]
        value -= 2 * np.linalg.slogdet(contrast[:, own])[1]
        fit = PathFit(float(value), identity - contrast, np.exp(log_variances), np.sqrt(moments.diagonal()[size:]))
        return fit, np.r_[-by_contrast[free], (1 - squares)[is_open]]

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        fit, gradient = fitted(point)
        return fit.discrepancy + point @ point / rows, gradient + 2 * point / rows

    first, rng = _first_slopes(covariance, own, free), np.random.default_rng(0)
    bounds = [(None, None)] * free.sum() + [(np.log(_LEAST_VARIANCE), 10)] * is_open.sum()
    points = (
        np.r_[first[free] * (1 - k / starts) + rng.normal(0, 0.3 * (k > 0), free.sum()), np.full(is_open.sum(), -0.7)]
        for k in range(starts)
    )
    found = (minimize(objective, point, jac=True, bounds=bounds, tol=max(1e-12, 1e-5 / rows)) for point in points)
    best = fitted(min(found, key=lambda each: each.fun).x)[0]
    signs = np.ones(size + len(causes))
    for k in np.argsort([not cause.children for cause in causes], kind="stable").tolist() * 2:
        anchor = places(causes[k].children[0])[0] if causes[k].children else size + causes[k].below[0]
        signs[size + k] = np.copysign(1, signs[anchor] * best.slopes[own.index(anchor), size + k])
    return best._replace(slopes=best.slopes * np.outer(signs[own], signs))


def _first_slopes(covariance: np.ndarray, own: list[int], free: np.ndarray) -> np.ndarray:
    """Each hidden variable begins as the principal component of what the wider ones before it leave."""
    size, slopes = len(covariance), 0.1 * free
    members = np.array([place for place in own if place < size])
    left = covariance[np.ix_(members, members)].copy()
    for k in size + np.argsort(-free[: len(members), size:].sum(0), kind="stable"):
        if len(children := np.flatnonzero(free[: len(members), k])):
            sizes, axes = np.linalg.eigh(left[np.ix_(children, children)])
            slopes[children, k] = 0.7 * np.sqrt(sizes[-1]) * axes[:, -1] + 1e-3
            left -= np.outer(slopes[: len(members), k], slopes[: len(members), k])
    return slopes
