"""What a mechanism is, and the ones in `library/`. A new file there is found by itself."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from bayescausal.errors import InputError, unknown_name
from bayescausal.priors import library
from bayescausal.priors.settings import Priors
from bayescausal.specs.rows import Rows
from bayescausal.specs.terms import Term

T = TypeVar("T")


@dataclass(frozen=True)
class Node:
    """A variable and its parents, by column position. The parents are in the order of their names."""

    rows: Rows
    position: int
    parents: tuple[int, ...]
    _remembered: dict[Hashable, Any] = field(default_factory=dict, compare=False)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What several of the node's forms share is computed once."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]

    @property
    def name(self) -> str:
        return self.rows.names[self.position]

    @property
    def is_continuous(self) -> bool:
        return self.rows.scales[self.position].column.kind == "continuous"

    @property
    def priors(self) -> Priors:
        return self.rows.settings.priors

    def edge(self, parent: int) -> str:
        return f"{self.rows.names[parent]} -> {self.name}"


def no_terms(node: Node) -> list[Term]:
    return []


@dataclass(frozen=True)
class Mechanism:
    """Its terms are written for a standardised continuous variable, and stretched to a discrete one's link."""

    name: str
    weight: float  # prior probability, relative to the others that suit a node
    suits: Callable[[Node], bool]
    location: Callable[[Node], list[Term]]  # beside the intercept
    log_scale: Callable[[Node], list[Term]] = no_terms
    warped: bool = False
    takes_hidden_causes: bool = False


@cache
def all_mechanisms() -> dict[str, Mechanism]:
    found = [import_module(f"{library.__name__}.{module.name}").MECHANISM for module in iter_modules(library.__path__)]
    return {mechanism.name: mechanism for mechanism in sorted(found, key=lambda item: (-item.weight, item.name))}


def chosen_mechanisms(choice: str | Sequence[str]) -> list[Mechanism]:
    known = all_mechanisms()
    names = (
        list(known)
        if choice == "auto"
        else [choice]
        if isinstance(choice, str)
        else list(choice)
        if isinstance(choice, Sequence)
        else [choice]
    )
    for name in names or [""]:
        if not isinstance(name, str) or name not in known:
            raise InputError(unknown_name("mechanism", name, ["auto", *known]))
    return [mechanism for name, mechanism in known.items() if name in names]
