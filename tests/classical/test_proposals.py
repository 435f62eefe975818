"""Each search on data from a known graph, and what is done to its answer."""

import sys
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.classical.methods import METHODS
from bayescausal.classical.problem import Problem
from bayescausal.classical.propose import propose
from bayescausal.classical.repair import repaired
from bayescausal.data.prepare import prepare
from bayescausal.errors import DataError, InputError, LimitError
from bayescausal.graphs.equivalence.classes import pag, pattern
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge

# The columns are not in causal order, and their names would break a library that splits text.
Y_SHAPE = Graph("a -> 'c d' <- b; 'c d' -> 'é --> $'", nodes=["é --> $", "a", "c d", "b"])
CHAIN = Graph("a -> b -> c")


def linear_data(graph, rows=500, seed=1):
    full = graph.to_networkx()
    at = {name: position for position, name in enumerate(full)}
    slopes = np.zeros((len(at), len(at)))
    for cause, effect in full.edges:
        slopes[at[cause], at[effect]] = 0.8 if at[cause] < at[effect] else -0.7
    errors = np.random.default_rng(seed).exponential(size=(rows, len(at)))
    return pd.DataFrame(errors @ np.linalg.inv(np.eye(len(at)) - slopes), columns=list(at))[list(graph.nodes)]


def repair(graph, knowledge, cycles=False):
    return repaired(graph, Problem(graph.nodes, None, False, knowledge.on(graph.nodes), 0.05, cycles, 10, 0))


@pytest.mark.parametrize(
    ("method", "summarise"),
    [("pc", pattern), ("ges", pattern), ("fges", pattern), ("fci", pag), ("gfci", pag), ("sat", pag)]
    + [(method, pattern) for method in ("ica-lingam", "direct-lingam", "parce-lingam", "rcd")],
)
def test_each_method_silently_finds_a_known_graph(method, summarise, capfd):
    proposals = propose(linear_data(Y_SHAPE), [method])
    assert proposals[method] == Y_SHAPE
    assert proposals.outputs[method] == summarise(Y_SHAPE)
    assert capfd.readouterr() == ("", "")


def test_ccd_finds_a_known_graph():
    proposals = propose(linear_data(Y_SHAPE), "ccd")
    assert dict(proposals) == {"ccd": Y_SHAPE}
    assert proposals.outputs["ccd"].edges == {("a", "->", "c d"), ("b", "->", "c d"), ("c d", "--o", "é --> $")}


def test_cam_uv_finds_a_curved_edge_and_a_hidden_cause():
    u, a, *errors = np.random.default_rng(1).uniform(-1, 1, (5, 500))
    data = pd.DataFrame({"b": 2 * a**2 + errors[0] / 2, "a": a, "c": u**2, "d": np.sin(3 * u)})
    data[["c", "d"]] += np.transpose(errors[1:]) / 10
    assert propose(data, "cam-uv")["cam-uv"] == Graph("a -> b; c <-> d")


@pytest.mark.parametrize("method", ["fci", "gfci", "sat"])
def test_a_hidden_cause_is_found(method):
    graph = Graph("a -> b; b <-> c; d -> c")
    proposals = propose(linear_data(graph, 2000), method)
    assert proposals[method] == graph and proposals.outputs[method] == pag(graph)


def test_rcd_marks_a_confounded_pair():
    assert propose(linear_data(Graph("a <-> b"), 1200), "rcd")["rcd"] == Graph("a <-> b")


def test_a_class_is_expanded_into_named_members():
    table = prepare(linear_data(CHAIN))
    proposals = propose(table, "pc, ges")
    assert list(proposals) == ["pc", "pc 2", "pc 3", "ges", "ges 2", "ges 3"]
    assert set(proposals.values()) == set(pattern(CHAIN).members())
    assert "pc: a --- b; b --- c" in str(proposals)
    assert proposals == propose(table, ["pc", "ges"])
    assert list(propose(table, "pc", members=2)) == ["pc", "pc 2"]


def test_loops_need_cycles():
    loop = Graph("a -> x -> y -> x; b -> y", cycles=True)
    data = linear_data(loop, 5000)
    proposals = propose(data, "ccd,sat,pc", cycles=True)
    assert {name.split()[0] for name, graph in proposals.items() if graph == loop} == {"ccd", "sat"}
    assert not any(graph.is_cyclic for graph in propose(data, "ccd,sat").values())


def test_knowledge_picks_members_of_the_class():
    proposals = propose(linear_data(CHAIN), "pc,fci,ccd,sat", knowledge=Knowledge(exogenous="a"))
    assert set(proposals.values()) == {CHAIN} and not proposals.notes


def test_knowledge_can_fix_the_whole_graph():
    knowledge = Knowledge(required="b -> a", unconfounded="a <-> b")
    assert set(propose(linear_data(Graph("a; b"), 200), METHODS, knowledge=knowledge).values()) == {Graph("b -> a")}


def test_knowledge_overrules_the_searches():
    knowledge = Knowledge(forbidden="a -> 'c d'", required="a -> b", tiers=[["é --> $"], ["b"]])
    proposals = propose(linear_data(Y_SHAPE), "pc,gfci,ccd,sat,direct-lingam", knowledge=knowledge)
    assert not any(map(knowledge.violation, proposals.values()))
    assert any("direct-lingam" in note for note in proposals.notes)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.data())
def test_any_graph_is_repaired_to_obey_and_to_fit(data):
    names = list("abcdefghijkl")
    pairs = st.sets(st.sampled_from([(a, b) for a in names for b in names if a != b]), max_size=30)
    graph = Graph(nodes=names, edges=data.draw(pairs), hidden=data.draw(pairs), cycles=True)
    knowledge = Knowledge(
        required="a -> b", tiers=["c", "d"], required_paths="e -> f", forbidden="e -> f", unconfounded="g <-> h"
    )
    cycles = data.draw(st.booleans())
    fixed = repair(graph, knowledge, cycles)
    assert knowledge.violation(fixed) is None and (cycles or not fixed.is_cyclic)
    for district in fixed.districts():
        assert len(district) + sum(children <= district for children in fixed.hidden) <= 10
        assert len(district) == 1 or not any(fixed.directed_path(node, node) for node in district)


def test_hidden_causes_are_merged_only_to_fit():
    four, five = Graph(hidden=combinations("abcd", 2)), Graph(hidden=combinations("abcde", 2))
    assert repair(four, Knowledge()) == four
    assert repair(five, Knowledge()) == Graph("(u) -> a, b, c, d, e")
    long = Graph(hidden=pairwise("abcdefgh"))
    fixed = repair(long, Knowledge())
    assert fixed.confounded_pairs | set(map(frozenset, fixed.edges)) == long.confounded_pairs


def test_categories_are_not_read_as_numbers():
    random = np.random.default_rng(0)
    a, b = random.integers(3, size=(2, 3000))
    c = np.where(random.random(3000) < 0.8, (a == 1) * 1 + (b == 1), random.integers(3, size=3000))
    data = pd.DataFrame({"c": c, "a": a, "b": b}).map(["red", "green", "blue"].__getitem__)
    data["a"] = data["a"].replace({"green": "mauve"})
    proposals = propose(data, "pc,ges,fci,ccd", members=1)
    assert set(proposals.values()) == {Graph("a, b -> c")}
    with pytest.raises(DataError, match="'c' holds unordered categories"):
        propose(data, "direct-lingam")


def test_groups_interventions_and_missing_cells_add_no_edges():
    data = linear_data(Graph("a -> b; c"), 900)
    data["site"] = np.arange(900) % 2
    data[["a", "c"]] += 3 * data[["site"]].to_numpy()
    data["set"] = [""] * 700 + ["b"] * 200
    data.loc[700:, "b"] = data["c"]
    data.loc[:10, "a"] = np.nan
    proposals = propose(data, "ges", groups="site", interventions="set")
    assert proposals.outputs["ges"] == pattern("a -> b; c")
    assert len(proposals.notes) == 2


@pytest.mark.parametrize(
    ("methods", "options", "error", "message"),
    [
        ("lingam", {}, InputError, "Did you mean"),
        ([], {}, InputError, "at least one"),
        ("pc,sat", {}, LimitError, "'sat' takes at most 5 variables, not 6"),
        ("pc", {"alpha": 5}, InputError, "alpha"),
        ("pc", {"members": 0}, InputError, "members"),
        ("pc", {"seed": -1}, InputError, "seed"),
        ("ges", {"columns": ["a"]}, DataError, "two or more"),
        ("pc", {"lags": 1}, InputError, "lags"),
        ("pc", {"knowledge": "a -> b"}, InputError, "Knowledge"),
        ("pc", {"knowledge": Knowledge(sinks="z")}, InputError, "'z'"),
    ],
)
def test_bad_requests_are_refused(methods, options, error, message):
    with pytest.raises(error, match=message):
        propose(linear_data(Graph(nodes=list("abcdef")), 50), methods, **options)


def test_a_missing_extra_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "causallearn", None)
    with pytest.raises(InputError, match=r"bayescausal\[searches\]"):
        propose(linear_data(CHAIN), "pc")
    assert propose(linear_data(CHAIN), "ges,fges,gfci")


@pytest.mark.parametrize("text", ["a; b", "a -> b"])
def test_every_method_takes_two_columns(text):
    proposals = propose(linear_data(Graph(text), 200), METHODS, members=1)
    assert list(proposals) == list(METHODS)
    assert {bool(graph.edges | graph.hidden) for graph in proposals.values()} == {"->" in text}
