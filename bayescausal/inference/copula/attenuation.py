"""Correlations among the values behind noisy or coarse records.

A record of reliability r keeps the root of r of each correlation, so it does not screen its value's causes off from
its effects. A scale's levels keep the variance of their normal scores.
"""

import numpy as np

_MOST_TAKEN = 0.95  # of the variance that any contrast of the columns has
_LINK_WIDTH, _LINK_SHARE = 0.3, 0.5  # the prior of a partial correlation, and that it is not zero
_LOST_SHARES = (0.5, 0.75, 1.0, 1.25)  # of what the levels lose, which is exact only for weak links among Gaussians
_LEAST_KEPT = 0.75  # three even levels keep 0.79. A larger correction is too rough, and made sure arrows backwards.
_CLEARLY = 1.0  # nats. Where nothing shows which of the two acts, the record is taken to.


def behind(correlation: np.ndarray, reliabilities: np.ndarray) -> np.ndarray:
    """The covariance of the true values. The errors shrink where the sample leaves no room for them."""
    errors = np.sqrt(1 - reliabilities)
    most = np.linalg.eigvalsh(np.linalg.inv(correlation) * np.outer(errors, errors))[-1]
    return correlation - np.diag(errors**2) * _MOST_TAKEN / max(most, _MOST_TAKEN)


def precision_shares(correlation: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For each column, the share of its record's residual variance that is its true value's.

    A partial correlation of two true values is worth the product of theirs in rows.
    """
    precision = np.linalg.inv(true)
    return precision.diagonal() / (precision @ correlation * precision).sum(1)


def sparsest(correlation: np.ndarray, stated: np.ndarray, coarse: dict[int, float], rows: float) -> np.ndarray:
    """The reliabilities, with those of the coarse columns whose values screen off more links than their records do."""

    def log_evidence(reliabilities: np.ndarray, column: int) -> float:
        true = behind(correlation, reliabilities)
        precision, shares = np.linalg.inv(true), precision_shares(correlation, true)
        squares = precision**2 / np.outer(precision.diagonal(), precision.diagonal())
        noise = 1 / (rows * np.outer(shares, shares))
        widening = 1 + _LINK_WIDTH**2 / noise
        if_none = np.log(widening) / 2 - squares / noise * (1 - 1 / widening) / 2  # against a link
        pairs = np.logaddexp(np.log(_LINK_SHARE), np.log1p(-_LINK_SHARE) + if_none)
        return float(np.triu(np.delete(np.delete(pairs, column, 0), column, 1), 1).sum())

    found = stated.copy()
    for column, kept in coarse.items():
        if kept < _LEAST_KEPT:
            continue
        trials = [np.where(np.arange(len(found)) == column, 1 - share * (1 - kept), stated) for share in _LOST_SHARES]
        evidences = [log_evidence(trial, column) for trial in trials]
        if np.logaddexp.reduce(evidences) - np.log(len(trials)) > log_evidence(stated, column) + _CLEARLY:
            found[column] = trials[np.argmax(evidences)][column]
    return found
