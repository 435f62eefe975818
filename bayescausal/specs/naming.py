"""The names of a unit's parameters in its PyMC model and in ArviZ."""

from collections.abc import Sequence

import numpy as np

from bayescausal.specs.arrays import Array
from bayescausal.specs.spec import Form, slope_unit
from bayescausal.specs.terms import Block

_RESERVED = ("row", "chain", "draw")


def safe(name: str) -> str:
    """PyMC and netCDF give '/' and '::' a meaning, so look-alikes stand in for them."""
    name = name.replace("/", "\N{DIVISION SLASH}").replace("::", "\N{PROPORTION}")
    return f"{name}_" if name in _RESERVED or name.endswith("__") else name


def parameter_name(form: Form, block: Block) -> str:
    """Forms share a parameter of the same name, but the conjugate form's have priors of their own."""
    if form.conjugate:
        return (
            safe(block.name.removesuffix("log scale") + "variance" if block is form.blocks[-1] else block.name)
            + " (gaussian)"
        )
    return safe(block.name)


def dimension_name(name: str) -> str:
    return f"{name} element"


def choice_name(forms: Sequence[Form]) -> str:
    return safe(", ".join(equation.node.name for equation in forms[0].equations) + " form")


def slopes_in_units(form: Form, theta: Array) -> dict[str, Array]:
    """The slope of each edge in the data's own units, where it is one number. Under a curve it is the straight part."""
    slopes = {}
    for equation in form.equations:
        for parent in equation.node.parents:
            place = form.places.get(f"{equation.node.edge(parent)} slope")
            if place and place.stop == place.start + 1:
                per_unit = slope_unit(form.rows, parent, equation.node.position)
                slopes[safe(equation.node.edge(parent))] = theta[..., place.start] * np.float64(per_unit)
    return slopes
