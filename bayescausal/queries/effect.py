"""An effect's draws, and what can be said from them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.errors import InputError
from bayescausal.queries.intervals import equal_tailed, split_at_modes

_STRENGTHS = np.linspace(0, 0.9, 91)


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """The change in the outcome's mean when the cause is set to `treated` in place of `control`."""

    cause: str
    outcome: str
    control: Any
    treated: Any
    draws: np.ndarray  # exactly zero where the draw's graph has no path
    kind: str
    per_unit: bool  # whether the change is divided by the distance from control to treated
    measure: str  # what changes, such as "the mean of y"
    scope: str  # whom it is averaged over, and which mediators; empty for a plain effect on everyone
    warnings: tuple[str, ...]
    graph_ranks: np.ndarray  # of each draw
    _unit: str = field(default="unit", kw_only=True)  # of the cause
    # These are worked out when first asked for.
    _describe_graph: Callable[[int], tuple[str, str]] = field(kw_only=True)
    _rests_on: Callable[[], str] = field(kw_only=True)
    _bias_scale: Callable[[], float] = field(kw_only=True)

    @property
    def mean(self) -> float:
        return float(self.draws.mean())

    def interval(self, prob: float = 0.9) -> tuple[float, float]:
        """Equal-tailed."""
        return equal_tailed(self.draws, prob)

    def intervals(self, prob: float = 0.9) -> list[tuple[float, float]]:
        """One interval for each mode, which together hold `prob`. No effect at all is the interval (0, 0)."""
        return split_at_modes(self.draws, prob)

    @property
    def probability_of_zero(self) -> float:
        return float(np.mean(self.draws == 0))

    @property
    def probability_positive(self) -> float:
        return float(np.mean(self.draws > 0))

    @property
    def probability_negative(self) -> float:
        return float(np.mean(self.draws < 0))

    @property
    def mean_if_nonzero(self) -> float | None:
        """The size given that there is an effect, or None if no graph has one."""
        return float(self.draws[self.draws != 0].mean()) if self.draws.any() else None

    def interval_if_nonzero(self, prob: float = 0.9) -> tuple[float, float] | None:
        return equal_tailed(self.draws[self.draws != 0], prob) if self.draws.any() else None

    @cached_property
    def rests_on(self) -> str:
        """What must be believed, beside the data, for the answer to hold."""
        return self._rests_on()

    @cached_property
    def by_graph(self) -> pd.DataFrame:
        """The mean and 90% interval under each graph that was drawn, the likeliest first."""
        grouped = pd.Series(self.draws).groupby(self.graph_ranks)
        frame = pd.DataFrame(map(self._describe_graph, grouped.size().index), columns=["name", "graph"])
        figures = {"probability": grouped.size() / len(self.draws), "mean": grouped.mean()}
        figures |= {"low": grouped.quantile(0.05), "high": grouped.quantile(0.95)}
        return frame.assign(**{name: values.to_numpy() for name, values in figures.items()})

    def sensitivity(self, strengths: Any = None, prob: float = 0.9) -> pd.DataFrame:
        """The effect if one more hidden cause worked wholly against it.

        `strength` is the share of the unexplained variance, of both the cause and the outcome, that it accounts for.
        """
        strengths = np.atleast_1d(np.asarray(_STRENGTHS if strengths is None else strengths, float))
        if not ((strengths >= 0) & (strengths < 1)).all():
            raise InputError("Each strength is a share of variance: at least 0 and below 1.")
        sign, listed = np.sign(self.mean), []
        for strength in strengths:
            left = self.draws - sign * (self.draws != 0) * self._scale * strength / np.sqrt(1 - strength)
            listed.append((strength, left.mean(), *equal_tailed(left, prob), np.mean(sign * left > 0)))
        return pd.DataFrame(listed, columns=["strength", "mean", "low", "high", "probability_of_same_sign"])

    @cached_property
    def _scale(self) -> float:
        return self._bias_scale()

    @property
    def strength_to_explain_away(self) -> float:
        """The strength at which `sensitivity` brings the mean to zero."""
        if not self.mean_if_nonzero:
            return 0.0
        return float(2 / (1 + np.hypot(1, 2 * self._scale / self.mean_if_nonzero)))

    def to_dict(self, prob: float = 0.9) -> dict[str, Any]:
        """In JSON's types."""
        names = "cause outcome control treated kind per_unit mean probability_of_zero probability_positive"
        names += " probability_negative mean_if_nonzero strength_to_explain_away rests_on"
        given = self.interval_if_nonzero(prob)
        return {name: getattr(self, name) for name in names.split()} | {
            "prob": prob,
            "interval": list(self.interval(prob)),
            "intervals": [list(each) for each in self.intervals(prob)],
            "interval_if_nonzero": given and list(given),
            "warnings": list(self.warnings),
            "summary": " ".join(self.finding),
        }

    @property
    def finding(self) -> list[str]:
        """In plain sentences, the headline first."""
        change = f"Changing {self.cause} from {_shown(self.control)} to {_shown(self.treated)}"
        scope = f" ({self.scope})" if self.scope else ""
        if (given := self.interval_if_nonzero()) is None:
            return [f"{change} does not change {self.measure}{scope}.", self.rests_on]
        unit = f" per {self._unit} of {self.cause}" * self.per_unit
        sentences = [f"{change} changes {self.measure} by {self.mean:+.3g}{unit}{scope}, with a 90% interval of "
                     f"{_span(self.interval())}."]  # fmt: skip
        if len(modes := split_at_modes(self.draws[self.draws != 0], 0.9)) > 1:
            sentences.append(f"The data allow separate answers: {', or '.join(map(_span, modes))}.")
        if self.probability_of_zero >= 0.005:
            sentences.append(
                f"The probability of no effect is {self.probability_of_zero:.2f}. If there is one, it is "
                f"{self.mean_if_nonzero:+.3g} ({_span(given)})."
            )
        return [*sentences, self.rests_on, *self.warnings]

    def __str__(self) -> str:
        return fill(" ".join(self.finding), 100, break_on_hyphens=False)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        headline, *rest = map(escape, self.finding)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{headline}</b> {" ".join(rest)}</p></div>'


def _shown(value: Any) -> str:
    return (
        np.format_float_positional(value, max(3, len(f"{abs(value):.0f}")), fractional=False, trim="-")
        if isinstance(value, float)
        else str(value)
    )


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.3g} to {interval[1]:.3g}"
