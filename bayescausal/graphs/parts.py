"""The raw parts of a graph: what every reader returns, before `Graph` checks them."""

from dataclasses import dataclass, field

ARROW, TAIL, CIRCLE = ">", "-", "o"  # the marks at a link's ends


@dataclass
class Parts:
    nodes: list[str] = field(default_factory=list)
    edges: list[tuple[str, str]] = field(default_factory=list)
    hidden: list[list[str]] = field(default_factory=list)
    lagged: list[tuple[str, str, int]] = field(default_factory=list)
