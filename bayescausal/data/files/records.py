"""JSON with one object for each row, in an array or on lines of their own."""

import io
import re
from pathlib import Path

import pandas as pd

from bayescausal.data.limits import check_file_size
from bayescausal.errors import DataError

_CHUNK_ROWS = 50_000  # pandas holds a dict for each row of a chunk


def read_json(text: str, path: Path, one_per_line: bool) -> pd.DataFrame:
    """`one_per_line` is what the extension promises. People save either form under either name."""
    if not text or text.isspace():
        raise DataError(f"{path} is empty: it has no rows.")
    options = {"dtype": False, "convert_axes": False, "precise_float": True}
    if re.match(r"\s*\[", text) or not (one_per_line or "}\n{" in text):
        return pd.read_json(io.StringIO(text), **options)
    check_file_size(0, path, text.count("\n"))
    if stray := re.search(r"^[ \t]*[^{\s].{0,30}", text, re.MULTILINE):
        line = text.count("\n", 0, stray.start()) + 1
        raise DataError(f"Line {line} of {path} starts {stray[0]!r}. Give each line one JSON object, and nothing else.")
    with pd.read_json(io.StringIO(text), lines=True, chunksize=_CHUNK_ROWS, **options) as chunks:
        return pd.concat(chunks, ignore_index=True)
