"""Words and signs that stand for a missing cell, and the labels of coded columns."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.bands import parse_band
from bayescausal.data.cells import MISSING_MARKS, MISSING_NUMBER_MARKS, as_numbers, is_number, parse_number, tidy
from bayescausal.data.levels import has_named_levels, matching, scale_ranks
from bayescausal.data.limits import MAX_LEVELS
from bayescausal.data.source import Coding, Source
from bayescausal.data.wordings import is_non_answer


def without_marks(
    cells: pd.Series, source: Source, declared: Sequence[Any] | None, kind: Any = None
) -> tuple[pd.Series, list[Any]]:
    """The cells with every mark emptied, and the marks that were found.

    `declared` is the user's own list of marks, and `kind` the user's type or list of levels.
    """
    coding = source.codings.get(str(cells.name))
    if cells.dtype.kind in "mM" or (cells.dtype.kind in "iufb" and not declared and coding is None):
        return cells, []
    codes, found = pd.factorize(cells)
    distinct = pd.Series(found.to_numpy(object))
    texts = distinct.astype(str).str.strip()
    if declared is not None:
        marked = _declared(distinct, texts, cells.dtype, declared, source)
    elif coding is not None:
        marked = np.zeros(len(distinct), bool)
    else:
        marked = _usual(texts, np.bincount(codes[codes >= 0], minlength=len(texts)), cells, source, kind)
    if coding is not None:
        marked = marked | _coded(distinct, coding, declared, kind)
    named = [(coding.labels.get(mark, mark) if coding else mark) for mark in distinct[marked & (texts != "")]]
    emptied = np.append(marked | (texts == ""), False)[codes]
    return (cells.mask(emptied) if emptied.any() else cells), list(dict.fromkeys(named))


def _declared(distinct: pd.Series, texts: pd.Series, dtype: Any, marks: Sequence[Any], source: Source) -> np.ndarray:
    numbers = np.array([parse_number(mark, ".") for mark in marks if is_number(mark)], float)
    if dtype.kind in "iuf":
        stored = numbers.astype(np.float32) if dtype.kind == "f" and dtype.itemsize == 4 else numbers
        return np.isin(distinct.to_numpy(float), stored)
    spelled = texts.str.replace(",", ".") if source.decimal == "," else texts
    by_value = np.isin(pd.to_numeric(spelled, errors="coerce"), numbers)
    return by_value | texts.isin([tidy(mark) for mark in marks]).to_numpy()


def _coded(codes: pd.Series, coding: Coding, declared: Sequence[Any] | None, kind: Any) -> np.ndarray:
    if declared is not None:
        return codes.isin([code for code, label in coding.labels.items() if matching(label, declared, None)]).to_numpy()
    marked = codes.isin([code for code, label in coding.labels.items() if _declines(label, kind)]).to_numpy()
    for low, high in coding.missing_ranges:
        marked = marked | codes.between(low, high).to_numpy()
    return marked


def _declines(label: str, kind: Any) -> bool:
    """Whether a label is a non-answer that the user has not made a level."""
    is_level = kind == "categorical" or (isinstance(kind, tuple) and matching(label, kind, None))
    return is_non_answer(label) and not is_level


def _usual(texts: pd.Series, counts: np.ndarray, cells: pd.Series, source: Source, kind: Any) -> np.ndarray:
    """Among labels, only a text file's NA and its like are marks. A scale or a number line has no place for others."""
    lowered = texts.str.casefold()
    in_files = texts.isin(MISSING_MARKS).to_numpy() & source.is_text
    signs = lowered.isin(MISSING_NUMBER_MARKS).to_numpy()
    is_none = (lowered == "none").to_numpy()
    declining = np.zeros(len(texts), bool)
    words = np.flatnonzero(texts.str.contains("[A-DF-Za-df-z]"))  # e is an exponent
    if len(words) <= MAX_LEVELS:
        declining[words] = [_declines(text, kind) for text in texts.iloc[words]]
    doubtful = signs | declining
    if isinstance(kind, tuple):
        doubtful[doubtful] = [not matching(text, kind, None) for text in texts[doubtful]]
        return doubtful
    if not (doubtful | is_none).any():
        return in_files
    is_category = isinstance(cells.dtype, pd.CategoricalDtype)
    rest = texts[~doubtful & ~is_none].head(MAX_LEVELS + 1).tolist()
    bands = [parse_band(text, ".") or parse_band(text, ",") for text in rest]
    has_numbers = not is_category and any(map(is_number, rest))
    if has_numbers and all(is_number(text) or (band and band.is_open) for text, band in zip(rest, bands, strict=True)):
        levels = texts[~doubtful].head(MAX_LEVELS + 1).tolist()
        none_is_level = kind == "categorical" or has_named_levels(levels, counts[~doubtful]) or scale_ranks(levels)
        return doubtful if none_is_level else doubtful | is_none
    is_scale = kind != "categorical" and len(rest) > 2 and scale_ranks(rest, source.decimal)
    return doubtful if is_scale or (is_category and cells.cat.ordered) else in_files


def labelled(cells: pd.Series, coding: Coding | None) -> pd.Series:
    """The labels in the order of their codes. Labels often name only a few numbers, and the cells then stay numbers."""
    if coding is None:
        return cells
    codes = sorted(cells.dropna().unique())
    labels = [tidy(coding.labels.get(code, "")) for code in codes]
    if not labels or not all(labels):
        return cells
    repeats = Counter(labels)
    names = [
        label if repeats[label] == 1 else f"{label} ({code if isinstance(code, str) else f'{code:g}'})"
        for code, label in zip(codes, labels, strict=True)
    ]
    places = pd.Index(codes).get_indexer(cells)
    return pd.Series(pd.Categorical.from_codes(places, names, coding.is_ordinal), cells.index, name=cells.name)


def plain_cells(cells: pd.Series, source: Source, declared: Sequence[Any] | None = None) -> pd.Series:
    """A file's column as its labels or numbers, where there is no variable to say more."""
    if (coding := source.codings.get(str(cells.name))) is not None:
        return labelled(cells, coding)
    if source.is_text and cells.dtype.kind == "O":
        numbers = as_numbers(without_marks(cells, source, declared)[0], source.decimal)
        if numbers is not None and not np.isnan(numbers).all():
            return pd.Series(numbers, cells.index, name=cells.name)
    return cells
