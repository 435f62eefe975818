"""One graph that sums up a posterior."""

from numbers import Real

import networkx as nx
import numpy as np

from bayescausal.errors import InputError
from bayescausal.graphs.formats.text import lacking_links
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.graphs.parts import Parts
from bayescausal.posterior import structure
from bayescausal.search.weighing import Weighing
from bayescausal.specs.assembly import graph_of


def consensus(listed: Weighing, weighing: Weighing, knowledge: Knowledge | None, threshold: float) -> Graph:
    """The edges and hidden causes above the threshold, surest first, leaving out any edge that would close a cycle.

    A loop that is itself above the threshold is kept. Where the result would break the user's knowledge,
    the best graph stands in for it. `weighing` is `listed`, but may have hidden variables as columns.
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
    hidden = [[names[j] for j in group] for group in structure.likely_groups(weighing, threshold)]
    parts = Parts(list(names), list(kept.edges), hidden, lagged, list(names[len(listed.variables) :]))
    while weak := [name for name in parts.latent if lacking_links(parts, name)]:
        parts = parts.without(weak)
    graph = Graph(parts, cycles=True)
    return listed.graph() if graph == listed.graph() or (knowledge and knowledge.violation(graph)) else graph
