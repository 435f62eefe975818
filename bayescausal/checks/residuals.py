"""What a fitted form leaves unexplained."""

from collections.abc import Iterable

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.graphs.walks import reachable
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.spec import Form

_HIDDEN_DRAWS = 64


def member_order(form: Form, graph: Iterable[Unit] = ()) -> list[int]:
    """The places of a district's equations, each after those of its ancestors. A path may leave the district."""
    parents = {member: each for unit in graph for member, each in zip(unit.members, unit.parents, strict=True)}
    parents |= {equation.node.position: equation.node.parents for equation in form.equations}
    depths = [len(reachable([member], lambda node: parents.get(node, ()))) for member in form.members]
    return sorted(range(len(depths)), key=depths.__getitem__)


def residual_ranks(
    form: Form, theta: np.ndarray, chosen: np.ndarray, rng: np.random.Generator, graph: Iterable[Unit] = ()
) -> dict[int, np.ndarray]:
    """Each member's rank within its predicted distribution, on the chosen rows of `form.rows`, in `member_order`.

    A district's members are also conditioned on those before them, so if the form is right all ranks are
    independent and uniform. They mean nothing where the member was set by intervention.
    """
    rows = form.rows
    inputs = rows.inputs_at(chosen)
    hidden = form.draw_hidden(rng, theta, (_HIDDEN_DRAWS, len(chosen)))
    ranks, log_weights = {}, np.zeros((_HIDDEN_DRAWS if hidden else 1, len(chosen)))
    for m in member_order(form, graph):
        response, position = form.equations[m].response, form.members[m]
        predictors, shape = form.predictors(NUMPY, theta, m, inputs, hidden), form.shape(NUMPY, theta, m, inputs)
        predictors = np.broadcast_to(predictors, (*log_weights.shape, predictors.shape[-1]))
        jitter = int(rng.integers(2**32))  # the same spread over a jump for every hidden draw
        each = [response.rank(np.random.default_rng(jitter), inputs.values[position], row, shape) for row in predictors]
        weights = np.exp(log_weights - log_weights.max(0))
        ranks[position] = (weights * each).sum(0) / weights.sum(0)
        if hidden and len(ranks) < len(form.members):
            log_weights += ~rows.was_set[chosen, position] * response.log_density(
                NUMPY, inputs.values[position], predictors, shape
            )
    return ranks
