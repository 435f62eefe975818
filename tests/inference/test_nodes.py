"""Hidden variables integrated out on nodes that are laid for each row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayescausal as bc
from bayescausal.checks.misfit import unexplained
from bayescausal.inference.hidden_values import drawn_values, log_likelihoods_by_row
from bayescausal.inference.information import information
from bayescausal.inference.nodes import RowNodes
from bayescausal.inference.target import Target
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.evaluator import locate, log_density, log_likelihood
from bayescausal.specs.marginal import loadings


def fitted(data, graph, **options):
    """The likeliest form of the largest unit, its mode, and the rows."""
    posterior = bc.fit(data, graph, mechanisms="linear", **options)
    at = max(posterior.weighing.units_in(), key=lambda i: len(posterior.weighing.units[i].members))
    index, theta = posterior.weighing.scores[at].best
    return posterior.models[posterior.weighing.units[at]][index], theta, posterior.models.rows


def chain_of_factors(count):
    items = [f"(f{k}) -> a{k}, b{k}, c{k}" for k in range(count)]
    return "; ".join(["x -> (f0)", *items, *(f"(f{k}) -> (f{k + 1})" for k in range(count - 1))])


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_gaussian_factors_have_the_multivariate_normal_density(count):
    graph = chain_of_factors(count)
    spec, theta, rows = fitted(bc.simulate(graph, 200, noise="gaussian"), graph, noise="gaussian")
    members, inputs = len(spec.members), rows.inputs_at(slice(None))
    onto = np.array([loadings(spec, theta, m)[0] for m in range(members + count)])
    total = onto[:members] @ np.linalg.inv(np.eye(count) - onto[members:])
    pushes = np.column_stack([locate(spec, theta, k, inputs, [np.zeros((200, count))]) for k in range(count)])
    intercepts, log_scales = (
        np.array([spec.take(theta, [each.predictors[p].terms[0].block])[0] for each in spec.equations]) for p in (0, 1)
    )
    scales = [rows.scales[j] for j in spec.members]
    errors = np.column_stack(
        [scale.standard.of(rows.values[:, j]) for scale, j in zip(scales, spec.members, strict=True)]
    )
    normal = stats.multivariate_normal(intercepts, total @ total.T + np.diag(np.exp(2 * log_scales)))
    expected = normal.logpdf(errors - pushes @ total.T) - sum(np.log(scale.spread) for scale in scales)
    found = log_likelihoods_by_row(spec, theta[None], rows, np.arange(200))[0]
    assert np.abs(found - expected).mean() < (0.003 if count < 3 else 0.03)
    assert found.sum() == pytest.approx(expected.sum(), abs=0.4 * count)


def test_items_of_every_kind_have_the_density_of_a_fine_grid(every_kind):
    graph = "w -> (trait) -> x, y, binary, count, grade, colour, spent"
    spec, theta, rows = fitted(every_kind, graph, groups="site", interventions="set")
    inputs, grid, (cause,) = rows.inputs_at(slice(None)), np.linspace(-9, 9, 601)[:, None, None], spec.causes
    errors = grid - locate(spec, theta, 0, inputs, [0 * grid])[..., None]
    joint = cause.log_density(NUMPY, errors, spec.take(theta, cause.shapes))
    joint = joint + sum(log_density(spec, theta, m, inputs, [grid]) for m in range(len(spec.members)))
    found = log_likelihoods_by_row(spec, theta[None], rows, np.arange(len(rows)))[0]
    assert np.abs(found - logsumexp(joint, 0, b=0.03)).mean() < 0.05


def test_rows_with_two_humps_keep_both():
    graph = "(u) -> a, b, c; (v) -> b, c"
    spec, theta, rows = fitted(bc.simulate(graph, 600, noise="mixture", seed=1), graph)
    exact = log_likelihood(spec, theta, rows.inputs_at(slice(None)))
    found = log_likelihoods_by_row(replace(spec, by_row=True), theta[None], rows, np.arange(600))[0]
    assert found.mean() == pytest.approx(exact.mean(), abs=0.03)


def test_the_gradient_and_the_curvature_are_those_of_the_density():
    graph = chain_of_factors(2)
    spec, theta, rows = fitted(bc.simulate(graph, 300, types={"a0": "ordinal", "b1": "binary"}), graph)
    target = RowNodes.around(Target.of(spec, rows), theta, np.random.default_rng(0)).target
    away, steps = theta + 0.03, 0.001 * np.eye(len(theta))
    slopes = (target(away + steps) - target(away - steps)) / 0.002
    assert target.with_gradient(away[None])[1][0] == pytest.approx(slopes, rel=0.02, abs=0.5)
    direct = (target.with_gradient(theta - steps)[1] - target.with_gradient(theta + steps)[1]) / 0.002
    sizes = np.sqrt(np.abs(np.outer(direct.diagonal(), direct.diagonal())))
    assert information(target, theta, steps.diagonal()) / sizes == pytest.approx(direct / sizes, abs=0.03)


def test_drawn_values_have_the_moments_of_factor_scores():
    graph = "(u) -> a, b, c, d, e"
    spec, theta, rows = fitted(bc.simulate(graph, 100, noise="gaussian"), graph, noise="gaussian")
    values = np.array(list(drawn_values(spec, np.tile(theta, (300, 1)), rows, np.random.default_rng(0))))[..., 0]
    sizes = spec.take(theta, [spec.causes[0].loadings])
    intercepts, log_scales = (
        np.array([spec.take(theta, [each.predictors[p].terms[0].block])[0] for each in spec.equations]) for p in (0, 1)
    )
    weights = sizes * np.exp(-2 * log_scales)
    variance, items = 1 / (1 + weights @ sizes), stats.zscore(rows.values[:, spec.members]) - intercepts
    assert values.mean(0) == pytest.approx(variance * items @ weights, abs=0.12)
    assert values.var(0).mean() == pytest.approx(variance, rel=0.05)


def test_the_pymc_model_has_the_same_density():
    graph = "x -> (mood) -> a, b, y; x -> y"
    data, options = bc.simulate(graph, 30), {"mechanisms": "linear", "noise": "mixture"}
    spec, theta, rows = fitted(data, graph, noise="mixture")
    model, (cause,) = bc.model(data, graph, **options), spec.causes
    point = model.initial_point() | {block.name: spec.take(theta, [block]).squeeze() for block in spec.blocks}
    parts = model.compile_logp([model[name] for name in ("mood", "a", "b", "y")], sum=False, mode="FAST_COMPILE")
    joint = [sum(parts(point | {"mood": np.full(30, value)})) for value in np.linspace(-6, 6, 121)]
    found = log_likelihoods_by_row(spec, theta[None], rows, rows.places)[0]
    assert cause.spread > 1.05
    assert np.abs(found - logsumexp(joint, 0, b=0.1)).mean() < 0.04


def test_the_evidence_of_a_trait_is_near_that_of_sampling():
    graph = "(u) -> a, b, c, d, e"
    data, options = bc.simulate(graph, 150, noise="gaussian"), {"mechanisms": "linear", "noise": "gaussian"}
    closed = bc.evidence(data, graph, priors={"loading": 0.8}, **options).log_marginal_likelihood
    # A cause of the trait whose slope can only be zero sends the same model through the nodes.
    data, none = data.assign(x=np.random.default_rng(0).normal(size=150)), {"x -> u slope": (0, 1e-4)}
    by_row = bc.fit(data, f"x -> {graph}", priors={"parameters": none}, **options).ranking.log_marginal_likelihood[0]
    assert by_row - bc.evidence(data, "x", **options).log_marginal_likelihood == pytest.approx(closed, abs=0.6)


def test_sharp_errors_in_a_true_district_raise_no_alarm():
    rng = np.random.default_rng(0)
    u, a, b, c = rng.choice([-1, 1], (4, 1500)) + rng.normal(0, 0.25, (4, 1500))
    posterior = bc.fit(pd.DataFrame({"a": a + 0.8 * u, "b": b - 0.6 * u, "c": c + 1.3 * u}), "(u) -> a, b, c", hidden=1)
    found = unexplained(posterior.models, posterior.weighing.units, posterior.weighing.scores, 0)
    assert min(each.dependence.p_value for each in found.values() if each.dependence.freedom) > 1e-3
