"""From format 1 to format 2."""

import json
from typing import Any

import numpy as np
import xarray as xr

from bayescausal.data.table import Table
from bayescausal.graphs.units import Unit
from bayescausal.inference.score import Score
from bayescausal.search.weighing import log_evidences
from bayescausal.specs.plain import to_records
from bayescausal.specs.rows import Rows
from bayescausal.storage.format_1_models import rebuilt_spec


def to_format_2(table: xr.Dataset, arrays: dict[str, Any], description: dict[str, Any]) -> None:
    group_name = str(description["call"]["arguments"].get("groups", "group"))
    table.attrs["table"] = json.dumps(json.loads(table.attrs["table"]) | {"group_name": group_name})
    rows, priors = Rows(Table.from_dataset(table)), description["settings"]["priors"]
    priors["edges"] = [[cause, effect, [mean, sd]] for cause, effect, mean, sd in priors["edges"]]
    units, scores = list(map(Unit.from_lists, description["units"])), list(map(Score.from_lists, description["scores"]))
    specs = []
    for model in description["models"]:
        place, pilots = model["unit"], dict[Any, Any]()
        forms = zip(model["forms"], np.exp([form.log_weight for form in scores[place].specs]), strict=True)
        own = [
            rebuilt_spec(rows, priors, units[place], name, dict(sizes), weight, pilots)
            for (name, sizes), weight in forms
        ]
        specs.append((place, own))
    description |= {"specs": to_records(specs), "tempering": description["caution"]}
    description["own_models"] = [[*figures, False] for figures in description["own_models"]]
    arrays["log_evidences"], arrays["standard_errors"] = log_evidences(arrays["graphs"], units, scores)
    _index_draws(arrays, description["parts"], units)


def _index_draws(arrays: dict[str, Any], parts: list[list[int]], units: list[Unit]) -> None:
    """Format 1 lists the form of each of a unit's draws, and shuffles the parameters. Here repeats come together."""
    drawn, forms, numbers = arrays["graphs"][arrays["drawn_graphs"]], arrays["drawn_forms"], arrays["drawn_parameters"]
    indices, thetas, choices = [], [], dict[int, np.ndarray]()
    for unit, form, count, size in parts:
        own = np.flatnonzero(drawn[:, units[unit].members[0]] == unit)
        if unit not in choices:
            choices[unit], forms = np.split(forms, [len(own)])
        theta, numbers = numbers[: count * size].reshape(count, size), numbers[count * size :]
        _, first, copy_of = np.unique(theta, return_index=True, return_inverse=True, axis=0)
        order = np.argsort(first[copy_of.ravel()], kind="stable")
        indices.append(own[choices[unit] == form][order])
        thetas.append(theta[order].ravel())
    arrays["drawn_indices"], arrays["drawn_parameters"] = np.concatenate(indices), np.concatenate(thetas)
