"""From many tests to one result."""

from collections.abc import Iterable, Mapping

from bayescausal.posterior.checks.result import Result

# How often data that fits may give each result, over all the tests of one check.
DOUBT, FAILED = 0.01, 0.0005
_NAMED = 3


def judge(p_values: Mapping[str, float]) -> tuple[Result, list[str]]:
    """The result, with Bonferroni's correction, and the tests that led to it, worst first."""
    if not p_values:
        return "not applicable", []
    worst = sorted(p_values, key=p_values.__getitem__)
    for result, level in (("failed", FAILED), ("doubt", DOUBT)):
        if culprits := [name for name in worst if p_values[name] < level / len(p_values)]:
            return result, culprits  # type: ignore[return-value]
    return "ok", []


def in_words(items: Iterable[str]) -> str:
    names = list(items)
    *first, last = [*names[:_NAMED], f"{len(names) - _NAMED} more"] if len(names) > _NAMED else names
    return f"{', '.join(first)} and {last}" if first else last
