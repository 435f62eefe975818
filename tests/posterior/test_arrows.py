"""What each arrow rests on, in worlds where only one thing can tell."""

import numpy as np
import pandas as pd

import bayescausal as bc

GAUSSIAN = {"mechanisms": "linear", "noise": "gaussian", "confounders": False}


def reasons(posterior):
    likely = posterior.arrows.query("probability > 0.75")
    return {f"{row.cause} -> {row.effect}": row.rests_on for row in likely.itertuples()}


def test_a_collider_orients_its_arrows_and_those_below():
    data = bc.simulate("a -> c; b -> c; c -> d", 2000, coefficients=0.8, noise="gaussian")
    posterior = bc.discover(data, **GAUSSIAN)
    assert reasons(posterior) == dict.fromkeys(["a -> c", "b -> c", "c -> d"], "collider")
    assert "The directions rest on colliders" in " ".join(posterior.finding)


def test_knowledge_passes_down_a_chain_and_shapes_tell_the_rest(tmp_path):
    data = bc.simulate("a -> b -> c; x -> y", 600, coefficients=0.8, noise="exponential")
    knowledge = bc.Knowledge(forbidden=[("b", "a")])
    posterior = bc.discover(data, knowledge=knowledge, mechanisms="linear", confounders=False)
    assert reasons(posterior) == {"a -> b": "knowledge", "b -> c": "knowledge", "x -> y": "shape"}
    assert "on the shapes of errors and curves for x -> y" in " ".join(posterior.finding)
    bc.report(posterior, tmp_path / "report.html")
    assert "What each direction rests on" in (tmp_path / "report.html").read_text(encoding="utf-8")


def two_sites():
    rng = np.random.default_rng(0)
    second = np.arange(600) >= 300
    x = rng.normal(size=600) * (1 + second) + 2 * second
    return pd.DataFrame({"x": x, "y": x + rng.normal(size=600), "site": np.where(second, "x", "")})


def test_an_experiment():
    assert reasons(bc.discover(two_sites(), interventions="site", **GAUSSIAN)) == {"x -> y": "experiment"}


def test_a_change_between_groups():
    data = two_sites().replace({"site": {"": "north", "x": "south"}})
    assert reasons(bc.discover(data, groups="site", **GAUSSIAN)) == {"x -> y": "groups"}


def test_a_list_without_the_reverse_arrow_is_knowledge():
    assert reasons(bc.compare(two_sites()[["x", "y"]], ["x -> y", "x; y"])) == {"x -> y": "knowledge"}
