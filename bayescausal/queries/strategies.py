"""Whether a graph gives an effect by adjustment or by an instrument, and with which columns."""

from collections.abc import Iterable
from typing import NamedTuple

from bayescausal.graphs.criteria import backdoor_failure, instruments, optimal_backdoor_set
from bayescausal.queries.paths import Paths
from bayescausal.queries.question import Question


class Strategy(NamedTuple):
    adjustment: tuple[int, ...]
    instruments: tuple[int, ...] = ()


def strategy_of(paths: Paths, question: Question, rank: int) -> Strategy | None:
    graph, names = paths.weighing.graph(rank), paths.rows.names
    cause, outcome = names[question.cause], names[question.outcome]
    chosen_by = set(question.among) & set(graph.nodes) - {cause}

    def positions(listed: Iterable[str]) -> tuple[int, ...]:
        return tuple(sorted(map(names.index, listed)))

    if (adjustment := optimal_backdoor_set(graph, cause, outcome)) is not None:
        spoilt = chosen_by and backdoor_failure(graph, cause, outcome, {*adjustment, *chosen_by})
        return None if spoilt else Strategy(positions(adjustment))
    found = {} if graph.is_cyclic else instruments(graph, cause, outcome)
    given = next(iter(found.values()), None)
    if given is None or not chosen_by <= set(given):
        return None
    return Strategy(positions(given), positions(name for name in found if found[name] == given))
