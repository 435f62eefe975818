"""Choices for single variables, PyMC distributions as priors, and users' own models."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayescausal as bc
from bayescausal.priors.defaults import INTERCEPT
from bayescausal.queries.abduction import particles, touched_by
from bayescausal.queries.population import supplied
from bayescausal.specs.distribution import Distribution

LINEAR = {"mechanisms": "linear", "noise": "gaussian"}
DISTRIBUTIONS = [
    (lambda: pm.HalfNormal.dist(2), stats.halfnorm(scale=2)),
    (lambda: pm.Cauchy.dist(1, 3), stats.cauchy(1, 3)),
    (lambda: pm.Gamma.dist(0.5, 4), stats.gamma(0.5, scale=0.25)),
    (lambda: pm.Uniform.dist(-2, 5), stats.uniform(-2, 7)),
    (lambda: pm.LogNormal.dist(9, 0.01), stats.lognorm(0.01, scale=np.exp(9))),
    (lambda: pm.TruncatedNormal.dist(0, 1, upper=0.5), stats.truncnorm(-np.inf, 0.5)),
    (lambda: pm.Truncated.dist(pm.Laplace.dist(0, 1), lower=0), stats.expon()),
]


def used(posterior, name, part):
    return set(posterior.forms.query("variable == @name")[part])


@pytest.mark.parametrize("graph", ["x -> y", "x -> y; x <-> y"])
def test_a_choice_for_one_variable_leaves_the_rest_at_the_default(graph):
    data = bc.simulate("x -> y", 80)
    posterior = bc.fit(data, graph, noise={"y": "student-t"}, mechanisms={"y": "curved"})
    assert (used(posterior, "y", "errors"), used(posterior, "y", "mechanism")) == ({"student-t"}, {"curved"})
    assert "mixture" in used(posterior, "x", "errors") and "linear" in used(posterior, "x", "mechanism")


def test_choices_by_variable_multiply_out():
    data = bc.simulate("x -> y", 80)

    def evidence(graph, noise):
        return bc.evidence(data, graph, noise=noise, mechanisms="linear").log_marginal_likelihood

    expected = evidence("x -> y", "laplace") - evidence("x", "laplace") + evidence("x", "gaussian")
    assert evidence("x -> y", {"x": "gaussian", "y": "laplace"}) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": {"yy": "laplace"}}, "variable in noise 'yy'. Did you mean 'y'"),
        ({"noise": {"y": "student"}}, "Did you mean 'student-t'"),
        ({"noise": {"binary": "laplace"}}, "binary column 'binary'"),
        ({"mechanisms": {"y": "bent"}}, "Unknown mechanism"),
        ({"mechanisms": {"y": "post-nonlinear"}, "noise": {"y": "laplace"}}, "does not combine"),
        ({"priors": {"edges": {("y", "colour"): (0, 1)}}}, "each of its levels"),
    ],
)
def test_a_choice_that_cannot_hold_is_refused(every_kind, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(every_kind, "y -> binary, colour", **options)


@pytest.mark.parametrize(("make", "reference"), DISTRIBUTIONS)
def test_a_distribution_keeps_its_quantiles_and_density(make, reference):
    table, scores = Distribution.of(make(), "x"), np.linspace(-3, 3, 13)
    assert stats.norm.ppf(reference.cdf(table.quantile(scores))) == pytest.approx(scores, abs=3e-3)
    values = reference.ppf([0.1, 0.4, 0.9])
    assert pm.logp(table.to_pymc((3,)), values).eval(mode="FAST_COMPILE") == pytest.approx(
        reference.logpdf(values), abs=3e-3
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: pm.Flat.dist(),
        lambda: pm.Poisson.dist(2),
        lambda: pm.Normal.dist([0, 1], 1),
        lambda: pm.Normal.dist(0, pm.HalfNormal.dist(1)),
        lambda: pm.Censored.dist(pm.Normal.dist(), 0, None),
    ],
)
def test_what_is_no_proper_density_of_one_number_is_refused(make):
    with pytest.raises(bc.InputError, match=r"prior of \('x', 'y'\) is not usable"):
        bc.Priors(edges={("x", "y"): make()})


@pytest.mark.parametrize("slope", [3.0, -1.0])
@pytest.mark.parametrize(("make", "reference"), DISTRIBUTIONS[:4])
def test_evidence_and_draws_under_any_prior_match_quadrature(make, reference, slope):
    """The second slope lies outside what some of the priors allow."""
    data = bc.simulate("x -> y", 40, coefficients=slope / 3, noise="gaussian") * [1, 3]
    options = LINEAR | {"priors": bc.Priors(edges={("x", "y"): make()})}
    x, y, sd = (data.x - data.x.mean()).to_numpy(), (data.y - data.y.mean()).to_numpy(), data.y.std(ddof=0)
    slopes, log_scales = reference.ppf((np.arange(4000) + 0.5) / 4000)[:, None], np.linspace(-2, 1, 61)
    variance, squares = (sd * np.exp(log_scales)) ** 2, ((y - slopes * x) ** 2).sum(1, keepdims=True)
    density = (
        -(squares / variance + 40 * np.log(2 * np.pi * variance) + np.log1p(40 * (INTERCEPT * sd) ** 2 / variance)) / 2
    )
    density += stats.norm(-0.4, 0.8).logpdf(log_scales)
    both, cause = (bc.evidence(data, "x -> y", **options), bc.evidence(data, "x", **LINEAR))
    found = both.log_marginal_likelihood - cause.log_marginal_likelihood
    assert found == pytest.approx(logsumexp(density, b=0.05 / 4000), abs=0.2)
    weights, draws = (
        np.exp(density - density.max()).sum(1),
        bc.fit(data, "x -> y", **options).to_datatree()["posterior"]["x -> y"],
    )
    assert float(draws.mean()) == pytest.approx(np.average(slopes[:, 0], weights=weights), abs=0.2 * float(draws.std()))


def test_an_own_prior_serves_every_query_and_survives_saving(tmp_path):
    priors = bc.Priors(edges={("x", "y"): pm.HalfNormal.dist(1)}, parameters={"y log scale": pm.Uniform.dist(-2, 1)})
    bc.discover(bc.simulate("x -> y -> z", 100, coefficients=0.8), priors=priors).save(tmp_path / "study.nc")
    posterior = bc.load(tmp_path / "study.nc")
    assert posterior.models.settings.priors == priors
    assert posterior.effect("x", "z").mean_if_nonzero == pytest.approx(0.64, abs=0.3)
    assert type(posterior.model("x -> y -> z")["x -> y"].owner.op) is pm.HalfNormal.rv_type
    assert "HalfNormal" in bc.report(posterior, tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_bound_on_loadings_leaves_a_quarter_of_the_prior():
    """With both loadings surely of one sign, half-Normal priors hold twice the evidence."""
    data, options = bc.simulate("x <-> y", 100, coefficients=1), LINEAR | {"hidden": 1}
    name = "x <-> y hidden (gaussian) loading"
    free, bounded, tabled = (
        bc.evidence(data, "x <-> y", priors={"parameters": {name: prior}}, **options).log_marginal_likelihood
        for prior in ((0, 0.6), pm.HalfNormal.dist(0.6), pm.StudentT.dist(1e5, sigma=0.6))
    )
    assert (bounded, tabled) == pytest.approx((free + np.log(2), free), abs=0.3)


def own_gaussian_pair(data):
    """The model of "x -> y" with Normal priors, for data whose x is complete."""
    z, seen = ((data.x - data.x.mean()) / data.x.std(ddof=0)).to_numpy(), data.y.notna().to_numpy()
    with pm.Model() as model:
        a, b, slope, s, t = pm.Normal("p", [0, 0, 0, -0.4, -0.4], [INTERCEPT, INTERCEPT, 0.5, 0.8, 0.8], shape=5)
        for name, rows, mean, log_scale in (("x", slice(None), a, s), ("y", seen, b + slope * z[seen], t)):
            centre, spread = data[name].mean(), data[name].std(ddof=0)
            pm.Normal(name, centre + spread * mean, spread * np.exp(log_scale), observed=data[name].to_numpy()[rows])
    return model


def test_an_own_model_is_scored_on_the_same_cells_and_keeps_its_draws(tmp_path):
    data = bc.simulate("x -> y", 60, coefficients=1, noise="gaussian") * 100
    data.loc[:14, "y"] = np.nan
    model = own_gaussian_pair(data)
    posterior = bc.compare(data, {"own": model, "graph": "x -> y", "none": "x; y"}, priors={"slope": 0.5}, **LINEAR)
    evidence = posterior.ranking.set_index("name").log_marginal_likelihood
    assert evidence["own"] == pytest.approx(evidence["graph"], abs=0.5)
    assert posterior.model("own") is model
    posterior.save(tmp_path / "study.nc")
    loaded = bc.load(tmp_path / "study.nc")
    pd.testing.assert_frame_equal(loaded.ranking, posterior.ranking)
    draws = loaded.to_datatree("own")
    assert draws["posterior"]["p"].equals(posterior.to_datatree("own")["posterior"]["p"])
    assert az.rhat(draws)["p"].max() < 1.05
    with pytest.raises(bc.InputError, match="cannot hold"):
        loaded.model("own")


@pytest.mark.parametrize("graph", ["x -> y", "y -> x", "x <-> y", "x -> y -> x"])
def test_the_likelihood_of_gappy_rows_is_a_density(graph):
    """A row that lacks y is as likely as all its completions together."""
    posterior = bc.fit(bc.simulate("x -> y", 100, coefficients=0.7), graph, cycles=True, **LINEAR)
    paths, chosen, grid = posterior.paths(), np.arange(2), np.arange(-9, 9, 0.1)

    def density(rows, count):
        cases, wanted = supplied(posterior.table, pd.DataFrame(rows)), touched_by(paths, chosen, [0, 1])
        return logsumexp(particles(paths, chosen, cases, wanted, count, np.random.default_rng(0))[1], 0, b=1 / count)

    whole = logsumexp(density({"x": 0.5, "y": grid}, 2000), 1, b=0.1)
    assert density({"x": [0.5]}, 50_000)[:, 0] == pytest.approx(whole, abs=0.03)
