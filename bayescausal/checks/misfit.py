"""How much of the data's structure a fitted graph leaves unexplained.

If a variable's equation is right, its residual ranks are uniform and independent of its parents. Neyman's smooth
tests measure both: each term is the mean of a product of orthonormal polynomials of ranks, and half the sum of their
squares estimates the log likelihood that a better model would gain.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc, chdtri

from bayescausal.checks.residuals import residual_ranks
from bayescausal.graphs.units import Unit
from bayescausal.inference.models import Models
from bayescausal.inference.score import Score

_MOST_ROWS, _MOST_DISTRICT_ROWS = 20_000, 2000
_DEGREE, _SHAPE_DEGREE = 5, 10
_FALSE_ALARM = 0.01


@dataclass(frozen=True)
class ChiSquare:
    value: float
    freedom: int

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.freedom, self.value))

    def excess(self, false_alarm: float = _FALSE_ALARM) -> float:
        """Nats beyond what chance would reach that rarely."""
        return max(0.0, float(self.value - chdtri(self.freedom, false_alarm)) / 2) if self.freedom else 0.0


@dataclass(frozen=True)
class Misfit:
    dependence: ChiSquare  # of the residual ranks on the parents
    shape: ChiSquare  # of the residual ranks against the uniform
    rows: int  # that were tested


def unexplained(models: Models, units: Sequence[Unit], scores: Sequence[Score], seed: int) -> dict[int, Misfit]:
    """For each variable's position, under its unit's likeliest form and on a sample of the complete rows."""
    found, rows = {}, models.rows
    for unit, score in zip(units, scores, strict=True):
        rng = np.random.default_rng(seed)
        index, theta = score.best
        chosen = rows.sample(_MOST_DISTRICT_ROWS if unit.hidden else _MOST_ROWS, rng)
        complete = rows.was_observed(chosen)[:, models[unit][index].columns].all(1)
        chosen = chosen[complete] if complete.sum() >= 10 else chosen
        ranks = residual_ranks(models[unit][index], theta, rows, chosen, rng, units)
        for place, (member, own) in enumerate(ranks.items()):
            parents = unit.parents[unit.members.index(member)]
            # On a loop a parent is also an effect, so there the members' errors are tested against each other.
            others = {*parents, *list(ranks)[:place]}
            tested = ~rows.was_set[chosen, member]
            given = [
                (ranks[j] if unit.is_loop and j in ranks else rows.values[chosen, j])[tested]
                for j in sorted(others, key=rows.names.__getitem__)
            ]
            found[member] = _smooth_tests(own[tested], given, rows.table.independent_share)
    return found


def _polynomials(ranks: np.ndarray, degree: int) -> np.ndarray:
    return legvander(2 * ranks - 1, degree)[:, 1:] * np.sqrt(2 * np.arange(1, degree + 1) + 1)


def _rank_basis(values: np.ndarray) -> np.ndarray:
    """Orthonormal polynomials of a column's mid-ranks; fewer where it has few values."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[place] / len(values)
    return np.linalg.qr(legvander(2 * ranks - 1, min(_DEGREE, len(counts) - 1)))[0][:, 1:]


def _smooth_tests(ranks: np.ndarray, given: list[np.ndarray], share: float) -> Misfit:
    """`share` is what a row is worth."""
    if len(ranks) < 10:
        return Misfit(ChiSquare(0.0, 0), ChiSquare(0.0, 0), len(ranks))
    shape = ChiSquare(share * float((_polynomials(ranks, _SHAPE_DEGREE).sum(0) ** 2).sum() / len(ranks)), _SHAPE_DEGREE)
    own = _rank_basis(ranks) * np.sqrt(len(ranks))
    terms = np.concatenate([(_rank_basis(values).T @ own).ravel() for values in given] or [np.empty(0)])
    return Misfit(ChiSquare(share * float(terms @ terms), len(terms)), shape, len(ranks))
