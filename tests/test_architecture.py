"""What docs/architecture.md and docs/api.md promise."""

import ast
import inspect
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayescausal as bc
from bayescausal.options import Options
from bayescausal.priors import library
from bayescausal.priors.mechanism import all_mechanisms

PACKAGE, DOCS = Path(bc.__file__).parent, Path(__file__).parents[1] / "docs"
LAYERS = [
    "errors", "outputs", "certainty", "graphs", "data", "candidates", "specs", "simulation", "priors", "inference",
    "search", "classical", "queries", "checks", "storage", "posterior", "reporting", "progress", "options", "api",
    "__init__", "cli", "__main__",
]  # fmt: skip
PUBLIC = {
    "fit", "compare", "direction", "discover", "model", "evidence", "propose", "simulate", "load", "report",
    "identify", "pattern", "pag", "markov_equivalent",
    "plot_do", "plot_dose_response", "plot_edges", "plot_effect", "plot_graph", "plot_ranking", "plot_residuals",
    "Effect", "Evidence", "Graph", "Knowledge", "Posterior", "Priors", "Shift",
    "DataError", "GraphError", "InputError", "LimitError",
}  # fmt: skip


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
                package, layer, *_ = [*name.split("."), None]
                if package == "bayescausal":
                    yield layer if layer in LAYERS else "__init__"


def test_imports_run_one_way():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        inside = path.relative_to(PACKAGE)
        own = LAYERS.index(inside.parts[0].removesuffix(".py"))
        upward += [(inside.as_posix(), layer) for layer in imported_layers(path) if LAYERS.index(layer) > own]
    assert upward == [("graphs/graph.py", "reporting")]
    assert "bayescausal.reporting" in inspect.getsource(bc.Graph._repr_svg_)


def test_the_public_names_are_pinned():
    assert set(bc.__all__) == set(dir(bc)) == PUBLIC
    assert all(getattr(bc, name).__name__ == name for name in PUBLIC)


def test_the_api_page_has_every_public_name_and_keyword():
    functions = [each for name in PUBLIC if inspect.isfunction(each := getattr(bc, name))]
    parameters = [each for function in functions for each in inspect.signature(function).parameters.values()]
    keywords = {each.name for each in parameters if each.kind == each.KEYWORD_ONLY}
    code = " ".join(re.findall(r"`([^`\n]+)`", (DOCS / "api.md").read_text(encoding="utf-8")))
    assert (PUBLIC | keywords | set(Options.__annotations__)) - set(re.findall(r"\w+", code)) == set()


@pytest.fixture
def kinked(tmp_path, monkeypatch):
    """The manual's mechanism on the library's path, and data with a kink."""
    page = (DOCS / "architecture.md").read_text(encoding="utf-8")
    (tmp_path / "kinked.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    monkeypatch.setattr(library, "__path__", [*library.__path__, str(tmp_path)])
    all_mechanisms.cache_clear()
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 200)
    x -= x.mean()
    yield pd.DataFrame({"x": x, "y": 2 * np.abs(x) + rng.normal(0, 0.2, 200)})
    all_mechanisms.cache_clear()
    sys.modules.pop(f"{library.__name__}.kinked", None)


def test_a_new_mechanism_joins_the_average_in_direction_and_effects(kinked):
    posterior = bc.direction(kinked, confounders=False)
    assert posterior.edge_probabilities.sel(cause="x", effect="y") > 0.95
    assert posterior.forms.query("variable == 'y' and mechanism == 'kinked'").probability.sum() > 0.9
    assert posterior.effect("x", "y", control=0, treated=-1.5).mean == pytest.approx(3, abs=0.2)


def test_a_new_mechanism_is_in_the_pymc_model(kinked):
    model = bc.model(kinked, "x -> y", mechanisms="kinked", noise="laplace")
    log_density, start = model.compile_logp(mode="FAST_COMPILE"), model.initial_point()
    true_kink = 2 * kinked.x.std() / kinked.y.std()
    true_intercept = -kinked.y.mean() / kinked.y.std()
    fitted = start | {"x -> y kink": np.array(true_kink), "y intercept": np.array(true_intercept)}
    assert log_density(fitted) > log_density(start) + 100
