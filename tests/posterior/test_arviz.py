"""What ArviZ says of the draws is true of them."""

import arviz as az
import numpy as np
import pymc as pm
import pytest

import bayescausal as bc


def test_loo_is_that_of_pymcs_likelihoods():
    posterior = bc.fit(
        bc.simulate("x -> y; x <-> y", 60), "x -> y; x <-> y", mechanisms="linear", noise="mixture", hidden=1
    )
    tree = posterior.to_datatree()
    assert az.loo(tree).elpd == pytest.approx(posterior.check().loo.elpd, abs=3)
    few, options = tree.isel(draw=[3, 900]), {"progressbar": False, "compile_kwargs": {"mode": "FAST_COMPILE"}}
    theirs = pm.compute_log_likelihood(few, model=posterior.model(), extend_inferencedata=False, **options)
    np.testing.assert_allclose(few["log_likelihood"]["rows"], theirs["x"] + theirs["y"], rtol=1e-6)


def test_loo_scores_what_was_observed():
    data = bc.simulate("x -> y", 80)
    data.loc[:4, "x"] = data.loc[5:9, "y"] = np.nan
    assert az.loo(bc.fit(data, "x -> y").to_datatree()).n_data_points == 75


def test_the_effective_size_counts_repeated_and_correlated_draws():
    def effective_size(graph, **options):
        draws = bc.fit(bc.simulate(graph, 100), graph, mechanisms="linear", **options).to_datatree()
        assert draws["posterior"].sizes["chain"] == 1
        return float(az.ess(draws, var_names=["x -> y"])["x -> y"])

    assert effective_size("x -> y", noise="gaussian") > 1500  # these are exact and independent
    assert effective_size("x -> y; x <-> y", noise="mixture", hidden=1) < 1000


def test_units_choose_their_forms_independently():
    draws = bc.fit(bc.simulate("x; y", 30, noise="gaussian"), "x; y").to_datatree()["posterior"]
    assert abs(np.corrcoef(draws["x form"].values, draws["y form"].values)[0, 1]) < 0.1
