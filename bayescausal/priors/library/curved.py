"""Additive noise: a smooth curve in each parent."""

from collections.abc import Callable

import numpy as np

from bayescausal.priors import defaults
from bayescausal.priors.choices import Mechanism
from bayescausal.priors.library.linear import slopes
from bayescausal.priors.node import Node, curves_of
from bayescausal.priors.roughness import Pilot, Roughness, Widths, pilot_fit
from bayescausal.specs.terms import Term


def bendable(node: Node) -> list[int]:
    return [parent for parent in node.parents if node.rows.scales[parent].bends]


def bend(node: Node, parent: int, widths: Widths, part: str = "curve") -> Term:
    return Term(widths.block(f"{node.edge(parent)} {part}"), curves_of(node.rows, parent).basis)


def roughness() -> Roughness:
    return Roughness(defaults.ROUGHNESS_AMPLITUDES, defaults.ROUGHNESS_DECAYS)


def pilot(node: Node, measure: Callable[[np.ndarray], np.ndarray]) -> Pilot:
    bases = {parent: curves_of(node.rows, parent) for parent in bendable(node)}
    return pilot_fit(node.rows, node.position, measure, bases, slopes(node), roughness(), node.priors.curve)


def plain_pilot(node: Node) -> Pilot:
    return node.remember("pilot", lambda: pilot(node, node.scale.standard.of))


def _unfitted(node: Node, parent: int) -> Widths:
    sizes, width = curves_of(node.rows, parent).sizes[: defaults.CATEGORICAL_CURVE_TERMS], node.priors.curve
    return Widths(width * sizes, width * sizes, roughness().choices(sizes, width), node.scale.count**-0.5)


def curves(node: Node) -> list[Term]:
    if not bendable(node):
        return slopes(node)
    if node.scale.column.kind == "categorical":  # its levels have no values to fit a pilot to
        return slopes(node) + [bend(node, parent, _unfitted(node, parent)) for parent in bendable(node)]
    return slopes(node) + [bend(node, parent, widths) for parent, widths in plain_pilot(node).widths.items()]


CURVED = Mechanism(
    "curved", defaults.MECHANISM_WEIGHTS["curved"], lambda node: bool(bendable(node)), curves, takes_hidden_causes=True
)
