"""From many tests to one result, and its wording."""

from collections.abc import Iterable, Mapping

from bayescausal.checks.result import Result
from bayescausal.data.table import Column
from bayescausal.graphs.formats.text import lagged_name, quote

# How often data that fits may give each result, over all the tests of one check.
DOUBT, FAILED = 0.01, 0.0005
_LEVELS: dict[Result, float] = {"failed": FAILED, "doubt": DOUBT}
_NAMED = 3


def judge(p_values: Mapping[str, float]) -> tuple[Result, list[str]]:
    """The result, with Bonferroni's correction, and the tests that led to it, worst first."""
    if not p_values:
        return "not applicable", []
    worst = sorted(p_values, key=p_values.__getitem__)
    for result, level in _LEVELS.items():
        if culprits := [name for name in worst if p_values[name] < level / len(p_values)]:
            return result, culprits
    return "ok", []


def quoted_columns(columns: Iterable[Column]) -> list[str]:
    """As a graph's text writes them."""
    return [lagged_name(quote(each.source), each.lag) if each.source else quote(each.name) for each in columns]


def in_words(items: Iterable[str]) -> str:
    names = list(items)
    *first, last = [*names[:_NAMED], f"{len(names) - _NAMED} more"] if len(names) > _NAMED else names
    return f"{', '.join(first)} and {last}" if first else last
