"""Posterior predictive checks: do tables drawn from the fitted graph look like the real one?"""

from itertools import combinations

import numpy as np
from scipy.special import ndtr

from bayescausal.checks.alarms import in_words, judge
from bayescausal.checks.result import Finding
from bayescausal.checks.sample import DRAWS, Fitted, units_in
from bayescausal.graphs.formats.text import quote
from bayescausal.posterior.structure import Structure
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.assembly import causal_stages
from bayescausal.specs.terms import Inputs

_CELLS, _FEWEST_ROWS, _MOST_ROWS = 4000, 150, 1000
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def predictive_check(posterior: Structure, fitted: Fitted) -> Finding:
    """Compares the share of each variable below five cuts, and the correlation of each pair's bins."""
    rng, names = np.random.default_rng(posterior.call.seed), [quote(name) for name in posterior.variables]
    chosen = fitted.rows.sample(min(max(_CELLS // len(names), _FEWEST_ROWS), _MOST_ROWS), rng)
    replicas = replicate(posterior, fitted, chosen, rng)
    bins, tests = np.empty((1 + DRAWS, len(names), len(chosen)), np.float32), {}
    for j, name in enumerate(names):
        real = fitted.rows.values[chosen, j]
        cuts = _cuts(real)
        bins[:, j] = np.searchsorted(cuts, np.vstack([real, replicas[j]]))
        if len(cuts):
            # The arcsine makes a share's distribution more nearly normal.
            shares = np.arcsin(np.sqrt([(bins[:, j] <= k).mean(1) for k in range(len(cuts))]))
            tests[f"the distribution of {name}"] = len(cuts) * float(_p_values(posterior, shares.T).min())
    bins -= bins.mean(-1, keepdims=True)
    bins /= np.linalg.norm(bins, axis=-1, keepdims=True) + 1e-3
    pairs = _p_values(posterior, np.arctanh(0.99 * bins @ bins.mT))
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


def _p_values(posterior: Structure, statistics: np.ndarray) -> np.ndarray:
    """Of the first along the first axis, among the others."""
    real, drawn = statistics[0], statistics[1:]
    distance = np.abs(real - drawn.mean(0)) / (drawn.std(0) + 1e-3)
    return 2 * ndtr(-distance * np.sqrt(posterior.table.independent_share))


def replicate(posterior: Structure, fitted: Fitted, chosen: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """(draws, rows) of each variable, all drawn anew. A row keeps its past, its group and what was set in it."""
    rows, size = fitted.rows, len(posterior.variables)
    real, was_set = rows.inputs_at(chosen), rows.was_set[chosen]
    # A loop's members wait at their centres, where they add nothing to each other.
    drawn = [np.full((DRAWS, len(chosen)), rows.scales[j].centre) for j in range(size)]
    hidden = {
        unit: [
            part.form.draw_hidden(rng, part.theta[:, None], (len(part.indices), len(chosen)))
            for part in fitted.parts[unit]
        ]
        for unit in units_in(posterior)
    }
    for stage in causal_stages(posterior.graph()):
        unit = posterior.weighing.graphs[0, rows.names.index(stage[0])]
        for (_, form, indices, theta), causes in zip(fitted.parts[unit], hidden[unit], strict=True):
            members = [m for m, j in enumerate(form.members) if rows.names[j] in stage]
            parents = {j for m in members for j in form.equations[m].node.parents if j < size}
            inputs = Inputs({**real.values, **{j: drawn[j][indices] for j in parents}}, real.group, real.shifted)
            values = np.empty((len(indices), len(chosen), len(members)))
            for k, m in enumerate(members):
                predictors = form.predictors(NUMPY, theta[:, None], m, inputs, causes)
                predictors = np.broadcast_to(predictors, (*values.shape[:2], predictors.shape[-1]))
                fresh = form.equations[m].response.draw(rng, predictors, form.shape(NUMPY, theta[:, None], m, inputs))
                values[..., k] = np.where(was_set[:, form.members[m]], real.values[form.members[m]], fresh)
            if form.is_loop:
                patterns, which = np.unique(was_set[:, form.members], axis=0, return_inverse=True)
                for k, pattern in enumerate(patterns):
                    values[:, which == k] = form.equilibrium(theta[:, None], values[:, which == k], pattern)
            for k, m in enumerate(members):
                drawn[form.members[m]][indices] = values[..., k]
    return drawn
