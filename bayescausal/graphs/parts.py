"""The raw parts of a graph: what every reader returns, before `Graph` checks them."""

from collections.abc import Collection
from dataclasses import dataclass, field

from bayescausal.errors import GraphError
from bayescausal.graphs.walks import reachable

ARROW, TAIL, CIRCLE = ">", "-", "o"  # the marks at a link's ends


@dataclass
class Parts:
    nodes: list[str] = field(default_factory=list)
    edges: list[tuple[str, str]] = field(default_factory=list)
    hidden: list[list[str]] = field(default_factory=list)
    lagged: list[tuple[str, str, int]] = field(default_factory=list)
    latent: list[str] = field(default_factory=list)  # those of the nodes that are hidden variables

    def without(self, latent: Collection[str]) -> "Parts":
        """Drop these nodes, keeping the paths through them and the common causes among them."""
        below: dict[str, list[str]] = {node: [] for node in latent}
        for cause, effect in self.edges:
            if cause in below:
                below[cause].append(effect)
        for cause, effect, _ in self.lagged:
            if cause in below or effect in below:
                raise GraphError(
                    f"The lagged edge from {cause!r} to {effect!r} has a hidden end. Lag only observed nodes."
                )

        def observed(nodes: Collection[str]) -> list[str]:
            return sorted(reachable(nodes, lambda node: below.get(node, ())) - below.keys())

        edges = [(cause, end) for cause, effect in self.edges if cause not in below for end in observed([effect])]
        hidden = [children for children in self.hidden if below.keys().isdisjoint(children)]
        sources = [children for children in self.hidden if not below.keys().isdisjoint(children)]
        hidden += [children for each in sources + [[node] for node in below] if len(children := observed(each)) > 1]
        nodes, kept = ([node for node in each if node not in below] for each in (self.nodes, self.latent))
        return Parts(nodes, edges, hidden, self.lagged, kept)

    @property
    def layered(self) -> set[str]:
        """The hidden variables that are more than a name for a common cause: they have causes, or hidden effects."""
        latent = set(self.latent)
        linked = [edge for edge in self.edges if edge[1] in latent]
        return latent.intersection(set[str]().union(*linked, *self.hidden))
