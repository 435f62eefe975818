"""Parquet, Feather and other Arrow tables."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from bayescausal.data.limits import check_rows

FORMATS = {".parquet": "parquet", ".pq": "parquet", ".feather": "ipc", ".arrow": "ipc", ".ipc": "ipc"}


def read_columnar(path: Path) -> pd.DataFrame:
    from pyarrow.dataset import dataset

    stored = dataset(path, format=FORMATS[path.suffix.lower()])
    check_rows(stored.count_rows())
    return _from_arrow(stored.to_table())


def from_polars(frame: Any) -> pd.DataFrame:
    enums = [name for name, dtype in frame.schema.items() if str(dtype).startswith("Enum")]
    return _from_arrow(frame.to_arrow(), enums)


def _from_arrow(table: Any, enums: Collection[str] = ()) -> pd.DataFrame:
    """Polars lists a Categorical's labels as it first met them, which is no order of the user's. An Enum has one."""
    import pyarrow as pa

    unsorted = []
    for position, field in enumerate(table.schema):
        if not pa.types.is_dictionary(field.type):
            continue
        tags = repr(field.metadata)
        if pa.types.is_unsigned_integer(field.type.index_type) or "_PL_" in tags:  # as only Polars writes them
            is_enum = field.name in enums or "ENUM" in tags
            signed = pa.dictionary(pa.int32(), pa.large_string(), is_enum)
            table = table.set_column(position, field.name, table.column(position).cast(signed))
            unsorted += [] if is_enum else [field.name]
    frame = table.to_pandas()
    for name in unsorted:
        frame[name] = frame[name].cat.reorder_categories(sorted(frame[name].cat.categories))
    return frame
