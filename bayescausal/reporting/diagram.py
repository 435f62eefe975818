"""What to draw for a graph, an equivalence class or a posterior."""

from itertools import combinations
from typing import Any

import numpy as np

from bayescausal.certainty import LIKELY
from bayescausal.graphs.equivalence.classes import ENDS, MarkedGraph
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.parts import TAIL
from bayescausal.graphs.picture.diagram import Diagram, Link, Node
from bayescausal.graphs.picture.drawing import diagram_svg
from bayescausal.posterior.posterior import Posterior


def diagram_of(subject: Any, threshold: float = 0.5) -> Diagram:
    if isinstance(subject, Posterior):
        is_given = len(subject.weighing.graphs) == 1 and not subject.weighing.diagnostics
        return diagram_of(subject.graph()) if is_given else _of_posterior(subject, threshold)
    if isinstance(subject, MarkedGraph):
        links = [(a, b, ENDS[symbol]) for a, symbol, b in sorted(subject.edges)]
        return Diagram.of(subject.nodes, links, (), subject.lagged)
    return Graph(subject, cycles=True)._diagram()


def graph_svg(subject: Any) -> str:
    """A graph, class or posterior at its natural size."""
    return diagram_svg(diagram_of(subject))


def _of_posterior(posterior: Posterior, threshold: float) -> Diagram:
    """An arrow where one direction is likely given that there is an edge, and a bare line where neither is."""
    names = list(posterior.nodes)
    likely = posterior.consensus(threshold)
    likely = likely.unfolded if len(names) > len(posterior.variables) else likely
    labels = {
        frozenset(c.children): c.name
        for i in posterior.weighing.notable_units
        for c in posterior.weighing.units[i].named
    }
    edges, hidden = posterior.edge_probabilities.values, posterior.confounder_probabilities.values
    diagram = Diagram([Node(name) for name in names])
    links = posterior.link_probabilities.values
    for a, b in np.argwhere(np.triu(links)).tolist():
        linked = links[a, b]
        a, b = (a, b) if edges[a, b] >= edges[b, a] else (b, a)
        either = min(edges[a, b] + edges[b, a], linked)
        if {(names[a], names[b]), (names[b], names[a])} <= likely.edges:
            diagram.links += [Link(a, b, edges[a, b]), Link(b, a, edges[b, a])]
        elif edges[a, b] > max(threshold, LIKELY * either):
            diagram.links.append(Link(a, b, edges[a, b]))
        elif (unclear := either if hidden[a, b] > threshold else linked) > threshold:
            diagram.links.append(Link(a, b, unclear, (TAIL, TAIL)))
    for children in sorted(sorted(map(names.index, children)) for children in likely.hidden):
        chance = min(hidden[pair] for pair in combinations(children, 2))
        diagram.add_hidden(children, chance, labels.get(frozenset(children), ""))
    if posterior.table.lags:
        lagged = posterior.lagged_edge_probabilities.values
        for k, cause, effect in np.argwhere(lagged > threshold).tolist():
            diagram.add_lagged(names[cause], names[effect], k + 1, lagged[k, cause, effect])
    return diagram.with_hidden(posterior.hidden_variables)
