"""The four questions, and a single graph's model and evidence. The keywords are listed in `Options`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bayescausal.candidates import distinct, named_candidates, obeying, pair_candidates
from bayescausal.data.reading import read_table
from bayescausal.data.table import Table
from bayescausal.errors import DataError, GraphError, InputError, unknown_name
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.inference.own_model import observed_cells, own_evidence
from bayescausal.inference.score import Effort
from bayescausal.mechanisms.assembly import units_of
from bayescausal.mechanisms.rows import Rows
from bayescausal.options import Options, Setup
from bayescausal.posterior.posterior import Posterior
from bayescausal.posterior.structure import Call
from bayescausal.search.weighing import OwnModel, weigh_all, weigh_listed

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class Evidence:
    log_marginal_likelihood: float
    standard_error: float


def fit(data: Any, graph: Any, **options: Unpack[Options]) -> Posterior:
    """The posterior of one graph's parameters, on the columns that it names."""
    setup = Setup(data, options)
    graph = Graph(graph, cycles=setup.cycles)
    return _weigh(setup, _table_for(setup, [graph]), {str(graph): graph}, setup.call("fit", graph=str(graph)))


def compare(
    data: Any, candidates: Any, *, variables: Mapping[str, str] | None = None, **options: Unpack[Options]
) -> Posterior:
    """Weigh your own candidates: a list or dict of graphs and PyMC models, or a ready-made set by name or path.

    `variables` maps the names in the graphs to your columns. All are scored on every column that any of them names.
    """
    setup = Setup(data, options)
    graphs, models = named_candidates(candidates, variables, setup.cycles)
    table = _table_for(setup, list(graphs.values()))
    cells = int((~np.isnan(table.values[:, : len(table.names)]) & ~table.was_set).sum())
    for name, own in models.items():
        if observed_cells(own) != cells:
            raise InputError(
                f"The model {name!r} observes {observed_cells(own):,} values, but the graphs explain {cells:,}: all of "
                f"{', '.join(table.names)}. Evidences compare only on the same data, so model every column, causes too."
            )
    scored = tuple(OwnModel(name, *own_evidence(name, own, setup.seed)) for name, own in models.items())
    call = setup.call("compare", candidates={name: str(graph) for name, graph in graphs.items()})
    return _weigh(setup, table, graphs, call, scored)


def direction(
    data: Any, x: Any = None, y: Any = None, *, confounders: bool = True, **options: Unpack[Options]
) -> Posterior:
    """Does x cause y, y cause x, or something unseen cause both? The names are optional for a table of two columns."""
    setup = Setup(data, options)
    if (x is None) != (y is None) or (x is not None and str(x) == str(y)):
        raise InputError("Name two different columns, or none if the table has only two.")
    table = setup.table() if x is None else setup.table(columns=[str(x), str(y)], given=True)
    if len(table.names) != 2:
        raise DataError(
            f"direction weighs two columns, and there are {len(table.names)}: {', '.join(table.names[:20])}. "
            "Name the two, or use discover for all."
        )
    x, y = table.names
    call = setup.call("direction", x=x, y=y, confounders=None if confounders else False)
    return _weigh(setup, table, pair_candidates(x, y, table, confounders, setup.cycles), call)


def discover(
    data: Any, *, confounders: bool = True, columns: Any = None, exclude: Any = None, **options: Unpack[Options]
) -> Posterior:
    """A posterior over all graphs. `columns` picks variables and `exclude` leaves some out."""
    setup = Setup(data, options)
    table = setup.table(columns=columns, exclude=exclude)
    if len(table.names) < 2:
        raise DataError(" ".join([f"Only {table.names[0]!r} is usable, and discover needs two columns.", *table.notes]))
    constraints = (setup.knowledge or Knowledge()).on(table.names, cycles=setup.cycles)
    with setup.scorer(table) as scorer:
        weighing = weigh_all(scorer, constraints, confounders, setup.cycles)
    call = setup.call("discover", columns=columns, exclude=exclude, confounders=None if confounders else False)
    return Posterior(scorer.rows, weighing, call, setup.knowledge)


def model(data: Any, graph: Any, **options: Unpack[Options]) -> "pm.Model":
    """The graph as a PyMC model of the columns that it names."""
    from bayescausal.mechanisms.pymc_model import build_model

    setup = Setup(data, options)
    graph = Graph(graph, cycles=setup.cycles)
    table = _table_for(setup, [graph])
    return build_model(Rows(table, setup.settings), graph.on(table.names))


def evidence(data: Any, graph: Any, **options: Unpack[Options]) -> Evidence:
    """The log marginal likelihood of the model that `model` returns for the same arguments."""
    setup = Setup(data, options)
    graph = Graph(graph, cycles=setup.cycles)
    table = _table_for(setup, [graph])
    with setup.scorer(table) as scorer:
        scores = scorer.score(list(dict.fromkeys(units_of(graph.on(table.names), table))), Effort.PRECISE)
    errors = [score.standard_error for score in scores]
    return Evidence(sum(score.log_evidence for score in scores), float(np.linalg.norm(errors)))


def _table_for(setup: Setup, graphs: Sequence[Graph]) -> Table:
    """The columns that the graphs name, with as many lags as they use."""
    nodes = list(dict.fromkeys(node for graph in graphs for node in graph.nodes))
    if not nodes:
        raise GraphError("The graph names no variable. Write one such as 'x -> y'.")
    longest = max((lag for graph in graphs for *_, lag in graph.lagged), default=0)
    if setup.options.get("lags") and not longest:
        raise GraphError("With lags, the graph must say which lagged edges there are. Add some, as in 'x[-1] -> y'.")
    return setup.table(columns=nodes, given=True, lags=max(longest, setup.options.get("lags", 0)))


def _weigh(
    setup: Setup, table: Table, graphs: Mapping[str, Graph], call: Call, own_models: tuple[OwnModel, ...] = ()
) -> Posterior:
    if setup.knowledge and set(setup.knowledge.variables) - set(table.names):
        known = list(map(str, read_table(setup.data).columns))
        for name in (name for name in setup.knowledge.variables if name not in known):
            raise GraphError(unknown_name("variable in the knowledge", name, known))
    graphs, log_priors, notes = obeying(distinct(graphs, table), setup.knowledge)
    with setup.scorer(replace(table, notes=(*table.notes, *notes))) as scorer:
        weighing = weigh_listed(scorer, graphs, log_priors, own_models)
    return Posterior(scorer.rows, weighing, call, setup.knowledge)
