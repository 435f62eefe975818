"""What a fitted form leaves unexplained."""

from collections.abc import Iterable

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.graphs.walks import reachable
from bayescausal.inference.hidden_values import drawn_values
from bayescausal.specs.evaluator import draw_hidden, log_density, predict
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

_HIDDEN_DRAWS = 64


def member_order(spec: Spec, graph: Iterable[Unit] = ()) -> list[int]:
    """The places of a district's equations, each after those of its ancestors. A path may leave the district."""
    parents = {member: each for unit in graph for member, each in zip(unit.members, unit.all_parents, strict=True)}
    parents |= {member: tuple(each) for member, each in spec.all_parents.items()}
    depths = [len(reachable([member], lambda node: parents.get(node, ()))) for member in spec.members]
    return sorted(range(len(depths)), key=depths.__getitem__)


def residual_ranks(
    spec: Spec, theta: np.ndarray, rows: Rows, chosen: np.ndarray, rng: np.random.Generator, graph: Iterable[Unit] = ()
) -> dict[int, np.ndarray]:
    """Each member's rank within its predicted distribution, on the chosen rows, in `member_order`.

    A district's members are also conditioned on those before them, so if the form is right all ranks are
    independent and uniform. Many members would leave few of the prior's draws standing, so a form with nodes for each
    row has its hidden values drawn once from their posterior instead. Ranks mean nothing where the member was set by intervention.
    """
    inputs = rows.inputs_at(chosen)
    if spec.by_row:
        hidden = [next(drawn_values(spec, theta[None], rows, rng))[None, chosen]]
    else:
        hidden = draw_hidden(spec, theta, (_HIDDEN_DRAWS, len(chosen)), rng)
    ranks, log_weights = {}, np.zeros((len(hidden[0]) if hidden else 1, len(chosen)))
    for m in member_order(spec, graph):
        response, position = spec.equations[m].response, spec.members[m]
        predictors, shape = predict(spec, theta, m, inputs, hidden)
        predictors = np.broadcast_to(predictors, (*log_weights.shape, predictors.shape[-1]))
        jitter = int(rng.integers(2**32))  # the same spread over a jump for every hidden draw
        each = [response.rank(np.random.default_rng(jitter), inputs.values[position], row, shape) for row in predictors]
        weights = np.exp(log_weights - log_weights.max(0))
        ranks[position] = (weights * each).sum(0) / weights.sum(0)
        if len(log_weights) > 1 and len(ranks) < len(spec.members):
            log_weights += log_density(spec, theta, m, inputs, hidden)
    return ranks
