"""Additive noise: a smooth curve in each parent."""

from collections.abc import Callable

import numpy as np

from bayescausal.priors import defaults
from bayescausal.priors.choices import Mechanism
from bayescausal.priors.library.linear import slopes
from bayescausal.priors.node import Node, curves_of
from bayescausal.priors.roughness import Pilot, Roughness, pilot_fit
from bayescausal.specs.blocks import Block, numbered
from bayescausal.specs.terms import Term


def bendable(node: Node) -> list[int]:
    return [parent for parent in node.parents if node.rows.scales[parent].bends]


def bend(node: Node, parent: int, widths: np.ndarray, part: str = "curve") -> Term:
    block = Block.normal(f"{node.edge(parent)} {part}", 0, widths, numbered(len(widths)))
    return Term(block, curves_of(node.rows, parent).basis)


def roughness() -> Roughness:
    return Roughness(defaults.ROUGHNESS_AMPLITUDES, defaults.ROUGHNESS_DECAYS, defaults.ROUGHNESS_MARGIN)


def pilot(node: Node, measure: Callable[[np.ndarray], np.ndarray]) -> Pilot:
    bases = {parent: curves_of(node.rows, parent) for parent in bendable(node)}
    return pilot_fit(node.rows, node.position, measure, bases, slopes(node), roughness(), node.priors.curve)


def plain_pilot(node: Node) -> Pilot:
    return node.remember("pilot", lambda: pilot(node, node.scale.standard.of))


def curves(node: Node) -> list[Term]:
    if not bendable(node):
        return slopes(node)
    if node.scale.column.kind == "categorical":  # its levels have no values to fit a pilot to
        width, count = node.priors.curve * defaults.CATEGORICAL_CURVE, defaults.CATEGORICAL_CURVE_TERMS
        return slopes(node) + [bend(node, j, width * curves_of(node.rows, j).sizes[:count]) for j in bendable(node)]
    return slopes(node) + [bend(node, parent, widths.seen) for parent, widths in plain_pilot(node).widths.items()]


CURVED = Mechanism(
    "curved", defaults.MECHANISM_WEIGHTS["curved"], lambda node: bool(bendable(node)), curves, takes_hidden_causes=True
)
