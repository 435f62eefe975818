"""The pieces over which a graph's evidence factorises, by column position."""

from typing import Any, NamedTuple

from bayescausal.graphs.walks import reachable

FEWEST_ITEMS = 5  # children that make a hidden cause a trait


class Cause(NamedTuple):
    """A hidden variable in a unit."""

    name: str  # empty if the graph gives none
    children: tuple[int, ...]  # it rises with the first
    parents: tuple[int, ...] = ()
    below: tuple[int, ...] = ()  # its hidden effects, by their places among the unit's causes
    is_true_value: bool = False  # of its first child


class Unit(NamedTuple):
    """One variable with its parents, or several that hidden variables or a feedback loop tie together.

    Every tuple of columns is sorted, so equal units compare equal. Positions past the last variable are lagged columns.
    """

    members: tuple[int, ...]
    parents: tuple[tuple[int, ...], ...]  # of each member; may include other members
    hidden: tuple[tuple[int, ...], ...] = ()  # the members below each hidden cause
    named: tuple[Cause, ...] = ()  # all the hidden causes, if any has a name
    noisy: tuple[int, ...] = ()  # the members whose reliability is part of the model

    @classmethod
    def single(cls, member: int, parents: tuple[int, ...] = ()) -> "Unit":
        return cls((member,), (parents,))

    @classmethod
    def from_lists(cls, fields: Any) -> "Unit":
        """From what JSON makes of one."""
        unit = cls(*_tuples(fields))
        return unit._replace(named=tuple(Cause(*cause) for cause in unit.named))

    @property
    def is_loop(self) -> bool:
        return len(self.members) > 1 and not self.hidden and not self.noisy

    @property
    def is_layered(self) -> bool:
        """Whether a hidden variable has causes, or a record of known reliability."""
        return bool(self.noisy) or any(cause.parents or cause.below for cause in self.named)

    @property
    def has_trait(self) -> bool:
        return any(len(children) >= FEWEST_ITEMS for children in self.hidden)

    @property
    def all_parents(self) -> tuple[tuple[int, ...], ...]:
        """Of each member, with those that act through hidden variables."""
        found = dict(zip(self.members, map(set, self.parents), strict=True))
        for place, cause in enumerate(self.named):
            for lower in reachable([place], lambda k: self.named[k].below):
                for child in self.named[lower].children:
                    found[child].update(cause.parents)
        return tuple(tuple(sorted(each)) for each in found.values())

    @property
    def true_values(self) -> list[int]:
        """The noisy members that have effects."""
        acting = set[int]().union(*self.parents, *(cause.parents for cause in self.named))
        return [j for j in self.noisy if j in acting]

    def layers(self) -> tuple[dict[int, tuple[int, ...]], list[Cause]]:
        """Each member's observed parents, and every hidden variable.

        A noisy column that has effects hands its links to its true value, of which it becomes a mere record.
        """
        causes = list(self.named) or [Cause("", children) for children in self.hidden]
        parents = dict(zip(self.members, self.parents, strict=True))
        place = {j: k for k, j in enumerate(self.true_values, len(causes))}

        def exact(columns: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(j for j in columns if j not in place)

        def true_values(columns: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(place[j] for j in columns if j in place)

        found = [
            Cause(each.name, exact(each.children), exact(each.parents), each.below + true_values(each.children))
            for each in causes
        ]
        for j in place:
            effects = tuple(member for member, own in parents.items() if j in own)
            below = tuple(k for k, cause in enumerate(causes) if j in cause.parents) + true_values(effects)
            found.append(Cause("", (j, *exact(effects)), exact(parents[j]), below, is_true_value=True))
        return {j: () if j in place else exact(own) for j, own in parents.items()}, found


def _tuples(nested: Any) -> Any:
    return tuple(map(_tuples, nested)) if isinstance(nested, list | tuple) else nested
