"""One graph's draws for ArviZ, named as in its PyMC model."""

from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from bayescausal.queries.draws import DRAWS, Draws, Part
from bayescausal.queries.likelihood import joint_log_likelihoods, scored_rows
from bayescausal.specs.naming import (
    choice_name,
    dimension_name,
    parameter_name,
    parameter_values,
    safe,
    slopes_in_units,
)
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

_SAMPLE = {"chain": [0], "draw": np.arange(DRAWS)}


def to_datatree(draws: Draws, rank: int) -> xr.DataTree:
    """There is one chain, in the sampler's own order: repeated and correlated draws lower its effective size."""
    models, weighing, rows = draws.models, draws.weighing, draws.models.rows
    if (draws.graphs != rank).any():
        draws = Draws(models, weighing, np.full(DRAWS, rank))
    parts = [part._replace(indices=np.sort(part.indices)) for part in draws.parts(weighing.units_in(rank))]
    variables: dict[str, xr.DataArray] = {}
    for unit in weighing.units_in(rank):
        specs, own = models[weighing.units[unit]], [part for part in parts if part.unit == unit]
        variables |= _unit_variables(specs, own, draws.generator("unused", choice_name(specs)))
    observed = {safe(name): ("row", rows.table.values[:, j]) for j, name in enumerate(rows.table.names)}
    chosen = rows.places[scored_rows(parts, rows, rows.places)]
    likelihood = indexing.MemoryCachedArray(indexing.LazilyIndexedArray(_Likelihood(parts, rows, chosen)))
    labels = _SAMPLE | {"row": rows.table.row_labels[rows.source[chosen]]}
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(variables, attrs={"graph": str(weighing.graph(rank))}),
            "observed_data": xr.Dataset(observed, {"row": rows.table.row_labels}),
            "log_likelihood": xr.Dataset({"rows": xr.Variable(tuple(labels), likelihood)}, labels),
        }
    )


class _Likelihood(xr.backends.BackendArray):
    """Draws times rows can be large, so only the rows that are read are computed."""

    def __init__(self, parts: list[Part], rows: Rows, chosen: np.ndarray) -> None:
        self._parts, self._rows, self._chosen = parts, rows, chosen
        self.shape, self.dtype = (1, DRAWS, len(chosen)), np.dtype(float)

    def __getitem__(self, key: Any) -> np.ndarray:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.BASIC, self._read)

    def __deepcopy__(self, _: Any) -> "_Likelihood":
        return self

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        chosen = self._chosen[key[2]]
        values = joint_log_likelihoods(self._parts, DRAWS, self._rows, np.atleast_1d(chosen))
        return values.reshape(1, DRAWS, *np.shape(chosen))[key[:2]]


def _array(values: np.ndarray, name: str = "", labels: tuple[str, ...] = ()) -> xr.DataArray:
    coords: dict[str, Any] = _SAMPLE | ({dimension_name(name): np.array(labels)} if labels else {})
    return xr.DataArray(values.reshape([len(values) for values in coords.values()]), coords, tuple(coords))


def _unit_variables(specs: tuple[Spec, ...], parts: list[Part], rng: np.random.Generator) -> dict[str, xr.DataArray]:
    """As in the PyMC model, a parameter follows its prior in the draws whose form does not use it."""
    values: dict[str, np.ndarray] = {}
    labels: dict[str, tuple[str, ...]] = {}
    everywhere = [(spec, np.arange(DRAWS), spec.draw_prior(rng, DRAWS)) for spec in specs]
    for spec, indices, theta in [*everywhere, *(part[2:] for part in parts)]:
        own = {name: slope[:, None] for name, slope in slopes_in_units(spec, theta).items()}
        for block in spec.blocks:
            name = parameter_name(spec, block)
            own[name], labels[name] = parameter_values(spec, block, theta), block.labels
        for name, drawn in own.items():
            values.setdefault(name, np.empty((DRAWS, drawn.shape[1])))[indices] = drawn
    variables = {name: _array(drawn, name, labels.get(name, ())) for name, drawn in values.items()}
    if len(specs) > 1:
        choices = np.empty(DRAWS, int)
        for part in parts:
            choices[part.indices] = part.choice
        listed = "; ".join(f"{k}: {spec.name}" for k, spec in enumerate(specs))
        variables[choice_name(specs)] = _array(choices).assign_attrs(forms=listed)
    return variables
