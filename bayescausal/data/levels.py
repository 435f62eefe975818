"""The order of a column's labels, and whether they form a scale."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.bands import band_ranks, parse_band
from bayescausal.data.cells import DecimalMark, is_number, parse_number, row_name, tidy
from bayescausal.data.limits import MAX_LEVELS
from bayescausal.data.wordings import wording_ranks
from bayescausal.errors import DataError, unknown_name

MAX_SCALE_POINTS = 12  # a rating from 0 to 10 with an open end; more numbers than this are measurements
_LEAST_NAMED_SHARE = 0.25  # of a typical level's rows; a rarer word among numbers is a slip
_NUMBERED = re.compile(r"(\d+)[ .:=(-]+[^\W\d].*")


def in_label_order(labels: pd.Categorical) -> pd.Categorical:
    """Numbers first, then text regardless of letter case."""

    def key(label: Any) -> tuple[bool, Any]:
        return (True, (label.casefold(), label)) if isinstance(label, str) else (False, label)

    return labels.reorder_categories(sorted(labels.categories.tolist(), key=key))


def scale_ranks(labels: Sequence[Any], decimal: DecimalMark | None = None) -> list[int] | None:
    """Each label's place, if the labels are bands, a worded scale, or numbers with some of them worded."""
    words = [label for label in labels if not is_number(label)]
    if not 2 <= len(labels) <= MAX_LEVELS or not words or (len(words) == 1 and str(words[0]).isalpha()):
        return None
    ranks = band_ranks(labels, decimal) or wording_ranks(labels)
    if ranks is None and any(map(is_number, labels)):  # "1 - Not at all", 2, 3, 4, "5 - Fully"
        return band_ranks([match[1] if (match := _NUMBERED.fullmatch(str(label))) else label for label in labels])
    return ranks


def has_named_levels(labels: Sequence[Any], counts: np.ndarray) -> bool:
    """Whether a few numbers and words are all levels, as in control, 10, 20 and 30."""
    if len(labels) > MAX_SCALE_POINTS:
        return False
    numeric = np.array([is_number(label) for label in labels])
    if numeric.all() or not numeric.any() or np.median(counts[numeric]) < 2:
        return False
    return bool(counts[~numeric].min() >= max(2, _LEAST_NAMED_SHARE * np.median(counts[numeric])))


def arranged(labels: pd.Categorical, own_order: bool, is_coded: bool, decimal: DecimalMark | None) -> pd.Categorical:
    """The labels in order, and marked as ordered if they form a scale.

    With `own_order`, the data chose the order of the categories. It then stands, unless it is merely alphabetical
    and breaks up a scale. Codes that run along a scale always stand, whichever way they run.
    """
    if labels.ordered:
        return labels
    alphabetical = in_label_order(labels)
    levels = labels.categories.tolist()
    if (ranks := scale_ranks(levels, decimal)) is not None:
        is_chosen = own_order and levels not in (alphabetical.categories.tolist(), sorted(levels, key=str))
        if (is_chosen or is_coded or (own_order and len(levels) == 2)) and ranks in (
            sorted(ranks),
            sorted(ranks)[::-1],
        ):
            return labels.as_ordered()
        if not is_chosen:
            return labels.reorder_categories([levels[place] for place in np.argsort(ranks)], ordered=True)
    return labels if own_order else _names_before_amounts(alphabetical, decimal)


def _names_before_amounts(labels: pd.Categorical, decimal: DecimalMark | None) -> pd.Categorical:
    """A control comes first, and then the doses by size."""
    levels = labels.categories.tolist()
    amounts = [level for level in levels if re.search(r"\d", str(level)) and parse_band(level, decimal or ".")]
    if 2 * len(amounts) < len(levels) or (ranks := band_ranks(amounts, decimal)) is None:
        return labels
    ordered = [level for level in levels if level not in amounts] + [amounts[place] for place in np.argsort(ranks)]
    labels = labels.reorder_categories(ordered)
    # A workbook holds 10 where a text file holds "10".
    return labels.rename_categories(str) if len(set(map(str, levels))) == len(levels) > len(amounts) else labels


def with_levels(cells: pd.Series, levels: Sequence[Any], decimal: DecimalMark | None) -> pd.Categorical:
    """The cells as the user's own levels. A level that no row has is left out."""
    codes, distinct = pd.factorize(cells)
    places = []
    for code, cell in enumerate(distinct):
        if not (matches := matching(cell, levels, decimal)):
            raise DataError(
                f"Column {cells.name!r}, {row_name(cells.index[(codes == code).argmax()])}: "
                f"{unknown_name('level', cell.item() if isinstance(cell, np.generic) else cell, levels)} "
                "Add it to the levels in `types`, or to the marks in `missing`."
            )
        places.append(matches[0])
    categories = pd.Index(levels, dtype=object)
    return pd.Categorical.from_codes(np.array([*places, -1])[codes], categories, True).remove_unused_categories()


def matching(cell: Any, values: Sequence[Any], decimal: DecimalMark | None) -> list[int]:
    """The places of the values that spell the cell: exactly, or else as a number or in another letter case."""
    text, number = tidy(cell), parse_number(cell, decimal or ".")
    exact = [place for place, value in enumerate(values) if tidy(value) == text]
    return exact or [
        place
        for place, value in enumerate(values)
        if tidy(value).casefold() == text.casefold() or (number is not None and parse_number(value, ".") == number)
    ]
