"""The engine's log posterior is that of the PyMC model."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats
from scipy.special import logsumexp

import bayescausal as bc
from bayescausal.data.prepare import prepare
from bayescausal.inference.models import Models
from bayescausal.inference.target import Target
from bayescausal.inference.tensor_density import TensorDensity
from bayescausal.priors.defaults import CONJUGATE_FREEDOM, CONJUGATE_RIDGE
from bayescausal.priors.settings import Settings
from bayescausal.specs.assembly import units_of
from bayescausal.specs.naming import choice_name, parameter_name
from bayescausal.specs.to_pymc.graph import build_model

CASES = [
    ("x, w -> y", {}, {}),
    ("x -> rounded", {}, {}),
    ("x -> binary, count, grade; colour -> grade", {}, {"mechanisms": ["linear", "interaction"], "noise": "gaussian"}),
    ("x -> colour, spent", {}, {"mechanisms": ["curved", "post-nonlinear"]}),
    ("x -> y; x <-> y", {}, {}),
    ("x -> w -> y; x <-> y; w <-> y", {}, {"mechanisms": "linear", "noise": "mixture"}),
    ("x -> y; x <-> y", {}, {"mechanisms": "linear", "noise": "laplace"}),
    ("x -> y; x <-> y", {}, {"mechanisms": "linear", "noise": "student-t", "hidden": "mixed"}),
    ("(u) -> count, colour, y; y -> count", {}, {"mechanisms": "linear"}),
    ("x <-> spent", {}, {"mechanisms": "post-nonlinear"}),
    ("x -> y", {"groups": "site", "interventions": "set"}, {"mechanisms": "linear", "noise": "mixture"}),
    (
        "x -> y; x <-> y",
        {"groups": "site", "interventions": "set"},
        {"mechanisms": "linear", "noise": "mixture", "hidden": 1},
    ),
    ("w -> x -> y -> x", {"interventions": "set"}, {"mechanisms": "linear", "noise": "mixture"}),
    ("x[-1] -> y; x -> y", {"lags": 1}, {"mechanisms": "curved"}),
]


def prepared(data, text, reading, settings):
    graph = bc.Graph(text, cycles=True)
    models = Models(prepare(data, columns=graph.nodes, given=True, **reading), Settings(**settings))
    return models, graph, [models[unit] for unit in dict.fromkeys(units_of(graph, models.table))]


def random_parameters(form, rng):
    return form.prior_mean + 0.4 * form.prior_sd * rng.uniform(-1, 1, len(form.prior_mean))


def conjugate_prior(theta):
    variance = np.exp(2 * theta[-1])
    prior = stats.invgamma((CONJUGATE_FREEDOM + len(theta) - 2) / 2, scale=CONJUGATE_RIDGE / 2).logpdf(variance)
    return prior + stats.norm(0, np.sqrt(variance / CONJUGATE_RIDGE)).logpdf(theta[:-1]).sum()


@pytest.mark.parametrize(("text", "reading", "settings"), CASES)
def test_every_form_matches_pymc(every_kind, text, reading, settings):
    models, graph, units = prepared(every_kind, text, reading, settings)
    model, rng = build_model(models.table, graph, models.__getitem__, False), np.random.default_rng(0)
    terms = [*model.free_RVs, *model.observed_RVs, *model.potentials]
    outputs = [term.sum() for term in model.logp(terms, sum=False, jacobian=False)]
    densities = pytensor.function(
        model.value_vars, outputs, mode=pytensor.compile.Mode("py", None), on_unused_input="ignore"
    )
    shapes = {
        model.rvs_to_values[rv].name: [len(model.coords[dim]) for dim in model.named_vars_to_dims.get(rv.name, ())]
        for rv in model.free_RVs
    }
    for turn in range(max(map(len, units))):
        point = {value.name: np.zeros(shapes[value.name], value.dtype) for value in model.value_vars}
        used, expected = {term.name for term in terms[len(model.free_RVs) :]}, 0.0
        for forms in units:
            form = forms[turn % len(forms)]
            theta = random_parameters(form, rng)
            expected += Target.of(form, models.rows)(theta[None])[0]
            for widths, place in form.open_widths:  # the engine sums over these afterwards
                mixed = logsumexp(stats.norm(0, widths).logpdf(theta[place]).sum(1), b=1 / len(widths))
                expected += mixed - stats.norm(0, form.prior_sd[place]).logpdf(theta[place]).sum()
            if form.conjugate:
                expected += conjugate_prior(theta) - stats.norm(form.prior_mean, form.prior_sd).logpdf(theta).sum()
            if len(forms) > 1:
                point[choice_name(forms)] = np.array(turn % len(forms))
            for block in form.blocks:
                name = parameter_name(form, block)
                value = model.rvs_to_values[model[name]].name
                point[value] = (theta[form.places[block.name]] * (2 if "variance" in name else 1)).reshape(
                    point[value].shape
                )
                used.add(name)
        found = densities(*point.values())
        total = sum(value for term, value in zip(terms, found, strict=True) if term.name in used)
        assert total == pytest.approx(expected, abs=5e-3, rel=1e-5)


@pytest.mark.parametrize(("text", "reading", "settings"), CASES)
def test_each_gradient_matches_pytensors(every_kind, text, reading, settings):
    rng, (models, _, units) = np.random.default_rng(1), prepared(every_kind, text, reading, settings)
    for form in (form for forms in units for form in forms):
        kernel, theta = Target.of(form, models.rows), random_parameters(form, rng)[None]
        assert kernel.tensor is None
        exact = replace(kernel, tensor=TensorDensity(form, models.rows, 1.0))
        for found, expected in zip(kernel.with_gradient(theta), exact.with_gradient(theta), strict=True):
            assert found == pytest.approx(expected, rel=3e-4, abs=3e-3), form.name


@pytest.mark.parametrize(("text", "reading", "settings"), CASES)
def test_results_do_not_depend_on_where_arrays_lie_in_memory(every_kind, text, reading, settings):
    rng, (models, _, units) = np.random.default_rng(2), prepared(every_kind, text, reading, settings)
    for form in (form for forms in units for form in forms):
        theta, found, clutter = random_parameters(form, rng)[None], set(), []
        for _ in range(30):
            clutter = [np.zeros(size) for size in rng.integers(1, 600, rng.integers(20))] + clutter[::2]
            value, gradient = Target.of(form, models.rows).with_gradient(theta)
            found.add((value.tobytes(), gradient.tobytes()))
        assert len(found) == 1, form.name


def test_the_prior_over_forms_is_the_models(every_kind):
    models, graph, units = prepared(every_kind, "x -> y", {}, {})
    model = build_model(models.table, graph, models.__getitem__, False)
    for forms in units:
        chances = np.exp(pm.logp(model[choice_name(forms)], np.arange(len(forms))).eval(mode="FAST_COMPILE"))
        assert chances == pytest.approx([form.weight for form in forms])
