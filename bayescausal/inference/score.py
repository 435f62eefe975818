"""What is known of a unit's evidence."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np


class Effort(IntEnum):
    """Each level refines the one before."""

    GLANCE = 0  # Laplace's approximation; a district has one hidden cause for each `<->`
    LAPLACE = 1  # the same for every form, from more starts
    SAMPLED = 2  # Monte Carlo, for the forms that matter
    PRECISE = 3  # and to a tighter tolerance


class SpecScore(NamedTuple):
    log_weight: float  # the form's prior
    log_evidence: float  # -inf if it has not been fitted
    standard_error: float
    modes: tuple[np.ndarray, ...]  # best first
    sampled: bool = False  # or exact


@dataclass(frozen=True, eq=False)
class Score:
    specs: tuple[SpecScore, ...]  # in the order of the unit's specs
    effort: int = -1  # the `Effort` that was spent on them, if that is known and they are today's specs

    @classmethod
    def from_lists(cls, specs: Any, effort: int = -1) -> "Score":
        """From what JSON makes of `specs`."""
        scores = (SpecScore(*spec) for spec in specs)
        return cls(tuple(score._replace(modes=tuple(map(np.array, score.modes))) for score in scores), effort)

    @cached_property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce([spec.log_weight + spec.log_evidence for spec in self.specs]))

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Of each form, given the unit."""
        return np.exp([spec.log_weight + spec.log_evidence - self.log_evidence for spec in self.specs])

    @cached_property
    def standard_error(self) -> float:
        """Laplace's approximations tend to fall short together, so their errors add up, and only the rest cancel."""
        errors = self.probabilities * [spec.standard_error for spec in self.specs]
        is_sampled = np.array([spec.sampled for spec in self.specs])
        return float(np.linalg.norm([*errors[is_sampled], errors[~is_sampled].sum()]))

    @property
    def best(self) -> tuple[int, np.ndarray]:
        """The likeliest form and its best mode."""
        index = int(self.probabilities.argmax())
        return index, self.specs[index].modes[0]
