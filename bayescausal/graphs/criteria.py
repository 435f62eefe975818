"""Graphical criteria for the effect of one variable on another: back door, front door, instruments, Tian and Pearl."""

from collections.abc import Callable, Iterator, Set

from bayescausal.graphs.formats.text import arrows, listed, quote
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.separation import (
    Names,
    connected,
    disjoint_sets,
    minimal_separator,
    nearest_separator,
    open_path,
)
from bayescausal.graphs.surgery import flatten, unroll, without_edges
from bayescausal.graphs.walks import reachable


def minimal_backdoor_set(graph: Graph, cause: str, outcome: str) -> tuple[str, ...] | None:
    """A valid adjustment set with no spare member, or None if no set is valid.

    >>> minimal_backdoor_set(Graph("z -> x, y; x -> y; w -> y"), "x", "y")
    ('z',)
    """
    return _backdoor_set(graph, cause, outcome, minimal_separator)


def optimal_backdoor_set(graph: Graph, cause: str, outcome: str) -> tuple[str, ...] | None:
    """The valid set nearest the outcome, or None. Without hidden causes, it gives the least asymptotic variance.

    >>> optimal_backdoor_set(Graph("z -> x, y; x -> y; w -> y"), "x", "y")
    ('z', 'w')
    """
    return _backdoor_set(graph, cause, outcome, nearest_separator)


def backdoor_failure(graph: Graph, cause: str, outcome: str, adjustment: Names) -> str | None:
    """Why adjusting for these variables does not give the effect, or None if it does."""
    flat = flatten(graph)
    given = disjoint_sets(flat, cause, outcome, adjustment)[2]
    if loop := feedback(graph, cause):
        return loop
    backdoor_graph, on_path, barred = _backdoor_graph(flat, cause, outcome)
    for node in flat.ordered(given & barred):
        place = "lies on" if node in on_path else "is an effect of a variable on"
        return f"{quote(node)} {place} a causal path from {quote(cause)} to {quote(outcome)}"
    path = open_path(backdoor_graph, cause, outcome, given)
    return path and f"the path {path} is open{f' given {listed(flat.ordered(given))}' if given else ''}"


def frontdoor_set(graph: Graph, cause: str, outcome: str) -> tuple[str, ...] | None:
    """Mediators that meet the front-door criterion, or None if no set of mediators does."""
    disjoint_sets(graph, cause, outcome)
    if feedback(graph, cause):
        return None
    graph = flatten(graph)
    mediators = set(graph.descendants(cause) & graph.ancestors(outcome))
    mediators -= connected(without_edges(graph, {cause}), [cause], set())

    def confounded(chosen: set[str]) -> set[str]:
        return chosen & connected(without_edges(graph, chosen), [outcome], {cause})

    def intercepts(chosen: set[str]) -> bool:
        return bool(chosen) and outcome not in reachable([cause], lambda node: graph.children(node) - chosen)

    # Dropping a mediator only opens paths, so one that is confounded now is confounded in every smaller set.
    while intercepts(mediators) and (dropped := confounded(mediators)):
        mediators -= dropped
    if not intercepts(mediators):
        return None
    for node in reversed(graph.ordered(mediators)):
        if intercepts(fewer := mediators - {node}) and not confounded(fewer):
            mediators = fewer
    return graph.ordered(mediators)


def instruments(graph: Graph, cause: str, outcome: str) -> dict[str, tuple[str, ...]]:
    """Each instrument with the variables that it must be conditioned on, those that need the fewest first.

    Only ancestors of the instrument or the outcome are conditioned on. If there is any instrument, this finds one.

    >>> instruments(Graph("z -> x -> y; x <-> y; w -> z, y"), "x", "y")
    {'z': ('w',)}
    """
    return dict(sorted(find_instruments(graph, cause, outcome), key=lambda found: len(found[1])))


def find_instruments(graph: Graph, cause: str, outcome: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Instruments one at a time: variables tied to the cause, and to the outcome only through the cause.

    Those that need no conditioning come first, led by the cause's own parents.
    """
    disjoint_sets(graph, cause, outcome)
    graph = unroll(graph)
    cut = flatten(without_edges(graph, {cause}))
    allowed = set(graph.nodes) - reachable([cause, outcome], graph.children)
    unconditional = (connected(cut, [cause], set()) - connected(cut, [outcome], set())) & allowed
    for candidate in sorted(graph.ordered(unconditional), key=lambda node: node not in graph.parents(cause)):
        yield candidate, ()
    # A candidate with no ancestor in or beside this set is cut off from the cause, whichever ancestors are given.
    core = reachable([cause, outcome], cut.parents)
    joined = reachable(core.union(*map(cut.spouses, core)), cut.children)
    for candidate in graph.ordered(joined & allowed - unconditional):
        given = nearest_separator(cut, outcome, candidate, allowed)
        if given is not None and cause in connected(cut, [candidate], given):
            fewer = given & connected(cut, [candidate], given)
            yield candidate, graph.ordered(fewer if cause in connected(cut, [candidate], fewer) else given)


def meets_tian_pearl(graph: Graph, cause: str, outcome: str) -> bool:
    """Whether, among the outcome's ancestors, no chain of `<->` joins the cause to one of its children.

    This is enough for the effect to be identified, but not necessary.
    """
    disjoint_sets(graph, cause, outcome)
    if feedback(graph, cause):
        return False
    graph = flatten(graph)
    relevant = reachable([outcome], graph.parents)
    return reachable([cause], lambda node: graph.spouses(node) & relevant).isdisjoint(graph.children(cause))


def feedback(graph: Graph, cause: str) -> str | None:
    """The loop that the cause lies on, in words. Setting such a cause breaks the loop, which `flatten` cannot show."""
    loop = graph.directed_path(cause, cause) if graph.is_cyclic else None
    return f"{quote(cause)} lies on the feedback loop {arrows(loop)}" if loop else None


def _backdoor_set(
    graph: Graph, cause: str, outcome: str, separator: Callable[[Graph, str, str, Set[str]], set[str] | None]
) -> tuple[str, ...] | None:
    disjoint_sets(graph, cause, outcome)
    if feedback(graph, cause):
        return None
    backdoor_graph, _, barred = _backdoor_graph(flatten(graph), cause, outcome)
    found = separator(backdoor_graph, outcome, cause, set(backdoor_graph.nodes) - barred)
    return None if found is None else backdoor_graph.ordered(found)


def _backdoor_graph(graph: Graph, cause: str, outcome: str) -> tuple[Graph, Set[str], Set[str]]:
    """The graph without the first edge of each causal path, the nodes on those paths, and what they affect."""
    on_path = graph.descendants(cause) & reachable([outcome], graph.parents)
    return without_edges(graph, {cause}, on_path), on_path, reachable(on_path, graph.children)
