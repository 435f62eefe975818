"""Files that earlier commits saved open whole, whatever today's defaults are. The fixtures are never written again."""

import json
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bayescausal as bc
from bayescausal.inference import models
from bayescausal.priors import defaults
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.evaluator import predict
from bayescausal.specs.terms import Inputs

FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("*-*.nc"))
each_file = pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def without_todays_defaults(monkeypatch):
    monkeypatch.setattr(models, "forms_of", lambda *_: pytest.fail("a model was made anew"))
    for name in filter(str.isupper, dir(defaults)):
        monkeypatch.delattr(defaults, name)


@each_file
@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_it_gives_the_answers_that_it_gave(path, tmp_path):
    then = json.loads(path.with_suffix(".json").read_text())
    bc.load(path).save(tmp_path / "again.nc")
    for posterior in bc.load(path), bc.load(tmp_path / "again.nc"):
        matrices = posterior.edge_probabilities, posterior.confounder_probabilities
        exact = [*np.ravel(matrices), *posterior.ranking.log_marginal_likelihood]
        world, other = (
            posterior.do({"x": then["dose"]})["y"],
            posterior.counterfactual(then["row"], do={"x": then["dose"]})["y"],
        )
        assert exact == pytest.approx(then["exact"], abs=1e-9)
        assert [*np.quantile(world, [0.15, 0.5, 0.85]), other.mean()] == pytest.approx(
            then["sampled"], abs=0.1 * then["spread"]
        )
    assert posterior.model().observed_RVs and "log_likelihood" in posterior.to_datatree()
    assert bc.report(posterior, tmp_path / "report.html", effects=[("x", "y")]).stat().st_size > 10_000


@pytest.mark.parametrize(
    "path", [path for path in FIXTURES if path.stem.startswith("2c976c0")], ids=lambda path: path.stem
)
def test_format_1s_models_have_the_densities_that_the_file_recorded(path):
    """Format 1 holds, for each likely form, a sum that moves with its priors, its bases and its density."""
    posterior, stored = bc.load(path), xr.load_dataset(path, engine="h5netcdf", group="weighing")
    table, levels = posterior.table, np.linspace(0.1, 0.9, 8)
    values = [np.quantile(scale.sample, levels, method="lower") for scale in posterior.models.rows.scales]
    inputs = Inputs(dict(enumerate(values)), table.groups[:8], dict(enumerate(table.was_shifted[:8].T)), {})
    for model in json.loads(stored["description"].to_numpy().tobytes())["models"]:
        specs = posterior.models[posterior.weighing.units[model["unit"]]]
        assert [spec.name for spec in specs] == [name for name, _ in model["forms"]]
        for spec, recorded in zip((specs[k] for k in model["probed"]), model["probes"], strict=True):
            theta = spec.prior_mean + spec.prior_sd * np.cos(np.arange(len(spec.prior_sd))) / 3
            total, hidden = theta.sum(), [np.full((1, cause.width), 0.5) for cause in spec.causes]
            for m, each in enumerate(spec.equations):
                total += each.response.log_density(
                    NUMPY, values[each.position], *predict(spec, theta, m, inputs, hidden)
                ).sum()
            assert total == pytest.approx(recorded, rel=1e-6), spec.name
