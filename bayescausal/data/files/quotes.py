"""Quotation marks that are part of a cell, such as inches or ditto marks, and would swallow the cells after them."""

import re
from statistics import mode


def escape_stray_quotes(text: str, separator: str, quote: str, escape: str | None, sample: list[str]) -> str:
    """The text with proper quotes round each cell that starts with a stray one.

    A quote is stray if it is never closed, or if the lines that it would join are whole rows as they stand.
    `sample` holds some lines that show how long a row is.
    """
    if quote not in text:
        return text
    ends = " \t" if separator == " " else re.escape(separator)
    escaped, backslash = (rf"{quote}{quote}|\\.", r"\\") if escape else (quote * 2, "")
    at_end = rf"(?= *(?:[{ends}\n]|\Z))"
    simple = rf"(?<![^{ends}\n ]){quote}(?:[^{quote}{backslash}\n\t]++|{escaped})*+{quote}{at_end}"
    harmless = re.compile(rf"(?:[^{quote}]++|{simple}|(?<=[^{ends}\n ]){quote})*+")
    closed = re.compile(rf"{quote}(?:[^{quote}{backslash}]++|{escaped})*+{quote}(?P<ends_cell>{at_end})?")
    rest_of_cell = re.compile(rf"[^{ends}\n]*")

    def width(line: str) -> int:
        return len(re.sub(simple, "cell", line).split(None if separator == " " else separator))

    def is_stray(start: int, cell: re.Match[str]) -> bool:
        if "\n" in cell[0] and cell["ends_cell"] is None:
            return True
        last = text.find("\n", cell.end())
        lines = text[text.rfind("\n", 0, start) + 1 : last if last >= 0 else None].split("\n")
        return all(width(line) == usual for line in lines if line)

    def after(pattern: re.Pattern[str], start: int) -> int:
        return match.end() if (match := pattern.match(text, start)) else start

    usual = mode(map(width, sample[len(sample) // 2 :]))
    pieces, copied, position = [], 0, 0
    while (start := after(harmless, position)) < len(text):
        position = start + 1
        cell_start = start
        while cell_start and text[cell_start - 1] == " " != separator:
            cell_start -= 1
        if cell_start and not re.match(rf"[{ends}\n]", text[cell_start - 1]):
            continue
        cell = closed.match(text, start)
        if cell is not None and not is_stray(start, cell):
            position = cell.end()
            continue
        position = after(rest_of_cell, start)
        pieces += [text[copied:start], quote, text[start:position].replace(quote, quote * 2), quote]
        copied = position
    return "".join([*pieces, text[copied:]])
