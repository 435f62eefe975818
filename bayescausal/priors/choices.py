"""Mechanisms and families of response, and those in `library/`. A new file there is found by itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from bayescausal.data.table import Kind
from bayescausal.errors import InputError, unknown_name
from bayescausal.priors import library
from bayescausal.priors.node import Node
from bayescausal.priors.settings import Settings
from bayescausal.specs.blocks import Block
from bayescausal.specs.responses.base import Response
from bayescausal.specs.terms import Term

_WITH_TAILS = ("gaussian", "mixture")  # the families whose tails and ramps have closed forms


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


@dataclass(frozen=True)
class Family:
    """A distribution of a variable given its predictors, which `noise` can name."""

    name: str
    weight: float  # prior probability, relative to the others that suit a column
    kinds: tuple[Kind, ...]
    response: Callable[[Node], Response]
    shape: Callable[[Node], list[Block]] = lambda node: []  # the variable's name is put before theirs


@cache
def _found(kind: type) -> dict[str, Any]:
    modules = (import_module(f"{library.__name__}.{module.name}") for module in iter_modules(library.__path__))
    found: list[Any] = [each for module in modules for each in vars(module).values() if isinstance(each, kind)]
    return {each.name: each for each in sorted(found, key=lambda item: (-item.weight, item.name))}


def all_mechanisms() -> dict[str, Mechanism]:
    return _found(Mechanism)


def all_families() -> dict[str, Family]:
    return _found(Family)


def chosen_mechanisms(choice: str | Sequence[str]) -> list[Mechanism]:
    known = all_mechanisms()
    if choice == "auto":
        return list(known.values())
    names = list(choice) if isinstance(choice, Sequence) and not isinstance(choice, str) else [choice]
    for name in names or [""]:
        if not isinstance(name, str) or name not in known:
            raise InputError(unknown_name("mechanism", name, ["auto", *known]))
    return [mechanism for name, mechanism in known.items() if name in names]


def usable_mechanisms(settings: Settings, name: str) -> list[Mechanism]:
    """A warp's mean has a closed form only under Gaussian and mixture errors, so it takes no others."""
    choice, noise = settings.mechanisms_of(name), settings.noise_of(name)
    chosen = chosen_mechanisms(choice)
    unusable = [each for each in chosen if each.warped and noise not in ("auto", *_WITH_TAILS)]
    if unusable and choice != "auto":
        raise InputError(
            f"The {unusable[0].name} mechanism does not combine with noise={noise!r}. "
            "Use 'auto', 'gaussian' or 'mixture' noise."
        )
    return [each for each in chosen if each not in unusable]


def suited_families(node: Node) -> list[Family]:
    """Those that suit the column, the likeliest first, or the one of them that the user named."""
    suited = [each for each in all_families().values() if node.scale.column.kind in each.kinds]
    if named := [each for each in suited if each.name == node.settings.noise_of(node.name)]:
        return named
    is_censored = node.is_continuous and node.scale.column.is_censored
    return [each for each in suited if each.name in _WITH_TAILS or not is_censored]
