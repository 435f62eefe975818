"""How small and how large a table may be."""

from pathlib import Path

from bayescausal.errors import DataError, LimitError

MIN_ROWS = 10
MAX_ROWS = 5_000_000
MAX_COUNTED_ROWS = 100_000_000
MAX_VARIABLES = 200
MAX_CELLS = 100_000_000
MAX_FILE_BYTES = 2_000_000_000
MAX_LINES = 2 * MAX_ROWS  # some exports put an empty line after every row
MAX_LEVELS = 60
MAX_GROUPS = 50
MAX_LAGS = 60
MAX_MAGNITUDE = 1e150  # sums of squares must not overflow


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    if count > limit:
        raise LimitError(f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}")


def check_size(rows: int, columns: int, which_rows: str = "rows with data") -> None:
    if rows < MIN_ROWS:
        raise DataError(f"Too few {which_rows}: the table has {rows}, and at least {MIN_ROWS} rows are needed.")
    check_rows(rows)
    check_limit(rows * columns, MAX_CELLS, "cells", "Use fewer rows or columns.")


def check_rows(rows: int) -> None:
    check_limit(rows, MAX_ROWS, "rows", "Use a random sample of them.")


def check_file_size(size: int, path: Path, lines: int = 0) -> None:
    """The counts may be of the part that has been unpacked so far."""
    check_limit(size, MAX_FILE_BYTES, f"bytes or more in {path}", "Save fewer rows or columns.")
    check_limit(lines, MAX_LINES, f"lines or more in {path}", f"Save a random sample of at most {MAX_ROWS:,} rows.")
