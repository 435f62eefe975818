"""A unit's parameters as variables of the current PyMC model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescausal.specs.arrays import Array
from bayescausal.specs.blocks import Block
from bayescausal.specs.naming import choice_name, dimension_name, parameter_name, slopes_in_units
from bayescausal.specs.spec import Spec


class Parameters(NamedTuple):
    specs: Sequence[Spec]
    choice: Array  # of form; None if there is only one
    thetas: list[dict[str, Array]]  # of each form, by block

    def chosen(self, values: Sequence[Array]) -> Array:
        """The chosen form's, of one value for each."""
        return values[0] if self.choice is None else pt.stack(values)[self.choice]


def parameters_of(specs: Sequence[Spec], columns: Sequence[str]) -> Parameters:
    choice = pm.Categorical(choice_name(specs), [spec.weight for spec in specs]) if len(specs) > 1 else None
    unit = Parameters(specs, choice, [_theta(spec) for spec in specs])
    slopes = [slopes_in_units(spec, theta) for spec, theta in zip(specs, unit.thetas, strict=True)]
    for name in slopes[0]:
        if name not in columns and name not in pm.modelcontext(None).named_vars:  # a column keeps its own name
            pm.Deterministic(name, unit.chosen([each[name] for each in slopes]))
    return unit


def dimension(name: str, labels: Sequence[str]) -> str:
    pm.modelcontext(None).add_coord(dimension_name(name), labels)
    return dimension_name(name)


def _variable(name: str, block: Block, sd: Array = None) -> Array:
    """Forms share a parameter of the same name."""
    model, size = pm.modelcontext(None), (len(block.labels),) if block.labels else ()
    if name not in model.named_vars:
        mean, sd = block.mean.reshape(size), block.sd.reshape(size) if sd is None else sd
        if block.widths is not None:
            choices = pm.MvNormal.dist(mean, chol=block.widths[..., None] * np.eye(len(mean)))
            prior = pm.Mixture.dist(np.full(len(block.widths), 1 / len(block.widths)), choices)
        else:
            prior = block.own.to_pymc(size) if block.own else pm.Normal.dist(mean, sd, size=size)
        model.register_rv(prior, name, dims=(dimension(name, block.labels),) if size else None)
    values = pt.specify_shape(pt.atleast_1d(model[name]), block.mean.shape)  # a mixture does not keep its length
    return values / block.own_unit if block.own_in_units else values


def _theta(spec: Spec) -> dict[str, Array]:
    if not spec.conjugate:
        return {block.name: _variable(parameter_name(spec, block), block) for block in spec.blocks}
    *coefficients, log_scale = spec.blocks
    variance = pm.InverseGamma(parameter_name(spec, log_scale), spec.conjugate.freedom / 2, spec.conjugate.ridge / 2)
    sd = pt.sqrt(variance / spec.conjugate.ridge)
    theta = {block.name: _variable(parameter_name(spec, block), block, sd) for block in coefficients}
    return theta | {log_scale.name: pt.log(variance)[None] / 2}
