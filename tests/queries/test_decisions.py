"""What to ask, try and do, and why, against known truths."""

import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayescausal as bc
from bayescausal.inference import engine
from bayescausal.options import Options

GAUSSIAN = {"mechanisms": "linear", "noise": "gaussian"}


def rows(seed, count=800):
    a, b, c, y, other = np.random.default_rng(seed).normal(size=(5, count))
    b = b + 0.8 * a
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": y + 0.7 * b - 1.5 * c, "other": other})


@pytest.fixture(scope="module")
def fitted():
    return bc.fit(rows(0), "a -> b; c; b, c -> y; other", **GAUSSIAN)


@pytest.fixture(scope="module")
def star():
    """Gaussian, so that any of the five could be the root."""
    data = bc.simulate("hub -> a, b, c, d; apart", 1000, coefficients=0.8, noise="gaussian")
    return bc.discover(data, confounders=False, **GAUSSIAN)


def test_a_questions_gain_is_the_doubt_that_its_answer_removes():
    posterior = bc.compare(rows(1)[["a", "b"]], ["a -> b", "b -> a"], **GAUSSIAN)
    (question,) = posterior.next_questions().itertuples()
    assert (question.gain, question.probability_first) == pytest.approx((1, 0.5), abs=0.01)
    settled = posterior.update(bc.Knowledge(before=[("b", "a")]))
    assert settled.edge_probabilities.sel(cause="b", effect="a") == 1 and settled.next_questions().empty


def test_the_best_questions_are_about_linked_variables(star, fitted):
    questions = star.next_questions()
    assert "apart" not in questions[["first", "second"]].head(4).to_numpy() and questions.gain.is_monotonic_decreasing
    assert fitted.next_questions().empty


def test_an_update_is_the_search_with_that_knowledge_and_repeats_no_evidence(star, tmp_path, monkeypatch):
    star.save(tmp_path / "star.nc")
    said, computed, approximate = bc.Knowledge(before="a -> hub"), set(), engine.approximate
    expected = bc.discover(star.table.frame(), knowledge=said, confounders=False, **GAUSSIAN).edge_probabilities
    monkeypatch.setattr(
        engine,
        "approximate",
        lambda *given: computed.add(given[1] if given[3] is None else None) or approximate(*given),
    )
    for posterior in (star, bc.load(tmp_path / "star.nc")):
        updated = posterior.update(said)
        assert np.abs(updated.edge_probabilities - expected).max() < 0.05 and updated.knowledge == said
        assert updated.edge_probabilities.sel(cause="hub", effect="b") > 0.95
    assert computed.isdisjoint(star.weighing.units)


def test_time_order_is_transitive_and_survives_a_file(tmp_path):
    known = bc.Knowledge(before=[("a", "b")], tiers=[["b"], ['c "q"']]) & bc.Knowledge(tiers=[['c "q"'], ["é"]])
    assert "forbidden path" in known.violation(bc.Graph("é -> a"))
    assert known.among(["a", "é"]).before == (("a", "é"),)
    known.write(tmp_path / "known.toml")
    assert bc.Knowledge.read(tmp_path / "known.toml") == known
    with pytest.raises(bc.GraphError, match="back to itself"):
        known & bc.Knowledge(before=[("é", "a")])


def test_the_hub_is_the_variable_to_randomise(star):
    found = star.next_experiments()
    assert (found.index[0], found.index[-1]) == ("hub", "apart") and found.rows["hub"] <= 100
    assert found.information["hub"] > 2 and found.gain["apart"] < 0.2
    assert [found.low_dose["hub"], found.high_dose["hub"]] == pytest.approx(
        star.table.frame().hub.quantile([0.1, 0.9]), abs=0.02
    )
    assert star.next_experiments(("a", "b"), can_change=["a", "c"]).index.tolist() == ["a", "c"]


def test_an_experiment_on_a_known_graph_teaches_what_its_rows_add(fitted):
    found = fitted.next_experiments(("c", "y"), rows=500)
    new = 500 * 1.28**2 / (1 + 0.7**2 * 1.64)  # the precision of a difference in means, beside the 800 rows' own
    assert found.index[0] == "c" and found.gain["c"] > 0.8 * new / (new + 800) and found.gain["other"] < 0.05
    assert not fitted.next_experiments().information.any()


def test_actions_are_compared_on_the_outcomes_scale(fitted):
    found = fitted.best_actions("y")
    assert found.index.tolist() == ["c", "b", "a", "other"]
    assert found.change.tolist() == pytest.approx(1.28 * np.array([1.5, 0.7 * 1.28, 0.56, 0]), abs=0.2)
    assert found.probability_best.tolist() == [1, 0, 0, 0] and not found.probability_of_harm.any()
    done = fitted.do({"c": found.set_to["c"]}).y.mean() - fitted.table.frame().y.mean()
    assert found.change["c"] == pytest.approx(float(done), abs=0.02) and found.set_to["other"] is None


def test_actions_keep_to_what_is_feasible(fitted):
    found = fitted.best_actions("y", can_change={"c": (-9, -1), "b": [-0.5, 0], "a": (0, None)}, better="lower")
    assert found.set_to[["b", "c"]].tolist() == [-0.5, -1] and found.index[0] == "b"
    assert found.probability_of_harm["c"] == 1


def test_an_open_direction_leaves_doubt_about_the_best_action(star):
    found = star.best_actions("hub", can_change=["a", "b"])
    assert (found.probability_best > 0.1).all() and found.probability_best.sum() < 0.7 and (found.low <= 0).all()


def test_a_rows_shares_are_its_errors_times_their_effects(fitted):
    odd = pd.DataFrame(
        {"a": [0, 3], "b": [5, 2.4], "c": [0, 1], "y": [3.5, 0.18], "other": [9, 0]}, ["first", "second"]
    )
    shares = fitted.explain(odd, "y")
    assert shares.dims == ("draw", "row", "cause") and shares.row.values.tolist() == ["first", "second"]
    assert shares.mean("draw").values == pytest.approx(np.array([[0, 3.5, 0, 0, 0], [1.68, 0, -1.5, 0, 0]]), abs=0.25)
    assert 0.05 < shares.sel(row="first", cause="b").std() < 0.3 and not shares.sel(cause="other").any()


@pytest.fixture(scope="module")
def tangled(every_kind):
    data = every_kind.assign(w=every_kind.w.mask(every_kind.index % 9 == 0))
    graph = "colour -> x -> binary, count -> y; w -> y; w <-> spent; spent -> y"
    return bc.fit(data, graph, groups="site", noise="gaussian", mechanisms=["linear", "curved"])


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.integers(0, 85), st.sampled_from(["y", "count", "binary"]))
def test_shares_add_up_whatever_the_types(tangled, start, outcome):
    frame = tangled.table.frame()
    shares = tangled.explain(frame[start : start + 3], outcome, draws=30)
    excess = frame[outcome][start : start + 3] - frame[outcome].mean()
    assert np.allclose(shares.sum("cause"), excess, atol=1e-6)


def test_shares_go_round_a_loop():
    z, w, a, b = np.random.default_rng(2).normal(size=(4, 1500))
    a, b = np.linalg.solve([[1, -0.5], [-0.6, 1]], [z + a, w + b])
    posterior = bc.fit(
        pd.DataFrame({"z": z, "w": w, "a": a, "b": b}), "z -> a -> b -> a; w -> b", cycles=True, **GAUSSIAN
    )
    shares = posterior.explain({"z": 0, "w": 0, "a": 5 / 0.7, "b": 3 / 0.7}, "b").mean("draw")[0]
    assert shares.sel(cause=["z", "w", "a", "b"]).values == pytest.approx([0, 0, 3 / 0.7, 0], abs=0.4)


def test_a_change_is_put_down_to_the_mechanisms_that_moved(fitted):
    later, earlier = rows(3, 400), fitted.table.frame()
    later = later.assign(b=later.b + 1, y=later.y + 0.7 - 0.4)
    shares = fitted.explain_change(later, "y")
    assert shares.dims == ("draw", "cause") and shares.mean("draw").values == pytest.approx(
        [0, 0.7, 0, -0.4, 0], abs=0.2
    )
    total = shares.sum("cause")
    assert float(total.mean()) == pytest.approx(later.y.mean() - earlier.y.mean(), abs=1e-6)
    assert float(total.std()) == pytest.approx(np.hypot(later.y.sem(), earlier.y.sem()), rel=0.12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.update("a -> b"), "a -> b"),
        (lambda p: p.update([("a", "b")]), "not knowledge"),
        (lambda p: p.update(bc.Knowledge(before="a -> z")), "Unknown variable 'z'"),
        (lambda p: p.next_experiments("y"), "a cause and an outcome"),
        (lambda p: p.next_experiments(rows=0), "rows=0"),
        (lambda p: p.best_actions("y", better="up"), "higher"),
        (lambda p: p.best_actions("y", can_change="y"), "not the outcome"),
        (lambda p: p.best_actions("y", can_change={"a": [50]}), "within that"),
        (lambda p: p.best_actions("y", can_change={"a": (50, 60)}), "within that"),
        (lambda p: p.explain({"a": 1}, "y"), "needs its value of 'y'"),
        (lambda p: p.explain_change(pd.DataFrame(), "y"), "no rows"),
    ],
)
def test_bad_requests_are_refused(fitted, call, message):
    with pytest.raises(bc.InputError, match=message):
        call(fitted)


def test_help_lists_every_keyword():
    for verb in (bc.fit, bc.compare, bc.direction, bc.discover):
        assert Options.__annotations__.keys() <= inspect.signature(verb).parameters.keys()
        assert all(f"Example: {name}=" in verb.__doc__ for name in Options.__annotations__)
