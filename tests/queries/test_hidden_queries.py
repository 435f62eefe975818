"""Named hidden variables and noisy columns, as users meet them."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayescausal as bc

ROWS = 1000
MOOD = "x -> (mood), y; (mood) -> q1, q2, q3, y"
CONFOUNDED = "z -> x, y; x -> y"


def skewed(rng):
    return rng.exponential(size=ROWS) - 1


def five_points(values):
    return np.digitize(values, [-1.8, -0.6, 0.6, 1.8]) + 1


@pytest.fixture(scope="module")
def survey():
    """The table, and each row's mood, which has standard deviation one."""
    rng = np.random.default_rng(0)
    x = skewed(rng)
    mood = 0.6 * x + 0.8 * skewed(rng)
    items = {"q1": five_points(mood + rng.normal(0, 0.7, ROWS)), "q2": 50 - 8 * mood + rng.normal(0, 6, ROWS)}
    items["q3"] = 2 * mood + rng.logistic(size=ROWS) > 0
    return pd.DataFrame({"x": 10 * x, "y": 3 * mood - 1.5 * x + 2 * skewed(rng)} | items), mood


@pytest.fixture(scope="module")
def mood(survey):
    return bc.fit(survey[0], MOOD)


@pytest.fixture(scope="module")
def noisy():
    """The table, and the true z, whose record has reliability 0.7."""
    rng = np.random.default_rng(1)
    z = skewed(rng)
    x = 0.8 * z + rng.laplace(0, 0.7, ROWS)
    record = 100 + 10 * (z + rng.normal(0, np.sqrt(3 / 7), ROWS))
    return pd.DataFrame({"z": record, "x": x, "y": 0.3 * x + 0.8 * z + rng.uniform(-1, 1, ROWS)}), 100 + 10 * z


@pytest.fixture(scope="module")
def corrected(noisy):
    return bc.fit(noisy[0], CONFOUNDED, reliability={"z": 0.7})


def test_a_hidden_variable_is_a_cause_an_outcome_and_a_mediator(mood):
    assert mood.effect("mood", "y").mean == pytest.approx(3, abs=0.3)
    assert mood.effect("x", "mood").mean == pytest.approx(0.06, abs=0.007)
    assert mood.effect("x", "y").mean == pytest.approx(0.03, abs=0.02)
    assert mood.effect("x", "y", kind="natural indirect", mediators="mood").mean == pytest.approx(0.18, abs=0.025)
    assert "per standard deviation of mood" in str(mood.effect("mood", "y")).replace("\n", " ")
    assert mood.edge_probabilities.sel(cause="x").to_pandas().to_dict() == dict.fromkeys(mood.nodes, 0) | {
        "y": 1,
        "mood": 1,
    }


def test_doing_a_hidden_variable_moves_its_effects_alone(mood, survey):
    after, before = mood.do({"mood": 2.0}), mood.do()
    assert float(after.q2.mean()) == pytest.approx(34, abs=1.5)
    assert float(after.x.mean()) == pytest.approx(survey[0].x.mean(), abs=0.5)
    assert (float(before.mood.mean()), float(before.mood.std())) == pytest.approx((0, 1), abs=0.07)


def test_it_rises_with_its_first_listed_effect(survey):
    turned = bc.fit(survey[0], "x -> (mood), y; (mood) -> q2, q1, q3, y")
    assert turned.effect("mood", "y").mean == pytest.approx(-3, abs=0.3)
    for first, sign in (("q1, q2", 1), ("q2, q1", -1)):
        plain = bc.fit(survey[0], f"(mood) -> {first}, q3", mechanisms="linear")
        assert plain.effect("mood", "q2").mean == pytest.approx(-8 * sign, abs=1.2)
        assert plain.variables == plain.nodes


def test_hidden_values_follow_the_truth_with_honest_intervals(mood, survey):
    values = mood.hidden_values(draws=200).mood
    low, high = values.quantile([0.05, 0.95], "draw").values
    assert values.dims == ("draw", "row")
    assert np.corrcoef(values.mean("draw"), survey[1])[0, 1] > 0.92
    assert np.mean((low < survey[1]) & (survey[1] < high)) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("options", [{}, {"noise": "laplace"}])
def test_a_nameless_cause_has_values_under_the_label_of_its_text(options):
    rng = np.random.default_rng(0)
    u, a, b = rng.laplace(size=(3, 300))
    data = pd.DataFrame({"a": u + 0.5 * a, "b": 0.5 * b - u}).rename(index=lambda row: 2 * row)
    values = bc.fit(data, "a <-> b", mechanisms="linear", **options).hidden_values(draws=40)
    assert np.corrcoef(values["a <-> b"].mean("draw"), u)[0, 1] > 0.9
    with pytest.raises(bc.InputError, match="no hidden cause"):
        bc.fit(data, "a -> b").hidden_values()


@pytest.mark.parametrize("forwards", [True, False])
def test_compare_finds_the_direction_between_two_hidden_variables(forwards):
    items = "(stress) -> a1, a2, a3; (sleep) -> b1, b2, b3; "
    graphs = {True: items + "(stress) -> (sleep)", False: items + "(sleep) -> (stress)"}
    posterior = bc.compare(bc.simulate(graphs[forwards], 600, noise="exponential"), [*graphs.values(), items])
    assert posterior.graph() == posterior.consensus() == bc.Graph(graphs[forwards])
    assert float(posterior.edge_probabilities.sel(cause="stress", effect="sleep")) == pytest.approx(
        float(forwards), abs=0.05
    )


def test_gaussian_hidden_variables_show_no_direction():
    items = "(stress) -> a1, a2, a3, a4, a5, a6; (sleep) -> b1, b2, b3; "
    graphs = [items + "(stress) -> (sleep)", items + "(sleep) -> (stress)"]
    assert bc.compare(bc.simulate(graphs[0], 400, noise="gaussian"), graphs).ranking.probability[0] < 0.65


def test_one_indicator_rests_on_the_prior_until_its_reliability_is_given():
    rng = np.random.default_rng(0)
    x, own, error, rest = rng.normal(size=(4, 1500))
    mood = 0.6 * x + 0.8 * own
    data = pd.DataFrame({"x": x, "q": mood + np.sqrt(3 / 7) * error, "y": 0.6 * mood - 0.3 * x + rest})
    graph, options = "x -> (mood), y; (mood) -> q, y", {"noise": "gaussian", "mechanisms": "linear"}
    vague, known = (bc.fit(data, graph, reliability=each, **options).effect("mood", "y") for each in (None, {"q": 0.7}))
    assert "only the prior" in vague.rests_on
    assert "reliability of q" in known.rests_on
    assert np.ptp(vague.interval()) > 2.5 * np.ptp(known.interval())
    assert known.mean == pytest.approx(0.6, abs=0.1)


def test_a_reliability_removes_the_bias_of_a_noisy_confounder(noisy, corrected):
    assert bc.fit(noisy[0], CONFOUNDED, mechanisms="linear").effect("x", "y").mean > 0.42
    assert corrected.effect("x", "y").mean == pytest.approx(0.3, abs=0.05)
    assert corrected.effect("z", "x").mean == pytest.approx(0.08, abs=0.008)
    assert float(corrected.to_datatree()["posterior"]["z -> x"].mean()) == pytest.approx(0.08, abs=0.008)


def test_gaussian_estimates_are_those_of_the_method_of_moments(noisy):
    covariance = noisy[0].cov().to_numpy().copy()
    covariance[0, 0] *= 0.7
    expected = np.linalg.solve(covariance[:2, :2], covariance[:2, 2])[1]
    posterior = bc.fit(noisy[0], CONFOUNDED, reliability={"z": 0.7}, noise="gaussian", mechanisms="linear")
    assert posterior.effect("x", "y").mean == pytest.approx(expected, abs=0.01)


def test_doubt_about_a_reliability_widens_the_effect(noisy):
    priors, options = (0.7, (0.7, 0.07), pm.Uniform.dist(0.6, 0.8)), {"noise": "gaussian", "mechanisms": "linear"}
    fits = (bc.fit(noisy[0], CONFOUNDED, reliability={"z": each}, **options) for each in priors)
    known, *doubted = (np.ptp(each.effect("x", "y").interval()) for each in fits)
    assert min(doubted) > 1.4 * known


def test_true_values_are_nearer_the_truth_than_records(noisy, corrected):
    (data, truth), values = noisy, corrected.hidden_values(draws=100).z
    assert np.std(values.mean("draw") - truth) < 0.7 * np.std(data.z - truth)
    # A row with a high record has a lower true value, so bringing it to the mean changes less.
    row = data.loc[[high := data.z.nlargest(40).index[-1]]]
    change = float(corrected.counterfactual(row, {"z": 100}, draws=300).x.mean()) - row.x.item()
    assert change == pytest.approx(0.08 * (100 - float(values.mean("draw")[high])), rel=0.2)


def test_a_curve_in_a_true_value_is_fitted():
    rng = np.random.default_rng(0)
    z, error, own, rest = rng.normal(size=(4, 1500))
    x = np.abs(z) + 0.3 * z + 0.6 * own
    data = pd.DataFrame({"z": z + 0.5 * error, "x": x, "y": 0.3 * x + 0.5 * z**2 + 0.6 * rest})
    posterior = bc.fit(data, CONFOUNDED, reliability={"z": 0.8})
    assert posterior.effect("x", "y").mean == pytest.approx(0.3, abs=0.08)
    assert posterior.effect("z", "x", control=-0.7, treated=-2).mean == pytest.approx(0.91, abs=0.25)


def test_direction_takes_a_reliability(noisy):
    posterior = bc.direction(noisy[0], "z", "x", reliability={"z": 0.7, "y": 0.9}, confounders=False)
    assert posterior.edge_probabilities.sel(cause="z", effect="x") > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reliability": {"z": 70}}, "above 0 and up to 1"),
        ({"reliability": {"z": pm.Normal.dist(0.7, 1)}}, "between 0 and 1"),
        ({"reliability": 0.7}, "a dict by column"),
        ({"reliability": {"zz": 0.7}}, "Did you mean 'z'"),
        ({"reliability": {"z": 0.1}}, "not the share that is error"),
        ({"reliability": {"high": 0.7}}, "is binary"),
        ({"reliability": {"z": 0.7}, "priors": {"edges": {("z", "x"): (0, 1)}}}, "take no prior"),
        ({"reliability": {"z": 0.7}, "hidden": 2}, "does not combine"),
    ],
)
def test_a_bad_reliability_is_refused(noisy, options, cause):
    with pytest.raises(bc.InputError, match=cause):
        bc.fit(noisy[0].assign(high=noisy[0].x > 0.5), f"{CONFOUNDED}; high", **options)


@pytest.mark.parametrize(("name", "cause"), [("mood", "mood"), ("corrected", "z")])
def test_they_are_checked_saved_and_reported(name, cause, request, tmp_path):
    posterior = request.getfixturevalue(name)
    posterior.save(tmp_path / "study.nc")
    loaded = bc.load(tmp_path / "study.nc")
    assert loaded.graph() == posterior.graph()
    assert (loaded.effect(cause, "y").draws == posterior.effect(cause, "y").draws).all()
    assert loaded.hidden_values(draws=5).equals(posterior.hidden_values(draws=5))
    page = bc.report(loaded, tmp_path / "study.md").read_text(encoding="utf-8")
    assert f"{cause} on y" in page
    assert "passes the tests of fit" in page


def test_gaps_groups_and_experiments_combine_with_hidden_variables(survey):
    rng, data = np.random.default_rng(0), survey[0].copy()
    data["site"], data["set"] = rng.choice(["a", "b"], ROWS), np.where(rng.random(ROWS) < 0.1, "q2", "")
    data.loc[data["set"] == "q2", "q2"] = 50.0
    data.loc[rng.random(ROWS) < 0.1, "q1"] = np.nan
    posterior = bc.fit(
        data, MOOD, groups="site", interventions="set", mechanisms="linear", noise={"q1": "ordered logit"}
    )
    assert posterior.effect("mood", "y").mean == pytest.approx(3, abs=0.35)


def test_a_censored_cause_that_shares_a_hidden_cause_has_no_bias():
    rng = np.random.default_rng(0)
    z, u, own, rest = rng.exponential(size=(4, 1500)) - 1
    x = z + u + 0.6 * own
    limit, data = np.quantile(x, 0.7), pd.DataFrame({"z": z, "y": 0.8 * x + u + 0.6 * rest})
    data["x"] = [f">{limit:.4f}" if value > limit else f"{value:.4f}" for value in x]
    effect = bc.fit(data, "z -> x -> y; x <-> y", mechanisms="linear", noise="mixture", hidden=1).effect("x", "y")
    assert effect.mean == pytest.approx(0.8, abs=0.07)
