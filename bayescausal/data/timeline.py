"""Dates, the order of rows in time, and the earlier rows that each one looks back to."""

import re

import numpy as np
import pandas as pd

from bayescausal.data.cells import as_numbers, row_name, tidy
from bayescausal.errors import DataError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"([ t]\d{1,2}:\d\d.*)?"
_YEAR_LAST = r"^(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)\b"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{_YEAR_LAST.replace('\\2', '[-/.]')}){_CLOCK}"
    rf"|(\d{{1,2}}[ .-]+)?{_MONTH}[ -](\d{{1,2}},? )?(\d{{4}}|\d\d){_CLOCK}|\d{{4}}[ -]{_MONTH}"
    r"|[12]\d{3}([ :-]?q[1-4]|[-/m](0?[1-9]|1[0-2])|-?w\d\d)|q[1-4][ /-]?\d{4}|\d{1,2}/[12]\d{3}",
    re.IGNORECASE,
)
_RESPELLINGS = {
    r"(?i)^(q[1-4])[ /-]?(\d{4})$": r"\2\1",
    r"(?i)^(\d{4})[ :-]?q([1-4])$": lambda match: f"{match[1]}-{3 * int(match[2]) - 2:02}",
    r"(?i)^(\d{4})m(\d+)$": r"\1-\2",
    r"(?i)^(\d{4})-?w(\d\d)$": lambda match: str(
        pd.to_datetime(f"{match[1]} {match[2]} 1", format="%G %V %u", errors="coerce")
    ),
    r"^([A-Za-z]+)[ -](\d\d)$": r"1 \1 \2",  # a spreadsheet's Jan-24
}
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|[+-]\d\d(?::?\d\d)?)$"
_SECONDS_A_DAY = 86_400


def is_date_like(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iuf":  # a spreadsheet's serial numbers, or 20240131
        return str(cells.name).casefold() == "date"
    if cells.dtype.kind == "M" or isinstance(cells.dtype, pd.PeriodDtype):
        return True
    sample = cells.dropna().head(20).tolist()
    return sum(bool(_DATE.fullmatch(tidy(cell))) for cell in sample) > len(sample) / 2


def as_times(cells: pd.Series) -> np.ndarray:
    """Floats in the order of time: days since 1970 for dates, and plain numbers as they are."""
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if cells.dtype.kind == "m":
        return cells.dt.total_seconds().to_numpy(float)
    if cells.dtype.kind in "iuf":
        return _unpack_dates(cells.to_numpy(float, na_value=np.nan))
    if cells.dtype.kind == "M":
        return _days(pd.to_datetime(cells, utc=True))
    if (numbers := as_numbers(cells)) is not None:
        return _unpack_dates(numbers)
    codes, distinct = pd.factorize(cells)
    return np.append(_parse_dates(str(cells.name), pd.Series([tidy(cell) for cell in distinct])), np.nan)[codes]


def _days(dates: pd.Series) -> np.ndarray:
    return (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy(float) / _SECONDS_A_DAY


def _unpack_dates(numbers: np.ndarray) -> np.ndarray:
    """202312 and 202401 are neighbours, though as numbers they are not."""
    for scale, spelling in ((100, "%Y%m"), (10_000, "%Y%m%d")):
        if ((numbers > 1800 * scale) & (numbers < 2200 * scale) & (numbers % 1 == 0)).all():
            dates = pd.to_datetime(
                pd.Series(numbers.astype(int), dtype=str), format=spelling, errors="coerce", utc=True
            )
            if dates.notna().all():
                return _days(dates)
    return numbers


def _parse_dates(name: str, texts: pd.Series) -> np.ndarray:
    spelled = texts
    for pattern, replacement in _RESPELLINGS.items():
        spelled = spelled.str.replace(pattern, replacement, regex=True)
    parts = texts.str.extract(_YEAR_LAST).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    day_first, month_first = (first > 12).any() or (parts[1] == ".").any(), (second > 12).any()
    if day_first == month_first and (first != second).any():
        raise DataError(
            f"The dates in column {name!r}, such as {texts[(first != second).idxmax()]!r}, are ambiguous: "
            "the day or the month could come first. Write them as year-month-day."
        )
    if day_first:
        spelled = spelled.str.replace(_YEAR_LAST, r"\3/\1/\4", regex=True)
    dates = pd.to_datetime(spelled.where(texts.str.fullmatch(_DATE)), format="mixed", errors="coerce", utc=True)
    if (unread := dates.isna() & (texts != "")).any():
        raise DataError(
            f"Column {name!r} holds {texts[unread.idxmax()]!r}, which is not a date. Write it as year-month-day."
        )
    return _days(dates)


def histories(time: pd.Series | None, positions: np.ndarray, series: np.ndarray, lags: int) -> np.ndarray:
    """For each row with a full history, in time order: its index, then those of the `lags` rows before it.

    `positions` are the rows' places in the user's table, and stand for the time if no column gives it.
    """
    times = positions.astype(float) if time is None else _known_times(time, positions)
    order = np.lexsort((times, series))
    steps, same_series = np.diff(times[order]), np.diff(series[order]) == 0
    if time is not None and (repeated := same_series & (steps == 0)).any():
        row = order[repeated.argmax() + 1]
        raise DataError(
            f"Column {time.name!r} has the duplicate time {time.iloc[row]} in {row_name(positions[row])}. Remove "
            "the repeat, name the column that tells several series apart with `series`, or choose another `time`."
        )
    usual = np.quantile(steps[same_series], 0.25, method="lower") if time is not None and same_series.any() else 1
    # The slack lets months and years differ in length.
    follows = same_series & (abs(steps / usual - 1) < 0.5)
    breaks = np.concatenate([[0], np.cumsum(~follows)])
    ends = lags + np.flatnonzero(breaks[lags:] == breaks[:-lags])
    return order[ends[:, None] - np.arange(lags + 1)]


def _known_times(time: pd.Series, positions: np.ndarray) -> np.ndarray:
    times = as_times(time)
    if not np.isfinite(times).all():
        row = row_name(positions[np.isfinite(times).argmin()])
        raise DataError(f"Column {time.name!r} has no time in {row}. Fill it in, or remove the row.")
    if time.dtype.kind not in "iufm" and is_date_like(time):
        days = np.floor(as_times(_on_the_local_clock(time)))
        dates, distinct = days.astype(int).astype("datetime64[D]"), np.unique(days)
        is_daily = len(distinct) == len(np.unique(times)) and (np.diff(distinct) == 1).any()
        if is_daily and np.is_busday(dates).all():
            return np.busday_count(dates.min(), dates).astype(float)  # on working days, Monday follows Friday
    return times


def _on_the_local_clock(time: pd.Series) -> pd.Series:
    """Without the time zone: Monday morning in Tokyo is Sunday in UTC."""
    if time.dtype.kind == "M":
        return time.dt.tz_localize(None)
    return time if isinstance(time.dtype, pd.PeriodDtype) else time.astype(str).str.replace(_ZONE, r"\1", regex=True)
