"""Censored cells as free variables that keep to their side of a limit."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayescausal.specs.arrays import Array


class Beyond(Transform):
    """The log distance from the limit, or the value itself where the side is 0.

    Unlike PyMC's interval, it mirrors a starting point on the wrong side. Setting one instead would stop `pm.do`.
    """

    name, ndim_supp = "beyond", 0

    def __init__(self, limits: np.ndarray, sides: np.ndarray) -> None:
        self.limits, self.sides, self.is_bound = np.nan_to_num(limits), sides.astype(float), sides != 0

    def forward(self, value: Array, *inputs: Array) -> Array:
        distance = abs(value - self.limits)
        return pt.where(self.is_bound, pt.log(pt.where(distance > 0, distance, 1)), value)

    def backward(self, value: Array, *inputs: Array) -> Array:
        return pt.where(self.is_bound, self.limits + self.sides * pt.exp(self.is_bound * value), value)

    def log_jac_det(self, value: Array, *inputs: Array) -> Array:
        return self.is_bound * value


def keep_beyond(model: pm.Model, unobserved: Array, limits: np.ndarray, sides: np.ndarray) -> None:
    """`register_rv` would give a transform to the observed cells too, so it is set afterwards."""
    del model.values_to_rvs[model.rvs_to_values[unobserved]]
    model.create_value_var(unobserved, default_transform=None, transform=Beyond(limits, sides))
