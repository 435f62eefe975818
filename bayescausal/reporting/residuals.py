"""The residuals that the plots show."""

import numpy as np
import pandas as pd

from bayescausal.inference.residuals import residual_ranks
from bayescausal.mechanisms.forms import forms_of
from bayescausal.posterior.checks.sample import observed, some_rows, units_in
from bayescausal.posterior.structure import Structure

_MOST_ROWS = 1000


def residuals(posterior: Structure) -> pd.DataFrame:
    """Ranks under the likeliest graph, indexed by place in the table. A cell that was set or is missing has none."""
    rows, weighing, rng = posterior.rows, posterior.weighing, np.random.default_rng(posterior.call.seed)
    chosen = some_rows(rows, _MOST_ROWS, rng)
    ranks = np.empty((len(chosen), len(posterior.variables)))
    for unit in units_in(posterior):
        index, theta = weighing.scores[unit].best
        for member, values in residual_ranks(forms_of(rows, weighing.units[unit])[index], theta, chosen, rng).items():
            ranks[:, member] = values
    ranks[rows.was_set[chosen] | ~observed(rows, chosen)[:, : ranks.shape[1]]] = np.nan
    return pd.DataFrame(ranks, rows.source[chosen], list(posterior.variables))
