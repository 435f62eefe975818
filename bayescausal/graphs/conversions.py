"""Graphs as other libraries hold them: networkx graphs, adjacency tables and lingam's matrices."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from bayescausal.errors import GraphError
from bayescausal.graphs.parts import Parts
from bayescausal.graphs.text import spare_names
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
    hidden = [observed(children) if below.keys() & children else children for children in parts.hidden]
    hidden += [observed([node]) for node in below]
    nodes = [node for node in parts.nodes if node not in below]
    return Parts(nodes, edges, [children for children in hidden if len(children) > 1], parts.lagged)


def read_networkx(graph: "nx.Graph") -> Parts:
    if not graph.is_directed():
        raise GraphError("This networkx graph is undirected. Pass a DiGraph, whose edges run from cause to effect.")
    parts = Parts([str(node) for node in graph])
    if len(set(parts.nodes)) < len(parts.nodes):
        raise GraphError(f"Two of the nodes {list(graph)} have the same name as text. Rename one.")
    parts.edges = [(str(cause), str(effect)) for cause, effect in graph.edges()]
    parts.lagged = list(graph.graph.get("lagged", ()))
    # DoWhy marks a latent node with observed="no"; pgmpy lists them in the graph's `latents`.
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
    """Rows are causes and columns effects. NaN both ways marks a hidden cause, as in lingam."""
    import numpy as np

    causes, effects = [str(name) for name in table.index], [str(name) for name in table.columns]
    if sorted(causes) != sorted(effects) or len(set(causes)) < len(causes):
        raise GraphError(
            "An adjacency table names each variable once in its rows (causes) and once in its columns (effects), "
            f"but its rows are {causes[:10]} and its columns {effects[:10]}. Set its index to the variables' names."
        )
    try:
        weights = table.to_numpy(dtype=float)[[causes.index(name) for name in effects]]
    except (TypeError, ValueError) as error:
        raise GraphError(f"An adjacency table holds only numbers, with 0 for no edge: {error}.") from None
    return Parts(effects, [(effects[i], effects[j]) for i, j in np.argwhere(np.nan_to_num(weights))])
