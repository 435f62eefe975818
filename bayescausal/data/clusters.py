"""Rows that share unseen circumstances, and what each of them is then worth."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import fdtrc

from bayescausal.data.regimes import label_codes
from bayescausal.errors import DataError

_FEW_CLUSTERS = 20  # with fewer, their spread is itself poorly known
_TESTED_ROWS = 20_000
_FEWEST_WORDS, _FEWEST_NUMBERS = 5, 20  # distinct labels; a few whole numbers are more often a measure
_FALSE_ALARM, _LEAST_LIKENESS, _NOTABLE_SHARE = 1e-4, 0.02, 0.8


def cluster_codes(cells: pd.Series, notes: list[str]) -> np.ndarray:
    codes, labels = label_codes(cells)
    codes = np.unique(codes, return_inverse=True)[1]
    if (count := codes.max() + 1) < 3:
        found = f"one cluster, {labels[0]!r}" if count == 1 else "two clusters"
        raise DataError(
            f"Column {cells.name!r} has only {found}, so nothing shows how much clusters differ. "
            "At least 3 are needed. Leave out `clusters` to speak of these alone."
        )
    few = " With so few, intervals are wide and only roughly right." * bool(count < _FEW_CLUSTERS)
    notes.append(
        f"The rows form {count:,} clusters by {cells.name!r}, and only the clusters count as independent.{few}"
    )
    return codes


def cluster_sums(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Along the first axis."""
    return csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters))))) @ values


def _variance_ratio(values: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, int, float]:
    """Each column's F statistic, the number of clusters, and their size as the analysis of variance counts it."""
    centred, sizes = np.nan_to_num(values - np.nanmean(values, 0)), np.bincount(clusters)
    rows, count = len(clusters), int(np.count_nonzero(sizes))
    between = (cluster_sums(centred, clusters) ** 2).T @ (1 / np.maximum(sizes, 1))
    total = (centred**2).sum(0)
    within = np.maximum(total - between, 1e-12 * total + 1e-300) / max(rows - count, 1)
    return between / max(count - 1, 1) / within, count, (rows - sizes @ sizes / rows) / max(count - 1, 1)


def likeness(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Each column's correlation between two rows of one cluster."""
    ratio, _, size = _variance_ratio(values, clusters)
    return np.clip((ratio - 1) / np.maximum(ratio + size - 1, 1e-12), 0, 1)


def _scores_and_errors(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns' centred ranks, and what a regression on all the others leaves of each."""
    scores = np.nan_to_num(pd.DataFrame(values).rank(pct=True).to_numpy() - 0.5)
    scores -= scores.mean(0)
    return scores, scores @ np.linalg.inv(scores.T @ scores + np.eye(values.shape[1]) / 12)


def column_likeness(values: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Alone or given the other columns, whichever is greater: a link may be tested either way."""
    return np.max([likeness(each, clusters) for each in _scores_and_errors(values)], 0)


def cluster_share(clusters: np.ndarray, first: float, second: float) -> float:
    """What a row is worth to the slope between two columns with these likenesses (Moulton's factor)."""
    sizes = np.bincount(clusters)
    return float(1 / (1 + (sizes @ sizes / len(clusters) - 1) * first * second))


def least_share(clusters: np.ndarray, likenesses: np.ndarray) -> float:
    return cluster_share(clusters, *np.sort(np.r_[likenesses, likenesses.min()])[-2:])


def suspected_clusters(labels: Mapping[str, pd.Series], names: list[str], values: np.ndarray) -> list[str]:
    """A note for the column of labels, if any, whose rows' errors are alike by the most."""
    found, values = [], values[:_TESTED_ROWS]
    errors = _scores_and_errors(values)[1]
    for name, cells in labels.items():
        codes, distinct = pd.factorize(cells.iloc[:_TESTED_ROWS], sort=cells.dtype.kind in "iuf", use_na_sentinel=False)
        is_number = cells.dtype.kind in "iuf"
        if not (_FEWEST_NUMBERS if is_number else _FEWEST_WORDS) <= len(distinct) <= len(codes) / 2:
            continue
        others = [j for j, each in enumerate(names) if each != name]
        if len(others) < 2 or (is_number and (distinct.dropna() % 1 != 0).any()):
            continue
        own = errors[:, others]
        if is_number:  # a smooth trend is what a measure such as age would leave
            trend = np.polynomial.legendre.legvander(2 * codes / codes.max() - 1, 5)
            own = own - trend @ np.linalg.lstsq(trend, own)[0]
        ratio, count, _ = _variance_ratio(own, codes)
        alike = likeness(own, codes)
        is_real = (fdtrc(count - 1, len(codes) - count, ratio) < _FALSE_ALARM / len(others)) & (alike > _LEAST_LIKENESS)
        if (share := least_share(codes, alike * is_real)) < _NOTABLE_SHARE:
            found.append((share, name))
    return [
        f"Rows with the same {name!r} have errors that are alike, so intervals may be too narrow and links too sure. "
        f"If they share circumstances, give clusters={name!r}."
        for _, name in sorted(found)[:1]
    ]
