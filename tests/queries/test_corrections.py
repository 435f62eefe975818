"""One answer from every query, small effects after a search, and the scales that people report."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayescausal as bc

LINEAR = {"mechanisms": "linear", "confounders": False}


def least_squares(data, cause, outcome, others=()):
    """The slope and its 90% interval's width."""
    design = np.c_[data[[cause, *others]].to_numpy(float), np.ones(len(data))]
    slopes, (squares,), *_ = np.linalg.lstsq(design, data[outcome].to_numpy(float))
    return slopes[0], 3.29 * np.sqrt(squares / len(data) * np.linalg.inv(design.T @ design)[0, 0])


def matches(effect, slope, width):
    return abs(effect.mean - slope) < width / 10 and 0.85 < np.ptp(effect.interval()) / width < 1.2


@pytest.mark.parametrize("where", ["outcome", "mediator", "count"])
def test_every_query_agrees_when_a_fifth_respond(where):
    rng = np.random.default_rng(0)
    x, responds, (m, y) = rng.random(600) < 0.5, rng.random(600) < 0.2, rng.normal(size=(2, 600))
    m = m + x * (10 * responds if where == "mediator" else 1)
    y = y + 0.5 * m + 10 * x * responds * (where == "outcome")
    y = rng.poisson(np.exp(0.3 * m) * (1 + 8 * x * responds)) if where == "count" else y
    data = pd.DataFrame({"x": x, "m": m, "y": y})
    posterior = bc.fit(data, "x -> m -> y; x -> y", mechanisms="linear")
    total, direct, indirect = (
        posterior.effect("x", "y", kind=kind) for kind in ("total", "natural direct", "natural indirect")
    )
    done = [float(posterior.do({"x": dose}, draws=100_000).y.mean()) for dose in (False, True)]
    imagined = [float(posterior.counterfactual(data, {"x": dose}, draws=200).y.mean()) for dose in (False, True)]
    others = direct.mean + indirect.mean, np.diff(done)[0], np.diff(imagined)[0]
    others += (float(posterior.row_effects("x", "y").mean()), np.diff(posterior.dose_response("x", "y")).mean())
    assert total.mean == pytest.approx(least_squares(data, "x", "y")[0], abs=0.05)
    assert others == pytest.approx([total.mean] * 5, abs=0.08)
    if where != "count":
        assert direct.mean == pytest.approx(least_squares(data, "x", "y", ["m"])[0], abs=0.05)


def test_a_treatment_that_polarises_a_scale_moves_each_level():
    rng = np.random.default_rng(1)
    x = rng.random(800) < 0.5
    y = np.where(x, rng.choice(4, 800, p=[0.4, 0.1, 0.1, 0.4]), rng.choice(4, 800, p=[0.1, 0.4, 0.4, 0.1]))
    posterior = bc.fit(pd.DataFrame({"x": x, "y": y}), "x -> y", mechanisms="linear")
    assert posterior.effect("x", "y", level=3).mean == pytest.approx(
        np.mean(y[x] == 3) - np.mean(y[~x] == 3), abs=0.015
    )
    assert float((posterior.do({"x": True}).y == 3).mean()) == pytest.approx(np.mean(y[x] == 3), abs=0.025)


def test_your_own_prior_is_not_corrected_away():
    rng = np.random.default_rng(2)
    x = 1 * (rng.random(100) < 0.5)
    data, priors = pd.DataFrame({"x": x, "y": x + rng.normal(size=100)}), bc.Priors(edges={("x", "y"): (0, 0.01)})
    assert abs(bc.fit(data, "x -> y", priors=priors, mechanisms="linear").effect("x", "y").mean) < 0.02


@pytest.fixture(scope="module")
def faint():
    """Every edge but z -> y and x -> m is too small to see."""
    rng = np.random.default_rng(3)
    a, b, z, m, y = rng.laplace(size=(5, 600))
    x = 1 * (rng.random(600) < expit(0.15 * (a + b)))
    y = y + z + 0.1 * x + 0.06 * (a + b) + 0.04 * (m + x)
    return pd.DataFrame({"a": a, "b": b, "z": z, "x": x, "m": m + x, "y": y})


@pytest.fixture(scope="module")
def ordered(faint):
    return bc.discover(faint, knowledge=bc.Knowledge(tiers=[["a", "b", "z"], ["x"], ["m"], ["y"]]), **LINEAR)


def test_an_unseen_effect_has_the_interval_of_a_regression_on_all_that_came_before(faint, ordered):
    effect = ordered.effect("x", "y")
    assert matches(effect, *least_squares(faint, "x", "y", "abz")) and "too small to see" in " ".join(effect.finding)
    assert effect.probability_of_zero == pytest.approx(1 - ordered.ancestor_probabilities.values[3, 5], abs=0.02)
    assert effect.probability_of_zero + effect.probability_positive + effect.probability_negative == pytest.approx(1)
    assert effect.probability_of_zero > 0.5


def test_unseen_edges_act_in_every_query(faint, ordered):
    total, direct, indirect = (
        ordered.effect("x", "y", kind=kind) for kind in ("total", "natural direct", "natural indirect")
    )
    assert matches(direct, *least_squares(faint, "x", "y", "abzm")) and np.ptp(indirect.interval()) > 0.05
    assert direct.mean + indirect.mean == pytest.approx(total.mean, abs=0.005)
    done = [float(ordered.do({"x": dose}, draws=60_000).y.mean()) for dose in (0, 1)]
    assert done[1] - done[0] == pytest.approx(total.mean, abs=0.01)
    assert np.allclose(ordered.counterfactual(faint[:5], {"x": 1}).a, faint.a[:5])


def test_only_what_is_ruled_out_is_exactly_zero(faint, ordered, tmp_path):
    assert ordered.effect("y", "x").interval() == (0, 0)
    barred = bc.discover(faint, knowledge=bc.Knowledge(forbidden_paths=[("x", "y")]), **LINEAR)
    assert not barred.effect("x", "y").draws.any()
    assert not bc.compare(faint, ["z -> y; x", "z; y; x"], mechanisms="linear").effect("x", "y").draws.any()
    ordered.save(tmp_path / "study.nc")
    assert (bc.load(tmp_path / "study.nc").effect("x", "y").draws == ordered.effect("x", "y").draws).all()


def test_an_open_order_leaves_room_for_none_and_for_a_small_effect(faint):
    effect = bc.direction(faint, "b", "z", **LINEAR).effect("b", "z")
    (slope, width), (low, high) = least_squares(faint, "b", "z"), effect.interval()
    assert low <= min(0, slope - width / 4) and high >= max(0, slope + width / 4) and high - low < 1.3 * width


@pytest.fixture(scope="module")
def risks():
    rng = np.random.default_rng(4)
    x, sex = rng.random(3000) < 0.5, rng.choice(["f", "m"], 3000)
    y = rng.random(3000) < 0.3 * np.where(x & (sex == "f"), 0.5, 1)
    data = pd.DataFrame({"x": x, "sex": sex, "y": y, "visits": rng.poisson(3 * 1.4**x)})
    return data, bc.fit(data, "x -> y, visits; sex -> y", mechanisms="linear", types={"visits": "count"})


@pytest.mark.parametrize(("scale", "outcome"), [("ratio", "y"), ("odds", "y"), ("ratio", "visits")])
def test_ratios_have_the_textbooks_intervals(risks, scale, outcome):
    data, posterior = risks
    arms = data.groupby("x")[outcome]
    mean, variance = arms.mean().to_numpy(), (arms.var() / arms.size()).to_numpy()
    rest = 1 - mean if scale == "odds" else 1
    centre, error = np.diff(np.log(mean / rest))[0], np.sqrt((variance / (mean * rest) ** 2).sum())
    effect = posterior.effect("x", outcome, scale=scale)
    assert np.log(effect.interval()) == pytest.approx(centre + 1.645 * error * np.array([-1, 1]), abs=error / 3)
    assert effect.probability_positive == float(centre > 0) and "multiplies" in str(effect)
    assert effect.sensitivity([effect.strength_to_explain_away])["mean"][0] == pytest.approx(1, abs=0.01)


def test_no_effect_is_a_ratio_of_one(risks):
    effect = risks[1].effect("visits", "y", scale="odds")
    assert effect.intervals() == [(1, 1)] and effect.probability_of_zero == 1


def test_subgroups_differ_even_where_the_model_has_no_interaction(risks):
    data, posterior = risks
    found = posterior.effect("x", "y", by="sex")
    (women, first), (men, second) = (least_squares(data[data.sex == sex], "x", "y") for sex in "fm")
    assert matches(found["f"], women, first) and matches(found["m"], men, second)
    (contrast,) = found.contrasts().itertuples()
    assert (contrast.subgroup, contrast.against) == ("m", "f") and contrast.probability_larger > 0.99
    assert contrast.high - contrast.low == pytest.approx(np.hypot(first, second), rel=0.15)
    assert json.loads(json.dumps(found.to_dict()))["subgroups"][0]["subgroup"] == "f"
    assert posterior.effect("x", "y", by="sex", scale="ratio").contrast("f", "m").mean() == pytest.approx(0.5, abs=0.1)


@pytest.fixture(scope="module")
def doses():
    a, b, y = np.random.default_rng(5).normal(size=(3, 1000))
    data = pd.DataFrame({"a": a, "b": b + a / 2, "y": a + (1 + a) * (b + a / 2) + y / 2})
    return data, bc.fit(data, "a -> b, y; b -> y", mechanisms="interaction", noise="gaussian")


def test_each_row_has_its_own_effect(doses):
    data, posterior = doses
    own = posterior.row_effects("b", "y")
    assert own.dims == ("draw", "row") and np.abs(own.mean("draw") - 1 - data.a).max() < 0.15
    given = posterior.row_effects("b", "y", pd.DataFrame({"a": [-1, 2]}, ["low", "high"]), draws=100)
    assert given.mean("draw").to_pandas().to_dict() == pytest.approx({"low": 0, "high": 3}, abs=0.1)
    thirds = posterior.effect("b", "y", by="a").summary()["mean"]
    assert thirds.tolist() == pytest.approx(1 + data.a.groupby(pd.qcut(data.a, 3), observed=True).mean(), abs=0.1)


def test_a_shift_and_several_causes(doses):
    data, posterior = doses
    shifted = posterior.effect("a", "y", treated=bc.Shift(0.5))
    truth = 0.5 + ((1.5 + data.a) * (data.b + 0.25) - (1 + data.a) * data.b).mean()
    assert shifted.mean == pytest.approx(truth, abs=0.06) and shifted.finding[0].startswith("Adding 0.5 to a ")
    assert shifted.mean == pytest.approx(float(posterior.do({"a": bc.Shift(0.5)}).y.mean()) - data.y.mean(), abs=0.02)
    both = posterior.effect(["a", "b"], "y", control=0, treated={"a": 1, "b": 2})
    assert both.mean == pytest.approx(5, abs=0.15) and json.loads(json.dumps(both.to_dict()))["treated"] == [1, 2]
    mixed = posterior.effect(["a", "b"], "y", control=[1, None], treated=[1, bc.Shift(1)])
    assert mixed.mean == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"scale": "risk"}, "ratio"),
        ({"scale": "ratio"}, "negative values"),
        ({"scale": "odds"}, "need a probability"),
        ({"horizon": 3}, "never negative"),
        ({"by": "y"}, "other than the outcome"),
        ({"by": ["a"]}, "one column"),
        ({"treated": bc.Shift(1), "control": 0}, "as they are"),
        ({"treated": bc.Shift(1), "kind": "natural direct"}, "two values of one cause"),
        ({"cause": ["a", "a"]}, "different"),
        ({"cause": ["a", "b"], "treated": [1, 2, 3]}, "one value for each"),
        ({"cause": ["a", "b"], "treated": {"c": 1}}, "In treated"),
    ],
)
def test_bad_questions_are_refused(doses, query, message):
    with pytest.raises(bc.InputError, match=message):
        doses[1].effect(**{"cause": "a", "outcome": "y"} | query)


def test_simulation_based_calibration_with_skewed_errors_and_a_discrete_outcome():
    """The truth's rank among the draws is uniform, for a path through a skewed mediator to a binary outcome."""
    rng, ranks = np.random.default_rng(6), []
    errors = rng.exponential(size=20_000) - 1
    for _ in range(50):
        a, b, c = rng.normal(0, 0.7, 3)
        x = rng.uniform(-1.7, 1.7, 200)
        m = a * x + rng.exponential(size=200) - 1
        data = pd.DataFrame({"x": x, "m": m, "y": rng.random(200) < expit(b * m + c * x)})
        effect = bc.fit(data, "x -> m -> y; x -> y", mechanisms="linear").effect("x", "y", control=0, treated=1)
        ranks.append(np.mean(effect.draws < np.mean(expit(b * (a + errors) + c) - expit(b * errors))))
    assert np.abs(np.sort(ranks) - (np.arange(50) + 0.5) / 50).max() < 1.63 / 50**0.5  # Kolmogorov's 1% point
    assert 0.8 <= np.mean(np.abs(np.array(ranks) - 0.5) < 0.45) <= 0.98


def test_a_sure_hidden_cause_leaves_room_for_only_a_small_effect():
    u, x, y = np.random.default_rng(7).exponential(size=(3, 1500))
    posterior = bc.direction(pd.DataFrame({"x": x + u, "y": y + u}), mechanisms="linear", hidden=1)
    low, high = posterior.effect("x", "y").interval()
    assert -0.1 < low <= 0 < high < 0.1


@pytest.mark.parametrize("graph", ["t -> y; s <-> y", "t -> y; s", "t <-> y; t, s -> y"])
def test_subgroups_differ_whatever_the_graph_says_of_their_column(graph):
    rng = np.random.default_rng(8)
    t, s = rng.integers(0, 2, (2, 600))
    data = pd.DataFrame({"t": t, "s": s, "y": t * (0.3 + 0.7 * s) + rng.normal(size=600)})
    (low, first), (high, second) = (least_squares(data[s == value], "t", "y") for value in (0, 1))
    drawn = bc.fit(data, graph, mechanisms="linear").effect("t", "y", by="s").contrast(1, 0)
    assert drawn.mean() == pytest.approx(high - low, abs=0.06)
    assert 3.29 * drawn.std() == pytest.approx(np.hypot(first, second), rel=0.2)


@pytest.mark.parametrize(("events", "least_upper"), [(1, 1), (3, 0.6), (12, 0.15)])
def test_no_event_in_one_arm_is_no_certainty(events, least_upper):
    data = pd.DataFrame({"x": np.repeat([0, 1], 400), "y": np.arange(800) < events})
    assert bc.fit(data, "x -> y", mechanisms="linear").effect("x", "y", scale="ratio").interval()[1] > least_upper
