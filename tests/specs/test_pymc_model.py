"""The models work with PyMC's and ArviZ's own tools."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from pymc.model_graph import ModelGraph
from scipy.special import logsumexp

import bayescausal as bc

UNCOMPILED = {"mode": "FAST_COMPILE"}


def test_nuts_agrees_with_the_engine():
    data, options = bc.simulate("x -> y", 150, coefficients=2, seed=0), {"mechanisms": "linear", "noise": "student-t"}
    with bc.model(data, "x -> y", **options):
        trace = pm.sample(400, tune=300, chains=2, cores=1, random_seed=0, progressbar=False)
    theirs, ours = trace["posterior"]["x -> y"], bc.fit(data, "x -> y", **options).to_datatree()["posterior"]["x -> y"]
    assert float(theirs.mean()) == pytest.approx(float(ours.mean()), abs=0.25 * float(ours.std()))
    assert float(theirs.std()) == pytest.approx(float(ours.std()), rel=0.2)
    assert "x -> y" in az.summary(trace).index


def test_a_hidden_cause_correlates_draws_and_doing_does_not_move_them():
    data = bc.simulate("x <-> y", 400, coefficients=1.5, seed=0)
    posterior = bc.fit(data, "x <-> y", mechanisms="linear", noise="mixture", hidden=1)
    model, draws = posterior.model(), posterior.to_datatree().isel(draw=slice(5))

    def predicted(model, names):
        found = pm.sample_posterior_predictive(
            draws, model, var_names=names, random_seed=0, progressbar=False, compile_kwargs=UNCOMPILED
        )
        return [found["posterior_predictive"][name].values.ravel() for name in names]

    assert np.corrcoef(predicted(model, ["x", "y"]))[0, 1] == pytest.approx(data.x.corr(data.y), abs=0.1)
    [after] = predicted(pm.do(model, {"x": np.full(400, 10.0)}), ["y"])
    assert after.mean() == pytest.approx(data.y.mean(), abs=0.15 * data.y.std())


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_missing_cells_are_variables_of_the_model(every_kind):
    data = every_kind.assign(x=every_kind.x.mask(every_kind.index < 3))
    model = bc.model(data, "x -> binary -> colour", mechanisms="linear", noise="laplace")
    prior = pm.sample_prior_predictive(5, model=model, random_seed=0, compile_kwargs=UNCOMPILED)
    assert prior["prior"]["x_unobserved"].shape == (1, 5, 3)
    assert set(np.unique(prior["prior_predictive"]["colour"])) <= {0, 1, 2}


LINEAR = {"mechanisms": "linear", "noise": "laplace"}


def predicted(posterior, model, *names):
    draws = posterior.to_datatree()["posterior"].to_dataset().isel(draw=slice(None, None, 200))
    found = pm.sample_posterior_predictive(
        draws, model, var_names=list(names), random_seed=0, progressbar=False, compile_kwargs=UNCOMPILED
    )
    return [found["posterior_predictive"][name].values.ravel() for name in names]


def log_density(model, variables=None, **point):
    return model.compile_logp(variables, mode="FAST_COMPILE")(initial_point(model) | point)


def initial_point(model):
    shapes = {
        rv: [len(model.coords[dim]) for dim in model.named_vars_to_dims.get(rv.name, ())] for rv in model.free_RVs
    }
    values = model.rvs_to_values
    return {values[rv].name: np.full(shape, 0.3).astype(values[rv].dtype) for rv, shape in shapes.items()}


@pytest.mark.parametrize(
    ("column", "noise", "family"),
    [
        ("y", "gaussian", "Normal"),
        ("y", "laplace", "Laplace"),
        ("y", "student-t", "StudentT"),
        ("y", "mixture", "Mixture"),
        ("binary", "auto", "Bernoulli"),
        ("grade", "ordered logit", "Categorical"),
        ("grade", "graded", "Categorical"),
        ("colour", "auto", "Categorical"),
        ("count", "auto", "Mixture"),
    ],
)
def test_distributions_are_pymcs_own(every_kind, column, noise, family):
    model = bc.model(every_kind, f"x -> {column}", mechanisms="linear", noise={"x": "laplace", column: noise})
    assert type(model[column].owner.op) is getattr(pm, family).rv_type
    assert {data.name for data in model.data_vars} == {"x data", f"{column} data"}


def test_every_form_draws_forward_as_the_evaluator_does(every_kind):
    posterior = bc.fit(every_kind, "x -> y, spent, count, grade")
    theirs = dict(zip(posterior.variables, predicted(posterior, posterior.model(), *posterior.variables), strict=True))
    for name in ("x", "y", "spent", "count"):
        cut = every_kind[name].quantile(0.6)
        assert np.mean(theirs[name] <= cut) == pytest.approx(np.mean(every_kind[name] <= cut), abs=0.1), name


def test_new_data_can_be_set():
    first, second = (bc.simulate("x -> y; x <-> y", rows, seed=rows) for rows in (40, 25))
    model = bc.model(first, "x -> y; x <-> y", **LINEAR)

    def likelihood(rows):
        pm.set_data({"x data": rows.x, "y data": rows.y}, model, coords={"row": range(len(rows))})
        return log_density(model, model.observed_RVs)

    whole = log_density(model, model.observed_RVs)
    assert likelihood(first[:15]) + likelihood(first[15:]) == pytest.approx(whole)
    assert likelihood(second) != pytest.approx(whole)
    assert pm.draw(model["y"], mode="FAST_COMPILE").shape == (25,)


@pytest.mark.parametrize("hidden_values", [False, True])
def test_the_picture_shows_the_causal_graph(hidden_values):
    graph = "a -> b -> d; c -> d; b <-> c"
    model = bc.model(bc.simulate(graph, 40), graph, hidden_values=hidden_values, **LINEAR)
    parents = ModelGraph(model).make_compute_graph()
    assert {(a, b) for b in "abcd" for a in parents[b] & set("abcd")} == bc.Graph(graph).edges
    assert ("b <-> c hidden" in parents["b"] & parents["c"]) == hidden_values
    assert "b <-> c" in pm.model_to_graphviz(model).source


@pytest.mark.parametrize(("noise", "tolerance"), [("mixture", 1e-4), ("student-t", 0.02)])
def test_hidden_values_integrate_to_the_default_model(noise, tolerance):
    data, options = bc.simulate("x -> y; x <-> y", 12), {"mechanisms": "linear", "noise": noise, "hidden": 1}
    default, full = (bc.model(data, "x -> y; x <-> y", hidden_values=each, **options) for each in (False, True))
    hidden = full["x <-> y hidden"]
    assert hidden in full.free_RVs and full.named_vars_to_dims[hidden.name] == ("row",)
    by_row = full.compile_logp([hidden, *full.observed_RVs], sum=False, mode="FAST_COMPILE")
    joint = [sum(by_row(initial_point(full) | {hidden.name: np.full(12, u)})) for u in np.arange(-15, 15, 0.1)]
    assert logsumexp(joint, 0, b=0.1).sum() == pytest.approx(log_density(default, default.observed_RVs), abs=tolerance)


def test_the_mixed_models_intercepts_are_variables():
    model = bc.model(bc.simulate("x <-> y", 20), "x <-> y", hidden="mixed", hidden_values=True, **LINEAR)
    assert pm.draw(model["x <-> y intercepts"], mode="FAST_COMPILE").shape == (20, 2)
    assert np.isfinite(log_density(model))


@pytest.mark.filterwarnings("ignore:The effect of Potentials")
@pytest.mark.parametrize(
    ("member", "moved"),
    [("x", {"y": "y", "y settled": "y", "z": "z"}), ("y", {"x settled": "x", "z": "z"})],
)
def test_doing_a_loops_member_moves_the_others(member, moved):
    graph, slopes = "x -> y -> x -> z", {"x -> y": 0.7, "y -> x": -0.5, "x -> z": 1.0}
    posterior = bc.fit(
        bc.simulate(graph, 300, coefficients=slopes, cycles=True), graph, cycles=True, mechanisms="linear"
    )
    acted, ours = pm.do(posterior.model(), {member: np.full(300, 4.0)}), posterior.do({member: 4.0})
    for theirs, name in zip(predicted(posterior, acted, *moved), moved.values(), strict=True):
        assert abs(float(ours[name].mean())) > 1
        assert theirs.mean() == pytest.approx(float(ours[name].mean()), abs=0.3)


def test_rows_that_were_set_keep_their_values(every_kind):
    posterior = bc.fit(every_kind, "x -> y", interventions="set", groups="site", **LINEAR)
    [drawn], was_set = predicted(posterior, posterior.model(), "x"), (every_kind["set"] == "x").to_numpy()
    assert ((drawn.reshape(-1, len(was_set)) == every_kind.x.to_numpy()) == was_set).all()
