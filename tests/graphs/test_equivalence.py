"""Classes against brute force: every small graph, grouped by networkx's d-separations."""

from collections import defaultdict
from itertools import combinations, product

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.errors import GraphError, InputError, LimitError
from bayescausal.graphs.equivalence.classes import MarkedGraph, markov_equivalent, pag, pattern
from bayescausal.graphs.graph import Graph


def separations(graph):
    dag = graph.to_networkx()
    names = sorted(graph.nodes)
    return frozenset(
        (a, b, given)
        for a, b in combinations(names, 2)
        if not (dag.has_edge(a, b) or dag.has_edge(b, a) or b in graph.spouses(a))
        for size in range(len(names) - 1)
        for given in combinations([name for name in names if name not in (a, b)], size)
        if nx.is_d_separator(dag, {a}, {b}, set(given))
    )


def is_ancestral(graph):
    return not graph.is_cyclic and not any(graph.ancestors(n) & graph.spouses(n) for n in graph.nodes)


def orientations(nodes, pairs, symbols):
    for choice in product(symbols, repeat=len(pairs)):
        text = "; ".join(f"{a} {symbol} {b}" for (a, b), symbol in zip(pairs, choice, strict=True) if symbol)
        graph = Graph(text or None, nodes=list(nodes), cycles=True)
        if is_ancestral(graph):
            yield graph


def classes(symbols):
    """The maximal ancestral graphs on four variables, by class."""
    found = defaultdict(set)
    for graph in orientations("abcd", list(combinations("abcd", 2)), symbols):
        separated = separations(graph)
        if len({fact[:2] for fact in separated}) + len(graph.edges) + len(graph.hidden) == 6:
            found[separated].add(graph)
    return list(found.values())


def agreed_marks(graphs, undecided):
    seen = defaultdict(set)
    for graph in graphs:
        for a, b in graph.edges:
            seen[a, b].add(">")
            seen[b, a].add("-")
        for a, b in graph.hidden:
            seen[a, b].add(">")
            seen[b, a].add(">")
    return {pair: marks.pop() if len(marks) == 1 else undecided for pair, marks in seen.items()}


def flat_marks(marked):
    return {(a, b): mark for a, ends in marked.marks().items() for b, mark in ends.items()}


@pytest.mark.parametrize(
    ("summarise", "symbols", "undecided", "count"),
    [(pattern, ["", "->", "<-"], "-", 185), (pag, ["", "->", "<-", "<->"], "o", 248)],
)
def test_every_class_on_four_variables(summarise, symbols, undecided, count):
    groups = classes(symbols)
    summaries = set()
    for graphs in groups:
        (summary,) = {summarise(graph) for graph in graphs}
        assert flat_marks(summary) == agreed_marks(graphs, undecided)
        members = summary.members()
        assert set(members) == graphs and len(members) == len(graphs)
        summaries.add(summary)
    assert len(summaries) == len(groups) == count


@st.composite
def graphs(draw, size, kinds):
    names = draw(st.permutations("abcdefgh"[:size]))
    links = {pair: draw(st.sampled_from(kinds)) for pair in combinations(names, 2)}
    return Graph(
        nodes=sorted(names),
        edges=[pair for pair, kind in links.items() if "edge" in kind],
        hidden=[pair for pair, kind in links.items() if "hidden" in kind],
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(graphs(6, ["", "", "", "", "", "edge", "edge", "hidden", "edge hidden"]))
def test_members_of_a_pag_keep_the_separations_and_vary_at_every_circle(graph):
    summary = pag(graph)
    members = summary.members(300)
    hidden = [len(member.hidden) for member in members]
    assert hidden == sorted(hidden)
    assert separations(members[0]) == separations(members[-1]) == separations(graph)
    if len(members) < 300:
        assert flat_marks(summary) == agreed_marks(members, "o")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(graphs(8, ["", "", "edge"]))
def test_a_dag_is_a_member_of_its_pattern(dag):
    members = pattern(dag).members()
    assert dag in members
    assert {pattern(member) for member in members} == {pattern(dag)}
    assert flat_marks(pattern(dag)) == agreed_marks(members, "-")


def test_a_discriminating_path_tells_two_graphs_apart():
    shared = "x -> q; q <-> b; q -> y; "
    assert ("b", "->", "y") in pag(shared + "b -> y").edges
    assert ("b", "<->", "y") in pag(shared + "b <-> y").edges
    assert not markov_equivalent(shared + "b -> y", shared + "b <-> y")


def test_a_large_class_gives_a_seeded_sample():
    summary = pattern(Graph(edges=list(combinations("abcdefghij", 2))))
    sample = summary.members(20, seed=1)
    assert len(set(sample)) == 20 and {pattern(member) for member in sample} == {summary}
    assert sample == summary.members(20, seed=1) != summary.members(20, seed=2)


def test_lagged_causes_orient_same_time_edges():
    assert str(pattern("a[-1] -> a; a -> b -> c")) == "a -> b; b -> c; a[-1] -> a"
    members = pattern("a[-1] -> a, b; a -> b").members()
    assert set(members) == {Graph("a[-1] -> a, b; a -> b"), Graph("a[-1] -> a, b; b -> a")}


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("a -> b -> c", "c -> b -> a", True),
        ("a -> b -> c", "a -> b <- c", False),
        ("a -> b", "a <-> b; c", True),
        ("(u) -> a, b, c", "a -> b, c; b -> c", True),
        ("z -> x -> y; x <-> y", "z -> x -> y", False),
        ("a -> x -> y -> x; b -> y", "a -> y -> x -> y; b -> x", True),
        ("a -> x -> y -> x; b -> y", "a, b -> x, y; x -> y", False),
        ("a -> b -> c -> a", "(u) -> a, b, c", True),
        ("a[-1] -> a; a <-> b", "a[-1] -> a; b -> a", True),
        ("a[-1] -> a; a <-> b", "a[-1] -> a; a -> b", False),
    ],
)
def test_markov_equivalent(a, b, expected):
    assert markov_equivalent(a, b) is markov_equivalent(b, a) is expected


@pytest.mark.parametrize("symbol", ["---", "->", "o-o", "o->"])
def test_marks_that_no_graph_has_still_give_acyclic_members(symbol):
    square = MarkedGraph(tuple("abcd"), frozenset((a, symbol, b) for a, b in ["ab", "bc", "cd", "da"]))
    for member in square.members():
        assert not member.is_cyclic
        assert {*map(frozenset, member.edges), *member.hidden} == set(map(frozenset, ["ab", "bc", "cd", "da"]))


def test_awkward_names_are_quoted():
    assert str(pattern(Graph(nodes=["z"], edges=[("a b", "c")]))) == f"{Graph(nodes=['a b'])} --- c; z"


def test_refusals_name_the_remedy():
    with pytest.raises(GraphError, match="Use pag"):
        pattern("a <-> b")
    with pytest.raises(GraphError, match="cycle"):
        pag("a -> b -> a")
    with pytest.raises(GraphError, match="lagged"):
        pag("a[-1] -> a")
    with pytest.raises(InputError, match="1 or more"):
        pattern("a -> b").members(0)
    with pytest.raises(LimitError, match="at most 12"):
        markov_equivalent("a -> b -> a", Graph(nodes=list("abcdefghijklm")))
