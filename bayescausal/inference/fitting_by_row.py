"""Evidence and draws for the forms whose nodes are laid for each row.

Their hidden variables are pinned down by second moments, or by the prior, so one start is enough.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.inference.fitting import NEGLIGIBLE, REACH, is_finer, unfitted
from bayescausal.inference.modes import (
    MOST_DIRECT,
    RIDGED_LAPLACE_ERROR,
    ROUGH_ERROR,
    Peak,
    climb,
    laplace,
    refitted,
    rough_log_mass,
)
from bayescausal.inference.nodes import RowNodes
from bayescausal.inference.score import Effort, Score, SpecScore
from bayescausal.inference.starts import Guess, first_guess, from_paths
from bayescausal.inference.target import Target
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

_LAYINGS = 5
_SETTLED = 0.01  # nats a row that a climb may gain, for the nodes still to suit its end


def approximated_by_row(specs: Sequence[Spec], unit: Unit, rows: Rows, seed: int, earlier: Score | None) -> Score:
    """A glance leaves out the graded forms, which are the dearest. Given a glance, it adds them.

    All forms scatter their nodes alike, so that rivals share some of their error.
    """
    scores = list(earlier.specs) if earlier else list(map(unfitted, specs))
    for index, spec in enumerate(specs):
        if not scores[index].modes and (earlier or not is_finer(spec, specs[0])):
            best = max(each.log_weight + each.log_evidence for each in scores)
            hopeless = best - 2 * NEGLIGIBLE - scores[index].log_weight
            scores[index] = _fit(Target.of(spec.completed, rows), unit, hopeless, np.random.default_rng(seed))
    return Score(tuple(scores))


def _fit(target: Target, unit: Unit, hopeless: float, rng: np.random.Generator) -> SpecScore:
    spec, guess, log_weight = target.spec, first_guess(target), np.log(target.spec.weight)
    nodes, peak = _settled(target, guess, from_paths(target, guess, unit), hopeless, rng)
    value, theta, covariance = peak
    if (rough := rough_log_mass(value, covariance)) < hopeless or value == -np.inf:
        return SpecScore(log_weight, rough, ROUGH_ERROR, (spec.from_normal(theta),))
    _, (mode,), symmetry = refitted(nodes.target, guess, [peak], REACH[Effort.LAPLACE])
    shortfall, error = nodes.shortfall(theta := spec.from_normal(mode.theta), rng)
    log_evidence = mode.log_evidence + symmetry.log_copies + shortfall
    return SpecScore(log_weight, float(log_evidence), float(np.hypot(RIDGED_LAPLACE_ERROR, error)), (theta,))


def _settled(
    target: Target, guess: Guess, theta: np.ndarray, hopeless: float, rng: np.random.Generator
) -> tuple[RowNodes, Peak]:
    """Climb, and lay the nodes again, until they suit the peak."""
    nodes = RowNodes.around(target, theta, rng)
    for turn in range(_LAYINGS):
        nodes = (nodes.matched(theta).refined(theta, rng) if turn else nodes).scattered(rng)
        before = nodes.target.at(theta)
        if len(target.spec.members) > MOST_DIRECT:  # without the curvature, the steps would grow with the members too
            root = laplace(nodes.target, target.spec.to_normal(theta), guess.covariance).root
            guess = replace(guess, covariance=root @ root.T)
        peak = climb(nodes.target, guess, theta[None], hopeless if turn else -np.inf)[0]
        theta, guess = target.spec.from_normal(peak[1]), replace(guess, covariance=peak[2])
        if peak[0] - before < _SETTLED * len(target.rows) or peak[0] == -np.inf:
            break
    return nodes, peak
