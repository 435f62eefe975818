"""Leave-one-out cross-validation of the likeliest graph, by ArviZ."""

import warnings
from typing import Any

import numpy as np
import xarray as xr

from bayescausal.checks.result import Finding
from bayescausal.checks.sample import all_parts
from bayescausal.queries.draws import Draws
from bayescausal.queries.likelihood import joint_log_likelihoods, scored_rows
from bayescausal.specs.evaluator import row_cost

_DENSITIES, _FEWEST_ROWS, _MOST_ROWS = 17_000_000, 50, 2000
_UNRELIABLE_SHARE = 0.1


def cross_validate(draws: Draws, size: int, count: int | None) -> tuple[Finding, Any]:
    """On `count` random rows of the table's `size`, or as many as are quick."""
    from arviz_stats import loo

    rows, parts = draws.models.rows, all_parts(draws)
    affordable = _DENSITIES // sum(row_cost(part.spec) * len(part.indices) for part in parts)
    count = count or min(max(affordable, _FEWEST_ROWS), _MOST_ROWS)
    chosen = rows.sample(count, np.random.default_rng(draws.weighing.seed))
    chosen = chosen[scored_rows(parts, rows, chosen)]
    if len(chosen) < 2:
        return Finding("LOO", "not applicable", "Too few rows are complete."), None
    total, labels = joint_log_likelihoods(parts, len(draws), rows, chosen), rows.table.row_labels[rows.source[chosen]]
    cells = xr.Dataset({"rows": (("chain", "draw", "row"), total[None])}, {"row": labels})
    with warnings.catch_warnings(action="ignore"):  # the finding says the same
        result = loo(xr.DataTree.from_dict({"log_likelihood": cells}), pointwise=True, reff=1.0)
    unreliable = int((result.pareto_k > result.good_k).sum())
    scope = f"{len(chosen):,} of the {size:,}" if len(chosen) < size else f"all {size:,}"
    detail = (
        f"The expected log predictive density of {scope} rows is {result.elpd:,.1f} (standard error {result.se:.1f})."
    )
    if unreliable > _UNRELIABLE_SHARE * len(chosen):
        detail += f" It is unreliable: {unreliable:,} rows each sway the fit (Pareto k above {result.good_k:.2f})."
        return Finding("LOO", "doubt", detail), result
    return Finding("LOO", "ok", detail), result
