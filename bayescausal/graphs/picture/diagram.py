"""The nodes and links of a picture."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bayescausal.graphs.formats.text import lagged_name
from bayescausal.graphs.parts import ARROW, TAIL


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

    @classmethod
    def of(
        cls,
        names: Iterable[str],
        links: Iterable[tuple[str, str, tuple[str, str]]],
        hidden: Iterable[Iterable[str]],
        lagged: Iterable[tuple[str, str, int]],
    ) -> "Diagram":
        """Each link has its two variables and the marks at its ends."""
        diagram = cls([Node(name) for name in names])
        at = diagram.place
        diagram.links += [Link(at[first], at[second], ends=ends) for first, second, ends in links]
        for children in sorted(sorted(at[child] for child in children) for children in hidden):
            diagram.add_hidden(children)
        for edge in sorted(lagged):
            diagram.add_lagged(*edge)
        return diagram

    def with_hidden(self, names: Collection[str]) -> "Diagram":
        """The same, with these variables marked as hidden."""
        return Diagram(
            [node._replace(kind="hidden") if node.name in names else node for node in self.nodes], self.links
        )

    def add_lagged(self, cause: str, effect: str, lag: int, probability: float | None = None) -> None:
        past = Node(lagged_name(cause, lag), "past")
        if past not in self.nodes:
            self.nodes.append(past)
        self.links.append(Link(self.nodes.index(past), self.place[effect], probability))

    def add_hidden(self, children: list[int], probability: float | None = None, name: str = "") -> None:
        self.links += [Link(len(self.nodes), child) for child in children]
        self.nodes.append(Node(name or "hidden", "hidden", probability))
