"""From the user's data to a Table."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.audit import refuse_redundant_columns
from bayescausal.data.cells import quoted
from bayescausal.data.dependence import independent_share
from bayescausal.data.kinds import check_kind
from bayescausal.data.limits import MAX_LAGS, MAX_VARIABLES, check_limit, check_size
from bayescausal.data.missing import DRAWS, impute
from bayescausal.data.reading import read_table
from bayescausal.data.regimes import Interventions, as_names, group_codes, is_cut_into_epochs, label_codes
from bayescausal.data.table import Column, Kind, Table
from bayescausal.data.timeline import as_times, histories, is_date_like
from bayescausal.data.variables import SetAside, check_cells, is_identifier, to_variable
from bayescausal.errors import DataError, unknown_name

_TIME_NAME = re.compile("year|period", re.IGNORECASE)


def prepare(
    data: Any,
    *,
    columns: Any = None,
    exclude: Any = None,
    types: Mapping[Any, Any] | None = None,
    interventions: Any = None,
    groups: Any = None,
    lags: int = 0,
    time: Any = None,
    series: Any = None,
    given: bool = False,
    seed: int = 0,
) -> Table:
    """Read, type and audit a table.

    `given` says that the user named the columns in a graph or a call: none is then set aside, and only copies
    count as collinear. With `lags`, the rows come in time order, series by series.
    """
    notes: list[str] = []
    frame = read_table(data, notes).reset_index(drop=True)
    experiments = Interventions.parse(interventions)
    groups, time, series = (None if name is None else str(name) for name in (groups, time, series))
    special = [name for name in (experiments.column, groups, time, series) if name is not None]
    kinds = _checked_types(types)
    _check_lags(lags)
    picked, excluded = as_names(columns), as_names(exclude)
    _check_names(frame, [*picked, *excluded, *special, *kinds])
    if time is None:
        taken = [*excluded, series, *(picked if given else ()), *kinds]
        time = _default_time(frame, [name for name in frame.columns if name not in taken], lags, notes)
        special += [time] if lags and time is not None else []
    for name in {groups, time, series} - {None}:
        check_cells(frame[name])
    if given and (both := [name for name in picked if name in special]):
        raise DataError(
            f"Column {both[0]!r} gives the groups, series, time or interventions, so it cannot also be a variable."
        )
    left_out = {*excluded, *special}
    names = [name for name in dict.fromkeys(frame.columns if columns is None else picked) if name not in left_out]

    frame, variables, values = _variables(frame, names, kinds, given, notes)
    refuse_redundant_columns(variables, values, copies_only=given)
    was_set, was_shifted, experiment = experiments.marks(frame, [column.name for column in variables], notes)
    group, group_labels = (np.zeros(len(frame), int), ()) if groups is None else group_codes(frame[groups], notes)
    if series is not None:
        panel = label_codes(frame[series])[0]
    else:
        panel = np.zeros_like(group) if groups is None or is_cut_into_epochs(frame[groups]) else group

    positions, times = frame.index.to_numpy(), None if time is None else frame[time]
    blocks = (panel * (group.max() + 1) + group) * (experiment.max() + 1) + experiment
    rows: slice | np.ndarray = slice(None)
    if lags:
        history = histories(times, positions, panel, lags)
        check_size(len(history), len(variables) * (lags + 1), f"rows that follow {lags} others without a gap")
        notes.append(f"Kept the {len(history):,} of {len(frame):,} rows that have a full history.")
        variables, values, rows = _with_lags(variables, lags), values[history].reshape(len(history), -1), history[:, 0]
        _check_observed(variables, values)
    others = [name for name in frame.columns if name not in names and name not in special]
    order = None if lags else _time_order(times, blocks)
    share = independent_share(variables, values, blocks[rows], order, _sort_keys(frame, others), notes)
    imputations = impute(variables, values, [group[rows], experiment[rows]], seed)
    if imputations.size:
        notes.append(
            f"{imputations.shape[1]:,} of {values.size:,} cells are missing, and results average over {DRAWS} "
            "imputations of them. This assumes that they are missing at random: that whether a cell is missing "
            "depends only on what was observed."
        )
    return Table(
        columns=tuple(variables),
        values=values,
        imputations=imputations,
        groups=group[rows],
        group_labels=group_labels,
        was_set=was_set[rows],
        was_shifted=was_shifted[rows],
        row_labels=positions[rows],
        independent_share=share,
        in_order=times is None and series is None,
        notes=tuple(notes),
        group_name=groups or "group",
    )


def _checked_types(types: Mapping[Any, Any] | None) -> dict[str, Kind]:
    if not isinstance(types, Mapping | None):
        raise DataError("`types` takes a dict from column names to types, such as {'visits': 'count'}.")
    for name, kind in (types or {}).items():
        check_kind(name, kind)
    return {str(name): kind for name, kind in (types or {}).items()}


def _check_lags(lags: Any) -> None:
    if not isinstance(lags, int | np.integer) or lags < 0:
        raise DataError(f"`lags` must be a whole number, 0 or more, not {lags!r}.")
    check_limit(int(lags), MAX_LAGS, "lags", "Use fewer, or average the series over longer periods.")


def _check_names(frame: pd.DataFrame, used: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise DataError(f"The table has duplicate column names: {quoted(repeated)}. Give each column its own name.")
    for name in used:
        if name not in frame.columns:
            raise DataError(unknown_name("column", name, frame.columns))


def _default_time(frame: pd.DataFrame, names: list[str], lags: int, notes: list[str]) -> str | None:
    dates = [name for name in names if is_date_like(frame[name])]
    if not lags:
        return dates[0] if len(dates) == 1 else None
    dates = dates or [name for name in names if _TIME_NAME.fullmatch(name)]
    if len(dates) > 1:
        raise DataError(f"Columns {quoted(dates)} all hold dates. Name the one that orders the rows with `time`.")
    notes.append(
        f"Ordered the rows by {dates[0]!r}." if dates else "Took the rows to be in time order, earliest first."
    )
    return dates[0] if dates else None


def _variables(
    frame: pd.DataFrame, names: list[str], kinds: dict[str, Kind], given: bool, notes: list[str]
) -> tuple[pd.DataFrame, list[Column], np.ndarray]:
    """The rows that hold data, and the columns that are variables with their values."""
    if not names:
        raise DataError("No columns are left to analyse. Check `columns` and `exclude`.")
    row_count = len(frame)
    check_size(row_count, len(names))
    check_limit(len(names), 5 * MAX_VARIABLES, "columns", f"Pick at most {MAX_VARIABLES} with `columns`.")
    filled = frame.notna().to_numpy()[:, frame.columns.isin(names)].any(axis=1)
    frame = frame if filled.all() else frame[filled]
    check_size(len(frame), len(names))
    found = {name: to_variable(frame[name], kinds.get(name), given, notes) for name in names}
    kept = [variable for variable in found.values() if not isinstance(variable, SetAside)]
    aside = ", ".join(f"{name!r} ({why.reason})" for name, why in found.items() if isinstance(why, SetAside))
    if not kept:
        raise DataError(f"No column can be used as a variable: {aside}. Give a column a type to keep it.")
    if aside:
        notes.append(f"Set aside {aside}.")
    check_limit(len(kept), MAX_VARIABLES, "variables", "Pick some with `columns`.")
    values = np.column_stack([cells for _, cells in kept])
    if (empty := np.isnan(values).all(axis=1)).any():
        frame, values = frame[~empty], values[~empty]
        check_size(len(frame), len(kept))
    if dropped := row_count - len(frame):
        notes.append(f"Dropped {dropped:,} empty row{'s' * (dropped > 1)}.")
    return frame, [column for column, _ in kept], values


def _with_lags(variables: list[Column], lags: int) -> list[Column]:
    lagged = [
        replace(column, name=f"{column.name}[-{lag}]", lag=lag, source=column.name)
        for lag in range(1, lags + 1)
        for column in variables
    ]
    if clashes := sorted({column.name for column in variables} & {column.name for column in lagged}):
        raise DataError(f"The names {quoted(clashes)} are needed for lagged columns. Rename or exclude yours.")
    return variables + lagged


def _check_observed(columns: list[Column], values: np.ndarray) -> None:
    if (empty := np.isnan(values).all(axis=0)).any():
        raise DataError(f"Column {columns[empty.argmax()].name!r} is empty in all rows with a history. Leave it out.")


def _time_order(times: pd.Series | None, blocks: np.ndarray) -> np.ndarray:
    if times is not None:
        with suppress(DataError):  # without lags, dates that cannot be read are no reason to refuse
            return np.lexsort((as_times(times), blocks))
    return np.argsort(blocks, kind="stable")


def _sort_keys(frame: pd.DataFrame, names: list[str]) -> list[np.ndarray]:
    """The unused columns that the file could be sorted by. Row numbers and dates are not among them."""
    keys = []
    for name in names[:MAX_VARIABLES]:
        cells = frame[name]
        if is_date_like(cells) or _TIME_NAME.fullmatch(name):
            continue
        if cells.dtype.kind in "iufb":
            key = cells.to_numpy(float, na_value=np.nan)
        else:
            key = pd.factorize(cells.astype(str), sort=True)[0].astype(float)
        if np.isfinite(key).any() and not is_identifier(name, key[np.isfinite(key)]):
            keys.append(np.where(np.isfinite(key), key, np.nan))
    return keys
