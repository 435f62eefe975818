"""Hidden causes can change sign, and change places, without changing the model."""

from itertools import groupby
from math import factorial, log

import numpy as np

from bayescausal.specs.ladder import MIRROR
from bayescausal.specs.spec import Spec


class Symmetry:
    """Picks one copy of the posterior, so that it alone is explored and the rest are counted.

    The borders between copies are laid away from `reference`, the best mode.
    """

    def __init__(self, spec: Spec, reference: np.ndarray) -> None:
        self._families = []
        # Nodes that are laid for each row follow one copy, so there the others are only counted.
        self.log_copies = sum(log(2) for cause in spec.causes if spec.by_row and not cause.loadings.mean.any())
        for _, group in groupby(() if spec.by_row else spec.causes, lambda cause: cause.children):
            causes = list(group)
            places = np.array([np.r_[spec.span([cause.loadings, *cause.shapes])] for cause in causes])
            count, width = len(causes[0].targets), places.shape[1]
            shaped = causes[0].kind == "mixture"
            mirror = np.r_[-np.ones(count), MIRROR[: width - count] if shaped else np.ones(width - count)]
            mean, sd = spec.prior_mean[places], spec.prior_sd[places]
            low, high = (spec.from_normal(spec.prior_mean + side * spec.prior_sd)[places] for side in (-2, 2))
            is_even = np.allclose(np.where(mirror < 0, [-high, -low], [low, high]), [low[:1], high[:1]], 1e-3, 1e-9)
            if not (is_even and np.allclose(mean * mirror, mean[0], atol=1e-3 * sd.min())):
                continue  # the user's priors tell the copies apart
            loadings = reference[places[:, :count]]
            loadings = loadings / (np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-12)
            trials = np.vstack([loadings, np.random.default_rng(0).standard_normal((32, count))])
            trials /= np.linalg.norm(trials, axis=1, keepdims=True) + 1e-12
            axis = trials[np.abs(trials @ loadings.T).min(1).argmax()]
            across = np.r_[-axis[1], axis[0], np.zeros(count - 2)]
            self._families.append((places, mirror, axis, across))
            self.log_copies += len(causes) * log(2) + log(factorial(len(causes)))

    def fold(self, points: np.ndarray) -> np.ndarray:
        """The points' images in the chosen copy."""
        points = points.copy()
        for places, mirror, axis, across in self._families:
            causes = points[:, places]
            causes *= np.where((causes[..., : len(axis)] @ axis < 0)[..., None], mirror, 1.0)
            loadings = causes[..., : len(axis)]
            order = np.arctan2(loadings @ across, loadings @ axis).argsort(1)
            points[:, places] = np.take_along_axis(causes, order[..., None], 1)
        return points

    def holds(self, points: np.ndarray) -> np.ndarray:
        return (self.fold(points) == points).all(1) if self._families else np.ones(len(points), bool)
