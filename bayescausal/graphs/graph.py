"""The causal graph: directed edges, hidden common causes and lagged edges over named variables."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from heapq import heappop, heappush
from itertools import chain, combinations
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescausal.errors import GraphError, unknown_name
from bayescausal.graphs.formats import conversions, dot, lingam
from bayescausal.graphs.formats.text import arrows, hidden_labels, lacking_links, quote, read_text, write_text
from bayescausal.graphs.parts import ARROW, TAIL, Parts
from bayescausal.graphs.picture.diagram import Diagram
from bayescausal.graphs.walks import reachable, shortest_path

MOST_IN_NOTEBOOK = 400  # nodes and edges

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd


class Graph:
    """An immutable causal graph. Two graphs are equal whatever the order of their nodes.

    `spec` is text (ours, dagitty or DOT), a networkx graph, a table labelled [cause, effect], or a Graph.
    The keywords add to it. Each item of `hidden` holds the children of one hidden cause, and each of `lagged` is
    (cause, effect, lag).

    `nodes`, `edges` and `hidden` are about the observed variables, so a path through a named hidden variable is an
    edge there. `unfolded` is the graph with those variables as nodes.

    >>> graph = Graph("z -> x -> y; x <-> y")
    >>> sorted(graph.ancestors("y"))
    ['x', 'z']
    >>> graph == Graph(edges=[("x", "y"), ("z", "x")], hidden=[("x", "y")])
    True
    """

    nodes: tuple[str, ...]
    edges: frozenset[tuple[str, str]]
    hidden: frozenset[frozenset[str]]
    lagged: frozenset[tuple[str, str, int]]
    hidden_variables: tuple[str, ...]
    _full: Parts

    def __init__(
        self,
        spec: Any = None,
        *,
        nodes: Iterable[str] = (),
        edges: Iterable[tuple[str, str]] = (),
        hidden: Iterable[Iterable[str]] = (),
        lagged: Iterable[tuple[str, str, int]] = (),
        cycles: bool = False,
    ) -> None:
        nodes = list(map(str, _in_order(nodes, "nodes")))
        edges = [_edge(edge) for edge in _in_order(edges, "edges")]
        groups = [[str(name) for name in _in_order(group, "each of hidden")] for group in hidden]
        parts = _giving_way(_read(spec), chain(nodes, *edges, *groups))
        parts.edges += edges
        parts.hidden += groups
        parts.lagged = [_lagged_edge(edge) for edge in (*parts.lagged, *_in_order(lagged, "lagged"))]
        for children in parts.hidden:
            if len(set(children)) < 2:
                raise GraphError(f"A hidden cause needs two or more different children, not {children}. Add one.")
        full, parts = parts, parts.without(parts.latent)
        names = chain(
            nodes,
            parts.nodes,
            *parts.edges,
            *sorted(parts.hidden),
            *(edge[:2] for edge in parts.lagged),
        )
        vars(self).update(
            nodes=tuple(dict.fromkeys(names)),
            edges=frozenset(parts.edges),
            hidden=frozenset(map(frozenset, parts.hidden)),
            lagged=frozenset((cause, effect, lag) for cause, effect, lag in parts.lagged),
            hidden_variables=tuple(full.latent),
            _full=full,
        )
        for name in self.hidden_variables:
            if remedy := lacking_links(full, name):
                raise GraphError(f"{name!r} has too few links. {remedy}")
            if cycle := self.unfolded.directed_path(name, name):
                raise GraphError(f"The hidden variable {name!r} is on a cycle: {arrows(cycle)}. Remove an edge.")
        if not (cycles or (isinstance(spec, Graph) and spec.is_cyclic)):
            self.require_acyclic("Remove or reverse one of its edges, or pass cycles=True to allow feedback.")
        for cause, effect in parts.edges:
            if cause == effect:
                raise _self_loop(cause)

    @classmethod
    def from_lingam(cls, model_or_matrix: Any, names: Iterable[str] | None = None, *, cycles: bool = False) -> "Graph":
        """The graph of a fitted lingam model, or of its [effect, cause] matrix, in which NaN marks a hidden cause."""
        return cls(lingam.read_lingam(model_or_matrix, names), cycles=cycles)

    @cached_property
    def unfolded(self) -> "Graph":
        """The graph as it would be if its named hidden variables were observed."""
        if not self.hidden_variables:
            return self
        return Graph(replace(self._full, nodes=[*self.nodes, *self.hidden_variables], latent=[]), cycles=True)

    @cached_property
    def is_layered(self) -> bool:
        """Whether a hidden variable has causes."""
        return bool(self._full.layered)

    def effects_of(self, hidden_variable: str) -> tuple[str, ...]:
        """Its direct effects as they were listed, the observed ones first. It rises with the first."""
        listed = dict.fromkeys(effect for cause, effect in self._full.edges if cause == hidden_variable)
        return tuple(sorted(listed, key=self.hidden_variables.__contains__))

    @cached_property
    def hidden_labels(self) -> dict[frozenset[str], str]:
        """What the graph's text calls each hidden cause that has no name, by its children."""
        parts = self._parts()
        return dict(zip(map(frozenset, parts.hidden), hidden_labels(parts), strict=True))

    def parents(self, node: str) -> frozenset[str]:
        return self._parents[self._known(node)]

    def children(self, node: str) -> frozenset[str]:
        return self._children[self._known(node)]

    def spouses(self, node: str) -> frozenset[str]:
        """The variables that share a hidden cause with this one."""
        return self._spouses[self._known(node)]

    def ancestors(self, node: str) -> frozenset[str]:
        return frozenset(reachable([self._known(node)], self._parents.__getitem__) - {node})

    def descendants(self, node: str) -> frozenset[str]:
        return frozenset(reachable([self._known(node)], self._children.__getitem__) - {node})

    def directed_path(self, cause: str, effect: str) -> list[str] | None:
        """A shortest chain of edges from cause to effect, if there is one."""
        return shortest_path(cause, self._known(effect).__eq__, lambda node: self.ordered(self.children(node)))

    def ordered(self, nodes: Iterable[str]) -> tuple[str, ...]:
        """These nodes in the graph's order."""
        return tuple(sorted(map(self._known, nodes), key=self._position.__getitem__))

    @cached_property
    def is_cyclic(self) -> bool:
        return len(self._order) < len(self.nodes)

    @cached_property
    def confounded_pairs(self) -> frozenset[frozenset[str]]:
        return frozenset(frozenset(pair) for children in self.hidden for pair in combinations(children, 2))

    def districts(self) -> list[frozenset[str]]:
        """The sets of variables joined by hidden causes, lone variables included, in the order of the nodes."""
        districts, seen = [], set[str]()
        for node in self.nodes:
            if node not in seen:
                districts.append(frozenset(reachable([node], self._spouses.__getitem__)))
                seen |= districts[-1]
        return districts

    def topological_order(self) -> list[str]:
        """The nodes, with every cause before its effects."""
        self.require_acyclic("A graph with feedback has no causal order.")
        return list(self._order)

    def require_acyclic(self, remedy: str) -> None:
        """Raise a GraphError that shows a cycle, if there is one."""
        if self.is_cyclic:
            cycle = next(path for node in self.nodes if (path := self.directed_path(node, node)))
            if len(cycle) == 2:
                raise _self_loop(cycle[0])
            raise GraphError(f"The graph has a cycle: {arrows(cycle)}. {remedy}")

    def on(self, columns: Iterable[str]) -> "Graph":
        """The same graph with exactly these nodes: a column that it leaves out is unconnected."""
        names = dict.fromkeys(map(str, columns))
        for node in self.nodes:
            if node not in names:
                raise GraphError(unknown_name("variable", node, names))
        return Graph(self, nodes=list(names), cycles=True)

    def rename(self, mapping: Mapping[str, str]) -> "Graph":
        """The same graph with new names. Nodes that the mapping leaves out keep theirs."""
        parts = _giving_way(self._parts(), (str(mapping.get(node, node)) for node in self.nodes))
        new = {node: str(mapping.get(node, node)) for node in parts.nodes}
        old: dict[str, str] = {}
        for node, name in new.items():
            if old.setdefault(name, node) != node:
                raise GraphError(f"Both {old[name]!r} and {node!r} would be named {name!r}. Give each its own name.")
        renamed = Parts(
            list(new.values()),
            [(new[cause], new[effect]) for cause, effect in parts.edges],
            [[new[child] for child in children] for children in parts.hidden],
            [(new[cause], new[effect], lag) for cause, effect, lag in parts.lagged],
            [new[name] for name in parts.latent],
        )
        return Graph(renamed, cycles=True)

    def to_networkx(self) -> "nx.DiGraph":
        """A DiGraph. Hidden causes are nodes with `hidden=True`; lagged edges are in `.graph["lagged"]`."""
        return conversions.write_networkx(self._parts())

    def to_adjacency(self) -> "pd.DataFrame":
        """A table of 0 and 1, labelled [cause, effect], with an extra row for each lagged or hidden cause."""
        return conversions.write_adjacency(self._parts().without(self.hidden_variables))

    def to_dot(self) -> str:
        return dot.write_dot(self._parts())

    def to_dagitty(self) -> str:
        return dot.write_dagitty(self._parts())

    def __str__(self) -> str:
        return write_text(self._parts())

    def __repr__(self) -> str:
        return f"Graph({str(self)!r}{', cycles=True' if self.is_cyclic else ''})"

    def _diagram(self) -> Diagram:
        whole = self.unfolded
        links = [(*edge, (TAIL, ARROW)) for edge in sorted(whole.edges)]
        return Diagram.of(whole.nodes, links, whole.hidden, whole.lagged).with_hidden(self.hidden_variables)

    def _repr_svg_(self) -> str | None:
        """The picture in a notebook, which shows a graph too large to take in as text."""
        from bayescausal.graphs.picture.drawing import diagram_svg

        is_small = len(self.nodes) + len(self.edges) + len(self.lagged) <= MOST_IN_NOTEBOOK
        return diagram_svg(self._diagram()) if is_small else None

    def __eq__(self, other: object) -> bool:
        return self._identity == other._identity if isinstance(other, Graph) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._identity)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Graph cannot be changed. Build a new one, as in Graph(graph, edges=[('a', 'b')]).")

    def _known(self, node: str) -> str:
        if node not in self._position:
            raise GraphError(unknown_name("variable", node, self.nodes))
        return node

    def _parts(self) -> Parts:
        """The parts in the order of the nodes, so that nothing written depends on how sets are hashed."""
        if self.hidden_variables:
            parts = self.unfolded._parts()
            edges = [edge for edge in parts.edges if edge[0] not in self.hidden_variables]
            edges += [(name, effect) for name in self.hidden_variables for effect in self.effects_of(name)]
            return replace(parts, edges=edges, latent=list(self.hidden_variables))
        at = self._position
        return Parts(
            list(self.nodes),
            sorted(self.edges, key=lambda edge: (at[edge[0]], at[edge[1]])),
            sorted((list(self.ordered(group)) for group in self.hidden), key=lambda group: [at[n] for n in group]),
            sorted(self.lagged, key=lambda edge: (edge[2], at[edge[0]], at[edge[1]])),
        )

    def _neighbours(self, pairs: Iterable[tuple[str, str]]) -> dict[str, frozenset[str]]:
        found: dict[str, list[str]] = {node: [] for node in self.nodes}
        for node, neighbour in pairs:
            found[node].append(neighbour)
        return {node: frozenset(neighbours) for node, neighbours in found.items()}

    @cached_property
    def _identity(self) -> tuple[frozenset, ...]:
        """The name of a mere common cause is no part of it."""
        layered, whole = self._full.layered, self._full.without(set(self.hidden_variables) - self._full.layered)
        inner = [*whole.edges, *map(frozenset, whole.hidden)] if layered else []
        return frozenset(self.nodes), self.edges, self.hidden, self.lagged, frozenset(inner)

    @cached_property
    def _position(self) -> dict[str, int]:
        return {node: position for position, node in enumerate(self.nodes)}

    @cached_property
    def _parents(self) -> dict[str, frozenset[str]]:
        return self._neighbours((effect, cause) for cause, effect in self.edges)

    @cached_property
    def _children(self) -> dict[str, frozenset[str]]:
        return self._neighbours(self.edges)

    @cached_property
    def _spouses(self) -> dict[str, frozenset[str]]:
        return self._neighbours((a, b) for children in self.hidden for a in children for b in children if a != b)

    @cached_property
    def _order(self) -> tuple[str, ...]:
        """Kahn's order, earliest node first. It leaves out whatever lies on or below a cycle."""
        at = {node: position for position, node in enumerate(self.nodes)}
        below: list[list[int]] = [[] for _ in at]
        waiting = [0] * len(at)
        for cause, effect in self.edges:
            below[at[cause]].append(at[effect])
            waiting[at[effect]] += 1
        ready = [position for position, count in enumerate(waiting) if not count]
        order = []
        while ready:
            position = heappop(ready)
            order.append(self.nodes[position])
            for child in below[position]:
                waiting[child] -= 1
                if not waiting[child]:
                    heappush(ready, child)
        return tuple(order)


def _read(spec: Any) -> Parts:
    if spec is None:
        return Parts()
    if isinstance(spec, Graph | Parts):
        return spec._parts() if isinstance(spec, Graph) else spec
    if isinstance(spec, str):
        return dot.read_dot(spec) if dot.is_dot(spec) else read_text(spec)
    if (networkx := sys.modules.get("networkx")) and isinstance(spec, networkx.Graph):  # no need to import it
        return conversions.read_networkx(spec)
    if hasattr(spec, "columns") and hasattr(spec, "index"):
        return conversions.read_adjacency(spec)
    raise GraphError(
        f"Cannot make a graph from an object of type {type(spec).__name__}. Pass text such as 'a -> b', a networkx "
        "DiGraph or a DataFrame labelled [cause, effect], or list the edges as in Graph(edges=[('a', 'b')]). "
        "For lingam's models and matrices, use Graph.from_lingam."
    )


def _giving_way(parts: Parts, observed: Iterable[str]) -> Parts:
    """A common cause loses its name to a column that has the same."""
    taken = set(parts.latent).intersection(observed)
    for name in sorted(taken & parts.layered):
        raise GraphError(f"{name!r} is both a hidden variable and a column. Give the hidden variable another name.")
    return parts.without(taken)


def _in_order(items: Iterable[Any], keyword: str) -> Iterable[Any]:
    """A set has no order of its own, and the order of the nodes must be the same in every run."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise GraphError(f"Give {keyword} as a list, not as {items!r}.")
    return sorted(items, key=str) if isinstance(items, set | frozenset) else items


def _edge(edge: Any) -> tuple[str, str]:
    match edge.tolist() if isinstance(edge, np.ndarray) else edge:
        case (cause, effect):
            return str(cause), str(effect)
    raise GraphError(f"{edge!r} is not an edge. Give pairs (cause, effect), as in [('a', 'b')].")


def _lagged_edge(edge: Any) -> tuple[str, str, int]:
    match edge:
        case (cause, effect, Integral() as lag) if int(lag) > 0:
            return str(cause), str(effect), int(lag)
    raise GraphError(f"{edge!r} is not a lagged edge. Give (cause, effect, lag) with a whole lag of 1 or more.")


def _self_loop(node: str) -> GraphError:
    name = quote(node)
    return GraphError(f"The cycle {name} -> {name} makes it its own cause. Remove it, or lag it: {name}[-1] -> {name}.")
