"""Stata, SPSS and SAS files."""

from pathlib import Path

import pandas as pd

from bayescausal.data.limits import MAX_ROWS, check_rows
from bayescausal.data.source import Coding, Source

READERS = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(path: Path) -> Source:
    """The codes, with their labels apart."""
    import pyreadstat

    reader = READERS[path.suffix.lower()]
    read = getattr(pyreadstat, reader)
    described = read(str(path), metadataonly=True)[1]
    check_rows(described.number_rows or 0)  # not every format states it
    if reader == "read_dta":  # only pandas converts Stata's weekly, monthly and quarterly dates
        frame = pd.read_stata(path, convert_categoricals=False)
    else:
        options = {"user_missing": True} if reader == "read_sav" else {}
        frame, described = read(str(path), row_limit=MAX_ROWS + 1, **options)
    codings = {
        name: Coding(
            described.variable_value_labels.get(name, {}),
            tuple((span["lo"], span["hi"]) for span in described.missing_ranges.get(name, ())),
            described.variable_measure.get(name) == "ordinal",
        )
        for name in {*described.variable_value_labels, *described.missing_ranges}
    }
    return Source(frame, codings=codings, labels={k: v for k, v in described.column_names_to_labels.items() if v})
