"""Tests of the links that a graph leaves out.

Given its parents, a variable is independent of all that it does not cause. So its residual ranks should be unrelated
to each such column, once whatever the parents explain of that column is taken out.
"""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import orth

from bayescausal.checks.misfit import ChiSquare
from bayescausal.checks.residuals import residual_ranks
from bayescausal.graphs.units import Unit
from bayescausal.inference.models import Models
from bayescausal.inference.score import Score
from bayescausal.specs.assembly import graph_of

_MOST_ROWS, _SPARE_ROWS = 2000, 10
_COLUMN_DEGREE, _RESIDUAL_DEGREE = 3, 2
_LEAST_NEW = 1e-3  # of a feature's variance, beyond the parents


def missing_links(
    models: Models, units: Sequence[Unit], scores: Sequence[Score], seed: int
) -> dict[tuple[int, int], ChiSquare]:
    """A test of each (variable, column) that the graph makes independent given the variable's parents."""
    rows, graph, rng = models.rows, graph_of(units, models.table.columns), np.random.default_rng(seed)
    chosen = rows.sample(_MOST_ROWS, rng)
    seen = rows.was_observed(chosen)
    features = np.stack([_features(values) for values in rows.values[chosen].T], 1)
    found: dict[tuple[int, int], ChiSquare] = {}
    for unit, score in zip(units, scores, strict=True):
        index, theta = score.best
        effects = set().union(*(graph.descendants(rows.names[member]) for member in unit.members))
        outside = [j for j, name in enumerate(rows.names) if name not in effects and j not in unit.members]
        given = {
            member: [j for j in parents if not (unit.is_loop and j in unit.members)]
            for member, parents in zip(unit.members, unit.parents, strict=True)
        }
        if all(set(outside) <= set(parents) for parents in given.values()):
            continue
        ranks = residual_ranks(models[unit][index], theta, rows, chosen, rng, units)
        for member, parents in given.items():
            others = [j for j in outside if j not in parents]
            tested = seen[:, models[unit][index].columns].all(1) & ~rows.was_set[chosen, member]
            if others and tested.sum() > _SPARE_ROWS + _COLUMN_DEGREE * len(parents):
                known = features[tested][:, [j for j in parents if j in outside]].reshape(tested.sum(), -1)
                candidates = (features * seen[..., None])[tested][:, others]
                value, freedom = _chi_squares(_features(ranks[member][tested]), known, candidates)
                tests = zip(others, value * rows.table.independent_share, freedom, strict=True)
                found |= {(member, j): ChiSquare(float(size), int(count)) for j, size, count in tests if count}
    return found


def _features(values: np.ndarray) -> np.ndarray:
    """Centred polynomials of mid-ranks."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    polynomials = legvander((2 * np.cumsum(counts) - counts)[place] / len(values) - 1, _COLUMN_DEGREE)[:, 1:]
    return polynomials - polynomials.mean(0)


def _chi_squares(residual: np.ndarray, known: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pillai's statistic and its degrees of freedom, for each column of `candidates` (rows, columns, features)."""
    size = len(residual)
    basis = orth(np.column_stack([np.ones(size), known]), 1e-8)
    residual = residual[:, :_RESIDUAL_DEGREE]
    residual = orth(residual - basis @ (basis.T @ residual), 1e-8)
    flat = candidates.reshape(size, -1)
    new = np.ascontiguousarray((flat - basis @ (basis.T @ flat)).T).reshape(*candidates.shape[1:], size)
    variances, directions = np.linalg.eigh(new @ new.mT)
    usable = variances > _LEAST_NEW * np.maximum(np.square(candidates).sum((0, 2)), 1)[:, None]
    squares = np.square(directions.mT @ (new @ residual)).sum(-1) / np.where(usable, variances, np.inf)
    return (size - basis.shape[1]) * squares.sum(-1), usable.sum(-1) * residual.shape[1]
