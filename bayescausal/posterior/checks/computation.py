"""The engine's own diagnostics."""

from bayescausal.posterior.checks.result import Finding
from bayescausal.posterior.structure import Structure

_CONTENDERS, _CONTENDING = 5, 0.1
_LOOSE = 2.0  # nats of standard error, after any caution


def convergence(posterior: Structure) -> Finding:
    name, weighing = "computation", posterior.weighing
    search, top = weighing.diagnostics, posterior.top(_CONTENDERS)
    error = top.standard_error[top.probability >= min(_CONTENDING, top.probability[0])].max()
    precision = f"The standard error of the leading log evidence is at most {error:.2f}."
    if search is None:
        unsettled = error * weighing.caution.power > _LOOSE and top.tied.any()
        return Finding(
            name, "doubt" if unsettled else "ok", precision + " That may change the ranking." * bool(unsettled)
        )
    if search.method == "exact":
        summed = f"The sum over graphs is exact, from {search.units_scored:,} fitted parts."
    else:
        summed = f"The {search.chains} chains agree on every edge to within {search.disagreement:.2f}."
    if not search.converged:
        detail = f"The {search.chains} chains differ by {search.disagreement:.2f} on an edge. Add knowledge, or use fewer columns."
        return Finding(name, "doubt", detail)
    if not search.complete:
        return Finding(name, "doubt", f"The search reached its budget with promising graphs untried. {summed}")
    return Finding(name, "ok", f"{summed} {precision}")
