"""Answers on standard output: sentences and tables, or one JSON object."""

import json
import shutil
import sys
from collections.abc import Iterable, Mapping
from io import StringIO
from math import isfinite
from numbers import Real
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bayescausal.cli.escaping import printable
from bayescausal.cli.remedies import with_flags

if TYPE_CHECKING:
    import pandas as pd

type Block = str | pd.DataFrame

_NARROWEST, _WIDEST = 40, 100
_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
# Figures whose size does not depend on the data's units, and the decimal places that a table gives them.
_PLACES = {"probability": 3, "log evidence": 2, "error": 2, "log Bayes factor": 2, "resampled": 2, "kept": 2}


def print_json(answer: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(answer), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "columns"):
        return _plain(value.to_dict("records"))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value + 0.0 if isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def print_blocks(blocks: Iterable[Block]) -> None:
    """Everything goes in as Text, which rich never reads as markup."""
    width = min(_WIDEST, max(_NARROWEST, shutil.get_terminal_size((_WIDEST, 24)).columns))
    console = Console(file=(page := StringIO()), width=width, color_system=None, force_jupyter=False)
    for block in filter(len, blocks):
        console.print(
            Text(printable(with_flags(block), keep="\n")) if isinstance(block, str) else _table(block), end="\n"
        )
        console.line()
    text = "\n".join(line.rstrip() for line in page.getvalue().rstrip().split("\n"))
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def _table(frame: "pd.DataFrame") -> Table:
    table = Table(box=_RULED, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, dtype in frame.dtypes.items():
        is_number = dtype.kind in "iuf"
        table.add_column(Text(printable(str(name))), justify="right" if is_number else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*(Text(printable(_cell(name, cell))) for name, cell in zip(frame.columns, row, strict=True)))
    return table


def _cell(column: str, value: Any) -> str:
    if isinstance(value, int | str) or not isinstance(value, Real):
        return "" if value is None else str(value)
    if not isfinite(value):
        return ""
    if column == "probability" and not 0.001 <= float(value) <= 0.999:
        return "<0.001" if float(value) < 0.5 else ">0.999"
    if column in _PLACES:
        return f"{value:z,.{_PLACES[column]}f}"
    return f"{value:,.0f}" if 1000 <= abs(float(value)) < 1e12 else f"{value:z.4g}"
