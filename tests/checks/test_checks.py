"""The checks pass data that fits, catch misfit, and agree with independent calculations."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayescausal as bc
from bayescausal.checks import path_model, predictive, priors, sample
from bayescausal.checks.missing_links import missing_links
from bayescausal.checks.verdict import deciding_findings
from bayescausal.inference.models import Models
from bayescausal.inference.target import Target
from bayescausal.options import Setup
from bayescausal.queries.likelihood import row_log_likelihoods
from bayescausal.search.discovery import Diagnostics
from bayescausal.specs.assembly import units_of

GAUSSIAN = {"mechanisms": "linear", "noise": "gaussian"}
CHAIN = "a -> b -> c"


def gaussian(graph, rows=300, **options):
    return bc.simulate(graph, rows, noise="gaussian", **options)


def fit_indices(posterior):
    return path_model.fit_indices(posterior.models, posterior.weighing)


def results(findings):
    return {finding.check: finding.result for finding in findings}


def experiment(rows=200):
    """b is set in half of the rows, which also fall in two groups."""
    data = bc.simulate("a -> b -> c; a <-> b", rows, coefficients=0.7, noise="laplace")
    chosen, values = data.index < rows // 2, np.random.default_rng(1).normal(size=rows)
    data["c"] += 0.7 * (values - data.b) * chosen
    return data.assign(b=data.b.mask(chosen, values), done=np.where(chosen, "b", ""), site=["p", "q"] * (rows // 2))


def test_a_right_graph_passes_every_check():
    check = bc.fit(bc.simulate(CHAIN, 300, noise="laplace"), CHAIN).check()
    assert check.passed
    assert check.verdict == "The graph passes the tests of fit."
    assert list(check.table.columns) == ["check", "result", "detail"]
    assert list(check.table.result) == ["ok"] * 7 + ["not applicable", "ok"]
    assert json.loads(json.dumps(check.to_dict(), allow_nan=False))["loo"]["elpd"] == check.loo.elpd


def test_none_of_the_candidates_fits_when_all_lack_a_link():
    data = gaussian("a -> b -> c; a -> c", coefficients=0.7).rename(columns={"a": "<i>a"})
    check = bc.compare(data, ["'<i>a' -> b -> c", "'<i>a' -> b <- c"], **GAUSSIAN).check()
    found = results(check.findings)
    assert not check.passed
    assert check.verdict.startswith("None of the candidates fits")
    assert "<i>a" in check.verdict and "<i>" not in check._repr_html_()
    assert found["implied independencies"] == "failed"
    assert found["posterior predictive"] == found["SEM fit indices"] == "doubt"
    assert max(map(len, str(check).splitlines())) <= 100


@pytest.mark.parametrize(
    ("simulating", "graph", "options", "culprit"),
    [
        ({"noise": "uniform"}, "b -> a", {"mechanisms": "linear"}, "independent errors"),
        ({"mechanisms": "curved"}, "a -> b", {"mechanisms": "linear"}, "independent errors"),
        ({"noise": "exponential"}, "a -> b", GAUSSIAN, "error shapes"),
    ],
)
def test_misfit_is_named(simulating, graph, options, culprit):
    posterior = bc.fit(bc.simulate("a -> b", 600, coefficients=1, **simulating), graph, **options)
    assert results(deciding_findings(posterior.models, posterior.weighing))[culprit] == "failed"
    assert posterior.verdict.startswith("The graph does not fit")


@pytest.mark.parametrize(
    ("graph", "simulating", "fitting"),
    [
        ("s -> m -> c; s <-> c", {}, {"hidden": 1}),
        ("z -> a -> b -> a", {"cycles": True}, {"cycles": True}),
        ("a -> b; a[-1] -> a; b[-2] -> b", {}, {}),
        ("a -> b -> c -> d; b <-> d", {"types": {"b": "binary", "c": "categorical", "d": "count"}}, {}),
    ],
    ids=["front door", "loop", "lags", "discrete"],
)
def test_no_alarm_on_other_kinds_of_graph(graph, simulating, fitting):
    data = bc.simulate(graph, 250, noise="laplace", **simulating)
    data.loc[::17, data.columns[0]] = np.nan
    check = bc.fit(data, graph, mechanisms="linear", **fitting).check(loo_rows=40)
    assert set(check.table.result) <= {"ok", "not applicable"}, str(check)


def test_replicas_keep_what_was_set_and_follow_the_mechanisms():
    posterior = bc.fit(experiment(), "a -> b -> c; a <-> b", interventions="done", groups="site", **GAUSSIAN)
    [fitted], chosen = sample.fitted_draws(posterior.models, posterior.weighing, [0]), np.arange(200)
    a, b, c = predictive.replicate(fitted, chosen, np.random.default_rng(0))
    was_set, real = fitted.models.rows.was_set[:, 1], fitted.models.rows.values
    assert (b[:, was_set] == real[was_set, 1]).all()
    assert abs(np.corrcoef(a[:, was_set].ravel(), b[:, was_set].ravel())[0, 1]) < 0.05
    free = np.corrcoef([each[:, ~was_set].ravel() for each in (a, b, c)])
    np.testing.assert_allclose(free, np.corrcoef(real[~was_set].T), atol=0.12)


def test_p_values_of_true_independencies_are_uniform():
    names = [f"v{k}" for k in range(24)]
    graph = "; ".join(f"{names[k // 2]} -> {names[k]}" for k in range(1, 24))
    fitted = bc.fit(gaussian(graph), graph, **GAUSSIAN)
    tests = missing_links(fitted.models, fitted.weighing.units, fitted.weighing.scores, 0)
    p_values = np.array([test.p_value for test in tests.values()])
    assert len(p_values) > 400
    np.testing.assert_allclose(np.quantile(p_values, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.06)


@pytest.mark.parametrize(
    ("graph", "options"),
    [
        ("a -> b -> c; a <-> b", {"groups": "site"}),
        ("(u) -> a, b, c", {"noise": "laplace", "mechanisms": "linear"}),
        ("a -> b -> a; c", {"cycles": True}),
    ],
)
def test_the_rows_likelihoods_sum_to_the_engines(graph, options):
    setup = Setup(experiment(60), {"interventions": "done", **options})
    models = Models(setup.table(columns=["a", "b", "c"]), setup.settings)
    rows = models.rows
    rng = np.random.default_rng(0)
    for unit in set(units_of(bc.Graph(graph, cycles=True), rows.table)):
        for form in models[unit]:
            theta = form.prior_mean + 0.3 * form.prior_sd * rng.standard_normal((2, len(form.prior_sd)))
            prior = stats.norm.logpdf(theta, form.prior_mean, form.prior_sd).sum(1) - form.log_stable_share
            total = row_log_likelihoods(form, theta, rows, np.arange(60)).sum(1)
            np.testing.assert_allclose(total + prior, Target.of(form, rows)(theta), atol=0.02, err_msg=form.name)


def test_loo_matches_exact_leave_one_out_of_a_regression():
    data = gaussian("a -> b", 150)
    exact = 0.0
    for outcome, design in ((data.a, np.ones((150, 1))), (data.b, np.column_stack([np.ones(150), data.a]))):
        hat = design @ np.linalg.pinv(design)
        residuals, room, freedom = outcome - hat @ outcome, 1 - hat.diagonal(), 149 - design.shape[1]
        variance = ((residuals**2).sum() - residuals**2 / room) / freedom
        exact += stats.t.logpdf(residuals / room, freedom, scale=np.sqrt(variance / room)).sum()
    assert bc.fit(data, "a -> b", **GAUSSIAN).check().loo.elpd == pytest.approx(exact, abs=0.6)


def test_fit_indices_of_a_chain_have_a_closed_form():
    data = gaussian("a -> b -> c; a -> c", coefficients={"a -> c": 0.3})
    precision = np.linalg.inv(data[["a", "b", "c"]].corr())
    chi_square = -300 * np.log(1 - precision[0, 2] ** 2 / (precision[0, 0] * precision[2, 2]))
    baseline = 300 * np.linalg.slogdet(precision)[1]
    found = fit_indices(bc.fit(data, CHAIN, **GAUSSIAN))[1]
    assert found["chi_square"] == pytest.approx(chi_square)
    assert found["rmsea"] == pytest.approx(np.sqrt((chi_square - 1) / 300))
    assert found["cfi"] == pytest.approx(1 - (chi_square - 1) / (baseline - 3))


@pytest.mark.parametrize(
    ("graph", "freedom"),
    [
        ("a -> b -> c; b <-> c; d", 3),  # an instrument saturates its three variables
        ("a -> b; a <-> b; c -> d", 4),  # the slope and the hidden cause count once
        ("(u) -> a, b, c, d", 2),  # Spearman's tetrads
        ("a -> b -> c -> b; d -> c", 2),
    ],
)
def test_degrees_of_freedom_count_identified_parameters(graph, freedom):
    found = fit_indices(bc.fit(gaussian(graph, cycles=True), graph, cycles=True, **GAUSSIAN))[1]
    assert found["degrees_of_freedom"] == freedom
    assert found["p_value"] > 0.01


def test_a_prior_at_odds_with_the_data_is_noticed():
    data = gaussian("a -> b", 60, coefficients=1)
    for prior, result in (((1, 1), "ok"), ((0, 0.12), "doubt")):
        posterior = bc.fit(data, "a -> b", priors={"edges": {("a", "b"): prior}}, **GAUSSIAN)
        assert priors.prior_sensitivity(sample.fitted_draws(posterior.models, posterior.weighing, [0])).result == result


@pytest.mark.parametrize("verb", [bc.direction, bc.discover])
def test_a_clear_edge_survives_the_bootstrap(verb):
    data = bc.simulate("a -> b", 300, coefficients=1, noise="uniform")
    check = verb(data, mechanisms="linear", confounders=False).check(bootstrap=3)
    assert results(check.findings)["bootstrap stability"] == "ok"
    assert check.stability.iloc[0][["link", "kept"]].tolist() == ["a -> b", 1.0]


def test_a_long_table_is_checked_on_a_sample():
    check = bc.fit(gaussian(CHAIN, 20_000), CHAIN, **GAUSSIAN).check(loo_rows=100)
    assert check.passed
    assert check.loo.n_data_points == 100


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 39), min_size=1, max_size=60))
def test_resampled_rows_keep_their_own_imputations(picked):
    data = gaussian(CHAIN, 40)
    table = Setup(data.mask(np.arange(120).reshape(40, 3) % 7 == 0), {}).table()
    smaller = sample.resampled(table, np.array(picked))
    filled, refilled = table.values.copy(), smaller.values.copy()
    filled[np.isnan(filled)], refilled[np.isnan(refilled)] = table.imputations[-1], smaller.imputations[-1]
    np.testing.assert_array_equal(refilled[: len(picked)], filled[picked])
    assert (pd.DataFrame(smaller.values).nunique() > 1).all()


def test_the_verdict_agrees_with_the_caution_and_the_search():
    posterior = bc.fit(gaussian(CHAIN), CHAIN, **GAUSSIAN)
    weighing = posterior.weighing
    posterior.weighing = replace(weighing, tempering=replace(weighing.tempering, misfit=0.5))
    assert "fits the data only roughly" in posterior.verdict
    posterior.weighing = replace(weighing, diagnostics=Diagnostics("mcmc", 4, 0.4, False, True, 10))
    assert posterior.verdict.endswith("but the search did not converge.")


@pytest.mark.parametrize("keywords", [{"bootstrap": -1}, {"bootstrap": 2.5}, {"bootstrap": 10**6}, {"loo_rows": 0}])
def test_bad_keywords_are_named(keywords):
    with pytest.raises(bc.InputError, match=next(iter(keywords))):
        bc.fit(gaussian("a -> b", 30), "a -> b", **GAUSSIAN).check(**keywords)


def test_the_verdict_needs_no_slow_import():
    code = "import sys, bayescausal.checks.verdict; "
    code += "print({'arviz_stats', 'pymc', 'scipy.stats'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
