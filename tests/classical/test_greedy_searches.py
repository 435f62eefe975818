"""GES and GFCI against d-separation, exhaustive search, and scores and searches written by others."""

from functools import cache
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bayescausal.classical import ges
from bayescausal.classical.columns import read_columns
from bayescausal.classical.gfci import refined_class
from bayescausal.classical.problem import Problem
from bayescausal.classical.propose import propose
from bayescausal.classical.scores import Score
from bayescausal.data.prepare import prepare
from bayescausal.graphs.equivalence.classes import pag, pattern
from bayescausal.graphs.graph import Graph

GREEDY = ["ges", "fges", "gfci"]
COLOURS = np.array(["red", "green", "blue"])
seeds = st.integers(0, 10**6)


def examples(count):
    return settings(derandomize=True, deadline=None, max_examples=count)


def random_graph(rng, size, density, hidden=0):
    names = list(map(str, range(size)))
    pairs = list(combinations(rng.permutation(names).tolist(), 2))
    confounded = [pairs[position] for position in rng.choice(len(pairs), hidden, replace=False)]
    return Graph(nodes=names, edges=[pair for pair in pairs if rng.random() < density], hidden=confounded)


def separation(graph):
    full = graph.to_networkx()
    return cache(lambda a, b, given: nx.is_d_separator(full, a, b, set(given)))


def search_with_oracle(graph):
    """An edge gains if it explains a true dependence, and loses otherwise, as with BIC and endless rows."""
    separated, names = separation(graph), graph.nodes

    def gains(target, parents, candidates):
        given = frozenset(names[node] for node in parents)
        return [-1 if separated(names[node], names[target], given) else 1 for node in candidates]

    return Graph(nodes=names, edges=[(names[a], names[b]) for a, b in ges.greedy_search(len(names), gains)])


def sample(rng, graph, rows):
    values = rng.normal(size=(rows, len(graph.nodes)))
    for node in graph.topological_order():
        for parent in sorted(graph.parents(node)):
            values[:, int(node)] += rng.choice([-1, 1]) * rng.uniform(0.4, 1) * values[:, int(parent)]
    return values


def score_of(values, categories=(), groups=None):
    """Of the values, with the `categories` cut into three levels."""
    frame = pd.DataFrame(values)
    values = (frame - frame.groupby(np.zeros(len(frame)) if groups is None else groups).transform("mean")).to_numpy()
    values = values / values.std(axis=0)
    for node in categories:
        values[:, node] = np.digitize(values[:, node], [-0.5, 0.5])
    names = tuple(map(str, frame.columns))
    return Score(Problem(names, values, frozenset(categories), None, 0.05, False, 1, 0, groups))


def total(score, edges):
    families = [(node, frozenset(int(a) for a, b in edges if int(b) == node)) for node in range(score.values.shape[1])]
    return sum(score.joint(parents | {node}) - score.joint(parents) for node, parents in families)


@examples(60)
@given(seeds, st.sampled_from([0.2, 0.4, 0.7]))
def test_ges_finds_the_class_from_true_separations(seed, density):
    graph = random_graph(np.random.default_rng(seed), 7, density)
    assert pattern(search_with_oracle(graph)) == pattern(graph)


@examples(80)
@given(seeds, st.sampled_from([0.15, 0.3]), st.integers(0, 6))
def test_gfci_finds_the_class_from_true_separations(seed, density, hidden):
    graph = random_graph(np.random.default_rng(seed), 7, density, hidden)
    assert refined_class(search_with_oracle(graph), separation(graph)) == pag(graph)


def test_gfci_separates_a_pair_that_no_set_of_neighbours_can():
    graph = Graph("a <-> b; e <-> d; c -> b -> e; c -> d -> a")
    separated = separation(graph)
    assert separated("a", "e", frozenset("bcd"))
    assert not any(separated("a", "e", frozenset(given)) for given in ("", "b", "d", "bd"))
    complete = Graph(edges=combinations("abcde", 2))
    for start in search_with_oracle(graph), complete:
        assert refined_class(start, separated) == pag(graph)


@examples(30)
@given(seeds)
def test_tests_that_contradict_each_other_still_give_graphs(seed):
    rng = np.random.default_rng(seed)
    found = refined_class(random_graph(rng, 7, 0.6), lambda *_: rng.random() < 0.03)
    assert {symbol for _, symbol, _ in found.edges} <= {"->", "<->", "o->", "o-o"}
    assert found.members(3)


def test_ges_nearly_always_reaches_the_best_of_all_graphs():
    orders = [list(combinations(order, 2)) for order in permutations(range(4))]
    every = {frozenset(edges) for pairs in orders for size in range(7) for edges in combinations(pairs, size)}
    assert len(every) == 543
    shortfalls = []
    for seed in range(24):
        rng = np.random.default_rng(seed)
        score = score_of(sample(rng, random_graph(rng, 4, 0.5), 1000), categories=range(seed % 3 * 2))
        shortfalls.append(max(total(score, edges) for edges in every) - total(score, ges.greedy_search(4, score.gains)))
    assert np.mean(np.array(shortfalls) < 1e-6) > 0.9


@examples(20)
@given(seeds, st.sampled_from([(), (0, 3), range(6)]))
def test_no_member_of_the_answer_gains_from_one_more_or_one_less_edge(seed, categories):
    rng = np.random.default_rng(seed)
    score = score_of(sample(rng, random_graph(rng, 6, 0.5), 300), categories, rng.integers(1 + seed % 3, size=300))
    edges = ges.greedy_search(6, score.gains)
    best = total(score, edges)
    for member in pattern(Graph(nodes=range(6), edges=edges)).members(8):
        assert total(score, member.edges) == pytest.approx(best)
        for edge in permutations(member.nodes, 2):
            if not Graph(edges=(changed := member.edges ^ {edge}), cycles=True).is_cyclic:
                assert total(score, changed) < best + 1e-5


@examples(20)
@given(seeds, st.sampled_from([(), (1, 2, 5)]))
def test_every_move_gains_what_it_promised(seed, categories):
    rng = np.random.default_rng(seed)
    score = score_of(sample(rng, random_graph(rng, 7, 0.5), 200), categories)
    current = ges._Class(7, {(int(a), int(b)) for a, b in random_graph(rng, 7, 0.5).edges})
    for moves in (ges._turns, ges._deletions, ges._insertions):
        phase = ges._Phase(moves, score.gains)
        while move := phase.best_move(current):
            before, current = total(score, current.member([])), current.after(move)
            assert total(score, current.member([])) == pytest.approx(before - move.loss)


def test_a_clique_too_large_to_enumerate_is_found():
    assert len(ges.greedy_search(14, lambda target, parents, candidates: [1] * len(candidates))) == 14 * 13 / 2


@pytest.mark.parametrize("seed", range(5))
def test_ges_scores_no_less_than_causal_learn(seed):
    from causallearn.search.ScoreBased.GES import ges as theirs
    from causallearn.utils.PDAG2DAG import pdag2dag

    rng = np.random.default_rng(seed)
    values = sample(rng, random_graph(rng, 7, 0.4), 500)
    rival = np.argwhere(pdag2dag(theirs(values)["G"]).graph == -1)
    score = score_of(values)
    assert total(score, ges.greedy_search(7, score.gains)) > total(score, rival) - 1e-6


def test_scores_and_tests_agree_with_other_libraries():
    from causallearn.score.LocalScoreFunction import local_score_BDeu, local_score_BIC
    from causallearn.utils.cit import CIT

    values = sample(np.random.default_rng(0), Graph("0 -> 1 -> 2; 3"), 500)
    # BDeu there has a prior over parents, which is flat when each of the three others is one with probability 1/2.
    flat = {"sample_prior": 1, "structure_prior": 1.5, "r_i_map": dict.fromkeys(range(4), 3)}
    for score, local, options, test in [
        (score_of(values), local_score_BIC, None, "fisherz"),
        (score_of(values, range(4)), local_score_BDeu, flat, "gsq"),
    ]:
        gain = local(score.values, 2, [0, 1], options) - local(score.values, 2, [0], options)
        assert score.gains(2, frozenset([0]), [1]) == pytest.approx([gain])
        assert score.p_value(0, 3, frozenset([1])) == pytest.approx(CIT(score.values, test)(0, 3, [1]), abs=0.01)


def test_a_number_is_regressed_on_its_categories_and_groups():
    rng = np.random.default_rng(0)
    groups = rng.integers(4, size=200)
    score = score_of(sample(rng, Graph("0 -> 2; 1 -> 2"), 200), [0], groups)
    others = np.column_stack([np.eye(4)[groups], score.values[:, 2]])
    levels = np.eye(3)[score.codes[0]][:, 1:]
    before, after = (np.linalg.lstsq(x, score.values[:, 1])[1][0] for x in (others, np.hstack([others, levels])))
    expected = 100 * np.log(before / after) - np.log(200)
    for target, candidate in (0, 1), (1, 0):
        assert score.gains(target, frozenset([2]), [candidate]) == pytest.approx([expected])


@pytest.mark.parametrize("categories", [(), (0,), (0, 1), (0, 2), (0, 1, 2)])
def test_p_values_are_uniform_without_dependence(categories):
    rng = np.random.default_rng(0)
    scores = [score_of(rng.normal(size=(600, 3)), categories, np.arange(600) % 2) for _ in range(100)]
    assert stats.kstest([score.p_value(0, 1, frozenset([2])) for score in scores], "uniform").pvalue > 0.005


@pytest.mark.parametrize("levels", [2, 3, 20])
def test_two_discrete_columns(levels):
    rng = np.random.default_rng(0)
    x, other = rng.integers(levels, size=(2, 800))
    for y, is_joined in (np.where(rng.random(800) < 0.8, x, other), True), (other, False):
        data = pd.DataFrame({"x": x, "y": y}).map("level {}".format)
        outputs = propose(data, GREEDY, types=dict.fromkeys(data, "categorical")).outputs
        assert [bool(found.edges) for found in outputs.values()] == [is_joined] * 3


def test_columns_of_every_kind_together():
    rng = np.random.default_rng(1)
    colour, dose = rng.integers(3, size=2000), rng.normal(size=2000)
    size = (colour == 1) + 0.6 * dose + rng.normal(size=2000)
    sold = size + rng.logistic(size=2000) > 0
    data = pd.DataFrame({"sold": sold, "size": size, "colour": COLOURS[colour], "dose": dose})
    assert dict(propose(data, GREEDY, members=1)) == dict.fromkeys(GREEDY, Graph("colour, dose -> size -> sold"))


def test_an_ordinal_column_is_a_number_unless_its_effect_bends():
    rng = np.random.default_rng(0)
    straight, bent = rng.integers(5, size=(2, 400))
    data = pd.DataFrame({"straight": straight, "bent": bent, "y": straight + (bent - 2) ** 2 + rng.normal(size=400)})
    table = prepare(data, types={"straight": "ordinal", "bent": "ordinal"})
    assert read_columns("ges", table, np.arange(400))[1] == {1}
    assert set(propose(table, GREEDY, members=1).values()) == {Graph("straight, bent -> y")}


def test_an_ordinal_column_can_bend_towards_one_category():
    rng = np.random.default_rng(0)
    grade = rng.integers(5, size=400)
    colour = np.where(rng.random(400) < np.where(grade == 2, 0.8, 0.1), "green", rng.choice(["red", "blue"], 400))
    found = propose(pd.DataFrame({"grade": grade, "colour": colour}), "ges", types={"grade": "ordinal"})
    assert found.outputs["ges"] == pattern("grade -> colour")


def test_groups_join_no_columns():
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=900)
    a, b = rng.random((2, 900)) < 0.2 + 0.3 * site
    data = pd.DataFrame({"a": a, "b": b, "y": 2 * site + a + rng.normal(size=900), "site": COLOURS[site]})
    for found in propose(data, GREEDY, groups="site").outputs.values():
        assert [(left, right) for left, _, right in found.edges] == [("a", "y")]


def test_a_number_that_a_category_fixes_is_joined_to_it_alone():
    rng = np.random.default_rng(0)
    colour = rng.integers(3, size=300)
    values = np.column_stack([colour, colour**2, rng.normal(size=300)])
    values[:, 1:] = stats.zscore(values[:, 1:])
    score = Score(Problem(tuple("abc"), values, frozenset([0]), None, 0.05, False, 1, 0))
    assert list(map(sorted, ges.greedy_search(3, score.gains))) == [[0, 1]]
