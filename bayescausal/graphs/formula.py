"""Formulas in the probabilities of observed variables, with the algebra that keeps them short."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from bayescausal.graphs.formats.text import quote


@dataclass(frozen=True)
class Probability:
    of: tuple[str, ...]
    given: tuple[str, ...] = ()

    @cached_property
    def variables(self) -> frozenset[str]:
        return frozenset(self.of + self.given)

    def write(self, symbols: Mapping[str, str]) -> str:
        sides = (", ".join(symbols[name] for name in side) for side in (self.of, self.given) if side)
        return f"P({' | '.join(sides)})"


@dataclass(frozen=True)
class Sum:
    over: tuple[str, ...]
    body: "Formula"

    @cached_property
    def variables(self) -> frozenset[str]:
        return self.body.variables.difference(self.over)

    def write(self, symbols: Mapping[str, str]) -> str:
        # A prime tells a summed variable from the one of the same name outside the sum.
        inner = {name: symbols[name] + "'" if name in symbols else quote(name) for name in self.over}
        return f"sum_{{{', '.join(inner.values())}}} [{self.body.write({**symbols, **inner})}]"


@dataclass(frozen=True)
class Formula:
    """The product of the factors above, divided by the product of those below."""

    above: tuple[Probability | Sum, ...] = ()
    below: tuple[Probability | Sum, ...] = ()

    @cached_property
    def variables(self) -> frozenset[str]:
        """The variables that no sum binds."""
        return frozenset().union(*(factor.variables for factor in self.above + self.below))

    def __mul__(self, other: "Formula") -> "Formula":
        above, below = Counter(self.above + other.above), Counter(self.below + other.below)
        return Formula(tuple((above - below).elements()), tuple((below - above).elements()))

    def __truediv__(self, other: "Formula") -> "Formula":
        return self * Formula(other.below, other.above)

    def summed(self, over: Iterable[str]) -> "Formula":
        """The sum over these variables, with terms that sum to one dropped and constant factors moved out."""
        names = tuple(over)
        for name in reversed(names):
            match [factor for factor in self.above + self.below if name in factor.variables]:
                case [Probability() as factor] if factor.of == (name,) and factor in self.above:
                    result = Formula()
                case [Sum() as factor] if factor in self.above:
                    result = factor.body.summed((*factor.over, name))
                case _:
                    continue
            return (self / Formula((factor,)) * result).summed(other for other in names if other != name)
        if not names:
            return self
        inside = Formula(
            *(tuple(f for f in side if not f.variables.isdisjoint(names)) for side in (self.above, self.below))
        )
        return self / inside * Formula((Sum(names, inside),))

    def write(self, symbols: Mapping[str, str]) -> str:
        above, below = (" ".join(factor.write(symbols) for factor in side) for side in (self.above, self.below))
        if not below:
            return above or "1"
        return f"{above or 1} / {below if len(self.below) == 1 else f'({below})'}"

    def __str__(self) -> str:
        return self.write({name: quote(name) for name in self.variables})
