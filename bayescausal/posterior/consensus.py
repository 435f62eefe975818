"""One graph that sums up a posterior."""

from itertools import combinations
from numbers import Real

import networkx as nx
import numpy as np

from bayescausal.errors import InputError
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.posterior import structure
from bayescausal.search.weighing import Weighing
from bayescausal.specs.assembly import graph_of


def consensus(weighing: Weighing, knowledge: Knowledge | None, threshold: float) -> Graph:
    """The edges and hidden causes above the threshold, surest first, leaving out any edge that would close a cycle.

    A loop that is itself above the threshold is kept. Where the result would break the user's knowledge,
    the best graph stands in for it.
    """
    if not (isinstance(threshold, Real) and 0 < threshold < 1):
        raise InputError(f"threshold={threshold!r} is not a probability. Give a number between 0 and 1.")
    names, (edges, *delayed) = weighing.variables, structure.edges(weighing)
    loops = [
        graph_of([unit], weighing.columns)
        for unit, probability in zip(weighing.units, weighing.unit_probabilities, strict=True)
        if unit.is_loop and probability > threshold
    ]
    kept = nx.DiGraph(edge for loop in loops for edge in loop.edges)
    kept.add_nodes_from(names)
    for cause, effect in sorted(np.argwhere(edges > threshold).tolist(), key=lambda edge: -edges[tuple(edge)]):
        if not nx.has_path(kept, names[effect], names[cause]):
            kept.add_edge(names[cause], names[effect])
    lagged = [(names[i], names[j], k + 1) for k, each in enumerate(delayed) for i, j in np.argwhere(each > threshold)]
    shared = structure.confounders(weighing) > threshold
    groups = {children for unit in weighing.units for children in unit.hidden}
    groups |= {tuple(pair) for pair in np.argwhere(np.triu(shared)).tolist()}
    likely_groups = [set(group) for group in groups if all(shared[pair] for pair in combinations(group, 2))]
    hidden = [[names[j] for j in group] for group in likely_groups if not any(group < other for other in likely_groups)]
    graph = Graph(nodes=names, edges=list(kept.edges), hidden=hidden, lagged=lagged, cycles=True)
    return weighing.graph() if knowledge and knowledge.violation(graph) else graph
