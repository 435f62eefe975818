import numpy as np
import pandas as pd
import pytest

import bayescausal as bc

LINEAR = {"mechanisms": "linear"}
PLAIN = {**LINEAR, "confounders": False}


@pytest.fixture(scope="module")
def gaussian():
    return bc.simulate("x -> y -> z", 200, coefficients=0.8, noise="gaussian")


@pytest.fixture(scope="module")
def diffuse(gaussian):
    return bc.discover(gaussian.head(60), noise="gaussian", **LINEAR)


@pytest.fixture(scope="module")
def listed(gaussian):
    graphs = {"chain": "x -> y -> z", "fork": "x <- y -> z", "full": "x -> y -> z; x -> z", "collider": "x -> y <- z"}
    return bc.compare(gaussian, graphs, noise="gaussian", **LINEAR)


def test_ranking_follows_bayes_rule_and_marks_ties(listed):
    ranking = listed.ranking.set_index("name")
    assert ranking.index[2:].tolist() == ["full", "collider"]
    assert ranking.tied.tolist() == [True, True, False, False]
    evidence = ranking.log_marginal_likelihood.to_numpy()
    assert ranking.log_bayes_factor.to_numpy() == pytest.approx(evidence - evidence[0])
    assert np.log(ranking.probability / ranking.probability.iloc[0]).to_numpy() == pytest.approx(evidence - evidence[0])
    assert listed.top(1).tied.tolist() == [True]
    assert "cannot tell" in listed.finding[0]


def test_edge_probabilities_add_up_the_ranking(listed):
    chance = listed.ranking.set_index("name").probability
    assert listed.edge_probabilities.dims == ("cause", "effect")
    assert listed.edge_probabilities.sel(cause="y", effect="x") == pytest.approx(chance["fork"])
    assert listed.ancestor_probabilities.sel(cause="x", effect="z") == pytest.approx(chance["chain"] + chance["full"])


def test_a_graph_is_found_by_name_rank_or_edges(listed):
    assert listed.graph("full") == listed.graph(2) == listed.graph("x -> y, z; y -> z")
    assert listed.to_datatree(listed.graph("full"))["posterior"].attrs["graph"] == str(listed.graph(2))


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (lambda posterior: posterior.graph("frok"), "Did you mean 'fork'"),
        (lambda posterior: posterior.graph(4), "from 0 to 3"),
        (lambda posterior: posterior.graph("z -> x"), r"bc\.fit"),
        (lambda posterior: posterior.model("z[-1] -> x"), "more lags"),
        (lambda posterior: posterior.top(0), "1 or above"),
        (lambda posterior: posterior.sample_graphs(2.5), "whole number"),
        (lambda posterior: posterior.probability("x -> y"), "lambda graph"),
        (lambda posterior: posterior.probability(lambda graph: graph.parents("y")), "lambda graph"),
        (lambda posterior: posterior.consensus(50), "between 0 and 1"),
        (lambda posterior: posterior.lagged_edge_probabilities, "lags=1"),
        (lambda posterior: posterior.change_probabilities, "groups="),
    ],
)
def test_a_bad_query_names_the_remedy(listed, query, words):
    with pytest.raises(bc.InputError, match=words):
        query(listed)


def test_matrices_features_and_draws_agree(diffuse):
    graphs = diffuse.sample_graphs(1000)
    for cause, effect in ("xy", "yx", "xz", "zy"):
        for matrix, feature in [
            (diffuse.edge_probabilities, lambda graph, a=cause, b=effect: (a, b) in graph.edges),
            (diffuse.ancestor_probabilities, lambda graph, a=cause, b=effect: a in graph.ancestors(b)),
            (diffuse.confounder_probabilities, lambda graph, a=cause, b=effect: a in graph.spouses(b)),
        ]:
            expected = pytest.approx(float(matrix.sel(cause=cause, effect=effect)), abs=0.04)
            assert diffuse.probability(feature) == expected
            assert np.mean([feature(graph) for graph in graphs]) == expected
    assert graphs == diffuse.sample_graphs(1000) != diffuse.sample_graphs(1000, seed=1)


def test_consensus_is_acyclic_even_where_the_likely_edges_are_not(gaussian):
    graphs = ["x -> y -> z", "y -> z -> x", "z -> x -> y"]
    symmetric = pd.concat([gaussian.set_axis(list(order), axis=1) for order in ("xyz", "yzx", "zxy")])
    posterior = bc.compare(symmetric, graphs, noise="gaussian", **LINEAR)
    assert (posterior.edge_probabilities > 0.6).sum() == 3
    assert posterior.consensus() in map(bc.Graph, graphs)
    assert not posterior.consensus(0.9).edges


def test_gaussian_graphs_are_equal_within_a_class(gaussian):
    posterior = bc.discover(gaussian, noise="gaussian", **PLAIN)
    best, classes = posterior.top(3), posterior.classes
    assert all(bc.markov_equivalent(bc.Graph(text), bc.Graph("x -> y -> z")) for text in best.graph)
    assert np.ptp(best.log_marginal_likelihood) < 1e-3
    assert np.ptp(best.probability) < 1e-3
    assert classes.probability.sum() == pytest.approx(1)
    assert classes.iloc[0].tolist() == ["x --- y; y --- z", 3, pytest.approx(best.probability.sum(), abs=0.03)]
    assert "The likeliest class is x --- y; y --- z" in " ".join(posterior.finding)


@pytest.fixture(scope="module")
def series():
    slopes = {"x[-2] -> y": 0.8, "x[-1] -> x": 0.5}
    return bc.simulate("; ".join(slopes), 250, coefficients=slopes, noise="laplace")


def test_the_evidence_chooses_the_lag_order(series):
    posterior = bc.discover(series, lags=3, **PLAIN)
    assert posterior.lag_probabilities.idxmax() == 2
    assert posterior.lag_probabilities.sum() == pytest.approx(1)
    assert posterior.lagged_edge_probabilities.sel(lag=2, cause="x", effect="y") > 0.95
    assert posterior.consensus().lagged == {("x", "y", 2), ("x", "x", 1)}
    assert "x[-2] -> y" in " ".join(posterior.finding)


def test_listed_lag_orders_share_their_rows(series):
    posterior = bc.compare(series, ["x[-1] -> x, y", "x[-1] -> x; x[-2] -> y"], **LINEAR)
    assert len(posterior.table.values) == len(series) - 2
    assert posterior.lag_probabilities[2] > 0.99


def test_direction_does_not_deny_a_delayed_effect(series):
    assert bc.direction(series, lags=2, **PLAIN).finding[0].startswith("Within one time step, ")


def test_a_change_between_groups_is_located_and_orients_the_edge():
    rng, site = np.random.default_rng(2), np.repeat([0, 1], 120)
    x = rng.normal(size=240)
    y = np.where(site, 1.5, -0.5) * x + rng.normal(size=240)
    posterior = bc.discover(pd.DataFrame({"x": x, "y": y, "site": site}), groups="site", **PLAIN)
    changes = posterior.change_probabilities
    assert changes.loc["y", "different"] > 0.8
    assert changes.loc["x", "same"] > 0.7
    assert posterior.edge_probabilities.sel(cause="x", effect="y") > 0.8
    assert "differ between groups: y" in " ".join(posterior.finding)


def test_a_loop_is_found_and_its_effect_is_at_equilibrium():
    slopes = {"z -> x": 1, "x -> y": 0.7, "y -> x": -0.7}
    data = bc.simulate("; ".join(slopes), 300, coefficients=slopes, noise="uniform", cycles=True)
    posterior = bc.discover(data, cycles=True, **PLAIN)
    assert posterior.probability(lambda graph: graph.is_cyclic) > 0.9
    assert posterior.consensus() == bc.Graph("; ".join(slopes), cycles=True)
    assert posterior.effect("z", "y").mean == pytest.approx(0.7 / 1.49, abs=0.1)


def test_forms_are_a_distribution_for_each_variable():
    data = bc.simulate("x -> y", 200, mechanisms="curved", noise="laplace")
    forms = bc.fit(data, "x -> y").forms
    assert forms.groupby("variable").probability.sum().tolist() == pytest.approx([1, 1], abs=0.01)
    assert forms.query("variable == 'y' and mechanism == 'linear'").probability.sum() < 0.01


@pytest.mark.parametrize(
    ("graph", "options"),
    [
        ("x -> y", {}),
        ("x -> y", {"noise": "gaussian", **LINEAR}),
        ("x -> y; x <-> y", {"noise": "mixture", "hidden": 1, **LINEAR}),
        ("x <-> y", LINEAR),
        ("x -> binary -> count; x -> grade; colour -> y", LINEAR),
        ("x -> y", {"groups": "site", "interventions": "set", **LINEAR}),
    ],
)
def test_draws_have_the_names_and_shapes_of_the_pymc_model(every_kind, graph, options):
    draws = bc.fit(every_kind, graph, **options).to_datatree()["posterior"]
    model = bc.model(every_kind, graph, **options)
    per_row = {name for name, dims in model.named_vars_to_dims.items() if "row" in dims}
    assert {variable.name for variable in model.free_RVs} - per_row <= set(draws.data_vars) <= set(model.named_vars)
    for name, drawn in draws.data_vars.items():
        assert drawn.dims == ("chain", "draw", *model.named_vars_to_dims.get(name, ()))
        assert np.isfinite(drawn).all()


def test_slope_draws_are_in_the_units_of_the_data(gaussian):
    data = gaussian * [10, 1000, 1]
    slope = bc.fit(data, "x -> y", noise="gaussian", **LINEAR).to_datatree()["posterior"]["x -> y"]
    (expected, _), covariance = np.polyfit(data.x, data.y, 1, cov=True)
    assert slope.mean() == pytest.approx(expected, rel=0.03)
    assert slope.std() == pytest.approx(covariance[0, 0] ** 0.5, rel=0.1)
