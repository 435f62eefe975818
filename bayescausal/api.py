"""The four questions, and a single graph's model and evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bayescausal.call import Call
from bayescausal.candidates import distinct, named_candidates, obeying, pair_candidates
from bayescausal.checks.tempering import tempering_for
from bayescausal.data.table import Table
from bayescausal.errors import DataError, GraphError, InputError
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.help import with_keywords
from bayescausal.inference.models import Models
from bayescausal.inference.own_model import OwnModel, require_same_data, score_own_model
from bayescausal.inference.score import Effort
from bayescausal.options import Options, Setup
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries.draws import Draws
from bayescausal.queries.gaps import on_observed_cells
from bayescausal.search.true_values import with_true_values
from bayescausal.search.weighing import ranked, weigh_all, weigh_listed
from bayescausal.specs.assembly import units_of

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class Evidence:
    log_marginal_likelihood: float
    standard_error: float


@with_keywords
def fit(data: Any, graph: Any, **options: Unpack[Options]) -> Posterior:
    """The posterior of one graph's parameters, on the columns that it names.

    `data` is a DataFrame, an array or the path of a file. In the graph, a <-> b is a hidden cause of both.

        posterior = bc.fit("survey.csv", "age -> exercise, pressure; exercise -> pressure")
        print(posterior.effect("exercise", "pressure"))
    """
    setup = Setup(data, options)
    graph = Graph(graph, cycles=setup.cycles)
    return _weigh(setup, _table_for(setup, [graph]), {str(graph): graph}, setup.call("fit", graph=str(graph)))


@with_keywords
def compare(
    data: Any, candidates: Any, *, variables: Mapping[str, str] | None = None, **options: Unpack[Options]
) -> Posterior:
    """Weigh your own candidates: a list or dict of graphs and PyMC models, or a ready-made set by name or path.

    `variables` maps the names in the graphs to your columns. All are scored on every column that any of them names.

        bc.compare("survey.csv", ["exercise -> sleep", "sleep -> exercise", "exercise <-> sleep"]).ranking
    """
    setup = Setup(data, options, variables=variables)
    graphs, models = named_candidates(candidates, variables, setup.cycles)
    table = _table_for(setup, list(graphs.values()))
    for name, own in models.items():
        require_same_data(name, own, table)
    scored = tuple(score_own_model(name, own, setup.seed) for name, own in models.items())
    call = setup.call("compare", candidates={name: str(graph) for name, graph in graphs.items()})
    return _weigh(setup, table, graphs, call, scored)


@with_keywords
def direction(
    data: Any, x: Any = None, y: Any = None, *, confounders: bool = True, **options: Unpack[Options]
) -> Posterior:
    """Does x cause y, y cause x, or something unseen cause both? The names are optional for a table of two columns.

    `confounders=False` leaves out the last answer.

        print(bc.direction("survey.csv", "exercise", "sleep"))
    """
    setup = Setup(data, options, confounders=confounders)
    if (x is None) != (y is None) or (x is not None and str(x) == str(y)):
        raise InputError("Name two different columns, or none if the table has only two.")
    table = setup.table() if x is None else setup.table(columns=[str(x), str(y)], given=True)
    if len(table.names) != 2:
        found = f"direction weighs two columns, and there are {len(table.names)}: {', '.join(table.names[:20])}."
        raise DataError(
            table.explained(found) if len(table.names) < 2 else f"{found} Name the two, or use discover for all."
        )
    x, y = table.names
    call = setup.call("direction", x=x, y=y, confounders=None if confounders else False)
    return _weigh(setup, table, pair_candidates(x, y, table, confounders, setup.cycles), call)


@with_keywords
def discover(
    data: Any, *, confounders: bool = True, columns: Any = None, exclude: Any = None, **options: Unpack[Options]
) -> Posterior:
    """A posterior over all graphs, which says how likely each link is and carries that doubt into every effect.

    `data` is a DataFrame, an array or the path of a file. `columns` picks variables, and `exclude` leaves some out.
    `confounders=False` assumes that nothing unmeasured causes two of them.

        posterior = bc.discover("survey.csv", exclude=["id"], knowledge=bc.Knowledge(exogenous=["age"]))
        print(posterior)
        print(posterior.next_questions())
        print(posterior.effect("exercise", "pressure"))
    """
    setup = Setup(data, options, confounders=confounders)
    table = setup.table(columns=columns, exclude=exclude)
    if len(table.names) < 2:
        raise DataError(table.explained(f"Only {table.names[0]!r} is usable, and discover needs two columns."))
    knowledge, table = setup.knowledge_of(table)
    constraints = (knowledge or Knowledge()).on(table.names, cycles=setup.cycles)
    with setup.scorer(table) as scorer:
        weighing = weigh_all(scorer, constraints, confounders, setup.cycles, tempering_for)
        weighing = with_true_values(scorer, weighing, tempering_for)
    call = setup.call("discover", columns=columns, exclude=exclude, confounders=None if confounders else False)
    return Posterior(Draws(scorer.models, weighing), call, knowledge)


@with_keywords
def model(data: Any, graph: Any, *, hidden_values: bool = False, **options: Unpack[Options]) -> "pm.Model":
    """The graph as a PyMC model of the columns that it names.

    Hidden causes are integrated out, unless `hidden_values` makes them variables along `row`. True values and hidden
    variables that have causes are always such variables.
    """
    from bayescausal.specs.to_pymc.graph import build_model

    setup = Setup(data, options, hidden_values=hidden_values)
    table, graph = _one_graph(setup, graph)
    models = Models(table, setup.settings)
    models.check_prior_names(units_of(graph, table))
    return build_model(table, graph, models.__getitem__, hidden_values)


@with_keywords
def evidence(data: Any, graph: Any, **options: Unpack[Options]) -> Evidence:
    """The log marginal likelihood of the model that `model` returns for the same arguments.

    With missing cells it is an approximation, which averages over imputations.
    """
    setup = Setup(data, options)
    table, graph = _one_graph(setup, graph)
    units = list(dict.fromkeys(units_of(graph, table)))
    with setup.scorer(table) as scorer:
        scorer.models.check_prior_names(units)
        scores = scorer.score(units, Effort.PRECISE)
    errors = [score.standard_error for score in scores]
    return Evidence(sum(score.log_evidence for score in scores), float(np.linalg.norm(errors)))


def _one_graph(setup: Setup, spec: Any) -> tuple[Table, Graph]:
    if "clusters" in setup.options:
        raise InputError("`clusters` has no effect on one graph's model or evidence. Give it to fit or compare.")
    graph = Graph(spec, cycles=setup.cycles)
    table = _table_for(setup, [graph])
    obeying({str(graph): graph}, setup.knowledge_of(table)[0])
    return table, graph.on(table.names)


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
    knowledge, table = setup.knowledge_of(table)
    graphs, log_priors, notes = obeying(distinct(graphs, table), knowledge)
    with setup.scorer(replace(table, notes=(*table.notes, *notes))) as scorer:
        weighing = weigh_listed(scorer, graphs, log_priors, tempering_for)
    if own_models:
        by_name = dict(zip(graphs, log_priors, strict=True))
        rivals = replace(on_observed_cells(scorer.models, weighing), own_models=own_models)
        weighing = ranked(rivals, np.array([by_name[name] for name in weighing.names]))
    return Posterior(Draws(scorer.models, weighing), call, knowledge)
