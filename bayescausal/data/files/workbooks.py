"""Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path

import pandas as pd

from bayescausal.data.cells import is_number, quoted
from bayescausal.data.files.layout import HEAD_ROWS, find_layout, name_columns
from bayescausal.data.limits import MIN_ROWS, check_file_size
from bayescausal.data.source import Source
from bayescausal.errors import DataError, unknown_name

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_RIVAL_SHARE = 0.2  # a sheet with less data than this, beside the fullest, is a summary or a codebook


def read_workbook(path: Path, notes: list[str], sheet: str | None) -> Source:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_file_size(sum(member.file_size for member in archive.infolist()), path)
    with pd.ExcelFile(path, engine="calamine") as book:
        if sheet is not None and str(sheet) not in book.sheet_names:
            raise DataError(unknown_name("sheet", sheet, book.sheet_names))
        sheets = {name: _cells(book, name) for name in (_visible(book) if sheet is None else [str(sheet)])}
    sheets = {name: cells for name, cells in sheets.items() if not cells.empty}
    if not sheets:
        raise DataError(f"{path if sheet is None else f'The sheet {sheet!r}'} is empty: it has no rows.")
    name = _sheet_with_the_table(sheets, path)
    if others := [other for other in sheets if other != name]:
        notes.append(f"Read the sheet {name!r}, and not {quoted(others)}. `sheet` picks another.")
    cells = sheets[name]
    cells = cells.reindex(range(cells.index[0], cells.index[-1] + 1)).set_axis(range(cells.shape[1]), axis=1)
    layout = find_layout(cells.head(HEAD_ROWS).fillna("").astype(str).to_numpy().tolist())
    body = cells.iloc[layout.start :].reset_index(drop=True)
    return Source(name_columns(body, layout, notes).infer_objects(), is_text=True)


def _visible(book: pd.ExcelFile) -> list[str]:
    from python_calamine import SheetVisibleEnum

    hidden = {each.name for each in book.book.sheets_metadata if each.visible != SheetVisibleEnum.Visible}
    return [name for name in book.sheet_names if name not in hidden]


def _cells(book: pd.ExcelFile, name: str) -> pd.DataFrame:
    cells = pd.read_excel(book, name, header=None, dtype=object, na_values=[""], keep_default_na=False)
    return cells.dropna(axis=1, how="all").dropna(how="all")


def _sheet_with_the_table(sheets: dict[str, pd.DataFrame], path: Path) -> str:
    sizes = {name: _data_cells(cells) for name, cells in sheets.items()}
    tables = [name for name, size in sizes.items() if size >= _RIVAL_SHARE * max(sizes.values())]
    if len(tables) > 1 and tables[0] != next(iter(sheets)):
        raise DataError(f"The sheets {quoted(tables)} of {path} all hold tables. Name one with `sheet`.")
    return tables[0]


def _data_cells(cells: pd.DataFrame) -> int:
    """How many cells lie in columns of numbers, or of labels that repeat."""
    count = 0
    for _, column in cells.items():
        filled = column.dropna()
        sample = filled.tail(HEAD_ROWS)
        if len(filled) >= MIN_ROWS and max(sum(map(is_number, sample)), sample.duplicated().sum()) > len(sample) / 2:
            count += len(filled)
    return count
