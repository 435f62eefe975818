"""Tables from frames, arrays and files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.errors import DataError


def read_text(path: str | Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    match = from_bytes(Path(path).read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise DataError(f"{path} is not a text file. Save it as UTF-8.")
    return str(match)


def read_table(data: Any) -> pd.DataFrame:
    if isinstance(data, np.ndarray):
        return pd.DataFrame(data).add_prefix("x")
    return (data if isinstance(data, pd.DataFrame) else pd.read_csv(data)).rename(columns=str)
