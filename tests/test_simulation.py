"""Simulated tables have the moments that their stated truth implies."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayescausal as bc
from bayescausal.data.prepare import prepare

NAMES = ["a", "b", "c", "d"]
PAIRS = [(a, b) for a in NAMES for b in NAMES if a != b]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(PAIRS)), st.sets(st.sampled_from(PAIRS), max_size=2), st.integers(0, 99))
def test_covariances_follow_from_the_truth_loops_included(edges, hidden, seed):
    data = bc.simulate(bc.Graph(nodes=NAMES, edges=edges, hidden=hidden, cycles=True), 40_000, seed=seed)
    slopes = np.array([[data.attrs["coefficients"].get(f"{a} -> {b}", 0) for a in NAMES] for b in NAMES])
    loadings = np.array([[cause["loadings"].get(name, 0) for cause in data.attrs["hidden"]] for name in NAMES])
    errors = data.to_numpy() @ (np.eye(4) - slopes).T
    assert np.abs(np.linalg.eigvals(slopes)).max() < 1
    np.testing.assert_allclose(np.cov(errors.T), np.eye(4) + loadings @ loadings.T, atol=0.1)


@pytest.mark.parametrize("noise", ["gaussian", "laplace", "student-t", "uniform", "exponential", "mixture"])
def test_errors_are_standard(noise):
    values = bc.simulate("x", 100_000, noise=noise).x
    assert (values.mean(), values.std()) == pytest.approx((0, 1), abs=0.02)


def test_chosen_coefficients_and_lags():
    chosen = {"x[-1] -> x": 0.6, ("x", "y"): 2, ("y", "y", 2): -0.3, "y <-> z": (1, -3)}
    data = bc.simulate("x[-1] -> x; x -> y; y[-2] -> y; z <-> y", 4000, coefficients=chosen)
    design = pd.DataFrame({"x": data.x, "past": data.y.shift(2)})[2:]
    assert data.x.autocorr() == pytest.approx(0.6, abs=0.04)
    np.testing.assert_allclose(np.linalg.lstsq(design, data.y[2:])[0], [2, -0.3], atol=0.05)
    assert data.attrs["hidden"][0]["loadings"] == {"y": 1, "z": -3}


def test_a_curve_is_the_stated_one():
    curves = {
        "2 tanh(2x)": lambda x: 2 * np.tanh(2 * x),
        "2 sin(1.5x)": lambda x: 2 * np.sin(1.5 * x),
        "4 exp(-x^2/2) - 2": lambda x: 4 * np.exp(-(x**2) / 2) - 2,
    }
    for seed in range(6):
        data = bc.simulate("x -> y", 300, coefficients=1.5, noise="uniform", mechanisms="curved", seed=seed)
        assert (data.y - 1.5 * curves[data.attrs["curves"]["x -> y"]](data.x)).abs().max() <= 3**0.5


def test_other_mechanisms_leave_their_marks():
    shapes = {"s": "location-scale", "p": "post-nonlinear", "i": "interaction"}
    data = bc.simulate("x -> s, p, i; w -> i", 5000, coefficients=1, mechanisms=shapes)
    assert (data.s - data.x).abs().corr(data.x) > 0.3
    assert data.p.min() > 0
    assert (data.i - data.x - data.w).corr(data.x * data.w) > 0.3


def test_types_are_read_back_and_the_truth_survives_a_file(tmp_path):
    types = {"a": "continuous", "b": "binary", "c": "ordinal", "d": "categorical", "e": "count"}
    data = bc.simulate("a -> b, c, d, e", 2000, coefficients=1, types=types)
    data.to_parquet(tmp_path / "data.parquet")
    assert pd.read_parquet(tmp_path / "data.parquet").attrs == data.attrs
    assert {column.name: column.kind for column in prepare(data).columns} == types
    assert (data.b - 1 / (1 + np.exp(-data.a))).groupby(data.a > 0).mean().abs().max() < 0.04


def test_the_seed_decides():
    first, again, other = (bc.simulate("x -> y; x <-> y", 20, seed=seed) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


@pytest.mark.parametrize(
    ("graph", "keywords", "message"),
    [
        ("x -> y", {"rows": 0}, "rows=0"),
        ("x -> y", {"rows": 10**10}, "limit"),
        ("x -> y", {"noise": "laplce"}, "Did you mean 'laplace'"),
        ("x -> y", {"types": {"z": "binary"}}, "Unknown variable 'z'"),
        ("x -> y", {"coefficients": {"y -> x": 1}}, "not an edge"),
        ("x -> y", {"coefficients": {"x -> y": "big"}}, "finite number"),
        ("x <-> y", {"coefficients": {"x <-> y": (1, 2, 3)}}, "2 children"),
        ("x[-1] -> x", {"coefficients": 1.1}, "never settle"),
        ("x -> y -> x", {"coefficients": 1.1, "cycles": True}, "never settle"),
        ("x -> y -> x", {"types": "binary", "cycles": True}, "feedback loop"),
    ],
)
def test_bad_requests_are_named(graph, keywords, message):
    with pytest.raises(bc.InputError, match=message):
        bc.simulate(graph, **keywords)
