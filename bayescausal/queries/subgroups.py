"""One effect in each of several subgroups, and how they differ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from html import escape
from itertools import combinations
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.errors import InputError
from bayescausal.queries.effect import Effect
from bayescausal.queries.estimation import estimate
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import column_in, frame_of, in_words, label, observed, subgroup, supplied
from bayescausal.queries.question import Question

# A number with more values, or with fewer rows for each, is cut into ranges of equal weight.
_MOST_VALUES, _ROWS_EACH, _RANGES = 12, 10, 3


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups(Mapping[Any, Effect]):
    """Each subgroup's `Effect`, by its value of the column `by`. Their draws are joint."""

    by: str
    effects: dict[Any, Effect]

    def __getitem__(self, value: Any) -> Effect:
        return self.effects[value]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.effects)

    def __len__(self) -> int:
        return len(self.effects)

    @property
    def first(self) -> Effect:
        return next(iter(self.values()))

    def summary(self, prob: float = 0.9) -> pd.DataFrame:
        """Each subgroup's mean and interval."""
        figures = [(effect.mean, *effect.interval(prob)) for effect in self.values()]
        return pd.DataFrame(figures, pd.Index(list(self), name=self.by), ["mean", "low", "high"])

    def contrast(self, value: Any, against: Any) -> np.ndarray:
        """Draws of one subgroup's effect less another's or, for ratios, divided by it."""
        first, second = self[value].draws, self[against].draws
        return first / second if self.first.null else first - second

    def contrasts(self, prob: float = 0.9) -> pd.DataFrame:
        """For each pair of subgroups: the contrast's mean and interval, and the chance that the first is larger."""
        figures, null = [], self.first.null
        for against, value in combinations(self, 2):
            draws, means = self.contrast(value, against), (self[value].mean, self[against].mean)
            larger = np.mean((draws > null) & ~np.isclose(self[value].draws, self[against].draws, 1e-9, 0))
            mean = means[0] / means[1] if null else means[0] - means[1]
            figures.append((value, against, mean, *equal_tailed(draws, prob), larger))
        return pd.DataFrame(figures, columns=["subgroup", "against", "mean", "low", "high", "probability_larger"])

    @property
    def description(self) -> str:
        first = self.first
        what = "factor by which" if first.null else "amount by which"
        verb = "multiplies" if first.null else "changes"
        unit = f", per unit of {first.cause}" * first.per_unit
        return f"The {what} {first.action} {verb} {first.quantity}{unit}, for each {self.by}."

    @property
    def remarks(self) -> list[str]:
        warnings = (warning for effect in self.values() for warning in effect.warnings)
        return [self.first.rests_on, *dict.fromkeys(warnings)]

    def to_dict(self, prob: float = 0.9) -> dict[str, Any]:
        """In JSON's types."""
        subgroups = [{"subgroup": value, **effect.to_dict(prob)} for value, effect in self.items()]
        return {"by": self.by, "subgroups": subgroups, "contrasts": self.contrasts(prob).to_dict("records")}

    def __str__(self) -> str:
        frames = self.summary().reset_index(allow_duplicates=True), self.contrasts()
        tables = (frame.to_string(index=False, float_format="{:.3g}".format) for frame in frames)
        return "\n\n".join([fill(self.description, 100), *tables, fill(" ".join(self.remarks), 100)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(str(self))}</pre>'


def by_subgroup(paths: Paths, question: Question, population: Any, by: Any) -> Subgroups:
    if not isinstance(by, str | int):
        raise InputError(f"by= takes the name of one column, not {by!r}.")
    cases = observed(paths.rows, question.causes) if population is None else supplied(paths.table, frame_of(population))
    cases = cases.where(subgroup(paths.table, cases, question.among))
    column, values = column_in(paths.table, cases, str(by))
    values, weights = values[0][known := ~np.isnan(values[0])], cases.weight[0, known]
    distinct = np.unique(values)
    if column.name == paths.table.names[question.outcome] or len(distinct) < 2:
        raise InputError(f"by={column.name!r} must be a column other than the outcome, which varies among these rows.")
    conditions: dict[Any, Any]
    if column.kind == "categorical" or len(distinct) <= np.clip(len(values) / _ROWS_EACH, _RANGES, _MOST_VALUES):
        conditions = {label(column, value): label(column, value) for value in distinct}
    else:
        cuts = np.quantile(values, np.arange(1, _RANGES) / _RANGES, weights=weights, method="inverted_cdf")
        last = np.unique(np.r_[np.searchsorted(distinct, cuts), len(distinct) - 1])
        ends = zip(distinct[np.r_[0, last[:-1] + 1]], distinct[last], strict=True)
        ranges = [(label(column, low), label(column, high)) for low, high in ends]
        conditions = {in_words(each): each for each in ranges}
    asked = {key: replace(question, among={**question.among, column.name: each}) for key, each in conditions.items()}
    return Subgroups(column.name, {key: estimate(paths, each, population) for key, each in asked.items()})
