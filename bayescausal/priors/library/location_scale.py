"""Curves for the mean, and an error whose spread varies smoothly with each parent."""

import numpy as np

from bayescausal.priors.curves import fitted_widths
from bayescausal.priors.library.curved import curves, plain_pilot
from bayescausal.priors.mechanism import Mechanism, Node
from bayescausal.specs.terms import Block, Term, numbered

_TERMS = 8


def spread(node: Node, parent: int) -> Term:
    scale, pilot = node.rows.scales[parent], plain_pilot(node)

    def term(widths: np.ndarray) -> Term:
        return Term(
            Block.normal(f"{node.edge(parent)} spread", 0, widths, numbered(len(widths))),
            ("bounded", parent),
            lambda xp, inputs: scale.bounded(xp, inputs.values[parent], len(widths)),
        )

    widest = term(np.full(scale.bounded_width(_TERMS), node.priors.spread))
    if not scale.curve_terms:
        return widest
    # A softened logarithm of the residuals' size, which rises by about 0.65 for each unit of log scale.
    size = np.log(np.abs(pilot.residuals) + 0.3 * np.abs(pilot.residuals).mean()) / 0.65
    estimates = node.rows.features(widest, pilot.rows) @ (size - size.mean()) / len(size)
    fading = np.arange(1, len(estimates) + 1) ** -1.5
    return term(fitted_widths(fading, estimates, size.var() / len(size), 2 * node.priors.spread))


def spreads(node: Node) -> list[Term]:
    return [spread(node, parent) for parent in node.parents]


MECHANISM = Mechanism("location-scale", 0.1, lambda node: node.is_continuous and bool(node.parents), curves, spreads)
