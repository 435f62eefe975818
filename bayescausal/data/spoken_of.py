"""Knowledge about more columns than a table has."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches

from bayescausal.data.cells import quoted
from bayescausal.data.table import Table
from bayescausal.errors import GraphError
from bayescausal.graphs.knowledge import Knowledge

_ALIKE = 0.75  # one wrong letter in four


def narrowed(
    knowledge: Knowledge, table: Table, cycles: bool, all_columns: Callable[[], Iterable[str]]
) -> tuple[Knowledge, Table]:
    """What is known of the table's variables, and the table with a note of the names that the user's data lack."""
    others = [name for name in knowledge.variables if name not in table.names]
    columns = {*table.names, *dict(table.set_aside), *(all_columns() if others else ())}
    absent = [name for name in others if name not in columns]
    for name in absent:
        if meant := _misspelt(name, columns):
            raise GraphError(
                f"The knowledge names {name!r}, which is no column. Did you mean {meant!r}? If it is another "
                "variable, drop its statements, as knowledge.among(columns) does."
            )
    if absent and len(absent) == len(knowledge.variables):
        raise GraphError(f"The knowledge names only {quoted(absent)}, and the columns are {quoted(table.names)}.")
    knowledge.on([*table.names, *others], cycles=cycles)  # refuses contradictions
    if absent:
        note = f"The data lack {quoted(absent)}, so the knowledge applies only to the other variables."
        table = replace(table, notes=(*table.notes, note))
    return knowledge.among(table.names), table


def _misspelt(name: str, columns: Iterable[str]) -> str | None:
    """Another first letter or number makes another variable: height and weight, wave1 and wave2."""

    def outline(text: str) -> tuple[str, list[str]]:
        return text.strip()[:1].casefold(), re.findall(r"\d+", text)

    rivals = {column.casefold(): column for column in sorted(columns) if outline(column) == outline(name)}
    return next((rivals[match] for match in get_close_matches(name.casefold(), rivals, 1, _ALIKE)), None)
