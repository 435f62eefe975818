"""Additive noise: a smooth curve in each parent, as a cosine series whose prior fades with frequency."""

import numpy as np

from bayescausal.mechanisms.library.linear import slopes
from bayescausal.mechanisms.mechanism import Mechanism, Node
from bayescausal.mechanisms.terms import Block, Term, numbered


def bendable(node: Node) -> list[int]:
    return [parent for parent in node.parents if node.rows.scales[parent].curve_terms]


def bend(node: Node, parent: int) -> Term:
    scale = node.rows.scales[parent]
    # Several parents share one budget of curvature. The first two frequencies are the plainest bends.
    widths = node.priors.curve / np.sqrt(len(bendable(node)))
    widths = widths / np.maximum(1, np.arange(1, scale.curve_terms + 1) / 2) ** 2
    return Term(
        Block.normal(f"{node.edge(parent)} curve", 0, widths, numbered(len(widths))),
        ("curve", parent),
        lambda xp, inputs: scale.curve(xp, inputs.values[parent]),
    )


def curves(node: Node) -> list[Term]:
    return slopes(node) + [bend(node, parent) for parent in bendable(node)]


MECHANISM = Mechanism("curved", 0.15, lambda node: bool(bendable(node)), curves, takes_hidden_causes=True)
