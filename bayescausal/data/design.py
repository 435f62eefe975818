"""How the rows came to be in the table: the keywords `clusters`, `weights`, `counts` and `censored`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.cells import DecimalMark
from bayescausal.data.events import Event, parse_events, with_events
from bayescausal.data.table import Column
from bayescausal.data.weights import amounts, copies_of
from bayescausal.errors import DataError


@dataclass(frozen=True)
class Design:
    """The names of the columns."""

    clusters: str | None
    weights: str | None
    counts: str | None
    events: Mapping[str, Event]

    @classmethod
    def parse(cls, clusters: Any, weights: Any, counts: Any, censored: Any, lags: int) -> "Design":
        named = {"clusters": clusters, "weights": weights, "counts": counts}
        for keyword, name in named.items():
            if not pd.api.types.is_scalar(name):
                raise DataError(f"`{keyword}` takes the name of one column. Put the values in the table first.")
        if lags and (counts is not None or censored):
            keyword = "censored" if counts is None else "counts"
            raise DataError(f"`{keyword}` does not go with `lags`: in a time series, each row is one step.")
        if weights is not None and weights == counts:
            raise DataError(f"Column {weights!r} cannot give both the weights and the counts. Leave one out.")
        first, second, third = (None if name is None else str(name) for name in named.values())
        return cls(first, second, third, parse_events(censored))

    @property
    def columns(self) -> list[str]:
        named = self.clusters, self.weights, self.counts, *(column for column, _ in self.events.values())
        return [name for name in named if name is not None]

    def types(self, given: Any) -> Any:
        """Times are continuous, however few their values."""
        if not self.events or not isinstance(given, Mapping | None):
            return given
        for name, kind in (given or {}).items():
            if str(name) in self.events and (not isinstance(kind, str) or kind != "continuous"):
                raise DataError(f"Column {name!r} holds times to an event, so its type is 'continuous'.")
        return {**(given or {}), **dict.fromkeys(self.events, "continuous")}

    def counted_rows(
        self, frame: pd.DataFrame, names: list[str], decimal: DecimalMark | None, notes: list[str]
    ) -> pd.DataFrame:
        """Without the rows that count for nothing, and with the counts spelt out. Both columns become numbers."""
        if frame.empty or (self.weights is None and self.counts is None):
            return frame
        cells = frame[names]
        has_data, copies = (
            (cells.notna() & (cells.astype(object) != "")).any(axis=1).to_numpy(),
            np.ones(len(frame), int),
        )
        frame = frame.copy(deep=False)
        if self.counts is not None:
            counts = amounts(frame[self.counts], "counts", decimal, has_data)
            notes.append(f"By {self.counts!r}, the {has_data.sum():,} rows stand for {counts.sum():,.0f}.")
            copies = copies_of(counts)
            frame[self.counts] = counts / np.maximum(copies, 1)
        if self.weights is not None:
            frame[self.weights] = weights = amounts(frame[self.weights], "weights", decimal, has_data)
            if unweighted := (has_data & (weights == 0)).sum():
                notes.append(f"Left out {unweighted:,} row{'s' * int(unweighted > 1)} with a weight of zero.")
            copies = copies * (weights > 0)
        return frame.iloc[np.repeat(np.arange(len(frame)), copies)]

    def timed(
        self, frame: pd.DataFrame, columns: list[Column], values: np.ndarray, notes: list[str]
    ) -> tuple[list[Column], np.ndarray]:
        """The columns with their events, and the cells that are only a lower bound."""
        columns, unfinished = list(columns), np.zeros(values.shape, bool)
        names = [column.name for column in columns]
        for name, (event, value) in self.events.items():
            if name not in names:
                raise DataError(f"`censored` names {name!r}, which is not one of the variables, so it has no effect.")
            j = names.index(name)
            columns[j], unfinished[:, j] = with_events(columns[j], values[:, j], frame[event], value, notes)
        return columns, unfinished
