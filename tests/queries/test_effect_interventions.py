"""Interventions, counterfactuals and impulse responses against known truths."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayescausal as bc

GAUSSIAN = {"mechanisms": "linear", "noise": "gaussian"}


@pytest.fixture(scope="module")
def data():
    z, x, m, y = np.random.default_rng(0).normal(size=(4, 2000))
    m = m + 0.5 * (x + z)
    return pd.DataFrame({"z": z, "x": x + z, "m": m, "y": y + m + z})


@pytest.fixture(scope="module")
def posterior(data):
    return bc.fit(data, "z -> x, y; x -> m -> y", **GAUSSIAN)


def moments(draws):
    return pytest.approx([float(draws.mean()), float(draws.std())], abs=0.12)


def test_doing_differs_from_seeing(posterior):
    done, seen = posterior.do({"x": 2}), posterior.do(given={"x": 2})
    assert (done.x == 2).all() and (seen.x == 2).all() and done.sizes == seen.sizes == {"draw": 10_000}
    assert moments(done.y) == [1, np.sqrt(3)]
    assert float(seen.y.mean()) == pytest.approx(2, abs=0.2) and float(seen.z.mean()) == pytest.approx(1, abs=0.1)


def test_conditioning_after_an_intervention(posterior):
    draws = posterior.do({"x": 2}, given={"m": (1, None), "z": (None, 0)})
    half = np.sqrt(2 / np.pi)
    assert draws.m.min() >= 1 and [float(draws.m.mean()), float(draws.y.mean())] == pytest.approx(
        [1 + half, 1], abs=0.15
    )


def test_shifts_and_random_settings(posterior):
    assert moments(posterior.do({"x": bc.Shift(2)}).m) == [1, np.sqrt(1.5)]
    assert moments(posterior.do({"x": stats.norm(2, 2)}).m) == [1, np.sqrt(2)]
    both = posterior.do({"x": [-1, 1], "m": 3})
    assert set(both.x.values) == {-1, 1} and moments(both.y) == [3, np.sqrt(2)]


def test_do_agrees_with_pymc(posterior, data):
    import pymc as pm

    model = pm.do(posterior.model(), {"x": np.full(len(data), 2.0)})
    parameters = posterior.to_datatree().isel(draw=slice(5))
    theirs = pm.sample_posterior_predictive(
        parameters, model, sample_vars=["z", "m", "y"], random_seed=0, progressbar=False
    ).posterior_predictive
    ours = posterior.do({"x": 2})
    for name in "zmy":
        assert stats.ks_2samp(theirs[name].values.ravel(), ours[name]).statistic < 0.04


def test_one_rows_counterfactual(posterior):
    row = {"z": 1.0, "x": 2.0, "m": 0.0, "y": 5.0}
    found = posterior.counterfactual(row, do={"x": 0})
    assert found.sizes == {"draw": 2000, "row": 1} and (found.z == 1).all()
    assert [float(found.m.mean()), float(found.y.mean())] == pytest.approx([-1, 4], abs=0.1) and found.y.std() < 0.1
    assert np.allclose(posterior.counterfactual(row, do={"x": 2}).y, 5)


def test_unknown_cells_are_inferred_from_their_effects(posterior):
    rows = pd.DataFrame({"z": [0, 0], "x": [0, 0], "y": [2, np.nan]}, index=["seen", "unseen"])
    found = posterior.counterfactual(rows, do={"m": 0}).y
    assert moments(found.sel(row="seen")) == [1, np.sqrt(0.5)] and moments(found.sel(row="unseen")) == [0, 1]


def test_a_column_may_be_called_draw(data):
    posterior = bc.fit(data.rename(columns={"x": "draw", "m": "row"}), "draw -> row", **GAUSSIAN)
    assert (posterior.do({"draw": 1})["draw"] == 1).all()
    assert posterior.counterfactual({"draw": 0, "row": 0}, {"draw": 1})["row"].dims == ("draw_", "row_")


def test_necessity_and_sufficiency_of_a_randomised_cause():
    rng = np.random.default_rng(1)
    x = rng.random(4000) < 0.5
    y = rng.random(4000) < expit(np.where(x, 0.4, -1.0))
    high, low = y[x].mean(), y[~x].mean()
    found = bc.fit(pd.DataFrame({"x": x, "y": y}), "x -> y").necessity_and_sufficiency("x", "y")
    lower = [(high - low) / high, (high - low) / (1 - low), high - low]
    upper = [min(1, (1 - low) / high), high / (1 - low), min(high, 1 - low)]
    assert np.allclose(found.table[["model", "lower_bound", "upper_bound"]].T, [lower, lower, upper], atol=0.015)
    assert (found.table.low < lower).all() and found.necessity == pytest.approx(lower[0], abs=0.015)


@pytest.mark.parametrize("mechanisms", ["linear", "curved"])
def test_impulse_responses_are_powers_of_the_transition(mechanisms):
    same, lagged = np.array([[0, 0], [0.5, 0]]), np.array([[0.6, -0.3], [0, 0.4]])
    impact, series = np.linalg.inv(np.eye(2) - same), np.random.default_rng(2).normal(size=(2000, 2))
    for t in range(1, len(series)):
        series[t] = impact @ (lagged @ series[t - 1] + series[t])
    graph = "x -> y; x[-1], y[-1] -> x; y[-1] -> y"
    posterior = bc.fit(pd.DataFrame(series, columns=["x", "y"]), graph, mechanisms=mechanisms, noise="gaussian")
    truth = [np.linalg.matrix_power(impact @ lagged, step) @ impact[:, 0] for step in range(5)]
    assert np.allclose(posterior.impulse_response("x", 4).mean("draw"), truth, atol=0.06)
    assert posterior.effect("x", "y").mean == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.do({"w": 1}), "Unknown variable"),
        (lambda p: p.do({"x": 1}, given={"x": 2}), "cannot also be given"),
        (lambda p: p.do(given={"x": 50}), "Nothing like"),
        (lambda p: p.do({"x": []}), "at least one"),
        (lambda p: p.do({"x": 1}, draws=10**9), "limit"),
        (lambda p: p.counterfactual({"x": np.inf}, {"x": 0}), "infinite"),
        (lambda p: p.impulse_response("x"), "no lags"),
        (lambda p: p.propensity("x", "y"), "discrete cause"),
        (lambda p: p.necessity_and_sufficiency("x", "y"), "discrete outcome"),
    ],
)
def test_bad_requests_are_refused(posterior, call, message):
    with pytest.raises(bc.InputError, match=message):
        call(posterior)
