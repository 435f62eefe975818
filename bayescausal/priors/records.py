"""How a column was written down. The choices and their weights are the same whatever role it has in a graph."""

import numpy as np

from bayescausal.priors import defaults
from bayescausal.priors.node import Node
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.bounded import Bounded
from bayescausal.specs.responses.continuous import Continuous
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.responses.noises import Mixture
from bayescausal.specs.spec import Record


def has_tails(response: Response) -> bool:
    """Whether the probability beyond a limit has a formula that the engine can use."""
    return isinstance(response, Continuous) and type(response.noise) is Mixture


def records(node: Node, response: Response) -> dict[Record, float]:
    column, ends = node.scale.column, node.scale.sample[[0, -1]]
    if column.kind == "count" and ends[0] == 0:
        return {"plain": 1 - defaults.ZERO_INFLATION_WEIGHT, "inflated": defaults.ZERO_INFLATION_WEIGHT}
    if column.atom is None:
        return {"plain": 1.0}
    if column.atom in ends and has_tails(response) and not column.is_censored:
        return {"inflated": 1 - defaults.CLIPPING_WEIGHT, "clipped": defaults.CLIPPING_WEIGHT}
    return {"inflated": 1.0}


def recorded(node: Node, response: Response, record: Record) -> Response:
    column = node.scale.column
    if isinstance(response, Continuous) and record == "clipped":
        low, high = (column.atom, None) if column.atom == node.scale.sample[0] else (None, column.atom)
        return Bounded(response, low, high, clips=True)
    if isinstance(response, Continuous) and column.is_censored and has_tails(response):
        # A measured value can equal a limit, and an imputed one lies beyond it.
        low, high = (None if np.isnan(limit) else float(limit) for limit in column.markers(np.array([-1, 1])))
        response = Bounded(response, low, high, clips=False)
    return Inflated(response, column.atom or 0.0, column.kind == "count") if record == "inflated" else response
