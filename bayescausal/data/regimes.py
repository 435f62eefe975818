"""The conditions that rows were gathered under: groups and interventions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.cells import as_labels, quoted, row_name
from bayescausal.data.levels import in_label_order
from bayescausal.data.limits import MAX_GROUPS, check_limit
from bayescausal.data.timeline import as_times, is_date_like
from bayescausal.errors import DataError, unknown_name

MAX_EPOCHS = 4
ROWS_PER_EPOCH = 50
_NOTHING_SET = ("", "none", "observational", "-")
_SOFT = re.compile(r"~\s*(.+)|shift\(\s*(.+?)\s*\)", re.IGNORECASE)


def as_names(names: Any) -> list[str]:
    """One column name or several, as a list."""
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


@dataclass(frozen=True)
class Interventions:
    column: str | None = None
    soft: bool | Sequence[str] = False
    randomised: Sequence[str] = ()

    @classmethod
    def parse(cls, option: Any) -> "Interventions":
        if not isinstance(option, Mapping):
            option = {"column": option}
        for key in option.keys() - {"column", "soft", "randomised", "randomized"}:
            raise DataError(unknown_name("key of `interventions`", key, ["column", "soft", "randomised"]))
        column, soft = option.get("column"), option.get("soft", False)
        if not isinstance(column, str | int | None):
            raise DataError("`interventions` takes the name of a column, or a dict such as {'randomised': ['dose']}.")
        if soft and column is None:
            raise DataError("Soft interventions need a 'column' that says which rows they apply to.")
        return cls(
            None if column is None else str(column),
            soft if isinstance(soft, bool) else as_names(soft),
            as_names(option.get("randomised")) + as_names(option.get("randomized")),
        )

    def marks(
        self, frame: pd.DataFrame, variables: Sequence[str], notes: list[str]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which cells were set, which were shifted, and a code for each row's experiment."""
        known = list(frame.columns)
        soft = known if self.soft is True else [_find(name, known, "`interventions`") for name in self.soft or ()]
        randomised = [_find(name, known, "`interventions`") for name in self.randomised]
        codes, cells = np.zeros(len(frame), int), [""]
        if self.column is not None:
            codes, cells = pd.factorize(frame[self.column].astype(object).map(_as_text))
        was_set, was_shifted = np.zeros((2, len(cells), len(variables)), bool)
        elsewhere = set()
        for code, cell in enumerate(cells):
            for name, marked_soft in _targets(cell, known, f"Column {self.column!r}"):
                if name in variables:
                    (was_shifted if marked_soft or name in soft else was_set)[code, variables.index(name)] = True
                else:
                    elsewhere.add(name)
        was_set[:, [name in randomised for name in variables]] = True
        if elsewhere:
            notes.append(f"Interventions on {quoted(sorted(elsewhere))} are ignored: they are not among the variables.")
        return was_set[codes], (was_shifted & ~was_set)[codes], codes


def _as_text(cell: Any) -> str:
    if isinstance(cell, list | tuple | set | np.ndarray):
        return ",".join(map(str, cell))
    return "" if pd.isna(cell) else str(cell)


def _targets(cell: str, known: list[str], where: str) -> list[tuple[str, bool]]:
    """The columns that a cell names, and whether each is marked soft. A name may itself hold a separator."""
    pieces, targets = re.split(r"([,;+])", cell), []
    while pieces:
        for length in range(len(pieces), 0, -2):
            text = "".join(pieces[:length])
            text = text if text in known else text.strip()
            soft = None if text in known else _SOFT.fullmatch(text)
            name = (soft[1] or soft[2]) if soft else text
            if name in known or (length == 1 and name.casefold() not in _NOTHING_SET):
                targets.append((_find(name, known, where), bool(soft)))
                break
        pieces = pieces[length + 1 :]
    return targets


def _find(name: str, known: list[str], where: str) -> str:
    matches = [name] if name in known else [other for other in known if other.casefold() == name.casefold()]
    if len(matches) != 1:
        raise DataError(f"{where} must name the variables that were set. {unknown_name('variable', name, known)}")
    return matches[0]


def label_codes(cells: pd.Series) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Each row's position among the labels of a column that must be filled in. Only a category has its own order."""
    labels = as_labels(cells)
    labels = labels if isinstance(cells.dtype, pd.CategoricalDtype) else in_label_order(labels)
    _check_filled(cells, labels.codes < 0)
    return labels.codes.astype(int), tuple(labels.categories.tolist())


def is_cut_into_epochs(cells: pd.Series) -> bool:
    """Whether a column of groups measures time rather than names sites."""
    if is_date_like(cells):
        return cells.nunique() > 12
    return cells.dtype.kind in "iuf" and cells.nunique() > min(MAX_GROUPS, max(MAX_EPOCHS, len(cells) / 5))


def group_codes(cells: pd.Series, notes: list[str]) -> tuple[np.ndarray, tuple[Any, ...]]:
    if not is_cut_into_epochs(cells):
        codes, labels = label_codes(cells)
        check_limit(len(labels), MAX_GROUPS, f"groups in column {cells.name!r}", "Merge some of them.")
        return codes, labels
    times = as_times(cells)
    _check_filled(cells, np.isnan(times))
    count = np.clip(len(times) // ROWS_PER_EPOCH, 2, MAX_EPOCHS)
    cuts = np.quantile(times, np.arange(1, count) / count, method="lower")
    codes = np.unique(np.searchsorted(cuts, times), return_inverse=True)[1]
    epochs = pd.Series(times).groupby(codes)
    firsts, lasts = (cells.iloc[rows].astype(str) for rows in (epochs.idxmin(), epochs.idxmax()))
    labels = tuple(f"{first} to {last}" for first, last in zip(firsts, lasts, strict=True))
    notes.append(f"Cut {cells.name!r} into {len(labels)} epochs, which are the groups: {'; '.join(labels)}.")
    return codes, labels


def _check_filled(cells: pd.Series, missing: np.ndarray) -> None:
    if missing.any():
        row = row_name(cells.index[missing.argmax()])
        raise DataError(
            f"Column {cells.name!r} is empty in {row}. Fill it in, or remove the row. "
            f"If a mark such as NA is a label there, keep it with missing={{{cells.name!r}: []}}."
        )
