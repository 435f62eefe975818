"""How far evidence may be trusted: the powers to which it is raised before it becomes probability.

Where the best graph leaves M nats of a variable unexplained, a rival could gain or lose that much by flaws that have
nothing to do with causation. So that variable's evidence from shapes counts in units that grow with M: 1 / (1 + M / c).
"""

from collections.abc import Sequence

import numpy as np

from bayescausal.checks.misfit import unexplained
from bayescausal.checks.missing_links import missing_links
from bayescausal.graphs.units import Unit
from bayescausal.inference.score import Effort
from bayescausal.inference.scorer import Scorer
from bayescausal.search.support import fineness
from bayescausal.search.weighing import Tempering

_FALSE_ALARM = 0.01
# The unexplained log likelihood that halves the evidence. An error's shape may be roughly right without harm,
# but dependence on a cause is the very thing that tells one graph from another.
_DEPENDENCE_NATS, _SHAPE_NATS = 2.0, 20.0
_FEWEST_ROWS = 50  # however bad the fit, the data count for this many rows
_SLIGHT = 0.8  # a factor above this is within the noise of the tests


def tempering_for(scorer: Scorer, best: Sequence[Unit], listed: bool) -> Tempering:
    """`listed` says that the user chose the candidates, so that even the best may lack a link."""
    rows = scorer.models.rows
    fitted = scorer.models, best, scorer.score(best, Effort.LAPLACE), scorer.seed
    misfits, links = unexplained(*fitted), missing_links(*fitted) if listed else {}
    count, false_alarm, doubt = rows.total, _FALSE_ALARM / len(misfits), np.zeros(len(rows.names))
    for (member, _), link in links.items():
        doubt[member] += link.excess(_FALSE_ALARM / len(links)) / _DEPENDENCE_NATS
    for member, misfit in misfits.items():
        dependence, shape = misfit.dependence.excess(false_alarm), misfit.shape.excess(false_alarm)
        doubt[member] += (dependence / _DEPENDENCE_NATS + shape / _SHAPE_NATS) * count / max(misfit.rows, 1)
    fit = np.maximum(1 / (1 + doubt), _FEWEST_ROWS / count)
    by_column = fineness(scorer.models).tolist(), np.where(fit < _SLIGHT, fit, 1.0).tolist()
    return Tempering(rows.table.independent_share, float(rows.observed_share.min()), 1.0, *by_column)
