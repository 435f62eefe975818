"""What to draw for a graph, an equivalence class or a posterior."""

from collections.abc import Mapping
from typing import Any

from bayescausal.graphs.equivalence.classes import ENDS, MarkedGraph
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.picture.diagram import Diagram
from bayescausal.graphs.picture.drawing import diagram_svg
from bayescausal.posterior.posterior import Posterior


def diagram_of(subject: Any, threshold: float = 0.5) -> Diagram:
    if isinstance(subject, Posterior):
        return subject._diagram(threshold)
    if isinstance(subject, MarkedGraph):
        links = [(a, b, ENDS[symbol]) for a, symbol, b in sorted(subject.edges)]
        return Diagram.of(subject.nodes, links, (), subject.lagged)
    return Graph(subject, cycles=True)._diagram()


def graph_svg(subject: Any, labels: Mapping[str, str] | None = None) -> str:
    """A graph, class or posterior at its natural size."""
    diagram = diagram_of(subject)
    nodes = [node._replace(name=(labels or {}).get(node.name, node.name)) for node in diagram.nodes]
    return diagram_svg(Diagram(nodes, diagram.links))
