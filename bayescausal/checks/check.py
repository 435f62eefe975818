"""All the checks of one posterior."""

from numbers import Integral

from bayescausal.checks.loo import cross_validate
from bayescausal.checks.path_model import fit_indices
from bayescausal.checks.predictive import predictive_check
from bayescausal.checks.priors import prior_sensitivity, rivals
from bayescausal.checks.result import Check
from bayescausal.checks.sample import MOST_FITTED_ROWS, Fitted
from bayescausal.checks.stability import stability
from bayescausal.checks.verdict import deciding_findings, verdict
from bayescausal.errors import InputError
from bayescausal.inference.executors import one_blas_thread
from bayescausal.posterior.structure import Structure

MOST_RESAMPLES, MOST_LOO_ROWS = 1000, 100_000


def check(posterior: Structure, *, bootstrap: int = 0, loo_rows: int | None = None) -> Check:
    """`bootstrap` repeats the whole analysis on that many resamples. `loo_rows` fixes how many rows LOO scores."""
    _check_range("bootstrap", bootstrap, 0, MOST_RESAMPLES)
    if loo_rows is not None:
        _check_range("loo_rows", loo_rows, 10, MOST_LOO_ROWS)
    with one_blas_thread():
        *fit, computation = deciding_findings(posterior)
        fitted = Fitted(posterior, rivals(posterior), max(MOST_FITTED_ROWS, loo_rows or 0))
        predictive, priors = predictive_check(posterior, fitted), prior_sensitivity(posterior, fitted)
        validation, loo = cross_validate(posterior, fitted, loo_rows)
        covariances, indices = fit_indices(posterior)
    steadiness, links = stability(posterior, bootstrap)
    findings = (*fit, predictive, validation, covariances, priors, steadiness, computation)
    return Check(verdict(posterior), findings, loo, indices, links)


def _check_range(name: str, value: int, least: int, most: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= value <= most:
        raise InputError(f"{name}={value!r} is not usable. Give a whole number from {least} to {most:,}.")
