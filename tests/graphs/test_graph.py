import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.errors import GraphError
from bayescausal.graphs.graph import Graph

AWKWARD = ["a", "u1", "(u1)", "node", "dag", "x y", 'q"', "it's", "a->b", "#", "p44/42", "é", "\\", "\\n", "{", "<b>"]
names = st.sampled_from(AWKWARD) | st.text(max_size=4)
quick = settings(derandomize=True, deadline=None, max_examples=100)


@st.composite
def graphs(draw):
    nodes = draw(st.lists(names, min_size=3, max_size=6, unique=True))
    node = st.sampled_from(nodes)
    return Graph(
        nodes=nodes,
        edges=draw(st.lists(st.lists(node, min_size=2, max_size=2, unique=True), max_size=7)),
        hidden=draw(st.lists(st.sets(node, min_size=2, max_size=3), max_size=2)),
        lagged=draw(st.lists(st.tuples(node, node, st.integers(1, 3)), max_size=2)),
        cycles=True,
    )


@quick
@given(graphs())
def test_every_form_reads_back(graph):
    for form in (str(graph), graph.to_dot(), graph.to_dagitty(), graph.to_networkx(), graph.to_adjacency()):
        assert Graph(form, cycles=True) == graph
    assert pickle.loads(pickle.dumps(graph)) == Graph(graph) == graph
    assert hash(graph.on(graph.nodes[::-1])) == hash(graph)


@quick
@given(graphs())
def test_relatives_agree_with_networkx(graph):
    directed, ties = nx.DiGraph(list(graph.edges)), nx.Graph(map(tuple, graph.confounded_pairs))
    directed.add_nodes_from(graph.nodes)
    ties.add_nodes_from(graph.nodes)
    assert graph.is_cyclic != nx.is_directed_acyclic_graph(directed)
    assert set(graph.districts()) == set(map(frozenset, nx.connected_components(ties)))
    for node in graph.nodes:
        assert graph.ancestors(node) == nx.ancestors(directed, node)
        assert graph.descendants(node) == nx.descendants(directed, node)
    if not graph.is_cyclic:
        assert graph.topological_order() == list(nx.lexicographical_topological_sort(directed, graph.nodes.index))


@quick
@given(st.sampled_from(["", "dag {", "digraph {"]), st.text("ab1 ,;\n-<>()[]{}=:\"'#\\", max_size=14))
def test_any_text_is_a_graph_or_a_graph_error(start, rest):
    try:
        graph = Graph(start + rest)
    except GraphError:
        return
    assert Graph(str(graph)) == graph


def test_text():
    graph = Graph("a, b -> c <- d  # note\n'e f' <-> a; b <- (u) -> c; (u) -> d\r\na[-2] -> a; g")
    assert graph.nodes == ("a", "b", "c", "d", "e f", "g")
    assert graph.edges == {("a", "c"), ("b", "c"), ("d", "c")}
    assert graph.hidden == {frozenset({"a", "e f"}), frozenset("bcd")}
    assert graph.lagged == {("a", "a", 2)}


def test_one_hidden_cause_differs_from_three():
    assert Graph("(u) -> a, b, c") != Graph("a <-> b <-> c <-> a")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a -> b\nb => c", "line 2:\n    b => c\n      ^"),
        ("a ->", "    a ->\n        ^"),
        ("blood pressure -> b", "quotes"),
        ("x[1] -> y", "x[-1]"),
        ("x -> y[-1]", "Only a cause"),
        ("(u) -> a", "two or more"),
        ("(u) -> a, b; u -> c", "both hidden and observed"),
        ("a -> (u)", "needs an effect"),
        ("z -> a -> b -> c -> a", "a -> b -> c -> a. Remove or reverse one of its edges, or pass cycles=True"),
        ("a -> a", "its own cause"),
        ("a <-> a", "different children"),
        ("pdag { a -- b }", "no settled direction"),
        ("digraph { a -> b", "closing bracket"),
    ],
)
def test_errors_show_the_fault(text, shown):
    with pytest.raises(GraphError) as error:
        Graph(text)
    assert shown in str(error.value)


@pytest.mark.parametrize(
    "arguments",
    [
        {"spec": 3},
        {"spec": nx.path_graph(2)},
        {"spec": pd.DataFrame({"a": [0, 0], "b": [1, 0]})},
        {"spec": pd.DataFrame({"a": [0, 0], "b": [np.nan, 0]}, index=["a", "b"])},
        {"edges": ("ab", "cd")},
        {"edges": [("a", "a")], "cycles": True},
        {"hidden": ["ab"]},
        {"lagged": [("a", "b", 0)]},
        {"nodes": "abc"},
    ],
)
def test_malformed_arguments(arguments):
    with pytest.raises(GraphError):
        Graph(**arguments)


def test_on_and_rename():
    graph = Graph("income -> health")
    assert graph.on(["age", "health", "income"]).nodes == ("age", "health", "income")
    assert graph.rename({"income": "health", "health": "income"}) == Graph("health -> income")
    with pytest.raises(GraphError, match="Did you mean 'Income'"):
        graph.on(["Income", "health"])
    with pytest.raises(GraphError, match="would be named"):
        graph.rename({"income": "health"})
    with pytest.raises(AttributeError):
        graph.edges = frozenset()


def test_dagitty_with_latent_paths():
    text = """dag {
    bb="-1,-1,1,1"
    "blood pressure" [outcome,pos="0.5,-0.25"]
    U [latent]
    drug [exposure]
    age -> U -> { drug "blood pressure" }
    drug <- site  site <-> age [pos="1,2"]
    }"""
    expected = 'age -> drug, "blood pressure"; drug <-> "blood pressure"; site -> drug; site <-> age'
    assert Graph(text) == Graph(expected)


def test_dot_with_styling():
    text = """// a study
    strict digraph "my graph" {
      rankdir=LR; node [shape=box]; /* layout */
      a [label=<<b>A</b>>]; u [observed="no"]
      subgraph cluster_0 { edge [dir=both]; a -> b }
      a:e -> c:w [label=-0.5]; d -> c [dir=back]; u -> {c; e}; a -> e [style=invis]
      b -> e [dir=both, arrowtail=none, arrowhead=normal]
    }"""
    assert Graph(text) == Graph("a <-> b; a -> c -> d; c <-> e; b -> e")


def test_adjacency_is_cause_by_effect_whatever_the_row_order():
    assert Graph(pd.DataFrame({"a": [0, 0], "b": [0, 0.7]}, index=["b", "a"])) == Graph("a -> b")
    assert Graph("a -> b").to_adjacency().loc["a", "b"] == 1


def test_lingam_is_effect_by_cause():
    class RCD:
        adjacency_matrix_ = np.array([[0, 0, 0], [-2.0, 0, np.nan], [0, np.nan, 0]])

    class VARLiNGAM:
        adjacency_matrices_ = np.array([[[0, 1], [0, 0]], [[0, 0], [0.5, 0]]])

    assert Graph.from_lingam(RCD(), ["a", "b", "c"]) == Graph("a -> b <-> c")
    assert Graph.from_lingam(RCD.adjacency_matrix_) == Graph("x0 -> x1 <-> x2")
    assert Graph.from_lingam(VARLiNGAM(), ["a", "b"]) == Graph("b -> a; a[-1] -> b")
    with pytest.raises(GraphError, match="3 variables"):
        Graph.from_lingam(RCD(), ["a", "b"])
    with pytest.raises(GraphError, match="square"):
        Graph.from_lingam(VARLiNGAM.adjacency_matrices_)
