import pytest

from bayescausal.errors import GraphError
from bayescausal.graphs.candidate_sets import available_sets, candidate_set
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.identification import identify


@pytest.mark.parametrize("name", ["basic", "chain-fork-collider", "mediation", "back-door", "front-door", "instrument"])
def test_sets_hold_distinct_graphs_on_the_same_nodes(name):
    graphs = candidate_set(name).values()
    assert len(set(graphs)) == len(graphs) >= 3
    assert len({graph.nodes for graph in graphs}) == 1
    assert available_sets()[name].endswith("?")


@pytest.mark.parametrize(
    ("name", "candidate", "strategy"),
    [
        ("back-door", "confounded effect", "back-door"),
        ("front-door", "front door", "front-door"),
        ("front-door", "leaky front door", "none"),
        ("instrument", "valid instrument", "instrument"),
        ("instrument", "direct path", "none"),
        ("instrument", "confounded instrument", "none"),
    ],
)
def test_candidates_are_what_their_names_say(name, candidate, strategy):
    assert identify(candidate_set(name)[candidate], "x", "y").strategy == strategy


def test_a_users_file(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("# rivals\n[diet] # first\nx -> y\n\n[nothing]\n")
    assert candidate_set(path, {"x": "a b"}) == {"diet": Graph("'a b' -> y"), "nothing": Graph("'a b'; y")}


@pytest.mark.parametrize(
    ("text", "shown"),
    [("x -> y", "heading"), ("[a]\nx\n[a]\ny", "two graphs"), ("#\n[a]\nx\n[b]\nx => y", r"\[b\].*line 5")],
)
def test_faulty_files(tmp_path, text, shown):
    (tmp_path / "set.txt").write_text(text)
    with pytest.raises(GraphError, match=shown):
        candidate_set(tmp_path / "set.txt")


def test_unknown_names():
    with pytest.raises(GraphError, match="Did you mean 'back-door'"):
        candidate_set("backdoor")
    with pytest.raises(GraphError, match="Unknown variable 'drug'"):
        candidate_set("basic", {"drug": "x"})
