"""What the user says of a column's reliability: the share of its variance that is its true value."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtr

from bayescausal.errors import InputError
from bayescausal.specs.blocks import Block
from bayescausal.specs.distribution import Distribution

type Reliability = float | Distribution

_SCORES = np.linspace(-6, 6, 121)
_OUTSIDE = 3.0  # a prior may leave (0, 1) only beyond this normal score


def reliabilities(given: Mapping[Any, Any]) -> dict[str, Reliability]:
    """From numbers, pairs (mean, sd) or PyMC distributions. A reliability of one says nothing, and is dropped."""
    found = {str(name): _reliability(name, value) for name, value in given.items()}
    return {name: value for name, value in found.items() if value != 1}


def _reliability(name: object, value: Any) -> Reliability:
    if hasattr(value, "owner"):
        value = Distribution.of(value, f"the reliability of {name!r}")
    if isinstance(value, Distribution):
        low, high = value.quantile(np.array([-_OUTSIDE, _OUTSIDE]))
        if 0 <= low < high <= 1:
            return value
    elif isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1:
        return float(value)
    elif isinstance(value, Sequence) and len(value) == 2 and all(isinstance(each, Real) for each in value):
        mean, sd = value
        if sd > 0 and (size := mean * (1 - mean) / sd**2 - 1) > 0:
            shares = mean * size, (1 - mean) * size
            return Distribution("Beta", shares, tuple(_SCORES), tuple(betaincinv(*shares, ndtr(_SCORES))))
    raise InputError(
        f"The reliability of {name!r} is {value!r}. Give a number above 0 and up to 1, a pair (mean, sd) such as "
        "(0.7, 0.05), or a PyMC distribution between 0 and 1 such as pm.Beta.dist(14, 6)."
    )


def median_of(reliability: Reliability) -> float:
    return reliability.median_and_width[0] if isinstance(reliability, Distribution) else reliability


def error_log_scale(name: str, reliability: Reliability, rows: int) -> Block:
    """Of the standardised column's error. Even a known share leaves the doubt of the column's own spread."""
    doubt = (2 * rows) ** -0.5
    if not isinstance(reliability, Distribution):
        return Block.normal(name, np.log1p(-reliability) / 2, doubt)
    logs = np.log1p(-reliability.quantile(-_SCORES).clip(1e-4, 1 - 1e-4)) / 2
    median, width = np.interp(0, _SCORES, logs), np.ptp(np.interp([-1, 1], _SCORES, logs)) / 2
    own = Distribution("Reliability", None, tuple(_SCORES), tuple(logs + (np.hypot(width, doubt) - width) * _SCORES))
    return Block(name, np.array([median]), np.array([own.median_and_width[1]]), own=own)
