"""Each mechanism is recognised in data that it made, and finds the direction."""

import numpy as np
import pandas as pd
import pytest

import bayescausal as bc

ROWS = 600


def chances(posterior, variable):
    forms = posterior.forms
    return forms[forms.variable == variable].groupby("mechanism").probability.sum()


@pytest.mark.parametrize(
    ("mechanism", "equation"),
    [
        ("linear", lambda x, rng: x + rng.exponential(size=ROWS)),
        ("curved", lambda x, rng: np.sin(2 * x) + 0.3 * rng.normal(size=ROWS)),
        ("location-scale", lambda x, rng: x + np.exp(np.tanh(x)) * rng.normal(size=ROWS)),
        ("post-nonlinear", lambda x, rng: np.exp(np.cos(2 * x) + 0.7 * rng.normal(size=ROWS))),
    ],
)
def test_a_pair(mechanism, equation):
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    posterior = bc.direction(pd.DataFrame({"x": x, "y": equation(x, rng)}), confounders=False)
    assert posterior.edge_probabilities.sel(cause="x", effect="y") > 0.9
    shares = chances(posterior, "y")
    assert shares[mechanism] > (0.1 if mechanism == "curved" else 0.5)  # richer mechanisms contain the curved one
    assert mechanism == "linear" or shares.get("linear", 0) < 0.01


def test_causes_that_show_only_jointly():
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, ROWS))
    posterior = bc.compare(
        pd.DataFrame({"a": a, "b": b, "y": (a ^ b) + rng.normal(size=ROWS)}), ["a, b -> y", "a; b; y"]
    )
    assert posterior.ranking.probability[0] > 0.99
    assert chances(posterior, "y").idxmax() == "interaction"


def test_a_curve_beside_a_hidden_cause():
    rng = np.random.default_rng(0)
    hidden, z = rng.exponential(size=ROWS), rng.uniform(-2, 2, ROWS)
    data = pd.DataFrame({"z": z, "x": hidden + rng.uniform(-1, 1, ROWS), "y": z**2 + hidden + rng.uniform(-1, 1, ROWS)})
    posterior = bc.compare(data, {"hidden": "z -> y; x <-> y", "direct": "z, x -> y"})
    assert posterior.ranking.name[0] == "hidden"
    assert chances(posterior, "y").get("linear", 0) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_rounding_and_heaping_create_no_direction(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], ROWS).T
    heaped = np.where(rng.random(ROWS) < 0.5, 5 * np.round(2 * y), np.round(10 * y))
    posterior = bc.direction(pd.DataFrame({"x": np.round(2.5 * x), "y": heaped}), confounders=False)
    assert posterior.edge_probabilities.max() < 0.9


def test_own_priors_are_in_the_datas_units():
    data = bc.simulate("x -> y", 100, seed=0) * [1, 1000]
    priors = bc.Priors(edges={("x", "y"): (123.0, 0.01)})
    slopes = bc.fit(data, "x -> y", mechanisms="linear", priors=priors).to_datatree()["posterior"]["x -> y"]
    assert float(slopes.mean()) == pytest.approx(123, abs=0.01)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ("x -> y -> x", {"cycles": True, "mechanisms": "curved"}, "loops are linear"),
        ("x -> y", {"mechanisms": "post-nonlinear", "noise": "laplace"}, "post-nonlinear .* noise='laplace'"),
        ("x <-> y", {"mechanisms": "location-scale"}, "location-scale .* hidden causes"),
        ("x -> y", {"priors": {"parameters": {"y intercpt": (0, 1)}}}, "Did you mean 'y intercept'"),
        ("x -> y", {"priors": {"edges": {"x -> y": (0, 1)}}}, "mean, sd"),
    ],
)
@pytest.mark.parametrize("verb", [bc.fit, bc.evidence, bc.model])
def test_what_does_not_combine_is_refused_by_name(verb, graph, options, message):
    with pytest.raises(bc.InputError, match=message):
        verb(bc.simulate("x -> y", 100, seed=0), graph, **options)
