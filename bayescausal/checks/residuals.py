"""What a fitted form leaves unexplained."""

from collections.abc import Iterable

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.graphs.walks import reachable
from bayescausal.inference.hidden_values import drawn_values
from bayescausal.specs.evaluator import observed, predict
from bayescausal.specs.marginal import conditional_ranks
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec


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

    A district's members are also conditioned on those before them, or on one draw of the hidden values where nodes
    are laid for each row. So if the form is right, all ranks are independent and uniform. They mean nothing where the
    member was set by intervention.
    """
    inputs, order = rows.inputs_at(chosen), member_order(spec, graph)
    if spec.causes and not spec.by_row:
        ranks = conditional_ranks(spec, theta, [observed(spec, theta, m, inputs) for m in order], rng)
        return {spec.members[m]: own for m, own in zip(order, ranks, strict=True)}
    hidden, found = [next(drawn_values(spec, theta[None], rows, rng))[chosen]] if spec.causes else [], {}
    for equation, m in ((spec.equations[m], m) for m in order):
        predictors, shape = predict(spec, theta, m, inputs, hidden)
        predictors = np.broadcast_to(predictors, (len(chosen), predictors.shape[-1]))
        own = np.random.default_rng(int(rng.integers(2**32)))
        found[equation.position] = equation.response.rank(own, inputs.values[equation.position], predictors, shape)
    return found
