"""The part of a saved file that is for ArviZ alone. Loading does not read it."""

from typing import Any

import numpy as np
import xarray as xr

from bayescausal.inference.models import Models
from bayescausal.search.weighing import Weighing
from bayescausal.specs.naming import parameter_name

_LIKELY_FORM = 0.01
_MOST_PARAMETERS = 200  # arrays; the time to write each grows with their number


def groups_for_arviz(tree: xr.DataTree, models: Models, weighing: Weighing) -> dict[str, xr.Dataset]:
    """The likeliest graph's draws, without the parameters of unlikely forms, which mostly follow their priors.

    Of a large graph, only the slopes and the choices of form are kept.
    """
    every, likely = set[str](), set[str]()
    for unit in set(weighing.graphs[0]):
        specs = models[weighing.units[unit]]
        for spec, probability in zip(specs, weighing.scores[unit].probabilities, strict=True):
            names = {parameter_name(spec, block) for block in spec.blocks}
            every |= names
            likely |= names if probability >= _LIKELY_FORM else set()
    groups = {name: tree[name].to_dataset() for name in ("posterior", "observed_data")}
    dropped = every - likely if len(likely) <= _MOST_PARAMETERS else every
    draws = groups["posterior"][[name for name in groups["posterior"].data_vars if name not in dropped]]
    groups["posterior"] = draws.map(_single_precision, keep_attrs=True)
    return {name: storable(group) for name, group in groups.items()}


def _single_precision(draws: xr.DataArray) -> xr.DataArray:
    """Arrays with elements are the bulk, and are standardised. A slope may be in any units."""
    return draws.astype(np.float32) if draws.ndim > 2 else draws


def storable(group: xr.Dataset) -> xr.Dataset:
    """HDF5 takes neither a NUL nor the name '.'."""

    def spelled(text: Any) -> str:
        return "._" if text == "." else str(text).replace("\0", "\N{SYMBOL FOR NULL}")

    group = group.rename({name: spelled(name) for name in group.variables if spelled(name) != name})
    labels = {name: list(map(spelled, each.values)) for name, each in group.coords.items() if each.dtype.kind == "U"}
    return group.assign_coords(labels).assign_attrs({key: spelled(text) for key, text in group.attrs.items()})
