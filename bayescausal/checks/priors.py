"""What would change if every prior were twice or half as wide?

To first order, widening the priors by a factor w adds log(w) (z**2 - 1) to the log posterior for each parameter that
lies z prior standard deviations from its prior mean. The mean of that sum over the draws is the change in the log
evidence, and its covariance with a slope is the change in the slope.
"""

import numpy as np
from scipy.special import softmax

from bayescausal.checks.result import Finding
from bayescausal.checks.sample import DRAWS, all_parts
from bayescausal.queries.draws import Draws, Part
from bayescausal.search.weighing import Weighing
from bayescausal.specs.naming import slopes_in_units

_MOST_RIVALS, _RIVAL_SHARE = 5, 0.02  # of the likeliest graph's probability
_STEP = np.log(2)
_LARGE_CHANGE, _LARGE_SHIFT = 0.3, 0.75  # of a probability, and of a slope in its standard deviations


def rivals(weighing: Weighing) -> list[int]:
    """The likeliest graph, and those close enough to overtake it."""
    probabilities = weighing.probabilities[:_MOST_RIVALS]
    return np.flatnonzero(probabilities >= _RIVAL_SHARE * probabilities[0]).tolist()


def prior_sensitivity(fitted: list[Draws]) -> Finding:
    """From the draws of each rival."""
    graphs, weighing = [draws.graphs[0] for draws in fitted], fitted[0].weighing
    pulls = np.array([sum(_pull(part).sum() for part in all_parts(draws)) for draws in fitted])
    pulls *= weighing.tempering.power / DRAWS
    before = np.log(weighing.probabilities[graphs] + 1e-300)
    change = max(np.abs(softmax(before + step * pulls) - softmax(before)).max() for step in (_STEP, -_STEP))
    shifts = {name: shift for unit in weighing.units_in() for name, shift in _shifts(fitted[0].parts([unit])).items()}
    moves = [f"the leading graphs' probabilities by up to {change:.2f}"] * (len(weighing.graphs) > 1)
    if shifts:
        worst = max(shifts, key=shifts.__getitem__)
        moves.append(f"slopes by up to {shifts[worst]:.2f} of a standard deviation ({worst})")
    if not moves:
        return Finding("priors", "not applicable", "There is no rival graph and no slope for the priors to move.")
    sensitive = change > _LARGE_CHANGE or max(shifts.values(), default=0) > _LARGE_SHIFT
    detail = f"Priors twice or half as wide would move {', and '.join(moves)}."
    return Finding("priors", "doubt" if sensitive else "ok", detail)


def _pull(part: Part) -> np.ndarray:
    """z**2 - 1 of each parameter. The conjugate form's variance is the yardstick of its coefficients."""
    spec, theta = part.spec, part.theta
    if spec.conjugate:
        return np.pad(spec.conjugate.ridge * (theta[:, :-1] / np.exp(theta[:, -1:])) ** 2 - 1, ((0, 0), (0, 1)))
    return ((spec.to_normal(theta) - spec.prior_mean) / spec.prior_sd) ** 2 - 1


def _shifts(parts: list[Part]) -> dict[str, float]:
    """Only the priors of slopes and loadings count: the others would add more noise than they could move a slope."""
    pulls, slopes = np.zeros(DRAWS), dict[str, np.ndarray]()
    for part in parts:
        places = [place for name, place in part.spec.places.items() if name.endswith((" slope", " loading"))]
        pull = _pull(part)
        pulls[part.indices] = sum(pull[:, place].sum(1) for place in places)
        for name, values in slopes_in_units(part.spec, part.theta).items():
            slopes.setdefault(name, np.full(DRAWS, np.nan))[part.indices] = values
    return {
        name: float(_STEP * abs(np.cov(values, pulls)[0, 1]) / values.std())
        for name, values in slopes.items()
        if values.std() > 0
    }
