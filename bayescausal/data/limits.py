"""How small and how large a table may be."""

from bayescausal.errors import DataError, LimitError

MIN_ROWS = 10
MAX_ROWS = 5_000_000
MAX_VARIABLES = 200
MAX_CELLS = 100_000_000
MAX_FILE_BYTES = 2_000_000_000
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
    check_limit(rows, MAX_ROWS, "rows", "Use a random sample of them.")
    check_limit(rows * columns, MAX_CELLS, "cells", "Use fewer rows or columns.")
