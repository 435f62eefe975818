"""The names of a unit's parameters in its PyMC model and in ArviZ."""

from collections.abc import Sequence

import numpy as np

from bayescausal.specs.arrays import Array
from bayescausal.specs.blocks import Block
from bayescausal.specs.spec import Spec, Theta

_RESERVED = ("row", "chain", "draw")


def safe(name: str) -> str:
    """PyMC and netCDF give '/' and '::' a meaning, so look-alikes stand in for them."""
    name = name.replace("/", "\N{DIVISION SLASH}").replace("::", "\N{PROPORTION}")
    return f"{name}_" if name in _RESERVED or name.endswith("__") else name


def parameter_name(spec: Spec, block: Block) -> str:
    """Forms share a parameter of the same name, but the conjugate form's have priors of their own."""
    if not spec.conjugate:
        return safe(block.edge if block.own_in_units else block.name)
    return (
        safe(block.name.removesuffix("log scale") + "variance" if block is spec.blocks[-1] else block.name)
        + " (gaussian)"
    )


def parameter_values(spec: Spec, block: Block, theta: np.ndarray) -> np.ndarray:
    """On the scale that `parameter_name` means."""
    values = spec.take(theta, [block])
    return np.exp(2 * values) if spec.conjugate and block is spec.blocks[-1] else values * block.own_unit


def dimension_name(name: str) -> str:
    return f"{name} element"


def choice_name(specs: Sequence[Spec]) -> str:
    return safe(", ".join(equation.name for equation in specs[0].equations) + " form")


def slopes_in_units(spec: Spec, theta: Theta) -> dict[str, Array]:
    """The slope of each edge in the data's own units, where it is one number. Under a curve it is the straight part."""
    slopes = (block for block in spec.blocks if block.edge and not block.labels)
    found = {safe(block.edge): spec.take(theta, [block])[..., 0] * np.float64(block.per_unit) for block in slopes}
    return found | (_hidden_slopes(spec, theta) if spec.is_layered else {})


def _hidden_slopes(spec: Spec, theta: Theta) -> dict[str, Array]:
    """Per unit of a true value, and per standard deviation of any other hidden variable."""
    loadings = [spec.take(theta, [cause.loadings]) for cause in spec.causes]
    names = [*(each.name for each in spec.equations), *(cause.variable for cause in spec.causes)]
    units: list[Array] = [each.base.standard.spread if hasattr(each.base, "standard") else 1 for each in spec.equations]
    for cause, own in zip(spec.causes, loadings, strict=True):
        units.append(own[..., 0] * units[cause.targets[0][0]] if cause.is_true_value else 1 / cause.spread)
    return {
        safe(f"{cause.variable} -> {names[target]}"): own[..., k] * units[target] / unit
        for cause, own, unit in zip(spec.causes, loadings, units[len(spec.equations) :], strict=True)
        for k, (target, _) in enumerate(cause.targets)
        if cause.variable and cause.loadings.labels[k] == names[target] and names[target] != cause.variable
    }
