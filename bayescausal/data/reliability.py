"""Columns that the user says are measured with error."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

import numpy as np

from bayescausal.data.table import Table
from bayescausal.errors import DataError

_MARGIN = 4.0  # standard errors by which the other columns may explain more than a reliability allows


def with_reliabilities(table: Table, reliabilities: Mapping[str, float]) -> Table:
    """Each such column becomes a number: a true value, plus an error that takes in any rounding to a scale."""
    if reliabilities and table.lags:
        raise DataError("A reliability does not combine with lags, whose earlier values are noisy too. Leave one out.")
    for name, reliability in reliabilities.items():
        table = _as_number(table, table.position(name), reliability)
    for name, reliability in reliabilities.items():
        explained, count = _explained(table, table.position(name)), len(table.values)
        if explained - _MARGIN * 2 * np.sqrt(explained / count) * (1 - explained) > reliability:
            raise DataError(
                f"The other columns explain {explained:.0%} of the variance of {name!r}, so its reliability cannot be "
                f"{reliability:.2g}. Give the share that is its true value, and not the share that is error."
            )
    return table


def _as_number(table: Table, position: int, reliability: float) -> Table:
    column = table.columns[position]
    if column.kind in ("binary", "categorical") or column.is_censored:
        kind = "censored" if column.is_censored else column.kind
        raise DataError(
            f"{column.name!r} is {kind}, and a reliability is for a measurement, a count or a scale. Give it a hidden "
            f"variable instead, as in (trait) -> {column.name}, x, y."
        )
    if (table.was_set | table.was_shifted)[:, position].any():
        raise DataError(f"{column.name!r} was set by an intervention, so it cannot also have a reliability.")
    values, imputations, notes = table.values.copy(), table.imputations.copy(), table.notes
    if column.levels and all(isinstance(level, Real) for level in column.levels):
        own = np.nonzero(np.isnan(values))[1] == position
        values[:, position], imputations[:, own] = map(column.decode, (values[:, position], imputations[:, own]))
    elif column.levels:
        notes += (f"Took the levels of {column.name!r} as 0 to {len(column.levels) - 1}, since it has a reliability.",)
    step = column.step if column.kind == "continuous" else 1.0
    number = replace(column, kind="continuous", levels=(), step=step, atom=None, reliability=reliability)
    columns = (*table.columns[:position], number, *table.columns[position + 1 :])
    return replace(table, columns=columns, values=values, imputations=imputations, notes=notes)


def _explained(table: Table, position: int) -> float:
    """The adjusted share of a column's variance that a straight line in the others explains, on the complete rows."""
    complete = table.values[~np.isnan(table.values).any(1)]
    if (freedom := len(complete) - len(table.columns)) < 10:
        return 0.0
    centred = complete - complete.mean(0)
    own, others = centred[:, position], np.delete(centred, position, 1)
    left = own - others @ np.linalg.lstsq(others, own)[0]
    return max(0.0, 1 - float(left @ left / freedom / max(own.var(ddof=1), 1e-300)))
