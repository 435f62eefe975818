"""Curves for the mean, and an error whose spread varies smoothly with each parent."""

import numpy as np

from bayescausal.mechanisms.library.curved import curves
from bayescausal.mechanisms.mechanism import Mechanism, Node
from bayescausal.mechanisms.terms import Block, Term, numbered

_TERMS = 6


def spread(node: Node, parent: int) -> Term:
    scale = node.rows.scales[parent]
    count = scale.bounded_width(_TERMS)
    fading = np.arange(1, count + 1) if scale.curve_terms else 1
    widths = node.priors.spread / np.sqrt(len(node.parents)) / fading
    return Term(
        Block.normal(f"{node.edge(parent)} spread", 0, widths, numbered(count)),
        ("bounded", parent, _TERMS),
        lambda xp, inputs: scale.bounded(xp, inputs.values[parent], _TERMS),
    )


def spreads(node: Node) -> list[Term]:
    return [spread(node, parent) for parent in node.parents]


MECHANISM = Mechanism("location-scale", 0.1, lambda node: node.is_continuous and bool(node.parents), curves, spreads)
