"""From the user's data to a Table."""

from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.kinds import describe_labels, describe_numbers
from bayescausal.data.reading import read_table
from bayescausal.data.table import Table


def prepare(
    data: Any,
    *,
    columns: Any = None,
    exclude: Any = None,
    types: Any = None,
    interventions: Any = None,
    groups: Any = None,
    lags: int = 0,
    time: Any = None,
    series: Any = None,
    given: bool = False,
    seed: int = 0,
) -> Table:
    frame = read_table(data)
    described = [
        describe_numbers(name, frame[name].to_numpy(float), (types or {}).get(name))
        if frame[name].dtype.kind in "iuf"
        else describe_labels(name, pd.Categorical(frame[name]), (types or {}).get(name))
        for name in columns or frame.columns
        if name not in (exclude or ())
    ]
    values = np.column_stack([values for _, values in described])
    untouched = np.zeros(values.shape, bool)
    return Table(
        tuple(column for column, _ in described),
        values,
        np.empty((0, 0)),
        np.zeros(len(values), int),
        (),
        untouched,
        untouched,
        np.arange(len(values)),
    )
