"""Each example runs in an empty folder, and shows what its docstring promises."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(request, tmp_path, monkeypatch, capsys):
    """The variables and the output of the example that the test is named after."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    variables = runpy.run_path(str(EXAMPLES / f"{request.node.name.removeprefix('test_')}.py"))
    yield variables, " ".join(capsys.readouterr().out.split())
    plt.close("all")


def test_every_example_has_a_test():
    assert all(f"test_{script.stem}" in globals() for script in EXAMPLES.glob("*.py"))


def test_chocolate_and_nobel(run):
    forward, backward, hidden = run[1].split("(simulated, correlation 0.6)")[1:]
    assert "say that chocolate causes prizes" in forward
    assert "say that prizes causes chocolate" in backward
    assert "unseen probably causes both" in hidden
    assert Path("three-worlds.png").stat().st_size > 10_000


def test_kidney_stones(run):
    naive, adjusted = map(float, re.findall(r"success rate by (\S+)", run[1]))
    assert naive == pytest.approx(273 / 350 - 289 / 350, abs=0.015)
    by_size = 357 / 700 * (81 / 87 - 234 / 270) + 343 / 700 * (192 / 263 - 55 / 80)
    assert adjusted == pytest.approx(by_size, abs=0.015)


def test_collider_selection(run):
    variables, output = run
    assert re.findall(r"favour '(\w+)'", output) == ["unrelated", "linked"]
    assert variables["posterior"].consensus().edges == {("talent", "fame"), ("looks", "fame")}


def test_diabetes_report(run):
    assert run[0]["posterior"].edge_probabilities.sel(cause="bmi", effect="progression") > 0.5
    assert "What drives diabetes?" in Path("diabetes.html").read_text(encoding="utf-8")


def test_effect_with_unknown_graph(run):
    (few_low, few_high), (low, high) = (map(float, pair) for pair in re.findall(r"90%: (\S+) to (\S+)\)", run[1]))
    assert run[0]["effect"].mean == pytest.approx(-0.5, abs=0.12)
    assert few_high - few_low > 2 * (high - low)


def test_own_pymc_model(run):
    assert run[0]["posterior"].ranking.name[0] == "saturation"


def test_questionnaire(run):
    variables = run[0]
    assert variables["posterior"].ranking.name[0] == "full mediation"
    assert variables["effect"].mean == pytest.approx(-0.6, abs=0.08)
    assert variables["plain"].mean > -0.48
