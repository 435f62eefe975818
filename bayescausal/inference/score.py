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


class FormScore(NamedTuple):
    log_weight: float  # the form's prior
    log_evidence: float  # -inf if it has not been fitted
    standard_error: float
    modes: tuple[np.ndarray, ...]  # best first
    sampled: bool = False  # or exact


@dataclass(frozen=True, eq=False)
class Score:
    forms: tuple[FormScore, ...]  # in the order of `forms_of`

    @classmethod
    def from_lists(cls, forms: Any) -> "Score":
        """From what JSON makes of `forms`."""
        scores = (FormScore(*form) for form in forms)
        return cls(tuple(score._replace(modes=tuple(map(np.array, score.modes))) for score in scores))

    @cached_property
    def log_evidence(self) -> float:
        return float(np.logaddexp.reduce([form.log_weight + form.log_evidence for form in self.forms]))

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Of each form, given the unit."""
        return np.exp([form.log_weight + form.log_evidence - self.log_evidence for form in self.forms])

    @cached_property
    def standard_error(self) -> float:
        return float(np.linalg.norm(self.probabilities * [form.standard_error for form in self.forms]))

    @property
    def best(self) -> tuple[int, np.ndarray]:
        """The likeliest form and its best mode."""
        index = int(self.probabilities.argmax())
        return index, self.forms[index].modes[0]
