"""The evidence for a pair's dependence of any smooth kind, from a log-linear model of its table of bins.

The margins are free. The interaction is a sum of products of polynomials in the normal scores, whose first term is the
Gaussian copula's and whose others are shrunk.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from bayescausal.priors import defaults

_BINS, _REACH = 14, 2.0  # evenly in normal scores
_WEAK = 4.0  # nats, up to which a quadratic approximation will do


class Binned(NamedTuple):
    codes: np.ndarray  # of the rows
    functions: np.ndarray  # (bins, functions), orthonormal and centred
    degrees: np.ndarray
    is_whole: bool  # whether each value has a bin of its own


def normal_scores(masses: np.ndarray) -> np.ndarray:
    """The mean of a standard Normal over each of these adjacent shares."""
    edges = ndtri(np.r_[0, np.cumsum(masses)[:-1] / masses.sum(), 1])
    return -np.diff(np.exp(-(edges**2) / 2)) / np.sqrt(2 * np.pi) * masses.sum() / masses


def binned(values: np.ndarray, weight: np.ndarray, is_ordered: bool) -> Binned:
    codes = np.unique(values, return_inverse=True)[1]
    masses = np.bincount(codes, weight)
    if not (is_whole := len(masses) <= _BINS) and is_ordered:
        middles = (np.cumsum(masses) - masses / 2) / masses.sum()
        codes = np.unique(np.searchsorted(ndtr(np.linspace(-_REACH, _REACH, _BINS - 1)), middles), return_inverse=True)[
            1
        ][codes]
    elif not is_whole:  # the rarest levels share a bin
        codes = np.minimum(np.argsort(np.argsort(-masses, kind="stable")), _BINS - 1)[codes]
    masses = np.bincount(codes, weight)
    count, root = len(masses), np.sqrt(masses / masses.sum())[:, None]
    if is_ordered:
        degrees = np.arange(1, min(defaults.COPULA_DEGREE + 1, count))
        powers = np.vander(normal_scores(masses), len(degrees) + 1, increasing=True)
    else:
        degrees, powers = np.ones(count - 1, int), np.c_[np.ones(count), np.eye(count)[:, 1:]]
    return Binned(codes.astype(np.int8), np.linalg.qr(root * powers)[0][:, 1:] / root, degrees, is_whole)


def pair_gains(first: Binned, second: Binned, weight: np.ndarray) -> tuple[float, float]:
    """Log Bayes factors against independence: with the Gaussian term alone, and with all."""
    shape = len(first.functions), len(second.functions)
    counts = np.bincount(first.codes.astype(int) * shape[1] + second.codes, weight, shape[0] * shape[1])
    terms, order = np.kron(first.functions, second.functions), np.add.outer(first.degrees, second.degrees).ravel() - 2
    plain = [width * (order == 0) for width in defaults.COPULA_LINES]
    bent = [
        line + (order > 0) * size * defaults.COPULA_FADING ** (order - 1)
        for line in plain
        for size in defaults.COPULA_BENDS
    ]
    widths, total = np.array(plain + bent), counts.sum()
    signal = total * widths**2
    gains = ((counts @ terms) ** 2 / total * signal / (1 + signal) - np.log1p(signal)).sum(1) / 2
    if gains.max() > _WEAK:
        table = counts.reshape(shape)
        independent = np.outer(table.sum(1), table.sum(0)).ravel() / total + 1e-9
        margins = np.c_[np.repeat(np.eye(shape[0]), shape[1], 0), np.tile(np.eye(shape[1]), (shape[0], 1))[:, 1:]]
        none, *others = (_log_evidence(counts, independent, margins, terms, own) for own in (0 * order, *widths))
        gains = np.array(others) - none
    parts = gains[: len(plain)], gains[len(plain) :]
    straight, flexible = (float(np.logaddexp.reduce(part) - np.log(len(part))) for part in parts)
    return straight, flexible


def _log_evidence(
    counts: np.ndarray, base: np.ndarray, margins: np.ndarray, terms: np.ndarray, widths: np.ndarray
) -> float:
    """Of Poisson counts, by Newton's method and Laplace's approximation, up to a constant."""
    design = np.c_[margins, (terms * widths)[:, widths > 0]]
    precision = np.r_[np.full(margins.shape[1], 1e-4), np.ones(np.count_nonzero(widths))]

    def height(point: np.ndarray) -> float:
        return counts @ (logs := design @ point) - base @ np.exp(np.minimum(logs, 50)) - precision @ point**2 / 2

    point = np.zeros(len(precision))
    value = height(point)
    for _ in range(60):
        means = base * np.exp(design @ point)
        curvature, gradient = (
            design.T * means @ design + np.diag(precision),
            (counts - means) @ design - precision * point,
        )
        step = np.linalg.solve(curvature, gradient)
        if step @ gradient < 1e-3:
            break
        while (higher := height(point + step)) < value - 1e-6:
            step /= 2
        point, value = point + step, higher
    return value - np.linalg.slogdet(curvature)[1] / 2
