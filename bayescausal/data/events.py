"""Times to an event, which in some rows had not happened when follow-up ended."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.cells import is_number, parse_number, plain_label, quoted, row_name
from bayescausal.data.kinds import describe_numbers
from bayescausal.data.table import Column
from bayescausal.errors import DataError

_FEWEST_EVENTS = 5
_HAPPENED = {"1", "true", "t", "yes", "y", "event", "dead", "died", "death", "deceased", "failed", "failure"}
_NOT_YET = {"0", "false", "f", "no", "n", "censored", "alive", "living", "survived"}

type Event = tuple[str, Any]  # its column, and the value that says it happened, or None for the usual ones


def parse_events(censored: Any) -> dict[str, Event]:
    """By the column of times."""
    example = "such as {'time': 'died'}, or {'time': ('status', 2)} to name the value that marks the event"
    if not isinstance(censored, Mapping | None):
        raise DataError(f"`censored` takes a dict from a column of times to its column of events, {example}.")
    events = {}
    for name, event in (censored or {}).items():
        if isinstance(event, list | tuple) and len(event) != 2:
            raise DataError(f"`censored` takes one column of events for {name!r}, {example}.")
        column, value = event if isinstance(event, list | tuple) else (event, None)
        events[str(name)] = str(column), None if value is None else plain_label(value)
    return events


def _spelling(value: Any) -> str:
    is_plain_number = not isinstance(value, bool | np.bool_) and is_number(value)
    return f"{parse_number(value, '.') or 0:g}" if is_plain_number else str(value).strip().casefold()


def is_unfinished(cells: pd.Series, value: Any, time: str) -> np.ndarray:
    """The rows whose event had not happened. Those with an empty cell are not among them."""
    codes, distinct = pd.factorize(cells)
    spellings = [_spelling(each) for each in distinct]
    found, happened = {*spellings}, _HAPPENED if value is None else {_spelling(value)}
    if len(found) > 2:
        raise DataError(
            f"Column {cells.name!r} says whether the event happened, so it must have two values. It has "
            f"{len(found):,}: {quoted(distinct.tolist()[:5])}. Recode it as true or false."
        )
    if value is None and not (found <= _HAPPENED | _NOT_YET and len(found & _HAPPENED) < 2 > len(found & _NOT_YET)):
        raise DataError(
            f"Column {cells.name!r} holds {quoted(distinct.tolist())}, and it is unclear which marks the event. "
            f"Name it, as in censored={{{time!r}: ({cells.name!r}, {plain_label(max(distinct.tolist(), key=str))!r})}}."
        )
    return np.array([*(each not in happened for each in spellings), False])[codes]


def with_events(
    column: Column, times: np.ndarray, cells: pd.Series, value: Any, notes: list[str]
) -> tuple[Column, np.ndarray]:
    """The column as the times of events describe it, and the rows in which its time is only a lower bound."""
    name, is_known = column.name, ~np.isnan(times)
    if column.is_censored:
        raise DataError(f"Column {name!r} has open ends as well as a column of events. Give each cell a number.")
    faults = {f"Column {name!r} holds times to an event, but is negative": times < 0}
    faults[f"Column {cells.name!r} says whether the event happened, but is empty"] = cells.isna().to_numpy() & is_known
    for fault, is_wrong in faults.items():
        if is_wrong.any():
            raise DataError(f"{fault} in {row_name(cells.index[is_wrong.argmax()])}. Correct it, or remove the row.")
    unfinished = is_unfinished(cells, value, name) & is_known
    exact = np.where(unfinished, np.nan, times)
    if (count := (is_known & ~unfinished).sum()) < _FEWEST_EVENTS or np.nanmin(exact) == np.nanmax(exact):
        raise DataError(
            f"By {cells.name!r}, the event happened in {count} rows. At least {_FEWEST_EVENTS} are needed, at "
            "different times. Check which value marks it."
        )
    notes.append(
        f"{name!r} is a time to an event, which {unfinished.sum():,} of {is_known.sum():,} rows had not had when last "
        "seen. This assumes that, given its causes, when a row was last seen says nothing of when its event comes."
    )
    described = describe_numbers(name, exact, "continuous")[0]
    return replace(
        described, atom=described.atom if described.atom == 0 else None, event=(str(cells.name), value)
    ), unfinished
