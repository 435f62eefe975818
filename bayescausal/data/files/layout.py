"""Where the table lies in a sheet of cells: below any title, above any totals and footnotes."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayescausal.data.cells import is_number, is_word, tidy
from bayescausal.errors import DataError

HEAD_ROWS = 100  # the header is looked for among these
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    start: int  # the first row of data
    width: int
    has_title: bool


def find_layout(rows: list[list[str]]) -> Layout:
    """The layout that the first rows of a sheet show. At least one cell must be filled."""
    rows = [[tidy(cell) for cell in row] for row in rows]
    filled = [position for position, row in enumerate(rows) if any(row)]
    body = [rows[position] for position in filled[len(filled) // 2 :]]
    width = max(Counter(map(len, body)).items(), key=lambda item: item[::-1])[0]
    columns = [[row[column] for row in body if column < len(row)] for column in range(width)]
    numeric = [sum(map(is_number, cells)) > sum(map(is_word, cells)) for cells in columns]
    usual_fill = np.median([sum(map(bool, row)) for row in body])

    def is_data(row: list[str]) -> bool:
        words_among_numbers = any(is_word(cell) for cell, wanted in zip(row, numeric, strict=False) if wanted)
        return sum(map(bool, row)) > usual_fill / 2 and not words_among_numbers

    def name_count(position: int) -> int:
        return len({cell for cell in rows[position] if cell and not is_number(cell)})

    first = next((position for position in filled if is_data(rows[position])), filled[-1] + 1)
    above = [position for position in filled if position < first]
    header = max(_last_paragraph(above), key=name_count, default=None)
    if header is None or (usual_fill > 1 and not any(rows[header][1:])):  # one cell is a title
        below = [rows[position] for position in filled if position > first]
        header = first if first in filled and _names_columns(rows[first], below, any(numeric)) else None
    if header is None:
        return Layout(None, first, width, first > filled[0])
    return Layout(rows[header], header + 1, max(width, len(rows[header])), header > filled[0])


def _last_paragraph(positions: list[int]) -> list[int]:
    return [position for back, position in enumerate(positions[::-1]) if position == positions[-1] - back][::-1]


def _names_columns(row: list[str], below: list[list[str]], has_numbers: bool) -> bool:
    """Whether a row that could be data is the header: text above text, or 0, 1, 2, or a run of years."""
    if all(any(other[column : column + 1] == [cell] for other in below) for column, cell in enumerate(row)):
        return False
    if not has_numbers:
        return True
    cells = [cell for cell in row if is_number(cell)]
    if len(cells) < 2 or not all(cell.isdecimal() for cell in cells):
        return False
    start = int(cells[0])
    return (start == 0 or 1800 < start < 2200) and [int(cell) for cell in cells] == [*range(start, start + len(cells))]


def name_columns(body: pd.DataFrame, layout: Layout, notes: list[str]) -> pd.DataFrame:
    """The cells below the header as a table, without its footer and its empty, unnamed columns."""
    if layout.has_title:
        notes.append("Skipped the lines above the table.")
    body = _without_footer(body, notes)
    used = body.notna().any().to_numpy()
    if layout.header is None:
        notes.append("The file has no header, so its columns are named x0, x1 and so on.")
        return body.loc[:, used].set_axis([f"x{column}" for column in range(used.sum())], axis=1)
    names = layout.header
    unnamed = used[len(names) :].sum()
    if unnamed == 1 and body.iloc[:, 0].is_unique and body.dtypes.iloc[0].kind != "f":
        names = ["", *names]  # R writes no name above its row names
    elif unnamed:
        raise DataError(
            f"The header has {len(names)} names but the rows have {len(names) + unnamed} cells. "
            "Name every column, and put quotes round cells that hold the separator, such as a decimal comma."
        )
    names = names + [""] * (len(used) - len(names))
    body = body.set_axis([name or f"Unnamed: {column}" for column, name in enumerate(names)], axis=1)
    return body.loc[:, used | np.array([bool(name) for name in names])]


def _without_footer(body: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    filled = np.flatnonzero(body.notna().any(axis=1))
    end = len(filled)
    while end > max(1, len(filled) - HEAD_ROWS) and _is_footer(body, filled[end - 1]):
        end -= 1
    if end < len(filled):
        notes.append(f"Skipped the totals or notes below the table, from {body.iloc[filled[end]].dropna().iloc[0]!r}.")
    return body.iloc[: filled[end - 1] + 1 if end else 0]


def _is_footer(body: pd.DataFrame, position: int) -> bool:
    cells = body.iloc[position].dropna()
    label, column = cells.iloc[0], body[cells.index[0]]
    if not isinstance(label, str) or not is_word(label) or (column == label).sum() > 1:
        return False
    return bool(_SUMMARY.fullmatch(label.strip())) or (len(cells) == 1 < body.shape[1] and cells.index[0] == 0)
