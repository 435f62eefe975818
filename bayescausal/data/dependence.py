"""What a row is worth when rows are not independent: serial dependence and repeats."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayescausal.data.clusters import cluster_share, likeness
from bayescausal.data.table import Column, Table

MAX_SERIAL_ROWS = 50_000  # autocorrelations are measured on this many consecutive rows
_NEGLIGIBLE_FACTOR = 1.1
_COARSE_TIE_SHARE = 0.01  # a column in which more pairs of rows tie is as good as discrete
_MIN_RUN = 5  # shorter runs of a sort key are a trend rather than blocks
_TREND_ROWS = 20
_STEPS_PER_COLUMN = 10, 30  # with fewer, some sum could rise by chance; more only slow the test
_AUTOCORRELATION_AFTER_TREND = 0.25


def independent_share(
    columns: Sequence[Column],
    values: np.ndarray,
    blocks: np.ndarray,
    order: np.ndarray | None,
    sort_keys: Sequence[np.ndarray],
    notes: list[str],
) -> float:
    """The effective number of rows over the actual number.

    `order` lists the rows block by block and in time, and is None if lags already model the serial dependence.
    `sort_keys` are other columns that the file may be sorted by.
    """
    share, is_first = _repeats(columns, values)
    if share < 1:
        notes.append(
            f"{(~is_first).sum():,} rows repeat earlier ones, far more than chance allows, "
            f"so each row counts as {share:.2g} of an independent one."
        )
    if order is None:
        return share
    rows = order[is_first[order]][:MAX_SERIAL_ROWS]
    factor, pair = _serial_factor(values[rows], blocks[rows], [key[rows] for key in sort_keys])
    if factor < _NEGLIGIBLE_FACTOR:
        return share
    notes.append(
        f"Neighbouring rows resemble each other, most in {columns[pair[0]].name!r} and {columns[pair[1]].name!r}, so "
        f"each row counts as {1 / factor:.2g} of an independent one. If the rows are a time series, use `lags`."
    )
    return share / factor


def residual_share(table: Table, residuals: np.ndarray, at: np.ndarray | slice) -> float:
    """What a row is worth to a regression that leaves these two columns of residuals `at` the table's rows, in order.

    The table's own figure is that of its most dependent pair of columns, which may have no bearing on this one.
    """
    if table.clusters is not None:
        return cluster_share(table.clusters, *likeness(residuals, table.clusters[at]))
    if table.independent_share == 1 or not table.in_order:
        return table.independent_share
    described, groups = [Column(name, "continuous") for name in ("first", "second")], table.groups[at]
    own = independent_share(described, residuals, groups, np.argsort(groups, kind="stable"), [], [])
    return max(table.independent_share, own)


def _repeats(columns: Sequence[Column], values: np.ndarray) -> tuple[float, np.ndarray]:
    """Kish's effective share if rows repeat beyond chance, and which rows are not such repeats."""
    is_first = np.ones(len(values), bool)
    continuous = [position for position, column in enumerate(columns) if column.kind == "continuous"]
    if not continuous or len(columns) < 2:
        return 1.0, is_first
    codes = [_scrambled(values[:, position], position) for position in continuous]
    if len(pd.unique(np.sum(codes, axis=0))) == len(values):
        return 1.0, is_first
    # Only a finely measured value makes a match a surprise.
    finest = continuous[int(np.argmax([len(pd.unique(code)) for code in codes]))]
    rows = np.flatnonzero(~np.isnan(values[:, finest]) & (values[:, finest] != columns[finest].atom))
    hashes = np.sum([_scrambled(values[rows, position], position) for position in range(len(columns))], axis=0)
    repeats, pairs = _equal_pairs(hashes), len(rows) * (len(rows) - 1) / 2
    share = len(values) / (len(values) + 2 * repeats)
    ties = _equal_pairs(values[rows, finest])
    # Coarse columns that move in step repeat whole rows without the near misses that are counted below.
    in_step = repeats < ties < 10 * repeats or len(np.unique(hashes)) < 20
    is_coarse = in_step and ties > _COARSE_TIE_SHARE * pairs
    if is_coarse or share > 1 / _NEGLIGIBLE_FACTOR:
        return 1.0, is_first
    # Rows that differ in one column alone show how crowded the table is, whatever ties the columns together.
    chance = 0.0
    for position in range(len(columns)):
        code = _scrambled(values[rows, position], position)
        ties = _equal_pairs(code)
        chance += (_equal_pairs(hashes - code) - repeats) * (ties - repeats) / (pairs - ties + 1)
    if repeats < 5 * chance + 5:
        return 1.0, is_first
    is_first[rows] = False
    is_first[rows[np.unique(hashes, return_index=True)[1]]] = True
    return float(share), is_first


def _scrambled(cells: np.ndarray, position: int) -> np.ndarray:
    """Hashes whose sum over the columns is a hash of the row."""
    return pd.util.hash_array(cells + 0.0) * np.uint64(2 * position + 1)


def _equal_pairs(codes: np.ndarray) -> float:
    counts = np.unique(codes, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / 2)


def _serial_factor(values: np.ndarray, blocks: np.ndarray, sort_keys: list[np.ndarray]) -> tuple[float, list[int]]:
    """The largest, over pairs of columns, of Bartlett's factor 1 + 2 sum_k r_i(k) r_j(k), and that pair."""
    count = len(values)
    ranks = pd.DataFrame(values).rank().to_numpy()
    starts = np.diff(blocks, prepend=-1) != 0
    beyond_chance = (2 + np.sqrt(2 * np.log(values.shape[1] + 1))) / np.sqrt(count)
    if (abs(_first_autocorrelation(ranks, starts)) > beyond_chance).sum() < 2:
        return 1.0, []
    starts, is_key, has_trend = _sorting([*values.T, *sort_keys], starts)
    serial = (abs(_first_autocorrelation(ranks, starts)) > beyond_chance) & ~is_key[: values.shape[1]]
    # Sorting adds a smooth trend to independent noise, whereas a series wanders round its trend.
    if has_trend or _is_sorted_by_a_total(values, starts):
        pieces = starts | (np.arange(count) % _TREND_ROWS == 0)
        left = _first_autocorrelation(_detrended(ranks, pieces), pieces)
        serial &= left > _AUTOCORRELATION_AFTER_TREND + beyond_chance / 2
        serial |= is_key[: values.shape[1]] & (serial.sum() > 1)
    # A few rare values that happen to be neighbours are no evidence.
    serial &= (abs(values - np.nanmedian(values, axis=0)) > 0).sum(axis=0) >= 10
    if serial.sum() < 2:
        return 1.0, []
    spectrum = np.fft.rfft(_centred(ranks[:, serial], starts), 2 * count, axis=0)
    covariances = np.fft.irfft(abs(spectrum) ** 2, axis=0)[: count // 2]
    correlations = covariances[1:] / np.maximum(covariances[0], 1e-9)
    correlations *= np.logical_and.accumulate(abs(correlations) > 2 / np.sqrt(count))
    factors = 1 + 2 * np.triu(correlations.T @ correlations, 1)
    pair = np.unravel_index(factors.argmax(), factors.shape)
    return float(factors[pair]), np.flatnonzero(serial)[list(pair)].tolist()


def _sorting(candidates: list[np.ndarray], starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Where the blocks that sorting made start, which columns it used, and whether it left trends in the blocks."""
    is_key, ties_start, has_trend = np.zeros(len(candidates), bool), starts, False
    steps = np.nan_to_num(np.diff(candidates, axis=1))
    while True:
        within = steps[:, ~ties_start[1:]]
        rises, falls = (within > 0).sum(axis=1), (within < 0).sum(axis=1)
        # In long blocks even one step is telling; among short ties, a few steps may agree by chance.
        least = 1 if ties_start.mean() < 1 / _MIN_RUN else 8
        changes = np.where((np.minimum(rises, falls) == 0) & (rises + falls >= least), rises + falls, np.inf)
        if np.isinf(changes).all():
            return starts, is_key, has_trend
        key = changes.argmin()
        is_key[key] = True
        ties_start = ties_start | np.append(True, steps[key] != 0)
        if ties_start.mean() < 1 / _MIN_RUN:
            starts = ties_start
        else:
            has_trend = True


def _is_sorted_by_a_total(values: np.ndarray, starts: np.ndarray) -> bool:
    """Whether some weighted sum of the columns never falls from one row to the next."""
    from scipy.optimize import linprog

    steps = np.diff(values / (np.nanstd(values, axis=0) + 1e-300), axis=0)[~starts[1:]]
    steps = steps[~np.isnan(steps).any(1)][: _STEPS_PER_COLUMN[1] * values.shape[1]]
    if len(steps) < _STEPS_PER_COLUMN[0] * values.shape[1]:
        return False
    rises = {"A_ub": -steps, "b_ub": np.zeros(len(steps)), "A_eq": steps.sum(0)[None], "b_eq": [1]}
    found = linprog(np.zeros(values.shape[1]), **rises, bounds=(None, None))
    return found.success and (steps @ found.x > 1e-9).mean() > 1 / _MIN_RUN


def _centred(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Deviations from the mean of each block; zero where missing."""
    return np.nan_to_num(values - _block_sums(np.nan_to_num(values), starts) / _known_in_block(values, starts))


def _detrended(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    time = _centred(np.where(np.isnan(values), np.nan, np.arange(len(values))[:, None]), starts)
    centred = _centred(values, starts)
    return centred - time * _block_sums(time * centred, starts) / np.maximum(_block_sums(time**2, starts), 1e-9)


def _block_sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values, np.flatnonzero(starts))[np.cumsum(starts) - 1]


def _known_in_block(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.maximum(_block_sums(1.0 - np.isnan(values), starts), 1)


def _first_autocorrelation(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    centred = _centred(values, starts)
    squares = centred**2
    bias = (squares / _known_in_block(values, starts)).sum(axis=0)  # centring makes neighbours disagree
    products = (centred[1:] * centred[:-1])[~starts[1:]].sum(axis=0)
    return (products + bias) / np.maximum(squares.sum(axis=0), 1e-9)
