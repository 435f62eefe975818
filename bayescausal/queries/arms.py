"""Weights that make the rows with one value of a discrete cause stand for a target population."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bayescausal.queries.covariates import Ridge, logistic

FEWEST_IN_ARM = 10
_TOO_HEAVY = 0.1  # where one row of an arm would stand for this share of the target, the arm has no such rows


class Arm(NamedTuple):
    weights: np.ndarray  # inverse propensities, capped; they sum to one, and are zero outside the arm
    unsupported: np.ndarray  # of all rows: the arm has next to none like it


def chance_of(design: np.ndarray, member: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.ones(len(member)) if member.all() else expit(design @ logistic(design, member, weight)[0])


def arm_of(member: np.ndarray, chance: np.ndarray, target_chance: np.ndarray, weight: np.ndarray) -> Arm:
    """From each row's probability of being in the arm, and of being in the target."""
    size = weight @ member
    share = target_chance / np.maximum(chance, 1e-12) / (weight @ target_chance)
    weights = member * weight * np.minimum(share, max(3.0, np.sqrt(size) * np.log(size) / 5) / size)
    return Arm(weights / weights.sum(), share > max(_TOO_HEAVY, 5 / size))


def calibrated(weights: np.ndarray, design: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, Ridge]:
    """Weights whose average is also corrected, by regression, for what imbalance is left; and that regression."""
    regression = Ridge(design, weights / (weights @ weights))
    gap = target - weights @ design
    return weights + regression.weight * (design @ (regression.covariance @ gap)), regression


def overlap_warning(share: float, cause: str) -> str | None:
    if share < 0.02:
        return None
    return f"Overlap is poor: {share:.0%} of the rows have next to no counterpart with the other value of {cause}."
