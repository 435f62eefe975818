"""Posterior predictive checks: do tables drawn from the fitted graph look like the real one?"""

from itertools import combinations

import numpy as np
from scipy.special import ndtr

from bayescausal.checks.alarms import in_words, judge
from bayescausal.checks.result import Finding
from bayescausal.data.table import record_name
from bayescausal.graphs.formats.text import quote
from bayescausal.queries.abduction import complete
from bayescausal.queries.draws import Draws
from bayescausal.queries.hidden import Unfolded
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import every_row
from bayescausal.search.opened import is_layered

_CELLS, _FEWEST_ROWS, _MOST_ROWS = 4000, 150, 1000
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def predictive_check(draws: Draws) -> Finding:
    """Compares the share of each variable below five cuts, and the correlation of each pair's bins."""
    rows, share = draws.models.rows, draws.models.table.independent_share
    rng, names = np.random.default_rng(draws.weighing.seed), [quote(name) for name in rows.table.names]
    chosen = rows.sample(min(max(_CELLS // len(names), _FEWEST_ROWS), _MOST_ROWS), rng)
    replicas = replicate(draws, chosen, rng)
    bins, tests = np.empty((1 + len(draws), len(names), len(chosen)), np.float32), {}
    for j, name in enumerate(names):
        real = rows.values[chosen, j]
        cuts = _cuts(real)
        bins[:, j] = np.searchsorted(cuts, np.vstack([real, replicas[j]]))
        if len(cuts):
            # The arcsine makes a share's distribution more nearly normal.
            shares = np.arcsin(np.sqrt([(bins[:, j] <= k).mean(1) for k in range(len(cuts))]))
            tests[f"the distribution of {name}"] = len(cuts) * float(_p_values(share, shares.T).min())
    bins -= bins.mean(-1, keepdims=True)
    bins /= np.linalg.norm(bins, axis=-1, keepdims=True) + 1e-3
    pairs = _p_values(share, np.arctanh(0.99 * bins @ bins.mT))
    for i, j in combinations(range(len(names)), 2):
        tests[f"the correlation of {names[i]} with {names[j]}"] = float(pairs[i, j])
    if culprits := judge(tests)[1]:
        return Finding("posterior predictive", "doubt", f"Tables drawn from the fit miss {in_words(culprits)}.")
    return Finding("posterior predictive", "ok", "Tables drawn from the fit have the data's spreads and correlations.")


def _cuts(values: np.ndarray) -> np.ndarray:
    """Halfway between observed values, so that rounding does not matter."""
    distinct = np.unique(values)
    halfway = (distinct[1:] + distinct[:-1]) / 2
    above = np.searchsorted(halfway, np.quantile(values, _QUANTILES, method="lower"))
    return halfway[np.unique(np.minimum(above, len(halfway) - 1))] if len(halfway) else halfway


def _p_values(share: float, statistics: np.ndarray) -> np.ndarray:
    """Of the first along the first axis, among the others. `share` is what a row is worth."""
    real, drawn = statistics[0], statistics[1:]
    distance = np.abs(real - drawn.mean(0)) / (drawn.std(0) + 1e-3)
    return 2 * ndtr(-distance * np.sqrt(share))


def replicate(draws: Draws, chosen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(variables, draws, rows), all drawn anew. A row keeps its past, its group and what was set in it."""
    rows, paths = draws.models.rows, Paths(Unfolded(draws) if is_layered(draws.weighing) else draws)
    cases = every_row(paths.rows).take(paths.rows.places[rows.source[chosen]])
    cases.values[: paths.size][~cases.was_set] = np.nan
    # Only the record of a column that has effects is drawn apart from its true value.
    has_record = {j for unit in draws.units[0] for j in draws.weighing.units[unit].true_values}
    seen = [
        paths.table.position(record_name(name)) if j in has_record else j for j, name in enumerate(rows.table.names)
    ]
    drawn = complete(paths, np.arange(len(draws)), cases, rng).values[seen]
    return np.broadcast_to(drawn, (len(seen), len(draws), len(chosen)))
