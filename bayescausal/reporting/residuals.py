"""The residuals that the plots show."""

import numpy as np
import pandas as pd

from bayescausal.checks.residuals import residual_ranks
from bayescausal.posterior.posterior import Posterior

_MOST_ROWS = 1000


def residuals(posterior: Posterior) -> pd.DataFrame:
    """Ranks under the likeliest graph, indexed by place in the table. A cell that was set or is missing has none."""
    rows, weighing, rng = posterior.models.rows, posterior.weighing, np.random.default_rng(posterior.call.seed)
    chosen = rows.sample(_MOST_ROWS, rng)
    ranks = np.empty((len(chosen), len(posterior.variables)))
    graph = [weighing.units[unit] for unit in weighing.units_in()]
    for unit in weighing.units_in():
        index, theta = weighing.scores[unit].best
        spec = posterior.models[weighing.units[unit]][index]
        for member, values in residual_ranks(spec, theta, rows, chosen, rng, graph).items():
            ranks[:, member] = values
    ranks[rows.was_set[chosen] | ~rows.was_observed(chosen)[:, : ranks.shape[1]]] = np.nan
    return pd.DataFrame(ranks, rows.source[chosen], list(posterior.variables))
