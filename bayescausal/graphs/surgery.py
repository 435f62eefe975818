"""Graphs derived from a graph, on which questions of separation and identification are settled."""

from collections.abc import Set

from bayescausal.graphs.formats.text import lagged_name
from bayescausal.graphs.graph import Graph


def flatten(graph: Graph) -> Graph:
    """A graph without lags or loops that can produce every same-time distribution that this one can."""
    return _solve_loops(unroll(graph))


def unroll(graph: Graph) -> Graph:
    """Make each lagged cause a variable, such as `x[-1]`. Their shared past may tie them together in any way."""
    if not graph.lagged:
        return graph
    edges = sorted((lagged_name(cause, lag), effect) for cause, effect, lag in graph.lagged)
    past = {cause for cause, _ in edges}
    hidden = [*graph.hidden, past] if len(past) > 1 else graph.hidden
    return Graph(nodes=graph.nodes, edges=[*edges, *graph.edges], hidden=hidden, cycles=True)


def without_edges(graph: Graph, causes: Set[str], effects: Set[str] | None = None) -> Graph:
    """Cut the edges out of `causes`: all of them, or those into `effects`."""
    kept = [(a, b) for a, b in graph.edges if a not in causes or (effects is not None and b not in effects)]
    return Graph(nodes=graph.nodes, edges=kept, hidden=graph.hidden, cycles=True)


def _solve_loops(graph: Graph) -> Graph:
    """At equilibrium, each member of a loop is a function of the causes and errors of all its members."""
    if not graph.is_cyclic:
        return graph
    loop = {node: graph.ancestors(node) & graph.descendants(node) | {node} for node in graph.nodes}
    edges = [(cause, member) for cause, effect in graph.edges if cause not in loop[effect] for member in loop[effect]]
    hidden = [frozenset().union(*(loop[child] for child in children)) for children in graph.hidden]
    return Graph(nodes=graph.nodes, edges=edges, hidden=hidden + [group for group in loop.values() if len(group) > 1])
