"""The models work with PyMC's and ArviZ's own tools."""

import arviz as az
import numpy as np
import pymc as pm
import pytest

import bayescausal as bc

pytestmark = pytest.mark.filterwarnings("ignore:Numba will use object mode")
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
