import xml.etree.ElementTree as ElementTree
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayescausal as bc
from bayescausal.graphs.picture.drawing import Drawing
from bayescausal.graphs.picture.style import plain
from bayescausal.reporting.diagram import diagram_of, graph_svg

NAMES = ["a", "body mass index", "c", "a name that is long enough to need three lines", "e", "f", "g", "h", "i"]
PAIRS = st.permutations(NAMES).map(lambda names: tuple(names[:2]))


def texts_in(svg):
    return ["".join(element.itertext()) for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def distance_outside(points, centre, size):
    return (np.abs(points - centre) - size / 2).max(-1)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.sets(PAIRS, max_size=16), st.sets(PAIRS, max_size=2), st.sets(PAIRS, max_size=3))
def test_nodes_never_overlap_and_edges_go_round_them(edges, hidden, lagged):
    graph = bc.Graph(nodes=NAMES, edges=edges, hidden=hidden, lagged=[(*pair, 1) for pair in lagged], cycles=True)
    drawing = Drawing(diagram_of(graph))
    centres, sizes = drawing.layout.centres, drawing.sizes
    assert len(drawing.links) == len(edges) + 2 * len(graph.hidden) + len(lagged)
    for a, b in combinations(range(len(centres)), 2):
        assert distance_outside(centres[a], centres[b], sizes[a] + sizes[b]) > 5
    for link, route in zip(drawing.links, drawing.layout.routes, strict=True):
        for end, node in ((route[0], link.source), (route[-1], link.target)):
            assert distance_outside(end, centres[node], sizes[node]) == pytest.approx(0, abs=1e-6)
        assert distance_outside(route[:, None], centres, sizes).min() > -1e-6
        assert graph.is_cyclic or route[0, 1] < route[-1, 1]


def test_a_tree_is_drawn_without_crossings():
    drawing = Drawing(diagram_of("p; q; r; s; a -> p, s; b -> q, r; root -> a, b"))
    x = {node.name: centre[0] for node, centre in zip(drawing.nodes, drawing.layout.centres, strict=True)}
    left, right = ("ps", "qr") if x["a"] < x["b"] else ("qr", "ps")
    assert max(x[name] for name in left) < min(x[name] for name in right)


def test_the_two_arrows_of_a_loop_are_apart():
    for text in ("x -> y; y -> x", "z -> x -> y; y -> x"):
        drawing = Drawing(diagram_of(text))
        middles = [route[len(route) // 2] for route in drawing.layout.routes]
        assert min(np.linalg.norm(a - b) for a, b in combinations(middles, 2)) > 6


def test_a_graph_shows_itself_in_a_notebook():
    shown = texts_in(bc.Graph("x[-2] -> y; (u) -> x, y; y <-> z")._repr_svg_())
    assert sorted(shown) == ["hidden", "u", "x", "x[-2]", "y", "z"]
    assert texts_in(bc.Graph()._repr_svg_()) == []
    assert bc.Graph(edges=list(combinations(range(30), 2)))._repr_svg_() is None


def test_a_class_keeps_its_marks():
    diagram = diagram_of(bc.pag("a -> c; b -> c; c -> d"))
    assert [link.ends for link in diagram.links] == [("o", ">"), ("o", ">"), ("-", ">")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["$a^$", r"\$5 or $6", "<script>&", "血圧", "_x", "50% #1"])
def test_names_are_drawn_as_written(name):
    assert name in texts_in(graph_svg(bc.Graph(edges=[(name, "y")])))


def test_long_names_keep_both_ends_and_lose_control_characters():
    first, second = (plain("question " * 30 + ending, 18, 3) for ending in ("one", "two"))
    assert first.startswith("question") and first.endswith("one") and second.endswith("two")
    assert first.count("\n") == 2
    assert "a b" in texts_in(graph_svg(bc.Graph(nodes=["a\x00b"])))
