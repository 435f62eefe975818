"""What docs/architecture.md and docs/api.md promise."""

import ast
import inspect
import json
import re
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numba.core import caching
from scipy import stats
from scipy.special import logsumexp

import bayescausal as bc
from bayescausal.inference.compiling import cached_compiler
from bayescausal.options import Options
from bayescausal.priors import choices, defaults, library
from bayescausal.specs.plain import from_records, to_records

PACKAGE, DOCS = Path(bc.__file__).parent, Path(__file__).parents[1] / "docs"
LAYERS = [
    "errors", "outputs", "certainty", "call", "graphs", "data", "candidates", "specs", "simulation", "priors",
    "inference", "search", "classical", "queries", "checks", "storage", "posterior", "reporting", "progress", "options",
    "help", "api", "__init__", "cli", "__main__",
]  # fmt: skip
PUBLIC = {
    "fit", "compare", "direction", "discover", "model", "evidence", "propose", "simulate", "load", "report",
    "identify", "pattern", "pag", "markov_equivalent",
    "plot_do", "plot_dose_response", "plot_edges", "plot_effect", "plot_graph", "plot_ranking", "plot_residuals",
    "plot_survival",
    "Effect", "Evidence", "Graph", "Knowledge", "Posterior", "Priors", "Shift",
    "DataError", "GraphError", "InputError", "LimitError",
}  # fmt: skip


def imports():
    """Between the package's modules, wherever they stand: inside functions and for type checking too."""
    paths = {".".join(path.relative_to(PACKAGE).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                for alias in node.names:
                    package, *parts = ".".join(filter(None, [getattr(node, "module", ""), alias.name])).split(".")
                    names = (
                        ".".join([*parts[:k], *end]) for k in range(len(parts), -1, -1) for end in ([], ["__init__"])
                    )
                    if package == "bayescausal":
                        yield module, next(name for name in names if name in paths)


def test_imports_run_one_way_with_no_circle():
    edges = list(imports())
    assert [edge for edge in edges if np.diff([LAYERS.index(name.split(".")[0]) for name in edge]) > 0] == []
    assert list(nx.simple_cycles(nx.DiGraph(edges))) == []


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
def extended(tmp_path, monkeypatch):
    """The manual's files, on the library's path."""
    page = (DOCS / "architecture.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = [f"added_{k}" for k in range(len(blocks))]
    for name, block in zip(names, blocks, strict=True):
        (tmp_path / f"{name}.py").write_text(block, encoding="utf-8")
    monkeypatch.setattr(library, "__path__", [*library.__path__, str(tmp_path)])
    choices._found.cache_clear()
    yield
    choices._found.cache_clear()
    for name in names:
        sys.modules.pop(f"{library.__name__}.{name}", None)


@pytest.fixture
def kinked(extended):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 200)
    x -= x.mean()
    return pd.DataFrame({"x": x, "y": 2 * np.abs(x) + rng.normal(0, 0.2, 200)})


def test_a_new_mechanism_joins_the_average_in_direction_and_effects(kinked):
    posterior = bc.direction(kinked, confounders=False, noise="gaussian")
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


def test_a_new_error_family_has_the_right_evidence_with_no_kernel(extended):
    x = np.random.default_rng(0).gumbel(size=60)
    centre, log_scale = np.meshgrid(np.linspace(-1, 1, 101), np.linspace(-1, 1, 101))
    width = np.exp(log_scale)[..., None] * np.sqrt(6) / np.pi
    density = stats.gumbel_r(centre[..., None] - np.euler_gamma * width, width).logpdf((x - x.mean()) / x.std()).sum(-1)
    density += stats.norm(0, defaults.INTERCEPT).logpdf(centre) + stats.norm(-0.4, 0.8).logpdf(log_scale)
    found = bc.evidence(pd.DataFrame({"x": x}), "x", noise="gumbel").log_marginal_likelihood
    assert found == pytest.approx(logsumexp(density, b=0.02**2) - 60 * np.log(x.std()), abs=0.1)


@pytest.mark.filterwarnings("ignore:Numba will use object mode")
@pytest.mark.parametrize(
    ("family", "graph"), [("gumbel", "x -> y"), ("poisson", "x -> y"), ("poisson", "x -> y <-> w")]
)
def test_a_new_family_serves_every_query(extended, family, graph, tmp_path):
    rng = np.random.default_rng(0)
    x, w = rng.normal(0, 0.6, (2, 150))
    y = rng.poisson(np.exp(1.5 + 0.5 * x)) if family == "poisson" else 2.2 * x + rng.gumbel(size=150)
    data, noise = (
        pd.DataFrame({"x": x, "w": w, "y": y}),
        {"x": "gaussian", "y": family} | ({"w": "gaussian"} if "w" in graph else {}),
    )
    bc.fit(data, graph, noise=noise, mechanisms="linear").save(tmp_path / "study.nc")
    posterior = bc.load(tmp_path / "study.nc")
    assert set(posterior.forms.query("variable == 'y'").errors) <= {family, f"inflated {family}"}
    assert posterior.effect("x", "y").mean == pytest.approx(stats.linregress(x, y).slope, abs=0.3)
    assert posterior.counterfactual(data[:3], {"x": 1.0}).y.mean() > data.y[:3].mean()
    assert posterior.check(loo_rows=20).passed
    assert pm.draw(posterior.model()["y"], mode="FAST_COMPILE").shape == (150,)


def test_a_new_family_joins_the_average(extended):
    forms = bc.fit(pd.DataFrame({"x": np.random.default_rng(0).gumbel(size=300)}), "x").forms
    assert forms.errors[forms.probability.idxmax()] == "gumbel"


def test_specs_are_plain_data(every_kind):
    posterior = bc.fit(every_kind[:40], "colour, w -> y -> spent; y <-> x", groups="site", noise="gaussian")
    text = json.dumps(to_records([posterior.models[unit] for unit in posterior.weighing.units]))
    assert json.dumps(to_records(from_records(json.loads(text)))) == text


def test_the_engine_runs_where_no_cache_can_be_written(monkeypatch, caplog):
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    assert cached_compiler()(lambda x: x + 1)(1) == 2
    assert "NUMBA_CACHE_DIR" in caplog.text
