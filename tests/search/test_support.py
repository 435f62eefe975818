"""Probabilities on columns as people record them, and caution that stays where it belongs."""

import numpy as np
import pandas as pd
import pytest

import bayescausal as bc
from bayescausal.data.prepare import prepare
from bayescausal.inference.models import Models
from bayescausal.priors.settings import Settings
from bayescausal.search.support import fineness

PLAIN = {"confounders": False}


def edge(posterior, cause, effect):
    return float(posterior.edge_probabilities.sel(cause=cause, effect=effect))


def link(posterior, first, second):
    return float(posterior.link_probabilities.sel(cause=first, effect=second))


@pytest.mark.parametrize("record", [lambda v: np.round(2 * np.exp(v)) * 2.5, lambda v: v > 0.3], ids=["heaped", "cut"])
def test_a_coarse_record_of_a_gaussian_pair_is_linked_with_no_direction(record, tmp_path):
    shared, x, y = np.random.default_rng(0).normal(size=(3, 800)) * 0.7
    posterior = bc.direction(pd.DataFrame({"x": record(shared + x), "y": np.exp(shared + y)}), "x", "y")
    assert link(posterior, "x", "y") > 0.99
    assert max(edge(posterior, "x", "y"), edge(posterior, "y", "x")) < 0.75
    assert "are linked" in posterior.finding[0]
    assert "cannot tell" in posterior.finding[0]
    bc.report(posterior, tmp_path / "report.html")
    assert "linked, direction open" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_drifting_columns_leave_an_edge_elsewhere_sure():
    data = bc.simulate("x -> y", 400, coefficients=0.8, noise="exponential")
    walks = np.random.default_rng(0).normal(size=(2, 400)).cumsum(1)
    posterior = bc.discover(data.assign(u=walks[0], v=walks[1]), **PLAIN)
    assert posterior.weighing.tempering.dependence < 0.2
    assert edge(posterior, "x", "y") > 0.95
    assert link(posterior, "u", "v") < 0.9


def test_gaps_invent_no_link():
    gappy, whole = [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"x": rng.laplace(size=400), "y": rng.uniform(size=400)})
        data.loc[rng.random(400) < 0.55, "y"] = np.nan
        gappy.append(link(bc.direction(data, **PLAIN), "x", "y"))
        whole.append(link(bc.direction(data.dropna(), **PLAIN), "x", "y"))
    assert np.mean(gappy) < np.mean(whole) + 0.1


def test_naming_the_forms_leaves_probabilities_in_proportion_to_the_evidence():
    data = bc.simulate("x -> y", 60, coefficients=0.5, noise="laplace")
    ranking = bc.compare(data, ["x -> y", "y -> x", "x; y"], mechanisms="linear").ranking
    np.testing.assert_allclose(ranking.probability / ranking.probability[0], np.exp(ranking.log_bayes_factor))


def test_sorting_by_a_total_that_the_table_lacks_costs_nothing():
    data = bc.simulate("x -> y; z", 300, coefficients=0.8, noise="exponential")
    posterior = bc.discover(data.iloc[np.argsort(data @ [1, 2, 1])].reset_index(drop=True), **PLAIN)
    assert posterior.weighing.tempering.dependence == 1
    assert edge(posterior, "x", "y") > 0.95


def test_a_collider_of_coarse_columns_does_not_rule_out_hidden_causes():
    a, b, error = np.random.default_rng(0).normal(size=(3, 800))
    posterior = bc.discover(pd.DataFrame({"a": a, "b": b, "c": a + b + error}).round())
    assert min(link(posterior, "a", "c"), link(posterior, "b", "c")) > 0.99
    assert 0.5 < edge(posterior, "a", "c") < 0.85
    assert edge(posterior, "c", "a") < 0.2


def test_a_heaped_count_is_trusted_less_than_a_true_one():
    counts = np.random.default_rng(0).negative_binomial(2, 0.15, (2, 500))
    heaped = np.where(np.arange(500) % 3, 5 * np.round(counts[1] / 5), counts[1])
    table = prepare(pd.DataFrame({"true": counts[0], "heaped": heaped}), types={"true": "count", "heaped": "count"})
    true, rounded = fineness(Models(table, Settings()))
    assert (true, rounded < 0.1) == (1, True)


def test_gaps_in_a_mediator_invite_no_way_round_it():
    data = bc.simulate("x -> m -> y -> z", 600, coefficients=0.8, noise="laplace")
    data.loc[np.random.default_rng(0).random(600) < 0.45, "m"] = np.nan
    posterior = bc.discover(data, **PLAIN)
    assert link(posterior, "x", "y") < 0.3
    assert min(link(posterior, "x", "m"), link(posterior, "m", "y"), edge(posterior, "y", "z")) > 0.9
