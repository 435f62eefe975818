"""A posterior as one netCDF file, with no pickle. docs/saving.md describes the format."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from bayescausal.checks.tempering import Caution
from bayescausal.data.table import Table
from bayescausal.errors import InputError
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.graphs.units import Unit
from bayescausal.inference.score import Score
from bayescausal.outputs import NETCDF, atomic_write, check_output
from bayescausal.posterior.fingerprint import difference, fingerprint
from bayescausal.posterior.posterior import Posterior
from bayescausal.posterior.structure import Call
from bayescausal.priors.settings import Settings
from bayescausal.queries.draws import Draws
from bayescausal.search.discovery import Diagnostics
from bayescausal.search.weighing import OwnModel, Weighing
from bayescausal.specs.rows import Rows
from bayescausal.storage.arviz_groups import groups_for_arviz

FORMAT = 1
_ARRAYS = {
    "unit_probabilities": ("unit",),
    "graphs": ("graph", "variable"),
    "probabilities": ("graph",),
    "shares": ("graph",),
}


def save(posterior: Posterior, path: str | Path) -> None:
    """Write the posterior and its data. A file that is already there is replaced only if it is netCDF too."""
    path = check_output(path, starts_with=NETCDF)
    posterior.draws.parts(np.unique(posterior.draws.units))
    ours = {"table": posterior.table.to_dataset(), "weighing": _to_dataset(posterior)}
    tree = xr.DataTree.from_dict(groups_for_arviz(posterior) | ours)
    tree.attrs = {"bayescausal_format": FORMAT, "bayescausal_version": version("bayescausal")}
    encoding = {
        f"/{name}": {key: {"zlib": True, "complevel": 1, "fletcher32": True} for key in group if group[key].size}
        for name, group in ours.items()
    }
    with atomic_write(path) as temporary:
        tree.to_netcdf(temporary, engine="h5netcdf", encoding=encoding)


def load(path: str | Path) -> Posterior:
    """Read what `Posterior.save` wrote."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file at {str(path)!r}. Check the path.")
    try:
        attributes = xr.load_dataset(path, engine="h5netcdf", phony_dims="access").attrs
        if "bayescausal_format" not in attributes:
            raise InputError(f"{path} is not a saved posterior. Give a file that Posterior.save wrote.")
        writer = f"bayescausal {attributes['bayescausal_version']}"
        if attributes["bayescausal_format"] > FORMAT:
            raise InputError(f"{path} has a newer format, from {writer}. Upgrade bayescausal to read it.")
        table, weighing = (xr.load_dataset(path, engine="h5netcdf", group=name) for name in ("table", "weighing"))
        posterior, stored = _from_datasets(table, weighing)
        if changed := difference(stored, posterior):
            raise InputError(
                f"{path} was written by {writer}, whose model of {changed} differs from this version's. "
                "Read it with that version, or run the analysis again."
            )
    except InputError:
        raise
    except Exception as error:  # damage can surface as any error, in HDF5, xarray or JSON
        raise InputError(
            f"Cannot read {path}: it is cut off or damaged, or is not a saved posterior. Copy or save it again."
        ) from error
    return posterior


def _to_dataset(posterior: Posterior) -> xr.Dataset:
    weighing, draws = posterior.weighing, posterior.draws
    drawn = sorted(draws.drawn.items())
    thetas = [(unit, form, theta) for unit, (_, by_form) in drawn for form, theta in by_form.items()]
    description = {
        "call": asdict(posterior.call),
        "settings": posterior.rows.settings.to_dict(),
        "knowledge": posterior.knowledge and posterior.knowledge.to_dict(),
        "names": weighing.names,
        "units": weighing.units,
        "scores": [score.forms for score in weighing.scores],
        "caution": asdict(weighing.caution),
        "diagnostics": weighing.diagnostics and asdict(weighing.diagnostics),
        "own_models": weighing.own_models,
        "parts": [(unit, form, *theta.shape) for unit, form, theta in thetas],
        "models": fingerprint(posterior),
    }
    text = json.dumps(description, default=lambda value: value.tolist())
    return xr.Dataset(
        {
            **{name: (dimensions, getattr(weighing, name)) for name, dimensions in _ARRAYS.items()},
            "description": ("byte", np.frombuffer(text.encode(), np.uint8)),
            "drawn_graphs": ("joint_draw", draws.graphs),
            "drawn_forms": ("unit_draw", np.concatenate([forms for _, (forms, _) in drawn])),
            "drawn_parameters": ("number", np.concatenate([theta.ravel() for *_, theta in thetas])),
        }
    )


def _from_datasets(table: xr.Dataset, stored: xr.Dataset) -> tuple[Posterior, Any]:
    """The posterior, and the fingerprint of its models when it was saved."""
    description = json.loads(stored["description"].to_numpy().tobytes())
    weighing = Weighing(
        units=[Unit.from_lists(unit) for unit in description["units"]],
        scores=[Score.from_lists(score) for score in description["scores"]],
        names=description["names"],
        caution=Caution(**description["caution"]),
        diagnostics=description["diagnostics"] and Diagnostics(**description["diagnostics"]),
        own_models=tuple(OwnModel(*model) for model in description["own_models"]),
        **{name: stored[name].to_numpy() for name in _ARRAYS},
    )
    group_name = str(description["call"]["arguments"].get("groups", "group"))
    table.attrs["table"] = json.dumps(json.loads(table.attrs["table"]) | {"group_name": group_name})
    rows = Rows(Table.from_dataset(table), Settings.from_dict(description["settings"]))
    knowledge = None if description["knowledge"] is None else Knowledge.from_dict(description["knowledge"])
    posterior = Posterior(rows, weighing, Call(**description["call"]), knowledge)
    draws = posterior.draws = Draws(rows, weighing, posterior.call.seed, stored["drawn_graphs"].to_numpy())
    forms, numbers = stored["drawn_forms"].to_numpy(), stored["drawn_parameters"].to_numpy()
    for unit, form, count, size in description["parts"]:
        if unit not in draws.drawn:
            own, forms = np.split(forms, [len(draws.indices(unit))])
            draws.drawn[unit] = own, {}
        theta, numbers = np.split(numbers, [count * size])
        draws.drawn[unit][1][form] = theta.reshape(count, size)
    return posterior, description["models"]
