"""A variable with its parents, as the library's mechanisms and families see it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from bayescausal.priors import defaults
from bayescausal.priors.settings import Priors, Settings
from bayescausal.specs import bases
from bayescausal.specs.rows import Rows
from bayescausal.specs.scales import Scale
from bayescausal.specs.terms import Cosines

T = TypeVar("T")


@dataclass(frozen=True)
class Node:
    """By column position. The parents are in the order of their names."""

    rows: Rows
    settings: Settings
    position: int
    parents: tuple[int, ...]
    components: int = 0  # that a mixture error has in the form being made
    district: tuple[int, ...] = ()  # the members, in a form that they share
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
    def scale(self) -> Scale:
        return self.rows.scales[self.position]

    @property
    def is_continuous(self) -> bool:
        return self.scale.column.kind == "continuous"

    @property
    def is_measured(self) -> bool:
        return self.scale.column.is_measured

    @property
    def priors(self) -> Priors:
        return self.settings.priors

    @property
    def cell(self) -> float:
        return self.rows.remember(("cell", self.position), lambda: bases.rounding_cell(self.scale))

    @property
    def warp_knots(self) -> np.ndarray:
        return self.rows.remember(
            ("knots", self.position), lambda: bases.warp_knots(self.scale, defaults.MOST_WARP_KNOTS)
        )

    def edge(self, parent: int) -> str:
        return f"{self.rows.names[parent]} -> {self.name}"


def curve_terms(scale: Scale) -> int:
    return min(defaults.MOST_CURVE_TERMS, int(2 * scale.count ** (1 / 3)), scale.bends)


def curves_of(rows: Rows, column: int) -> bases.Curves:
    scale, process = (
        rows.scales[column],
        (defaults.CURVE_LENGTH, defaults.CURVE_RANK_LENGTH, defaults.CURVE_RANK_VARIANCE),
    )
    return rows.remember(("curves", column), lambda: bases.smooth_curves(scale, curve_terms(scale), *process))


def cosines_of(rows: Rows, column: int) -> Cosines:
    """For the parts of a model that must not explode in the tails."""
    scale = rows.scales[column]
    count = min(defaults.SPREAD_TERMS, curve_terms(scale) + 1)
    return rows.remember(("cosines", column), lambda: bases.rank_cosines(scale, count, defaults.SPREAD_RANK_SHARE))
