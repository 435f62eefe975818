"""Faults that would decide the graph by themselves: wild values and redundant columns."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayescausal.data.cells import quoted
from bayescausal.data.limits import MIN_ROWS
from bayescausal.data.table import Column
from bayescausal.errors import DataError

_WILD_SURPRISE = np.log(10_000)  # an honest tail leaves such a gap about once in this many columns
_TAIL_ROWS = 30
_MISSING_CODES = [10.0**digits - 1 for digits in range(2, 10)]
_EXACT = 1e-10  # the share of variance that rounding in a saved file may leave unexplained
_SCREENED_ROWS = 5000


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
    for extreme in observed[[0, -1]]:
        if abs(extreme) in _MISSING_CODES:
            most += (observed == extreme).sum()
    logs = np.log(distances[: most + _TAIL_ROWS + 1])
    gaps = -np.diff(logs[: max(0, min(most + 1, len(distances) - 5))])
    for last in np.flatnonzero(gaps > _WILD_SURPRISE / 4)[::-1]:
        tail = logs[last + 1 :][: min(_TAIL_ROWS, max(5, len(distances) // 3))]
        if gaps[last] > _WILD_SURPRISE * np.mean(tail[:-1] - tail[-1]):
            return np.flatnonzero(abs(numbers - centre) >= distances[last])
    return np.empty(0, int)


def refuse_redundant_columns(columns: Sequence[Column], values: np.ndarray, copies_only: bool) -> None:
    sample = values[:: max(1, len(values) // _SCREENED_ROWS)]
    problem = _redundancy(columns, sample, copies_only)
    if problem and len(sample) < len(values):
        problem = _redundancy(columns, values, copies_only)
    if problem:
        raise DataError(problem)


def _redundancy(columns: Sequence[Column], values: np.ndarray, copies_only: bool) -> str:
    numeric = np.array([position for position, column in enumerate(columns) if column.kind != "categorical"], int)
    numbers = values[:, numeric]
    for place, position in enumerate(numeric):
        column = columns[position]
        if column.kind == "ordinal" and not any(isinstance(level, str) for level in column.levels):
            numbers[:, place] = column.decode(numbers[:, place])
    sets = [numeric[pair] for pair in _copies(numbers)] + _recodings(columns, values)
    fault = "are copies of each other, up to units or labels"
    if not sets and not copies_only:
        sets = [numeric[members] for members in _collinear_sets(numbers)]
        fault = "are exactly collinear: one is a weighted sum of the others"
    listed = "; ".join(quoted([columns[position].name for position in members]) for members in sets)
    return f"Columns {listed} {fault}. Leave one {'of each set ' * (len(sets) > 1)}out." if sets else ""


def _copies(numbers: np.ndarray) -> np.ndarray:
    """Pairs of columns that are perfectly correlated on the rows where both are known."""
    known = (~np.isnan(numbers)).astype(float)
    centred = np.nan_to_num(numbers - np.nansum(numbers, axis=0) / np.maximum(known.sum(axis=0), 1))
    centred /= np.maximum(abs(centred).max(axis=0), np.finfo(float).tiny)
    counts, sums, raw_squares = known.T @ known, centred.T @ known, (centred**2).T @ known
    squares = raw_squares - sums**2 / np.maximum(counts, 1)
    products = centred.T @ centred - sums * sums.T / np.maximum(counts, 1)
    varies = squares > _EXACT * raw_squares
    perfect = products**2 >= (1 - _EXACT) * squares * squares.T
    return np.argwhere(np.triu(perfect & varies & varies.T & (counts >= MIN_ROWS), 1))


def _recodings(columns: Sequence[Column], values: np.ndarray) -> list[np.ndarray]:
    """Pairs in which one column holds the other's categories under other labels."""
    pairs = []
    for first, second in combinations([position for position, column in enumerate(columns) if column.levels], 2):
        count = len(columns[first].levels)
        if count == len(columns[second].levels) and "categorical" in (columns[first].kind, columns[second].kind):
            both = values[:, first] * count + values[:, second]
            both = both[~np.isnan(both)]
            cells = np.unique(both)
            if len(both) >= 2 * count and len(cells) == len(set(cells // count)) == len(set(cells % count)) == count:
                pairs.append(np.array([first, second]))
    return pairs


def _collinear_sets(numbers: np.ndarray) -> list[np.ndarray]:
    """For each column that the earlier ones determine on the complete rows: those that it needs, and itself."""
    complete = numbers[~np.isnan(numbers).any(axis=1)]
    if len(complete) < MIN_ROWS:
        return []
    varying = np.flatnonzero(np.ptp(complete, axis=0) > 0)
    centred = complete[:, varying] - complete[:, varying].mean(axis=0)
    centred /= abs(centred).max(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    correlations = centred.T @ centred
    basis: list[int] = []
    sets = []
    for column in range(len(varying)):
        weights = np.linalg.solve(correlations[np.ix_(basis, basis)], correlations[basis, column])
        if 1 - weights @ correlations[basis, column] > _EXACT:
            basis.append(column)
            continue
        needed = np.array(basis)[abs(weights) > 10 * np.sqrt(_EXACT)]
        if len(needed) < len(complete) / 4:  # with few rows, enough columns add up to anything
            sets.append(varying[[*needed, column]])
    return sets
