"""Leave-one-out cross-validation of the likeliest graph, by ArviZ."""

import warnings
from typing import Any

import numpy as np
import xarray as xr

from bayescausal.checks.likelihood import cost, log_likelihood
from bayescausal.checks.result import Finding
from bayescausal.checks.sample import DRAWS, Fitted, units_in
from bayescausal.posterior.structure import Structure

_DENSITIES, _FEWEST_ROWS, _MOST_ROWS = 17_000_000, 50, 2000
_UNRELIABLE_SHARE = 0.1


def cross_validate(posterior: Structure, fitted: Fitted, count: int | None) -> tuple[Finding, Any]:
    """On `count` random rows, or as many as are quick. A variable counts where it and its causes were observed."""
    from arviz_stats import loo

    rows, parts = fitted.rows, [part for unit in units_in(posterior) for part in fitted.parts[unit]]
    affordable = _DENSITIES // sum(cost(part.form) * len(part.indices) for part in parts)
    count = count or min(max(affordable, _FEWEST_ROWS), _MOST_ROWS)
    chosen = rows.sample(count, np.random.default_rng(posterior.call.seed))
    seen, total = rows.was_observed(chosen), np.zeros((DRAWS, len(chosen)))
    for part in parts:
        unit = posterior.weighing.units[part.unit]
        complete = np.flatnonzero(seen[:, [*unit.members, *(j for parents in unit.parents for j in parents)]].all(1))
        if len(complete):
            total[np.ix_(part.indices, complete)] += log_likelihood(part.form, part.theta, chosen[complete])
    kept = np.ptp(total, axis=0) > 0
    if kept.sum() < 2:
        return Finding("LOO", "not applicable", "Too few rows are complete."), None
    labels = {"row": rows.table.row_labels[rows.source[chosen[kept]]]}
    cells = xr.Dataset({"rows": (("chain", "draw", "row"), total[None, :, kept])}, labels)
    with warnings.catch_warnings(action="ignore"):  # the finding says the same
        result = loo(xr.DataTree.from_dict({"log_likelihood": cells}), pointwise=True, reff=1.0)
    unreliable, size = int((result.pareto_k > result.good_k).sum()), len(posterior.table.values)
    scope = f"{kept.sum():,} of the {size:,}" if kept.sum() < size else f"all {size:,}"
    detail = (
        f"The expected log predictive density of {scope} rows is {result.elpd:,.1f} (standard error {result.se:.1f})."
    )
    if unreliable > _UNRELIABLE_SHARE * kept.sum():
        detail += f" It is unreliable: {unreliable:,} rows each sway the fit (Pareto k above {result.good_k:.2f})."
        return Finding("LOO", "doubt", detail), result
    return Finding("LOO", "ok", detail), result
