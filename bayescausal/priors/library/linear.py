"""A straight line in each parent: LiNGAM, or a generalised linear model for a discrete variable."""

from bayescausal.priors.mechanism import Mechanism, Node
from bayescausal.specs.terms import Block, Term


def slope(node: Node, parent: int) -> Term:
    scale = node.rows.scales[parent]
    return Term(
        Block.normal(f"{node.edge(parent)} slope", 0, node.priors.slope, scale.linear_labels),
        ("linear", parent),
        lambda xp, inputs: scale.linear(xp, inputs.values[parent]),
    )


def slopes(node: Node) -> list[Term]:
    return [slope(node, parent) for parent in node.parents]


MECHANISM = Mechanism("linear", 0.6, lambda node: True, slopes, takes_hidden_causes=True)
