"""Evidence against closed forms, quadrature and PyMC's own sampler."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayescausal as bc
from bayescausal.data.prepare import prepare
from bayescausal.graphs.units import Unit
from bayescausal.inference import engine
from bayescausal.inference.models import Models
from bayescausal.inference.own_model import score_own_model
from bayescausal.inference.score import Effort
from bayescausal.inference.scorer import Scorer
from bayescausal.inference.target import Target
from bayescausal.priors.defaults import CONJUGATE_FREEDOM, CONJUGATE_RIDGE, INTERCEPT
from bayescausal.priors.node import curves_of
from bayescausal.priors.settings import Settings

ONE_HIDDEN = {"mechanisms": "linear", "noise": "mixture", "hidden": 1}
CONFOUNDED = Unit((0, 1), ((), (0,)), ((0, 1),))


def confounded(rows, seed=0):
    rng = np.random.default_rng(seed)
    hidden = rng.exponential(size=rows) - 1
    x = hidden + rng.uniform(-1.7, 1.7, rows)
    return pd.DataFrame({"x": x, "y": 0.8 * x - hidden + 0.5 * rng.laplace(size=rows)})


def test_gaussian_evidence_is_a_multivariate_t():
    data = confounded(30)
    z = (data - data.mean()) / data.std(ddof=0)
    expected = -len(data) * np.log(data.std(ddof=0)).sum()
    for column, design in (("x", np.ones((30, 1))), ("y", np.column_stack([np.ones(30), z.x]))):
        freedom = CONJUGATE_FREEDOM + design.shape[1] - 1
        shape = CONJUGATE_RIDGE / freedom * (np.eye(30) + design @ design.T / CONJUGATE_RIDGE)
        expected += stats.multivariate_t(np.zeros(30), shape, freedom).logpdf(z[column])
    found = bc.evidence(data, "x -> y", mechanisms="linear", noise="gaussian")
    assert (found.log_marginal_likelihood, found.standard_error) == (pytest.approx(expected, abs=1e-3), 0)


def test_equivalent_gaussian_graphs_have_equal_evidence():
    data = bc.simulate("a -> b -> c; a -> c", 200, seed=1)
    found = [
        bc.evidence(data, f"{a} -> {b} -> {c}; {a} -> {c}", mechanisms="linear", noise="gaussian")
        for a, b, c in permutations("abc")
    ]
    assert np.ptp([each.log_marginal_likelihood for each in found]) < 1e-3


def test_laplace_errors_against_quadrature():
    data = confounded(60)
    z = ((data.x - data.x.mean()) / data.x.std(ddof=0)).to_numpy()
    centre, log_scale = np.meshgrid(np.linspace(-1, 1, 201), np.linspace(-1, 1, 201))
    density = stats.laplace(centre[..., None], np.exp(log_scale)[..., None] / np.sqrt(2)).logpdf(z).sum(-1)
    density += stats.norm(0, INTERCEPT).logpdf(centre) + stats.norm(-0.4, 0.8).logpdf(log_scale)
    expected = logsumexp(density) + 2 * np.log(0.01) - 60 * np.log(data.x.std(ddof=0))
    found = bc.evidence(data, "x", mechanisms="linear", noise="laplace")
    assert found.log_marginal_likelihood == pytest.approx(expected, abs=4 * found.standard_error + 0.01)


def test_logistic_regression_against_quadrature():
    data = confounded(80).assign(y=lambda d: d.y > 0)
    z = ((data.x - data.x.mean()) / data.x.std(ddof=0)).to_numpy()
    intercept, slope = np.meshgrid(np.linspace(-3, 3, 201), np.linspace(-3, 3, 201))
    odds = (intercept[..., None] + slope[..., None] * z) * np.where(data.y, 1, -1)
    density = -np.logaddexp(0, -odds).sum(-1) + stats.norm(0, 1.8 * INTERCEPT).logpdf(intercept)
    density += stats.norm(0, 1.44).logpdf(slope)
    [score] = Scorer(Models(prepare(data), Settings("linear"))).score([Unit.single(1, (0,))], Effort.PRECISE)
    assert score.log_evidence == pytest.approx(logsumexp(density) + 2 * np.log(0.03), abs=0.1)


def scored(data, settings, unit):
    """The unit's first form, and its evidence."""
    scorer = Scorer(Models(prepare(data), settings))
    return scorer.models[unit][0], scorer.score([unit], Effort.PRECISE)[0].specs[0].log_evidence


@pytest.mark.parametrize("bend", [0, 0.2, 1])
def test_a_curve_against_a_gaussian_process(bend):
    """Given the error's scale and the roughness, the coefficients integrate out. No term is left off here."""
    data = confounded(80).assign(y=lambda d: bend * np.sin(2 * d.x) + 0.3 * d.y)
    scorer = Scorer(Models(prepare(data), Settings("curved", "gaussian")))
    [score], curves = scorer.score([Unit.single(1, (0,))], Effort.PRECISE), curves_of(scorer.models.rows, 0)
    x, y = ((data - data.mean()) / data.std(ddof=0)).to_numpy().T
    bends = np.array([np.interp(x, curves.basis.grid, f) for f in curves.basis.table.T])
    log_scales, densities = np.linspace(-2.5, 1, 71), []
    for amplitude, decay in product(2.0 ** np.arange(-5, 3), (0.5, 0.7, 1, 1.4)):
        design = np.vstack([np.full(80, INTERCEPT), 0.8 * x, 0.5 * amplitude * curves.sizes[:, None] ** decay * bends])
        variances, axes = np.linalg.eigh(design.T @ design)
        density = stats.norm(0, np.sqrt(variances + np.exp(2 * log_scales[:, None]))).logpdf(y @ axes).sum(1)
        densities.append(density + stats.norm(-0.4, 0.8).logpdf(log_scales))
    expected = logsumexp(densities, b=0.05 / 32) - 80 * np.log(data.y.std(ddof=0))
    assert score.log_evidence == pytest.approx(expected, abs=0.25)


def test_a_warp_against_averaging_over_the_prior():
    """The density is written from the manual, as a change of variables."""
    data = pd.DataFrame({"y": np.random.default_rng(0).lognormal(0, 0.5, 30)})
    spec, found = scored(data, Settings("post-nonlinear", "gaussian"), Unit.single(0))
    y, knots = ((data.y - data.y.mean()) / data.y.std(ddof=0)).to_numpy(), spec.equations[0].response.knots
    rng, order, pieces = np.random.default_rng(1), np.arange(1, len(knots) + 1), np.arange(len(knots) + 1)
    widths = 3.0 ** -rng.integers(4, size=(400_000, 1)) / order ** rng.integers(1, 3, (400_000, 1))
    slopes = np.exp(rng.normal(0, widths) @ np.cos(np.outer(order, pieces + 0.5) * np.pi / len(pieces)))
    corners = np.r_[-50, knots, 50]
    heights = np.cumsum(np.c_[np.zeros(len(slopes)), slopes * np.diff(corners)], 1)
    between = np.array([np.interp(np.r_[0, y], corners, each) for each in np.eye(len(corners))])
    warped = heights @ (between[:, 1:] - between[:, :1])
    error = stats.norm(rng.normal(0, INTERCEPT, (len(slopes), 1)), np.exp(rng.normal(-0.4, 0.8, (len(slopes), 1))))
    density = (error.logpdf(warped) + np.log(slopes[:, np.searchsorted(knots, y)])).sum(1)
    expected = logsumexp(density, b=1 / len(slopes)) - 30 * np.log(data.y.std(ddof=0))
    assert len(knots) >= 3 and found == pytest.approx(expected, abs=0.2)


def test_a_count_against_quadrature():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    data = pd.DataFrame({"x": x, "y": rng.negative_binomial(3, 3 / (3 + np.exp(1 + 0.5 * x)))})
    scorer = Scorer(Models(prepare(data, types={"y": "count"}), Settings("linear")))
    axes = np.linspace(0.3, 1.9, 33), np.linspace(-0.3, 1.3, 33), np.linspace(-2, 10, 61)
    intercept, slope, log_concentration = (each[..., None] for each in np.meshgrid(*axes))
    mean, concentration = np.exp(intercept + slope * (x - x.mean()) / x.std()), np.exp(log_concentration)
    density = stats.nbinom(concentration, concentration / (concentration + mean)).logpmf(data.y).sum(-1, keepdims=True)
    density += stats.norm(np.log(data.y.mean()), 0.7 * INTERCEPT).logpdf(intercept) + stats.norm(0, 0.56).logpdf(slope)
    expected = logsumexp(density + stats.norm(2.5, 2).logpdf(log_concentration), b=0.05 * 0.05 * 0.2)
    found = scorer.score([Unit.single(1, (0,))], Effort.PRECISE)[0].specs[0].log_evidence
    assert found == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("hidden", [1, 2, "mixed"])
def test_a_district_against_averaging_over_the_prior(hidden):
    """Prior draws know nothing of modes or mirror images, so they check that all of them are counted."""
    scorer = Scorer(Models(prepare(confounded(10)), Settings("linear", "mixture", hidden)))
    [form] = scorer.models[CONFOUNDED]
    prior = stats.norm(form.prior_mean, form.prior_sd)
    draws = prior.rvs((60_000, len(form.prior_mean)), random_state=0)
    expected = logsumexp(Target.of(form, scorer.models.rows)(draws) - prior.logpdf(draws).sum(1)) - np.log(len(draws))
    assert scorer.score([CONFOUNDED], Effort.PRECISE)[0].log_evidence == pytest.approx(expected, abs=0.45)


def test_agreement_with_pymc_smc():
    data, options = confounded(20), ONE_HIDDEN | {"noise": "gaussian"}
    _, theirs, their_error, *_ = score_own_model("pair", bc.model(data, "x -> y; x <-> y", **options), 0)
    ours = bc.evidence(data, "x -> y; x <-> y", **options)
    assert ours.log_marginal_likelihood == pytest.approx(
        theirs, abs=0.1 + 3 * np.hypot(ours.standard_error, their_error)
    )


def test_the_standard_error_matches_the_spread_over_seeds():
    runs = [bc.evidence(confounded(200), "x -> y; x <-> y", seed=seed, **ONE_HIDDEN) for seed in range(6)]
    spread = np.std([run.log_marginal_likelihood for run in runs], ddof=1)
    assert 0 < spread < min(0.3, 2 * np.mean([run.standard_error for run in runs]))


def test_more_effort_lowers_the_error():
    scorer = Scorer(Models(prepare(confounded(200)), Settings(**ONE_HIDDEN)))
    errors = [scorer.score([CONFOUNDED], effort)[0].standard_error for effort in (Effort.LAPLACE, Effort.PRECISE)]
    assert errors[1] < 0.15 < errors[0]


def test_both_twin_slopes_are_kept():
    slopes = bc.fit(confounded(2000), "x -> y; x <-> y", **ONE_HIDDEN).to_datatree()["posterior"]["x -> y"].values
    masses = [np.mean(np.abs(slopes - twin) < 0.2) for twin in (0.8, -0.2)]
    assert min(masses) > 0.1
    assert sum(masses) > 0.9


def test_conjugate_draws_match_least_squares():
    data = confounded(400)
    scorer = Scorer(Models(prepare(data), Settings("linear", "gaussian")))
    unit = Unit.single(1, (0,))
    draws = engine.draw(scorer.models, unit, 0, 0, scorer.score([unit], Effort.GLANCE)[0].specs[0].modes, 4000)
    line = stats.linregress(data.x / data.x.std(ddof=0), data.y / data.y.std(ddof=0))
    assert (draws[:, 1].mean(), draws[:, 1].std()) == pytest.approx((line.slope, line.stderr), rel=0.05)


@pytest.mark.parametrize("noise", ["gaussian", "laplace", "student-t", "generalised-gaussian", "mixture"])
def test_the_average_over_families_is_the_sum_of_its_parts(noise):
    table, unit = prepare(confounded(100)), Unit.single(1, (0,))
    scorer = Scorer(Models(table, Settings("linear")))
    index = [form.name for form in scorer.models[unit]].index(f"linear, {noise}")
    alone = Scorer(Models(table, Settings("linear", noise))).score([unit], Effort.LAPLACE)[0]
    part = scorer.score([unit], Effort.LAPLACE)[0].specs[index]
    assert part.log_evidence == pytest.approx(alone.log_evidence, abs=2 * part.standard_error + 1e-9)


def test_too_large_a_district_is_refused_but_still_a_model():
    graph = " <-> ".join("abcdefg")
    data = bc.simulate(graph, 50, seed=0)
    with pytest.raises(bc.LimitError, match="Merge hidden causes"):
        bc.evidence(data, graph)
    assert isinstance(bc.model(data, graph, mechanisms="linear", noise="gaussian"), pm.Model)
