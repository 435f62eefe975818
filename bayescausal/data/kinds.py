"""What kind of variable a column holds."""

from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.limits import MAX_LEVELS, check_limit
from bayescausal.data.table import Column, Kind
from bayescausal.errors import DataError

MAX_INFERRED_ORDINAL_LEVELS = 7
MAX_TYPICAL_COUNT = 100  # whole numbers larger than this are amounts, such as dollars
MIN_ATOM_SHARE = 0.05


def describe_numbers(name: str, numbers: np.ndarray, kind: Kind | None = None) -> tuple[Column, np.ndarray]:
    """The Column for floats with NaN where missing, and the values to store."""
    observed = ~np.isnan(numbers)
    distinct, counts = np.unique(numbers[observed], return_counts=True)
    kind = kind or _infer_kind(distinct, counts)
    if kind == "continuous":
        atom = _atom(counts)
        if atom is None:
            return Column(name, kind, step=_step(distinct, counts)), numbers
        step = _step(np.delete(distinct, atom), np.delete(counts, atom))
        return Column(name, kind, step=step, atom=float(distinct[atom])), numbers
    if kind == "count":
        wrong = distinct[(distinct < 0) | (distinct % 1 != 0)]
        if wrong.size:
            raise DataError(f"Column {name!r} holds {wrong[0]:g}, which is not a count. Give it the type 'continuous'.")
        return Column(name, kind), numbers
    levels = [int(level) for level in distinct] if (distinct % 1 == 0).all() else distinct.tolist()
    return _levelled(name, kind, levels), np.where(observed, np.searchsorted(distinct, numbers), np.nan)


def describe_labels(name: str, labels: pd.Categorical, kind: Kind | None = None) -> tuple[Column, np.ndarray]:
    """The Column for labels that are in order, and their positions among its levels."""
    levels = labels.categories.tolist()
    if kind in ("continuous", "count"):
        raise DataError(f"Column {name!r} holds labels such as {levels[0]!r}, so it cannot have the type {kind!r}.")
    if kind == "ordinal" and len(levels) > 2 and not labels.ordered:
        raise DataError(
            f"The labels in column {name!r} have no order. "
            f"Give its type as a list of them, lowest first, as in types={{{name!r}: {levels[:3]!r}}}."
        )
    kind = kind or ("binary" if len(levels) == 2 else "ordinal" if labels.ordered else "categorical")
    return _levelled(name, kind, levels), np.where(labels.codes < 0, np.nan, labels.codes)


def _levelled(name: str, kind: Kind, levels: list[Any]) -> Column:
    if kind == "binary" and len(levels) != 2:
        raise DataError(f"Column {name!r} has {len(levels)} different values, so it cannot have the type 'binary'.")
    check_limit(len(levels), MAX_LEVELS, f"levels in column {name!r}", "Merge some, or leave the column out.")
    return Column(name, "binary" if len(levels) == 2 else kind, levels=tuple(levels))


def _infer_kind(distinct: np.ndarray, counts: np.ndarray) -> Kind:
    if len(distinct) == 2:
        return "binary"
    if len(distinct) <= MAX_INFERRED_ORDINAL_LEVELS and counts.sum() >= 2 * len(distinct):
        return "ordinal"
    # A gap above zero marks a score or a measurement with zero for "not taken".
    if distinct[0] in (0, 1) and distinct[1] <= 3 and (distinct % 1 == 0).all() and np.diff(distinct).min() == 1:
        positive = distinct > 0  # extra zeros hide the shape of the rest
        if np.average(distinct[positive], weights=counts[positive]) <= MAX_TYPICAL_COUNT and (
            _shaped_like_counts(distinct, counts) or _shaped_like_counts(distinct[positive], counts[positive])
        ):
            return "count"
    return "continuous"


def _shaped_like_counts(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the skewness is near or above that of a negative binomial with the same mean and variance."""
    mean = np.average(distinct, weights=counts)
    variance, third_moment = (np.average((distinct - mean) ** power, weights=counts) for power in (2, 3))
    if variance < 0.6 * mean:
        return False
    implied_skewness = max(2 * variance / mean - 1, 1) / np.sqrt(variance)
    return bool(third_moment / variance**1.5 > 0.6 * implied_skewness - 1.5 * np.sqrt(6 / counts.sum()))


def is_heap(count: int, rivals: np.ndarray) -> bool:
    """Whether one value is far more common than any of its rivals."""
    return bool(count >= 3 * rivals.max() + 4)


def has_heaps(counts: np.ndarray) -> bool:
    """Whether counts were rounded to favourite numbers: many rows lie at values that tower over both sides."""
    values, rows = np.unique(counts, return_counts=True)
    at = dict(zip(values.tolist(), rows.tolist(), strict=True))
    heaped = (own for v, own in at.items() if v > 1 and is_heap(own, np.array([at.get(v - 1, 0), at.get(v + 1, 0)])))
    return sum(heaped) >= MIN_ATOM_SHARE * len(counts)


def _atom(counts: np.ndarray) -> int | None:
    """The position of the value that is far more common than rounding explains, if there is one."""
    top = int(counts.argmax())
    if counts[top] < MIN_ATOM_SHARE * counts.sum() or len(counts) < 4:
        return None
    # A floor or ceiling is compared with its neighbours. In the middle, answers heap on many round numbers.
    rivals = counts[1:4] if top == 0 else counts[-4:-1] if top == len(counts) - 1 else np.delete(counts, top)
    return top if is_heap(counts[top], rivals) else None


def _step(distinct: np.ndarray, counts: np.ndarray) -> float:
    """The median, over tied rows, of the distance to the nearest other point of the lattice."""
    tied = counts > 1
    if not tied.any() or len(distinct) < 2:
        return 0.0
    # A few unrounded values between the points do not make the lattice finer.
    on_lattice = counts > _median(counts[tied], counts[tied]) / 10
    if on_lattice.sum() > 2:
        distinct, counts, tied = distinct[on_lattice], counts[on_lattice], tied[on_lattice]
    gaps = np.diff(distinct, prepend=-np.inf, append=np.inf)
    return _median(np.minimum(gaps[:-1], gaps[1:])[tied], counts[tied])


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
