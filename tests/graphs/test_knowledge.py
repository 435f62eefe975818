import json
from itertools import combinations, permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.errors import GraphError
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge

NAMES = list("abcd")
PAIRS = list(permutations(NAMES, 2))


def all_dags():
    choices = product(*([(), ((a, b),), ((b, a),)] for a, b in combinations(NAMES, 2)))
    graphs = [Graph(nodes=NAMES, edges=sum(choice, ()), cycles=True) for choice in choices]
    return [graph for graph in graphs if not graph.is_cyclic]


DAGS = all_dags()
EDGES = np.array([[[(a, b) in graph.edges for b in NAMES] for a in NAMES] for graph in DAGS])
PATHS = sum(np.linalg.matrix_power(EDGES.astype(int), length) for length in (1, 2, 3)) > 0
pairs = st.lists(st.sampled_from(PAIRS), max_size=1)
statements = st.fixed_dictionaries(
    {},
    optional={
        "required": pairs,
        "forbidden": st.lists(st.sampled_from(PAIRS), max_size=4),
        "required_paths": pairs,
        "forbidden_paths": pairs,
        "tiers": st.sampled_from([[["a"], ["b"]], [["d"], ["b", "c"]], [["c", "a"], ["d"], ["b"]]]),
        "exogenous": st.lists(st.sampled_from(NAMES), max_size=1),
        "sinks": st.lists(st.sampled_from(NAMES), max_size=1),
    },
)


def obeying(stated):
    """Which DAGs obey the statements, straight from their definitions."""
    at, fine = NAMES.index, np.ones(len(DAGS), dtype=bool)
    backwards = [pair for early, late in combinations(stated.get("tiers", []), 2) for pair in product(late, early)]
    for listed, table, wanted in [
        (stated.get("required", []), EDGES, True),
        (stated.get("forbidden", []), EDGES, False),
        (stated.get("required_paths", []), PATHS, True),
        (stated.get("forbidden_paths", []) + backwards, PATHS, False),
        (product(NAMES, stated.get("exogenous", [])), EDGES, False),
        (product(stated.get("sinks", []), NAMES), EDGES, False),
    ]:
        for cause, effect in listed:
            fine &= table[:, at(cause), at(effect)] == wanted
    return fine


@settings(derandomize=True, deadline=None, max_examples=150)
@given(statements)
def test_constraints_and_violations_match_enumeration(stated):
    expected = obeying(stated)
    try:
        knowledge = Knowledge(**stated)
        constraints = knowledge.on(NAMES)
    except GraphError:
        assert not expected.any()
        return
    fine = ((constraints.allowed | ~EDGES) & (~constraints.required | EDGES)).all(axis=(1, 2))
    for cause, effect in constraints.required_paths:
        fine &= PATHS[:, cause, effect]
    for cause, effect in constraints.forbidden_paths:
        fine &= ~PATHS[:, cause, effect]
    assert (fine == expected).all()
    assert [knowledge.violation(graph) is None for graph in DAGS[::7]] == expected[::7].tolist()
    assert Knowledge.from_dict(json.loads(json.dumps(knowledge.to_dict()))) == knowledge


def test_paths_are_listed_only_when_edges_cannot_enforce_them():
    knowledge = Knowledge(tiers=["a", "b"])
    assert knowledge.on("ab").forbidden_paths == ()
    assert knowledge.on("abc").forbidden_paths == ((1, 0),)


def test_hidden_causes():
    knowledge = Knowledge(exogenous="a", unconfounded=[("c", "b")])
    assert np.argwhere(knowledge.on(NAMES).may_confound).tolist() == [[1, 3], [2, 3], [3, 1], [3, 2]]
    assert "exogenous" in knowledge.violation(Graph("a <-> d"))
    assert "unconfounded" in knowledge.violation(Graph("(u) -> b, c, d"))
    assert knowledge.violation(Graph("a -> b <-> d")) is None


def test_edge_probabilities():
    knowledge = Knowledge(edge_probabilities={("a", "b"): 0.8, "b -> c": 1, ("a", "d"): 0})
    constraints = knowledge.on(NAMES)
    assert constraints.edge_probability[0, 1] == 0.8
    assert np.isnan(constraints.edge_probability[1, 0])
    assert constraints.required[1, 2]
    assert not constraints.allowed[0, 3]
    assert Knowledge.from_dict(json.loads(json.dumps(knowledge.to_dict()))) == knowledge


@pytest.mark.parametrize(
    ("stated", "shown"),
    [
        ({"required": "a -> b", "forbidden": [("a", "b")]}, "a -> b is a forbidden edge"),
        ({"required": "a -> b -> c", "forbidden_paths": "a -> c"}, "a -> b -> c is a forbidden path"),
        ({"required": "b -> c -> a", "tiers": ["a", "b"]}, "b -> c -> a runs from tier 2 back to tier 1"),
        ({"required": "a -> b", "required_paths": "b -> a"}, "cycle: a -> b -> a"),
        ({"required_paths": "a -> b", "exogenous": ["b"]}, "exogenous b"),
        ({"required": "a -> b", "sinks": ["a"]}, "sink a"),
        ({"required_paths": "a -> b", "forbidden": "a -> b, c, d"}, "every chain"),
        ({"tiers": [["a"], ["a", "b"]]}, "both tier 1 and tier 2"),
        ({"required": "a -> b", "edge_probabilities": {"a -> b": 0.5}}, "has probability 0.5"),
        ({"tiers": ["b", "a"], "edge_probabilities": {"a -> b": 0.5}}, "rule it out"),
        ({"edge_probabilities": {"a -> b": 0.7, "b -> a": 0.6}}, "sum to 1.3"),
        ({"edge_probabilities": {"a -> b": 80}}, "from 0 to 1"),
        ({"required": ("a", "b")}, "not a pair"),
        ({"required": [{"a", "b"}]}, "not a pair"),
        ({"forbidden": "a <-> b"}, "not a pair"),
        ({"sinks": ["A"]}, "Did you mean 'a'"),
        ({"forbiden": []}, "Did you mean 'forbidden'"),
    ],
)
def test_faults_are_shown(stated, shown):
    with pytest.raises(GraphError, match=shown):
        Knowledge.from_dict(stated).on(NAMES)


def test_feedback_may_be_required_when_cycles_are_allowed():
    assert Knowledge(required="a -> b -> a").on("ab", cycles=True).allowed.tolist() == [[False, True], [True, False]]


def test_tetrad_and_toml_files(tmp_path):
    tetrad, toml = tmp_path / "k.txt", tmp_path / "k.toml"
    tetrad.write_bytes(
        b"\xef\xbb\xbf/knowledge\r\naddtemporal\r\n\r\n2  c\r\n1*- a b\r\n10 d-e\r\n"
        b"forbiddirect\r\nb c\r\n\r\nrequiredirect\r\na c"
    )
    toml.write_text(
        'tiers = [["a", "b"], ["c"], ["d-e"]]\nrequired = [["a", "c"]]\n'
        """forbidden = ["a -> b -> a", "b -> c", "a, b -> 'd-e'"]"""
    )
    assert Knowledge.read(tetrad) == Knowledge.read(toml)
    assert Knowledge.read(tetrad).required == (("a", "c"),)


@pytest.mark.parametrize(("text", "shown"), [("/knowledge\nforbiddirect\na b c", "line 3"), ("a -> b", "Write TOML")])
def test_unreadable_files(tmp_path, text, shown):
    with pytest.raises(GraphError, match="Check the path"):
        Knowledge.read(tmp_path / "k")
    (tmp_path / "k").write_text(text)
    with pytest.raises(GraphError, match=shown):
        Knowledge.read(tmp_path / "k")
