"""The last step of a search among columns of known reliability.

A noisy column ties all its effects into one unit, which a search over parent sets cannot do. So the search ran on the
corrected copula, which factorises. Its graphs are now fitted as they are, and weighed again.
"""

from dataclasses import replace

import numpy as np

from bayescausal.errors import GraphError, LimitError
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.units import Unit
from bayescausal.inference.scorer import Scorer
from bayescausal.priors.districts import MOST_BY_ROW
from bayescausal.search.weighing import Temper, Weighing, weigh_listed
from bayescausal.specs.assembly import units_of

_MOST_UNITS = 60  # with a true value in them
_ENOUGH = 0.5  # of the search's posterior, for the graphs that are fitted to stand for the rest


def with_true_values(scorer: Scorer, found: Weighing, temper: Temper) -> Weighing:
    if not any(column.reliability for column in scorer.table.columns):
        return found
    kept, layered = dict[int, Graph](), set[Unit]()
    for rank in range(len(found.graphs)):
        try:
            own = {unit for unit in units_of(found.graph(rank), scorer.table) if unit.is_layered}
        except GraphError:  # a loop runs through a noisy column's effects
            continue
        if len(layered | own) <= _MOST_UNITS and all(len(unit.layers()[1]) <= MOST_BY_ROW for unit in own):
            kept[rank], layered = found.graph(rank), layered | own
    if not kept:
        raise LimitError(
            f"The likely graphs tie together more than {MOST_BY_ROW} columns that have a reliability, or run a loop "
            "through their effects. Give fewer reliabilities, or leave out cycles."
        )
    ranks = list(kept)
    log_priors = np.log(found.shares[ranks]) - found.log_supports[ranks]
    weighed = weigh_listed(scorer, {str(rank): graph for rank, graph in kept.items()}, log_priors, temper)
    assert found.diagnostics
    is_complete = found.diagnostics.complete and found.shares[ranks].sum() > _ENOUGH
    return replace(
        weighed,
        names=[str(rank + 1) for rank in range(len(ranks))],
        probabilities=weighed.probabilities * found.probabilities.sum(),
        diagnostics=replace(found.diagnostics, complete=bool(is_complete)),
    )
