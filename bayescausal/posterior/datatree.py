"""One graph's parameter draws for ArviZ, named as in its PyMC model."""

import numpy as np
import xarray as xr

from bayescausal.posterior.structure import Structure, Which
from bayescausal.priors.forms import forms_of
from bayescausal.queries.draws import DRAWS, Draws, Part
from bayescausal.specs.naming import choice_name, dimension_name, parameter_name, safe, slopes_in_units
from bayescausal.specs.spec import Form

_CHAINS = 4  # the draws are shuffled, so these are only equal slices


def to_datatree(posterior: Structure, which: Which) -> xr.DataTree:
    index, table = posterior.index_of(which), posterior.table
    draws = posterior.draws
    if (draws.graphs != index).any():
        draws = Draws(posterior.rows, posterior.weighing, posterior.call.seed, np.full(DRAWS, index))
    rng = np.random.default_rng(posterior.call.seed)
    units = list(dict.fromkeys(posterior.weighing.graphs[index]))
    parts = draws.parts(units)
    variables: dict[str, xr.DataArray] = {}
    for unit in units:
        forms = forms_of(posterior.rows, posterior.weighing.units[unit])
        variables |= _unit_variables(forms, [part for part in parts if part.unit == unit], rng)
        if len(forms) > 1:
            labels = [f"{k}: {form.name}" for k, form in enumerate(forms)]
            variables[choice_name(forms)] = _array(draws.drawn[unit][0]).assign_attrs(forms="; ".join(labels))
    observed = {safe(name): ("row", table.values[:, j]) for j, name in enumerate(table.names)}
    return xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(variables, attrs={"graph": str(posterior.graph(index))}),
            "observed_data": xr.Dataset(observed, {"row": table.row_labels}),
        }
    )


def _array(values: np.ndarray, name: str = "", labels: tuple[str, ...] = ()) -> xr.DataArray:
    coords = {"chain": np.arange(_CHAINS), "draw": np.arange(DRAWS // _CHAINS)}
    coords |= {dimension_name(name): np.array(labels)} if labels else {}
    return xr.DataArray(values.reshape([len(values) for values in coords.values()]), coords, tuple(coords))


def _unit_variables(forms: list[Form], parts: list[Part], rng: np.random.Generator) -> dict[str, xr.DataArray]:
    """As in the PyMC model, a parameter follows its prior in the draws whose form does not use it."""
    values: dict[str, np.ndarray] = {}
    labels: dict[str, tuple[str, ...]] = {}
    everywhere = [(form, np.arange(DRAWS), form.draw_prior(rng, DRAWS)) for form in forms]
    for form, indices, theta in [*everywhere, *(part[1:] for part in parts)]:
        for name, slope in slopes_in_units(form, theta).items():
            values.setdefault(name, np.empty(DRAWS))[indices] = slope
        for block in form.blocks:
            name, own = parameter_name(form, block), theta[:, form.places[block.name]]
            labels[name] = block.labels
            is_variance = form.conjugate and block is form.blocks[-1]
            values.setdefault(name, np.empty((DRAWS, own.shape[1])))[indices] = np.exp(2 * own) if is_variance else own
    return {name: _array(drawn, name, labels.get(name, ())) for name, drawn in values.items()}
