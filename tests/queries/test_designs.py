"""Clusters, weights, counts and times to an event, against the textbook estimator for each."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayescausal as bc
from bayescausal.data.prepare import prepare
from bayescausal.queries.correction.censoring import stand_ins
from bayescausal.queries.readouts import Readout

LINEAR = {"mechanisms": "linear"}
STONES = pd.DataFrame(
    {"x": list("AAAABBBB"), "large": [0, 0, 1, 1] * 2, "y": [1, 0] * 4, "n": [81, 6, 192, 71, 234, 36, 55, 25]}
)


def schools(seed, count, size=20):
    rng, school = np.random.default_rng(seed), np.repeat(np.arange(count), size)
    x, (y, other) = rng.permutation(count)[school] % 2, rng.normal(size=(2, count))[:, school]
    y, other = np.array([y, other]) + rng.laplace(size=(2, len(school)))
    data = pd.DataFrame({"school": [f"s{k}" for k in school], "x": x, "y": y, "other": other})
    return data.assign(pupil=other + rng.laplace(size=len(school))).sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def study():
    rng, data = np.random.default_rng(1), schools(0, 30).reset_index(drop=True)
    time, leaves = 10 * rng.weibull(1.5, 600), rng.exponential(np.where(data.x, 6, 40))
    return data.assign(w=rng.uniform(1, 4, 600), time=np.minimum(time, leaves), died=time <= leaves)


@pytest.mark.parametrize(("count", "size"), [(8, 30), (60, 10), (3000, 2)])
def test_clusters_give_the_interval_of_their_means(count, size):
    data = schools(1, count, size)
    means = data.groupby("school").mean()
    expected = stats.ttest_ind(means.y[means.x == 1], means.y[means.x == 0]).confidence_interval(0.9)
    found = bc.fit(data, "x -> y", clusters="school", **LINEAR).effect("x", "y").interval()
    assert found == pytest.approx(expected, abs=0.08 * np.ptp(expected))


def test_clusters_remove_false_links_and_keep_true_ones():
    data, options = schools(2, 24, 40), {"confounders": False, **LINEAR}
    blind = bc.discover(data, exclude="school", **options).link_probabilities.values
    links = bc.discover(data, clusters="school", **options).link_probabilities.values
    assert blind[:3, :3].max() > 0.95 and links[:3, :3].max() < 0.5 and links[2, 3] > 0.99


@pytest.mark.parametrize("as_number", [False, True])
def test_labels_that_explain_the_errors_are_named(as_number):
    data = schools(3, 80, 8)
    data = data.assign(school=data.school.str[1:].astype(int)) if as_number else data
    for table in (prepare(data), prepare(data, columns=["x", "y"], given=True)):
        assert "clusters='school'" in " ".join(table.notes)
    shuffled = data.assign(school=np.random.default_rng(0).permutation(data.school))
    assert "clusters" not in " ".join(prepare(shuffled).notes)


def test_a_measure_with_a_smooth_effect_is_not_taken_for_clusters():
    rng = np.random.default_rng(4)
    age = rng.integers(20, 70, 2000)
    data = pd.DataFrame(
        {"age": age, "x": age / 10 + rng.normal(size=2000), "y": (age / 30) ** 3 + rng.normal(size=2000)}
    )
    assert not prepare(data, columns=["x", "y"], given=True).notes


@pytest.fixture(scope="module")
def survey():
    """Rows with a high sum of two independent columns are oversampled."""
    rng = np.random.default_rng(5)
    x, (y, z) = rng.random(20_000) < 0.5, rng.laplace(size=(2, 20_000))
    chance = 0.03 * (1 + 4 * (y + x + z > 1.5))
    return pd.DataFrame({"x": x, "y": y + x, "z": z, "w": 1 / chance})[rng.random(20_000) < chance]


def test_weights_give_the_weighted_means_and_their_design_variance(survey):
    shares = survey.w / survey.groupby("x").w.transform("sum")
    means = (shares * survey.y).groupby(survey.x).sum()
    error = np.linalg.norm(shares * (survey.y - survey.x.map(means)))
    posterior = bc.fit(survey, "x -> y", weights="w", **LINEAR)
    effect = posterior.effect("x", "y")
    assert effect.mean == pytest.approx(means[True] - means[False], abs=error / 20)
    assert effect.draws.std() == pytest.approx(error, rel=0.06)
    assert float(posterior.do({"x": False}).y.mean()) == pytest.approx(means[False], abs=error / 3)
    rescaled = bc.fit(survey.assign(w=survey.w * 1e6), "x -> y", weights="w", **LINEAR).effect("x", "y")
    assert rescaled.interval() == pytest.approx(effect.interval(), abs=error / 10)


def test_weights_undo_a_link_that_the_sampling_made(survey):
    blind = bc.direction(survey, "y", "z", confounders=False, **LINEAR)
    weighted = bc.direction(survey, "y", "z", confounders=False, weights="w", **LINEAR)
    assert blind.link_probabilities.values[0, 1] > 0.99 and weighted.link_probabilities.values[0, 1] < 0.3


@pytest.mark.parametrize("graph", ["z -> y", "z <-> y"])
def test_the_pymc_model_weighs_each_rows_density(survey, graph):
    posterior = bc.fit(survey[:60], graph, weights="w", noise="gaussian", hidden=1, **LINEAR)
    model = posterior.model()
    point = model.initial_point()
    rows = sum(model.compile_logp(model.observed_RVs, sum=False, mode="FAST_COMPILE")(point))
    total = model.compile_logp([*model.observed_RVs, *model.potentials], mode="FAST_COMPILE")(point)
    assert total == pytest.approx(posterior.table.weights @ rows)


def test_counts_are_the_rows_that_they_stand_for():
    long = STONES.loc[STONES.index.repeat(STONES.n)].drop(columns="n").sample(frac=1, random_state=0)
    graphs = ["large -> x, y; x -> y", "large -> x, y"]
    short, spelt = bc.compare(STONES, graphs, counts="n"), bc.compare(long, graphs)
    assert short.ranking.probability.tolist() == pytest.approx(spelt.ranking.probability.tolist(), abs=0.03)
    assert short.effect("x", "y").interval() == pytest.approx(spelt.effect("x", "y").interval(), abs=0.008)
    assert short.row_effects("x", "y").sizes["row"] == 8


def test_large_counts_narrow_the_interval_in_step():
    small, large = (
        bc.fit(STONES.assign(n=STONES.n * times), "large -> x, y; x -> y", counts="n") for times in (10, 100_000)
    )
    assert large.table.row_count == 70_000_000 and len(large.table.values) < 21_000
    assert large.effect("x", "y").mean == pytest.approx(-0.0538, abs=0.0005)
    assert large.effect("x", "y").draws.std() == pytest.approx(small.effect("x", "y").draws.std() / 100, rel=0.1)


def kaplan_meier(times, is_exact):
    return stats.ecdf(stats.CensoredData.right_censored(times, ~np.asarray(is_exact))).sf


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.integers(1, 8))
def test_stand_ins_average_to_kaplan_and_meier(seed, horizon):
    time, leaves = np.random.default_rng(seed).geometric([[0.15], [0.08]], (2, 150)).astype(float)
    rows = np.minimum(time, leaves), time <= leaves, np.zeros((150, 0)), np.ones(150)
    curve = kaplan_meier(*rows[:2]).evaluate(np.arange(horizon + 1))
    assert stand_ins(Readout(0, horizon=horizon, is_survival=True), *rows).mean() == pytest.approx(curve[-1])
    assert stand_ins(Readout(0, horizon=horizon), *rows).mean() == pytest.approx(curve[:-1].sum())


def test_stand_ins_allow_for_follow_up_that_depends_on_a_covariate():
    rng = np.random.default_rng(6)
    z = rng.normal(size=40_000)
    time, leaves = np.exp(1.5 + z + rng.normal(size=40_000) / 2), rng.exponential(12 * np.exp(-0.6 * z))
    found = stand_ins(Readout(0, horizon=8.0), np.minimum(time, leaves), time <= leaves, z[:, None], np.ones(40_000))
    assert found.mean() == pytest.approx(np.minimum(time, 8).mean(), abs=0.03)


@pytest.fixture(scope="module")
def followed(study):
    return bc.fit(study, "x -> time", censored={"time": "died"})


def test_shorter_follow_up_is_no_harm(study, followed):
    assert bc.fit(study, "x -> time", **LINEAR).effect("x", "time").interval()[1] < -2
    for effect in (followed.effect("x", "time"), followed.effect("x", "time", horizon=8)):
        assert effect.interval(0.98)[0] < 0 < effect.interval(0.98)[1] and "up to" in effect.measure
    assert bc.direction(study, "x", "time", censored={"time": "died"}).link_probabilities.values[0, 1] < 0.5
    assert "Few rows" in followed.effect("x", "time", horizon=20).warnings[0]


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_survival_curves_are_each_arms_own_and_enclose_the_effect(study, followed):
    times, areas = np.arange(9), []
    for dose, arm in study.groupby("x"):
        curves, expected = followed.survival("time", {"x": dose}, times), kaplan_meier(arm.time, arm.died)
        assert curves.mean("draw").values == pytest.approx(expected.evaluate(times), abs=0.01)
        low, high = (float(end.evaluate(6)) for end in expected.confidence_interval(0.9))
        assert np.quantile(curves.sel(time=6), [0.05, 0.95]) == pytest.approx([low, high], abs=0.015)
        areas.append(np.trapezoid(curves.mean("draw")))
    assert followed.effect("x", "time", horizon=8).mean == pytest.approx(areas[1] - areas[0], abs=0.06)


@pytest.mark.filterwarnings("ignore:Data in time contains missing")
def test_a_censored_row_lasts_beyond_its_time_in_every_world(study, followed):
    rows = followed.table.frame()
    pd.testing.assert_frame_equal(rows, study[["x", "time", "died"]])
    lost = rows[~rows.died & (rows.x == 1)][:20]
    assert (followed.counterfactual(lost, {"x": 1}).time >= lost.time.to_numpy()).all()
    assert "time_unobserved" in followed.model().named_vars


@pytest.mark.parametrize(
    ("cells", "event"),
    [
        ([1, 0], "died"),
        (["Yes", "no"], "died"),
        (["dead", "alive"], "died"),
        ([2, 1], ("died", 2)),
        ([0, 1], ("died", 0)),
    ],
)
def test_events_may_be_spelt_in_the_usual_ways(study, cells, event, tmp_path):
    study.assign(died=np.where(study.died, *cells)).to_csv(path := tmp_path / "study.csv", index=False, sep=";")
    table = prepare(path, columns=["x", "time"], censored={"time": event})
    assert ((table.sides(1) == 0) == study.died).all()


def test_every_design_at_once_is_saved_and_reported(study, tmp_path):
    design = {"clusters": "school", "weights": "w", "censored": {"time": "died"}, "counts": "n"}
    posterior = bc.fit(study.assign(n=1 + study.index % 2), "x, other -> time", **design, **LINEAR)
    posterior.save(tmp_path / "study.nc")
    loaded = bc.load(tmp_path / "study.nc")
    effects = [loaded.effect("x", "time", horizon=8), loaded.effect("x", "time", scale="ratio", by="other")]
    assert (effects[0].draws == posterior.effect("x", "time", horizon=8).draws).all()
    text = bc.report(loaded, tmp_path / "study.md", effects=effects).read_text(encoding="utf-8")
    for part in ("30 clusters", "weighted by", "time to an event", "up to 8", "by other", "clusters='school'"):
        assert part in text


def test_the_bootstrap_check_takes_each_design(study):
    for data, design in (
        (study[["school", "x", "y"]], {"clusters": "school"}),
        (STONES.assign(n=STONES.n * 50), {"counts": "n"}),
    ):
        assert len(bc.discover(data, confounders=False, **design, **LINEAR).check(bootstrap=2).stability)


@pytest.mark.parametrize(
    ("change", "design", "message"),
    [
        ({"w": lambda d: d.w.where(d.index != 7, -1)}, {"weights": "w"}, "negative in"),
        ({"w": lambda d: d.w.where(d.index != 7)}, {"weights": "w"}, "empty in"),
        ({"w": 0}, {"weights": "w"}, "all zero"),
        ({}, {"weights": "school"}, "only numbers"),
        ({}, {"weights": np.ones(600)}, "name of one column"),
        ({}, {"weights": "x"}, "cannot also be a variable"),
        ({}, {"counts": "w"}, "whole number"),
        ({"w": 10**6}, {"counts": "w"}, "limit is 100,000,000"),
        ({"w": 1}, {"counts": "w", "lags": 1}, "does not go with"),
        ({"school": "one"}, {"clusters": "school"}, "only one cluster"),
        ({"school": lambda d: d.school.where(d.index != 7)}, {"clusters": "school"}, "empty in"),
        ({}, {"clusters": "shcool"}, "Did you mean 'school'"),
        ({}, {"series": "school"}, "clusters='school'"),
        ({"died": lambda d: d.index % 3}, {"censored": {"time": "died"}}, "two values"),
        ({"died": lambda d: 1 + d.died}, {"censored": {"time": "died"}}, "unclear which"),
        ({"died": False}, {"censored": {"time": "died"}}, "happened in 0 rows"),
        ({"died": lambda d: d.died.where(d.index != 7)}, {"censored": {"time": "died"}}, "empty in"),
        ({"time": lambda d: d.time - 1}, {"censored": {"time": "died"}}, "negative in"),
        ({}, {"censored": {"y": "died"}}, "no effect"),
        ({}, {"censored": "died"}, "takes a dict"),
    ],
)
def test_bad_designs_are_refused(study, change, design, message):
    with pytest.raises(bc.InputError, match=message):
        prepare(study.assign(**change), columns=["x", "time"], given=True, **design)


def test_a_keyword_with_no_effect_is_refused(study):
    for call in (
        lambda: bc.evidence(study, "x -> y", clusters="school"),
        lambda: bc.discover(study, hidden=2, confounders=False),
    ):
        with pytest.raises(bc.InputError, match="no effect"):
            call()


def test_guesses_beyond_follow_up_stay_near_it():
    rng = np.random.default_rng(7)
    data = pd.DataFrame({"z": rng.normal(size=40), "time": rng.lognormal(0, 2, 40), "died": rng.random(40) < 0.4})
    assert prepare(data, censored={"time": "died"}).imputations.max() < 15 * data.time.max()


def test_nothing_is_said_of_times_beyond_all_follow_up(study):
    ended = study.assign(time=study.time.clip(upper=9), died=study.died & (study.time < 9))
    posterior = bc.fit(ended, "x -> time", censored={"time": "died"}, **LINEAR)
    assert "up to 9" in posterior.effect("x", "time").measure
    with pytest.raises(bc.InputError, match="No row was followed beyond 9"):
        posterior.effect("x", "time", horizon=10)


def test_follow_up_that_ends_on_one_day_in_one_arm():
    rng = np.random.default_rng(8)
    x, time = rng.integers(0, 2, 600), 10 * rng.weibull(2, 600)
    data = pd.DataFrame({"x": x, "time": np.minimum(time, 25 - 20 * x), "died": time <= 25 - 20 * x})
    posterior = bc.fit(data, "x -> time", censored={"time": "died"}, **LINEAR)
    assert posterior.table.independent_share == 1 and np.abs(posterior.effect("x", "time").interval()).max() < 0.3
    assert float(posterior.survival("time", {"x": 0}, [12]).mean()) == pytest.approx(np.exp(-1.44), abs=0.06)
    with pytest.raises(bc.InputError, match="No row with x = 1 was followed beyond 5"):
        posterior.effect("x", "time", horizon=12)
    with pytest.raises(bc.InputError, match="change in follow-up"):
        posterior.explain_change(data, "time")


def test_a_lone_treated_cluster_has_the_spread_of_the_others():
    data = schools(9, 12).assign(x=lambda d: d.school == "s0")
    effect, means = (
        bc.fit(data, "x -> y", clusters="school", **LINEAR).effect("x", "y"),
        data.groupby("school").y.mean(),
    )
    assert (
        np.ptp(effect.interval()) > 3.29 * means.drop("s0").std() and "very few of the clusters" in effect.warnings[0]
    )
