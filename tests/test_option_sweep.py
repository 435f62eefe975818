"""Every pair of option values that docs/limits.md allows runs through the queries, in a seeded covering sweep."""

from itertools import combinations

import numpy as np
import pytest

import bayescausal as bc
from bayescausal.inference import engine
from bayescausal.queries import draws

OPTIONS = {
    "structure": ["x -> y", "x -> y; x <-> y", "x -> y -> x"],
    "mechanisms": ["auto", "linear", "curved", "location-scale", "post-nonlinear", "interaction"],
    "noise": ["auto", "mixture", "gaussian", "laplace", "student-t", "generalised-gaussian"],
    "outcome": ["y", "binary", "count", "grade", "colour", "spent"],
    "hidden": ["auto", 1, 2, "mixed"],
    "lags": [0, 1],
    "groups": [None, "site"],
    "interventions": [None, "set"],
    "gaps": [False, True],
    "own": [False, True],  # knowledge and priors
}


def is_allowed(case):
    if case["mechanisms"] == "post-nonlinear" and case["noise"] not in ("auto", "mixture", "gaussian"):
        return False
    if "<->" in case["structure"]:
        too_wide = case["hidden"] == "mixed" and case["outcome"] == "colour"
        return case["mechanisms"] in ("auto", "linear", "curved") and not too_wide
    return case["structure"] == "x -> y" or (case["mechanisms"] in ("auto", "linear") and case["outcome"] == "y")


def covering_cases():
    rng = np.random.default_rng(0)
    drawn = [{name: values[rng.integers(len(values))] for name, values in OPTIONS.items()} for _ in range(6000)]
    pairs = [(case, set(combinations(case.items(), 2))) for case in filter(is_allowed, drawn)]
    left = set().union(*(own for _, own in pairs))
    while left:
        case, own = max(pairs, key=lambda each: len(each[1] & left))
        left -= own
        yield case


@pytest.mark.parametrize("case", list(covering_cases()), ids=lambda case: " ".join(map(str, case.values())))
def test_the_options_combine(every_kind, case, monkeypatch):
    monkeypatch.setattr(draws, "DRAWS", 10)
    monkeypatch.setattr(engine, "worth_sampling", lambda *_: [])  # the samplers see only a target, and are slow
    data = every_kind.assign(
        y=every_kind[case["outcome"]], x=every_kind.x.mask(case["gaps"] & (every_kind.index % 15 == 7))
    )
    data["set"] = data["set"].where(
        (data["set"] == "x") & data.x.notna() | (case["outcome"] == "y") & (data["set"] == "~y"), ""
    )
    options = {name: case[name] for name in ("mechanisms", "noise", "hidden", "groups", "interventions")}
    if case["own"]:
        options |= {"knowledge": bc.Knowledge(required=["x -> y"]), "priors": {"edges": {("w", "x"): (0.0, 2.0)}}}
    graph = f"{case['structure']}; w -> x, y" + "; x[-1] -> y" * case["lags"]
    posterior = bc.fit(data[:40], graph, cycles=True, **options)
    assert np.isfinite(posterior.ranking.log_marginal_likelihood[0]) and posterior.verdict
    after = posterior.do({"x": 11.0}, draws=20)
    assert (after.x == 11).all() and after.y.notnull().all()
    assert posterior.model().observed_RVs
