"""What every response distribution offers."""

from abc import ABC, abstractmethod
from enum import IntEnum

import numpy as np

from bayescausal.specs.arrays import Array, Namespace
from bayescausal.specs.terms import Block


class Family(IntEnum):
    """Names the compiled loop that matches a response's density."""

    MIXTURE = 0
    LAPLACE = 1
    STUDENT = 2
    GENERALISED = 3
    ORDINAL = 4
    CATEGORICAL = 5
    COUNT = 6
    SHARED_SCALE = 7  # the mixed model's intercepts


class Response(ABC):
    """`predictors` has the linear predictors along its last axis and `shape` the shape parameters.

    Their leading axes broadcast against `value`, which is in the units of Table.values.
    """

    name: str
    family: Family
    size: int = 0  # mixture components or levels

    def blocks(self, variable: str, width: float) -> list[Block]:
        """The shape parameters, in order."""
        return []

    @abstractmethod
    def log_density(self, xp: Namespace, value: Array, predictors: Array, shape: Array) -> Array: ...

    @abstractmethod
    def draw(self, rng: np.random.Generator, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """One value for each set of predictors."""

    @abstractmethod
    def mean(self, predictors: np.ndarray, shape: np.ndarray) -> np.ndarray:
        """For levels, the mean of their positions."""

    @abstractmethod
    def rank(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        """The distribution function at the value, spread evenly over any jump: uniform if the model is right."""

    @abstractmethod
    def counterfactual(
        self, rng: np.random.Generator, value: np.ndarray, predictors: np.ndarray, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        """What the value would have been under the `new` predictors, with the same error."""
