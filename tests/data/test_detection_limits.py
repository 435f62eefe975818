import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import optimize, stats

import bayescausal as bc
from bayescausal.checks.sample import resampled
from bayescausal.data import tobit
from bayescausal.data.prepare import prepare
from bayescausal.graphs.units import Unit
from bayescausal.inference.models import Models
from bayescausal.inference.target import Target
from bayescausal.priors.settings import Settings
from bayescausal.specs.rows import Rows

QUICK = {"mechanisms": "linear", "noise": "gaussian"}
GRAPH = "z -> x, y; x -> y"


def triangle(rows=800):
    z, first, second = np.random.default_rng(0).normal(size=(3, rows))
    return pd.DataFrame({"z": z, "x": z + first, "y": 0.8 * (z + first) + z + second})


def below(cells, limit):
    return cells.astype(object).mask(cells < limit, f"<{limit}")


@pytest.fixture(scope="module")
def posterior():
    data = triangle(300)
    return bc.fit(data.assign(y=below(data.y, -0.5)), GRAPH, **QUICK)


@pytest.mark.parametrize("name", ["y", "x", "z"])
def test_the_effect_is_on_the_underlying_values(name):
    data = triangle()
    effect = bc.fit(data.assign(**{name: below(data[name], -0.2)}), GRAPH, **QUICK).effect(
        "x", "y", control=0, treated=1
    )
    assert effect.mean == pytest.approx(
        bc.fit(data, GRAPH, **QUICK).effect("x", "y", control=0, treated=1).mean, abs=0.07
    )


@pytest.mark.parametrize("floor", [None, -2.0])
def test_the_regressions_gradient_is_that_of_its_likelihood(floor):
    rng = np.random.default_rng(0)
    lines = np.vstack([np.ones(30), rng.normal(size=30)])
    sample = tobit.Design(lines, abs(lines[1:]), lines), rng.uniform(-1, 2, 30), rng.integers(-1, 2, 30), floor
    theta = rng.normal(0, 0.3, 7)
    slopes = np.concatenate([part @ slope for part, slope in tobit._likelihood(theta, *sample)[1]])
    expected = optimize.approx_fprime(theta, lambda at: tobit._likelihood(at, *sample)[0].sum())
    np.testing.assert_allclose(slopes, expected, atol=1e-4)


def test_amounts_stay_positive_and_gaps_may_lie_on_either_side():
    data = np.exp(triangle() / 2)
    table = prepare(data.assign(y=below(data.y, 0.8).mask(data.index % 4 == 0)))
    drawn, sides = table.imputations_of(2), table.sides(2)[np.isnan(table.values[:, 2])]
    assert drawn.min() > 0
    assert drawn[:, sides < 0].max() <= 0.8
    assert (drawn[:, sides == 0] < 0.8).mean() == pytest.approx((data.y[::4] < 0.8).mean(), abs=0.06)
    assert stats.ks_2samp(drawn[:, sides < 0].ravel(), data.y[data.y < 0.8]).statistic < 0.1
    assert Rows(table).scales[2].centre == pytest.approx(data.y.mean(), rel=0.1)


def test_censored_counts_are_counts_beyond_their_limits():
    counts = pd.Series(np.random.default_rng(0).poisson(5, 500))
    cells = counts.astype(object).mask(counts <= 2, "<3").mask(counts >= 8, "8+")
    table = prepare(pd.DataFrame({"n": cells}), types={"n": "count"})
    assert {0, 1, 2, 8, 9} <= set(table.imputations.ravel()) <= {0, 1, 2, *range(8, 40)}
    assert table.imputations.mean() == pytest.approx(counts[~counts.between(3, 7)].mean(), abs=0.3)
    with pytest.raises(bc.DataError, match="No count in 'n' can lie below 0"):
        prepare(pd.DataFrame({"n": cells.replace("<3", "<0")}), types={"n": "count"})


def test_a_column_that_is_mostly_censored_is_set_aside_unless_it_is_named():
    data = triangle(200).assign(y=lambda data: below(data.y, 2))
    assert "censored" in dict(prepare(data).set_aside)["y"]
    assert prepare(data, given=True).names == ("z", "x", "y")


def test_the_marks_outlive_saving_resampling_and_the_frame(posterior, tmp_path):
    table = posterior.table
    np.testing.assert_array_equal(table.sides(2), -1 * (triangle(300).y < -0.5))
    posterior.save(tmp_path / "saved.nc")
    for same in (bc.load(tmp_path / "saved.nc").table, prepare(table.frame())):
        np.testing.assert_array_equal(same.sides(2), table.sides(2))
        np.testing.assert_array_equal(same.imputations, table.imputations)
    picked = np.random.default_rng(0).integers(300, size=300)
    np.testing.assert_array_equal(resampled(table, picked).sides(2), table.sides(2)[picked])


def test_a_true_graph_fits(posterior):
    assert posterior.check().passed


def test_a_counterfactual_keeps_a_censored_cell_to_its_bound():
    data = triangle(200)
    posterior = bc.fit(data.assign(y=below(data.y, -0.5)), "x -> y; y[-1] -> y", **QUICK)
    rows = posterior.table.frame().query("y == '≤-0.5'")
    assert posterior.counterfactual(rows, {"x": bc.Shift(0)}, draws=20).y.max() <= -0.5


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_the_pymc_model_keeps_censored_cells_to_their_bound():
    data = triangle(60)
    model = bc.model(data.assign(y=below(data.y, -0.5).mask(data.index < 5)), "x -> y", **QUICK)
    point, (cells,) = model.initial_point(), model.replace_rvs_by_values([model["y"]])
    assert np.isfinite(model.compile_logp(mode="FAST_COMPILE")(point))
    free = model.rvs_to_values[model["y_unobserved"]]
    values = cells.eval({free: np.ones_like(point[free.name])}, mode="FAST_COMPILE")
    np.testing.assert_allclose(values, data.y.mask(data.y < -0.5, -0.5 - np.e).mask(data.index < 5, 1))
    farther = point | {free.name: point[free.name] + 3}
    assert model.compile_logp(mode="FAST_COMPILE")(farther) < model.compile_logp(mode="FAST_COMPILE")(point) - 20
    assert "x" not in [each.name for each in pm.do(model, {"x": np.zeros(60)}).observed_RVs]


def test_a_censored_outcome_is_drawn_from_the_tobit_likelihood():
    data = triangle(80)
    models = Models(prepare(data[["y"]].assign(y=below(data.y, -0.5))), Settings(**QUICK))
    [spec], standard, measured = models[Unit.single(0)], models.rows.scales[0].standard, data.y[data.y >= -0.5]
    theta = np.array([-0.3, 0.2])
    error = stats.norm(standard.centre + standard.spread * theta[0], standard.spread * np.exp(theta[1]))
    expected = error.logpdf(measured).sum() + (80 - len(measured)) * error.logcdf(-0.5)
    expected += stats.norm(spec.prior_mean, spec.prior_sd).logpdf(theta).sum()
    assert Target.of(spec, models.rows)(theta[None])[0] == pytest.approx(expected, abs=0.01)


def test_censoring_turns_no_arrow():
    x, z, first, second = np.random.default_rng(1).laplace(size=(4, 600))
    y = pd.Series(0.8 * (x + z) + first)
    posterior = bc.discover(
        pd.DataFrame({"x": x, "z": z, "y": below(y, -0.2), "w": 0.7 * y + second}), confounders=False
    )
    assert set(posterior.arrows[["cause", "effect"]].sum(axis=1)) == {"xy", "zy", "yw"}


def test_half_of_a_flat_outcome_censored_leaves_the_effect_whole():
    x, error = np.random.default_rng(0).uniform(-1.5, 1.5, (2, 600))
    y = pd.Series(1.5 + 0.8 * x + error)
    effect = bc.fit(pd.DataFrame({"x": x, "y": below(y, 1.6)}), "x -> y").effect("x", "y", control=0, treated=1)
    assert effect.mean == pytest.approx(0.8, abs=0.06)


def test_a_long_tailed_cause_is_judged_by_its_measured_rows():
    rng = np.random.default_rng(0)
    x = pd.Series(rng.lognormal(0, 1, 800))
    y, measured = 0.8 * x + rng.normal(0, 0.5, 800), x <= 2.5
    data = pd.DataFrame({"x": x.astype(object).where(measured, ">2.5"), "y": y})
    draws, line = (
        bc.fit(data, "x -> y", **QUICK).effect("x", "y", control=1, treated=2).draws,
        stats.linregress(x[measured], y[measured]),
    )
    assert (draws.mean(), draws.std()) == pytest.approx((line.slope, line.stderr), abs=0.006)


def test_a_model_of_ones_own_and_a_loop_refuse_censored_cells():
    data = triangle(40).assign(y=lambda data: below(data.y, -0.5))
    with pytest.raises(bc.InputError, match="'y' has censored cells"):
        bc.compare(data, ["x -> y", pm.Model()])
    with pytest.raises(bc.InputError, match="'y' is on a feedback loop"):
        bc.fit(data, "x -> y -> x", cycles=True)


def test_a_censored_long_tailed_cause_that_shares_a_hidden_cause_keeps_its_effect():
    z, shared, own, rest = np.random.default_rng(2).laplace(size=(4, 500)) * 0.7
    x = np.exp(0.7 * z) + 0.5 * shared + 0.4 * own
    limit = round(float(np.quantile(x, 0.7)), 3)
    cells = pd.Series(x).astype(object).mask(x > limit, f">{limit}")
    data = pd.DataFrame({"z": z, "x": cells, "y": 0.8 * x + 0.7 * shared + 0.5 * rest})
    low, high = bc.fit(data, "z -> x -> y; x <-> y").effect("x", "y", control=0.3, treated=1.3).interval()
    assert low < 0.8 < high < low + 0.4
