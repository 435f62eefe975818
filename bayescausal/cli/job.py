"""From a command's arguments to the library's data, graphs and keywords."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bayescausal as bc
from bayescausal.cli.escaping import printable
from bayescausal.cli.flags import as_flag, names
from bayescausal.errors import GraphError, InputError, unknown_name
from bayescausal.graphs.candidate_sets import candidate_set
from bayescausal.graphs.formats.files import read_file
from bayescausal.graphs.graph import Graph
from bayescausal.outputs import NETCDF, atomic_write, check_output

EXAMPLE = "rain -> moisture -> harvest; fertiliser -> harvest"
EXAMPLE_PAIR = ("rain", "moisture")
SEARCHING = ["columns", "exclude", "confounders"]
_AS_GIVEN: tuple[str, ...] = (
    "sheet",
    "groups",
    "lags",
    "time",
    "series",
    "cycles",
    "knowledge",
    "seed",
    "cache",
    "progress",
)
_AS_GIVEN += ("clusters", "weights", "counts")
_HIDDEN_HEADER = b"data row,"
_GRAPH_MARKS = re.compile(r"->|<-|[;,{\n]")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_NAMED = re.compile(r"""([^=<>"'{;]+)=(.+)""", re.DOTALL)


class Job:
    """Made before any long work, so that a bad output path is refused at once."""

    def __init__(self, arguments: Namespace, *other_inputs: str) -> None:
        self.given = vars(arguments)
        self.path: str | None = arguments.words[0]
        self.report, self.save = self.given.get("report"), self.given.get("save")
        words = [
            self.path,
            self.given.get("knowledge"),
            *other_inputs,
            *(_split_name(each)[1] for each in other_inputs),
        ]
        inputs = [word for word in words if word and _is_file(word)]
        if self.report is None:
            self.refuse(["labels", "units"], "without a report")
        self.hidden_values = self.given.get("hidden_values")
        if self.hidden_values is not None:
            check_output(self.hidden_values, inputs, starts_with=_HIDDEN_HEADER)
        if self.save is not None:
            check_output(self.save, inputs, starts_with=NETCDF)
        if self.report is not None:
            from bayescausal.reporting.report import check_report_path

            check_report_path(self.report, inputs)
            if self.save and Path(self.save).resolve() == Path(self.report).resolve():
                raise InputError("--report and --save name the same file. Give each its own.")

    @property
    def is_saved(self) -> bool:
        if self.path is None or not _is_file(self.path):
            return False
        with Path(self.path).open("rb") as file:
            return self.path.endswith(".nc") or file.read(len(NETCDF)) == NETCDF

    @property
    def data(self) -> Any:
        if self.is_saved:
            raise InputError(f"{self.path} is a saved posterior, not a table. Use it with effect, check or report.")
        if self.path is not None:
            return self.path
        noise = {"rain": "laplace", "moisture": "student-t", "fertiliser": "mixture", "harvest": "laplace"}
        return bc.simulate(EXAMPLE, 500, coefficients=0.8, noise=noise)

    def picked(self, *keywords: str) -> dict[str, Any]:
        """Those of the keywords that were given."""
        return {name: self.given[name] for name in keywords if self.given.get(name) is not None}

    @property
    def keywords(self) -> dict[str, Any]:
        """All that were given of `Options`, but for the executor."""
        given, options = self.given, self.picked(*_AS_GIVEN)
        types, levels = dict(given.get("types", ())), _by_column(given.get("levels", ()))
        for name in levels:
            if types.get(name, "ordinal") != "ordinal":
                raise InputError(f"--levels makes {name!r} ordinal, but --types says {types[name]}. Leave one out.")
        if types or levels:
            options["types"] = types | {name: _numbers_or_labels(each) for name, each in levels.items()}
        if "missing" in given:
            options["missing"] = _by_column(given["missing"])
        options |= {name: _choice(name, given[name]) for name in ("mechanisms", "noise") if name in given}
        if "reliability" in given:
            shares = {name: tuple(map(number, re.split(r"\+/?-|±", text))) for name, text in given["reliability"]}
            options["reliability"] = {name: each if len(each) > 1 else each[0] for name, each in shares.items()}
        if "censored" in given:
            options["censored"] = {name: each[0] if len(each) == 1 else each for name, each in given["censored"]}
        if "hidden" in given:
            options["hidden"] = int(given["hidden"]) if given["hidden"].isdecimal() else given["hidden"]
        if kinds := self.picked("soft", "randomised"):
            options["interventions"] = {"column": given.get("interventions"), **kinds}
        else:
            options |= self.picked("interventions")
        priors: dict[str, Any] = {name: number(width) for name, width in given.get("priors", ())}
        if {"edges", "parameters"} & priors.keys():
            raise InputError("--priors takes widths. For single slopes and parameters, see --edge-prior.")
        if "edge_prior" in given:
            priors["edges"] = {(a, b): _prior(mean, sd) for a, b, mean, sd in given["edge_prior"]}
        if "parameter_prior" in given:
            priors["parameters"] = {name: _prior(mean, sd) for name, mean, sd in given["parameter_prior"]}
        return options | ({"priors": priors} if priors else {})

    @contextmanager
    def options(self) -> Iterator[dict[str, Any]]:
        keywords = self.keywords
        if "scheduler" in self.given:
            with _dask_client(self.given["scheduler"]) as client:
                yield keywords | {"executor": client}
        elif "workers" in self.given:
            executor = ThreadPoolExecutor(self.given["workers"])
            try:
                yield keywords | {"executor": executor}
            finally:
                executor.shutdown(wait=False, cancel_futures=True)
        else:
            yield keywords

    def refuse(self, flags: list[str], reason: str) -> None:
        for flag in self.picked(*flags):
            raise InputError(f"{as_flag(flag)} has no effect {reason}. Leave it out.")

    def posterior(self) -> "bc.Posterior":
        """A saved one, or else that of the table: under --graph, or over all graphs."""
        if self.is_saved:
            self.refuse(["graph", *self.given["analysis_flags"]], "on a saved posterior")
            return bc.load(str(self.path))
        with self.options() as options:
            if self.given.get("graph") is None:
                return bc.discover(self.data, **self.picked(*SEARCHING), **options)
            self.refuse(SEARCHING, "on a given graph")
            return bc.fit(self.data, read_graph(self.given["graph"], "cycles" in options), **options)

    @contextmanager
    def writing(self, posterior: "bc.Posterior", **contents: Any) -> Iterator[None]:
        """Write the files after the block has printed the answer, even if that fails: the work is not lost."""
        try:
            yield
        except Exception:
            self._write(posterior, contents)
            raise
        self._write(posterior, contents)

    def _write(self, posterior: "bc.Posterior", contents: dict[str, Any]) -> None:
        if self.save is not None:
            posterior.save(self.save)
            print(f"Saved {printable(self.save)}.", file=sys.stderr)
        if self.report is not None:
            wording: dict[str, Any] = {name: dict(each) for name, each in self.picked("labels", "units").items()}
            bc.report(posterior, self.report, **contents, **wording)
            print(f"Wrote {printable(self.report)}.", file=sys.stderr)
        if self.hidden_values is not None:
            _write_hidden_values(posterior, self.hidden_values)
            print(f"Wrote {printable(self.hidden_values)}.", file=sys.stderr)


def _write_hidden_values(posterior: "bc.Posterior", path: str) -> None:
    """Rows count from 1. Each heading begins with a word, so that a spreadsheet takes no name for a formula."""
    import pandas as pd

    drawn, columns = posterior.hidden_values(), dict[str, Any]()
    for name, values in drawn.items():
        low, high = values.quantile([0.05, 0.95], values.dims[:1]).values
        columns |= {f"mean of {name}": values.values.mean(0), f"low of {name}": low, f"high of {name}": high}
    with atomic_write(Path(path).expanduser()) as temporary:
        pd.DataFrame(columns, pd.Index(posterior.table.row_labels + 1, name="data row")).to_csv(
            temporary, float_format="%.6g"
        )


def _dask_client(address: str) -> Any:
    if not find_spec("distributed"):
        raise InputError("--scheduler needs an optional extra: pip install 'bayescausal[dask]'.")
    from distributed import Client

    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}. Check the address.") from None


def _by_column(lists: Iterable[tuple[str, list[str]]]) -> dict[str, list[str]]:
    joined: dict[str, list[str]] = {}
    for name, items in lists:
        joined.setdefault(name, []).extend(items)
    return joined


def _numbers_or_labels(levels: list[str]) -> list[Any]:
    """Levels that are all numbers are spaced by their values."""
    if all(_PLAIN_NUMBER.fullmatch(level) for level in levels):
        return [float(level) if "." in level else int(level) for level in levels]
    return levels


def _choice(flag: str, items: list[str]) -> Any:
    """Names for all the variables, or `variable=name` for some."""
    chosen: dict[str, list[str]] = {}
    for variable, _, name in (item.rpartition("=") for item in items):
        chosen.setdefault(variable.strip(), []).append(name.strip())
    if "" in chosen and len(chosen) > 1:
        raise InputError(f"--{flag} takes names for all variables, or VARIABLE=NAME for each of some, but not both.")
    if flag == "noise" and any(len(names) > 1 for names in chosen.values()):
        raise InputError("--noise takes one family for each variable.")
    plain = {variable: names[0] if len(names) == 1 else names for variable, names in chosen.items()}
    return plain.get("", plain)


def _prior(first: str, second: str) -> Any:
    """A mean and a standard deviation, or a PyMC family and its arguments, such as `StudentT nu=3,sigma=2`."""
    if not (first.isidentifier() and first[0].isupper()):
        return number(first), number(second)
    import pymc as pm

    if first not in pm.distributions.continuous.__all__:
        raise InputError(unknown_name("PyMC distribution", first, pm.distributions.continuous.__all__))
    given = [(name, number(value)) for name, _, value in (item.rpartition("=") for item in names(second))]
    try:
        return getattr(pm, first).dist(*(v for name, v in given if not name), **{name: v for name, v in given if name})
    except (TypeError, ValueError) as error:
        raise InputError(f"pm.{first} does not take {second!r}: {error}. Check its arguments.") from None


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a number. Write one such as 0.5.") from None


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113 (Path.is_file fails on long text)


def _is_path(word: str) -> bool:
    return _is_file(word) or not _GRAPH_MARKS.search(word)


def _split_name(word: str) -> tuple[str | None, str]:
    match = None if _is_file(word) else _NAMED.fullmatch(word)
    return (match[1].strip(), match[2].strip()) if match else (None, word)


def read_graph(word: str, cycles: bool) -> Graph:
    """From text, or from the file that it names."""
    if not _is_path(word):
        return Graph(word, cycles=cycles)
    if not _is_file(word):
        raise GraphError(f'{word!r} is neither a file nor a graph. Write a graph in quotes, as in "x -> y".')
    if Path(word).suffix.lower() != ".csv":
        return Graph(read_file(Path(word)), cycles=cycles)
    import pandas as pd

    try:
        return Graph(pd.read_csv(word, index_col=0), cycles=cycles)
    except (pd.errors.ParserError, pd.errors.EmptyDataError, UnicodeDecodeError) as error:
        raise GraphError(f"Cannot read {word} as an adjacency table: {error}") from None


def read_candidates(words: list[str], variables: dict[str, str], cycles: bool) -> dict[str, Graph]:
    graphs: dict[str, Graph] = {}
    for name, word in map(_split_name, words):
        is_file = _is_file(word)
        if re.search(r"^\s*\[.+\]", read_file(Path(word)), re.MULTILINE) if is_file else _is_path(word):
            found = candidate_set(word, variables, cycles=cycles)
            found = {f"{name}: {label}" if name else label: graph for label, graph in found.items()}
        else:
            graph = read_graph(word, cycles).rename(variables)
            found = {name or (Path(word).name if is_file else str(graph)): graph}
        for label, graph in found.items():
            if graphs.setdefault(label, graph) != graph:
                raise GraphError(f"Two candidates are named {label!r}. Name them apart, as in NAME=GRAPH.")
    return graphs
