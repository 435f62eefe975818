"""Graphs as other libraries hold them: networkx graphs and adjacency tables."""

import re
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescausal.errors import GraphError
from bayescausal.graphs.formats.attributes import NAMED, Attributes, read_attributed, unsettled
from bayescausal.graphs.formats.text import lagged_name, spare_names
from bayescausal.graphs.parts import Parts

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


def read_networkx(graph: "nx.Graph") -> Parts:
    if not graph.is_directed():
        raise GraphError(
            f"This {type(graph).__name__} is an undirected networkx graph. "
            "Pass a DiGraph, whose edges run from cause to effect."
        )
    if len(set(map(str, graph))) < len(graph):
        raise GraphError(f"Two of the nodes {list(graph)} have the same name as text. Rename one.")
    if undirected := getattr(graph, "undirected_edges", None):  # pgmpy's PDAG holds each as two opposite edges
        raise GraphError(unsettled(*min(undirected, key=str)))
    parts = _read_with_defaults(graph, {}, {})
    # A graph read from DOT keeps `node [...]` and `edge [...]` here, but not which nodes and edges came after them.
    defaults = [found if isinstance(found := graph.graph.get(kind), dict) else {} for kind in ("node", "edge")]
    if any(defaults) and _read_with_defaults(graph, *defaults) != parts:
        raise GraphError(
            f"The defaults for nodes, {defaults[0]}, and for edges, {defaults[1]}, change what this networkx graph "
            "means, and it does not say where they apply. Pass the DOT text itself, or set them on each node or edge."
        )
    return parts


def _read_with_defaults(graph: "nx.Graph", of_nodes: Attributes, of_edges: Attributes) -> Parts:
    latents = getattr(graph, "latents", ())  # pgmpy lists them here, and among each node's roles
    nodes = {}
    for node, marks in graph.nodes(data=True):
        is_listed = node in latents or (isinstance(roles := marks.get("roles"), set) and "latents" in roles)
        nodes[str(node)] = {**of_nodes, **marks, **({"latent": True} if is_listed else {})}
    edges = [(str(cause), str(effect), {**of_edges, **marks}) for cause, effect, marks in graph.edges(data=True)]
    parts = read_attributed(nodes, edges)
    parts.lagged += graph.graph.get("lagged", ())
    return parts


def write_networkx(parts: Parts) -> "nx.DiGraph":
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from(parts.nodes)
    graph.add_nodes_from(parts.latent, hidden=True, observed="no", **{NAMED: True})
    graph.add_edges_from(parts.edges)
    for children, name in zip(parts.hidden, spare_names(parts.nodes), strict=False):
        graph.add_node(name, hidden=True, observed="no")
        graph.add_edges_from((name, child) for child in children)
    if parts.lagged:
        graph.graph["lagged"] = parts.lagged
    return graph


def read_adjacency(table: "pd.DataFrame") -> Parts:
    """Rows are causes and columns effects. An extra row `(u)` is a hidden cause, and `x[-1]` a lagged one."""
    if (table.index.name, table.columns.name) == ("effect", "cause"):
        table = table.T
    causes, effects = [str(name) for name in table.index], [str(name) for name in table.columns]
    if not set(effects) <= set(causes) or len(set(effects)) < len(effects):
        raise GraphError(
            "An adjacency table names each variable once in its rows (causes) and once in its columns (effects), "
            f"but its rows are {causes[:10]} and its columns {effects[:10]}. Set its index to the variables' names."
        )
    parts, unread = Parts(effects), set(effects)
    for cause, row in zip(causes, as_numbers(table), strict=True):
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


def as_numbers(matrix: Any) -> np.ndarray:
    try:
        return np.asarray(matrix, dtype=float)
    except (TypeError, ValueError) as error:
        raise GraphError(f"Expected one matrix of numbers, with 0 for no edge: {error}.") from None
