"""Evidence and draws for the forms whose nodes are laid for each row.

Their hidden variables are pinned down by second moments, or by the prior, so one start is enough.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.inference.fitting import NEGLIGIBLE, REACH, generator
from bayescausal.inference.modes import RIDGED_LAPLACE_ERROR, ROUGH_ERROR, Peak, climb, refitted, rough_log_mass
from bayescausal.inference.nodes import RowNodes
from bayescausal.inference.proposal import log_sum_exp
from bayescausal.inference.score import Effort, Score, SpecScore
from bayescausal.inference.starts import Guess, first_guess, from_paths
from bayescausal.inference.target import Target
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

_LAYINGS = 5
_SETTLED = 0.01  # nats a row that a climb may gain, for the nodes still to suit its end


def approximated_by_row(specs: Sequence[Spec], unit: Unit, rows: Rows, seed: int) -> Score:
    scores: list[SpecScore] = []
    for spec in specs:
        log_weight, rng = np.log(spec.weight), generator(spec, seed, 0)
        hopeless = max((each.log_weight + each.log_evidence for each in scores), default=-np.inf)
        hopeless -= 2 * NEGLIGIBLE + log_weight
        target = Target.of(spec.completed, rows)
        guess = first_guess(target)
        nodes, peak = _settled(target, guess, from_paths(target, guess, unit), hopeless, rng)
        value, theta, covariance = peak
        if (rough := rough_log_mass(value, covariance)) < hopeless or value == -np.inf:
            scores.append(SpecScore(log_weight, rough, ROUGH_ERROR, (spec.from_normal(theta),)))
            continue
        _, modes, symmetry = refitted(nodes.target, guess, [peak], REACH[Effort.LAPLACE])
        theta = spec.from_normal(modes[0].theta)
        shortfall, error = nodes.shortfall(theta, rng)
        log_evidence = log_sum_exp(np.array([mode.log_evidence for mode in modes])) + symmetry.log_copies + shortfall
        scores.append(
            SpecScore(log_weight, float(log_evidence), float(np.hypot(RIDGED_LAPLACE_ERROR, error)), (theta,))
        )
    return Score(tuple(scores))


def _settled(
    target: Target, guess: Guess, theta: np.ndarray, hopeless: float, rng: np.random.Generator
) -> tuple[RowNodes, Peak]:
    """Climb, and lay the nodes again, until they suit the peak."""
    nodes = RowNodes.around(target, theta, rng)
    for turn in range(_LAYINGS):
        nodes = (nodes.matched(theta) if turn else nodes).scattered(rng)
        before = nodes.target.at(theta)
        peak = climb(nodes.target, guess, theta[None], hopeless if turn else -np.inf)[0]
        theta, guess = target.spec.from_normal(peak[1]), replace(guess, covariance=peak[2])
        if peak[0] - before < _SETTLED * len(target.rows) or peak[0] == -np.inf:
            break
    return nodes, peak
