"""From one column of the user's table to a variable, or to the reason why it is none."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescausal.data.audit import wild_rows
from bayescausal.data.cells import as_labels, as_numbers, decimal_mark, is_number, parse_number, row_name
from bayescausal.data.kinds import MAX_INFERRED_ORDINAL_LEVELS, describe_labels, describe_numbers
from bayescausal.data.limits import MAX_LEVELS, MAX_MAGNITUDE
from bayescausal.data.table import Column, Kind
from bayescausal.data.timeline import as_times, is_date_like
from bayescausal.errors import DataError

MAX_MISSING_SHARE = 0.6
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|id[ _.-].*|seqn|row[ _.]?(names?|number)?|unnamed: 0)|.*[a-z]I[Dd]")


@dataclass(frozen=True)
class SetAside:
    reason: str


def to_variable(
    cells: pd.Series, kind: Kind | None, given: bool, notes: list[str]
) -> tuple[Column, np.ndarray] | SetAside:
    """A column that the user named in a graph or gave a type is kept unless it cannot vary."""
    name, wanted = str(cells.name), given or kind is not None
    check_cells(cells)
    content: np.ndarray | pd.Categorical
    if not is_date_like(cells):
        content = _content(cells, kind)
    elif not wanted:
        return SetAside("dates")
    else:
        content = as_labels(cells) if kind == "categorical" else as_times(cells)
    observed = content[~pd.isna(content)]
    if not len(observed) or (observed == observed[0]).all():
        reason = "constant" if len(observed) else "empty"
        if given:
            raise DataError(f"Column {name!r} is {reason}, so it can be neither cause nor effect. Leave it out.")
        return SetAside(reason)
    if not wanted:
        if len(observed) < (1 - MAX_MISSING_SHARE) * len(content):
            return SetAside(f"{1 - len(observed) / len(content):.0%} missing")
        if is_identifier(name, observed):
            return SetAside("an ID or row number")
    if isinstance(content, np.ndarray):
        return describe_numbers(name, _checked_numbers(cells, content, kind, notes), kind)
    if kind != "categorical" and not isinstance(cells.dtype, pd.CategoricalDtype):
        _refuse_stray_words(cells, content)
    if not wanted and len(content.categories) > min(MAX_LEVELS, len(observed) / 2):
        return SetAside(f"free text or an ID, with {len(content.categories):,} different labels")
    if len(content.categories) < cells.nunique():
        notes.append(f"Tidied the labels in {name!r}: spacing and letter case do not tell them apart.")
    return describe_labels(name, content, kind)


def check_cells(cells: pd.Series) -> None:
    if cells.dtype.kind == "c" or (cells.dtype == object and not all(map(pd.api.types.is_hashable, cells))):
        raise DataError(f"Column {cells.name!r} must hold one real number or label in each cell. Leave it out.")


def _content(cells: pd.Series, kind: Kind | None) -> np.ndarray | pd.Categorical:
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float, na_value=np.nan)
    if cells.dtype.kind == "m":
        return as_times(cells)
    if kind in ("continuous", "count") and cells.dtype.kind == "b":
        return cells.to_numpy(float, na_value=np.nan)
    keeps_labels = isinstance(cells.dtype, pd.CategoricalDtype) and kind in (None, "binary", "categorical")
    if not keeps_labels and not (kind == "ordinal" and getattr(cells.dtype, "ordered", False)):
        numbers = as_numbers(cells)
        if numbers is not None and not (np.isnan(numbers).all() and cells.nunique() > 1):
            return numbers
    return as_labels(cells, merge_case=kind != "categorical")


def is_identifier(name: str, observed: np.ndarray | pd.Categorical) -> bool:
    if isinstance(observed, pd.Categorical):
        return bool(_ID_NAME.fullmatch(name)) and len(observed.categories) == len(observed)
    if (observed != np.round(observed)).any() or np.isinf(observed).any():
        return False
    distinct = np.unique(observed)
    if _ID_NAME.fullmatch(name):
        return len(distinct) > MAX_INFERRED_ORDINAL_LEVELS
    # Measurements packed this densely would tie about ten times.
    span = distinct[-1] - distinct[0] + 1
    return len(distinct) == len(observed) and span <= max(len(observed), len(observed) ** 2 / 20)


def _checked_numbers(cells: pd.Series, numbers: np.ndarray, kind: Kind | None, notes: list[str]) -> np.ndarray:
    if (infinite := np.isinf(numbers)).any():
        raise DataError(
            f"Column {cells.name!r} has an infinite value in {row_name(cells.index[infinite.argmax()])}. "
            "Correct it, or leave the cell empty."
        )
    if kind in (None, "continuous", "count") and (wild := wild_rows(numbers)).size:
        others = f" and {len(wild) - 1} more like it" if len(wild) > 1 else ""
        notes.append(
            f"Treated the wild value {numbers[wild[0]]:g} in {cells.name!r}, "
            f"{row_name(cells.index[wild[0]])},{others} as missing."
        )
        numbers = numbers.copy()
        numbers[wild] = np.nan
    if (huge := abs(numbers) > MAX_MAGNITUDE).any():
        raise DataError(f"Column {cells.name!r} holds {numbers[huge][0]:g}, too large to compute with. Rescale it.")
    return numbers


def _refuse_stray_words(cells: pd.Series, labels: pd.Categorical) -> None:
    sample = labels.dropna()
    sample = sample[:: max(1, len(sample) // 500)]
    numbers = [label for label in sample.unique() if is_number(label)]
    if sample.isin(numbers).mean() <= 0.5 and len(numbers) <= max(len(sample.unique()) / 2, 7):
        return
    mark = decimal_mark(numbers) or "."
    for position, cell in cells.dropna().items():
        if parse_number(cell, mark) is None:
            raise DataError(
                f"Column {cells.name!r} holds numbers, but {row_name(position)} has {cell!r}. Correct or empty that "
                "cell, and remove any row of units. If these are labels, give the column the type 'categorical'."
            )
    example = next((label for label in numbers if "," in str(label)), numbers[0])
    raise DataError(
        f"Numbers such as {example!r} in column {cells.name!r} are ambiguous: a comma could mark thousands or "
        "decimals. Save them with a decimal point and no thousands separator."
    )
