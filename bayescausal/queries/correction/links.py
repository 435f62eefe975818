"""Where a correction acts on a variable, and which of its means it gets right."""

from dataclasses import dataclass

import numpy as np

from bayescausal.queries.readouts import Readout
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.discrete import Categorical, Levels

_STEP = 1e-3


@dataclass(frozen=True, eq=False)
class Link:
    """A push moves the first predictor, so that values keep to their range. Pushes and means lie along a last axis."""

    readout: Readout
    observed: np.ndarray  # (rows, means)

    def pushed(
        self, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray
    ) -> tuple[Response, np.ndarray]:
        return response, predictors + push * np.eye(predictors.shape[-1])[0]

    def expected(
        self, readout: Readout, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray
    ) -> np.ndarray:
        return readout.expected(*self.pushed(response, predictors, shape, push), shape)

    def means(self, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray) -> np.ndarray:
        return self.expected(self.readout, response, predictors, shape, push)[..., None]

    def slopes(
        self, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray, means: np.ndarray
    ) -> np.ndarray:
        """Of the means, in their pushes."""
        return (self.means(response, predictors, shape, push + _STEP) - means) / _STEP


class _AnyOrdered(Levels):
    """Ordered levels whose predictors are their log probabilities."""

    name, link = "levels", "softmax"
    log_probabilities = Categorical.log_probabilities  # type: ignore[assignment]


class Tilt(Link):
    """Each level has a push of its own, on its log probability."""

    def pushed(
        self, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray
    ) -> tuple[Response, np.ndarray]:
        assert isinstance(response, Levels)
        free = response if isinstance(response, Categorical) else _AnyOrdered(response.size)
        return free, np.maximum(response.log_probabilities(NUMPY, predictors, shape), -700) + push

    def means(self, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray) -> np.ndarray:
        free, logs = self.pushed(response, predictors, shape, push)
        assert isinstance(free, Levels)
        return free.probabilities(logs, shape)

    def slopes(
        self, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray, means: np.ndarray
    ) -> np.ndarray:
        return means


class Added(Link):
    """The push adds to a survival probability or a mean time, so that the second stays the area under the first."""

    def pushed(
        self, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray
    ) -> tuple[Response, np.ndarray]:
        return response, predictors

    def expected(
        self, readout: Readout, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray
    ) -> np.ndarray:
        return readout.expected(response, predictors, shape) + push[..., 0]

    def slopes(
        self, response: Response, predictors: np.ndarray, shape: np.ndarray, push: np.ndarray, means: np.ndarray
    ) -> np.ndarray:
        return np.ones(means.shape)
