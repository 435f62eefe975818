"""The vocabulary that specs are written in, and its round trip through JSON's types.

Saved files name these classes and their fields. So the vocabulary only grows: a class keeps its name and meaning, and
a new field needs a default that keeps the old meaning.
"""

import json
from dataclasses import fields
from typing import Any

import numpy as np

from bayescausal.errors import InputError

_VOCABULARY: dict[str, type] = {}


class Plain:
    """A frozen dataclass of numbers, names, arrays, tuples and other `Plain` values."""

    def __init_subclass__(cls) -> None:
        _VOCABULARY[cls.__name__] = cls


def to_records(value: Any) -> dict[str, Any]:
    """Each distinct part is listed once, and later ones refer to it by its place."""
    places: dict[str, int] = {}
    records: list[Any] = []
    seen: dict[int, Any] = {}

    def written(part: Any) -> Any:
        if isinstance(part, tuple | list):
            return [written(each) for each in part]
        if not isinstance(part, Plain | np.ndarray):
            return part.item() if isinstance(part, np.generic) else part
        if id(part) not in seen:
            record: list[Any]
            if isinstance(part, np.ndarray):
                record = ["array", part.tolist()]
            else:
                names = [each.name for each in fields(part)]  # type: ignore[arg-type]
                record = [type(part).__name__, {name: written(getattr(part, name)) for name in names}]
            seen[id(part)] = {"record": places.setdefault(json.dumps(record), len(records))}
            records.extend([record] * (len(places) - len(records)))
        return seen[id(part)]

    return {"value": written(value), "records": records}


def from_records(stored: dict[str, Any]) -> Any:
    parts: list[Any] = []

    def read(part: Any) -> Any:
        if isinstance(part, dict):
            return parts[part["record"]]
        return tuple(map(read, part)) if isinstance(part, list) else part

    for kind, content in stored["records"]:
        if kind == "array":
            parts.append(np.array(content))
        elif kind in _VOCABULARY:
            parts.append(_VOCABULARY[kind](**{name: read(part) for name, part in content.items()}))
        else:
            raise InputError(f"The saved model uses {kind!r}, which is not known here. Add the file that defines it.")
    return read(stored["value"])
