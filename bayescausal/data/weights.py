"""Rows that stand for more than themselves: sampling weights, and counts of identical rows."""

import numpy as np
import pandas as pd

from bayescausal.data.cells import DecimalMark, as_numbers, row_name
from bayescausal.data.limits import MAX_COUNTED_ROWS, check_limit
from bayescausal.errors import DataError

# Types, gaps and tests of fit go by the rows, so counts are spelt out up to about this many, and weights do the rest.
_SPELT_OUT = 20_000


def amounts(cells: pd.Series, keyword: str, decimal: DecimalMark | None, has_data: np.ndarray) -> np.ndarray:
    """A column of weights or counts, checked. It is zero in the rows that hold no data."""
    is_numeric = cells.dtype.kind in "iufb"
    numbers = cells.to_numpy(float, na_value=np.nan) if is_numeric else as_numbers(cells, decimal)
    if numbers is None:
        raise DataError(f"Column {cells.name!r} gives the {keyword}, so it must hold only numbers. Correct its cells.")
    numbers = np.where(has_data, numbers, 0)
    faults = {"is empty": np.isnan(numbers), "is negative": numbers < 0, "is infinite": np.isinf(numbers)}
    if keyword == "counts":
        faults["is not a whole number"] = np.nan_to_num(numbers, posinf=0, neginf=0) % 1 != 0
    for fault, is_wrong in faults.items():
        if is_wrong.any():
            remedy = "Sampling weights go in `weights`." if "whole" in fault else "Correct it, or remove the row."
            row = row_name(cells.index[is_wrong.argmax()])
            raise DataError(f"Column {cells.name!r} gives the {keyword}, but it {fault} in {row}. {remedy}")
    if not numbers.any():
        raise DataError(f"Column {cells.name!r} gives the {keyword}, and they are all zero, so no row is left.")
    return numbers


def copies_of(counts: np.ndarray) -> np.ndarray:
    """How many rows to make of each, so that they share its count about equally with all the others."""
    check_limit(int(counts.sum()), MAX_COUNTED_ROWS, "rows by their counts", "Divide the counts, as for a sample.")
    return np.ceil(counts / np.ceil(counts.sum() / _SPELT_OUT)).astype(int)


def in_effective_rows(weights: np.ndarray, counts: np.ndarray | None, name: str, notes: list[str]) -> np.ndarray:
    """Scaled to add up to Kish's effective number of rows, so that their unit does not matter."""
    weights, counts = weights / weights.max(), np.ones(len(weights)) if counts is None else counts
    weights *= (weights @ counts) / (weights**2 @ counts)
    notes.append(
        f"Rows are weighted by {name!r}, so answers are about the population that they stand for. "
        f"The {counts.sum():,.0f} rows are worth {weights @ counts:,.0f} of equal weight."
    )
    return weights
