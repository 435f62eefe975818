import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescausal as bc
from bayescausal.inference import executors

LINEAR = {"mechanisms": "linear"}
PLAIN = {**LINEAR, "confounders": False}


@pytest.fixture(scope="module")
def chain():
    return bc.simulate("x -> y -> z", 200, coefficients=1, noise="uniform")


def by_name(posterior, column="probability"):
    return posterior.ranking.set_index("name")[column].to_dict()


def test_direction_weighs_six_structures_and_names_the_cause(chain):
    posterior = bc.direction(chain[["y", "x"]])
    assert len(posterior.ranking) == 6
    assert posterior.ranking.probability.sum() == pytest.approx(1)
    assert posterior.edge_probabilities.sel(cause="x", effect="y") > 0.9
    assert str(posterior).startswith("The data say that x causes y")


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_data_cannot_tell(seed):
    posterior = bc.direction(bc.simulate("x -> y", 200, coefficients=0.8, noise="gaussian", seed=seed))
    assert posterior.edge_probabilities.max() < 0.75
    assert "cannot tell" in posterior.finding[0]


def test_a_hidden_cause_is_found():
    data = bc.simulate("x <-> y", 300, coefficients={"x <-> y": (2, 2)}, noise="mixture")
    posterior = bc.direction(data, **LINEAR)
    assert posterior.confounder_probabilities.sel(cause="y", effect="x") > 0.9
    assert "Something unseen probably causes both" in " ".join(posterior.finding)


def test_units_move_the_evidence_by_the_jacobian_and_nothing_else(chain):
    first = bc.direction(chain, "x", "y", **LINEAR)
    second = bc.direction(chain * [1e6, 1e-3, 1] + [5e6, 1, 0], "x", "y", **LINEAR)
    assert by_name(second) == pytest.approx(by_name(first), abs=0.02)
    evidence = [by_name(each, "log_marginal_likelihood")["x -> y"] for each in (first, second)]
    assert evidence[0] - evidence[1] == pytest.approx(len(chain) * np.log(1e3), abs=0.05)


@pytest.mark.parametrize("verb", [bc.direction, bc.discover])
def test_column_order_changes_nothing(verb):
    data = bc.simulate("x -> y -> z", 100, coefficients=0.6, noise="laplace").iloc[:, : 2 + (verb is bc.discover)]
    first, second = (verb(each, **LINEAR) for each in (data, data.iloc[:, ::-1]))
    assert abs(first.edge_probabilities - second.edge_probabilities).max() < 0.01
    assert abs(first.confounder_probabilities - second.confounder_probabilities).max() < 0.01


def test_the_number_of_cores_changes_nothing(chain, monkeypatch):
    results = []
    for cores in (1, 3):
        monkeypatch.setattr(executors, "_local_cores", lambda cores=cores: cores)
        posterior = bc.discover(chain.head(100), **LINEAR)
        results.append((posterior.ranking, posterior.effect("x", "z").draws))
    pd.testing.assert_frame_equal(results[0][0], results[1][0], check_exact=True)
    np.testing.assert_array_equal(results[0][1], results[1][1])


def test_arrays_and_files_are_data_too(chain, tmp_path):
    chain.to_csv(tmp_path / "chain.csv", index=False)
    expected = bc.discover(chain, **PLAIN).edge_probabilities.values
    array, file = bc.discover(chain.to_numpy(), **PLAIN), bc.discover(tmp_path / "chain.csv", **PLAIN)
    assert array.variables == ("x0", "x1", "x2")
    assert file.call.source == "chain.csv"
    assert array.edge_probabilities.values == pytest.approx(expected, abs=0.02)
    assert file.edge_probabilities.values == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "names", [("a -> b", 'it\'s "so"; #1', "€/kg <b>"), ("row", "chain", "draw"), ("cause", "effect", 3)]
)
def test_awkward_names_survive(chain, names):
    posterior = bc.discover(chain.set_axis(names, axis=1), **PLAIN)
    first, second, third = map(str, names)
    assert posterior.graph().edges == {(first, second), (second, third)}
    assert bc.Graph(posterior.ranking.graph[0]) == posterior.graph() == posterior.consensus()
    assert len(posterior.to_datatree()["observed_data"].data_vars) == 3
    assert posterior.effect(first, third).mean == pytest.approx(1, abs=0.25)
    assert "€/kg <b>" not in posterior._repr_html_()


def test_evidence_is_that_of_the_ranking_and_repeats(chain):
    evidence = bc.evidence(chain, "x -> y -> z", **LINEAR)
    ranked = bc.fit(chain, "x -> y -> z", **LINEAR).ranking.iloc[0]
    assert 0 < evidence.standard_error < 0.2
    assert evidence.log_marginal_likelihood == pytest.approx(ranked.log_marginal_likelihood, abs=0.6)
    assert (
        bc.evidence(chain, "x -> y -> z", **LINEAR) == evidence != bc.evidence(chain, "x -> y -> z", seed=1, **LINEAR)
    )


def test_candidates_are_scored_on_the_same_columns_and_count_once(chain):
    posterior = bc.compare(chain, {"short": "x -> y", "long": "x -> y -> z", "again": "z <- y <- x"}, **LINEAR)
    assert posterior.ranking.name.tolist() == ["long = again", "short"]
    assert posterior.graph("short") == bc.Graph("x -> y; z")
    assert "'long = again'" in posterior.finding[0]
    assert "(" not in " ".join(bc.compare(chain, ["x -> y -> z", "z -> y -> x"], **LINEAR).finding)


def test_a_ready_made_set_takes_your_names(chain):
    posterior = bc.compare(chain, "mediation", variables={"m": "y", "y": "z"}, **LINEAR)
    assert posterior.ranking.name[0] == "full mediation"


def test_proposals_are_candidates(chain):
    pytest.importorskip("causallearn")
    posterior = bc.compare(chain, bc.propose(chain, ["pc"]), **LINEAR)
    assert len(posterior.ranking) == 3
    assert posterior.graph() == bc.Graph("x -> y -> z")


def normal_model(values, improper=False):
    import pymc as pm

    with pm.Model() as model:
        mean = pm.Flat("mean") if improper else pm.Normal("mean", 0, 2)
        pm.Normal("cells", mean, 1, observed=values)
    return model


def test_an_own_model_gets_its_closed_form_evidence():
    data = pd.DataFrame(np.random.default_rng(0).normal(1, 1, (20, 2)), columns=["x", "y"])
    cells = data.to_numpy().ravel()
    exact = stats.multivariate_normal(cov=np.eye(40) + 4).logpdf(cells)
    posterior = bc.compare(data, {"mine": normal_model(cells), "edge": "x -> y"}, **LINEAR)
    evidence, chances = by_name(posterior, "log_marginal_likelihood"), by_name(posterior)
    assert evidence["mine"] == pytest.approx(exact, abs=0.15)
    assert np.log(chances["mine"] / chances["edge"]) == pytest.approx(evidence["mine"] - evidence["edge"])
    assert "without your own models" in " ".join(posterior.finding)


@pytest.mark.filterwarnings("ignore:Numba will use object mode")
def test_an_own_model_must_explain_the_same_data_with_proper_priors(chain):
    cells = chain[["x", "y"]].to_numpy()
    for model, words in [
        (normal_model(cells[:, 1]), "model every column"),
        (normal_model(cells / [1, 2]), "of 'y'.*rescale"),
        (normal_model(cells, improper=True), "proper prior"),
    ]:
        with pytest.raises(bc.InputError, match=words):
            bc.compare(chain, [model, "x -> y"], **LINEAR)


def test_knowledge_is_obeyed_against_the_data(chain):
    options = {"knowledge": bc.Knowledge(tiers=["z", "y", "x"]), **LINEAR}
    for posterior in (
        bc.direction(chain, "x", "y", **options),
        bc.compare(chain, ["x -> y", "y -> x"], **options),
        bc.discover(chain, **options),
        bc.discover(chain, exclude="z", **options),
    ):
        assert posterior.edge_probabilities.sel(cause="x", effect="y") == 0
        assert ("x", "y") not in posterior.consensus().edges


@pytest.mark.parametrize("verb", [bc.fit, bc.model, bc.evidence])
def test_one_graph_must_obey_the_knowledge(chain, verb):
    with pytest.raises(bc.GraphError, match="x -> y is a forbidden edge"):
        verb(chain, "x -> y", knowledge=bc.Knowledge(forbidden="x -> y"))


def test_a_required_chain_through_a_column_left_out_still_binds(chain):
    options = {"knowledge": bc.Knowledge(required="z -> y -> x", forbidden="z -> x"), **PLAIN}
    for posterior in (bc.direction(chain, "x", "z", **options), bc.discover(chain, exclude="y", **options)):
        assert posterior.edge_probabilities.sel(cause="z", effect="x") == pytest.approx(1)


def test_prior_edge_probabilities_are_those_stated(chain):
    knowledge = bc.Knowledge(edge_probabilities={"x -> y": 0.2, "y -> x": 0.7})
    posterior = bc.direction(chain, "x", "y", knowledge=knowledge, **PLAIN)
    ranking = posterior.ranking.set_index("name")
    prior = ranking.probability * np.exp(-posterior.weighing.tempering.power * ranking.log_bayes_factor)
    assert (prior / prior.sum()).to_dict() == pytest.approx({"x -> y": 0.2, "y -> x": 0.7, "no link": 0.1}, abs=1e-3)


def test_a_randomised_treatment_has_no_causes(chain):
    for verb in (bc.direction, bc.discover):
        posterior = verb(chain[["x", "y"]].assign(set="x"), interventions="set", **LINEAR)
        assert posterior.edge_probabilities.values.round(2).tolist() == [[0, 1], [0, 0]]
        assert posterior.confounder_probabilities.max() == 0


def test_experiments_orient_gaussian_data():
    rng = np.random.default_rng(0)
    x, was_set = rng.normal(size=200), np.arange(200) >= 100
    y = np.where(was_set, 1.4 * rng.normal(size=200), x + rng.normal(size=200))
    data = pd.DataFrame({"x": x, "y": y, "set": np.where(was_set, "y", "")})
    assert by_name(bc.direction(data, interventions="set", noise="gaussian", **PLAIN))["x -> y"] > 0.95


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mechanism": "linear"}, "Did you mean 'mechanisms'"),
        ({"mechanisms": "lin"}, "Did you mean 'linear'"),
        ({"mechanisms": 3}, "a list of names"),
        ({"noise": "gauss"}, "Did you mean 'gaussian'"),
        ({"hidden": 0}, "from 1 to"),
        ({"seed": None}, "whole number"),
        ({"seed": -1}, "whole number"),
        ({"lags": "2"}, "whole number"),
        ({"cycles": "no"}, "True or False"),
        ({"confounders": "no"}, "True or False"),
        ({"cache": True}, "path of a folder"),
        ({"executor": 4}, "Dask client"),
        ({"priors": {"slop": 1}}, "Did you mean 'slope'"),
        ({"groups": "site"}, "Unknown column 'site'"),
        ({"knowledge": {"required": "x -> y"}}, r"bc\.Knowledge"),
        ({"knowledge": bc.Knowledge(sinks="Y")}, "Did you mean 'y'"),
        ({"knowledge": bc.Knowledge(edge_probabilities={"x -> y": 0.7, "y -> x": 0.6})}, "Lower one"),
    ],
)
@pytest.mark.parametrize("verb", [bc.direction, bc.discover])
def test_a_bad_keyword_names_the_remedy(chain, verb, options, words):
    with pytest.raises(bc.InputError, match=words):
        verb(chain[["x", "y"]], **options)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda data: bc.direction(data), "Name the two"),
        (lambda data: bc.direction(data, "x", "x"), "two different columns"),
        (lambda data: bc.discover(data, columns="x"), "needs two columns"),
        (lambda data: bc.fit(data, ""), "names no variable"),
        (lambda data: bc.fit(data, "x -> Y"), "Did you mean 'y'"),
        (lambda data: bc.fit(data, "x -> y -> x"), "cycles=True"),
        (lambda data: bc.fit(data, "x -> y -> x; x <-> z", cycles=True), "do not combine"),
        (lambda data: bc.fit(data, "x -> y", lags=1), "which lagged edges"),
        (lambda data: bc.compare(data, "x -> y"), "use fit"),
        (lambda data: bc.compare(data, data.corr()), "use fit"),
        (lambda data: bc.compare(data, []), "at least one"),
        (lambda data: bc.compare(data, ["x -> y"] * 10_001), "Use discover"),
        (lambda data: bc.compare(data, "mediaton"), "Did you mean 'mediation'"),
        (lambda data: bc.compare(data, ["x -> y"], variables={"q": "z"}), "Unknown variable 'q'"),
        (lambda data: bc.compare(data, ["x -> y"], variables=["x"]), "Give a dict"),
    ],
)
def test_a_bad_call_names_the_remedy(chain, call, words):
    with pytest.raises(bc.InputError, match=words):
        call(chain)


def test_none_stands_for_the_default(chain):
    unset = dict.fromkeys(["mechanisms", "noise", "hidden", "lags", "cycles", "knowledge", "cache"])
    assert bc.fit(chain, "x -> y", **unset).ranking.equals(bc.fit(chain, "x -> y").ranking)


def test_progress_goes_to_standard_error_only_when_asked(chain, capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    bc.fit(chain, "x -> y", progress=False)
    assert capsys.readouterr() == ("", "")
    bc.fit(chain, "x -> y", progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "Weighing" in err


def test_knowledge_may_name_a_column_that_the_frame_lacks(chain):
    knowledge, data = bc.Knowledge(required="z -> y -> x", sinks="height"), chain.drop(columns="y")
    for posterior in (
        bc.direction(data, knowledge=knowledge, **PLAIN),
        bc.discover(data, knowledge=knowledge, **PLAIN),
    ):
        assert posterior.edge_probabilities.sel(cause="z", effect="x") == pytest.approx(1)
        assert any("lack" in note and "'y'" in note for note in posterior.notes)
    assert list(bc.propose(data, "ges", knowledge=knowledge).values()) == [bc.Graph("z -> x")]


def test_a_misspelt_name_in_the_knowledge_is_refused(chain):
    data = chain.set_axis(["weight", "wave1", "smoking"], axis=1)
    for name in ("smokng", "Smoking"):
        with pytest.raises(bc.GraphError, match="Did you mean 'smoking'"):
            bc.discover(data, knowledge=bc.Knowledge(tiers=["weight", name]))
    with pytest.raises(bc.GraphError, match="names only 'a', 'b'"):
        bc.discover(data, knowledge=bc.Knowledge(required="a -> b"))
    assert "lack" in bc.propose(data, "ges", knowledge=bc.Knowledge(tiers=["height", "wave2", "smoking"])).notes[0]


def test_an_error_names_the_column_that_was_set_aside(chain):
    data = chain[["x"]].assign(id=range(len(chain)))
    posterior = bc.discover(data.assign(y=chain.y), noise="gaussian", **PLAIN)
    for call in (
        bc.direction,
        bc.discover,
        lambda data: bc.propose(data, "ges"),
        lambda _: posterior.effect("id", "x"),
    ):
        with pytest.raises(bc.DataError, match=r"Set aside 'id' \(an ID.*give it a type"):
            call(data)


def test_counterfactuals_take_the_tables_own_rows_with_lags_and_groups(chain):
    data = chain.assign(site=np.repeat(["north", "south"], 100))
    posterior = bc.fit(data, "x -> y; y[-1] -> y", groups="site", noise="gaussian", **LINEAR)
    rows = posterior.table.frame().iloc[[0, -1]]
    moved = posterior.counterfactual(rows, {"x": bc.Shift(1)}).y.mean("draw")
    np.testing.assert_allclose(moved, rows.y + 1, atol=0.25)
