"""The residuals that the plots show."""

import numpy as np
import pandas as pd

from bayescausal.checks.residuals import residual_ranks
from bayescausal.checks.sample import units_in
from bayescausal.posterior.structure import Structure
from bayescausal.priors.forms import forms_of

_MOST_ROWS = 1000


def residuals(posterior: Structure) -> pd.DataFrame:
    """Ranks under the likeliest graph, indexed by place in the table. A cell that was set or is missing has none."""
    rows, weighing, rng = posterior.rows, posterior.weighing, np.random.default_rng(posterior.call.seed)
    chosen = rows.sample(_MOST_ROWS, rng)
    ranks = np.empty((len(chosen), len(posterior.variables)))
    graph = [weighing.units[unit] for unit in units_in(posterior)]
    for unit in units_in(posterior):
        index, theta = weighing.scores[unit].best
        form = forms_of(rows, weighing.units[unit])[index]
        for member, values in residual_ranks(form, theta, chosen, rng, graph).items():
            ranks[:, member] = values
    ranks[rows.was_set[chosen] | ~rows.was_observed(chosen)[:, : ranks.shape[1]]] = np.nan
    return pd.DataFrame(ranks, rows.source[chosen], list(posterior.variables))
