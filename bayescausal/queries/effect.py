"""An effect's draws, and what can be said from them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.errors import InputError
from bayescausal.queries.intervals import equal_tailed, split_at_modes
from bayescausal.queries.question import Shift

_STRENGTHS = np.linspace(0, 0.9, 91)


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """The change in the outcome's mean when the cause is set to `treated` in place of `control`."""

    cause: str
    outcome: str
    control: Any
    treated: Any
    draws: np.ndarray
    kind: str
    per_unit: bool  # whether the change is divided by the distance from control to treated
    measure: str  # what changes, such as "the mean of y"
    scope: str  # whom it is averaged over, and which mediators; empty for a plain effect on everyone
    warnings: tuple[str, ...]
    graph_ranks: np.ndarray  # of each draw
    has_path: np.ndarray  # for each draw; without one, its effect is none or, after a search, too small to see
    scale: str = "difference"  # or "ratio" of the means, or ratio of the "odds"
    _causes: tuple[str, ...] = field(kw_only=True)
    _unit: str = field(default="unit", kw_only=True)  # of the cause
    _outcome_unit: str = field(default="", kw_only=True)
    _spread: float = field(default=1.0, kw_only=True)  # what one standard deviation of the outcome is on its scale
    # These are worked out when first asked for.
    _describe_graph: Callable[[int], tuple[str, str]] = field(kw_only=True)
    _rests_on: Callable[[], str] = field(kw_only=True)
    _bias_scale: Callable[[], float] = field(kw_only=True)

    @property
    def mean(self) -> float:
        """Of a ratio, the geometric mean, which a few draws with a tiny divisor cannot sway."""
        return float(self._on_scale(self._changes.mean()))

    @property
    def null(self) -> float:
        """What no effect is on this scale."""
        return float(self.scale != "difference")

    @property
    def _changes(self) -> np.ndarray:
        return np.log(self.draws) if self.null else self.draws

    def _on_scale(self, changes: Any) -> Any:
        return np.exp(changes) if self.null else changes

    def interval(self, prob: float = 0.9) -> tuple[float, float]:
        """Equal-tailed."""
        return equal_tailed(self.draws, prob)

    def intervals(self, prob: float = 0.9) -> list[tuple[float, float]]:
        """One interval for each mode, which together hold `prob`. No effect at all is one of no width."""
        return self._split(self._changes, prob)

    def _split(self, changes: np.ndarray, prob: float) -> list[tuple[float, float]]:
        return [(low, high) for low, high in self._on_scale(np.array(split_at_modes(changes, prob))).tolist()]

    @property
    def probability_of_zero(self) -> float:
        """That of the graphs with no such path."""
        return float(np.mean(~self.has_path))

    @property
    def probability_positive(self) -> float:
        return float(np.mean(self.has_path & (self.draws > self.null)))

    @property
    def probability_negative(self) -> float:
        return float(np.mean(self.has_path & (self.draws < self.null)))

    @property
    def mean_if_nonzero(self) -> float | None:
        """The size given that there is an effect, or None if no graph has one."""
        return float(self._on_scale(self._changes[self.has_path].mean())) if self.has_path.any() else None

    def interval_if_nonzero(self, prob: float = 0.9) -> tuple[float, float] | None:
        return equal_tailed(self.draws[self.has_path], prob) if self.has_path.any() else None

    @cached_property
    def rests_on(self) -> str:
        """What must be believed, beside the data, for the answer to hold."""
        return self._rests_on()

    @cached_property
    def by_graph(self) -> pd.DataFrame:
        """The mean and 90% interval under each graph that was drawn, the likeliest first."""
        grouped = pd.Series(self._changes).groupby(self.graph_ranks)
        frame = pd.DataFrame(map(self._describe_graph, grouped.size().index), columns=["name", "graph"])
        figures = {"probability": grouped.size() / len(self.draws), "mean": self._on_scale(grouped.mean())}
        figures |= {"low": self._on_scale(grouped.quantile(0.05)), "high": self._on_scale(grouped.quantile(0.95))}
        return frame.assign(**{name: values.to_numpy() for name, values in figures.items()})

    def sensitivity(self, strengths: Any = None, prob: float = 0.9) -> pd.DataFrame:
        """The effect if one more hidden cause worked wholly against it.

        `strength` is the share of the unexplained variance, of both the cause and the outcome, that it accounts for.
        """
        strengths = np.atleast_1d(np.asarray(_STRENGTHS if strengths is None else strengths, float))
        if not ((strengths >= 0) & (strengths < 1)).all():
            raise InputError("Each strength is a share of variance: at least 0 and below 1.")
        changes, listed = self._changes, []
        sign = np.sign(changes.mean())
        for strength in strengths:
            left = changes - sign * (changes != 0) * self._scale * strength / np.sqrt(1 - strength)
            shown = self._on_scale(left)
            listed.append((strength, self._on_scale(left.mean()), *equal_tailed(shown, prob), np.mean(sign * left > 0)))
        return pd.DataFrame(listed, columns=["strength", "mean", "low", "high", "probability_of_same_sign"])

    @cached_property
    def _scale(self) -> float:
        return self._bias_scale()

    @property
    def strength_to_explain_away(self) -> float:
        """The strength at which `sensitivity` brings the mean to zero."""
        if not len(changes := self._changes[self._changes != 0]) or not changes.mean():
            return 0.0
        return float(2 / (1 + np.hypot(1, 2 * self._scale / changes.mean())))

    def to_dict(self, prob: float = 0.9) -> dict[str, Any]:
        """In JSON's types."""
        names = "cause outcome control treated kind scale per_unit mean probability_of_zero probability_positive"
        names += " probability_negative mean_if_nonzero strength_to_explain_away rests_on"
        given = self.interval_if_nonzero(prob)
        return {name: getattr(self, name) for name in names.split()} | {
            "control": _plain(self.control),
            "treated": _plain(self.treated),
            "prob": prob,
            "interval": list(self.interval(prob)),
            "intervals": [list(each) for each in self.intervals(prob)],
            "interval_if_nonzero": given and list(given),
            "warnings": list(self.warnings),
            "summary": " ".join(self.finding),
        }

    @property
    def standardised(self) -> np.ndarray:
        """The draws as the change in standard deviations of the outcome, from control to treated."""
        return self._changes / self._spread

    def worded(self, labels: Mapping[str, str], units: Mapping[str, str]) -> "Effect":
        """The same, with labels in place of the names of its cause and outcome, and with their units."""
        causes, outcome = tuple(labels.get(name, name) for name in self._causes), labels.get(self.outcome, self.outcome)
        words, joint, rest = self.measure.partition(" of " if self.measure.startswith("the mean") else " that ")
        return replace(
            self,
            cause=" and ".join(causes),
            outcome=outcome,
            measure=f"{words}{joint}{outcome}{rest.removeprefix(self.outcome)}",
            _causes=causes,
            _unit=units.get(self.cause, self._unit),
            _outcome_unit=units.get(self.outcome, ""),
        )

    @property
    def action(self) -> str:
        """Such as "changing x from 0 to 1"."""
        doses = (self.control, self.treated) if len(self._causes) > 1 else ([self.control], [self.treated])
        return " and ".join(map(_change, self._causes, *doses))

    @property
    def quantity(self) -> str:
        """What differs or is multiplied."""
        return self.measure.replace("the probability", "the odds", 1) if self.scale == "odds" else self.measure

    @property
    def finding(self) -> list[str]:
        """In plain sentences, the headline first."""
        action, changes = self.action[0].upper() + self.action[1:], self._changes
        scope, form = f" ({self.scope})" if self.scope else "", ".3g" if self.null else "+.3g"
        if not changes.any():
            return [f"{action} does not change {self.measure}{scope}.", self.rests_on]
        own = f" {self._outcome_unit}" * bool(self._outcome_unit and not self.null and "the mean of" in self.measure)
        unit = f" per {self._unit} of {self.cause}" * self.per_unit
        size = f"{'multiplies' if self.null else 'changes'} {self.quantity} by {self.mean:{form}}{own}{unit}"
        sentences = [f"{action} {size}{scope}, with a 90% interval of {_span(self.interval())}{own}."]
        if len(modes := self._split(changes[changes != 0], 0.9)) > 1:
            sentences.append(f"The data allow separate answers: {', or '.join(map(_span, modes))}.")
        given, none = self.interval_if_nonzero(), self.probability_of_zero
        if none >= 0.005 and changes[~self.has_path].any():
            graphs = (
                f"Graphs with no such path have probability {none:.2f}" if given else "No likely graph has such a path"
            )
            sentences.append(f"{graphs}. That means too small to see, so the interval holds all that the data allow.")
        elif none >= 0.005 and given:
            sentences.append(
                f"The probability of no effect is {none:.2f}. If there is one, it is "
                f"{self.mean_if_nonzero:{form}} ({_span(given)})."
            )
        return [*sentences, self.rests_on, *self.warnings]

    def __str__(self) -> str:
        return fill(" ".join(self.finding), 100, break_on_hyphens=False)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        headline, *rest = map(escape, self.finding)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{headline}</b> {" ".join(rest)}</p></div>'


def _plain(dose: Any) -> Any:
    return (
        list(map(_plain, dose))
        if isinstance(dose, tuple)
        else {"shift": dose.amount}
        if isinstance(dose, Shift)
        else dose
    )


def _change(cause: str, control: Any, treated: Any) -> str:
    if not isinstance(treated, Shift):
        return f"changing {cause} from {_shown(control)} to {_shown(treated)}"
    rather = f" rather than {_shown(control.amount)}" * bool(control.amount)
    return f"adding {_shown(treated.amount)}{rather} to {cause}"


def _shown(value: Any) -> str:
    return (
        np.format_float_positional(value, max(3, len(f"{abs(value):.0f}")), fractional=False, trim="-")
        if isinstance(value, float)
        else str(value)
    )


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.3g} to {interval[1]:.3g}"
