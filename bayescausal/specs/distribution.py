"""Any continuous PyMC distribution as plain data: a table of its quantiles against normal scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import exprel, ndtri_exp

from bayescausal.errors import InputError
from bayescausal.specs.plain import Plain

_STEPS = np.sinh(np.linspace(-12, 12, 2401))  # in widths from the median: fine near it, and reaching a Cauchy's tails
_FARTHEST = 1000.0  # normal score
_DRAWS = 2000
_UNCOMPILED = "FAST_COMPILE"


@dataclass(frozen=True, repr=False)
class Distribution(Plain):
    family: str  # PyMC's name
    arguments: tuple[float, ...] | None  # of the family's `rv_op`, where plain numbers say all
    scores: tuple[float, ...]
    values: tuple[float, ...]

    @classmethod
    def of(cls, variable: Any, purpose: str) -> "Distribution":
        """From the result of `.dist()`."""
        import pymc as pm

        remedy = "Give a proper, continuous distribution of one number, such as pm.HalfNormal.dist(1)."
        if variable.ndim or not variable.dtype.startswith("float") or not hasattr(variable.owner, "op"):
            raise InputError(f"The prior of {purpose} is not usable. {remedy}")
        try:
            scores, values = _quantiles(variable)
        except (NotImplementedError, ValueError, RuntimeError) as error:
            raise InputError(f"The prior of {purpose} is not usable ({error}). {remedy}") from None
        op = variable.owner.op
        family = op._print_name[0] if not hasattr(pm, name := type(op).__name__.removesuffix("RV")) else name
        given = op.dist_params(variable.owner) if getattr(op, "signature", None) else variable.owner.inputs
        is_plain = hasattr(pm, family) and getattr(getattr(pm, family), "rv_type", None) is type(op)
        is_plain &= all(getattr(each, "ndim", 1) == 0 and not pm.pytensorf.rvs_in_graph(each) for each in given)
        arguments = tuple(float(each.eval(mode=_UNCOMPILED)) for each in given) if is_plain else None
        return cls(family, arguments, tuple(scores.tolist()), tuple(values.tolist()))

    def __repr__(self) -> str:
        if self.arguments is None:
            return f"pm.{self.family}.dist(...)"
        return f"pm.{self.family}.rv_op({', '.join(map(repr, self.arguments))})".replace("inf", "float('inf')")

    @cached_property
    def _curve(self) -> Any:
        from scipy.interpolate import PchipInterpolator

        return PchipInterpolator(self.scores, self.values)

    def quantile(self, scores: np.ndarray, derivative: int = 0) -> np.ndarray:
        inside = np.clip(scores, self.scores[0], self.scores[-1])
        return self._curve(inside, derivative) * ((inside == scores) if derivative else 1)

    def score(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self._curve(self._curve.x), self._curve.x)

    @property
    def median_and_width(self) -> tuple[float, float]:
        low, median, high = self.quantile(np.array([-1.0, 0.0, 1.0]))
        return float(median), float(high - low) / 2

    def to_pymc(self, size: tuple[int, ...]) -> Any:
        """The user's family, or else PyMC's own table of a density."""
        import pymc as pm

        if self.arguments is not None:
            return getattr(pm, self.family).rv_op(*self.arguments, size=size)
        scores = self._curve.x[np.abs(self._curve.x) < 7][1:-1]
        one = pm.Interpolated.dist(self.quantile(scores), np.exp(-(scores**2) / 2) / self.quantile(scores, 1))
        # Its density needs constants, which PyMC's own resizing would wrap.
        tables = (each.data.reshape(*[1] * len(size), -1) for each in one.owner.op.dist_params(one.owner))
        return pm.Interpolated.rv_op(*tables, size=size)


def _quantiles(variable: Any) -> tuple[np.ndarray, np.ndarray]:
    """The density is integrated on the unbounded scale that PyMC samples on, where its tails are smooth."""
    import pymc as pm
    import pytensor.tensor as pt
    from pymc.distributions.transforms import _default_transform

    points, inputs = pt.vector(), variable.owner.inputs
    transform = _default_transform(variable.owner.op, variable)
    bounded = transform.backward(points, *inputs) if transform else points
    density = pm.logp(variable, bounded, warn_rvs=False) + (transform.log_jac_det(points, *inputs) if transform else 0)
    if pm.pytensorf.rvs_in_graph(density):
        raise ValueError("its parameters are random")

    def at(expression: Any, where: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return (expression + 0).eval({points: where}, mode=_UNCOMPILED)

    drawn = pm.draw(pm.distributions.shape_utils.change_dist_size(variable, _DRAWS), random_seed=0, mode=_UNCOMPILED)
    low, median, high = at(
        transform.forward(points, *inputs) if transform else points, np.quantile(drawn, [0.16, 0.5, 0.84])
    )
    grid = median + (high - low) / 2 * _STEPS
    heights = at(density, grid)
    grid, heights = grid[np.isfinite(heights)], heights[np.isfinite(heights)]
    # Each stretch is integrated as an exponential, which stays exact far into a tail.
    masses = np.maximum(heights[:-1], heights[1:]) + np.log(np.abs(np.diff(grid)) * exprel(-np.abs(np.diff(heights))))
    total = np.logaddexp.reduce(masses)
    if not abs(total) < 0.02:
        raise ValueError("its density does not add up to one")
    below, above = np.logaddexp.accumulate(masses)[:-1] - total, np.logaddexp.accumulate(masses[::-1])[-2::-1] - total
    scores, values = np.sign(above - below) * ndtri_exp(np.minimum(below, above)), at(bounded, grid[1:-1])
    kept = (np.abs(scores) < _FARTHEST) & (np.abs(values) < 1e100)
    scores, values = scores[kept], values[kept]
    rising = np.r_[True, (np.diff(scores) > 1e-9) & (np.diff(values) > 0)]
    return scores[rising], values[rising]
