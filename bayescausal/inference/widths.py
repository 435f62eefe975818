"""The sum over a prior's choices of widths, from one fit.

The engine fits a form under one Normal prior. Near a mode the likelihood is about Gaussian, so what any other Normal
prior would have given follows in closed form.
"""

from typing import NamedTuple

import numpy as np

from bayescausal.inference.target import Target

_UNCHECKED = 1.0  # nats. Narrower priors stay where the fit was, but wider ones lead where it may no longer hold.


class Summed(NamedTuple):
    gain: float  # in log evidence, of the whole prior over the one that was fitted
    reach: float  # that of the likeliest choices, which says how far the closed form was carried
    withheld: float  # what wider choices promise beyond that, and only a new fit can confirm
    sd: np.ndarray  # the Normal prior with the choices' posterior mean variance
    mean: np.ndarray  # the posterior under that prior, where it is the narrower
    covariance: np.ndarray


def _log_ratios(widths: np.ndarray, mean: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The evidence under each row of widths over that under ones."""
    extra = widths**-2.0 - 1
    systems = np.eye(len(mean)) + covariance * extra[:, None]
    squares = (extra * mean * np.linalg.solve(systems, mean)).sum(1)
    return (np.log1p(extra).sum(1) - np.linalg.slogdet(systems)[1] - squares) / 2


def _under(widths: np.ndarray, place: slice, mean: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The posterior when a block has these widths in place of ones."""
    extra = widths**-2.0 - 1
    pull = covariance[:, place] * extra @ np.linalg.inv(np.eye(len(extra)) + covariance[place, place] * extra)
    return mean - pull @ mean[place], covariance - pull @ covariance[place]


def sum_over_widths(target: Target, mean: np.ndarray, covariance: np.ndarray) -> Summed:
    """Blocks are taken in turn, each given the widths that those before it have come to."""
    fitted, sd, gain, reach, withheld = target.prior_sd, target.prior_sd.copy(), 0.0, 0.0, 0.0
    mean, covariance = mean / fitted, covariance / np.outer(fitted, fitted)
    for choices, place in target.spec.open_widths:
        widths = choices / fitted[place]
        both = _log_ratios(np.vstack([widths, np.minimum(widths, 1)]), mean[place], covariance[place, place])
        promised, narrowed = np.split(both, 2)
        trusted = np.minimum(promised, narrowed + _UNCHECKED)
        hoped, total = np.logaddexp.reduce(promised), np.logaddexp.reduce(trusted)
        gain, reach, withheld = (
            gain + total - np.log(len(widths)),
            reach + max(trusted.max(), 0),
            withheld + hoped - total,
        )
        likely = np.sqrt(np.exp(promised - hoped) @ widths**2)
        sd[place] *= likely
        mean, covariance = _under(np.minimum(likely, 1), place, mean, covariance)
    return Summed(float(gain), float(reach), float(withheld), sd, mean * fitted, covariance * np.outer(fitted, fitted))
