"""All the checks of one posterior."""

from bayescausal.posterior.checks.computation import convergence
from bayescausal.posterior.checks.result import Check
from bayescausal.posterior.structure import Structure


def check(posterior: Structure, *, bootstrap: int = 0) -> Check:
    finding = convergence(posterior)
    return Check(finding.detail, (finding,))
