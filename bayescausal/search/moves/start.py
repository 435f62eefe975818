"""The sparsest graph that the knowledge allows, from which the search sets out."""

from itertools import pairwise

import numpy as np

from bayescausal.errors import LimitError
from bayescausal.graphs.units import Unit
from bayescausal.graphs.walks import reachable, shortest_path
from bayescausal.search.moves.edits import Edge, Patch
from bayescausal.search.prior import GraphPrior
from bayescausal.search.sums.blocks import WIDEST


def sparsest(prior: GraphPrior, paths: np.ndarray, cycles: bool) -> tuple[Unit, ...]:
    """The required edges, and a short way for each required path. The chains mend any path that is still wrong.

    `paths` has rows of cause, effect and whether a path is wanted.
    """
    edges = {(cause, effect) for cause, effect in np.argwhere(prior.required).tolist()}
    barred = paths[paths[:, 2] == 0, :2].tolist()
    for cause, effect in paths[paths[:, 2] == 1, :2].tolist():
        if effect not in _descendants(edges, cause):
            route = _route(prior, edges, cause, effect, cycles)
            if route and _is_sound(edges | route, barred, cycles):
                edges |= route
    units = Patch(tuple(range(prior.variables)), frozenset(edges)).units() or ()
    if (widest := max(len(unit.members) for unit in units)) > WIDEST:
        raise LimitError(
            f"The knowledge requires a feedback loop of {widest} variables, and the search's limit is {WIDEST}. "
            "Require fewer edges, or give the whole graph to bc.fit."
        )
    return units


def _descendants(edges: set[Edge], v: int) -> set[int]:
    return reachable([v], lambda cause: [effect for source, effect in edges if source == cause])


def _is_sound(edges: set[Edge], barred: list[list[int]], cycles: bool) -> bool:
    closing = [] if cycles else [[effect, cause] for cause, effect in edges]
    return not any(effect in _descendants(edges, cause) for cause, effect in barred + closing)


def _route(prior: GraphPrior, edges: set[Edge], cause: int, effect: int, cycles: bool) -> set[Edge]:
    def steps(v: int) -> list[int]:
        allowed = np.flatnonzero(prior.log_odds[v] > -np.inf).tolist()
        return [w for w in allowed if cycles or v not in _descendants(edges, w)]

    path = shortest_path(cause, effect.__eq__, steps) or []
    return set(pairwise(path))
