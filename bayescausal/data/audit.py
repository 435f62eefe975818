"""Wild values: the few cells that lie far beyond all others, for no reason that the table shows."""

import numpy as np
import pandas as pd

from bayescausal.data.cells import as_numbers

_WILD_SURPRISE = np.log(10_000)  # an honest tail leaves such a gap about once in this many columns
_TAIL_ROWS = 30
_CHANCE_EXPLANATIONS = 0.1  # how often a slip may be kept by chance; generous, since losing real data is worse


def wild_rows(numbers: np.ndarray) -> np.ndarray:
    """The few rows that lie beyond a gap far too wide for the tail that leads up to it.

    Under a power-law tail, the log ratio of neighbouring extremes is at most exponential with the mean that
    Hill's estimator gives. So a heavy tail earns a wide allowance, and the least is a factor of ten.
    """
    observed = np.sort(numbers[~np.isnan(numbers)])
    centre = observed[len(observed) // 2]
    distances = np.sort(abs(observed - centre), kind="stable")[::-1]
    distances = distances[distances > 0]
    most = max(2, len(observed) // 100)
    logs = np.log(distances[: most + _TAIL_ROWS + 1])
    gaps = -np.diff(logs[: max(0, min(most + 1, len(distances) - 5))])
    for last in np.flatnonzero(gaps > _WILD_SURPRISE / 4)[::-1]:
        tail = logs[last + 1 :][: min(_TAIL_ROWS, max(5, len(distances) // 3))]
        if gaps[last] > _WILD_SURPRISE * np.mean(tail[:-1] - tail[-1]):
            return np.flatnonzero(abs(numbers - centre) >= distances[last])
    return np.empty(0, int)


def explaining_column(rows: np.ndarray, others: pd.DataFrame, lags: int) -> str | None:
    """Another column in which these rows, or those up to `lags` away, are unusual too."""
    from scipy.special import gammaincc

    for name, cells in others.items():
        numbers = _comparable(cells)
        places = np.clip(rows + np.arange(-lags, lags + 1)[:, None], 0, len(cells) - 1)
        shares = _label_shares(cells, places) if numbers is None else _tail_shares(numbers, places)
        by_chance = gammaincc(len(rows), -np.log(shares).sum(axis=1)).min()  # Fisher's method
        are_the_extremes = shares.max(axis=1).min() <= 2 * len(rows) / len(cells)
        if by_chance * len(shares) * others.shape[1] < _CHANCE_EXPLANATIONS or are_the_extremes:
            return str(name)
    return None


def _comparable(cells: pd.Series) -> np.ndarray | None:
    if cells.dtype.kind in "iufb":
        return cells.to_numpy(float, na_value=np.nan)
    return as_numbers(cells.astype(str).mask(cells.isna()))


def _tail_shares(numbers: np.ndarray, places: np.ndarray) -> np.ndarray:
    """At each place, the share of rows that are as low; as high; as far out; or as near zero, as a divisor may be."""
    low, high, small = (
        np.where(np.isnan(view[places]), 1, np.searchsorted(np.sort(view), view[places], side="right") / len(view))
        for view in (numbers, -numbers, abs(numbers))
    )
    return np.vstack([low, high, np.minimum(2 * np.minimum(low, high), 1), small])


def _label_shares(cells: pd.Series, places: np.ndarray) -> np.ndarray:
    """At each place, the share of its label if another of the places has it too, and else of all labels as rare."""
    codes = pd.factorize(cells.astype(str), use_na_sentinel=False)[0]
    counts = np.bincount(codes)
    is_shared = np.array([np.bincount(own)[own] > 1 for own in codes[places]])
    ordered = np.sort(counts)
    as_rare = ordered.cumsum()[np.searchsorted(ordered, counts[codes[places]], side="right") - 1]
    return np.where(is_shared, counts[codes[places]], as_rare) / len(cells)
