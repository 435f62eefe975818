"""Named hidden variables in a graph."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import bayescausal as bc
from bayescausal.graphs.covariances import Covariances
from bayescausal.graphs.separation import is_separated

MOOD = "x -> (mood) -> q2, q1, y"


def random_graph(seed):
    """The text of a graph in which some nodes with two or more children are hidden, and the whole as a DiGraph."""
    rng = np.random.default_rng(seed)
    whole = nx.relabel_nodes(nx.DiGraph(np.triu(rng.random((7, 7)) < 0.4, 1)), lambda j: f"v{j}")
    hidden = {name for name in whole if whole.out_degree(name) > 1 and rng.random() < 0.6}
    term = {name: f"({name})" if name in hidden else name for name in whole}
    edges = [f"{term[a]} -> {term[b]}" for a, b in rng.permutation(list(whole.edges))]
    return "; ".join([*edges, *(name for name in whole if name not in hidden)]), whole


def test_a_hidden_variable_keeps_its_name_and_its_first_effect():
    graph = bc.Graph(MOOD)
    assert (graph.hidden_variables, graph.effects_of("mood")) == (("mood",), ("q2", "q1", "y"))
    assert bc.Graph(str(graph.on(["y", "q1", "q2", "x"]))).effects_of("mood") == ("q2", "q1", "y")
    assert graph.unfolded == bc.Graph("x -> mood -> q1, q2, y")
    assert graph.rename({"mood": "calm", "y": "z"}) == bc.Graph("x -> (calm) -> q1, q2, z")
    assert bc.Graph("(a) -> (b), p, q; (b) -> r, s").effects_of("a") == ("p", "q", "b")


def test_a_named_common_cause_means_what_it_did():
    assert bc.Graph("(u) -> a, b") == bc.Graph("(v) -> b, a") == bc.Graph("a <-> b")
    assert bc.Graph("(u) -> a, b").nodes == ("a", "b")
    assert bc.Graph("(u) -> a, b").on(["a", "b", "u"]) == bc.Graph("a <-> b; u")
    assert bc.Graph("dag { m [latent] x -> m -> y }") == bc.Graph("x -> y")


def test_graphs_that_look_alike_from_outside_differ():
    items = "(a) -> p, q; (b) -> r, s; "
    assert len({bc.Graph(items + link) for link in ("(a) -> (b)", "(b) -> (a)", "(a) <-> (b)", "")}) == 4
    assert bc.Graph(MOOD) != bc.Graph("x -> q1, q2, y; (mood) -> q1, q2, y")


@pytest.mark.parametrize("seed", range(20))
def test_separation_among_the_observed_is_that_of_the_whole_graph(seed):
    text, whole = random_graph(seed)
    graph = bc.Graph(text)
    for a, b in combinations(graph.nodes, 2):
        for given in ([], *([name] for name in graph.nodes if name not in (a, b))):
            assert is_separated(graph, a, b, given) == nx.is_d_separator(whole, a, b, set(given))


@pytest.mark.parametrize("seed", range(20))
def test_every_format_reads_back_the_names(seed):
    graph = bc.Graph(random_graph(seed)[0])
    for written in (str(graph), graph.to_dot(), graph.to_dagitty(), graph.to_networkx()):
        assert bc.Graph(written) == graph
        assert bc.Graph(written).unfolded == graph.unfolded


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x, y -> (m)", "needs an effect"),
        ("(m) -> q", "two or more children"),
        ("x -> (m) -> y -> x", "on a cycle"),
        ("x[-1] -> (m) -> y", "no lagged cause"),
        ("x -> (m) -> y; m -> z", "both hidden and observed"),
    ],
)
def test_a_malformed_hidden_variable_is_refused(text, cause):
    with pytest.raises(bc.GraphError, match=cause):
        bc.Graph(text, cycles=True)


@pytest.mark.parametrize(
    ("text", "reliable", "is_determined"),
    [
        ("(m) -> q1, q2, y", (), True),
        ("(m) -> q1, y", (), False),
        ("(m) -> q1, y", ("q1",), True),
        ("x -> (m) -> q1, y", (), True),  # x is an instrument
        ("x -> (m) -> q1, y; x -> y", (), False),
    ],
)
def test_covariances_determine_what_the_textbooks_say(text, reliable, is_determined):
    assert Covariances(bc.Graph(text), reliable).determine("m", "y") == is_determined


def test_two_correlated_factors_leave_eight_degrees_of_freedom():
    assert Covariances(bc.Graph("(a) -> p, q, r; (b) -> s, t, u; (a) <-> (b)")).free_parameters == 21 - 8


def test_simulation_passes_an_effect_through_a_hidden_variable():
    data = bc.simulate(MOOD, 20_000, coefficients={"x -> mood": 2, "mood -> y": 0.5})
    assert sorted(data) == ["q1", "q2", "x", "y"]
    assert data.cov().x.y == pytest.approx(1, abs=0.05)
