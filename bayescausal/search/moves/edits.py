"""Small changes to a few units of a graph, which make or alter hidden causes and loops."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

from bayescausal.graphs.units import FEWEST_ITEMS, Unit
from bayescausal.graphs.walks import reachable

Edge = tuple[int, int]
Cause = frozenset[int]


class Patch(NamedTuple):
    """Some variables with all their parents and hidden causes."""

    variables: tuple[int, ...]
    edges: frozenset[Edge]
    hidden: frozenset[Cause] = frozenset()

    @classmethod
    def of(cls, units: Sequence[Unit]) -> "Patch":
        rows = [row for unit in units for row in zip(unit.members, unit.parents, strict=True)]
        edges = frozenset((parent, member) for member, parents in rows for parent in parents)
        hidden = frozenset(frozenset(children) for unit in units for children in unit.hidden)
        return cls(tuple(sorted(member for member, _ in rows)), edges, hidden)

    def without(self, edges: Iterable[Edge]) -> "Patch":
        return Patch(self.variables, self.edges.difference(edges), self.hidden)

    def including(self, edges: Iterable[Edge]) -> "Patch":
        return Patch(self.variables, self.edges.union(edges), self.hidden)

    def turning(self, edge: Edge) -> "Patch":
        return self.without([edge]).including([edge[::-1]])

    def replacing(self, old: Iterable[Cause], *new: Cause) -> "Patch":
        """Other hidden causes. One with a single child is none."""
        causes = self.hidden.difference(old).union(new)
        return Patch(self.variables, self.edges, frozenset(cause for cause in causes if len(cause) > 1))

    def renumbered(self, position: Sequence[int]) -> "Patch":
        return Patch(
            tuple(sorted(position[v] for v in self.variables)),
            frozenset((position[cause], position[effect]) for cause, effect in self.edges),
            frozenset(Cause(position[child] for child in cause) for cause in self.hidden),
        )

    def among(self, variables: Iterable[int]) -> list[Edge]:
        return [edge for edge in permutations(sorted(variables), 2) if edge in self.edges]

    def units(self) -> tuple[Unit, ...] | None:
        """None if a hidden cause touches a loop."""
        parents: dict[int, list[int]] = {v: [] for v in self.variables}
        for parent, member in sorted(self.edges):
            parents[member].append(parent)
        above = {v: reachable([v], lambda w: parents.get(w, ())) for v in parents}
        units, done = [], set[int]()
        for v in self.variables:
            if v in done:
                continue
            loop = {w for w in above[v] if v in above.get(w, ())}
            district = reachable([v], lambda w: [child for cause in self.hidden if w in cause for child in cause])
            members = loop | district
            hidden = sorted(tuple(sorted(cause)) for cause in self.hidden if cause & members)
            if hidden and any(w in above.get(parent, ()) for w in members for parent in parents[w]):
                return None
            done |= members
            units.append(Unit(tuple(sorted(members)), tuple(tuple(parents[w]) for w in sorted(members)), tuple(hidden)))
        return tuple(units)


def confoundings(patch: Patch, group: Cause) -> Iterator[Patch]:
    """Give a group a hidden cause, new or extended, with the edges between its children kept, dropped or reversed."""
    touching = [cause for cause in sorted(patch.hidden, key=sorted) if cause & group]
    for children in dict.fromkeys([group, *(group | cause for cause in touching), group.union(*touching)]):
        if any(children <= cause for cause in touching):
            continue
        joined = patch.replacing([cause for cause in touching if cause < children], children)
        edges = [edge for edge in patch.among(children) if not any(cause.issuperset(edge) for cause in patch.hidden)]
        for count in range(len(edges) + 1):
            yield from map(joined.without, combinations(edges, count))
        for edge in edges:
            yield joined.turning(edge)
            yield joined.without(edges).including([edge[::-1]])


def with_traits(patch: Patch, causes: Sequence[Cause]) -> Patch:
    """These hidden causes in place of all links within the first one's children."""
    block = causes[0]
    left = [cause - block for cause in patch.hidden]
    return patch.without(patch.among(block)).replacing(patch.hidden, *left, *causes)


def joinings(patch: Patch, variable: int) -> Iterator[Patch]:
    """Make a variable one more child of a trait, in place of its links with the others."""
    for cause in sorted(patch.hidden, key=sorted):
        if len(cause) >= FEWEST_ITEMS - 1 and variable not in cause:
            links = [edge for edge in patch.among(cause | {variable}) if variable in edge]
            wider = [other for other in patch.hidden if cause <= other]
            yield patch.without(links).replacing(wider, *(other | {variable} for other in wider))


def loopings(patch: Patch, ring: Sequence[int]) -> Iterator[Patch]:
    """Run a loop round a ring of variables, either way, with the edges across it kept or dropped."""
    forward = list(zip(ring, [*ring[1:], ring[0]], strict=True))
    for loop in (forward, [edge[::-1] for edge in forward]):
        yield patch.without(edge[::-1] for edge in loop).including(loop)
        yield patch.without(patch.among(ring)).including(loop)


def variations(patch: Patch) -> Iterator[Patch]:
    """Change one edge into a unit of several variables, or one of its hidden causes."""
    for parent in sorted({parent for parent, _ in patch.edges}.union(patch.variables)):
        for member in patch.variables:
            if (parent, member) in patch.edges:
                yield patch.without([(parent, member)])
                if parent in patch.variables:
                    yield patch.turning((parent, member))
                for other in patch.variables:
                    if other not in (parent, member):
                        yield patch.without([(parent, member)]).including([(parent, other)])
            elif parent != member:
                yield patch.including([(parent, member)])
    for cause in sorted(patch.hidden, key=sorted):
        for child in sorted(cause):
            rest = cause - {child}
            yield patch.replacing([cause], rest)
            for other in sorted(rest):
                yield patch.replacing([cause], rest, frozenset([child, other]))
                yield patch.replacing([cause], rest).including([(other, child)])
                yield patch.replacing([cause], rest).including([(child, other)])
