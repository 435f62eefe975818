"""A saved posterior comes back whole, or is refused by name."""

import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayescausal as bc
from bayescausal.inference import engine
from bayescausal.inference.own_model import OwnModel
from bayescausal.queries.draws import Draws
from bayescausal.search.weighing import Weighing
from bayescausal.specs.plain import to_records
from bayescausal.storage import files

FIXTURE = Path(__file__).parent / "fixtures" / "version_1.nc"
QUICK = {"mechanisms": "linear", "noise": "laplace"}


def reloaded(posterior, folder):
    posterior.save(folder / "study.nc")
    return bc.load(folder / "study.nc")


def assert_alike(loaded, posterior):
    for field in (field for field in fields(Weighing) if field.init):
        np.testing.assert_equal(*(_plain(getattr(each.weighing, field.name)) for each in (loaded, posterior)))
    pd.testing.assert_frame_equal(loaded.table.frame(), posterior.table.frame())
    assert (loaded.call, loaded.knowledge, str(loaded)) == (posterior.call, posterior.knowledge, str(posterior))
    assert loaded.models.settings == posterior.models.settings
    for own, other in zip(
        *(each.draws.parts(np.unique(each.draws.units)) for each in (loaded, posterior)), strict=True
    ):
        np.testing.assert_equal(*(part._replace(spec=to_records(part.spec)) for part in (own, other)))


def _plain(value):
    return [getattr(item, "specs", item) for item in value] if isinstance(value, list) else value


def test_a_search_answers_alike_without_drawing_again(tmp_path, monkeypatch):
    data = bc.simulate("a -> b -> c", 120, types={"c": "ordinal"}).assign(site=["north", "süd"] * 60)
    data.loc[::9, "a"] = np.nan
    knowledge = bc.Knowledge(forbidden=["c -> a"], edge_probabilities={("a", "b"): 0.7})
    priors = {"slope": 0.5, "edges": {("a", "b"): (0.0, 2.0)}}
    posterior = bc.discover(data, groups="site", knowledge=knowledge, priors=priors, confounders=False, seed=3, **QUICK)
    loaded = reloaded(posterior, tmp_path)
    assert_alike(loaded, posterior)
    monkeypatch.setattr(engine, "draw", None)
    np.testing.assert_array_equal(loaded.effect("a", "c").draws, posterior.effect("a", "c").draws)
    xr.testing.assert_identical(loaded.do({"a": 1}, draws=50), posterior.do({"a": 1}, draws=50))


def test_lags_hidden_causes_and_own_models_survive(tmp_path):
    graph = "a -> b; a <-> b; a[-1] -> a"
    posterior = bc.compare(bc.simulate(graph, 80), {"mine": graph}, mechanisms="linear", noise="gaussian")
    weighing = replace(posterior.weighing, own_models=(OwnModel("own", -500.0, 0.1, 0.0),))
    posterior = bc.Posterior(Draws(posterior.models, weighing), posterior.call)
    assert_alike(reloaded(posterior, tmp_path), posterior)


@pytest.mark.parametrize(
    "names", [("a/b", 'é "$<'), (".", "draw"), ("row", " x\ty\n"), ("x", "x intercept"), ("n\0l", "..")]
)
def test_any_column_name_survives(names, tmp_path):
    data = bc.simulate("x -> y", 40).set_axis(names, axis=1)
    loaded = reloaded(bc.fit(data, bc.Graph(edges=[names]), **QUICK), tmp_path)
    assert loaded.variables == names


def test_version_1_is_still_read():
    loaded, answers = bc.load(FIXTURE), json.loads(FIXTURE.with_suffix(".json").read_text())
    assert dict(zip(loaded.ranking.name, loaded.ranking.probability, strict=True)) == answers["probabilities"]
    assert loaded.effect("x", "y").mean_if_nonzero == pytest.approx(answers["slope"], abs=0.1)


def test_arviz_opens_the_file():
    import arviz as az

    table = az.summary(az.from_netcdf(FIXTURE), var_names=["x -> y"], round_to="none")
    assert table["mean"].iloc[0] == pytest.approx(json.loads(FIXTURE.with_suffix(".json").read_text())["slope"])


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_cut_off_file_is_refused(kept, tmp_path):
    whole = FIXTURE.read_bytes()
    (tmp_path / "cut.nc").write_bytes(whole[: int(kept * len(whole))])
    with pytest.raises(bc.InputError, match="cut off"):
        bc.load(tmp_path / "cut.nc")


def test_a_changed_byte_is_noticed(tmp_path):
    with h5py.File(FIXTURE) as file:
        chunk = file["weighing/drawn_parameters"].id.get_chunk_info(0)
    content = bytearray(FIXTURE.read_bytes())
    content[chunk.byte_offset + chunk.size // 2] ^= 1
    (tmp_path / "bad.nc").write_bytes(content)
    with pytest.raises(bc.InputError, match="damaged"):
        bc.load(tmp_path / "bad.nc")


def test_newer_foreign_and_missing_files_are_refused(tmp_path):
    with h5py.File(shutil.copy(FIXTURE, tmp_path / "newer.nc"), "r+") as file:
        file.attrs["bayescausal_format"] = files.FORMAT + 1
    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    for name, message in (("newer", "Upgrade"), ("other", "not a saved posterior"), ("absent", "no file")):
        with pytest.raises(bc.InputError, match=message):
            bc.load(tmp_path / f"{name}.nc")


def test_loading_gives_what_is_in_the_file_now(tmp_path):
    import arviz as az

    first, second = (bc.fit(bc.simulate(graph, 40), graph, **QUICK) for graph in ("a -> b", "c -> d"))
    first.save(tmp_path / "study.nc")
    held_open = az.from_netcdf(tmp_path / "study.nc")
    assert reloaded(second, tmp_path).variables == ("c", "d")
    assert "a -> b" in held_open["posterior"]


def test_saving_replaces_a_posterior_but_never_a_table(tmp_path):
    path = Path(shutil.copy(FIXTURE, tmp_path / "study.nc"))
    posterior = bc.load(path)
    posterior.save(path)
    assert_alike(bc.load(path), posterior)
    (tmp_path / "data.csv").write_text("x,y\n")
    with pytest.raises(bc.InputError, match="overwritten"):
        posterior.save(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "x,y\n"
