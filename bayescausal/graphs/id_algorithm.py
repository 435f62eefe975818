"""The complete identification algorithm, in its form by districts.

Write Q[S] for the distribution of the variables S when all others are set. The effect is a sum over a product of
Q[D], for the districts D of what still causes the outcomes once the causes are set. The data give Q of each district
of the whole graph, and two moves shrink a known Q: sum out what is not an ancestor of D, and split what is left into
districts. If both moves stall before D is reached, the set that remains is a hedge, and no formula exists.
"""

from collections.abc import Iterator, Set
from itertools import pairwise
from typing import NamedTuple

from bayescausal.errors import GraphError
from bayescausal.graphs.criteria import feedback
from bayescausal.graphs.formats.text import listed
from bayescausal.graphs.formula import Formula, Probability
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.separation import Names, disjoint_sets
from bayescausal.graphs.surgery import flatten
from bayescausal.graphs.walks import reachable


class _Derivation(NamedTuple):
    target: set[str]
    sets: list[set[str]]  # a district, its ancestors of the target, their district that holds the target, and so on


def id_failure(graph: Graph, causes: Names, outcomes: Names) -> str | None:
    """Why there is no formula for P(outcomes | do(causes)), or None if there is one. This does no algebra."""
    setting, asked = disjoint_sets(graph, causes, outcomes)
    for cause in graph.ordered(setting):
        if loop := feedback(graph, cause):
            return loop
    flat = flatten(graph)
    for target, sets in _derivations(flat, setting, asked):
        if (hedge := sets[-1]) != target:
            ties = "hidden causes or feedback" if graph.is_cyclic else "hidden causes"
            return (
                f"{ties} tie together {listed(flat.ordered(hedge))}, so the influence of "
                f"{listed(flat.ordered(hedge & setting))} on {listed(flat.ordered(target))} "
                "cannot be told from confounding"
            )
    return None


def id_formula(graph: Graph, causes: Names, outcomes: Names) -> Formula:
    """P(outcomes | do(causes)) in observed probabilities. Any other variable left in it may take any value.

    >>> print(id_formula(Graph("z -> x, y; x -> y"), "x", "y"))
    sum_{z} [P(z) P(y | z, x)]
    """
    setting, asked = disjoint_sets(graph, causes, outcomes)
    if failure := id_failure(graph, setting, asked):
        raise GraphError(f"There is no formula: {failure}. Measure a common cause or a mediator, or experiment.")
    graph = flatten(graph)
    relevant = reachable(asked, graph.parents)
    order = [node for node in graph.topological_order() if node in relevant]
    formula, covered = Formula(), set[str]()
    for target, sets in _derivations(graph, setting, asked):
        factor = Formula(tuple(_conditional(graph, order[: i + 1]) for i, node in enumerate(order) if node in sets[0]))
        for move, (larger, smaller) in enumerate(pairwise(sets)):
            members = [node for node in order if node in larger]
            if move % 2:
                factor = _split(factor, members, smaller)
            else:
                factor = factor.summed(node for node in members if node not in smaller)
        formula *= factor
        covered |= target
    return formula.summed(node for node in order if node in covered - asked)


def _derivations(graph: Graph, causes: Set[str], outcomes: Set[str]) -> Iterator[_Derivation]:
    relevant = reachable(outcomes, graph.parents)
    left = reachable(outcomes, lambda node: graph.parents(node) - causes)
    for start in graph.ordered(left):
        if start in left:
            target = _district(graph, {start}, left)
            left -= target
            sets = [_district(graph, target, relevant)]
            while sets[-1] != target and (ancestors := _ancestors(graph, target, sets[-1])) != sets[-1]:
                sets += [ancestors, _district(graph, target, ancestors)]
            yield _Derivation(target, sets)


def _district(graph: Graph, starts: Set[str], within: Set[str]) -> set[str]:
    return reachable(starts, lambda node: graph.spouses(node) & within)


def _ancestors(graph: Graph, starts: Set[str], within: Set[str]) -> set[str]:
    return reachable(starts, lambda node: graph.parents(node) & within)


def _conditional(graph: Graph, order: list[str]) -> Probability:
    """The last node given the earlier ones, of which only its district and that district's parents matter."""
    district = _district(graph, {order[-1]}, set(order))
    needed = district.union(*map(graph.parents, district))
    return Probability((order[-1],), tuple(node for node in order[:-1] if node in needed))


def _split(factor: Formula, members: list[str], district: Set[str]) -> Formula:
    """Q[district] from Q[members]: the product of each of its nodes given the members before it."""
    result = Formula()
    for position, node in enumerate(members):
        if node in district:
            result *= factor.summed(members[position + 1 :]) / factor.summed(members[position:])
    return result
