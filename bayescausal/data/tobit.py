"""A censored regression, which draws the values that lie beyond a limit.

On some scale, a value is a mean plus a spread times a sinh-arcsinh error, whose skew and tails are learnt from the
measured part. The scales and the sets of features are averaged by their evidence.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtri_exp, softmax

# Prior widths, on standardised values. Beyond the limit nothing corrects a bend or a shape, so those are held tighter.
_LINE, _BEND, _SHAPE = 2.0, 0.3, 0.4
_LOG_ODDS_OF_POSITIVE = 4.0  # where all that was measured is positive, only clear evidence allows negative values
_LOG_ROOT_TAU = np.log(2 * np.pi) / 2


class Design(NamedTuple):
    """(features, rows). A constant comes first in both `lines` and `spread`."""

    lines: np.ndarray
    bends: np.ndarray
    spread: np.ndarray

    @property
    def widths(self) -> np.ndarray:
        """Of the priors on the mean's and the log spread's coefficients, the skew and the log tail power."""
        counts = [len(self.lines), len(self.bends), 1, len(self.spread) - 1, 2]
        return np.repeat([_LINE, _BEND, _LINE, _BEND, _SHAPE], counts)

    def predict(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lines, bends, spread = np.split(theta[:-2], np.cumsum([len(self.lines), len(self.bends)]))
        return lines @ self.lines + bends @ self.bends, np.clip(spread @ self.spread, -10, 10)


class _Scale:
    """The values or their logarithms, standardised. With `stops_at_zero`, the errors are truncated there."""

    def __init__(self, values: np.ndarray, is_log: bool = False, stops_at_zero: bool = False) -> None:
        self.is_log, self.is_positive = is_log, is_log or stops_at_zero
        bent = np.log(values) if is_log else values
        self.centre, self.spread = bent.mean(), bent.std() or 1.0
        self.top = bent.max()
        self.floor = -self.centre / self.spread if stops_at_zero else None

    def of(self, values: np.ndarray) -> np.ndarray:
        return ((np.log(values) if self.is_log else values) - self.centre) / self.spread

    def back(self, scaled: np.ndarray) -> np.ndarray:
        bent = self.centre + self.spread * scaled
        if not self.is_log:
            return bent
        # Above the largest value no data show that growth stays exponential, and a few huge draws would rule a fit.
        # It goes on as a square, since a straight line would cut a lognormal tail too short.
        return np.exp(np.minimum(bent, self.top)) * (1 + np.maximum(bent - self.top, 0) / 2) ** 2

    def log_slope(self, values: np.ndarray) -> float:
        return float(-len(values) * np.log(self.spread) - (np.log(values).sum() if self.is_log else 0))


class Tobit:
    """In every method, `sides` is -1 for a row at or below its value, 1 for one at or above it, and else 0."""

    def __init__(self, values: np.ndarray, is_count: bool) -> None:
        self._scales = [] if is_count else [_Scale(values)]
        if values.min() > 0:
            self._scales += [_Scale(values, stops_at_zero=True), _Scale(values, is_log=True)]
        self._forms: list[tuple[_Scale, int, np.ndarray]] = []

    def weigh(self, designs: Sequence[Design], values: np.ndarray, sides: np.ndarray) -> None:
        """Fit each design on each scale, and find its evidence by Laplace's method."""
        self._forms, evidences = [], []
        for scale in self._scales:
            scaled, log_slope = scale.of(values), scale.log_slope(values[sides == 0])
            for place, design in enumerate(designs):
                sample = design, scaled, sides, scale.floor
                theta, peak = _fit(np.zeros(len(design.widths)), sample, np.ones(len(sides)))
                scores = np.vstack([part * slope for part, slope in _likelihood(theta, *sample)[1]])
                scores *= design.widths[:, None]
                volume = -np.linalg.slogdet(scores @ scores.T + np.eye(len(theta)))[1] / 2
                evidences.append(peak + volume + log_slope + _LOG_ODDS_OF_POSITIVE * scale.is_positive)
                self._forms.append((scale, place, theta))
        self._probabilities = softmax(evidences)

    def refit(self, designs: Sequence[Design], values: np.ndarray, sides: np.ndarray, rng: np.random.Generator) -> None:
        """Draw a form, and its parameters under a Bayesian bootstrap."""
        scale, place, theta = self._forms[rng.choice(len(self._forms), p=self._probabilities)]
        theta = _fit(theta, (designs[place], scale.of(values), sides, scale.floor), rng.exponential(size=len(sides)))[0]
        self._drawn = scale, place, theta

    def draw(
        self, designs: Sequence[Design], limits: np.ndarray, sides: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        scale, place, theta = self._drawn
        (mean, log_spread), skew, power = designs[place].predict(theta), theta[-2], np.exp(theta[-1])

        def log_above(scaled: np.ndarray | float) -> np.ndarray:
            normal = _normal_score(np.arcsinh((scaled - mean) / np.exp(log_spread)), skew, power)[0]
            return log_ndtr(-np.maximum(normal, -30))  # below that, the share under the limit rounds to nothing

        at_limit, at_floor = log_above(scale.of(limits)), 0 if scale.floor is None else log_above(scale.floor)
        rank = 1 - rng.random(len(sides))
        below = at_floor + np.log1p(rank * np.expm1(at_limit - at_floor))
        normal = -ndtri_exp(np.where(sides > 0, at_limit + np.log(rank), below))
        drawn = scale.back(mean + np.exp(log_spread) * np.sinh((np.arcsinh(normal) + skew) / power))
        return np.where((sides * (drawn - limits) > 0) & ((drawn > 0) | (not scale.is_positive)), drawn, limits)


def _normal_score(angle: np.ndarray, skew: float, power: float) -> tuple[np.ndarray, np.ndarray]:
    """And its derivative in the skewed angle."""
    skewed = np.clip(power * angle - skew, -8, 8)  # 1,500 standard deviations, which only a trial step reaches
    return np.sinh(skewed), np.cosh(skewed)


def _likelihood(
    theta: np.ndarray, design: Design, values: np.ndarray, sides: np.ndarray, floor: float | None
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Each row's log likelihood, and its gradient as pairs of features and the slope in their predictor."""
    if floor is None:
        terms = _terms(theta, design, values, sides)
    else:  # given that a value is above the floor, it is below the limit unless it is above that too
        terms = _terms(theta, design, values, abs(sides)) - _terms(theta, design, floor, np.ones(len(sides)))
        below = np.maximum(-np.expm1(above := terms[0, sides < 0]), 1e-30)
        terms[:, sides < 0] *= -np.exp(above) / below
        terms[0, sides < 0] = np.log(below)
    one = design.spread[:1]
    return terms[0], list(zip((*design, one, one), terms[[1, 1, 2, 3, 4]], strict=True))


def _terms(theta: np.ndarray, design: Design, values: np.ndarray | float, sides: np.ndarray) -> np.ndarray:
    """The log density or tail probability, and its slopes in the mean, log spread, skew and log power."""
    (mean, log_spread), power, is_measured = design.predict(theta), np.exp(theta[-1]), sides == 0
    error = (values - mean) / np.exp(log_spread)
    angle, stretch = np.arcsinh(error), np.hypot(1, error)
    normal, slope = _normal_score(angle, theta[-2], power)
    log_normal, log_tail = -(normal**2) / 2 - _LOG_ROOT_TAU, log_ndtr(-sides * normal)
    found = np.where(is_measured, log_normal + np.log(power * slope / stretch) - log_spread, log_tail)
    by_angle = np.where(is_measured, normal / slope - normal * slope, -sides * slope * np.exp(log_normal - log_tail))
    by_error = (by_angle * power - is_measured * error / stretch) / stretch
    by_spread, by_power = -by_error * error - is_measured, by_angle * power * angle + is_measured
    return np.array([found, -by_error / np.exp(log_spread), by_spread, -by_angle, by_power])


def _fit(
    start: np.ndarray, sample: tuple[Design, np.ndarray, np.ndarray, float | None], weights: np.ndarray
) -> tuple[np.ndarray, float]:
    """The mode, and the log posterior there."""
    precision, count = sample[0].widths ** -2, len(weights)

    def loss(theta: np.ndarray) -> tuple[float, np.ndarray]:
        found, slopes = _likelihood(theta, *sample)
        gradient = np.concatenate([part @ (weights * slope) for part, slope in slopes])
        return (precision @ theta**2 / 2 - weights @ found) / count, (precision * theta - gradient) / count

    bounds = [(None, None)] * (len(start) - 2) + [(-3, 3)] * 2
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7, "maxiter": 300})
    return best.x, -best.fun * count
