"""Tables from frames, arrays and files."""

import csv
import io
import os
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.cells import MISSING_MARKS, DecimalMark, as_numbers, decimal_mark
from bayescausal.data.layout import HEAD_ROWS, find_layout, name_columns
from bayescausal.data.limits import MAX_FILE_BYTES, check_limit
from bayescausal.errors import DataError, InputError

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_HEAD_CHARACTERS = 1_000_000
_SNIFFED_LINES = 30


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with every line end as a line feed."""
    from charset_normalizer import from_path

    # Rows of numbers look like noise to the default threshold.
    match = from_path(_existing_file(path), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise DataError(f"Cannot read {path} as text. Save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_table(data: Any, notes: list[str] | None = None) -> pd.DataFrame:
    """A DataFrame with text for column names. What was skipped in a file is added to `notes`."""
    if isinstance(data, str | os.PathLike):
        frame = _read_file(_existing_file(data), [] if notes is None else notes)
    elif isinstance(data, pd.DataFrame):
        frame = data
    elif hasattr(data, "to_pandas") and hasattr(data, "columns"):
        frame = data.to_pandas()
    elif isinstance(data, Mapping) and len({np.shape(cells) for cells in data.values()}) == 1:
        frame = pd.DataFrame({name: np.ravel(cells) if np.ndim(cells) == 0 else cells for name, cells in data.items()})
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        frame = pd.DataFrame(data, copy=False).add_prefix("x")
    else:
        found = f"an array of shape {data.shape}" if isinstance(data, np.ndarray) else f"a {type(data).__name__}"
        raise DataError(f"The data must be a DataFrame, a 2-D array or the path of a file, not {found}.")
    return frame.set_axis([str(name) for name in frame.columns], axis=1)


def _existing_file(name: str | os.PathLike[str]) -> Path:
    path = Path(name).expanduser()
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113 (Path.is_file fails on long text)
        raise DataError(f"There is no readable file at {str(name)!r}. Check the path.")
    check_limit(path.stat().st_size, MAX_FILE_BYTES, f"bytes in {path}", "Save fewer rows or columns.")
    return path


def _read_file(path: Path, notes: list[str]) -> pd.DataFrame:
    suffix = path.suffix.lower()
    try:
        if suffix in (".parquet", ".pq"):
            return pd.read_parquet(path)
        if suffix == ".dta":
            return _read_stata(path)
        return _read_spreadsheet(path, notes) if suffix in _SPREADSHEETS else _read_delimited(path, notes)
    except InputError:
        raise
    except Exception as error:  # each reader has its own exceptions for a damaged file
        raise DataError(
            f"Cannot read {path} as a table: {str(error).strip().rstrip('.')}. Mend it, or save it again as CSV."
        ) from error


def _read_stata(path: Path) -> pd.DataFrame:
    """Value labels are names for numbers, and often for only a few, so partly labelled columns stay numbers."""
    frame, numbers = pd.read_stata(path, order_categoricals=False), pd.read_stata(path, convert_categoricals=False)
    for name in frame.select_dtypes("category"):
        if not all(isinstance(label, str) for label in frame[name].cat.categories):
            frame[name] = numbers[name]
    return frame


def _read_spreadsheet(path: Path, notes: list[str]) -> pd.DataFrame:
    with pd.ExcelFile(path, engine="calamine") as book:
        for name in book.sheet_names:
            sheet = pd.read_excel(book, name, header=None, dtype=object, na_values=MISSING_MARKS, keep_default_na=False)
            sheet = sheet.dropna(axis=1, how="all").dropna(how="all")
            if sheet.empty:
                continue
            if len(book.sheet_names) > 1:
                notes.append(f"Read the sheet {name!r}, the first that holds data.")
            sheet = sheet.reindex(range(sheet.index[0], sheet.index[-1] + 1)).set_axis(range(sheet.shape[1]), axis=1)
            layout = find_layout(sheet.head(HEAD_ROWS).fillna("").astype(str).to_numpy().tolist())
            body = sheet.iloc[layout.start :].reset_index(drop=True)
            return _with_numbers(name_columns(body, layout, notes).infer_objects(), None)
    raise DataError(f"{path} is empty: it has no rows.")


def _read_delimited(path: Path, notes: list[str]) -> pd.DataFrame:
    from clevercsv import Detector

    text = read_text(path).replace("\0", "")  # fixed-width exports pad with NULs
    head = text[:_HEAD_CHARACTERS]
    lines = [line.strip(" ") for line in head.split("\n") if line.strip(' \t,;|"')][:_SNIFFED_LINES]
    if not lines:
        raise DataError(f"{path} is empty: it has no rows.")
    dialect = Detector().detect("\n".join(lines), delimiters=[",", ";", "\t", "|", " "])
    if dialect is None:
        raise DataError(f"Cannot tell what separates the cells in {path}. Save it with commas or tabs.")
    separator = dialect.delimiter or "\t"  # a single column has no separator
    source = (line.strip() if separator == " " else line for line in io.StringIO(head))
    rows = list(islice(csv.reader(source, delimiter=separator, skipinitialspace=True), HEAD_ROWS))
    layout = find_layout(rows)
    decimal = decimal_mark(cell for row in rows[layout.start :] for cell in row)
    body = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=r"\s+" if separator == " " else separator,
        skiprows=layout.start,
        header=None,
        names=range(max([layout.width, *map(len, rows[layout.start :])])),
        index_col=False,
        decimal=decimal or ".",
        skipinitialspace=True,
        na_values=MISSING_MARKS,
        keep_default_na=False,
        low_memory=False,
    )
    return _with_numbers(name_columns(body, layout, notes), decimal or ("." if separator == "," else None))


def _with_numbers(frame: pd.DataFrame, decimal: DecimalMark | None) -> pd.DataFrame:
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O" and (numbers := as_numbers(frame.iloc[:, position], decimal)) is not None:
            frame.isetitem(position, numbers)
    return frame
