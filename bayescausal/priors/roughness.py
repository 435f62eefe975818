"""How rough a curve may be. Its prior averages over all the choices, and a quick fit tells the engine the likeliest.

The migration of format 1, in which that one was the prior, calls this too.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.bases import Curves
from bayescausal.specs.blocks import Block, numbered
from bayescausal.specs.responses.continuous import Warped
from bayescausal.specs.responses.noises import Mixture
from bayescausal.specs.rows import Rows
from bayescausal.specs.scales import Scale
from bayescausal.specs.terms import Basis, Term

_PILOT_ROWS = 5000
_VISIBLE = 0.1  # a term's prior variance over that of its estimate; one below this moves the evidence by under 0.1


class Widths(NamedTuple):
    every: np.ndarray
    seen: np.ndarray  # without the terms that are too small for the data to see
    choices: np.ndarray  # (choices, terms)
    resolved: float  # the least width at which the rows say something of a term

    def block(self, name: str) -> Block:
        return Block.of_widths(name, self.choices, np.maximum(self.seen, self.resolved))


class Roughness(NamedTuple):
    amplitudes: tuple[float, ...]
    decays: tuple[float, ...]
    margin: float = 2.0  # on the likeliest widths: the engine sums over narrower ones better than over wider ones

    def choices(self, sizes: np.ndarray, scale: float) -> np.ndarray:
        amplitudes, decays = np.array(self.amplitudes)[:, None, None], np.array(self.decays)[:, None]
        return (scale * amplitudes * sizes**decays).reshape(-1, len(sizes))

    def fitted(self, sizes: np.ndarray, estimates: np.ndarray, noise: float, scale: float, unit: float = 1.0) -> Widths:
        """The amplitude and rate of decay that best explain rough estimates, whose variance is `noise`."""
        widths = self.choices(sizes, scale)
        total = widths**2 + noise
        best = widths[(estimates**2 / total + np.log(total)).sum(1).argmin()] * self.margin
        seen = best[: max(3, int((best**2 > _VISIBLE * noise).sum()))]
        return Widths(unit * best, unit * seen, widths, unit * np.sqrt(_VISIBLE * noise))


class Pilot(NamedTuple):
    widths: dict[int, Widths]  # of each parent's curve
    rows: np.ndarray
    residuals: np.ndarray


def _whole(basis: Basis, widths: np.ndarray | float = 1.0) -> Term:
    return Term(Block.normal("", 0, widths, numbered(basis.width)), basis)


def straightened(scale: Scale, knots: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The warp that makes the column about Gaussian."""
    warp = Warped(scale.standard, Mixture(1), 0.0, 0.0, knots)
    return lambda values: warp.latent(NUMPY, values, warp.straightening(scale.ordinary_sample))


def pilot_fit(
    rows: Rows,
    position: int,
    measure: Callable[[np.ndarray], np.ndarray],
    curves: Mapping[int, Curves],
    slopes: list[Term],
    roughness: Roughness,
    width: float,
) -> Pilot:
    """An additive ridge fit. `measure` takes the variable to the scale on which the curves act."""
    chosen = np.flatnonzero(~rows.was_set[:, position])
    chosen = chosen[:: len(chosen) // _PILOT_ROWS + 1] if len(chosen) else np.arange(len(rows))
    terms = [_whole(basis, 0.5 * sizes**0.5) for basis, sizes in curves.values()] + slopes
    design = np.vstack([*(rows.features(term, chosen) for term in terms), np.ones(len(chosen))])
    weight, values = rows.weight[chosen], measure(rows.values[chosen, position])
    spread = values.std() or 1.0
    values = (values - values.mean()) / spread
    precision = np.concatenate([*(term.block.sd for term in terms), [1.0]]) ** -2.0
    products, variance, count = (design * weight) @ design.T, 0.3, weight.sum()
    for _ in range(2):
        coefficients = np.linalg.solve(products + np.diag(variance * precision), design @ (weight * values))
        residuals = values - coefficients @ design
        variance = max(weight @ residuals**2 / max(count - len(design) / 2, count / 2), 1e-8)
    ends = np.cumsum([basis.width for basis, _ in curves.values()])
    estimates = np.split(coefficients + design @ (weight * residuals) / count, ends)
    widths = {
        parent: roughness.fitted(own.sizes, rough, variance / count, width, spread)
        for (parent, own), rough in zip(curves.items(), estimates, strict=False)
    }
    return Pilot(widths, chosen, spread * residuals)


def spread_widths(rows: Rows, pilot: Pilot, basis: Basis, roughness: Roughness, width: float, fading: float) -> Widths:
    # A softened logarithm of the residuals' size, which rises by about 0.65 for each unit of log scale.
    size = np.log(np.abs(pilot.residuals) + 0.3 * np.abs(pilot.residuals).mean()) / 0.65
    estimates = rows.features(_whole(basis), pilot.rows) @ (size - size.mean()) / len(size)
    return roughness.fitted(np.arange(1, len(estimates) + 1) ** -fading, estimates, size.var() / len(size), width)


def warp_block(scale: Scale, knots: np.ndarray, roughness: Roughness, width: float) -> Block:
    """The same in every role. The engine begins with room to make the column Gaussian."""
    choices = roughness.choices(1 / np.arange(1, len(knots) + 1), width)
    needed = roughness.margin * np.abs(
        Warped(scale.standard, Mixture(1), 0.0, 0.0, knots).straightening(scale.ordinary_sample)
    )
    resolved = np.sqrt(_VISIBLE * 5 / scale.count)  # the log slopes' coefficients have a variance of about 5 / rows
    return Block.of_widths("warp", choices, np.maximum(needed.clip(choices[-1], choices.max(0)), resolved))
