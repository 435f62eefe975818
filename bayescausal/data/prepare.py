"""From the user's data to a Table."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.cells import quoted
from bayescausal.data.clusters import cluster_codes, column_likeness, least_share, suspected_clusters
from bayescausal.data.dependence import independent_share
from bayescausal.data.design import Design
from bayescausal.data.indicators import Indicators, indicator_sets
from bayescausal.data.limits import MAX_VARIABLES, check_size
from bayescausal.data.marks import plain_cells, without_marks
from bayescausal.data.missing import DRAWS, impute
from bayescausal.data.reading import read_source
from bayescausal.data.regimes import Interventions, as_names, group_codes, is_cut_into_epochs, label_codes
from bayescausal.data.requests import Requests
from bayescausal.data.selection import check_shape, select
from bayescausal.data.source import Source
from bayescausal.data.table import Column, Table, sides_of
from bayescausal.data.timeline import as_times, histories, is_date_like
from bayescausal.data.variables import check_cells, is_identifier
from bayescausal.data.weights import in_effective_rows
from bayescausal.errors import DataError, unknown_name

_TIME_NAME = re.compile("year|period", re.IGNORECASE)
_WEIGHT_CLASSES = (0.25, 0.5, 0.75)  # quantiles; a gap is filled from rows of like weight, as the design may tell of it


def prepare(
    data: Any,
    *,
    columns: Any = None,
    exclude: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Mapping[Any, Any] | None = None,
    sheet: str | None = None,
    interventions: Any = None,
    groups: Any = None,
    lags: int = 0,
    time: Any = None,
    series: Any = None,
    clusters: Any = None,
    weights: Any = None,
    counts: Any = None,
    censored: Any = None,
    given: bool = False,
    seed: int = 0,
) -> Table:
    """Read, type and audit a table.

    `given` says that the user named the columns in a graph or a call: none is then set aside, and only copies
    count as collinear. With `lags`, the rows come in time order, series by series.
    """
    notes: list[str] = []
    design = Design.parse(clusters, weights, counts, censored, lags)
    requests = Requests.parse(design.types(types), missing, lags, given)
    if series is not None and not lags:
        raise DataError(
            "`series` tells time series apart, so it has no effect without `lags`. For rows that share "
            f"circumstances, give clusters={series!r}."
        )
    source = read_source(data, notes, sheet, verbatim=requests.missing.keys())
    frame = source.frame.reset_index(drop=True)
    experiments = Interventions.parse(interventions)
    groups, time, series = (None if name is None else str(name) for name in (groups, time, series))
    special = [name for name in (experiments.column, groups, time, series, *design.columns) if name is not None]
    picked, excluded = as_names(columns), as_names(exclude)
    described = [*requests.types, *requests.missing]
    names = [name for name in frame.columns if name not in source.index] if columns is None else picked
    joined = _add_named_sets(frame, [*picked, *excluded, *special, *described])
    if time is None:
        taken = [*excluded, series, *design.columns, *(picked if given else ()), *requests.types]
        time = _default_time(frame, [name for name in frame.columns if name not in taken], source.index, lags, notes)
        special += [time] if lags and time is not None else []
    for name in {groups, time, series, *design.columns} - {None}:
        check_cells(frame[name])
    for name in {*special}:
        frame[name] = _condition(frame[name], source, requests)
    if given and (both := [name for name in picked if name in special]):
        raise DataError(f"Column {both[0]!r} gives the {_role(both[0], design)}, so it cannot also be a variable.")
    left_out = {*excluded, *special}
    left_out |= {member for each in joined if each.name in left_out for member in each.members}
    names = [name for name in dict.fromkeys(names) if name not in left_out]
    frame = design.counted_rows(frame, names, source.decimal, notes) if names else frame
    check_shape(len(frame), names)
    members = {} if given else _join_indicators(frame, names, joined, described, notes)
    names = list(dict.fromkeys(members.get(name, name) for name in names))

    selection = select(replace(source, frame=frame), names, requests, notes)
    frame, variables, values = selection.frame, selection.columns, selection.values
    variables, unfinished = design.timed(frame, variables, values, notes)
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
        unfinished = np.zeros(values.shape, bool)
    others = [name for name in frame.columns if name not in {*names, *special, *source.index}] + selection.copies
    order = None if lags else _time_order(times, blocks)
    is_sorted = times is None or order is None or np.array_equal(order, _time_order(None, blocks))
    cluster = None if design.clusters is None else cluster_codes(frame[design.clusters].iloc[rows], notes)
    if cluster is not None:
        share = least_share(cluster, column_likeness(values, cluster))
    elif design.counts is not None:  # such rows repeat by design, and have no order
        share = 1.0
    else:
        exact = np.where(unfinished, np.nan, values) if design.events else values  # follow-up often ends on one day
        share = independent_share(variables, exact, blocks[rows], order, _sort_keys(frame, others, source), notes)
        if not lags:
            labels = _possible_labels(frame, [*others, *names * (not given)], variables, source)
            notes += suspected_clusters(labels, [column.name for column in variables], values)
    count = None if design.counts is None else frame[design.counts].to_numpy(float)
    contexts, weight = [group[rows], experiment[rows]], None
    if design.weights is not None:
        weight = in_effective_rows(frame[design.weights].to_numpy(float)[rows], count, design.weights, notes)
        contexts.append(np.searchsorted(np.quantile(weight, _WEIGHT_CLASSES), weight))
    imputations = impute(variables, values, contexts, seed, unfinished)
    if gaps := np.isnan(values).sum():
        notes.append(
            f"{gaps:,} of {values.size:,} cells are missing, and results average over {DRAWS} "
            "imputations of them. This assumes that they are missing at random: that whether a cell is missing "
            "depends only on what was observed."
        )
    sides = sides_of(variables, values) + unfinished
    row, column = np.nonzero(sides)
    return Table(
        columns=tuple(variables),
        values=np.where(sides, np.nan, values) if row.size else values,
        imputations=imputations,
        groups=group[rows],
        group_labels=group_labels,
        was_set=was_set[rows],
        was_shifted=was_shifted[rows],
        row_labels=positions[rows],
        independent_share=share,
        in_order=series is None and is_sorted and design.counts is None,
        notes=tuple(notes),
        censored=np.column_stack([positions[rows][row], column, sides[row, column]]),
        group_name=groups or "group",
        set_aside=(*selection.set_aside.items(), *((name, f"a level of {whole!r}") for name, whole in members.items())),
        labels={each.name: source.labels[each.name] for each in variables if each.name in source.labels},
        weights=weight,
        counts=None if count is None or (count == 1).all() else count,
        clusters=cluster,
        follow_up=values[:, [bool(column.event) for column in variables]] if design.events else None,
    )


def _role(name: str, design: Design) -> str:
    roles = {design.clusters: "clusters", design.weights: "weights", design.counts: "counts"}
    roles |= {column: f"events of {time!r}" for time, (column, _) in design.events.items()}
    return roles.get(name, "groups, series, time or interventions")


def _possible_labels(
    frame: pd.DataFrame, names: list[str], variables: list[Column], source: Source
) -> dict[str, pd.Series]:
    """The columns that could name clusters. One with levels is a variable whose every level is already modelled."""
    names = [name for name in names if name not in {column.name for column in variables if column.levels}]
    found = {
        name: plain_cells(frame[name], source) if source.is_text else frame[name] for name in names[:MAX_VARIABLES]
    }
    return {name: cells if cells.dtype.kind in "iuf" else cells.astype(str) for name, cells in found.items()}


def _add_named_sets(frame: pd.DataFrame, used: Sequence[str]) -> list[Indicators]:
    """Check the names. One that is no column may name a set of indicators, which is then added to the frame."""
    if repeated := [name for name, count in Counter(frame.columns).items() if count > 1]:
        raise DataError(f"The table has duplicate column names: {quoted(repeated)}. Give each column its own name.")
    if all(name in frame.columns for name in used):
        return []
    sets = [each for each in indicator_sets(frame, list(frame.columns)) if each.name in {*used} - {*frame.columns}]
    for each in sets:
        frame[each.name] = each.labels
    for name in used:
        if name not in frame.columns:
            raise DataError(unknown_name("column", name, frame.columns))
    return sets


def _join_indicators(
    frame: pd.DataFrame, names: list[str], added: list[Indicators], described: list[str], notes: list[str]
) -> dict[str, str]:
    """Add each full set of indicators among the names to the frame, and return the new name of every member."""
    sets = [each for each in added if {*each.members} <= {*names}]
    sets += indicator_sets(frame, [name for name in names if name not in described])
    members: dict[str, str] = {}
    for each in sets:
        if members.keys().isdisjoint(each.members):
            frame[each.name] = each.labels
            members |= {member: each.name for member in each.members if member != each.name}
            notes.append(f"Joined the indicators {quoted(each.members)} into one variable, {each.name!r}.")
    return members


def _condition(cells: pd.Series, source: Source, requests: Requests) -> pd.Series:
    """A column of groups, series, times or interventions, without marks. A frame's cells may be lists."""
    declared = requests.missing.get(str(cells.name))
    if declared is None and not source.is_text and not source.codings:
        return cells
    check_cells(cells)
    return plain_cells(without_marks(cells, source, declared, "categorical")[0], source, declared)


def _default_time(
    frame: pd.DataFrame, names: list[str], index: Sequence[str], lags: int, notes: list[str]
) -> str | None:
    dates = [name for name in names if is_date_like(frame[name])]
    dates = [name for name in dates if name in index] or dates
    if not lags:
        return dates[0] if len(dates) == 1 else None
    dates = dates or [name for name in names if _TIME_NAME.fullmatch(name)]
    if len(dates) > 1:
        raise DataError(f"Columns {quoted(dates)} all hold dates. Name the one that orders the rows with `time`.")
    notes.append(
        f"Ordered the rows by {dates[0]!r}." if dates else "Took the rows to be in time order, earliest first."
    )
    return dates[0] if dates else None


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


def _sort_keys(frame: pd.DataFrame, names: list[str], source: Source) -> list[np.ndarray]:
    """The unused columns that the file could be sorted by. Row numbers and dates are not among them."""
    keys = []
    for name in names[:MAX_VARIABLES]:
        cells = plain_cells(frame[name], source) if source.is_text else frame[name]
        if is_date_like(cells) or _TIME_NAME.fullmatch(name):
            continue
        if cells.dtype.kind in "iufb":
            key = cells.to_numpy(float, na_value=np.nan)
        else:
            key = pd.factorize(cells.astype(str), sort=True)[0].astype(float)
        if np.isfinite(key).any() and not is_identifier(name, key[np.isfinite(key)]):
            keys.append(np.where(np.isfinite(key), key, np.nan))
    return keys
