"""A needless edge or hidden cause costs a few nats, whatever the columns' shapes, and never wins."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescausal as bc
from bayescausal.data.prepare import prepare
from bayescausal.graphs.units import Unit
from bayescausal.inference.models import Models
from bayescausal.inference.score import Effort
from bayescausal.inference.scorer import Scorer
from bayescausal.priors.settings import Settings

ROWS = 400
X, Y, EDGE = Unit.single(0), Unit.single(1), Unit.single(1, (0,))
HIDDEN, BOTH = Unit((0, 1), ((), ()), ((0, 1),)), Unit((0, 1), ((), (0,)), ((0, 1),))
RECORDS = {
    "plain": lambda v: v,
    "skewed": lambda v: np.exp(1.2 * v),
    "bounded": lambda v: (100 / (1 + np.exp(-2 * v))).round(1),
    "heaped": lambda v: np.where(np.arange(len(v)) % 2, 5 * np.round(2 * v), np.round(10 * v)),
    "capped": lambda v: np.minimum(v, 0.6),
    "levels": lambda v: np.digitize(v, [-1.2, -0.4, 0.1, 1]),
    "zeros": lambda v: np.random.default_rng(1).poisson(np.exp(1 + 0.3 * v)) * (np.arange(len(v)) * 0.618 % 1 < 0.6),
}
each_record = pytest.mark.parametrize("record", RECORDS)


def evidences(x, y, units):
    scorer = Scorer(Models(prepare(pd.DataFrame({"x": x, "y": y})), Settings()))
    return [score.log_evidence for score in scorer.score(units, Effort.LAPLACE)]


def sources():
    rng = np.random.default_rng(0)
    return rng.uniform(-1.7, 1.7, ROWS), rng.laplace(0, 0.7, ROWS), rng.exponential(size=ROWS) - 1


@each_record
def test_between_unrelated_columns(record):
    first, second, _ = sources()
    x, y, edge, hidden = evidences(np.exp(first), RECORDS[record](second), [X, Y, EDGE, HIDDEN])
    assert -10 < edge - y < 1
    assert -10 < hidden - x - y < 1


@each_record
def test_a_hidden_cause_beside_a_true_edge(record):
    first, second, _ = sources()
    x, edge, both = evidences(np.exp(first), RECORDS[record](0.7 * (first + second)), [X, EDGE, BOTH])
    assert -10 < both - x - edge < 2


@pytest.mark.parametrize("record", ["plain", "skewed", "capped"])
def test_an_edge_beside_a_true_hidden_cause(record):
    first, second, shared = sources()
    hidden, both = evidences(np.exp(0.6 * (first + shared)), RECORDS[record](0.6 * (second + shared)), [HIDDEN, BOTH])
    assert -10 < both - hidden < 3


def test_the_savage_dickey_ratio_gives_an_edges_bayes_factor():
    first, second, _ = sources()
    data, options = (
        pd.DataFrame({"x": first, "y": 0.04 * first + second}),
        {"mechanisms": "linear", "noise": "student-t"},
    )
    linked, apart = (bc.evidence(data, graph, **options).log_marginal_likelihood for graph in ("x -> y", "x; y"))
    slopes = bc.fit(data, "x -> y", **options).to_datatree()["posterior"]["x -> y slope"].values.ravel()
    ratio = stats.norm(0, bc.Priors().slope).logpdf(0) - stats.gaussian_kde(slopes).logpdf(0)[0]
    assert linked - apart == pytest.approx(ratio, abs=0.35)


@pytest.mark.parametrize("record", ["skewed", "capped"])
def test_a_hidden_cause_is_not_ruled_out_by_how_its_effects_were_recorded(record):
    first, second, shared = sources()
    data = pd.DataFrame({"x": np.exp(0.6 * (first + shared)), "y": RECORDS[record](0.6 * (second + shared))})
    posterior = bc.direction(data)
    assert posterior.confounder_probabilities.max() > 0.3
    assert posterior.edge_probabilities.max() < 0.7


@pytest.mark.parametrize("record", ["plain", "skewed", "levels"])
def test_a_rankings_figure_is_the_evidence_within_its_error(record):
    first, second, _ = sources()
    data = pd.DataFrame({"x": first, "y": RECORDS[record](0.7 * (first + second))})[:200]
    for row in bc.direction(data, confounders=False).ranking.itertuples():
        exact = bc.evidence(data, bc.Graph(row.graph).on(["x", "y"]))
        tolerance = 3 * np.hypot(row.standard_error, exact.standard_error)
        assert row.log_marginal_likelihood == pytest.approx(exact.log_marginal_likelihood, abs=tolerance)
