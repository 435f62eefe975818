"""A form's modes, and Laplace's approximation around them."""

from dataclasses import dataclass, replace

import numpy as np

from bayescausal.inference.information import information
from bayescausal.inference.kernels.elementary import LOG_TWO_PI
from bayescausal.inference.starts import Guess, twins
from bayescausal.inference.symmetry import Symmetry
from bayescausal.inference.target import Target
from bayescausal.inference.widths import Summed, sum_over_widths

_SEARCH_ROWS, _GRID_SEARCH_ROWS = 2000, 450  # modes are sought on about this many rows, and then polished on all
_HEAT_STEPS, _STEPS, _REFITS = 14, 150, 3
_WINDOW = 5.0  # nats below the best mode at which another stops mattering
MOST_DIRECT, _SHORT_STEP = 8, 0.1  # members up to which a gradient for each parameter is the quicker way
_SAME_MODE = 3.5  # posterior standard deviations
# Laplace's approximation has no error estimate of its own. These are its typical distances from sampling.
LAPLACE_ERROR, RIDGED_LAPLACE_ERROR, ROUGH_ERROR = 0.6, 2.0, 3.0

Peak = tuple[float, np.ndarray, np.ndarray]  # log posterior, place, rough covariance


@dataclass(frozen=True)
class Mode:
    theta: np.ndarray
    root: np.ndarray  # root @ root.T is the covariance
    log_mass: float  # under the Normal prior that the target has
    widths: Summed

    @property
    def log_evidence(self) -> float:
        return self.log_mass + self.widths.gain


def climb(target: Target, guess: Guess, starts: np.ndarray, hopeless: float, race: bool = True) -> list[Peak]:
    """The better peaks that the starts lead to, best first. In a race, half of them are dropped after a few steps."""
    thin = target.thinned(_GRID_SEARCH_ROWS if target.is_on_grid and not target.spec.by_row else _SEARCH_ROWS)
    ratio = target.row_count / thin.row_count
    points, covariances = target.starting_at(starts, guess.covariance * ratio)
    if race and len(points) > 3:
        leaders = np.argsort(-thin.climb(points, covariances, _HEAT_STEPS))[: (len(points) + 1) // 2]
        points, covariances = points[leaders], covariances[leaders]
    values = thin.climb(points, covariances, _STEPS, hopeless if thin is target else -np.inf)
    mirrored = twins(target.spec, target.spec.from_normal(points[values.argmax()]))
    if mirrored:
        more, wider = target.starting_at(np.array(mirrored), guess.covariance * ratio)
        values = np.r_[values, thin.climb(more, wider, _STEPS, hopeless if thin is target else -np.inf)]
        points, covariances = np.vstack([points, more]), np.concatenate([covariances, wider])
    kept = _distinct(target, values, points, covariances)
    values, points, covariances = values[kept], points[kept], covariances[kept]
    if thin is not target:
        covariances /= ratio
        values = target.climb(points, covariances, _STEPS, hopeless)
    return [(values[i], points[i], covariances[i]) for i in np.argsort(-values)]


def _distinct(target: Target, values: np.ndarray, points: np.ndarray, covariances: np.ndarray) -> list[int]:
    if len(values) == 1:
        return [0]
    order = np.argsort(-values)
    kept = [order[0]]
    folded = Symmetry(target.spec, points[order[0]]).fold(points)
    for i in order[1:]:
        if values[i] > values[order[0]] - _WINDOW and all(
            (np.abs(folded[i] - folded[k]) > np.sqrt(np.abs(covariances[k].diagonal()))).any() for k in kept
        ):
            kept.append(i)
    return kept


def rough_log_mass(value: float, covariance: np.ndarray) -> float:
    return float(value + (np.linalg.slogdet(covariance)[1] + len(covariance) * LOG_TWO_PI) / 2)


def _curvature(target: Target, theta: np.ndarray, covariance: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """The log posterior, its gradient, and its curvature in the prior's units.

    That comes from gradients about one standard deviation out, so kinks and flat floors do no harm.
    """
    prior_sd, size = target.prior_sd, target.size
    if target.spec.by_row and len(target.spec.members) > MOST_DIRECT:
        (value,), (gradient,) = target.with_gradient(theta[None])
        steps = _SHORT_STEP * np.sqrt(np.clip(covariance.diagonal(), 1e-14 * prior_sd**2, prior_sd**2))
        return value, gradient, information(target, theta, steps) * np.outer(prior_sd, prior_sd)
    variances, axes = np.linalg.eigh(covariance / np.outer(prior_sd, prior_sd))
    root = prior_sd[:, None] * axes * np.sqrt(np.clip(variances, 1e-14, 1))
    steps = np.array([0.3] if target.is_dear else [0.7, -0.7])  # those are smooth enough for one side
    for attempt in range(3):
        values, gradients = target.with_gradient(theta + np.vstack([np.zeros(size), *np.multiply.outer(steps, root.T)]))
        changes = (gradients[0] - gradients[1:]).reshape(len(steps), size, size)
        curvature = (changes / steps[:, None, None]).mean(0) @ root
        too_far = np.where(np.isfinite(values[1:]).reshape(-1, size).all(0), curvature.diagonal(), 25.0)
        if too_far.max() < 6 or attempt == 2:
            break
        root = root / np.sqrt(np.maximum(too_far / 2, 1))
    whitening = np.linalg.inv(root / prior_sd[:, None])
    return values[0], gradients[0], whitening.T @ (curvature + curvature.T) @ whitening / 2


def laplace(target: Target, theta: np.ndarray, covariance: np.ndarray) -> Mode:
    """No direction can be much wider than the prior."""
    prior_sd, size = target.prior_sd, target.size
    value, gradient, curvature = _curvature(target, theta, covariance)
    precisions, axes = np.linalg.eigh(curvature)
    precisions = np.maximum(np.abs(precisions), 1.0)
    log_volume = np.log(prior_sd).sum() + (size * LOG_TWO_PI - np.log(precisions).sum()) / 2
    root = prior_sd[:, None] * axes / np.sqrt(precisions)
    # A last Newton step, since a wider prior would magnify what the climb left.
    widths = sum_over_widths(target, theta + root @ np.clip(gradient @ root, -0.5, 0.5), root @ root.T)
    return Mode(theta, root, float(value + log_volume), widths)


def modes_of(target: Target, peaks: list[Peak]) -> tuple[list[Mode], Symmetry]:
    """Laplace's approximation at each separate peak, all in one copy of the posterior."""
    symmetry = Symmetry(target.spec, peaks[0][1])
    modes: list[Mode] = []
    for value, theta, covariance in peaks:
        folded = symmetry.fold(theta[None])[0]
        apart = all(np.linalg.norm(np.linalg.solve(mode.root, folded - mode.theta)) > _SAME_MODE for mode in modes)
        if apart and value >= peaks[0][0] - _WINDOW:
            modes.append(laplace(target, folded, _moved(covariance, theta, folded)))
    return modes, symmetry


def refitted(
    target: Target, guess: Guess, peaks: list[Peak], reach: float, resolved: float = 0.5
) -> tuple[Target, list[Mode], Symmetry]:
    """The modes, found again under the likeliest widths if those gain more than `reach` over the target's.

    No width falls below `resolved` posterior standard deviations, or the fit would say nothing of wider ones.
    """
    found = target, *modes_of(target, peaks)
    for turn in range(_REFITS):
        target, modes, _ = found
        best = max(modes, key=lambda mode: mode.log_evidence)
        if best.widths.withheld < reach / 4 and (turn or best.widths.reach <= reach):
            break
        least = np.minimum(resolved * np.linalg.norm(best.root, axis=1), target.prior_sd)
        target = target.with_prior_sd(np.maximum(best.widths.sd, least))
        starts = target.spec.from_normal(np.array([mode.widths.mean for mode in modes]))
        peaks = climb(target, replace(guess, covariance=best.widths.covariance), starts, -np.inf, race=False)
        again = target, *modes_of(target, peaks)
        if max(mode.log_evidence for mode in again[1]) < best.log_evidence - _WINDOW:
            break  # the promise was false, and these widths lead away from the mode
        found = again
    return found


def _moved(covariance: np.ndarray, theta: np.ndarray, folded: np.ndarray) -> np.ndarray:
    """The covariance after the signed permutation that took theta to its image."""
    source = np.where(folded == theta, np.arange(len(theta)), np.abs(np.abs(folded)[:, None] - np.abs(theta)).argmin(1))
    signs = np.where(folded == theta[source], 1.0, -1.0)
    return covariance[np.ix_(source, source)] * np.outer(signs, signs)
