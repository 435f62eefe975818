"""What to draw for a posterior."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from bayescausal.certainty import LIKELY
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.parts import TAIL
from bayescausal.graphs.picture.diagram import Diagram, Link, Node
from bayescausal.posterior import structure
from bayescausal.search.weighing import Weighing


def picture(
    weighing: Weighing, shown: Weighing, likely: Graph, hidden_names: Collection[str], threshold: float
) -> Diagram:
    """An arrow where one direction is likely given that there is an edge, and a bare line where neither is.

    `shown` has a variable for each node, and `likely` is the consensus.
    """
    names = list(shown.variables)
    likely = likely.unfolded if len(names) > len(weighing.variables) else likely
    labels = {frozenset(c.children): c.name for i in weighing.notable_units for c in weighing.units[i].named}
    (edges, *lagged), hidden, links = structure.edges(shown), structure.confounders(shown), structure.links(shown)
    diagram = Diagram([Node(name) for name in names])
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
    for lag, past in enumerate(lagged, start=1):
        for cause, effect in np.argwhere(past > threshold).tolist():
            diagram.add_lagged(names[cause], names[effect], lag, past[cause, effect])
    return diagram.with_hidden(hidden_names)
