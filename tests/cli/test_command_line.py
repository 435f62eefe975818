"""The command gives the library's answers, and ends cleanly when things go wrong."""

import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayescausal as bc
from bayescausal.cli import main
from bayescausal.cli.job import Job
from bayescausal.cli.parser import parse, parsers
from bayescausal.options import Options

GRAPH = "z -> x -> m -> y; z -> y; x -> b"
QUICK = ["--mechanisms", "linear", "--noise", "gaussian"]
COMMAND = [sys.executable, "-m", "bayescausal"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    data = bc.simulate(GRAPH, 600, coefficients=1, noise="uniform", types={"x": "binary", "b": "binary"})
    data.assign(x=data.x.map({0: "no", 1: "yes"})).to_csv(folder / "data.csv", sep=";", decimal=",", index=False)
    bc.fit(folder / "data.csv", GRAPH, mechanisms="linear", noise="gaussian").save(folder / "fit.nc")
    return folder


@pytest.fixture
def run(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("COLUMNS", "80")

    def run(*words, code=0):
        try:
            ended = main(list(map(str, words)))
        except SystemExit as stop:
            ended = stop.code
        out, error = capsys.readouterr()
        assert ended == code, error
        if code:
            assert not out and "Traceback" not in error and "fault in bayescausal" not in error
            return error
        assert "--json" in words or max(map(len, out.splitlines())) <= 80
        return json.loads(out) if "--json" in words else out

    return run


def test_json_holds_the_librarys_ranking(run):
    answer = run("direction", "data.csv", "m", "--json", "y", "--no-confounders", "--seed", 4, "--mechanisms", "linear")
    posterior = bc.direction("data.csv", "m", "y", confounders=False, seed=4, mechanisms="linear")
    assert answer["ranking"] == posterior.ranking.round(4).to_dict("records")
    assert (answer["rows"], answer["types"]) == (600, {"m": "continuous", "y": "continuous"})


def test_the_example_needs_no_file(run):
    text = run("direction", "--example")
    assert text.startswith("The data say that rain causes moisture")
    assert "500 rows. Continuous: rain, moisture." in text


def test_candidates_come_as_text_names_files_and_sets(run, tmp_path):
    (tmp_path / "one.dot").write_text("digraph { z -> y; m }")
    (tmp_path / "set.txt").write_text("[mine]\nz -> m\n")
    pd.DataFrame([[0, 1], [0, 0]], ["y", "z"], ["y", "z"]).to_csv(tmp_path / "table.csv")
    words = ["m -> z", "named = y -> m", *(tmp_path / name for name in ("one.dot", "set.txt", "table.csv"))]
    graphs = {row["name"]: row["graph"] for row in run("compare", "data.csv", *words, *QUICK, "--json")["ranking"]}
    assert graphs == {
        "m -> z": "m -> z; y",
        "named": "y -> m; z",
        "one.dot": "z -> y; m",
        "mine": "z -> m; y",
        "table.csv": "y -> z; m",
    }
    assert "full mediation" in run("compare", "data.csv", "mediation", "--variables", "x=z", *QUICK)


def test_methods_stand_beside_the_best_of_discover(run, tmp_path):
    pytest.importorskip("causallearn")
    words = ["--propose", "pc", "--columns", "z,m,y", "--no-confounders", "--report", tmp_path / "out.md"]
    answer = run("compare", "data.csv", *words, *QUICK, "--json")
    methods = {row["method"]: row for row in answer["methods"]}
    assert methods["pc"]["answer"] == str(bc.propose("data.csv", "pc", columns=["z", "m", "y"]).outputs["pc"])
    evidences = {row["graph"]: row["log_marginal_likelihood"] for row in answer["ranking"]}
    assert [row["log_marginal_likelihood"] - evidences[row["graph"]] for row in methods.values()] == [0, 0]
    assert "Classical searches" in (tmp_path / "out.md").read_text()


def test_discover_obeys_knowledge_and_saves(run, tmp_path):
    (tmp_path / "known.toml").write_text('tiers = [["y"], ["m"]]')
    words = ["--columns", "m,y", "--knowledge", tmp_path / "known.toml", "--save", tmp_path / "out.nc", "--workers", 1]
    answer = run("discover", "data.csv", *words, "--no-confounders", *QUICK, "--json")
    assert [(edge["cause"], edge["effect"]) for edge in answer["edges"]] == [("y", "m")]
    assert run("report", tmp_path / "out.nc", "--json") == answer


def test_a_dask_scheduler_gives_the_same_answer(run):
    distributed = pytest.importorskip("distributed")
    words = ["fit", "data.csv", "z -> m -> y", *QUICK, "--json"]
    with distributed.LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        assert run(*words, "--scheduler", cluster.scheduler_address) == run(*words)


def test_every_keyword_has_a_flag():
    line = """fit f g --seed 1 --no-progress --mechanisms linear,curved --noise laplace --hidden 2 --priors slope=0.5
        --edge-prior a b 1 2 --parameter-prior p 0 3 --knowledge k --types "a,b=count",c=d=binary --interventions i
        --soft s --randomised r --groups g --lags 2 --time t --series s --cycles --cache c --workers 1
        --sheet s --missing a=1,2 --missing b= --reliability a=0.7 --clusters c --weights w --counts n --censored t=d"""
    with Job(parse(line.split())).options() as options:
        assert options.keys() == Options.__annotations__.keys()
    assert options["types"] == {"a,b": "count", "c=d": "binary"}
    assert options["priors"] == {"slope": 0.5, "edges": {("a", "b"): (1, 2)}, "parameters": {"p": (0, 3)}}
    assert options["interventions"] == {"column": "i", "soft": ["s"], "randomised": ["r"]}
    assert (options["hidden"], options["mechanisms"], options["progress"]) == (2, ["linear", "curved"], False)


def test_every_flag_is_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    flags = {flag for parser in parsers()[1].values() for flag in re.findall(r"--[a-z-]+", parser.format_help())}
    assert not flags - {*re.findall(r"--[a-z-]+", manual)}


@pytest.mark.parametrize(
    ("words", "keywords"),
    [
        ("--control yes --treated no", {"control": "yes", "treated": "no"}),
        ("--among z=..0.5,b=1", {"among": {"z": (None, 0.5), "b": 1}}),
        ("--kind natural-indirect --mediators m", {"kind": "natural indirect", "mediators": ["m"]}),
        ("--kind controlled-direct --holding m=-1", {"kind": "controlled direct", "holding": {"m": -1}}),
        ("--population data.csv", {"population": "data.csv"}),
    ],
)
def test_effects_are_the_librarys(run, words, keywords):
    answer = run("effect", "fit.nc", "x", "y", *words.split(), "--interval", 0.5, "--json")
    effect = bc.load("fit.nc").effect("x", "y", **keywords)
    assert (answer["mean"], *answer["interval"]) == (effect.mean, *effect.interval(0.5))


@pytest.mark.parametrize(
    ("words", "table", "where", "figure", "truth"),
    [
        ("m y --by-graph", "by_graph", "probability == 1", "mean", 1),
        ("m y --sensitivity", "sensitivity", "strength == 0", "mean", 1),
        ("m y --doses 0,2", "curve", "dose == 2", "mean", 2),
        ("--matrix", "effects", "cause == 'y' and effect == 'm'", "probability_of_zero", 1),
        ("--do x=yes", "distribution", "variable == 'm'", "mean", 1),
        ("--do x=no|yes --shift m=3", "distribution", "variable == 'm'", "mean", 3.5),
        ("--given x=no", "distribution", "variable == 'x' and level == 'no'", "probability", 1),
        ("--counterfactual rows.csv --do m=2", "counterfactuals", "row == 2 and variable == 'y'", "mean", 3),
        ("x m --propensity --adjust z", "estimates", "method == 'doubly robust'", "mean", 1),
        ("x b --necessity", "causation", "quantity == 'necessity'", "model", 0.32),
    ],
)
def test_other_questions_find_the_truth(run, words, table, where, figure, truth):
    Path("rows.csv").write_text("z,x,m,y,b\n0,no,0,0,0\n0,no,0,1,0\n")
    found = pd.DataFrame(run("effect", "fit.nc", *words.split(), "--json")[table])
    assert found.query(where)[figure].item() == pytest.approx(truth, abs=0.3)
    assert "-----" in run("effect", "fit.nc", *words.split())


def test_an_impulse_response_from_data(run, tmp_path):
    graph = "a[-1] -> a; a -> b"
    bc.simulate(graph, 400, coefficients=0.5).to_csv(tmp_path / "series.csv", index=False)
    words = ["--graph", graph, "--impulse-response", 2, "--shock", 4, "--json"]
    curve = run("effect", tmp_path / "series.csv", "a", "b", *words, *QUICK)["curve"]
    np.testing.assert_allclose([step["mean"] for step in curve], [2, 1, 0.5], atol=0.4)


def test_hidden_variables_and_reliabilities(run, tmp_path):
    graph, values = 'x -> ("=mood") -> a, b, y; x -> y', tmp_path / "values.csv"
    data = bc.simulate(graph, 300, coefficients=0.8)
    data.to_csv(table := tmp_path / "survey.csv", index=False)
    answer = run("fit", table, graph, *QUICK, "--reliability", "x=0.9+-0.02", "--hidden-values", values, "--json")
    posterior = bc.fit(table, graph, mechanisms="linear", noise="gaussian", reliability={"x": (0.9, 0.02)})
    slopes = {row["edge"]: row["slope"] for row in answer["slopes"]}
    assert slopes["=mood -> y"] == pytest.approx(posterior.effect("=mood", "y").mean, abs=0.01)
    written = pd.read_csv(values, index_col="data row")
    assert written["mean of =mood"].values == pytest.approx(posterior.hidden_values()["=mood"].mean("draw"), abs=1e-4)
    assert (written["low of x"] < written["high of x"]).all()
    assert "=mood" in run("effect", table, "--graph", graph, *QUICK, "--do", "x=1")
    assert "another kind of file" in run("fit", "data.csv", "m <-> y", "--hidden-values", table, code=1)


def test_identify_and_check(run):
    assert run("identify", "z -> x, y; x -> y", "x", "y", "--json")["adjustment"] == ["z"]
    assert "not identified" in run("identify", "x -> y; x <-> y", "x", "y")
    assert "does not fit" in run("check", "data.csv", "--graph", "m; y", *QUICK)


def test_names_are_never_markup_or_escapes(run, tmp_path):
    names = ["[bold]a[/bold]:smile:", "b\x1b[31m\u202e"]
    bc.simulate("a -> b", 50).set_axis(names, axis=1).to_parquet(tmp_path / "odd.parquet")
    words = ["direction", tmp_path / "odd.parquet", *QUICK, "--no-confounders"]
    for text in (run(*words), run(*words, "nope", names[0], code=1)):
        assert names[0] in text
        assert "\x1b" not in text and "\u202e" not in text
    assert list(run(*words, "--json")["types"]) == names


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("direction absent.csv", 1, "no readable file"),
        ("direction data.csv z", 2, "FILE [X Y]"),
        ("direction fit.nc", 1, "saved posterior"),
        ("dirction data.csv", 2, "invalid choice"),
        ("fit data.csv z->y->z", 1, "--cycles"),
        ("fit data.csv graph.txt", 1, "neither a file nor a graph"),
        ("compare data.csv", 1, "--propose"),
        ("compare data.csv mediaton", 1, "Did you mean 'mediation'"),
        ("compare data.csv a=z->y a=y->z", 1, "Two candidates"),
        ("discover data.csv --types z", 2, "NAME=VALUE"),
        ("discover data.csv --priors slope=wide", 1, "not a number"),
        ("discover data.csv --save data.csv", 1, "is an input"),
        ("discover absent.csv --save no/such.nc", 1, "no folder"),
        ("discover absent.csv --report out.pdf", 1, ".html"),
        ("effect data.csv x Y", 1, "Did you mean 'y'"),
        ("effect fit.nc", 2, "CAUSE"),
        ("effect fit.nc x y --matrix", 2, "leave out"),
        ("effect fit.nc x y --dose-response --kind total", 2, "--kind does not go with --dose-response"),
        ("effect fit.nc x y --seed 0", 1, "--seed has no effect"),
        ("effect fit.nc x y --among x=maybe", 1, "'maybe'"),
        ("report data.csv", 1, "not a saved posterior"),
    ],
)
def test_errors_name_the_cause(run, words, code, message):
    assert message in run(*words.split(), code=code)


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "fit", "--help"], capture_output=True)
    assert b"usage: bayescausal fit" in done.stdout
    assert b"argparse" in done.stderr and b"numpy" not in done.stderr


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "identify", "x -> y", "x", "y"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_interrupt_ends_the_work_and_writes_nothing(folder, tmp_path):
    words = [*COMMAND, "discover", folder / "data.csv", "--progress", "--save", tmp_path / "out.nc"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, env=os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}) as job:
        seen = b""
        while not re.search(rb"[1-9]\d*/\d", seen) and job.poll() is None:
            seen += job.stderr.read1()
        job.send_signal(signal.SIGINT)
        rest = job.stderr.read()
    assert job.returncode == 130
    assert rest.endswith(b"Interrupted.\n") and b"Traceback" not in rest
    assert not list(tmp_path.iterdir())


def test_choices_for_one_variable_and_pymc_priors(run):
    words = ["fit", "data.csv", "m -> y", "--noise", "y=laplace", "--mechanisms", "y=linear,y=curved", "--json"]
    [slope] = run(*words, "--edge-prior", "m", "y", "Uniform", "0,upper=0.2")["slopes"]
    assert 0.17 < slope["low"] < slope["high"] < 0.2
    assert "not both" in run(*words, "--noise", "mixture", code=1)
    assert "Did you mean 'Gamma'" in run(*words, "--edge-prior", "m", "y", "Gama", "1,1", code=1)


@pytest.fixture(scope="module")
def survey(folder):
    rng = np.random.default_rng(0)
    rank = rng.integers(3, size=200)
    data = pd.DataFrame({"medal": np.array(["tin", "a, b", ">=gold"])[rank], "pay": rank + rng.normal(size=200)})
    data["my score"] = np.r_[[9] * 8, rng.integers(1, 6, 192)]
    with pd.ExcelWriter(folder / "survey.xlsx") as book:
        data.rename(columns=str.upper).to_excel(book, sheet_name="Old", index=False)
        data.to_excel(book, sheet_name="New", index=False)
    (folder / "survey.toml").write_text('tiers = [["my score"], ["medal"], ["pay"]]')
    return ["survey.xlsx", "--sheet", "New", *QUICK]


def test_the_sheet_and_the_levels_reach_every_reading(run, survey):
    words = [*survey, "--levels", 'medal=>=gold,"a, b"', "--levels", "medal=tin", "--missing", "my score=9"]
    words += ["--knowledge", "survey.toml", "--exclude", "my score", "--no-confounders", "--json"]
    assert run("effect", *words, "medal", "pay")["mean"] < -0.5
    assert run("compare", *words, "--propose", "ges")["types"] == {"medal": "ordinal", "pay": "continuous"}
    assert "Leave one out" in run("discover", *words, "--types", "medal=count", code=1)
    assert "COLUMN=A,B" in run("discover", *survey, "--missing", "9", code=2)
    assert Job(parse(["discover", "t.csv", "--levels", '"a=b"=10,2.5'])).keywords["types"] == {"a=b": [10, 2.5]}


def test_a_remedy_can_be_pasted_as_flags(run, survey):
    words = ["fit", *survey, '"my score" -> pay']
    empty, keep = map(shlex.split, re.findall(r"--missing '.*?'", run(*words, code=1)))
    assert "Treated as missing: 9" in " ".join(run(*words, *empty, "--json")["notes"])
    assert not any("missing" in note for note in run(*words, *keep, "--json")["notes"])
    words = ["fit", *survey, "medal -> pay", "--types", "medal=ordinal"]
    levels = shlex.split(re.findall(r"--levels '.*?'", run(*words, code=1))[0])
    assert run(*words, *levels, "--json")["types"]["medal"] == "ordinal"


def test_scales_subgroups_shifts_and_joint_effects_are_the_librarys(run, tmp_path):
    posterior, asked = bc.load("fit.nc"), ["effect", "fit.nc"]
    for words, effect in {
        "x b --scale odds": posterior.effect("x", "b", scale="odds"),
        "m y --add 2": posterior.effect("m", "y", treated=bc.Shift(2)),
        "x y --together z=0..1": posterior.effect(["x", "z"], "y", control=[None, 0], treated=[None, 1]),
    }.items():
        assert run(*asked, *words.split(), "--json")["mean"] == pytest.approx(effect.mean, abs=1e-3)
    found = run(*asked, "x", "y", "--by", "z", "--json", "--report", tmp_path / "by.md")
    expected = posterior.effect("x", "y", by="z").contrasts()["mean"]
    assert [row["mean"] for row in found["contrasts"]] == pytest.approx(expected.tolist(), abs=1e-3)
    assert "by z" in (tmp_path / "by.md").read_text(encoding="utf-8") and "against" in run(
        *asked, "x", "y", "--by", "z"
    )
    assert len(run(*asked, "x", "y", "--row-effects", "--json")["row_effects"]) == 600
    assert "does not go with" in run(*asked, "m", "y", "--add", 1, "--treated", 2, code=2)


def test_designs_have_flags(run, tmp_path):
    rng = np.random.default_rng(0)
    time, leaves = rng.exponential(10, (2, 300))
    data = pd.DataFrame(
        {"x": rng.choice(["new", "old"], 300), "t": np.minimum(time, leaves), "status": 1 + (time < leaves)}
    )
    data.assign(ward=np.arange(300) % 25, w=rng.uniform(1, 2, 300), n=2).to_csv(
        path := tmp_path / "times.csv", index=False
    )
    asked = [
        "effect",
        path,
        "x",
        "t",
        "--graph",
        "x -> t",
        *QUICK,
        "--clusters",
        "ward",
        "--weights",
        "w",
        "--counts",
        "n",
    ]
    assert "--censored t=status,2" in " ".join(run(*asked, "--censored", "t=status", code=1).split())
    found = run(*asked, "--censored", "t=status,2", "--horizon", 6, "--json", "--save", tmp_path / "times.nc")
    assert found["rows"] == 600 and found["interval"][0] < 0 < found["interval"][1] and "up to 6" in found["summary"]
    curve = pd.DataFrame(run("effect", tmp_path / "times.nc", "x", "t", "--times", "0,5", "--json")["curve"])
    expected = bc.load(tmp_path / "times.nc").survival("t", {"x": "old"}, [0, 5]).mean("draw")
    assert curve[curve.dose == "old"]["mean"].tolist() == pytest.approx(expected.values, abs=1e-3)
    assert "--clusters 'ward'" in run("discover", path, "--series", "ward", code=1)


def test_decisions_are_the_librarys(run, tmp_path):
    posterior = bc.load("fit.nc")
    found = run("next", "fit.nc", "m", "y", "--can-change", "m,z", "--json")
    assert [row["variable"] for row in found["experiments"]] == ["m", "z"] and not found["questions"]
    found = run("actions", "fit.nc", "y", "--can-change", "x,m=0..1", "--better", "lower", "--json")["actions"]
    expected = posterior.best_actions("y", can_change={"x": None, "m": (0, 1)}, better="lower")
    assert [row["change"] for row in found] == pytest.approx(expected.change.tolist())
    (rows := posterior.table.frame()[:40]).to_csv(path := tmp_path / "rows.csv", index=False)
    found = pd.DataFrame(run("explain", "fit.nc", "y", path, "--json")["shares"])
    assert found.share[found.row == 2].sum() == pytest.approx(rows.y[1] - posterior.table.frame().y.mean())
    for words in (["next", "fit.nc"], ["actions", "fit.nc", "b"], ["explain", "fit.nc", "y", path, "--change"]):
        assert "600 rows" in run(*words)


def test_questions_at_the_terminal_write_the_knowledge(run, tmp_path, monkeypatch):
    bc.simulate("a -> b; c -> d", 400, coefficients=0.8, noise="gaussian").to_csv(
        data := tmp_path / "d.csv", index=False
    )
    words = ["discover", data, "--no-confounders", *QUICK, "--json", "--ask", answers := tmp_path / "known.toml"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("what\ndon't know\n2\nq\n"))
    found = run(*words)
    ((earlier, later),) = bc.Knowledge.read(answers).before
    assert (earlier, later) in {("b", "a"), ("d", "c")}
    assert any(
        (edge["cause"], edge["effect"]) == (earlier, later) and edge["probability"] > 0.99 for edge in found["edges"]
    )
    assert "already there" in run(*words, code=1)
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n"))
    run(*words, "--knowledge", answers)
    assert len(bc.Knowledge.read(answers).before) == 2
