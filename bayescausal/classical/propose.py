"""Run classical searches, and name their answers as candidate graphs."""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from numbers import Real
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bayescausal.classical.columns import read_columns
from bayescausal.classical.methods import METHODS, check_method_takes, method_names
from bayescausal.classical.problem import Problem
from bayescausal.data.limits import MIN_ROWS
from bayescausal.data.prepare import prepare
from bayescausal.data.reading import read_table
from bayescausal.data.spoken_of import narrowed
from bayescausal.data.table import Table
from bayescausal.errors import DataError, GraphError, InputError
from bayescausal.graphs.equivalence.classes import MarkedGraph, check_sampling
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge

MEMBERS_TRIED = 100  # in search of those that need no repair


@dataclass(frozen=True, eq=False, repr=False)
class Proposals(Mapping[str, Graph]):
    """Candidate graphs by name: "pc", then "pc 2" and so on for more members of the same class."""

    graphs: Mapping[str, Graph]
    outputs: Mapping[str, MarkedGraph]  # each method's own pattern, PAG or graph
    notes: tuple[str, ...]  # what was done to the data and to the answers, in plain sentences

    def __getitem__(self, name: str) -> Graph:
        return self.graphs[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.graphs)

    def __len__(self) -> int:
        return len(self.graphs)

    def __repr__(self) -> str:
        found = (f"{method}: {output}" for method, output in self.outputs.items())
        return "\n".join([f"{len(self)} candidate graph{'s' * (len(self) > 1)} from", *found, *self.notes])


def propose(
    data: Any,
    methods: str | Iterable[str],
    *,
    knowledge: Knowledge | None = None,
    members: int = 10,
    alpha: float = 0.05,
    cycles: bool = False,
    seed: int = 0,
    **reading: Any,
) -> Proposals:
    """Candidate graphs from classical searches, ready for `compare`.

    A method that finds a class gives up to `members` of its graphs. `alpha` is the level of the independence tests in
    pc, fci, gfci and ccd. `cycles` lets ccd and sat propose loops. Other keywords, such as `columns`, `types`,
    `missing` and `sheet`, say how to read the data.
    """
    names = method_names(methods)
    check_sampling(members, seed)
    if not isinstance(alpha, Real) or not 0 < alpha < 1:
        raise InputError(f"alpha must be a number between 0 and 1, such as 0.05, not {alpha!r}.")
    knowledge = Knowledge() if knowledge is None else knowledge
    if not isinstance(knowledge, Knowledge):
        raise InputError(f"Give knowledge as in Knowledge(forbidden=[('a', 'b')]), not as {knowledge!r}.")
    if isinstance(data, Table) and reading:
        raise InputError(f"The table is already prepared, so {min(reading)}= has no effect. Pass it to prepare.")
    table = data if isinstance(data, Table) else prepare(data, seed=seed, **reading)
    if table.lags:
        raise InputError("propose does not combine with lags. Use discover for a time series.")
    if any(each is not None for each in (table.weights, table.counts, table.clusters)):
        raise InputError(
            "The classical searches cannot weigh rows or allow for clusters. Use discover, or leave those out."
        )
    if len(table.names) < 2:
        raise DataError(
            table.explained(
                f"A search needs two or more variables, but there is only {table.names[0]!r}. Add a column."
            )
        )
    for name in names:
        check_method_takes(name, table)
    knowledge, noted = narrowed(
        knowledge, table, cycles, lambda: () if data is table else read_table(data, sheet=reading.get("sheet")).columns
    )
    constraints = knowledge.on(table.names, cycles=cycles)

    graphs: dict[str, Graph] = {}
    outputs, notes = {}, list(noted.notes[len(table.notes) :])
    rows = _usable_rows(table, seed, notes)
    for name in names:
        method = METHODS[name]
        if len(used := rows[: method.max_rows]) < len(rows):
            notes.append(f"{name} used a random {len(used):,} of the {len(rows):,} rows.")
        loops = cycles and method.finds_loops
        values, categories = read_columns(name, table, used)
        groups = np.unique(table.groups[used], return_inverse=True)[1]
        problem = Problem(table.names, values, categories, constraints, float(alpha), loops, members, seed, groups)
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            outputs[name] = resolve_name(f"{__package__}.{method.function}")(problem)
        for number, graph in enumerate(_candidates(name, outputs[name], problem, knowledge, notes), start=1):
            graphs[name if number == 1 else f"{name} {number}"] = graph
    return Proposals(graphs, outputs, tuple(notes))


def _usable_rows(table: Table, seed: int, notes: list[str]) -> np.ndarray:
    """The rows without an intervention, shuffled: the kernel tests take their widths from the first few."""
    rows = np.flatnonzero(~(table.was_set | table.was_shifted).any(axis=1))
    if len(rows) < (needed := max(MIN_ROWS, len(table.names) + 3)):
        raise DataError(
            f"The classical searches need {needed} rows without an intervention for {len(table.names)} variables, "
            f"but there are {len(rows)}. Choose fewer columns, or use discover."
        )
    if len(rows) < len(table.values):
        notes.append(f"The searches used the {len(rows):,} rows without an intervention.")
    if table.imputations.size:
        unknown = "missing and censored" if table.censored.size else "missing"
        notes.append(f"The searches used one imputation of the {unknown} cells.")
    return np.random.default_rng(seed).permutation(rows)


def _candidates(name: str, found: MarkedGraph, problem: Problem, knowledge: Knowledge, notes: list[str]) -> list[Graph]:
    """Members that can be used as they are, or else the repaired ones."""
    from bayescausal.classical.repair import oriented, repaired

    tried = oriented(found, problem).members(max(problem.members, MEMBERS_TRIED), problem.seed)
    repairs = {member: repaired(member, problem) for member in tried}
    usable = {member: graph for member, graph in repairs.items() if not knowledge.violation(graph)}
    if not usable:
        raise GraphError(
            f"The answer of {name!r} cannot be made to obey the knowledge: {knowledge.violation(repairs[tried[0]])}. "
            "Require the edges of that path, or drop it."
        )
    intact = [
        graph
        for member, graph in usable.items()
        if (graph.edges, graph.confounded_pairs) == (member.edges, member.confounded_pairs)
    ]
    if not intact:
        notes.append(
            f"Links that {name} found were changed to obey the knowledge, or limits on loops and hidden causes."
        )
    return sorted(dict.fromkeys(intact or usable.values()), key=lambda graph: len(graph.hidden))[: problem.members]
