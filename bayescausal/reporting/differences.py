"""A long graph in few words, by how it differs from the likeliest."""

from bayescausal.graphs.formats.text import arrows, lagged_name, listed, quote
from bayescausal.graphs.graph import Graph

LONGEST_TEXT = 70  # of a graph that is spelt out
_MOST_CHANGES = 4  # that are named and not just counted


def _statements(graph: Graph) -> set[str]:
    graph = graph.unfolded
    return {
        *map(arrows, graph.edges),
        *(f"{lagged_name(quote(cause), lag)} -> {quote(effect)}" for cause, effect, lag in graph.lagged),
        *(f"a hidden cause of {listed(sorted(children))}" for children in graph.hidden),
    }


def described(graph: Graph, first: Graph, longest: int = LONGEST_TEXT, most_changes: int = _MOST_CHANGES) -> str:
    statements, usual = _statements(graph), _statements(first)
    if len(str(graph)) <= longest:
        return str(graph) if statements else "no link"
    if graph == first:
        return f"the likeliest graph, with {_links(len(statements))}"
    own, others = graph.unfolded.edges, first.unfolded.edges
    turned = [(a, b) for a, b in others - own if (b, a) in own - others]
    changes = {
        "reverses": set(map(arrows, turned)),
        "adds": statements - usual - {arrows(edge[::-1]) for edge in turned},
        "drops": usual - statements - set(map(arrows, turned)),
    }
    is_few = sum(map(len, changes.values())) <= most_changes
    return "as the likeliest, but " + "; ".join(
        f"{verb} {', '.join(sorted(items)) if is_few else _links(len(items))}"
        for verb, items in changes.items()
        if items
    )


def _links(count: int) -> str:
    return f"{count} link{'s' * (count != 1)}"
