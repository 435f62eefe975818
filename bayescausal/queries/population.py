"""The rows that a query is about: the observed ones, a subgroup, or the user's own."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.events import is_unfinished
from bayescausal.data.reading import read_table
from bayescausal.data.table import Column, Table, record_name, sides_of
from bayescausal.errors import DataError, InputError
from bayescausal.specs.rows import Rows

_FEWEST_UNDISTURBED = 20  # rows that must be left to set aside those from other experiments


@dataclass(frozen=True, eq=False)
class Cases:
    """The last two axes are (draws, rows). The first of them has length one where all draws share the rows."""

    values: np.ndarray  # (columns, ...), NaN where unknown
    group: np.ndarray
    was_set: np.ndarray  # (variables, ...)
    was_shifted: np.ndarray
    weight: np.ndarray
    source: np.ndarray  # equal for the imputed copies of one row

    def __len__(self) -> int:
        return self.weight.shape[-1]

    def take(self, index: np.ndarray) -> "Cases":
        """From shared rows: a list of places, or one list for each draw."""
        index = np.atleast_2d(index)
        return Cases(*(array[..., 0, :][..., index] for array in vars(self).values()))

    def stretch(self, start: int, stop: int) -> "Cases":
        return Cases(*(array[..., start:stop] for array in vars(self).values()))

    def where(self, kept: np.ndarray) -> "Cases":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    @property
    def shares(self) -> np.ndarray:
        return self.weight[0] / self.weight.sum()


def every_row(rows: Rows) -> Cases:
    return Cases(
        rows.values.T[:, None],
        rows.groups[None],
        rows.was_set.T[:, None],
        rows.was_shifted.T[:, None],
        rows.weight[None],
        rows.source[None],
    )


def observed(rows: Rows, acted_on: Collection[int] = ()) -> Cases:
    """The fitted rows, without those in which an experiment disturbed other variables if enough are left."""
    cases, disturbed = every_row(rows), rows.was_set | rows.was_shifted
    disturbed[:, [*acted_on, *np.flatnonzero(disturbed.all(0))]] = False
    calm = ~disturbed.any(1)
    return cases.where(calm) if rows.weight[calm].sum() >= _FEWEST_UNDISTURBED else cases


def frame_of(rows: Any) -> pd.DataFrame:
    """A table, a path, or one row as a dict or Series."""
    if isinstance(rows, pd.Series) or (isinstance(rows, Mapping) and not any(map(np.ndim, rows.values()))):
        rows = pd.DataFrame([rows])
    frame = pd.DataFrame(rows) if isinstance(rows, pd.DataFrame | Mapping | list) else read_table(rows)
    if frame.empty:
        raise DataError("There are no rows. Give a table with at least one.")
    return frame.rename(columns=str)


def supplied(table: Table, frame: pd.DataFrame) -> Cases:
    """The user's rows. Variables that they lack are unknown, as is the true value behind a noisy cell."""
    count = len(frame)
    frame = frame.rename(columns={each.name: record_name(each.name) for each in table.columns if each.reliability})
    if not set(frame.columns) & set(table.names):
        raise DataError(f"The rows have none of the fitted columns: {', '.join(table.names[:20])}.")
    values = np.full((len(table.columns), 1, count), np.nan)
    for position, column in enumerate(table.columns):
        if column.name in frame:
            values[position] = column.encode(frame[column.name])
        if np.isinf(values[position]).any():
            raise DataError(f"Column {column.name!r} holds an infinite value. Remove that row.")
        if column.lag and np.isnan(values[position]).any():
            raise DataError(f"The rows need the earlier values {column.name!r}, as in posterior.table.frame().")
    if table.censored.size:
        _fill_censored(table, values[:, 0].T, frame)
    group = np.zeros(count, int)
    if groups := table.group_column:
        if groups.name not in frame or frame[groups.name].isna().any():
            raise DataError(f"Each row needs its group. Fill in the column {groups.name!r}.")
        group = groups.encode(frame[groups.name]).astype(int)
    nothing = np.zeros((len(table.names), 1, count), bool)
    return Cases(values, group[None], nothing, nothing, np.ones((1, count)), np.arange(count)[None])


def _fill_censored(table: Table, rows: np.ndarray, frame: pd.DataFrame) -> None:
    """A censored cell takes the median imputation of the most similar fitted row on its side of the limit.

    Where each row has a limit of its own, it lies as far beyond that.
    """
    from scipy.spatial import KDTree

    centre, spread = np.nanmean(table.values, 0), np.nanstd(table.values, 0)
    sides = sides_of(table.columns, rows)
    for position, column in enumerate(table.columns):
        if column.event and column.event[0] in frame:
            cells, value = frame[column.event[0]], column.event[1]
            is_lower = is_unfinished(cells, None if cells.dtype == bool and value not in (0, 1) else value, column.name)
            sides[:, position] = is_lower & ~np.isnan(rows[:, position])

    def points(values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values - centre) / np.where(spread > 0, spread, 1))

    wanted = points(np.where(sides, np.nan, rows))
    for position in np.flatnonzero(sides.any(0)).tolist():
        unknown = np.isnan(table.values[:, position])
        medians, fitted = np.median(table.imputations_of(position), 0), table.sides(position)[unknown]
        for side in {-1, 1}.intersection(fitted):
            tree, asked = KDTree(points(table.values[unknown][fitted == side])), sides[:, position] == side
            nearest = tree.query(wanted[asked])[1]
            beyond = (medians - table.limits(position)[unknown])[fitted == side][nearest]
            rows[asked, position] += beyond


def variable(table: Table, name: Any) -> int:
    if str(name) not in table.names:
        raise DataError(table.unknown("variable", name))
    return table.position(name)


def code(column: Column, value: Any) -> float:
    """One value that the column can take, as the table holds it."""
    if np.ndim(value) or not np.isfinite(coded := float(column.encode(value))):
        raise InputError(f"Give one finite value for {column.name!r}, not {value!r}.")
    return coded


def label(column: Column, coded: float) -> Any:
    return column.levels[round(coded)] if column.levels else float(coded)


def mapping(given: Any, keyword: str) -> dict[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{keyword} maps names to values, as in {{'x': 1}}. It cannot be {given!r}.")
    return {str(name): value for name, value in (given or {}).items()}


def meets(column: Column, values: np.ndarray, condition: Any) -> np.ndarray:
    """A condition is a value, a list of values, or a (low, high) tuple in which None leaves an end open."""
    if not isinstance(condition, tuple):
        listed = condition if isinstance(condition, list | set | np.ndarray | range) else [condition]
        return np.isin(values, [code(column, value) for value in listed])
    if len(condition) != 2 or column.kind == "categorical":
        raise InputError(
            f"A tuple is a (low, high) range of an ordered column. For values of {column.name!r}, use a list."
        )
    low, high = (
        far if end in (None, far) else code(column, end) for end, far in zip(condition, (-np.inf, np.inf), strict=True)
    )
    return (values >= low) & (values <= high)


def in_words(condition: Any) -> str:
    if not isinstance(condition, tuple):
        return str(condition)
    low, high = (f"{end:.4g}" if isinstance(end, float) else end for end in condition)
    return f"up to {high}" if low is None else f"{low} or above" if high is None else f"{low} to {high}"


def column_in(table: Table, cases: Cases, name: str) -> tuple[Column, np.ndarray]:
    """Any column, or that of the groups, and its values."""
    groups = table.group_column
    if groups and name == groups.name:
        return groups, cases.group
    position = table.position(name)
    return table.columns[position], cases.values[position]


def subgroup(table: Table, cases: Cases, among: Mapping[str, Any]) -> np.ndarray:
    """Which of the shared rows meet every condition."""
    kept = np.ones(len(cases), bool)
    for name, condition in among.items():
        kept &= meets(*column_in(table, cases, name), condition)[0]
        if not kept.any():
            raise InputError(
                f"No row is left once {name!r} must be {condition!r}. Give a value that occurs, or a range (low, high)."
            )
    return kept


def with_values(cases: Cases, values: Mapping[int, np.ndarray]) -> Cases:
    """The same rows with some columns replaced, perhaps draw by draw."""
    columns = np.broadcast_arrays(*(values.get(j, column) for j, column in enumerate(cases.values)))
    return replace(cases, values=np.stack(columns))
