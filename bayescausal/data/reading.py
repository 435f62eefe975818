"""Tables from frames, arrays and files."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.files import columnar, packed, statistical, workbooks
from bayescausal.data.files.delimited import read_delimited
from bayescausal.data.files.records import read_json
from bayescausal.data.indicators import indicator_sets
from bayescausal.data.limits import check_file_size
from bayescausal.data.marks import plain_cells, without_marks
from bayescausal.data.source import Source
from bayescausal.data.timeline import is_date_like
from bayescausal.errors import DataError, InputError


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with every line end as a line feed."""
    from bs4 import UnicodeDammit

    raw = _existing_file(path).read_bytes()
    text = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"]).unicode_markup if raw else ""
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")


def read_table(data: Any, notes: list[str] | None = None, *, sheet: str | None = None) -> pd.DataFrame:
    """Every column that a call may name, with text for names. What was skipped in a file is added to `notes`.

    Marks such as NA stay among labels, where `Column.encode` tells them from levels.
    """
    source = read_source(data, [] if notes is None else notes, sheet)
    frame = source.frame.copy(deep=False)
    if source.is_text or source.codings:
        for position in range(frame.shape[1]):
            frame.isetitem(position, _without_non_answers(frame.iloc[:, position], source))
    for indicators in indicator_sets(frame, list(frame.columns)):
        frame[indicators.name] = indicators.labels
    return frame


def _without_non_answers(cells: pd.Series, source: Source) -> pd.Series:
    return plain_cells(without_marks(cells, source, None)[0] if cells.name in source.codings else cells, source)


def read_source(data: Any, notes: list[str], sheet: str | None = None, verbatim: Collection[str] = ()) -> Source:
    """The cells as they stand. The columns in `verbatim` keep marks such as NA even among numbers."""
    if isinstance(data, str | os.PathLike):
        source = _read_file(_existing_file(data), notes, sheet, verbatim)
        return _with_index(source, named_are_variables=True)
    if sheet is not None:
        raise DataError("`sheet` picks a sheet of a workbook, but the data are not a file. Leave it out.")
    return _with_index(Source(_as_frame(data)), named_are_variables=False)


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "to_pandas") and hasattr(data, "columns"):
        return columnar.from_polars(data) if type(data).__module__.startswith("polars") else data.to_pandas()
    if isinstance(data, Mapping) and len({np.shape(cells) for cells in data.values()}) == 1:
        return pd.DataFrame({name: np.ravel(cells) if np.ndim(cells) == 0 else cells for name, cells in data.items()})
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return pd.DataFrame(data, copy=False).add_prefix("x")
    found = f"an array of shape {data.shape}" if isinstance(data, np.ndarray) else f"a {type(data).__name__}"
    raise DataError(f"The data must be a DataFrame, a 2-D array or the path of a file, not {found}.")


def _with_index(source: Source, named_are_variables: bool) -> Source:
    """Text for names, and a column for each level of the index that has a name or holds dates."""
    frame = source.frame.set_axis([str(name) for name in source.frame.columns], axis=1)
    on_request = []
    for level, given_name in reversed(list(enumerate(frame.index.names))):
        name = "index" if given_name is None else str(given_name)
        cells = pd.Series(frame.index.get_level_values(level), name=name)
        if name not in frame.columns and (given_name is not None or is_date_like(cells)):
            frame.insert(0, name, cells.array)
            on_request += [] if named_are_variables and not is_date_like(cells) else [name]
    return replace(source, frame=frame, index=tuple(on_request))


def _existing_file(name: str | os.PathLike[str]) -> Path:
    path = Path(name).expanduser()
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113 (Path.is_file fails on long text)
        raise DataError(f"There is no readable file at {str(name)!r}. Check the path.")
    check_file_size(path.stat().st_size, path)
    return path


def _read_file(path: Path, notes: list[str], sheet: str | None, verbatim: Collection[str]) -> Source:
    binary = (*workbooks.SUFFIXES, *columnar.FORMATS, *statistical.READERS)
    try:
        with packed.unpacked(path, binary) as plain:
            suffix = plain.suffix.lower()
            if suffix in workbooks.SUFFIXES:
                return workbooks.read_workbook(plain, notes, sheet)
            if sheet is not None:
                raise DataError(f"`sheet` picks a sheet of a workbook, and {path} is not one. Leave it out.")
            if suffix in columnar.FORMATS:
                return Source(columnar.read_columnar(plain))
            if suffix in statistical.READERS:
                return statistical.read_statistical(plain)
            if suffix in (".json", ".jsonl", ".ndjson"):
                return Source(read_json(read_text(plain), path, one_per_line=suffix != ".json"))
            return read_delimited(read_text(plain), path, notes, verbatim)
    except InputError:
        raise
    except Exception as error:  # each reader has its own exceptions for a damaged file
        raise DataError(
            f"Cannot read {path} as a table: {str(error).strip().rstrip('.')}. Mend it, or save it again as CSV."
        ) from error
