"""What every response distribution offers."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from bayescausal.specs.arrays import Array, Namespace
from bayescausal.specs.plain import Plain

# What the predictors are: a location and a log scale; one log odds; one for each level; or a log mean.
Link = Literal["identity", "logit", "softmax", "log"]


class Response(Plain, ABC):
    """`predictors` has the linear predictors along its last axis and `shape` the shape parameters.

    Their leading axes broadcast against `value`, which is in the units of Table.values.
    """

    link: ClassVar[Link]

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    def size(self) -> int:
        """Its mixture components or levels."""
        return 0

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
