"""A posterior as one netCDF file, with no pickle. docs/saving.md describes the format."""

import json
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import numpy as np
import xarray as xr

from bayescausal.call import Call
from bayescausal.data.table import Table
from bayescausal.errors import InputError
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.graphs.units import Unit
from bayescausal.inference.models import Models
from bayescausal.inference.own_model import OwnModel
from bayescausal.inference.score import Score
from bayescausal.outputs import NETCDF, atomic_write, check_output
from bayescausal.priors.choices import all_families
from bayescausal.priors.settings import Settings
from bayescausal.queries.draws import Draws, Part
from bayescausal.search.discovery import Diagnostics
from bayescausal.search.weighing import Tempering, Weighing
from bayescausal.specs.plain import from_records, to_records
from bayescausal.storage import format_1
from bayescausal.storage.arviz_groups import groups_for_arviz, storable

FORMAT = 2
_MIGRATIONS = {1: format_1.to_format_2}  # each changes the table, the arrays and the description in place
_ARRAYS = {"unit_probabilities": ("unit",), "graphs": ("graph", "variable")}
_ARRAYS |= dict.fromkeys(["log_evidences", "standard_errors", "log_supports", "probabilities", "shares"], ("graph",))


def write(
    path: str | Path, draws: Draws, call: Call, knowledge: Knowledge | None, for_arviz: Callable[[], xr.DataTree]
) -> None:
    """A file that is already there is replaced only if it is netCDF too."""
    path, models, weighing = check_output(path, starts_with=NETCDF), draws.models, draws.weighing
    ours = {"table": models.table.to_dataset(), "weighing": _to_dataset(draws, call, knowledge)}
    for number, own in enumerate(weighing.own_models):
        groups = own.draws.children if own.draws is not None else {}
        ours |= {f"own_models/{number}/{name}": storable(group.to_dataset()) for name, group in groups.items()}
    tree = xr.DataTree.from_dict(groups_for_arviz(for_arviz(), models, weighing) | ours)
    tree.attrs = {"bayescausal_format": FORMAT, "bayescausal_version": version("bayescausal")}
    encoding = {
        f"/{name}": {key: {"zlib": True, "complevel": 1, "fletcher32": True} for key in group if group[key].size > 1}
        for name, group in ours.items()
    }
    with atomic_write(path) as temporary:
        tree.to_netcdf(temporary, engine="h5netcdf", encoding=encoding)


def read(path: str | Path) -> tuple[Draws, Call, Knowledge | None]:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file at {str(path)!r}. Check the path.")
    try:
        with path.open("rb") as file:  # xarray shares handles by path, and one of those may be to an earlier save
            return _read(file, path)
    except InputError:
        raise
    except Exception as error:  # damage can surface as any error, in HDF5, xarray or JSON
        raise InputError(
            f"Cannot read {path}: it is cut off or damaged, or is not a saved posterior. Copy or save it again."
        ) from error


def _to_dataset(draws: Draws, call: Call, knowledge: Knowledge | None) -> xr.Dataset:
    weighing, parts = draws.weighing, draws.parts(np.unique(draws.units))
    description = {
        "call": asdict(call),
        "settings": draws.models.settings.to_dict(),
        "knowledge": knowledge and knowledge.to_dict(),
        "names": weighing.names,
        "units": weighing.units,
        "specs": to_records([(i, draws.models[weighing.units[i]]) for i in weighing.notable_units]),
        "scores": [score.specs for score in weighing.scores],
        "efforts": [score.effort for score in weighing.scores],
        "tempering": asdict(weighing.tempering),
        "diagnostics": weighing.diagnostics and asdict(weighing.diagnostics),
        "own_models": [
            [m.name, m.log_evidence, m.standard_error, m.probability, m.draws is not None] for m in weighing.own_models
        ],
        "parts": [(part.unit, part.choice, *part.theta.shape) for part in parts],
    }
    text = json.dumps(description, default=lambda value: value.tolist())
    return xr.Dataset(
        {
            **{name: (dimensions, getattr(weighing, name)) for name, dimensions in _ARRAYS.items()},
            "description": ("byte", np.frombuffer(text.encode(), np.uint8)),
            "drawn_graphs": ("joint_draw", draws.graphs),
            "drawn_indices": ("part_draw", np.concatenate([part.indices for part in parts])),
            "drawn_parameters": ("number", np.concatenate([part.theta.ravel() for part in parts])),
        }
    )


def _read(file: IO[bytes], path: Path) -> tuple[Draws, Call, Knowledge | None]:
    def group(name: str | None) -> xr.Dataset:
        return xr.load_dataset(file, engine="h5netcdf", group=name, phony_dims="access")

    attributes = group(None).attrs
    if "bayescausal_format" not in attributes:
        raise InputError(f"{path} is not a saved posterior. Give a file that Posterior.save wrote.")
    if attributes["bayescausal_format"] > FORMAT:
        writer = f"bayescausal {attributes['bayescausal_version']}"
        raise InputError(f"{path} has a newer format, from {writer}. Upgrade bayescausal to read it.")
    table, arrays = group("table"), {str(name): values.to_numpy() for name, values in group("weighing").items()}
    description = json.loads(arrays["description"].tobytes())
    for number in range(attributes["bayescausal_format"], FORMAT):
        _MIGRATIONS[number](table, arrays, description)
    if attributes["bayescausal_version"] != version("bayescausal") or "efforts" not in description:
        description["efforts"] = [-1] * len(description["scores"])
    own_models = tuple(
        OwnModel(*figures, xr.load_datatree(file, engine="h5netcdf", group=f"own_models/{k}") if has_draws else None)  # type: ignore[call-arg]
        for k, (*figures, has_draws) in enumerate(description["own_models"])
    )
    knowledge = None if description["knowledge"] is None else Knowledge.from_dict(description["knowledge"])
    return _draws(Table.from_dataset(table), arrays, description, own_models), Call(**description["call"]), knowledge


def _draws(
    table: Table, arrays: dict[str, Any], description: dict[str, Any], own_models: tuple[OwnModel, ...]
) -> Draws:
    weighing = Weighing(
        columns=table.columns,
        seed=description["call"]["seed"],
        units=[Unit.from_lists(unit) for unit in description["units"]],
        scores=list(map(Score.from_lists, description["scores"], description["efforts"])),
        names=description["names"],
        tempering=Tempering(**description["tempering"]),
        diagnostics=description["diagnostics"] and Diagnostics(**description["diagnostics"]),
        own_models=own_models,
        **{name: arrays[name] for name in _ARRAYS},
    )
    all_families()  # the library's files may add to the vocabulary
    kept = {weighing.units[i]: specs for i, specs in from_records(description["specs"])}
    draws = Draws(Models(table, Settings.from_dict(description["settings"]), kept), weighing, arrays["drawn_graphs"])
    indices, numbers = arrays["drawn_indices"], arrays["drawn_parameters"]
    for unit, choice, count, size in description["parts"]:
        (own, indices), (theta, numbers) = np.split(indices, [count]), np.split(numbers, [count * size])
        part = Part(unit, choice, kept[weighing.units[unit]][choice], own, theta.reshape(count, size))
        draws.drawn.setdefault(unit, []).append(part)
    return draws
