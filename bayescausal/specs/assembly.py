"""From a graph over names to its units over column positions, and back."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from bayescausal.data.table import Column, Table
from bayescausal.errors import GraphError
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.units import Unit


def units_of(graph: Graph, table: Table) -> list[Unit]:
    """Each variable's unit. The graph has exactly the table's variables."""
    at = {(column.source or column.name, column.lag): j for j, column in enumerate(table.columns)}
    parents = {name: {at[parent, 0] for parent in graph.parents(name)} for name in table.names}
    for cause, effect, lag in graph.lagged:
        parents[effect].add(at[cause, lag])
    teams = {name: district for district in graph.districts() for name in district}
    for name in graph.nodes if graph.is_cyclic else ():
        if loop := graph.ancestors(name) & graph.descendants(name):
            if graph.spouses(name):
                raise GraphError(
                    f"{name!r} is on a feedback loop and has a hidden cause. Those do not combine: leave one out."
                )
            teams[name] = loop | {name}
    for name, always_set in zip(table.names, table.was_set.all(0), strict=True):
        if always_set and (parents[name] or graph.spouses(name)):
            raise GraphError(f"{name!r} was set by intervention in every row, so it has no causes. Remove them.")

    def unit(team: frozenset[str]) -> Unit:
        members = sorted(team, key=lambda name: at[name, 0])
        hidden = sorted(tuple(sorted(at[name, 0] for name in group)) for group in graph.hidden if group <= team)
        return Unit(
            tuple(at[name, 0] for name in members),
            tuple(tuple(sorted(parents[name])) for name in members),
            tuple(hidden),
        )

    return [unit(teams[name]) for name in table.names]


def graph_of(units: Iterable[Unit], columns: Sequence[Column]) -> Graph:
    names, edges, lagged, hidden = [column.name for column in columns if not column.lag], [], [], []
    for unit in dict.fromkeys(units):
        hidden += [[names[child] for child in children] for children in unit.hidden]
        for parent, member in edges_of(unit):
            column = columns[parent]
            if column.source is None:
                edges.append((column.name, names[member]))
            else:
                lagged.append((column.source, names[member], column.lag))
    return Graph(nodes=names, edges=edges, hidden=hidden, lagged=lagged, cycles=True)


def edges_of(unit: Unit) -> list[tuple[int, int]]:
    return [(parent, member) for member, parents in zip(unit.members, unit.parents, strict=True) for parent in parents]


def confounded_pairs_of(unit: Unit) -> set[tuple[int, int]]:
    return {pair for children in unit.hidden for pair in combinations(children, 2)}


def causal_stages(graph: Graph) -> list[tuple[str, ...]]:
    """The variables with causes first. Each stage is one variable, or the members of a loop."""
    if not graph.is_cyclic:
        return [(name,) for name in graph.topological_order()]
    above = {name: graph.ancestors(name) | {name} for name in graph.nodes}
    stages = (graph.ordered(other for other in above[name] if name in above[other]) for name in graph.nodes)
    return sorted(dict.fromkeys(stages), key=lambda stage: len(above[stage[0]]))
