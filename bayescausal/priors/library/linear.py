"""A straight line in each parent: LiNGAM, or a generalised linear model for a discrete variable."""

from dataclasses import replace

from bayescausal.priors import defaults
from bayescausal.priors.choices import Mechanism
from bayescausal.priors.node import Node
from bayescausal.specs.blocks import Block
from bayescausal.specs.terms import Term


def slope(node: Node, parent: int) -> Term:
    scale = node.rows.scales[parent]
    block = Block.normal(f"{node.edge(parent)} slope", 0, node.priors.slope, scale.line_labels)
    return Term(replace(block, edge=node.edge(parent), per_unit=node.scale.link_unit / scale.line_unit), scale.line)


def slopes(node: Node) -> list[Term]:
    return node.remember("slopes", lambda: [slope(node, parent) for parent in node.parents]).copy()


LINEAR = Mechanism("linear", defaults.MECHANISM_WEIGHTS["linear"], lambda node: True, slopes, takes_hidden_causes=True)
