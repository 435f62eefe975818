"""What to draw for a graph, an equivalence class or a posterior."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from bayescausal.graphs.equivalence import ENDS, MarkedGraph
from bayescausal.graphs.equivalence_marks import ARROW, TAIL
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.text import lagged_name
from bayescausal.mechanisms.assembly import confounded_pairs_of, edges_of
from bayescausal.posterior.consensus import consensus
from bayescausal.posterior.structure import Structure
from bayescausal.posterior.summary import LIKELY


class Node(NamedTuple):
    name: str
    kind: Literal["variable", "past", "hidden"] = "variable"
    probability: float | None = None


class Link(NamedTuple):
    source: int
    target: int
    probability: float | None = None
    ends: tuple[str, str] = (TAIL, ARROW)


@dataclass
class Diagram:
    """The variables come first among the nodes. A lagged cause and a hidden cause are nodes of their own."""

    nodes: list[Node]
    links: list[Link] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.place = {node.name: at for at, node in enumerate(self.nodes)}

    def add_lagged(self, cause: str, effect: str, lag: int, probability: float | None = None) -> None:
        past = Node(lagged_name(cause, lag), "past")
        if past not in self.nodes:
            self.nodes.append(past)
        self.links.append(Link(self.nodes.index(past), self.place[effect], probability))

    def add_hidden(self, children: list[int], probability: float | None = None) -> None:
        self.links += [Link(len(self.nodes), child) for child in children]
        self.nodes.append(Node("hidden", "hidden", probability))


def diagram_of(subject: Any, threshold: float = 0.5) -> Diagram:
    if isinstance(subject, Structure):
        is_given = len(subject.weighing.graphs) == 1 and not subject.weighing.diagnostics
        return diagram_of(subject.graph()) if is_given else _of_posterior(subject, threshold)
    graph = subject if isinstance(subject, MarkedGraph) else Graph(subject, cycles=True)
    diagram = Diagram([Node(name) for name in graph.nodes])
    at = diagram.place
    if isinstance(graph, MarkedGraph):
        diagram.links += [Link(at[a], at[b], ends=ENDS[symbol]) for a, symbol, b in sorted(graph.edges)]
    else:
        diagram.links += [Link(at[cause], at[effect]) for cause, effect in sorted(graph.edges)]
        for children in sorted(sorted(at[child] for child in children) for children in graph.hidden):
            diagram.add_hidden(children)
    for edge in sorted(graph.lagged):
        diagram.add_lagged(*edge)
    return diagram


def link_probabilities(posterior: Structure) -> Counter[tuple[int, int]]:
    """That a pair is joined in any way, by the pair's positions in ascending order. Such a link lies in one unit."""
    linked: Counter[Any] = Counter()
    for unit, probability in zip(posterior.weighing.units, posterior.weighing.unit_probabilities, strict=True):
        for pair in {(min(pair), max(pair)) for pair in (*edges_of(unit), *confounded_pairs_of(unit))}:
            linked[pair] += probability
    return linked


def _of_posterior(posterior: Structure, threshold: float) -> Diagram:
    """An arrow where one direction is likely given that there is an edge, and a bare line where neither is."""
    likely, names = consensus(posterior, threshold), posterior.variables
    edges, hidden = posterior.edge_probabilities.values, posterior.confounder_probabilities.values
    diagram = Diagram([Node(name) for name in names])
    for (a, b), linked in sorted(link_probabilities(posterior).items()):
        if b >= len(names):
            continue
        a, b = (a, b) if edges[a, b] >= edges[b, a] else (b, a)
        either = min(edges[a, b] + edges[b, a], linked)
        if {(names[a], names[b]), (names[b], names[a])} <= likely.edges:
            diagram.links += [Link(a, b, edges[a, b]), Link(b, a, edges[b, a])]
        elif edges[a, b] > max(threshold, LIKELY * either):
            diagram.links.append(Link(a, b, edges[a, b]))
        elif (unclear := either if hidden[a, b] > threshold else linked) > threshold:
            diagram.links.append(Link(a, b, unclear, (TAIL, TAIL)))
    for children in sorted(sorted(map(names.index, children)) for children in likely.hidden):
        diagram.add_hidden(children, min(hidden[pair] for pair in combinations(children, 2)))
    if posterior.table.lags:
        lagged = posterior.lagged_edge_probabilities.values
        for k, cause, effect in np.argwhere(lagged > threshold).tolist():
            diagram.add_lagged(names[cause], names[effect], k + 1, lagged[k, cause, effect])
    return diagram
