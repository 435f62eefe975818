"""Oracles: enumeration of paths and sets, exact discrete models, and linear models' covariances."""

from itertools import chain, combinations, permutations

import networkx as nx
import numpy as np
import pytest

from bayescausal.errors import GraphError
from bayescausal.graphs import criteria
from bayescausal.graphs.formula import Probability, Sum
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.id_algorithm import id_failure, id_formula
from bayescausal.graphs.identification import identify
from bayescausal.graphs.separation import implied_independencies, is_separated, open_path

SEEDS = range(60)


def random_graph(seed, size=6, hidden=None, cycles=False):
    rng = np.random.default_rng(seed)
    names = list("abcdefgh"[:size])
    edges = [pair for pair in combinations(names, 2) if rng.random() < 0.45]
    edges += [(b, a) for a, b in combinations(names, 2) if cycles and rng.random() < 0.1]
    count = rng.integers(1, 5) if hidden is None else hidden
    groups = [rng.choice(names, rng.choice([2, 2, 2, 3]), replace=False) for _ in range(count)]
    return Graph(nodes=rng.permutation(names), edges=edges, hidden=groups, cycles=cycles)


def subsets(items):
    return [set(subset) for size in range(len(items) + 1) for subset in combinations(sorted(items), size)]


def causal_pairs(graph):
    return [(x, y) for x, y in permutations(graph.nodes, 2) if y in graph.descendants(x)]


def has_open_path(dag, first, second, given):
    def passes(before, node, after):
        if dag.has_edge(before, node) and dag.has_edge(after, node):
            return bool(given & {node, *nx.descendants(dag, node)})
        return node not in given

    paths = nx.all_simple_paths(dag.to_undirected(), first, second)
    return any(all(map(passes, path, path[1:], path[2:])) for path in paths)


def cut(graph, causes):
    dag = graph.to_networkx()
    dag.remove_edges_from(list(dag.out_edges(causes)))
    return dag


class DiscreteModel:
    """Random binary mechanisms. Every array has one axis for each variable, hidden ones last."""

    def __init__(self, graph, seed):
        rng, dag = np.random.default_rng(seed), graph.to_networkx()
        self.names, self.tables = list(dag), {}
        self.hidden = set(dag) - set(graph.nodes)
        for node in dag:
            table = rng.uniform(0.05, 1, [2 if name == node or dag.has_edge(name, node) else 1 for name in dag]) ** 2
            self.tables[node] = table / self.total(table, [node])
        self.joint = self.do([], graph.nodes)

    def total(self, array, names):
        return array.sum(tuple(map(self.names.index, names)), keepdims=True)

    def do(self, causes, outcomes):
        product = np.ones([2] * len(self.names))
        for node in self.tables.keys() - set(causes):
            product = product * self.tables[node]
        return self.total(product, set(self.names) - {*causes, *outcomes})

    def evaluate(self, term):
        if isinstance(term, Probability):
            margin = self.total(self.joint, set(self.names) - {*term.of, *term.given})
            return margin / self.total(margin, term.of)
        if isinstance(term, Sum):
            return self.total(self.evaluate(term.body), term.over)
        result = np.ones([1] * len(self.names))
        for factor, power in chain(((f, 1) for f in term.above), ((f, -1) for f in term.below)):
            result = result * self.evaluate(factor) ** power
        return result


class LinearModel:
    def __init__(self, graph, seed):
        rng, dag = np.random.default_rng(seed), graph.to_networkx()
        self.at = list(dag).index
        weights = nx.to_numpy_array(dag) * rng.uniform(0.3, 0.9, (len(dag), len(dag)))
        self.mixing = np.linalg.inv(np.eye(len(dag)) - weights)
        self.covariance = self.mixing.T @ self.mixing

    def effect(self, x, y):
        return self.mixing[self.at(x), self.at(y)] / self.mixing[self.at(x), self.at(x)]

    def partial(self, first, second, given):
        a, b, rest, cov = self.at(first), self.at(second), [self.at(name) for name in given], self.covariance
        return cov[a, b] - cov[a, rest] @ np.linalg.solve(cov[np.ix_(rest, rest)], cov[rest, b])

    def adjusts(self, x, y, given):
        return abs(self.partial(x, y, given) / self.partial(x, x, given) - self.effect(x, y)) < 1e-10

    def variance(self, x, y, given):
        return self.partial(y, y, [x, *given]) / self.partial(x, x, given)


def has_hedge(graph, cause, outcome):
    """Two nested sets, each joined by hidden causes and with the same roots, of which only one holds the cause."""
    joined = [s for s in subsets(graph.nodes) if s and nx.is_connected(_ties(graph).subgraph(s))]
    directed = graph.to_networkx().subgraph(graph.nodes)
    relevant = {outcome, *nx.ancestors(directed.subgraph(set(graph.nodes) - {cause}), outcome)}
    return any(
        inner <= outer and inner.union(*(nx.ancestors(directed.subgraph(outer), node) for node in inner)) == outer
        for inner in joined
        if inner <= relevant
        for outer in joined
        if cause in outer
    )


def _ties(graph):
    ties = nx.empty_graph(graph.nodes)
    ties.add_edges_from(map(tuple, graph.confounded_pairs))
    return ties


def test_separation_matches_path_enumeration():
    for seed in SEEDS[:15]:
        graph = random_graph(seed, size=5, hidden=seed % 3)
        implied = {(found.first, found.second): set(found.given) for found in implied_independencies(graph)}
        for pair in combinations(graph.nodes, 2):
            sets = subsets(set(graph.nodes) - set(pair))
            separators = [given for given in sets if not has_open_path(graph.to_networkx(), *pair, given)]
            assert [given for given in sets if is_separated(graph, *pair, given)] == separators
            for given in sets:
                visited = (open_path(graph, *pair, given) or "").split()[::2]
                assert bool(visited) != (given in separators)
                assert len(set(visited)) == len(visited)
            assert (pair in implied) == bool(separators)
            assert not separators or [given for given in separators if given <= implied[pair]] == [implied[pair]]


def test_backdoor_sets_are_those_that_give_the_linear_effect():
    for seed in SEEDS[:30]:
        graph = random_graph(seed, hidden=seed % 3)
        model = LinearModel(graph, seed)
        for x, y in causal_pairs(graph):
            sets = subsets(set(graph.nodes) - {x, y})
            valid = [given for given in sets if model.adjusts(x, y, given)]
            assert [given for given in sets if criteria.backdoor_failure(graph, x, y, given) is None] == valid
            minimal, optimal = criteria.minimal_backdoor_set(graph, x, y), criteria.optimal_backdoor_set(graph, x, y)
            assert (minimal is None) == (optimal is None) == (not valid)
            if valid:
                assert [given for given in valid if given <= set(minimal)] == [set(minimal)]
                assert set(optimal) in valid
            if not graph.hidden:
                assert model.variance(x, y, optimal) <= min(model.variance(x, y, given) for given in valid) + 1e-10


def test_formulas_give_the_interventional_distribution():
    strategies = set()
    for seed in range(150):
        graph = random_graph(seed, size=6 + seed % 2)
        model = DiscreteModel(graph, seed)
        for x, y in permutations(graph.nodes, 2):
            found = identify(graph, x, y)
            strategies.add(found.strategy)
            assert found.identified == (found.strategy not in ("instrument", "none"))
            assert found.identified or not criteria.meets_tian_pearl(graph, x, y)
            if found.identified and found.strategy != "no path":
                for formula in (found.expression, id_formula(graph, x, y)):
                    assert np.allclose(model.evaluate(formula), model.do([x], [y]), rtol=0, atol=1e-10)
        if id_failure(graph, ["a", "c"], ["e", "f"]) is None:
            assert np.allclose(model.evaluate(id_formula(graph, ["a", "c"], ["e", "f"])), model.do("ac", "ef"))
    assert len(strategies) == 6


def test_only_a_hedge_prevents_identification():
    for seed in SEEDS[:30]:
        graph = random_graph(seed, size=5)
        for x, y in causal_pairs(graph):
            assert identify(graph, x, y).identified != has_hedge(graph, x, y)


def test_frontdoor_search_matches_enumeration():
    for seed in SEEDS:
        graph = random_graph(seed, hidden=2)
        for x, y in causal_pairs(graph):
            valid = [
                chosen
                for chosen in subsets(graph.descendants(x) & graph.ancestors(y))
                if not nx.has_path(cut(graph, chosen), x, y)
                and nx.is_d_separator(cut(graph, [x]), {x}, chosen, set())
                and nx.is_d_separator(cut(graph, chosen), chosen, {y}, {x})
            ]
            found = criteria.frontdoor_set(graph, x, y)
            assert set(found) in valid if valid else found is None


def test_instrument_search_matches_enumeration():
    for seed in SEEDS:
        graph = random_graph(seed)
        for x, y in causal_pairs(graph):
            dag, before = cut(graph, [x]), set(graph.nodes) - graph.descendants(x) - {x}
            valid = {
                (z, given <= graph.ancestors(z) | graph.ancestors(y))
                for z in before
                for given in subsets(before - {z})
                if nx.is_d_separator(dag, z, y, given) and not nx.is_d_separator(dag, z, x, given)
            }
            found = criteria.instruments(graph, x, y)
            assert found.keys() == {z for z, needs_only_ancestors in valid if needs_only_ancestors}
            assert bool(found) == bool(valid)


@pytest.mark.parametrize("cycles", [False, True])
def test_instruments_and_adjustment_give_the_linear_effect(cycles):
    checked = 0
    for seed in SEEDS:
        graph = random_graph(seed, hidden=2, cycles=cycles)
        model = LinearModel(graph, seed)
        for x, y in causal_pairs(graph):
            found = identify(graph, x, y)
            assert found.adjustment is None or model.adjusts(x, y, found.adjustment)
            for z, given in found.instruments.items():
                assert model.partial(z, y, given) / model.partial(z, x, given) == pytest.approx(model.effect(x, y))
                checked += 1
    assert checked > 50


@pytest.mark.parametrize(
    ("text", "strategy", "shown"),
    [
        ("y -> x", "no path", "P(y | do(x)) = P(y)"),
        ("x -> y; x <-> m <-> y", "back-door", "no adjustment is needed"),
        ("x -> m -> y; x <-> y", "front-door", "sum_{m} [P(m | x) sum_{x'} [P(y | x', m) P(x')]]"),
        ("w -> z -> x -> y; w <-> x, y", "id", "/ sum_{w} [P(w) P(x | w, z)], at any value of z"),
        ("z -> x -> y; x <-> y; w -> z, y", "instrument", "cov(y, z | w) / cov(x, z | w)"),
        ("x -> y; x <-> y", "none", "hidden causes tie together x, y"),
        ("z -> x -> y -> x", "instrument", "feedback loop x -> y -> x"),
        ("x -> y; x[-1] -> x, y", "back-door", 'adjusting for "x[-1]"'),
    ],
)
def test_textbook_graphs(text, strategy, shown):
    found = identify(Graph(text, cycles=True), "x", "y")
    assert found.strategy == strategy
    assert shown in str(found)


def test_tian_and_pearls_condition_is_not_necessary():
    assert criteria.meets_tian_pearl(Graph("x -> m -> y; x <-> y"), "x", "y")
    assert not criteria.meets_tian_pearl(Graph("w -> z -> x -> y; w <-> x, y"), "x", "y")


def test_reasons_that_a_set_fails():
    graph = Graph("x -> m -> y; m -> d; x <-> c <-> y")
    assert criteria.backdoor_failure(graph, "x", "y", "c") == "the path x <-> c <-> y is open given c"
    assert criteria.backdoor_failure(graph, "x", "y", "m") == "m lies on a causal path from x to y"
    assert criteria.backdoor_failure(graph, "x", "y", "d").startswith("d is an effect of a variable on")


def test_bad_questions():
    with pytest.raises(GraphError, match="Did you mean 'y'"):
        identify("x -> y", "x", "Y")
    with pytest.raises(GraphError, match="two parts"):
        identify("x -> y", "x", "x")
    with pytest.raises(GraphError, match="no formula"):
        id_formula(Graph("x -> y; x <-> y"), "x", "y")
