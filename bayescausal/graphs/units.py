"""The pieces over which a graph's evidence factorises, by column position."""

from typing import Any, NamedTuple


class Unit(NamedTuple):
    """One variable with its parents, or several that hidden causes or a feedback loop tie together.

    Every tuple is sorted, so equal units compare equal. Positions past the last variable are lagged columns.
    """

    members: tuple[int, ...]
    parents: tuple[tuple[int, ...], ...]  # of each member; may include other members
    hidden: tuple[tuple[int, ...], ...] = ()  # the children of each hidden cause

    @classmethod
    def single(cls, member: int, parents: tuple[int, ...] = ()) -> "Unit":
        return cls((member,), (parents,))

    @classmethod
    def from_lists(cls, fields: Any) -> "Unit":
        """From what JSON makes of one."""
        members, parents, hidden = fields
        return cls(tuple(members), tuple(map(tuple, parents)), tuple(map(tuple, hidden)))

    @property
    def is_loop(self) -> bool:
        return len(self.members) > 1 and not self.hidden
