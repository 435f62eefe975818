"""A table made ready for fitting."""

import json
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from bayescausal.errors import DataError, unknown_name

if TYPE_CHECKING:
    import xarray as xr

Kind = Literal["continuous", "binary", "categorical", "ordinal", "count"]

_DIMENSIONS = {
    "values": ("row", "column"),
    "imputations": ("imputation", "missing_cell"),
    "groups": ("row",),
    "was_set": ("row", "variable"),
    "was_shifted": ("row", "variable"),
    "row_labels": ("row",),
}


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[Any, ...] = ()  # binary, categorical and ordinal cells hold positions in this
    step: float = 0.0  # the typical rounding step of a continuous column; 0 without ties
    atom: float | None = None  # a value, usually zero, that a continuous column takes far too often for rounding
    lag: int = 0  # above 0, this column is `source` that many rows earlier
    source: str | None = None

    def encode(self, values: Any) -> np.ndarray:
        """The user's values as `Table.values` holds them, in the same shape; NaN where missing."""
        cells = np.asarray(values, dtype=object)
        codes, distinct = pd.factorize(cells.ravel())
        return np.array([*map(self._encode_one, distinct), np.nan])[codes].reshape(cells.shape)

    def _encode_one(self, value: Any) -> float:
        if not self.levels:
            try:
                return float(value)
            except (TypeError, ValueError):
                raise DataError(f"Column {self.name!r} holds numbers, so {value!r} is not a value of it.") from None
        if value in self.levels:
            return self.levels.index(value)
        spellings = [str(level).casefold() for level in self.levels]
        if spellings.count(spelling := str(value).strip().casefold()) == 1:
            return spellings.index(spelling)
        raise DataError(f"Column {self.name!r}: {unknown_name('value', value, self.levels)}")

    def decode(self, codes: Any) -> np.ndarray:
        """The inverse of `encode`."""
        codes = np.asarray(codes, dtype=float)
        if not self.levels:
            return codes
        labels, missing = pd.Series(self.levels).to_numpy(), np.isnan(codes)
        decoded = np.asarray(labels[np.where(missing, 0, codes).round().astype(int)], dtype=labels.dtype)
        if not missing.any():
            return decoded
        return np.where(missing, np.nan, decoded if labels.dtype.kind in "iuf" else decoded.astype(object))


@dataclass(frozen=True, eq=False)
class Table:
    """The variables come first, in the user's order, and then any lagged columns."""

    columns: tuple[Column, ...]
    values: np.ndarray  # (rows, columns) in the data's own units; NaN where missing
    imputations: np.ndarray  # (draws, missing cells), in the order of values[np.isnan(values)]
    groups: np.ndarray  # (rows,) positions in group_labels; all 0 without groups
    group_labels: tuple[Any, ...]  # empty without groups
    was_set: np.ndarray  # (rows, variables) bool: a hard intervention chose this cell
    was_shifted: np.ndarray  # (rows, variables) bool: a soft intervention moved this cell
    row_labels: np.ndarray  # (rows,) each row's position in the user's table
    independent_share: float = 1.0  # what one row is worth, given serial dependence and repeats
    in_order: bool = True  # within each group, the rows stand in the order in which dependence was sought
    notes: tuple[str, ...] = ()  # what was done to the data, in plain sentences
    group_name: str = "group"  # of the user's column

    @property
    def names(self) -> tuple[str, ...]:
        """The variables, without lagged columns."""
        return tuple(column.name for column in self.columns if not column.lag)

    @property
    def lags(self) -> int:
        """The longest lag, which is 0 unless the rows are a time series."""
        return self.columns[-1].lag

    @property
    def group_column(self) -> Column | None:
        return Column(self.group_name, "categorical", self.group_labels) if self.group_labels else None

    def position(self, name: str) -> int:
        """Where a column, lagged or not, stands in `columns` and `values`."""
        for position, column in enumerate(self.columns):
            if column.name == str(name):
                return position
        raise DataError(unknown_name("column", name, self.names))

    def frame(self) -> pd.DataFrame:
        """Every column in the user's labels, indexed by position in the user's table."""
        decoded = {column.name: column.decode(codes) for column, codes in zip(self.columns, self.values.T, strict=True)}
        return pd.DataFrame(decoded, index=self.row_labels)

    def to_dataset(self) -> "xr.Dataset":
        """Everything in the table. Names and labels go in one JSON attribute, since netCDF restricts its own."""
        import xarray as xr

        description = {
            "columns": [asdict(column) for column in self.columns],
            "group_labels": self.group_labels,
            "independent_share": self.independent_share,
            "in_order": self.in_order,
            "notes": self.notes,
            "group_name": self.group_name,
        }
        arrays = {field: (dimensions, getattr(self, field)) for field, dimensions in _DIMENSIONS.items()}
        return xr.Dataset(arrays, attrs={"table": json.dumps(description)})

    @classmethod
    def from_dataset(cls, dataset: "xr.Dataset") -> "Table":
        """The inverse of `to_dataset`."""
        description = json.loads(dataset.attrs["table"])
        return cls(
            columns=tuple(Column(**column | {"levels": tuple(column["levels"])}) for column in description["columns"]),
            group_labels=tuple(description["group_labels"]),
            independent_share=description["independent_share"],
            in_order=description["in_order"],
            notes=tuple(description["notes"]),
            group_name=description["group_name"],
            **{field: dataset[field].to_numpy() for field in _DIMENSIONS},
        )
