"""Columns that say nothing new: copies, rounded copies and sums."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayescausal.data.cells import quoted
from bayescausal.data.limits import MIN_ROWS
from bayescausal.data.table import Column
from bayescausal.errors import DataError

_EXACT = 1e-10  # the share of variance that rounding in a saved file may leave unexplained
_SCREENED_ROWS = 5000
_ROUNDED = 0.03  # the share of variance that rounding to about half a standard deviation leaves unexplained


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
    sets = [numeric[pair] for pair in _correlated(numbers, _EXACT)] + _recodings(columns, values)
    fault = "are copies of each other, up to units or labels"
    if not sets and not copies_only:
        sets = [numeric[members] for members in collinear_sets(numbers)]
        fault = "are exactly collinear: one is a weighted sum of the others"
    listed = "; ".join(quoted([columns[position].name for position in members]) for members in sets)
    return f"Columns {listed} {fault}. Leave one {'of each set ' * (len(sets) > 1)}out." if sets else ""


def _correlated(numbers: np.ndarray, unexplained: float) -> np.ndarray:
    """Pairs of columns that leave at most this share of each other unexplained, on the rows where both are known."""
    known = (~np.isnan(numbers)).astype(float)
    centred = np.nan_to_num(numbers - np.nansum(numbers, axis=0) / np.maximum(known.sum(axis=0), 1))
    centred /= np.maximum(abs(centred).max(axis=0), np.finfo(float).tiny)
    counts, sums, raw_squares = known.T @ known, centred.T @ known, (centred**2).T @ known
    squares = raw_squares - sums**2 / np.maximum(counts, 1)
    products = centred.T @ centred - sums * sums.T / np.maximum(counts, 1)
    varies = squares > _EXACT * raw_squares
    close = products**2 >= (1 - unexplained) * squares * squares.T
    return np.argwhere(np.triu(close & varies & varies.T & (counts >= MIN_ROWS), 1))


def rounded_copies(columns: Sequence[Column], values: np.ndarray) -> dict[int, int]:
    """The position of each column that is another in other units, but for rounding, with that of the finer one."""
    measured = np.array([position for position, column in enumerate(columns) if not column.levels], int)
    sample = values[:: max(1, len(values) // _SCREENED_ROWS), measured]
    copies: dict[int, int] = {}
    for pair in measured[_correlated(sample, _ROUNDED)]:
        both = values[:, pair]
        both = both[~np.isnan(both).any(axis=1)]
        if not copies.keys() & {*pair} and _differ_by_rounding(*both[:: max(1, len(both) // _SCREENED_ROWS)].T):
            finer, coarser = sorted(pair.tolist(), key=lambda position: -len(np.unique(values[:, position])))
            copies[coarser] = finer
    return copies


def _differ_by_rounding(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether a line passes within the rounding of every row, and the rows scatter round it as rounding would.

    A cause that is set on a grid and has a precise effect scatters less, and any other noise leaves the band.
    """
    from scipy.optimize import minimize_scalar

    x, y = ((cells - cells.mean()) / cells.std() for cells in (first, second))
    slope = np.mean(x * y)
    scatter = np.var(y - slope * x)
    x_steps, y_steps = _rounding(first) / first.std(), _rounding(second) / second.std()

    def overshoot(tilt: float, margin: np.ndarray) -> float:
        residuals = y - (slope + tilt * np.sqrt(scatter)) * x
        return float((residuals - margin).max() - (residuals + margin).min())

    for steps in ([x_steps], [y_steps], [x_steps, y_steps]):
        if 1 / 2 < scatter / np.mean(np.sum(np.square(steps), axis=0) / 12) < 2:
            margin = 1.02 * np.sum(steps, axis=0) / 2  # the slack is for ties, and for a slope that is not quite 1
            if minimize_scalar(overshoot, bounds=(-2, 2), args=(margin,), method="bounded").fun <= 0:
                return True
    return False


def _rounding(cells: np.ndarray) -> np.ndarray:
    """Each cell's step: that of the column's lattice, or of its last significant digit if that is coarser."""
    powers = 10 ** np.floor(np.log10(np.where(cells == 0, np.finfo(float).tiny, abs(cells))))

    def lie_on(steps: np.ndarray | float) -> bool:
        multiples = cells / steps
        return bool(np.allclose(multiples, multiples.round(), rtol=2e-7, atol=0))  # single precision

    least_gap = np.diff(np.unique(cells)).min()
    lattices = [least_gap, *(10 ** np.floor(np.log10(least_gap)) / 10.0 ** np.arange(6))]
    lattice = next((step for step in lattices if lie_on(step)), least_gap)
    digits = next((digits for digits in range(7) if lie_on(powers / 10**digits)), np.inf)
    return np.maximum(lattice, powers / 10**digits)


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


def collinear_sets(numbers: np.ndarray) -> list[np.ndarray]:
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
