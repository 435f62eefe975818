"""CCD and the MaxSAT search, given true d-separations from an independent test by moralisation."""

from itertools import combinations, permutations

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.classical.ccd import cyclic_class
from bayescausal.classical.problem import Problem
from bayescausal.classical.sat import best_class
from bayescausal.graphs.equivalence.classes import markov_equivalent, pag
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge

TWO_CAUSES_OF_A_LOOP = Graph("a -> x -> y -> x; b -> y", cycles=True)


def problem_for(graph, cycles):
    return Problem(graph.nodes, None, False, Knowledge().on(graph.nodes, cycles=cycles), 0.05, cycles, 10, 0)


def oracle(graph):
    full = graph.to_networkx()

    def independent(a, b, given):
        a, b, *given = (graph.nodes[node] for node in (a, b, *given))
        ancestral = {a, b, *given}.union(*(nx.ancestors(full, node) for node in (a, b, *given)))
        moral = nx.moral_graph(full.subgraph(ancestral))
        moral.remove_nodes_from(given)
        return not nx.has_path(moral, a, b)

    return independent


def solve(graph, cycles, wrong=()):
    independent = oracle(graph)
    return best_class(problem_for(graph, cycles), lambda *test: 1 if independent(*test) == (test in wrong) else -1)


def assert_describes(found, graph):
    for a, ends in found.marks().items():
        for b, mark in ends.items():
            assert mark == "o" or (mark == "-") == (b in graph.ancestors(a))
    assert found.listed and all(markov_equivalent(member, graph) for member in found.members())


@st.composite
def graphs(draw, names, *, cycles, hidden=0):
    order = draw(st.permutations(names))
    pairs = list(permutations(order, 2) if cycles else combinations(order, 2))
    edges = draw(st.sets(st.sampled_from(pairs), min_size=3, max_size=len(names) + 2))
    confounded = draw(st.sets(st.sampled_from(pairs), max_size=hidden))
    return Graph(nodes=list(names), edges=edges, hidden=confounded, cycles=cycles)


@pytest.mark.parametrize("search", [lambda g: cyclic_class(problem_for(g, True), oracle(g)), lambda g: solve(g, True)])
def test_both_equivalent_loops_are_found(search):
    found = search(TWO_CAUSES_OF_A_LOOP)
    assert str(found) == "a -> x; a -> y; b -> x; b -> y; x --- y"
    assert {TWO_CAUSES_OF_A_LOOP, Graph("a -> y -> x -> y; b -> x", cycles=True)} == set(found.members())


@settings(derandomize=True, deadline=None, max_examples=30)
@given(graphs("abcdef", cycles=True))
def test_ccd_finds_the_class_of_a_cyclic_graph(graph):
    assert_describes(cyclic_class(problem_for(graph, True), oracle(graph)), graph)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(graphs("abcde", cycles=False, hidden=2))
def test_sat_agrees_with_the_orientation_rules(graph):
    found = solve(graph, False)
    assert found == pag(graph)
    assert_describes(found, graph)
    assert len(found.members()[0].hidden) <= len(graph.hidden)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(graphs("abcde", cycles=True))
def test_sat_finds_the_class_of_a_cyclic_graph(graph):
    found = solve(graph, True)
    assert_describes(found, graph)
    for member in found.members():
        assert not any(member.directed_path(child, child) for children in member.hidden for child in children)


def test_sat_outvotes_a_wrong_test():
    graph = Graph("a -> c; b -> c; c -> d", nodes=list("abcd"))
    assert solve(graph, False, wrong=[(0, 2, (1,))]) == pag(graph)


def test_loops_are_proposed_only_when_allowed():
    graph = TWO_CAUSES_OF_A_LOOP
    for found in cyclic_class(problem_for(graph, False), oracle(graph)), solve(graph, False):
        assert found.listed and not any(member.is_cyclic for member in found.members())
