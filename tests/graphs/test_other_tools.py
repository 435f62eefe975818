"""Other tools' graphs and knowledge keep the meaning that those tools give them, or are refused by name."""

import networkx as nx
import numpy as np
import pandas as pd
import pydot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.errors import GraphError
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge

pytestmark = pytest.mark.filterwarnings("ignore:::pydot.dot_parser")

FORK = "u -> x; u -> y"


def through_networkx(text):
    return nx.nx_pydot.from_pydot(pydot.graph_from_dot_data(text)[0])


def fork(**marks):
    graph = nx.DiGraph([("u", "x"), ("u", "y")])
    graph.add_node("u", **marks)
    return graph


def edge(**marks):
    return nx.DiGraph([("a", "b", marks)])


def model(name, *bases, **attributes):
    return type(name, bases, attributes)()


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        *((f"dag {{ u [{mark}] {FORK} }}", "x <-> y") for mark in ("latent=1", "l", "u", 'unobserved="1"', "e,l")),
        ("dag { u [latent] u <-> a u -> b }", "a <-> b"),
        ("dag { x [exposure] y [outcome] z [adjusted] x <- z -> y }", "z -> x, y"),
        ("dag { a -> b [dir=back, style=invis] }", "a -> b"),
        ("dag { edge [latent] edge -> { a, b } subgraph -> a }", "a <-> b; subgraph -> a"),
        ("pdag { a -> b }", "a -> b"),
        ('digraph { "a" + "b" -> "long\\\nname" }', "ab -> longname"),
        (r'digraph { "C:\new" -> "q\"r" }', r"""'C:\\new' -> 'q"r'"""),
        ("digraph { <a> -> b; a -> t° [weight=1e-05] }", "a -> b, 't°'"),
        ("\ufeffstrict /* c */ digraph { a -> b [dir=both]; a -> b [dir=forward] }", "a -> b"),
        ("strict digraph { a -> b; a -> b [dir=both] }", "a <-> b"),
        ("digraph { a -> b; a -> b [dir=both] }", "a -> b; a <-> b"),
        ("digraph { a -> b [key=k]; a -> b [key=k, dir=back] }", "b -> a"),
        ("digraph { subgraph s { m }; z -> subgraph s { k } }", "z -> m, k"),
        (f"digraph {{ subgraph s {{ node [latent=true] }} x; y; subgraph s {{ u }} {FORK} }}", "x <-> y"),
        ('digraph { edge [dir=both]; a -> b; b -> c [dir=""]; a, b -> d [dir=back] }', "a <-> b -> c; d -> a, b"),
        ("graph { a -- b [dir=forward] }", "a -> b"),
    ],
)
def test_text_keeps_its_meaning(text, meaning):
    assert Graph(text) == Graph(meaning)


@pytest.mark.parametrize(
    ("body", "meaning"),
    [
        *((f"u [{mark}]; {FORK}", "x <-> y") for mark in ("latent=1", 'latent="True"', 'observed="no"', "observed=0")),
        *((f"u [{mark}]; {FORK}", FORK) for mark in ("latent=0", 'hidden="false"', 'observed="yes"', "selected=no")),
        ('a -> b [dir="both"]', "a <-> b"),
        ('a -> b [dir="back"]', "b -> a"),
        ('a -> b [dir=both, arrowhead="none"]', "b -> a"),
        ("a -> b [arrowhead=tee, arrowtail=odot]", "a -> b"),
        ('a -> b [style="dashed,invis"]', "a; b"),
        ("bend [style=invis]; spacer [style=invis]; a -> bend; bend -> b", "a -> b"),
        ('node [shape=box]; a -> b [time_lag="(0, 2)"]', "a -> b; a[-2] -> b"),
        ('a; p [variable="a", lag="1"]; p -> b', "a[-1] -> b"),
    ],
)
def test_attributes_mean_the_same_in_dot_and_through_networkx(body, meaning):
    text = f"digraph {{ {body} }}"
    assert Graph(text) == Graph(through_networkx(text)) == Graph(meaning)


@pytest.mark.parametrize(
    ("spec", "culprit"),
    [
        *((f"dag {{ k [{mark}] x -> k }}", "'k' is marked as selected") for mark in ("selected", "s", "l,selected=1")),
        ("mag { x -> y }", "is a mag"),
        ("PAG g { x -> y }", "is a pag"),
        ("dag { u [latent=0] }", "latent=0"),
        ("dag { a -> b, c -> d }", "commas"),
        ("dag { a:b -> c }", "double quotes"),
        ("dag { a @-> b [dir=forward] }", "no settled direction"),
        ("u [latent]; u -> x", "dag { }"),
        ("digraph { blood-pressure -> y }", "double quotes"),
        ("digraph { a -> b [dir=sideways] }", "sideways"),
        ("digraph { a -> b [dir=both, arrowtail=dot] }", "no settled direction"),
        ("digraph { p [variable=x, lag=1]; z -> p }", "into the past"),
        ("digraph { p [variable=x, lag=-1]; p -> y }", "lag='-1'"),
        pytest.param("digraph " + "{" * 60_000, "nested", id="deep"),
        (fork(selected=True), "selected"),
        (fork(latent="maybe"), "latent='maybe'"),
        (edge(dir='"none"'), "no settled direction"),
        (edge(dir="both", arrowtail='"odot"'), "no settled direction"),
        (edge(edge_type="o->"), "no settled direction"),
        (edge(type="undirected"), "no settled direction"),
        (edge(dir="both", lag=1), "into the past"),
        (model("PDAG", nx.DiGraph, undirected_edges={("a", "b")}), "'a' and 'b' has no settled direction"),
        (nx.DiGraph(lagged=[("a", "b", 0)]), "not a lagged edge"),
        (model("IGraph", is_directed=True), "type IGraph"),
    ],
)
def test_what_a_graph_cannot_hold_is_refused_by_name(spec, culprit):
    with pytest.raises(GraphError) as error:
        Graph(spec, cycles=True)
    assert culprit in str(error.value)


def test_a_default_whose_reach_networkx_forgot_is_refused():
    with pytest.raises(GraphError, match="Pass the DOT text"):
        Graph(through_networkx("digraph { a -> b; edge [dir=both]; c -> d }"))


def test_python_values_in_networkx():
    for marks in {"latent": True}, {"latent": np.True_}, {"observed": False}, {"roles": {"latents"}}:
        assert Graph(fork(**marks)) == Graph("x <-> y")
    assert Graph(fork(hidden="False", s=3, l=1)) == Graph(FORK)
    assert Graph(edge(time_lag=(1, 3))) == Graph("a[-1], a[-3] -> b")
    assert Graph(edge(type="inhibits", weight=0)) == Graph("a -> b")
    both = {"type": "bidirected"}
    admg = nx.MultiDiGraph([("a", "b", {"type": "directed"}), ("a", "b", both), ("b", "a", both)])
    assert Graph(admg) == Graph("a -> b; a <-> b")


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text("ab \\n[-1]é", min_size=1, max_size=3), min_size=3, max_size=3, unique=True))
def test_another_reader_sees_the_names_that_were_written(names):
    a, b, c = names
    graph = Graph(edges=[(a, b)], hidden=[(b, c)], lagged=[(c, a, 2)])
    assert Graph(through_networkx(graph.to_dot())) == graph


def test_a_column_named_like_a_lag_stays_apart_from_it():
    graph = Graph("'x[-1]' -> y; x[-1] -> z")
    assert Graph(graph.to_dot()) == Graph(graph.to_dagitty()) == graph


def test_a_table_is_read_by_the_names_of_its_axes():
    table = Graph("a -> b").to_adjacency()
    assert Graph(table.T) == Graph.from_lingam(table) == Graph.from_lingam(table.T) == Graph("a -> b")
    assert Graph.from_lingam(pd.DataFrame({"a": [1, 0], "b": [0, 0]}, index=["b", "a"])) == Graph("a -> b")


FORWARD = np.array([[0, 0], [0.7, 0]])


def test_each_lingam_model_is_read_its_own_way():
    lim = model("LiM", adjacency_matrix_=FORWARD.T)
    groups = model("MultiGroupDirectLiNGAM", adjacency_matrices_=[FORWARD, 2 * FORWARD])
    for fitted in lim, model("Mine", type(lim)), groups:
        assert Graph.from_lingam(fitted) == Graph("x0 -> x1")
    var = model("VARLiNGAM", adjacency_matrices_=[0 * FORWARD, FORWARD])
    assert Graph.from_lingam(model("Mine", type(var))) == Graph("x0[-1] -> x1")


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("LiNA", {"adjacency_matrix_": FORWARD}),
        ("MDLiNA", {"adjacency_matrix_": FORWARD}),
        ("VARMALiNGAM", {"adjacency_matrices_": ([FORWARD], [FORWARD])}),
        ("MultiGroupDirectLiNGAM", {"adjacency_matrix_": 0 * FORWARD, "adjacency_matrices_": [FORWARD, 0 * FORWARD]}),
        ("LongitudinalLiNGAM", {"adjacency_matrices_": np.zeros((3, 2, 2, 2))}),
    ],
)
def test_lingam_models_that_are_no_one_graph_are_refused(name, attributes):
    with pytest.raises(GraphError, match=name):
        Graph.from_lingam(model(name, **attributes))


def test_lingam_effects_that_were_not_estimated_are_refused():
    with pytest.raises(GraphError, match="lag 1 is NaN"):
        Graph.from_lingam(model("VARLiNGAM", adjacency_matrices_=[FORWARD, FORWARD * np.nan]))
    with pytest.raises(GraphError, match="in the order"):
        Graph.from_lingam(FORWARD, {"a", "b"})


@pytest.fixture
def tetrad(tmp_path):
    def read(lines):
        (tmp_path / "k.txt").write_text(lines.replace("|", "\n"), encoding="utf-8")
        return Knowledge.read(tmp_path / "k.txt")

    return read


@pytest.mark.parametrize(
    ("lines", "stated"),
    [
        (
            '/knowledge comma|addtemporal|0 blood pressure , "a, b"|1 c,d|requiredirect|blood pressure, c',
            {"tiers": [["blood pressure", "a, b"], ["c", "d"]], "required": [("blood pressure", "c")]},
        ),
        ("/knowledge|addtemporal|1- a|3 b", {"tiers": ["a", "b"], "forbidden": "a -> b"}),
        ("/knowledge|addtemporal|1- a|2|3 b", {"tiers": ["a", [], "b"], "forbidden": "a -> b"}),
        ("/knowledge|addtemporal|2 c|0- a|1 b", {"tiers": ["a", "b", "c"], "forbidden": "a -> c"}),
        ("// no header|addtemporal|1 a|2 b", {"tiers": ["a", "b"]}),
        (
            "/knowledge|addtemporal|1* a b|requiredirect|a b",
            {"tiers": [["a", "b"]], "required": "a -> b", "forbidden": "b -> a"},
        ),
        (
            "/knowledge|forbiddengroup|a b|b c|requiredgroup|c|d e",
            {"forbidden": "a -> b, c; b -> c", "required": "c -> d, e"},
        ),
        ("/knowledge|tierstructure by site|1* a b|2 c", {"forbidden": "c -> a, b; a -> b -> a"}),
        ("/knowledge|addtemporal||forbiddirect||requiredirect", {}),
    ],
)
def test_tetrad_knowledge_keeps_its_meaning(tetrad, lines, stated):
    assert tetrad(lines) == Knowledge(**stated)


@pytest.mark.parametrize(
    ("lines", "culprit"),
    [
        ("/knowledge|addtemporal|1 x*", r"wildcard in x\*"),
        ("/knowledge|addtemporal|1 a, b", "/knowledge comma"),
        ("/knowledge|addtemporal|1 a // before b", "comment"),
        ('/knowledge|addtemporal|1 "a b', "quote"),
        ("/knowledge|addtemporal|-1 a", "tier's number"),
        ("/knowledge tabs|addtemporal", "line 1"),
        ("/knowledge comma|forbiddirect|a b", "with a comma"),
        ("/knowledge|forbiddengroup|a b", "Add the effects"),
    ],
)
def test_tetrad_knowledge_is_refused_by_name(tetrad, lines, culprit):
    with pytest.raises(GraphError, match=culprit):
        tetrad(lines)
