"""Graphs as other libraries hold them: networkx graphs, adjacency tables and lingam's matrices."""

import re
from collections.abc import Collection, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescausal.errors import GraphError
from bayescausal.graphs.formats.text import lagged_name, spare_names
from bayescausal.graphs.parts import Parts
from bayescausal.graphs.walks import reachable

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


def project_out(parts: Parts, latent: Collection[str]) -> Parts:
    """Drop the latent nodes, keeping the paths through them and the common causes among them."""
    below: dict[str, list[str]] = {node: [] for node in latent}
    for cause, effect in parts.edges:
        if cause in below:
            below[cause].append(effect)
    for cause, effect, _ in parts.lagged:
        if cause in below or effect in below:
            raise GraphError(f"The lagged edge from {cause!r} to {effect!r} has a hidden end. Lag only observed nodes.")

    def observed(nodes: Collection[str]) -> list[str]:
        return sorted(reachable(nodes, lambda node: below.get(node, ())) - below.keys())

    edges = [(cause, end) for cause, effect in parts.edges if cause not in below for end in observed([effect])]
    hidden = [children for children in parts.hidden if below.keys().isdisjoint(children)]
    sources = [children for children in parts.hidden if children not in hidden] + [[node] for node in below]
    hidden += [children for source in sources if len(children := observed(source)) > 1]
    nodes = [node for node in parts.nodes if node not in below]
    return Parts(nodes, edges, hidden, parts.lagged)


def read_networkx(graph: "nx.Graph") -> Parts:
    if not graph.is_directed():
        raise GraphError("This networkx graph is undirected. Pass a DiGraph, whose edges run from cause to effect.")
    parts = Parts([str(node) for node in graph])
    if len(set(parts.nodes)) < len(parts.nodes):
        raise GraphError(f"Two of the nodes {list(graph)} have the same name as text. Rename one.")
    parts.edges = [(str(cause), str(effect)) for cause, effect in graph.edges()]
    parts.lagged = list(graph.graph.get("lagged", ()))
    # DoWhy marks a latent node with observed="no", and pgmpy lists them in `latents`.
    latent = [node for node, marks in graph.nodes(data=True) if marks.get("hidden") or marks.get("observed") == "no"]
    return project_out(parts, [str(node) for node in (*latent, *getattr(graph, "latents", ()))])


def write_networkx(parts: Parts) -> "nx.DiGraph":
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from(parts.nodes)
    graph.add_edges_from(parts.edges)
    for children, name in zip(parts.hidden, spare_names(parts.nodes), strict=False):
        graph.add_node(name, hidden=True, observed="no")
        graph.add_edges_from((name, child) for child in children)
    if parts.lagged:
        graph.graph["lagged"] = parts.lagged
    return graph


def read_adjacency(table: "pd.DataFrame") -> Parts:
    """Rows are causes and columns effects. An extra row `(u)` is a hidden cause, and `x[-1]` a lagged one."""
    causes, effects = [str(name) for name in table.index], [str(name) for name in table.columns]
    if not set(effects) <= set(causes) or len(set(effects)) < len(effects):
        raise GraphError(
            "An adjacency table names each variable once in its rows (causes) and once in its columns (effects), "
            f"but its rows are {causes[:10]} and its columns {effects[:10]}. Set its index to the variables' names."
        )
    parts, unread = Parts(effects), set(effects)
    for cause, row in zip(causes, _numbers(table), strict=True):
        if np.isnan(row).any():
            raise GraphError(
                f"The row {cause!r} of the adjacency table has an empty cell. Write 0 for no edge; "
                "for a matrix from lingam, use Graph.from_lingam."
            )
        children = [effects[position] for position in np.flatnonzero(row)]
        if cause in unread:
            unread.remove(cause)
            parts.edges += [(cause, child) for child in children]
        elif (past := re.fullmatch(r"(.*)\[-([1-9]\d*)\]", cause, re.DOTALL)) and past[1] in effects:
            parts.lagged += [(past[1], child, int(past[2])) for child in children]
        elif re.fullmatch(r"\(.+\)", cause):
            parts.hidden.append(children)
        else:
            raise GraphError(f"The row {cause!r} of the adjacency table has no column of its own. Add one, or drop it.")
    return parts


def write_adjacency(parts: Parts) -> "pd.DataFrame":
    import pandas as pd

    below: dict[tuple[str, int], set[str]] = {(node, 0): set() for node in parts.nodes}
    for cause, effect, lag in [(cause, effect, 0) for cause, effect in parts.edges] + parts.lagged:
        below.setdefault((cause, lag), set()).add(effect)
    labels = [lagged_name(cause, lag) if lag else cause for cause, lag in below]
    labels += [f"({name})" for name in islice(spare_names(parts.nodes), len(parts.hidden))]
    rows = [[int(node in children) for node in parts.nodes] for children in (*below.values(), *parts.hidden)]
    return pd.DataFrame(rows, index=pd.Index(labels, name="cause"), columns=pd.Index(parts.nodes, name="effect"))


def read_lingam(source: Any, names: Iterable[str] | None) -> Parts:
    """lingam's matrices are [effect, cause], with NaN for a pair that shares a hidden cause."""
    if type(source).__name__ == "VARLiNGAM":  # other models' `adjacency_matrices_` run over groups, not lags
        by_lag = _numbers(getattr(source, "adjacency_matrices_", None))
    else:
        by_lag = _numbers(getattr(source, "adjacency_matrix_", source))[None]
    if by_lag.ndim != 3 or by_lag.shape[1] != by_lag.shape[2]:
        raise GraphError("Expected a fitted lingam model or one square matrix. Fit the model, or pick one matrix.")
    size = by_lag.shape[1]
    nodes = list(map(str, getattr(source, "columns", (f"x{i}" for i in range(size))) if names is None else names))
    if not len(nodes) == len(set(nodes)) == size:
        raise GraphError(f"The matrix has {size} variables, but the names are {nodes}. Give each its own name.")
    found = [(nodes[j], nodes[i], lag) for lag, i, j in np.argwhere(np.nan_to_num(by_lag)).tolist()]
    hidden = [[nodes[i], nodes[j]] for i, j in np.argwhere(np.isnan(by_lag[0])) if i != j]
    return Parts(nodes, [edge[:2] for edge in found if not edge[2]], hidden, [edge for edge in found if edge[2]])


def _numbers(matrix: Any) -> np.ndarray:
    try:
        return np.asarray(matrix, dtype=float)
    except (TypeError, ValueError) as error:
        raise GraphError(f"Expected one matrix of numbers, with 0 for no edge: {error}.") from None
