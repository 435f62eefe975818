"""Each response's density, draws, mean, ranks and counterfactuals describe one distribution."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bayescausal.data.table import Column
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.bases import warp_knots
from bayescausal.specs.ladder import components_of
from bayescausal.specs.responses.bounded import Bounded
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.responses.discrete import Categorical, Count, Graded, Ordinal
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.responses.noises import GeneralisedGaussian, Laplace, Mixture, StudentT
from bayescausal.specs.scales import Scale

SCALE = Scale(0, Column("y", "continuous"), np.random.default_rng(0).gamma(3, 2, 300), np.ones(300))
KNOTS = warp_knots(SCALE, 17)
NOISES = [
    (Mixture(1), 0),
    (Mixture(2), 3),
    (Mixture(5), 4),
    (Laplace(), 0),
    (StudentT(), 1),
    (GeneralisedGaussian(), 1),
]
RESPONSES = [  # with their numbers of predictors and of shape parameters
    *((Continuous(SCALE.standard, noise, 0.05, 0.0), (2, count)) for noise, count in NOISES),
    (Warped(SCALE.standard, Mixture(3), 0.05, 0.0, KNOTS), (2, 4 + len(KNOTS))),
    (Inflated(Continuous(SCALE.standard, Mixture(3), 0.05, 0.0), 0.0), (3, 4)),
    (Bounded(Continuous(SCALE.standard, Mixture(3), 0.05, 0.0), 4.0, 9.0, clips=True), (2, 4)),
    (Bounded(Warped(SCALE.standard, Mixture(3), 0.05, 0.0, KNOTS), 0.0, None, clips=True), (2, 4 + len(KNOTS))),
    (Graded(5), (1, 7)),
    (Ordinal(2), (1, 0)),
    (Ordinal(5), (1, 3)),
    (Categorical(3), (3, 0)),
    (Count(), (1, 1)),
    (Inflated(Count(), 0.0, is_count=True), (2, 1)),
]
each_response = pytest.mark.parametrize(("response", "width"), RESPONSES, ids=lambda item: getattr(item, "name", ""))


def parameters(response, width):
    rng = np.random.default_rng(1)
    return rng, rng.normal(0, 0.5, width[0]), (0.2 + rng.normal(0, 0.5, width[1])) / np.arange(1, width[1] + 1)


@each_response
def test_the_density_sums_to_one_and_has_the_stated_mean(response, width):
    _, predictors, shape = parameters(response, width)
    if isinstance(getattr(response, "base", response), Continuous):
        values, atoms = np.arange(-300, 300, 0.01) + 0.005, [0.0] * isinstance(response, Inflated)
        if isinstance(response, Bounded):
            values, atoms = values[response.sides(values) == 0], list(filter(np.isfinite, response.limits))
        values, widths = np.r_[values, atoms], np.r_[np.full(len(values), 0.01), np.ones(len(atoms))]
    else:
        values, widths = np.arange(response.size or 300.0), 1
    mass = widths * np.exp(response.log_density(NUMPY, values, predictors, shape))
    assert mass.sum() == pytest.approx(1, abs=2e-3)
    assert mass @ values == pytest.approx(response.mean(predictors, shape), abs=0.02)


@each_response
def test_draws_have_uniform_ranks_and_the_stated_mean(response, width):
    rng, predictors, shape = parameters(response, width)
    predictors = np.tile(predictors, (20_000, 1))
    values = response.draw(rng, predictors, shape)
    assert stats.kstest(response.rank(rng, values, predictors, shape), "uniform").pvalue > 1e-3
    assert values.mean() == pytest.approx(response.mean(predictors[0], shape), abs=4 * stats.sem(values))


@each_response
def test_counterfactuals_keep_the_factual_and_follow_the_new_distribution(response, width):
    rng, predictors, shape = parameters(response, width)
    old = np.tile(predictors, (20_000, 1))
    new, values = old + rng.normal(0, 0.5, width[0]), response.draw(rng, old, shape)
    assert response.counterfactual(rng, values, old, old, shape) == pytest.approx(values)
    moved = response.counterfactual(rng, values, old, new, shape)
    assert stats.kstest(response.rank(rng, moved, new, shape), "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("noise", "reference"),
    [
        (Mixture(1), stats.norm()),
        (Laplace(), stats.laplace(scale=0.5**0.5)),
        (StudentT(), stats.t(5)),
        (GeneralisedGaussian(), stats.gennorm(4, scale=1 / stats.gennorm(4).std())),
    ],
)
def test_families_match_scipy(noise, reference):
    errors = np.linspace(-2, 2, 41)
    assert noise.log_density(NUMPY, errors, np.ones(()), 0.0, np.log([3.0])) == pytest.approx(reference.logpdf(errors))


def test_a_nearly_uniform_error_has_even_ranks():
    errors = np.linspace(-1.6, 1.6, 9)
    ranks = GeneralisedGaussian().cdf(errors, np.ones(()), 0.0, np.array([6.0]))
    assert ranks == pytest.approx(0.5 + errors / 12**0.5, abs=2e-3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.floats(-4, 4), min_size=4, max_size=4), st.integers(2, 5))
def test_a_ladder_is_standardised_and_its_skew_mirrors_it(shape, components):
    weight, mean, variance = components_of(NUMPY, np.array(shape), components)
    assert (weight.sum(), weight @ mean, weight @ (variance + mean**2)) == pytest.approx((1, 0, 1), abs=1e-9)
    errors, mixture = np.linspace(-3, 3, 13), Mixture(components)
    mirrored = mixture.log_density(NUMPY, -errors, np.ones(()), 0.01, np.array(shape) * [1, -1, -1, 1])
    assert mixture.log_density(NUMPY, errors, np.ones(()), 0.01, np.array(shape)) == pytest.approx(mirrored, rel=1e-4)
