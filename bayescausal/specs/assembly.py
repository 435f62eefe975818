"""From a graph over names to its units over column positions, and back."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product

from bayescausal.data.table import Column, Table
from bayescausal.errors import GraphError
from bayescausal.graphs.covariances import Covariances
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.parts import Parts
from bayescausal.graphs.units import Cause, Unit

_ENOUGH_INDICATORS = 3  # two covariances with the others, over the one between those, give an indicator's loading


def units_of(graph: Graph, table: Table) -> list[Unit]:
    """Each variable's unit. The graph has exactly the table's variables."""
    at = {(column.source or column.name, column.lag): j for j, column in enumerate(table.columns)}
    whole = graph.unfolded
    parents = {name: {at[each, 0] for each in whole.parents(name) if (each, 0) in at} for name in whole.nodes}
    for cause, effect, lag in graph.lagged:
        parents[effect].add(at[cause, lag])
    if graph.is_layered and table.lags:
        raise GraphError("In a time series, a hidden variable cannot have causes. Leave out those edges, or the lags.")
    for name, always_set in zip(table.names, table.was_set.all(0), strict=True):
        if always_set and (parents[name] or whole.parents(name) or graph.spouses(name)):
            raise GraphError(f"{name!r} was set by intervention in every row, so it has no causes. Remove them.")
    noisy = noisy_in(graph, table.columns)

    def places(names: Iterable[str]) -> tuple[int, ...]:
        return tuple(at[name, 0] for name in names if (name, 0) in at)

    def unit(team: frozenset[str]) -> Unit:
        members = sorted(places(team))
        hidden = sorted(tuple(sorted(places(group))) for group in graph.hidden if group <= team)
        latent = [name for name in graph.hidden_variables if name in team]
        causes = [(name, graph.effects_of(name)) for name in latent]
        causes += [("", tuple(group)) for group in sorted(map(sorted, whole.hidden)) if latent and team >= {*group}]
        named = (
            Cause(
                name,
                places(effects),
                tuple(sorted(parents[name] if name else ())),
                tuple(latent.index(effect) for effect in effects if effect in latent),
            )
            for name, effects in causes
        )
        own = tuple(tuple(sorted(parents[table.columns[j].name])) for j in members)
        return Unit(tuple(members), own, tuple(hidden), tuple(named), tuple(sorted(places(team & noisy))))

    teams = _teams(graph, noisy)
    return [unit(teams[name]) for name in table.names]


def noisy_in(graph: Graph, columns: Iterable[Column]) -> set[str]:
    """The columns whose reliability matters in this graph.

    They have effects, or are the first of a hidden variable's indicators where those are too few to say how good they
    are. An indicator has no other link, and its true value is then the hidden variable.
    """
    stated, whole = {column.name for column in columns if column.reliability}, graph.unfolded
    found = {name for name in stated if whole.children(name)}
    for latent in graph.hidden_variables:
        indicators = [
            name
            for name in graph.effects_of(latent)
            if len(whole.parents(name)) == 1 and not whole.children(name) and not whole.spouses(name)
        ]
        found |= stated.intersection(indicators[: len(indicators) < _ENOUGH_INDICATORS])
    return found


def covariances_of(graph: Graph, columns: Iterable[Column]) -> Covariances:
    """A known error only adds to a known variance, so a true value is as good as observed."""
    return Covariances(graph, {name for name in noisy_in(graph, columns) if not graph.unfolded.children(name)})


def _teams(graph: Graph, noisy: set[str]) -> dict[str, frozenset[str]]:
    """The variables, hidden ones too, that must be fitted together with each."""
    whole = graph.unfolded
    ties = [[name, *effects] for name in (*graph.hidden_variables, *noisy) if (effects := whole.children(name))]
    tied = Graph(nodes=whole.nodes, hidden=[*whole.hidden, *ties]) if ties else whole
    teams = {name: district for district in tied.districts() for name in district}
    for name in graph.nodes if graph.is_cyclic else ():
        if loop := graph.ancestors(name) & graph.descendants(name):
            if tied.spouses(name):
                raise GraphError(
                    f"{name!r} is on a feedback loop and has a hidden cause, or one that is measured with error. "
                    "Those do not combine: leave one out."
                )
            teams[name] = loop | {name}
    return teams


def graph_of(units: Iterable[Unit], columns: Sequence[Column]) -> Graph:
    names = [column.name for column in columns if not column.lag]
    parts = Parts(names.copy())
    for unit in dict.fromkeys(units):
        for parent, member in edges_of(unit):
            column = columns[parent]
            if column.source is None:
                parts.edges.append((column.name, names[member]))
            else:
                parts.lagged.append((column.source, names[member], column.lag))
        for cause in unit.named or [Cause("", children) for children in unit.hidden]:
            effects = [*(names[child] for child in cause.children), *(unit.named[k].name for k in cause.below)]
            if cause.name:
                parts.latent.append(cause.name)
                parts.edges += [
                    *product([names[j] for j in cause.parents], [cause.name]),
                    *product([cause.name], effects),
                ]
            else:
                parts.hidden.append(effects)
    return Graph(parts, cycles=True)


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
