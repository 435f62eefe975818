"""Learn from the moves that the engine has scored which changes disappoint, so as not to try them in every guise."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bayescausal.graphs.units import Unit

_CHANGE_SD, _NOISE_SD = 8.0, 5.0  # of a surprise in the log evidence
_BENEFIT_OF_DOUBT = 0.5  # standard deviations
_MEMORY = 500

Fact = tuple[str, int, int]
Changes = frozenset[tuple[Fact, bool]]  # and whether it comes to hold


def changes_between(old: Sequence[Unit], new: Sequence[Unit]) -> Changes:
    before, after = _facts(old), _facts(new)
    return frozenset((fact, fact in after) for fact in before ^ after)


def _facts(units: Sequence[Unit]) -> set[Fact]:
    facts: set[Fact] = set()
    for unit in units:
        facts.update(("edge", u, v) for v, parents in zip(unit.members, unit.parents, strict=True) for u in parents)
        facts.update(("hidden", a, b) for children in unit.hidden for a, b in combinations(children, 2))
        facts.update(("joined", v, v) for v in unit.members if len(unit.members) > 1)
    return facts


def expected_surprises(tried: Sequence[Changes], surprises: Sequence[float], untried: Sequence[Changes]) -> np.ndarray:
    """Ridge regression of surprise on the changes that a move makes. Only a clear disappointment counts."""
    tried, surprises = tried[-_MEMORY:], surprises[-_MEMORY:]
    place = {change: k for k, change in enumerate(sorted(set().union(*tried)))}

    def indicators(moves: Sequence[Changes]) -> np.ndarray:
        matrix = np.zeros((len(moves), len(place)))
        for row, changes in zip(matrix, moves, strict=True):
            row[[place[change] for change in changes if change in place]] = 1
        return matrix

    known, asked = indicators(tried), indicators(untried)
    covariance = np.linalg.inv(known.T @ known / _NOISE_SD**2 + np.eye(len(place)) / _CHANGE_SD**2)
    mean = asked @ (covariance @ (known.T @ np.array(surprises))) / _NOISE_SD**2
    sizes = np.array([len(changes) for changes in untried])
    variance = (asked @ covariance * asked).sum(1) + (sizes - asked.sum(1)) * _CHANGE_SD**2 + _NOISE_SD**2
    # Lone changes are few, and they are what tells the lessons apart.
    is_lone = np.array([sum(kind != "joined" for (kind, *_), _ in changes) == 1 for changes in untried], bool)
    return np.minimum(0, mean + _BENEFIT_OF_DOUBT * np.sqrt(variance)) * ~is_lone
