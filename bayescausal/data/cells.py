"""Numbers and labels from cells of text, however people spell them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

DecimalMark = Literal[".", ","]

MISSING_MARKS = ("", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>", "NaT", "?")
MISSING_NUMBER_MARKS = {mark.casefold() for mark in MISSING_MARKS} | {".", "..", "-", "--", "*", "n.a."}
_SHORT_WORDS = {"no", "y", "n", "m", "f"}  # other short labels, such as Aa and aa, may differ by case alone
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from full-width forms to ASCII


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|\d+)"
    return re.compile(rf"[+-]?(?:(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?|inf|infinity)")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def tidy(cell: object) -> str:
    """A cell's text with one form of each accent and space, and no padding."""
    return " ".join(unicodedata.normalize("NFC", str(cell)).replace("\0", "").split())


def parse_number(cell: object, decimal: DecimalMark) -> float | None:
    """The number in a cell: NaN for a mark of a missing value, and None for anything else."""
    text = unicodedata.normalize("NFKC", str(cell)).replace("\N{MINUS SIGN}", "-").strip().casefold()
    if text in MISSING_NUMBER_MARKS:
        return np.nan
    if text[0] + text[-1] == "()" or text[-1] == "-":  # accountants' negatives
        text = "-" + text.strip("()").removesuffix("-")
    text = re.sub(r"^(-?)[$€£] ?| ?[%€]$", r"\1", text)
    if not _NUMBER[decimal].fullmatch(text):
        return None
    return float(re.sub(rf"[^\w+\-{decimal}]", "", text).replace(",", "."))


def is_number(cell: object) -> bool:
    """Whether a cell holds a number under either decimal mark."""
    readings = parse_number(cell, "."), parse_number(cell, ",")
    return any(number is not None and not np.isnan(number) for number in readings)


def is_word(cell: object) -> bool:
    """Whether a cell is neither a number nor missing."""
    return parse_number(cell, ".") is None and parse_number(cell, ",") is None


def decimal_mark(cells: Iterable[object]) -> DecimalMark | None:
    """The mark under which more of the cells are numbers; None if they do not tell."""
    lead = sum((parse_number(cell, ",") is None) - (parse_number(cell, ".") is None) for cell in cells)
    return "." if lead > 0 else "," if lead < 0 else None


def as_numbers(cells: pd.Series, decimal: DecimalMark | None = None) -> np.ndarray | None:
    """A column of text as floats, or None if it holds words or can be read in two ways.

    `decimal` is the mark that the rest of the file uses, and settles cells such as 1,234.
    """
    codes, distinct = pd.factorize(cells)
    texts = distinct.astype(str).to_numpy(object)
    if any(map(is_word, texts[:20])):
        return None
    mark = decimal_mark(texts[:1000]) or decimal
    if mark is None and any("," in text for text in texts):
        return None
    numbers = pd.to_numeric(texts, errors="coerce").astype(float) if mark != "," else np.full(len(texts), np.nan)
    for position in np.flatnonzero(np.isnan(numbers)):
        number = parse_number(texts[position], mark or ".")
        if number is None:
            return None
        numbers[position] = number
    return np.append(numbers, np.nan)[codes]


def as_labels(cells: pd.Series, *, merge_case: bool = True) -> pd.Categorical:
    """Labels that a saved file can hold, with spellings that differ by padding, letter case or the like merged."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        labels = cells.array.remove_unused_categories()
        return labels.rename_categories([plain_label(label) for label in labels.categories])
    codes, distinct = pd.factorize(cells)
    spellings = [tidy(label) if isinstance(label, str) else plain_label(label) for label in distinct]
    keys = [_caseless(label) if merge_case else label for label in spellings]
    counts = np.bincount(codes[codes >= 0], minlength=len(keys))
    commonest = {keys[position]: spellings[position] for position in np.argsort(counts, kind="stable")}
    commonest.pop("", None)
    positions = {key: position for position, key in enumerate(commonest)}
    merged = np.array([*(positions.get(key, -1) for key in keys), -1])
    return pd.Categorical.from_codes(merged[codes], pd.Index(list(commonest.values()), dtype=object))


def plain_label(label: object) -> object:
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, float) and label.is_integer():
        return int(label)
    return label if isinstance(label, int | float) else str(label)


def _caseless(label: object) -> object:
    """Full-width letters, and a full stop after a word, make no difference either."""
    if not isinstance(label, str):
        return label
    label = re.sub(r"(?<=[^\W\d])\.$", "", label.translate(_NARROW))
    return label.casefold() if len(label) > 2 or label.casefold() in _SHORT_WORDS else label


def quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def row_name(position: int) -> str:
    return f"row {position + 1} (counting from 1)"
