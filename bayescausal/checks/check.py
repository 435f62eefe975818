"""All the checks of one posterior."""

from collections.abc import Callable
from numbers import Integral

from bayescausal.checks.loo import cross_validate
from bayescausal.checks.path_model import fit_indices
from bayescausal.checks.predictive import predictive_check
from bayescausal.checks.priors import prior_sensitivity, rivals
from bayescausal.checks.result import Check
from bayescausal.checks.sample import MOST_FITTED_ROWS, fitted_draws
from bayescausal.checks.stability import stability
from bayescausal.checks.verdict import deciding_findings, verdict
from bayescausal.data.table import Table
from bayescausal.errors import InputError
from bayescausal.inference.executors import one_blas_thread
from bayescausal.inference.models import Models
from bayescausal.search.weighing import Weighing

MOST_RESAMPLES, MOST_LOO_ROWS = 1000, 100_000


def check(
    models: Models, weighing: Weighing, again: Callable[[Table], Weighing] | None, bootstrap: int, loo_rows: int | None
) -> Check:
    """`again` repeats the whole analysis on another table. It is None where the graph was given."""
    _check_range("bootstrap", bootstrap, 0, MOST_RESAMPLES)
    if loo_rows is not None:
        _check_range("loo_rows", loo_rows, 10, MOST_LOO_ROWS)
    with one_blas_thread():
        *fit, computation = deciding_findings(models, weighing)
        fitted = fitted_draws(models, weighing, rivals(weighing), max(MOST_FITTED_ROWS, loo_rows or 0))
        predictive, priors = predictive_check(fitted[0]), prior_sensitivity(fitted)
        validation, loo = cross_validate(fitted[0], len(models.table.values), loo_rows)
        covariances, indices = fit_indices(models, weighing)
    steadiness, links = stability(models.table, weighing, again, bootstrap)
    findings = (*fit, predictive, validation, covariances, priors, steadiness, computation)
    return Check(verdict(models, weighing, alone=again is None), findings, loo, indices, links)


def _check_range(name: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= value <= most:
        raise InputError(f"{name}={value!r} is not usable. Give a whole number from {least} to {most:,}.")
