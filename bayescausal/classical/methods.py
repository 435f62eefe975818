"""The searches by name, with what each can take."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any, NamedTuple

from bayescausal.data.table import Table
from bayescausal.errors import DataError, InputError, LimitError, unknown_name

KERNEL_ROWS = 1000  # a kernel test takes time and memory in the square of the rows


class Method(NamedTuple):
    function: str  # "module:name" in this package, imported only when it runs
    libraries: tuple[str, ...]
    max_variables: int
    max_rows: int | None = None
    takes_categories: bool = False  # if every column is discrete
    mixes_kinds: bool = False  # takes categories beside numbers
    finds_loops: bool = False


_CAUSAL_LEARN, _SAT = ("causallearn",), ("pysat",)
_GES = Method("ges:ges", (), 200, mixes_kinds=True)
METHODS = {
    "pc": Method("libraries:pc", _CAUSAL_LEARN, 100, takes_categories=True),
    "fci": Method("libraries:fci", _CAUSAL_LEARN, 40, takes_categories=True),
    "gfci": Method("gfci:gfci", (), 100, mixes_kinds=True),
    "ges": _GES,
    "fges": _GES,
    "ccd": Method("ccd:ccd", _CAUSAL_LEARN + _SAT, 25, takes_categories=True, finds_loops=True),
    "sat": Method("sat:sat", _SAT, 5, finds_loops=True),
    "ica-lingam": Method("libraries:ica_lingam", _CAUSAL_LEARN, 100),
    "direct-lingam": Method("libraries:direct_lingam", _CAUSAL_LEARN, 60),
    "parce-lingam": Method("libraries:parce_lingam", _CAUSAL_LEARN, 20, KERNEL_ROWS),
    "rcd": Method("libraries:rcd", _CAUSAL_LEARN, 20, KERNEL_ROWS),
    "cam-uv": Method("cam_uv:cam_uv", _CAUSAL_LEARN, 20, KERNEL_ROWS),
}


def method_names(methods: Any) -> list[str]:
    """The names in a list or in comma-separated text, checked to be known and installed."""
    given = methods.split(",") if isinstance(methods, str) else methods if isinstance(methods, Iterable) else [methods]
    names = list(dict.fromkeys(str(name).strip().lower() for name in given))
    if not names:
        raise InputError(f"Name at least one method. Choose from: {', '.join(METHODS)}.")
    for name in names:
        if name not in METHODS:
            raise InputError(unknown_name("method", name, METHODS))
        if not all(map(find_spec, METHODS[name].libraries)):
            raise InputError(f"The method {name!r} needs an optional extra: pip install 'bayescausal[searches]'.")
    return names


def reads_categories(name: str, table: Table) -> bool:
    """Whether the method will treat every column as categories rather than as numbers."""
    return METHODS[name].takes_categories and all(column.levels for column in table.columns)


def check_method_takes(name: str, table: Table) -> None:
    if len(table.names) > (most := METHODS[name].max_variables):
        raise LimitError(
            f"The method {name!r} takes at most {most} variables, not {len(table.names)}. "
            "Choose fewer with columns=, or use another method."
        )
    for column in table.columns:
        if column.kind == "categorical" and not (METHODS[name].mixes_kinds or reads_categories(name, table)):
            able = ", ".join(other for other, method in METHODS.items() if method.mixes_kinds)
            raise DataError(
                f"The method {name!r} needs numbers, but column {column.name!r} holds unordered categories. Exclude "
                f"it, give it the type 'ordinal', or use a method that takes columns of every kind: {able}."
            )
