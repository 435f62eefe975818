"""Effects against known truths."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import bayescausal as bc
from bayescausal.queries.intervals import split_at_modes

GAUSSIAN = {"mechanisms": "linear", "noise": "gaussian"}
UNIT = {"control": 0, "treated": 1}


def normals(seed, count, rows=1500):
    return np.random.default_rng(seed).normal(size=(count, rows))


def near(effect, truth, widest):
    low, high = effect.interval(0.998)
    return low < truth < high and np.ptp(effect.interval()) < widest


@pytest.fixture(scope="module")
def mediated():
    z, x, m, y, other = normals(0, 5)
    x = x + 0.5 * z
    m = m + 0.5 * x
    data = pd.DataFrame({"z": z, "x": x, "m": m, "y": y + 0.3 * x + 0.8 * m + z, "<i>other": other})
    return bc.fit(data, 'z -> x, y; x -> m -> y; x -> y; "<i>other"', **GAUSSIAN)


@pytest.fixture(scope="module")
def interacting():
    """y = x + m + x m with a binary x, and m = 1 + x + error."""
    m, y, x = normals(1, 3)
    x = 1 * (x > 0)
    m = m + 1 + x
    data = pd.DataFrame({"x": x, "m": m, "y": x + m + x * m + y / 2})
    return bc.fit(data, "x -> m -> y; x -> y", mechanisms="interaction", noise="gaussian")


@pytest.mark.parametrize(
    ("kind", "truth"), [("total", 0.7), ("controlled direct", 0.3), ("natural direct", 0.3), ("natural indirect", 0.4)]
)
def test_linear_mediation(mediated, kind, truth):
    assert near(mediated.effect("x", "y", kind=kind), truth, 0.15)


@pytest.mark.parametrize(
    ("query", "truth"),
    [
        ({}, 4),
        ({"kind": "natural direct"}, 2),
        ({"kind": "natural indirect"}, 2),
        ({"kind": "natural direct", "mediators": "m"}, 2),
        ({"kind": "natural indirect", "mediators": ["m"]}, 2),
        ({"kind": "controlled direct"}, 2.5),
        ({"kind": "controlled direct", "holding": {"m": 2}}, 3),
    ],
)
def test_mediation_with_an_interaction(interacting, query, truth):
    assert near(interacting.effect("x", "y", **query), truth, 0.5)


def test_a_subgroup_chosen_by_a_mediator_keeps_its_errors(interacting):
    data = interacting.table.frame()
    chosen = data[(data.x == 0) & (data.m >= 2)]
    assert near(interacting.effect("x", "y", among={"x": 0, "m": (2, None)}), 3 + chosen.m.mean(), 0.6)


def test_no_path_is_exactly_zero(mediated):
    for effect in (mediated.effect("y", "x"), mediated.effect("z", "m", kind="natural direct")):
        assert effect.probability_of_zero == 1 and effect.intervals() == [(0, 0)] and effect.mean_if_nonzero is None


def test_front_door_with_gaussian_errors():
    u, x, m, y = normals(2, 4)
    m = m + 0.8 * (x + u)
    data = pd.DataFrame({"x": x + u, "m": m, "y": y + 0.5 * m + 1.5 * u})
    effect = bc.fit(data, "x -> m -> y; x <-> y", **GAUSSIAN).effect("x", "y")
    assert near(effect, 0.4, 0.2) and "front door" in effect.rests_on


def test_an_instrument_gives_two_stage_least_squares():
    u, z, x, y = normals(3, 4)
    x = x + z + u
    y = y + 0.5 * x + 1.5 * u
    posterior = bc.fit(pd.DataFrame({"z": z, "x": x, "y": y}), "z -> x -> y; x <-> y", **GAUSSIAN)
    effect, slope = posterior.effect("x", "y"), np.cov(z, y)[0, 1] / np.cov(z, x)[0, 1]
    assert np.median(effect.draws) == pytest.approx(slope, abs=0.01) and "instrument" in effect.rests_on
    assert effect.draws.std() == pytest.approx(np.std(y - slope * x) / np.cov(z, x)[0, 1] / len(z) ** 0.5, rel=0.15)


def test_an_unidentified_effect_stays_wide():
    for rows in (200, 5000):
        u, x, y = normals(4, 3, rows)
        data = pd.DataFrame({"x": x + u, "y": y + 0.5 * (x + u) + u})
        effect = bc.fit(data, "x -> y; x <-> y", mechanisms="linear", hidden=1).effect("x", "y")
        assert np.ptp(effect.interval()) > 0.6 and "only the prior" in effect.rests_on


@pytest.mark.parametrize("binary", [True, False])
def test_an_effect_on_the_mean_that_leaves_the_median_alone(binary):
    rng = np.random.default_rng(5)
    x = 1.0 * (rng.random(3000) < 0.5) if binary else rng.random(3000)
    data = pd.DataFrame({"x": x, "y": 0.3 * rng.normal(size=3000) + 5 * (rng.random(3000) < 0.2 * x)})
    posterior = bc.fit(data, "x -> y", mechanisms="linear", noise="student-t")
    effect = posterior.effect("x", "y", **UNIT)
    assert near(effect, 1, 0.5) and effect.mean == pytest.approx(np.polyfit(x, data.y, 1)[0], abs=0.03)
    assert np.diff(posterior.dose_response("x", "y", [0, 1])).mean() == pytest.approx(effect.mean, abs=0.03)


def test_a_categorical_causes_curve_is_corrected_too():
    rng = np.random.default_rng(5)
    x = rng.choice(["a", "b", "c"], 1500)
    data = pd.DataFrame({"x": x, "y": 0.3 * rng.normal(size=1500) + 5 * (rng.random(1500) < 0.2 * (x == "b"))})
    curve = bc.fit(data, "x -> y", mechanisms="linear", noise="student-t").dose_response("x", "y")
    assert np.allclose(curve.mean("draw"), data.groupby("x").y.mean()[curve.dose.values], atol=0.03)


def test_a_model_that_fits_keeps_its_efficiency():
    x, error = np.random.default_rng(6).uniform(-1, 1, (2, 800))
    effect = bc.fit(pd.DataFrame({"x": x, "y": x + error}), "x -> y", mechanisms="linear").effect("x", "y")
    assert np.ptp(effect.interval()) < 0.6 * 3.29 / 800**0.5


@pytest.fixture(scope="module")
def varying():
    """A treatment whose effect, 1 + z, is larger for those who tend to get it."""
    rng = np.random.default_rng(7)
    z = rng.normal(size=2000)
    x = rng.random(2000) < expit(z)
    data = pd.DataFrame({"z": z, "x": np.where(x, "new", "old"), "y": z + x * (1 + z) + rng.normal(size=2000)})
    return data, bc.fit(data, "z -> x, y; x -> y", mechanisms="interaction", noise="gaussian")


def test_subgroups_and_populations(varying):
    data, posterior = varying
    arms = {"control": "old", "treated": "new"}
    assert near(posterior.effect("x", "y", **arms), 1, 0.25)
    assert near(posterior.effect("x", "y", **arms, among={"x": "new"}), 1 + data.z[data.x == "new"].mean(), 0.3)
    assert near(posterior.effect("x", "y", **arms, among={"z": (None, 0)}), 1 + data.z[data.z < 0].mean(), 0.35)
    assert near(posterior.effect("x", "y", **arms, population=pd.DataFrame({"z": np.linspace(0.5, 1.5, 700)})), 2, 0.4)


def test_propensity_estimates_agree_and_balance(varying):
    data, posterior = varying
    found = posterior.propensity("x", "y", control="old", treated="new")
    assert (
        np.allclose(found.estimates["mean"], 1, atol=0.2) and (found.estimates.high - found.estimates.low < 0.4).all()
    )
    assert np.abs(found.scores.score - expit(data.z)).mean() < 0.03 and found.overlap.rows.sum() == len(data)
    assert found.balance.raw["z"] > 0.7 and abs(found.balance.weighted["z"]) < 0.1 and not found.warnings
    assert "biased" in posterior.propensity("x", "y", adjust=[]).warnings[0]


def test_poor_overlap_widens_and_is_named():
    z, error = normals(8, 2, 600)
    data = pd.DataFrame({"z": z, "x": z > 0, "y": z + (z > 0) + error})
    effect = bc.fit(data, "z -> x, y; x -> y", **GAUSSIAN).effect("x", "y")
    assert "Overlap is poor" in effect.warnings[0] and np.ptp(effect.interval()) > 1


def test_extrapolation_widens_and_is_named(mediated):
    inside, outside = mediated.effect("x", "y", **UNIT), mediated.effect("x", "y", control=0, treated=20)
    assert not inside.warnings and "extrapolates" in outside.warnings[0]
    assert outside.draws.std() > 3 * 20 * inside.draws.std()


def test_a_curved_dose_response():
    z, x, y = normals(9, 3)
    x = x + 0.5 * z
    data = pd.DataFrame({"z": z, "x": x, "y": 2 * np.tanh(x) + z + y / 3})
    curve = bc.fit(data, "z -> x, y; x -> y", mechanisms="curved", noise="gaussian").dose_response("x", "y", [-2, 0, 1])
    assert curve.dims == ("draw", "dose")
    assert np.allclose(curve.mean("draw"), 2 * np.tanh([-2, 0, 1]) + z.mean(), atol=0.1)


def test_discrete_mediators_and_outcomes():
    rng = np.random.default_rng(10)
    x = 1 * (rng.random(3000) < 0.5)
    m = 1 * (rng.random(3000) < 0.2 + 0.5 * x)
    colour = np.where(rng.random(3000) < 0.1 + 0.6 * m, "red", rng.choice(["green", "blue"], 3000))
    data = pd.DataFrame({"x": x, "m": m, "colour": colour, "count": rng.poisson(2 + 2 * m)})
    data["y"] = 0.5 * data["count"] + rng.normal(size=3000)
    posterior = bc.fit(data, "x -> m -> colour, count; count -> y", types={"count": "count"}, **GAUSSIAN)
    for kind in ("total", "natural indirect"):
        assert near(posterior.effect("x", "colour", level="red", kind=kind), 0.3, 0.07)
    assert near(posterior.effect("x", "y"), 0.5, 0.2)
    assert set(posterior.do({"x": 1}).colour.values) == {"red", "green", "blue"}
    assert posterior.effect_matrix()["mean"].sel(effect="colour").isnull().all()
    with pytest.raises(bc.InputError, match="level="):
        posterior.effect("x", "colour")


def test_a_binary_front_door():
    rng = np.random.default_rng(11)
    u = rng.normal(size=1500)
    x = rng.random(1500) < expit(2 * u)
    m = rng.random(1500) < 0.1 + 0.7 * x
    data = pd.DataFrame({"x": x, "m": m, "y": rng.random(1500) < expit(1.5 * m + 2 * u)})
    truth = 0.7 * np.mean(expit(1.5 + 2 * u) - expit(2 * u))
    assert near(bc.fit(data, "x -> m -> y; x <-> y", mechanisms="linear").effect("x", "y"), truth, 0.12)


def test_effects_on_a_loop_are_at_equilibrium():
    z, w, a, b = normals(12, 4)
    a, b = np.linalg.solve([[1, -0.5], [-0.6, 1]], [z + a, w + b])
    data = pd.DataFrame({"z": z, "w": w, "a": a, "b": b})
    posterior = bc.fit(data, "z -> a -> b -> a; w -> b", cycles=True, **GAUSSIAN)
    assert near(posterior.effect("z", "b"), 0.6 / 0.7, 0.25) and near(posterior.effect("a", "b"), 0.6, 0.1)
    assert near(posterior.effect("z", "a", kind="controlled direct"), 1, 0.15)
    moved = posterior.counterfactual(data[:3], {"a": bc.Shift(1)}).b.mean("draw") - b[:3]
    assert np.allclose(moved, 0.6 / 0.7, atol=0.1)
    guessed = posterior.counterfactual({"z": 0, "w": 0, "a": 3}, {}).b.mean()
    assert float(guessed) == pytest.approx(3 * (0.6 + 0.5) / (1 + 0.25), abs=0.25)


def test_groups_have_their_own_effects():
    x, y = normals(13, 2)
    site = np.where(np.arange(1500) < 500, "north", "south")
    data = pd.DataFrame({"x": x, "y": y + np.where(site == "north", 1.5, 0.5) * x, "site": site})
    posterior = bc.fit(data, "x -> y", groups="site", **GAUSSIAN)
    assert near(posterior.effect("x", "y"), 2.5 / 3, 0.15)
    assert near(posterior.effect("x", "y", among={"site": "north"}), 1.5, 0.25)


def test_an_experiment_identifies_a_confounded_effect():
    u, x, y = normals(14, 3)
    was_set = np.arange(1500) < 700
    x = x + u * ~was_set
    data = pd.DataFrame({"x": x, "y": y + 0.5 * x + u, "set": np.where(was_set, "x", "")})
    effect = bc.fit(data, "x -> y; x <-> y", interventions="set", **GAUSSIAN).effect("x", "y")
    assert near(effect, 0.5, 0.25) and "experiment" in effect.rests_on


def test_imputed_rows_do_not_add_certainty(varying):
    data, whole = varying
    gappy = data.assign(y=data.y.where(np.arange(len(data)) % 2 == 0))
    effect = bc.fit(gappy, "z -> x, y; x -> y", **GAUSSIAN).effect("x", "y", control="old", treated="new")
    assert near(effect, 1, 0.4) and effect.draws.std() > whole.effect("x", "y").draws.std()


def test_doubt_about_the_graph_is_carried():
    x, y = normals(15, 2, 300)
    posterior = bc.compare(pd.DataFrame({"x": x, "y": x + y}), ["x -> y", "y -> x"], **GAUSSIAN)
    effect = posterior.effect("x", "y")
    assert effect.probability_of_zero == pytest.approx(0.5, abs=0.01) == effect.probability_positive
    assert effect.mean_if_nonzero == pytest.approx(1, abs=0.15) and effect.intervals()[0] == (0, 0)
    assert effect.by_graph.set_index("graph")["mean"].to_dict() == pytest.approx(
        {"x -> y": effect.mean_if_nonzero, "y -> x": 0}
    )


def test_the_matrix_holds_each_effect(mediated):
    matrix = mediated.effect_matrix()
    assert float(matrix["mean"].sel(cause="z", effect="y")) == pytest.approx(mediated.effect("z", "y").mean)
    assert int((matrix.probability_of_zero == 0).sum()) == 6


def test_sensitivity_recovers_a_left_out_cause():
    u, x, y = normals(16, 3, 4000)
    effect = bc.fit(pd.DataFrame({"x": x + u, "y": y + u}), "x -> y", **GAUSSIAN).effect("x", "y")
    # u explains half of x, and a third of what x leaves of y. One strength stands for both.
    bias = np.sqrt(0.5 * (1 / 3) / (1 - 0.5))
    strength = effect.strength_to_explain_away
    assert strength / np.sqrt(1 - strength) == pytest.approx(bias, abs=0.05)
    assert effect.sensitivity([0, strength])["mean"].tolist() == pytest.approx([effect.mean, 0], abs=1e-9)


def test_answers_repeat_and_are_safe_to_show(mediated):
    first = mediated.effect("x", "y").draws
    mediated.do({"x": 1})
    assert (mediated.effect("x", "y").draws == first).all()
    effect = mediated.effect("<i>other", "y")
    assert "<i>" not in effect._repr_html_() and json.loads(json.dumps(effect.to_dict()))["cause"] == "<i>other"


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"outcome": "Y"}, "Did you mean 'y'"),
        ({"outcome": "x"}, "both the cause and the outcome"),
        ({"kind": "direct"}, "natural direct"),
        ({"control": "low", "treated": 1}, "holds numbers"),
        ({"control": np.nan, "treated": 1}, "finite"),
        ({"among": {"z": 0.123}}, "range"),
        ({"among": "z"}, "maps names"),
        ({"holding": {"m": 0}}, "controlled direct"),
        ({"population": pd.DataFrame({"other": [1]})}, "none of the fitted columns"),
    ],
)
def test_bad_questions_are_refused(mediated, query, message):
    with pytest.raises(bc.InputError, match=message):
        mediated.effect(**{"cause": "x", "outcome": "y"} | query)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 999), st.floats(0.15, 0.85), st.sampled_from([0, 12, 100]), st.sampled_from([200, 2000]))
def test_intervals_split_only_at_real_modes(seed, share, gap, distinct):
    rng = np.random.default_rng(seed)
    draws = rng.choice(rng.normal(size=distinct) + gap * (rng.random(distinct) < share), 2000)
    found = split_at_modes(draws, 0.9)
    assert len(found) == 1 + bool(gap)
    assert sum(np.mean((draws >= low) & (draws <= high)) for low, high in found) == pytest.approx(0.9, abs=0.04)


def test_simulation_based_calibration():
    """Parameters come from a wide distribution, as the priors are relative to each table's own spread."""
    rng, ranks = np.random.default_rng(17), []
    for _ in range(60):
        a, b, c = rng.normal(0, 0.6, 3)
        z, x, y = rng.normal(size=(3, 80))
        data = pd.DataFrame({"z": z, "x": x + a * z, "y": y + b * (x + a * z) + c * z})
        ranks.append(np.mean(bc.fit(data, "z -> x, y; x -> y", **GAUSSIAN).effect("z", "y", **UNIT).draws < a * b + c))
    assert np.abs(np.sort(ranks) - (np.arange(60) + 0.5) / 60).max() < 1.63 / 60**0.5  # Kolmogorov's 1% point
