"""The model with no direction, against closed forms and its defining symmetries."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from bayescausal.data.prepare import prepare
from bayescausal.graphs.units import Unit
from bayescausal.inference.copula.gains import Copula
from bayescausal.inference.copula.gaussian import district_log_determinant
from bayescausal.inference.models import Models
from bayescausal.priors.settings import Settings


def copula(data):
    return Copula(Models(prepare(data), Settings()).rows)


def awkward(seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=400)
    b = a**2 + rng.normal(size=400)
    return pd.DataFrame({"a": a, "b": b.round(), "c": a + b + rng.normal(size=400) > 1, "d": rng.choice([*"xyz"], 400)})


@pytest.mark.parametrize("seed", range(3))
def test_every_order_of_a_complete_graph_gains_alike(seed):
    found = copula(awkward(seed))
    totals = [
        sum(found.gain(Unit.single(member, tuple(sorted(order[:k])))) for k, member in enumerate(order))
        for order in permutations(range(4))
    ]
    assert np.ptp(totals) < 1e-6
    assert totals[0] > 100


def test_an_edge_either_way_and_a_hidden_cause_gain_alike():
    found = copula(awkward(0))
    for a, b in (0, 1), (0, 2), (1, 3):
        units = Unit.single(a, (b,)), Unit.single(b, (a,)), Unit((a, b), ((), ()), ((a, b),))
        assert np.ptp([found.gain(unit) for unit in units]) < 0.01


def test_the_gain_ignores_increasing_maps_of_the_columns():
    data, unit = awkward(1), Unit.single(2, (0, 1))
    assert copula(data).gain(unit) == pytest.approx(copula(data.assign(a=np.exp(data.a))).gain(unit))


@pytest.mark.parametrize("correlation", [0.0, 0.3, 0.8])
def test_a_gaussian_pair_gains_its_mutual_information_less_a_few_nats(correlation):
    values = np.random.default_rng(0).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 2000)
    best = -1000 * np.log1p(-(np.corrcoef(values.T)[0, 1] ** 2))
    assert best * 0.99 - 6 < copula(values).gain(Unit.single(1, (0,))) < best


def test_conditional_fitting_finds_the_maximum_that_an_optimiser_does():
    rng = np.random.default_rng(0)
    covariance = np.cov(rng.normal(size=(4, 4)) @ rng.normal(size=(4, 200)))

    def deviance(point):  # 0 -> 2, 1 -> 3 and 2 <-> 3
        errors = np.array([[-point[0], 0, 1, 0], [0, -point[1], 0, 1]])
        return np.linalg.slogdet(errors @ covariance @ errors.T)[1]

    found = district_log_determinant(covariance, {2: [0], 3: [1]}, {2: [3], 3: [2]})
    assert found == pytest.approx(minimize(deviance, [0, 0]).fun, abs=1e-4)
