"""Curves for the mean, and an error whose spread varies smoothly with each parent."""

from bayescausal.priors import defaults
from bayescausal.priors.choices import Mechanism
from bayescausal.priors.library.curved import curves, plain_pilot, roughness
from bayescausal.priors.node import Node, cosines_of
from bayescausal.priors.roughness import spread_widths
from bayescausal.specs.blocks import Block, numbered
from bayescausal.specs.terms import Term


def spread(node: Node, parent: int) -> Term:
    scale, basis = node.rows.scales[parent], node.rows.scales[parent].line
    name = f"{node.edge(parent)} spread"
    if not scale.bends:
        return Term(Block.normal(name, 0, node.priors.spread, numbered(basis.width)), basis)
    cosines, width = cosines_of(node.rows, parent), defaults.SPREAD_REACH * node.priors.spread
    widths = spread_widths(node.rows, plain_pilot(node), cosines, roughness(), width, defaults.SPREAD_FADING)
    return Term(widths.block(name), cosines)


LOCATION_SCALE = Mechanism(
    "location-scale",
    defaults.MECHANISM_WEIGHTS["location-scale"],
    lambda node: node.is_continuous and bool(node.parents),
    curves,
    lambda node: [spread(node, parent) for parent in node.parents],
)
