"""A table's columns as a search reads them: as numbers, or as codes of categories."""

import numpy as np
import pandas as pd
from scipy import sparse

from bayescausal.classical.methods import METHODS, reads_categories
from bayescausal.data.table import Table
from bayescausal.errors import DataError

LEAST_UNEXPLAINED = 1e-10  # of a column's variance, by the columns before it


def read_columns(name: str, table: Table, rows: np.ndarray) -> tuple[np.ndarray, frozenset[int]]:
    """The complete values of these rows for a method, and the positions of the columns that are categories."""
    values = table.values.copy()
    if table.imputations.size:
        values[np.isnan(values)] = table.imputations[0]
    values, groups = values[rows], table.groups[rows]
    if METHODS[name].mixes_kinds:
        categories = _without_a_scale(table, values, groups)
    else:
        categories = list(range(len(table.names))) if reads_categories(name, table) else []
    for position in categories:
        values[:, position] = np.unique(values[:, position], return_inverse=True)[1]
    numbers = [position for position in range(len(table.names)) if position not in categories]
    if not numbers:
        return values.astype(int), frozenset(categories)
    values[:, numbers] = _standardised(values[:, numbers], groups)
    unexplained = np.linalg.qr(values[:, numbers], mode="r").diagonal() ** 2 / len(values)
    if (redundant := np.flatnonzero(unexplained < LEAST_UNEXPLAINED)).size:
        raise DataError(
            f"Column {table.names[numbers[redundant[0]]]!r} is constant, or a linear function of other columns, in the "
            "rows that the classical searches use. Exclude it."
        )
    return values, frozenset(categories)


def _standardised(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    # Unless each group is centred, the group acts as a hidden cause of everything.
    values = values - pd.DataFrame(values).groupby(groups).transform("mean").to_numpy()
    return values / np.where(values.std(axis=0) > 0, values.std(axis=0), 1)


def _without_a_scale(table: Table, values: np.ndarray, groups: np.ndarray) -> list[int]:
    """The binary and categorical columns, and the ordinal ones whose codes would hide a dependence.

    Codes spend one parameter on an edge where levels spend many, so they find edges in far fewer rows.
    """
    kinds = [column.kind for column in table.columns]
    categories = [position for position, kind in enumerate(kinds) if kind in ("binary", "categorical")]
    ordinal = [position for position, kind in enumerate(kinds) if kind == "ordinal"]
    if not ordinal:
        return categories
    # Indicators are held sparse, since a column may have dozens.
    outcomes = sparse.hstack(
        [
            _indicators(cells) if kind == "categorical" else sparse.csc_array(_standardised(cells[:, None], groups))
            for cells, kind in zip(values.T, kinds, strict=True)
        ],
        format="csc",
    )
    in_group = _indicators(groups)
    squares = (outcomes**2).sum(axis=0) - (1 / in_group.sum(axis=0)) @ (in_group.T @ outcomes) ** 2

    def unexplained(design: np.ndarray) -> np.ndarray:
        design = _standardised(design.astype(float), groups)
        crossed = design.T @ outcomes
        explained = (crossed * np.linalg.lstsq(design.T @ design, crossed)[0]).sum(axis=0)
        return (squares - explained).clip(LEAST_UNEXPLAINED * len(design))

    def bends(codes: np.ndarray) -> bool:
        """Whether BIC prefers a mean for each level to a line in the codes, for any of the outcomes."""
        rows, levels = len(codes), np.unique(codes)
        if len(levels) < 3:
            return True
        gains = rows / 2 * np.log(unexplained(codes[:, None]) / unexplained(codes[:, None] == levels[1:]))
        # The last term pays for having looked at every outcome.
        return bool(gains.max() > (len(levels) - 2) / 2 * np.log(rows) + np.log(len(gains)))

    return categories + [position for position in ordinal if bends(values[:, position])]


def _indicators(cells: np.ndarray) -> sparse.csc_array:
    codes = np.unique(cells, return_inverse=True)[1]
    return sparse.csc_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
