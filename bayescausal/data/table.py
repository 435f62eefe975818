"""A table made ready for fitting."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from bayescausal.data.bands import parse_band
from bayescausal.data.cells import MISSING_MARKS
from bayescausal.data.wordings import is_non_answer, is_undetected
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
    "censored": ("censored_cell", "label_column_side"),
    "weights": ("row",),
    "counts": ("row",),
    "clusters": ("row",),
    "follow_up": ("row", "timed_column"),
}
BY_ROW = [name for name, dimensions in _DIMENSIONS.items() if dimensions[0] == "row"]


def record_name(name: str) -> str:
    """Where a column's own name stands for its true value."""
    return f"{name} (recorded)"


def set_aside_note(reasons: Iterable[tuple[str, str]]) -> str:
    return f"Set aside {', '.join(f'{name!r} ({reason})' for name, reason in reasons)}."


def set_aside_message(reasons: Iterable[tuple[str, str]]) -> str:
    return f"{set_aside_note(reasons)} To keep a column that varies, give it a type in `types`."


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    levels: tuple[Any, ...] = ()  # binary, categorical and ordinal cells hold positions in this
    step: float = 0.0  # the typical rounding step of a continuous column; 0 without ties
    atom: float | None = None  # a value, usually zero, that a continuous column takes far too often for rounding
    lag: int = 0  # above 0, this column is `source` that many rows earlier
    source: str | None = None
    censored_below: float | None = None  # some cells are only known to lie at or below this limit
    censored_above: float | None = None
    reliability: float | None = None  # the share of its variance that is its true value; a prior's median
    is_hidden: bool = False  # its cells are draws of a hidden variable or a true value, which only queries see
    event: tuple[str, Any] | None = None  # of a time: the column that says whether it is exact, and any value named

    @property
    def is_censored(self) -> bool:
        return self.censored_below is not None or self.censored_above is not None

    @property
    def is_measured(self) -> bool:
        """Continuous, with no inflated value and no limit."""
        return self.kind == "continuous" and self.atom is None and not self.is_censored

    def limits(self, sides: np.ndarray) -> np.ndarray:
        """The lower limit for each side of -1, the upper for each 1, and NaN for 0."""
        return np.array([None, self.censored_above, self.censored_below], float)[sides]

    def markers(self, sides: np.ndarray) -> np.ndarray:
        """Until it is imputed, a censored cell is held as the next float beyond its limit."""
        return np.nextafter(self.limits(sides), np.copysign(np.inf, sides))

    def sides(self, cells: np.ndarray) -> np.ndarray:
        """-1 or 1 for each marker, and 0 for other cells."""
        below, above = self.markers(np.array([-1, 1]))
        return (cells == above).astype(np.int8) - (cells == below)

    def encode(self, values: Any) -> np.ndarray:
        """The user's values as `Table.values` holds them, NaN where missing, and a marker where censored."""
        cells = np.asarray(values, dtype=object)
        codes, distinct = pd.factorize(cells.ravel())
        return np.array([*map(self._encode_one, distinct), np.nan])[codes].reshape(cells.shape)

    def _encode_one(self, value: Any) -> float:
        if value in self.levels:
            return self.levels.index(value)
        spellings = [str(level).casefold() for level in self.levels]
        if spellings.count(spelling := str(value).strip().casefold()) == 1:
            return spellings.index(spelling)
        if value in MISSING_MARKS or is_non_answer(value):
            return np.nan
        if self.levels:
            raise DataError(f"Column {self.name!r}: {unknown_name('value', value, self.levels)}")
        if isinstance(value, str) and self.censored_below is not None and is_undetected(value):
            return float(self.markers(np.array(-1)))
        if isinstance(value, str) and (band := parse_band(value) or parse_band(value, ",")) and band.is_open:
            below, above = self.limits(np.array([-1, 1]))
            if band.high <= below or band.low >= above:
                return float(self.markers(np.array(-1 if band.high <= below else 1)))
        try:
            return float(value)
        except (TypeError, ValueError):
            raise DataError(f"Column {self.name!r} holds numbers, so {value!r} is not a value of it.") from None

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


def sides_of(columns: Sequence[Column], values: np.ndarray) -> np.ndarray:
    return np.column_stack([column.sides(cells) for column, cells in zip(columns, values.T, strict=True)])


@dataclass(frozen=True, eq=False)
class Table:
    """The variables come first, in the user's order, and then any lagged columns."""

    columns: tuple[Column, ...]
    values: np.ndarray  # (rows, columns) in the data's own units; NaN where missing or censored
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
    set_aside: tuple[tuple[str, str], ...] = ()  # the user's columns that are not variables, each with the reason
    # Each censored cell's row label, column and side. Labels, unlike places, hold for any selection of the rows.
    censored: np.ndarray = field(default_factory=lambda: np.empty((0, 3), int))
    labels: Mapping[str, str] = field(default_factory=dict)  # what the file calls a variable in words
    weights: np.ndarray | None = None  # (rows,) of a survey, scaled to add up to the effective number of rows
    counts: np.ndarray | None = None  # (rows,) how many identical rows each stands for
    clusters: np.ndarray | None = None  # (rows,) codes
    follow_up: np.ndarray | None = None  # (rows, columns with an event): when it happened or the row was last seen

    @property
    def row_weights(self) -> np.ndarray:
        """What each row counts for in a likelihood."""
        given = [each for each in (self.weights, self.counts) if each is not None]
        return np.prod([np.ones(len(self.values)), *given], 0)

    @property
    def row_count(self) -> int:
        """With each row as many times as its count."""
        return len(self.values) if self.counts is None else round(self.counts.sum())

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

    def sides(self, position: int) -> np.ndarray:
        """For each row of a column: -1 if it lies below the lower limit, 1 if above the upper, and else 0."""
        labels, _, sides = self.censored[self.censored[:, 1] == position].T
        below, above = (np.isin(self.row_labels, labels[sides == side]) for side in (-1, 1))
        return above.astype(np.int8) - below

    def last_seen(self, position: int) -> np.ndarray:
        """For each row of a column with an event, the time as it was recorded."""
        assert self.follow_up is not None
        return self.follow_up[:, sum(bool(column.event) for column in self.columns[:position])]

    def limits(self, position: int) -> np.ndarray:
        """For each row of a column, the limit beyond which it lies, or NaN."""
        column, sides = self.columns[position], self.sides(position)
        return np.where(sides, self.last_seen(position), np.nan) if column.event else column.limits(sides)

    def imputations_of(self, position: int) -> np.ndarray:
        """(draws, the column's missing and censored cells)."""
        return self.imputations[:, np.nonzero(np.isnan(self.values))[1] == position]

    def position(self, name: str) -> int:
        """Where a column, lagged or not, stands in `columns` and `values`."""
        for position, column in enumerate(self.columns):
            if column.name == str(name):
                return position
        raise DataError(self.unknown("column", name))

    def unknown(self, what: str, name: object) -> str:
        """The message for a name that is not a variable, which says so if its column was set aside."""
        if reason := dict(self.set_aside).get(str(name)):
            return set_aside_message([(str(name), reason)])
        return unknown_name(what, name, self.names)

    def explained(self, problem: str) -> str:
        """The message for a call that has too few variables, with any columns that were set aside."""
        return f"{problem} {set_aside_message(self.set_aside)}" if self.set_aside else problem

    def frame(self) -> pd.DataFrame:
        """Every column and any groups in the user's labels, indexed by position in the user's table."""
        decoded = {column.name: column.decode(codes) for column, codes in zip(self.columns, self.values.T, strict=True)}
        for position, column in enumerate(self.columns):
            if column.event:
                happened = (self.sides(position) == 0) != (column.event[1] == 0)
                decoded |= {column.name: self.last_seen(position), column.event[0]: happened}
            elif column.is_censored:
                cells, sides = decoded[column.name].astype(object), self.sides(position)
                cells[sides < 0], cells[sides > 0] = f"≤{column.censored_below}", f"≥{column.censored_above}"
                decoded[column.name] = cells
        if (groups := self.group_column) is not None:
            decoded[groups.name] = groups.decode(self.groups)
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
            "set_aside": self.set_aside,
            "labels": self.labels,
        }
        arrays = {name: (dimensions, getattr(self, name)) for name, dimensions in _DIMENSIONS.items()}
        arrays = {name: each for name, each in arrays.items() if each[1] is not None}
        return xr.Dataset(arrays, attrs={"table": json.dumps(description)})

    @classmethod
    def from_dataset(cls, dataset: "xr.Dataset") -> "Table":
        """The inverse of `to_dataset`."""
        description = json.loads(dataset.attrs["table"])
        return cls(
            columns=tuple(map(_column_from, description["columns"])),
            group_labels=tuple(description["group_labels"]),
            independent_share=description["independent_share"],
            in_order=description["in_order"],
            notes=tuple(description["notes"]),
            group_name=description["group_name"],
            labels=description.get("labels", {}),
            set_aside=tuple((name, reason) for name, reason in description.get("set_aside", ())),
            **{name: dataset[name].to_numpy() for name in _DIMENSIONS if name in dataset},
        )


def _column_from(fields: dict[str, Any]) -> Column:
    fields.update({name: tuple(each) for name, each in fields.items() if isinstance(each, list)})
    return Column(**fields)
