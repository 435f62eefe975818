"""Text with a separator between its cells."""

import csv
import io
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from bayescausal.data.cells import MISSING_MARKS, decimal_mark, is_number
from bayescausal.data.files.layout import HEAD_ROWS, Layout, find_layout, name_columns
from bayescausal.data.files.quotes import escape_stray_quotes
from bayescausal.data.limits import check_file_size
from bayescausal.data.source import Source
from bayescausal.errors import DataError

_HEAD_CHARACTERS = 1_000_000
_SNIFFED_LINES = 30


def read_delimited(text: str, path: Path, notes: list[str], verbatim: Collection[str]) -> Source:
    from clevercsv import Detector

    check_file_size(0, path, text.count("\n"))
    text = text.replace("\0", "")  # fixed-width exports pad with NULs
    lines = [line.strip(" ") for line in text[:_HEAD_CHARACTERS].split("\n") if line.strip(' \t,;|"')][:_SNIFFED_LINES]
    if not lines:
        raise DataError(f"{path} is empty: it has no rows.")
    dialect = Detector().detect("\n".join(lines), delimiters=[",", ";", "\t", "|", " "])
    if dialect is None:
        raise DataError(f"Cannot tell what separates the cells in {path}. Save it with commas or tabs.")
    separator = dialect.delimiter or "\t"  # a single column has no separator
    quote = "'" if dialect.quotechar == "'" else '"'  # the first quoted cell may come after the sniffed lines
    escape = "\\" if dialect.escapechar == "\\" else None
    text = escape_stray_quotes(text, separator, quote, escape, lines)
    quoting: dict[str, Any] = {"quotechar": quote, "escapechar": escape, "skipinitialspace": True}
    head = (line.strip() if separator == " " else line for line in io.StringIO(text[:_HEAD_CHARACTERS]))
    rows = list(islice(csv.reader(head, delimiter=separator, **quoting), HEAD_ROWS))
    layout = find_layout(rows)
    rows = rows[layout.start :]
    decimal = decimal_mark(cell for row in rows for cell in row)
    columns = range(max([layout.width, *map(len, rows)]))
    body = pd.read_csv(
        io.BytesIO(text.encode()),
        sep=r"\s+" if separator == " " else separator,
        skiprows=layout.start,
        header=None,
        names=columns,
        index_col=False,
        decimal=decimal or ".",
        na_values={column: _marks(rows, column, layout, verbatim) for column in columns},
        keep_default_na=False,
        low_memory=False,
        **quoting,
    )
    decimal = decimal or ("." if separator == "," else None)
    return Source(name_columns(body, layout, notes), is_text=True, decimal=decimal)


def _marks(rows: list[list[str]], column: int, layout: Layout, verbatim: Collection[str]) -> tuple[str, ...]:
    """Among numbers NA can mean nothing else, and the parser is far quicker if it knows. Labels keep theirs."""
    cells = {row[column].strip() for row in rows if column < len(row)} - {*MISSING_MARKS}
    has_labels = not all(is_number(cell) or cell.casefold() in ("true", "false") for cell in cells)
    names = layout.header[max(column - 1, 0) : column + 1] if layout.header else [f"x{column}"]  # R's row names shift
    return ("",) if has_labels or not cells or any(name in verbatim for name in names) else MISSING_MARKS
