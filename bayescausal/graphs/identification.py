"""Can an effect be computed from observation, if the graph is right? If so, how; if not, why not."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from bayescausal.graphs import criteria
from bayescausal.graphs.formats.text import listed, quote
from bayescausal.graphs.formula import Formula, Probability, Sum
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.id_algorithm import id_failure, id_formula
from bayescausal.graphs.separation import disjoint_sets
from bayescausal.graphs.surgery import flatten

type Strategy = Literal["no path", "back-door", "front-door", "id", "instrument", "none"]


@dataclass(frozen=True, repr=False)
class Identification:
    """What the graph says about the effect of `cause` on `outcome`. Each part is worked out when first asked for."""

    graph: Graph
    cause: str
    outcome: str

    @cached_property
    def identified(self) -> bool:
        """Whether the graph alone determines the effect. An instrument does not: it also needs linearity."""
        return not self._has_path or self._failure is None

    @cached_property
    def strategy(self) -> Strategy:
        """The simplest way to the effect."""
        if not self._has_path:
            return "no path"
        if self.adjustment is not None:
            return "back-door"
        if self.identified:
            return "id" if self.mediators is None else "front-door"
        return "instrument" if any(criteria.find_instruments(self.graph, self.cause, self.outcome)) else "none"

    @cached_property
    def adjustment(self) -> tuple[str, ...] | None:
        """A minimal back-door set: empty if no adjustment is needed, and None if none works."""
        return criteria.minimal_backdoor_set(self.graph, self.cause, self.outcome)

    @cached_property
    def mediators(self) -> tuple[str, ...] | None:
        """A front-door set, or None."""
        return criteria.frontdoor_set(self.graph, self.cause, self.outcome)

    @cached_property
    def instruments(self) -> dict[str, tuple[str, ...]]:
        """Each instrument, with the variables to condition on."""
        return criteria.instruments(self.graph, self.cause, self.outcome)

    @cached_property
    def expression(self) -> Formula | None:
        """P(outcome | do(cause)) as a tree of sums and observed probabilities, if it is identified."""
        cause, outcome = (self.cause,), (self.outcome,)
        if not self._has_path:
            return Formula((Probability(outcome),))
        if (given := self.adjustment) is not None:
            response = Probability(outcome, cause + given)
            return Formula((Sum(given, Formula((response, Probability(given)))) if given else response,))
        if (mediators := self.mediators) is not None:
            onward = Sum(cause, Formula((Probability(outcome, cause + mediators), Probability(cause))))
            return Formula((Sum(mediators, Formula((Probability(mediators, cause), onward))),))
        return id_formula(self.graph, cause, outcome) if self.identified else None

    @cached_property
    def formula(self) -> str | None:
        """The expression as text; for an instrument, the slope in a linear model."""
        cause, outcome = quote(self.cause), quote(self.outcome)
        if self.expression is not None:
            free = flatten(self.graph).ordered(self.expression.variables - {self.cause, self.outcome})
            note = f", at any value of {listed(free)}" if free else ""
            symbols = {name: quote(name) for name in (self.cause, self.outcome, *free)}
            return f"P({outcome} | do({cause})) = {self.expression.write(symbols)}{note}"
        for instrument, given in self.instruments.items():
            rest = quote(instrument) + (f" | {listed(given)}" if given else "")
            return f"slope = cov({outcome}, {rest}) / cov({cause}, {rest})"
        return None

    @property
    def reason(self) -> str:
        """Why the effect is identified, or why it is not."""
        match self.strategy:
            case "no path":
                return f"no directed path leads from {quote(self.cause)} to {quote(self.outcome)}, so it is zero"
            case "back-door" if self.adjustment:
                return f"adjusting for {listed(self.adjustment)} blocks every back-door path"
            case "back-door":
                return "no back-door path is open, so no adjustment is needed"
            case "front-door":
                return f"all of it passes through the front door {listed(self.mediators or ())}"
            case "id":
                return "neither a back door nor a front door gives it, but the ID algorithm does"
            case _:
                return str(self._failure)

    def __str__(self) -> str:
        verdict = "is identified" if self.identified else "is not identified by the graph alone"
        lines = [f"The effect of {quote(self.cause)} on {quote(self.outcome)} {verdict}: {self.reason}."]
        if self.strategy == "instrument":
            lines.append(
                f"If the mechanisms are linear, the instrument {quote(next(iter(self.instruments)))} gives it."
            )
        return "\n".join([*lines, self.formula] if self.formula else lines)

    __repr__ = __str__

    @cached_property
    def _has_path(self) -> bool:
        return self.outcome in self.graph.descendants(self.cause)

    @cached_property
    def _failure(self) -> str | None:
        return id_failure(self.graph, self.cause, self.outcome)


def identify(graph: Any, cause: str, outcome: str) -> Identification:
    """Whether and how observation gives the same-time effect of `cause` on `outcome`, for a Graph or its text.

    >>> identify("z -> x, y; x -> y", "x", "y")
    The effect of x on y is identified: adjusting for z blocks every back-door path.
    P(y | do(x)) = sum_{z} [P(y | x, z) P(z)]
    """
    graph = graph if isinstance(graph, Graph) else Graph(graph)
    disjoint_sets(graph, [cause], [outcome])
    return Identification(graph, cause, outcome)
