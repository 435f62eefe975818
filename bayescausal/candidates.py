"""From what users pass as candidates to named graphs on one table, with their prior weights."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayescausal.data.table import Table
from bayescausal.errors import GraphError, InputError, LimitError
from bayescausal.graphs.candidate_sets import candidate_set
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge

MOST_CANDIDATES = 10_000


def named_candidates(
    candidates: Any, variables: Mapping[str, str] | None, cycles: bool
) -> tuple[dict[str, Graph], dict[str, Any]]:
    """The graphs, and the user's own PyMC models."""
    if isinstance(candidates, str | Path):
        if any(arrow in str(candidates) for arrow in ("->", "<-")):
            raise InputError(f"compare takes several graphs, as in [{candidates!r}, ...]. For one graph, use fit.")
        return candidate_set(candidates, variables, cycles=cycles), {}
    if not isinstance(candidates, Iterable) or hasattr(candidates, "edges"):
        raise InputError("compare takes a list or a dict of graphs, or the name of a set. For one graph, use fit.")
    pairs = list(candidates.items() if isinstance(candidates, Mapping) else ((None, each) for each in candidates))
    if len(pairs) > MOST_CANDIDATES:
        raise LimitError(f"There are {len(pairs):,} candidates, and the limit is {MOST_CANDIDATES:,}. Use discover.")
    graphs, models = {}, {}
    for name, candidate in pairs:
        if "pymc" in sys.modules and isinstance(candidate, sys.modules["pymc"].Model):
            models[f"model {len(models) + 1}" if name is None else str(name)] = candidate
        else:
            graph = Graph(candidate, cycles=cycles).rename(variables or {})
            graphs[str(graph if name is None else name)] = graph
    if not graphs:
        raise InputError("There is no graph among the candidates. Give at least one, which also names the columns.")
    return graphs, models


def pair_candidates(x: str, y: str, table: Table, confounders: bool, cycles: bool) -> dict[str, Graph]:
    """The six structures of a pair. In a time series, each has every lagged edge."""
    lags = range(1, table.columns[-1].lag + 1)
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
    nodes = set(next(iter(graphs.values())).nodes)
    statements = knowledge.to_dict()
    for keyword in ("required", "required_paths", "edge_probabilities"):  # of other columns, these demand nothing here
        statements[keyword] = [each for each in statements.get(keyword, []) if nodes.issuperset(each[:2])]
    knowledge = Knowledge.from_dict(statements)
    faults = {name: knowledge.violation(graph) for name, graph in graphs.items()}
    kept = {name: graph for name, graph in graphs.items() if not faults[name]}
    notes = [f"The knowledge rules out {name}: {fault}" for name, fault in faults.items() if fault]
    if not kept:
        raise GraphError(f"{notes[0]} No candidate is left. Change the graphs or the knowledge.")
    log_priors = np.zeros(len(kept))
    for edge, probability in knowledge.edge_probabilities.items():
        present = np.array([edge in graph.edges for graph in kept.values()])
        if present.any() and not present.all():
            log_priors += np.log(np.where(present, probability / present.sum(), (1 - probability) / (~present).sum()))
    return kept, log_priors, notes
