"""The engine's own diagnostics."""

from bayescausal.checks.result import Finding
from bayescausal.search.ranking import ranking
from bayescausal.search.weighing import Weighing

_LEADERS, _LEADING = 5, 0.1
_LOOSE = 2.0  # nats of standard error, after any caution


def convergence(weighing: Weighing) -> Finding:
    """A doubt's first sentence goes into the verdict."""
    search, doubt = weighing.diagnostics, ""
    if search is None:
        top = ranking(weighing, _LEADERS)
        error = top.standard_error[top.probability >= min(_LEADING, top.probability[0])].max()
        detail = f"The standard error of the leading log evidence is at most {error:.2f}."
        if error * weighing.tempering.power > _LOOSE and top.tied.any():
            doubt = "The evidence is too imprecise to order the leading candidates. "
    else:
        detail = f"The sum over graphs is exact, from {search.units_scored:,} fitted parts."
        if search.method != "exact":
            detail = f"The {search.chains} chains agree on every edge to within {search.disagreement:.2f}."
        if not (search.converged and search.complete):
            fault = "reached its budget with promising graphs untried" if search.converged else "did not converge"
            doubt = f"The search {fault}. Add knowledge, or use fewer columns. "
    return Finding("computation", "doubt" if doubt else "ok", doubt + detail)
