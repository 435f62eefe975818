"""Which draws' graphs give an effect by adjustment or by an instrument, and with which columns."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bayescausal.graphs.criteria import backdoor_failure, instruments, optimal_backdoor_set
from bayescausal.queries.paths import Paths
from bayescausal.queries.question import Question

_MOST_STRATEGIES, _FEWEST_DRAWS = 6, 20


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


def strategies(paths: Paths, question: Question) -> Iterator[tuple[Strategy, np.ndarray]]:
    """The commonest strategies, each with its draws.

    A cause with no hidden cause is always identified by its parents, so its draws are grouped by those alone.
    """
    draws, cause = paths.draws, question.cause
    linked = np.flatnonzero(question.has_path(paths))
    units = draws.units[linked, cause]
    lone = paths.alone[linked, cause]
    _, group, sizes = np.unique(
        np.where(lone, -1 - units, draws.graphs[linked]), return_inverse=True, return_counts=True
    )
    found: dict[Strategy, list[np.ndarray]] = {}
    for number in np.argsort(-sizes, kind="stable")[: 2 * _MOST_STRATEGIES]:
        chosen = linked[group == number]
        if len(chosen) < _FEWEST_DRAWS or len(found) == _MOST_STRATEGIES:
            break
        if np.ptp(draws.graphs[chosen]) == 0:
            strategy = strategy_of(paths, question, int(draws.graphs[chosen[0]]))
        else:
            # The outcome's other causes add precision.
            helpful = (paths.parents(question.outcome)[chosen].mean(0) > 0.1) & ~paths.below([cause])[chosen].any(0)
            parents = paths.weighing.units[draws.units[chosen[0], cause]].parents[0]
            strategy = Strategy(tuple(sorted({*parents, *np.flatnonzero(helpful).tolist()})))
        if strategy:
            found.setdefault(strategy, []).append(chosen)
    return ((strategy, np.sort(np.concatenate(chosen))) for strategy, chosen in found.items())
