"""The search among traits, overlapping hidden causes, and noisy or coarse columns."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import bayescausal as bc
from bayescausal.inference.score import Effort
from bayescausal.inference.scorer import Scorer
from bayescausal.search.moves.relaxation import relaxed
from bayescausal.search.prior import GraphPrior
from bayescausal.specs.assembly import units_of

OVERLAPPING = "a -> b -> d; c -> d; (u) -> a, b, c; (v) -> b, d"
LINEAR = {"mechanisms": "linear", "noise": "mixture", "hidden": 1}


def link(posterior, a, b):
    return float(posterior.link_probabilities.sel(cause=a, effect=b))


@pytest.mark.parametrize(("count", "kind"), [(10, "continuous"), (5, "ordinal")])
def test_one_trait_is_found_behind_a_block_of_items(count, kind):
    items = [f"q{k}" for k in range(count)]
    graph = bc.Graph(f"(u) -> {', '.join(items)}; x -> y")
    data = bc.simulate(
        graph, 400, coefficients=1.0 + (kind == "ordinal"), types=dict.fromkeys(items, kind), noise="laplace"
    )
    posterior = bc.discover(data, mechanisms="linear")
    assert posterior.consensus() == graph
    assert f"lies behind {', '.join(items[:-1])} and {items[-1]}" in " ".join(posterior.finding)
    assert list(posterior.hidden_values(draws=2)) == ["u1"]


def test_a_free_fit_is_pruned_to_the_true_graph():
    posterior = bc.fit(bc.simulate(OVERLAPPING, 1500, noise="exponential"), OVERLAPPING, **LINEAR)
    found = relaxed(posterior.models, [3, 2, 1, 0], [], 1.1, 0)
    assert max(found, key=found.get).units() == tuple(unit._replace(named=()) for unit in posterior.weighing.units)


def test_the_search_matches_enumeration_under_two_overlapping_causes():
    """Of every choice of up to two hidden causes, and of two edges beside those that are certain."""
    data, free = bc.simulate(OVERLAPPING, 600, noise="exponential", seed=1), [("a", "b"), ("b", "c")]
    required = [("b", "d"), ("c", "d")]
    forbidden = [edge for edge in product("abcd", repeat=2) if len({*edge}) > 1 and edge not in free + required]
    knowledge = bc.Knowledge(required=required, forbidden=forbidden)
    posterior = bc.discover(data, knowledge=knowledge, **LINEAR)
    causes = [group for size in (2, 3, 4) for group in combinations("abcd", size)]
    graphs = [
        bc.Graph(nodes=posterior.variables, edges=[*required, *edges], hidden=hidden)
        for counts in product(range(3), repeat=2)
        for edges, hidden in product(combinations(free, counts[0]), combinations(causes, counts[1]))
    ]
    scorer = Scorer(posterior.models)
    prior = GraphPrior.of(posterior.table, knowledge.on(posterior.variables))

    def log_weight(graph, effort=Effort.LAPLACE):
        units = list({*units_of(graph, posterior.table)})
        return sum(score.log_evidence for score in scorer.score(units, effort)) + sum(map(prior.log_weight, units))

    graphs = sorted(graphs, key=lambda graph: -log_weight(graph, Effort.GLANCE))[:12]
    weights = np.array(list(map(log_weight, graphs)))
    chances = np.exp(weights - np.logaddexp.reduce(weights))
    assert log_weight(posterior.graph()) > weights.max() - 1
    for a, b in free:
        exact = chances @ [(a, b) in graph.edges for graph in graphs]
        assert float(posterior.edge_probabilities.sel(cause=a, effect=b)) == pytest.approx(exact, abs=0.12)


def test_the_free_search_reaches_the_true_graph():
    posterior = bc.discover(bc.simulate(OVERLAPPING, 1000, noise="exponential", seed=2), **LINEAR)
    assert posterior.graph() == bc.Graph(OVERLAPPING)
    assert posterior.weighing.diagnostics.complete


@pytest.mark.parametrize("graph", ["m -> x, y", "x -> m -> y"])
def test_a_noisy_confounder_or_mediator_leaves_no_false_link(graph):
    data = bc.simulate(graph, 800, coefficients=0.9, noise="exponential")
    data["m"] += np.random.default_rng(0).normal(0, np.sqrt(3 / 7) * data.m.std(), 800)
    assert link(bc.discover(data, confounders=False, mechanisms="linear"), "x", "y") > 0.9
    posterior = bc.discover(data, confounders=False, reliability={"m": 0.7})
    assert link(posterior, "x", "y") < 0.5
    assert posterior.graph() == bc.Graph(graph)
    assert posterior.effect("m", "y").mean == pytest.approx(0.9, abs=0.1)


@pytest.mark.parametrize(("acting", "direct"), [("value", 0), ("record", 0), ("value", 0.25)])
def test_a_chain_of_five_point_scales_gains_a_third_edge_only_if_it_has_one(acting, direct):
    x, own, rest = np.random.default_rng(0).normal(size=(3, 5000))
    value = 0.8 * x + 0.6 * own
    cut = {name: np.digitize(each, [-1.3, -0.4, 0.4, 1.2]) for name, each in (("x", x), ("m", value))}
    y = 0.8 * (value if acting == "value" else (cut["m"] - 2) / 1.2) + direct * x + 0.6 * rest
    data = pd.DataFrame(cut | {"y": np.digitize(y, [-1.3, -0.4, 0.4, 1.2])})
    posterior = bc.discover(data, types=dict.fromkeys(data, "ordinal"), confounders=False)
    assert (link(posterior, "x", "y") > 0.5) == bool(direct)


def test_items_with_flat_errors_on_five_points_are_one_trait():
    """Ordered logits fit these badly, so the trait wins only by the graded form that a glance leaves out."""
    rng = np.random.default_rng(0)
    values = rng.laplace(0, 0.7, (600, 1)) + rng.uniform(-1.7, 1.7, (600, 5))
    posterior = bc.discover(pd.DataFrame(np.digitize(values, [-1.8, -0.6, 0.6, 1.7]) + 1, columns=list("abcde")))
    assert posterior.consensus() == bc.Graph("(u) -> a, b, c, d, e")


def test_links_among_a_traits_items_have_the_sparse_odds():
    table = bc.fit(bc.simulate("a; b; c; d; e", 30), "a; b; c; d; e", **LINEAR).table
    prior = GraphPrior.of(table, bc.Knowledge().on(table.names), np.full((5, 5), 2.0))

    def odds(base, more):
        weights = [sum(map(prior.log_weight, {*units_of(bc.Graph(text), table)})) for text in (f"{base}; {more}", base)]
        return np.exp(np.subtract(*weights))

    assert odds("a; b; c; d; e", "a -> b") == pytest.approx(2)
    assert odds("(u) -> a, b, c, d, e", "a -> b") == pytest.approx(1 / 4)
    assert odds("(u) -> a, b, c, d, e", "a <-> b") == pytest.approx(0.5 / 4)
