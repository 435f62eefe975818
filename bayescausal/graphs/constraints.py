"""Knowledge as arrays by column position, for the search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayescausal.errors import GraphError

type Pair = tuple[str, str]


class Statements(Protocol):
    """What `constrain` reads of a Knowledge."""

    certain_edges: tuple[Pair, ...]
    impossible_edges: tuple[Pair, ...]
    required_paths: tuple[Pair, ...]
    barred_paths: tuple[Pair, ...]
    unconfounded: tuple[Pair, ...]
    exogenous: tuple[str, ...]
    sinks: tuple[str, ...]
    tier_of: dict[str, int]
    edge_probabilities: dict[Pair, float]


@dataclass(frozen=True, eq=False)
class Constraints:
    """Arrays are (p, p) and indexed [cause, effect].

    A graph obeys the knowledge exactly when it obeys all of these. The two lists of paths hold only what the arrays
    cannot enforce, so both are empty whenever the knowledge can be checked one edge at a time.
    """

    allowed: np.ndarray
    required: np.ndarray
    edge_probability: np.ndarray  # NaN where unstated; 0 and 1 are also in `allowed` and `required`
    may_confound: np.ndarray
    required_paths: tuple[tuple[int, int], ...]
    forbidden_paths: tuple[tuple[int, int], ...]


def constrain(knowledge: Statements, names: Sequence[str], cycles: bool) -> Constraints:
    at = {name: position for position, name in enumerate(names)}
    itself = np.eye(len(names), dtype=bool)

    def matrix(pairs: Sequence[Pair]) -> np.ndarray:
        marked = np.zeros_like(itself)
        marked[[at[cause] for cause, _ in pairs], [at[effect] for _, effect in pairs]] = True
        return marked

    tier = np.full(len(names), np.nan)
    for name, number in knowledge.tier_of.items():
        tier[at[name]] = number
    required, path = matrix(knowledge.certain_edges), matrix(knowledge.required_paths)
    no_path = matrix(knowledge.barred_paths) | (tier[:, None] > tier)
    exogenous = [at[name] for name in knowledge.exogenous]

    # An edge i -> j completes a barred path from a to b if a is known to reach i, and j to reach b.
    reached_from = closure(required | path).T
    barred = no_path if cycles else no_path | itself
    allowed = ~(_chain(_chain(reached_from, barred), reached_from) | matrix(knowledge.impossible_edges) | itself)
    allowed[:, exogenous] = False
    allowed[[at[name] for name in knowledge.sinks]] = False
    possible = closure(allowed)
    for cause, effect in knowledge.required_paths:
        if not possible[at[cause], at[effect]]:
            raise GraphError(
                f"The knowledge contradicts itself: it requires a path from {cause!r} to {effect!r}, but rules out "
                "every chain of edges between them. Drop that path, or allow an edge."
            )

    probability = np.full(itself.shape, np.nan)
    for (cause, effect), value in knowledge.edge_probabilities.items():
        if value > 0 and not allowed[at[cause], at[effect]]:
            raise GraphError(
                f"The knowledge contradicts itself: the edge from {cause!r} to {effect!r} has probability {value:g}, "
                "but the other statements rule it out. Drop its probability, or allow the edge."
            )
        probability[at[cause], at[effect]] = value

    unconfounded = matrix(knowledge.unconfounded)
    unconfounded[exogenous] = True
    may_confound = ~(unconfounded | unconfounded.T | itself)
    return Constraints(
        allowed, required, probability, may_confound, _pairs(path & ~closure(required)), _pairs(no_path & possible)
    )


def _chain(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.astype(np.float32) @ second.astype(np.float32) > 0


def closure(edges: np.ndarray) -> np.ndarray:
    """Whether a path of zero or more edges leads from each variable to each other."""
    reach = edges | np.eye(len(edges), dtype=bool)
    while ((further := _chain(reach, reach)) != reach).any():
        reach = further
    return reach


def _pairs(marked: np.ndarray) -> tuple[tuple[int, int], ...]:
    return tuple((cause, effect) for cause, effect in np.argwhere(marked).tolist())
