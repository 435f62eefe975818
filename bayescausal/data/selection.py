"""Which of the user's columns become variables, and which rows hold data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.limits import MAX_VARIABLES, check_limit, check_size
from bayescausal.data.marks import without_marks
from bayescausal.data.redundancy import refuse_redundant_columns, rounded_copies
from bayescausal.data.requests import Requests
from bayescausal.data.source import Source
from bayescausal.data.table import Column, set_aside_message, set_aside_note
from bayescausal.data.variables import Candidate, SetAside, Unclear, check_cells, listed
from bayescausal.errors import DataError


@dataclass(frozen=True)
class Selection:
    frame: pd.DataFrame  # the rows that hold data
    columns: list[Column]
    values: np.ndarray
    set_aside: dict[str, str]
    copies: list[str]  # these were set aside, but the rows may be sorted by them


def check_shape(rows: int, names: list[str]) -> None:
    if not names:
        raise DataError("No columns are left to analyse. Check `columns` and `exclude`.")
    check_size(rows, len(names))
    check_limit(len(names), 5 * MAX_VARIABLES, "columns", f"Pick at most {MAX_VARIABLES} with `columns`.")


def select(source: Source, names: list[str], requests: Requests, notes: list[str]) -> Selection:
    frame, marks = source.frame.copy(deep=False), {}
    for name in names:
        check_cells(frame[name])
        frame[name], marks[name] = without_marks(
            frame[name], source, requests.missing.get(name), requests.types.get(name)
        )
    filled = frame[names].notna().any(axis=1)
    frame = frame if filled.all() else frame[filled]
    check_size(len(frame), len(names))
    rows = replace(source, frame=frame)
    found = {name: Candidate(rows, name, requests, marks[name], notes).to_variable() for name in names}
    _ask_about({name: each.codes for name, each in found.items() if isinstance(each, Unclear)})
    _name_marks(marks, requests, notes)
    aside = {name: each.reason for name, each in found.items() if isinstance(each, SetAside)}
    kept = [each for each in found.values() if isinstance(each, tuple)]
    if not kept:
        raise DataError(f"No column can be used as a variable. {set_aside_message(aside.items())}")
    check_limit(len(kept), MAX_VARIABLES, "variables", "Pick some with `columns`.")
    columns, values = [column for column, _ in kept], np.column_stack([cells for _, cells in kept])
    if copies := _copies_to_set_aside(columns, values, requests):
        aside |= copies
        stays = [column.name not in copies for column in columns]
        columns, values = [column for column in columns if column.name not in copies], values[:, stays]
    if aside:
        notes.append(set_aside_note(aside.items()))
    if (empty := np.isnan(values).all(axis=1)).any():
        frame, values = frame[~empty], values[~empty]
        check_size(len(frame), len(columns))
    if dropped := len(source.frame) - len(frame):
        notes.append(f"Dropped {dropped:,} empty row{'s' * (dropped > 1)}.")
    refuse_redundant_columns(columns, values, copies_only=requests.given)
    return Selection(frame, columns, values, aside, list(copies))


def _ask_about(unclear: dict[str, list[float]]) -> None:
    if unclear:
        found = "; ".join(f"{listed(codes)} in {name!r}" for name, codes in unclear.items())
        as_missing = ", ".join(f"{name!r}: [{listed(codes)}]" for name, codes in unclear.items())
        raise DataError(
            f"These values stand apart and may be codes for a missing cell: {found}. If they are, give "
            f"missing={{{as_missing}}}. Where they are data, say so with missing={{{next(iter(unclear))!r}: []}}."
        )


def _name_marks(marks: dict[str, list[Any]], requests: Requests, notes: list[str]) -> None:
    if found := "; ".join(f"{listed(each)} in {name!r}" for name, each in marks.items() if each):
        guessed = [name for name, each in marks.items() if each and name not in requests.missing]
        remedy = f" To keep a column's marks as data, give missing={{{guessed[0]!r}: []}}." if guessed else ""
        notes.append(f"Treated as missing: {found}.{remedy}")


def _copies_to_set_aside(columns: list[Column], values: np.ndarray, requests: Requests) -> dict[str, str]:
    reasons = {}
    for pair in rounded_copies(columns, values).items():
        copy, original = (columns[position].name for position in pair)
        if copy in requests.types:
            continue
        if requests.given:
            raise DataError(
                f"Column {copy!r} is a copy of {original!r}, up to units and rounding. Leave one out, "
                f"or give {copy!r} a type if it is a variable of its own."
            )
        reasons[copy] = f"a rounded copy of {original!r}"
    return reasons
