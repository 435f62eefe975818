"""Parquet, Feather and other Arrow tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from bayescausal.data.limits import check_rows

FORMATS = {".parquet": "parquet", ".pq": "parquet", ".feather": "ipc", ".arrow": "ipc", ".ipc": "ipc"}


def read_columnar(path: Path) -> pd.DataFrame:
    from pyarrow.dataset import dataset

    stored = dataset(path, format=FORMATS[path.suffix.lower()])
    check_rows(stored.count_rows())
    return from_arrow(stored.to_table())


def from_arrow(table: Any) -> pd.DataFrame:
    """Polars lists a Categorical's labels as it first met them, which is no order of the user's."""
    frame = table.to_pandas()
    for field in table.schema:
        if any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or ()):
            labels = frame[field.name].cat
            frame[field.name] = labels.reorder_categories(sorted(labels.categories))
    return frame
