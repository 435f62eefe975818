"""From what users pass as candidates to named graphs on one table, with their prior weights."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayescausal.data.table import Table
from bayescausal.errors import GraphError, InputError, LimitError, unknown_name
from bayescausal.graphs.candidate_sets import candidate_set
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge

MOST_CANDIDATES = 10_000
_FITTING_ROUNDS = 50


def named_candidates(
    candidates: Any, variables: Mapping[str, str] | None, cycles: bool
) -> tuple[dict[str, Graph], dict[str, Any]]:
    """The graphs, and the user's own PyMC models."""
    if isinstance(candidates, str | Path):
        if any(arrow in str(candidates) for arrow in ("->", "<-")):
            raise InputError(f"compare takes several graphs, as in [{candidates!r}, ...]. For one graph, use fit.")
        return candidate_set(candidates, variables, cycles=cycles), {}
    if not isinstance(candidates, Iterable) or any(hasattr(candidates, part) for part in ("edges", "columns")):
        raise InputError("compare takes a list or a dict of graphs, or the name of a set. For one graph, use fit.")
    pairs = list(candidates.items() if isinstance(candidates, Mapping) else ((None, each) for each in candidates))
    if len(pairs) > MOST_CANDIDATES:
        raise LimitError(f"There are {len(pairs):,} candidates, and the limit is {MOST_CANDIDATES:,}. Use discover.")
    graphs, models, nodes = dict[str, Graph](), dict[str, Any](), dict[str, None]()
    for name, candidate in pairs:
        if "pymc" in sys.modules and isinstance(candidate, sys.modules["pymc"].Model):
            models[f"model {len(models) + 1}" if name is None else str(name)] = candidate
        else:
            graph = Graph(candidate, cycles=cycles)
            nodes |= dict.fromkeys(graph.unfolded.nodes)
            graph = graph.rename(variables or {})
            graphs[(str(graph) or "no link") if name is None else str(name)] = graph
    for name in variables or {}:
        if name not in nodes:
            raise GraphError(f"{unknown_name('variable', name, nodes)} Map the graphs' names to your columns.")
    if not graphs:
        raise InputError("There is no graph among the candidates. Give at least one, which also names the columns.")
    return graphs, models


def pair_candidates(x: str, y: str, table: Table, confounders: bool, cycles: bool) -> dict[str, Graph]:
    """The six structures of a pair. In a time series, each has every lagged edge."""
    lags = range(1, table.lags + 1)
    caused = [name for name in (x, y) if not table.was_set[:, table.position(name)].all()]
    lagged = [(cause, effect, lag) for lag in lags for cause in (x, y) for effect in caused]
    edges = [[], *([(x if effect == y else y, effect)] for effect in reversed(caused))]
    shapes = [(each, hidden) for hidden in ([], [(x, y)])[: 1 + (confounders and len(caused) == 2)] for each in edges]
    shapes += [([(x, y), (y, x)], [])] if cycles and len(caused) == 2 else []
    return {
        str(Graph(edges=each, hidden=hidden, cycles=True)) or "no link": Graph(
            nodes=(x, y), edges=each, hidden=hidden, lagged=lagged, cycles=True
        )
        for each, hidden in shapes
    }


def distinct(graphs: Mapping[str, Graph], table: Table) -> dict[str, Graph]:
    """On the table's variables. A graph that has several names counts once, under all of them."""
    names: dict[Graph, list[str]] = {}
    for name, graph in graphs.items():
        names.setdefault(graph.on(table.names), []).append(name)
    return {" = ".join(each): graph for graph, each in names.items()}


def obeying(graphs: Mapping[str, Graph], knowledge: Knowledge | None) -> tuple[dict[str, Graph], np.ndarray, list[str]]:
    """The graphs that the knowledge allows, their log priors, and a note for each one that it rules out."""
    if knowledge is None:
        return dict(graphs), np.zeros(len(graphs)), []
    faults = {name: knowledge.violation(graph) for name, graph in graphs.items()}
    kept = {name: graph for name, graph in graphs.items() if not faults[name]}
    notes = [f"The knowledge rules out {name}: {fault}." for name, fault in faults.items() if fault]
    if not kept:
        raise GraphError(f"{notes[0]} No candidate is left. Change the graphs or the knowledge.")
    return kept, _log_priors(list(kept.values()), knowledge.edge_probabilities), notes


def _log_priors(graphs: list[Graph], edge_probabilities: Mapping[tuple[str, str], float]) -> np.ndarray:
    """The flattest prior that gives each edge its probability, by iterative proportional fitting."""
    stated = [(np.array([edge in graph.edges for graph in graphs]), p) for edge, p in edge_probabilities.items()]
    log_priors = np.zeros(len(graphs))
    for present, probability in [each for each in stated if each[0].any() and not each[0].all()] * _FITTING_ROUNDS:
        for side, share in ((present, probability), (~present, 1 - probability)):
            log_priors[side] += np.log(share) - np.logaddexp.reduce(log_priors[side])
    return log_priors
