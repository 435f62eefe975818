"""From one column of the user's table to a variable, or to the reason why it is none."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.audit import explaining_column, wild_rows
from bayescausal.data.cells import as_labels, as_numbers, decimal_mark, is_number, parse_number, row_name
from bayescausal.data.censoring import Censored, as_censored
from bayescausal.data.codes import find_codes, zeros_stand_apart
from bayescausal.data.kinds import MAX_INFERRED_ORDINAL_LEVELS, describe_labels, describe_numbers
from bayescausal.data.levels import arranged, has_named_levels, matching, with_levels
from bayescausal.data.limits import MAX_LEVELS, MAX_MAGNITUDE
from bayescausal.data.marks import labelled
from bayescausal.data.requests import Requests
from bayescausal.data.source import Source
from bayescausal.data.table import Column, Kind
from bayescausal.data.timeline import as_times, is_date_like
from bayescausal.errors import DataError

MAX_MISSING_SHARE = 0.6
_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|id[ _.-].*|seqn|row[ _.]?(names?|number)?|unnamed: 0)|.*[a-z]I[Dd]")


@dataclass(frozen=True)
class SetAside:
    reason: str


@dataclass(frozen=True)
class Unclear:
    codes: list[float]  # these may stand for missing cells


Variable = tuple[Column, np.ndarray]


class Candidate:
    """A column whose marks are already emptied. Numeric codes that it finds are added to `marks`."""

    def __init__(self, source: Source, name: str, requests: Requests, marks: list[Any], notes: list[str]) -> None:
        self.source, self.name, self.requests, self.marks, self.notes = source, name, requests, marks, notes
        self.cells, self.coding = source.frame[name], source.codings.get(name)
        kind = requests.types.get(name)
        self.levels = kind if isinstance(kind, tuple) else None
        self.kind: Kind | None = "ordinal" if isinstance(kind, tuple) else kind
        self.is_wanted = requests.given or kind is not None
        self.is_settled = name in requests.missing

    def to_variable(self) -> Variable | SetAside | Unclear:
        """A column that the user named in a graph or gave a type is kept unless it cannot vary."""
        if self.levels is not None:
            return self._from_labels(self._own_levels(self.levels))
        if is_date_like(self.cells):
            if not self.is_wanted:
                return SetAside("dates")
            if self.kind == "categorical":
                return self._from_labels(as_labels(self.cells))
            times = as_times(self.cells)
            return self._unusable(times) or describe_numbers(self.name, self._finite(times), self.kind)
        if (numbers := self._numbers()) is not None:
            return self._from_numbers(numbers)
        if self.kind in (None, "continuous", "count") and not isinstance(self.cells.dtype, pd.CategoricalDtype):
            censored = as_censored(self.cells, self.source.decimal, is_measured=self.kind is not None)
            if censored is not None:
                return self._from_numbers(censored.numbers, censored)
        self.cells = labelled(self.cells, self.coding)
        return self._from_labels(as_labels(self.cells, merge_case=self.kind != "categorical"))

    def _own_levels(self, levels: tuple[Any, ...]) -> pd.Categorical:
        """In a labelled file, the user may list the labels or the codes."""
        labels = self.coding.labels.values() if self.coding else ()
        by_label = any(matching(label, levels, None) for label in labels)
        return with_levels(labelled(self.cells, self.coding) if by_label else self.cells, levels, self.source.decimal)

    def _numbers(self) -> np.ndarray | None:
        cells, is_measured = self.cells, self.kind in ("continuous", "count")
        if cells.dtype.kind in "iuf" or (is_measured and cells.dtype.kind == "b"):
            return cells.to_numpy(float, na_value=np.nan)
        if cells.dtype.kind == "m":
            return as_times(cells)
        if isinstance(cells.dtype, pd.CategoricalDtype) and not is_measured:
            return None
        numbers = as_numbers(cells, self.source.decimal)
        if numbers is None or (self.coding is not None and not is_measured):
            return None
        # Signs that `without_marks` left are labels if there is no number, or if the user says so.
        has_signs = np.isnan(numbers).sum() > cells.isna().sum()
        are_labels = self.kind == "categorical" or (np.isnan(numbers).all() and cells.nunique() > 1)
        return None if has_signs and are_labels else numbers

    def _unusable(self, content: np.ndarray | pd.Categorical) -> SetAside | None:
        observed = content[~pd.isna(content)]
        if not len(observed) or (observed == observed[0]).all():
            reason = "constant" if len(observed) else "empty"
            if self.requests.given:
                apart = f" apart from {listed(self.marks)}, which `missing` can keep" if self.marks else ""
                raise DataError(
                    f"Column {self.name!r} is {reason}{apart}, so it can be neither cause nor effect. Leave it out."
                )
            return SetAside(reason)
        if self.is_wanted:
            return None
        if len(observed) < (1 - MAX_MISSING_SHARE) * len(content):
            return SetAside(f"{1 - len(observed) / len(content):.0%} missing")
        return SetAside("an ID or row number") if is_identifier(self.name, observed) else None

    def _from_labels(self, labels: pd.Categorical) -> Variable | SetAside:
        if unusable := self._unusable(labels):
            return unusable
        count, own_order = len(labels.categories), isinstance(self.cells.dtype, pd.CategoricalDtype)
        if count <= MAX_LEVELS:
            labels = arranged(labels, own_order, self.coding is not None, self.source.decimal)
        if own_order and self.kind == "ordinal":
            labels = labels.as_ordered()
        if self.kind != "categorical" and not own_order and not labels.ordered:
            _refuse_stray_words(self.cells, labels)
        if not self.is_wanted and count > min(MAX_LEVELS, (labels.codes >= 0).sum() / 2):
            return SetAside(f"free text or an ID, with {count:,} different labels")
        if count < self.cells.nunique():
            self.notes.append(f"Tidied the labels in {self.name!r}: spacing and letter case do not tell them apart.")
        column, values = describe_labels(self.name, labels, self.kind)
        if column.kind == "ordinal" and self.levels is None and not own_order:
            self.notes.append(f"Took {self.name!r} to be a scale: {', '.join(map(str, column.levels))}.")
        return column, values

    def _from_numbers(self, numbers: np.ndarray, censored: Censored | None = None) -> Variable | SetAside | Unclear:
        if unusable := self._unusable(numbers):
            return unusable
        numbers = self._finite(numbers)
        limits = () if censored is None else (censored.below, censored.above)
        if not self.is_settled and self.kind != "categorical":
            known = [*(self.coding.labels if self.coding else ()), *(limit for limit in limits if limit is not None)]
            codes = find_codes(numbers, known)
            is_code = np.isin(numbers, codes.plain)
            # A type says that the cells are data, so nothing is removed on a guess.
            if codes.unclear or (self.kind is not None and is_code.sum() > 1):
                return Unclear(sorted(codes.plain + codes.unclear))
            if self.kind is None and codes.plain:
                if is_code.sum() == 1:
                    self.notes.append(f"Treated the {self._place(numbers, np.flatnonzero(is_code))} as missing.")
                else:
                    self.marks += codes.plain
                numbers = np.where(is_code, np.nan, numbers)
                if unusable := self._unusable(numbers):
                    return unusable
        if self.coding is not None and self.kind not in ("continuous", "count"):
            self.cells = labelled(pd.Series(numbers, self.cells.index, name=self.name), self.coding)
            if isinstance(self.cells.dtype, pd.CategoricalDtype):
                return self._from_labels(self.cells.array)
        numbers = self._audited(numbers, limits)
        if censored is None:
            return describe_numbers(self.name, numbers, self.kind)
        measured = np.where(censored.sides, np.nan, numbers)
        unknown = np.isnan(measured).mean()
        if len(np.unique(measured[~np.isnan(measured)])) < 2 and self.is_wanted:
            raise DataError(f"Column {self.name!r} has too few measured values. Give it the type 'categorical'.")
        if self.kind == "count" and censored.below is not None and censored.below <= 0:
            raise DataError(f"No count in {self.name!r} can lie below {censored.below:g}. Write 0 in those cells.")
        if unknown > MAX_MISSING_SHARE and not self.is_wanted:
            return SetAside(f"{unknown:.0%} censored or missing")
        self.notes.append(censored.note)
        column = describe_numbers(self.name, measured, self.kind or "continuous")[0]
        column = replace(column, censored_below=censored.below, censored_above=censored.above)
        return column, np.where(censored.sides, column.markers(censored.sides), numbers)

    def _finite(self, numbers: np.ndarray) -> np.ndarray:
        if (infinite := np.isinf(numbers)).any():
            raise DataError(
                f"Column {self.name!r} has an infinite value in {row_name(self.cells.index[infinite.argmax()])}. "
                "Correct it, or leave the cell empty."
            )
        return numbers

    def _audited(self, numbers: np.ndarray, limits: tuple[float | None, ...]) -> np.ndarray:
        if not self.is_settled and self.kind in (None, "continuous", "count"):
            wild = wild_rows(numbers)
            if (wild := wild[[number not in limits for number in numbers[wild]]]).size:
                numbers = self._without_slips(numbers, wild)
            if 0 not in limits and zeros_stand_apart(numbers):
                self.notes.append(
                    f"The {(numbers == 0).sum():,} zeros in {self.name!r} lie far below its other values. They were "
                    f"kept: if they mean that nothing was measured, give missing={{{self.name!r}: [0]}}."
                )
        if (huge := abs(numbers) > MAX_MAGNITUDE).any():
            raise DataError(f"Column {self.name!r} holds {numbers[huge][0]:g}, too large to compute with. Rescale it.")
        return numbers

    def _without_slips(self, numbers: np.ndarray, wild: np.ndarray) -> np.ndarray:
        which = self._place(numbers, wild)
        if self.kind is not None:
            self.notes.append(f"Kept the extreme {which} since the column has a type.")
        elif reason := explaining_column(wild, self.source.frame.drop(columns=self.name), self.requests.lags):
            self.notes.append(f"Kept the extreme {which} since {reason!r} is unusual there too.")
        else:
            self.notes.append(
                f"Treated the wild {which} as missing: no other column explains it. Give the column a type to keep it."
            )
            numbers = numbers.copy()
            numbers[wild] = np.nan
        return numbers

    def _place(self, numbers: np.ndarray, rows: np.ndarray) -> str:
        others = f" and {len(rows) - 1} more like it" if len(rows) > 1 else ""
        return f"value {listed([numbers[rows[0]]])} in {self.name!r}, {row_name(self.cells.index[rows[0]])},{others}"


def listed(marks: list[Any]) -> str:
    return ", ".join(repr(mark) if isinstance(mark, str) else f"{mark:.12g}" for mark in marks)


def check_cells(cells: pd.Series) -> None:
    if cells.dtype.kind == "c" or (cells.dtype == object and not all(map(pd.api.types.is_hashable, cells))):
        raise DataError(f"Column {cells.name!r} must hold one real number or label in each cell. Leave it out.")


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


def _refuse_stray_words(cells: pd.Series, labels: pd.Categorical) -> None:
    sample = labels.dropna()
    if has_named_levels(labels.categories.tolist(), np.bincount(sample.codes)):
        return
    sample = sample[:: max(1, len(sample) // 500)]
    numbers = [label for label in sample.unique() if is_number(label)]
    if sample.isin(numbers).mean() <= 0.5 and len(numbers) <= max(len(sample.unique()) / 2, 7):
        return
    mark = decimal_mark(numbers) or "."
    for position, cell in cells.dropna().items():
        if parse_number(cell, mark) is None:
            raise DataError(
                f"Column {cells.name!r} holds numbers, but {row_name(position)} has {cell!r}. Correct that cell, or "
                "list the mark in `missing`, and remove any row of units. If these are labels, give the column the "
                "type 'categorical'."
            )
    example = next((label for label in numbers if "," in str(label)), numbers[0])
    raise DataError(
        f"Numbers such as {example!r} in column {cells.name!r} are ambiguous: a comma could mark thousands or "
        "decimals. Save them with a decimal point and no thousands separator."
    )
