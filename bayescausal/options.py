"""The keywords that every verb shares, and the work of setting up from them."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from bayescausal.call import Call
from bayescausal.data.prepare import prepare
from bayescausal.data.reading import read_table
from bayescausal.data.reliability import with_reliabilities
from bayescausal.data.spoken_of import narrowed
from bayescausal.data.table import Table
from bayescausal.errors import InputError, unknown_name
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.inference.models import Models
from bayescausal.inference.scorer import Scorer
from bayescausal.priors.reliability import median_of
from bayescausal.priors.settings import Priors, Settings
from bayescausal.progress import compile_notice, progress_bar


class Options(TypedDict, total=False):
    seed: int
    progress: bool | None
    mechanisms: str | Sequence[str] | Mapping[str, str | Sequence[str]]
    noise: str | Mapping[str, str]
    hidden: int | str
    priors: Priors | Mapping[str, Any] | None
    reliability: Mapping[str, Any] | None
    knowledge: Knowledge | str | Path | None
    types: Mapping[str, str | Sequence[Any]] | None
    missing: Mapping[str, Any] | None
    sheet: str | None
    interventions: Any
    groups: str | None
    lags: int
    time: str | None
    series: str | None
    clusters: str | None
    weights: str | None
    counts: str | None
    censored: Mapping[str, str | tuple[str, Any]] | None
    cycles: bool
    executor: Any
    cache: str | Path | None


_READING: tuple[str, ...] = ("types", "missing", "sheet", "interventions", "groups", "lags", "time", "series")
_READING += ("clusters", "weights", "counts", "censored")
_WITHOUT_EFFECT = ("progress", "executor", "cache", "seed")
_FLAG = bool | np.bool_, "True or False"
_TAKES: dict[str, tuple[Any, str]] = {
    "seed": (Integral, "a whole number, 0 or above"),
    "lags": (Integral, "a whole number, 0 or above"),
    "progress": _FLAG,
    "cycles": _FLAG,
    "confounders": _FLAG,
    "mechanisms": (Sequence | Mapping, "a name such as 'linear', a list of names, or a dict by variable"),
    "noise": (str | Mapping, "a name such as 'student-t', or a dict by variable"),
    "reliability": (Mapping, "a dict by column, such as {'z': 0.7}"),
    "hidden_values": _FLAG,
    "knowledge": (Knowledge | str | Path, "bc.Knowledge(...) or a file's path"),
    "cache": (str | Path, "the path of a folder"),
    "variables": (Mapping, "a dict from the names in the graphs to your columns"),
}


class Setup:
    def __init__(self, data: Any, options: Options, **own: Any) -> None:
        """`own` holds the keywords that only this verb has. None stands for the default, but never for a seed."""
        for name in options:
            if name not in Options.__annotations__:
                raise InputError(unknown_name("keyword", name, Options.__annotations__))
        for name, value in {**options, **own}.items():
            kind, remedy = _TAKES.get(name, (object, ""))
            unset = value is None and name not in ("seed", "confounders")
            if not unset and (not isinstance(value, kind) or (kind is Integral and value < 0)):
                raise InputError(f"{name}={value!r} is not usable. Give {remedy}.")
        if own.get("confounders") is False and options.get("hidden") not in (None, "auto"):
            raise InputError("`hidden` describes hidden causes, so it has no effect with confounders=False.")
        self.data = data
        self.options: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        self.seed, self.cycles = options.get("seed", 0), bool(options.get("cycles"))
        chosen = {
            name: self.options[name]
            for name in ("mechanisms", "noise", "hidden", "reliability")
            if name in self.options
        }
        self.settings = Settings(**chosen, priors=Priors.of(options.get("priors")))
        knowledge = options.get("knowledge")
        self.knowledge = Knowledge.read(knowledge) if isinstance(knowledge, str | Path) else knowledge

    def table(self, **choices: Any) -> Table:
        reading = {name: self.options[name] for name in _READING if name in self.options}
        table, stated = prepare(self.data, **reading | choices, seed=int(self.seed)), self.settings.reliability
        unused = self._columns() - {*table.names} if stated.keys() - {*table.names} else set()
        return with_reliabilities(table, {name: median_of(each) for name, each in stated.items() if name not in unused})

    def _columns(self) -> set[str]:
        return set(read_table(self.data, sheet=self.options.get("sheet")).columns)

    def knowledge_of(self, table: Table) -> tuple[Knowledge | None, Table]:
        """The knowledge may also speak of columns that are not analysed. The table notes those that the data lack."""
        if self.knowledge is None:
            return None, table
        return narrowed(self.knowledge, table, self.cycles, self._columns)

    @contextmanager
    def scorer(self, table: Table) -> Iterator[Scorer]:
        shown = self.options.get("progress")
        visible = sys.stderr.isatty() or "ipykernel" in sys.modules if shown is None else shown
        with (
            compile_notice(lambda text: shown is False or print(text, file=sys.stderr)),
            progress_bar(visible) as progress,
        ):
            yield Scorer(
                Models(table, self.settings),
                int(self.seed),
                self.options.get("executor"),
                self.options.get("cache"),
                progress,
            )

    def call(self, verb: str, **arguments: Any) -> Call:
        given = {name: value for name, value in self.options.items() if name not in _WITHOUT_EFFECT}
        given |= {"knowledge": self.knowledge.to_dict()} if self.knowledge else {}
        given |= {"priors": vars(self.settings.priors)} if given.get("priors") else {}
        given |= {"reliability": self.settings.reliability} if "reliability" in given else {}
        source = Path(self.data).name if isinstance(self.data, str | Path) else None
        return Call(verb, int(self.seed), source, _plain(arguments | given))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, str | bool | int | float):
        return value
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return [_plain(item) for item in value] if isinstance(value, Sequence | set | frozenset) else str(value)
