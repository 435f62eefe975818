"""Additive noise: a smooth curve in each parent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayescausal.priors.curves import fitted_widths
from bayescausal.priors.library.linear import slopes
from bayescausal.priors.mechanism import Mechanism, Node
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.terms import Block, Term, numbered

_PILOT_ROWS = 5000


class Pilot(NamedTuple):
    """A quick additive fit, which sets how rough each parent's curve may be."""

    widths: dict[int, np.ndarray]
    rows: np.ndarray
    residuals: np.ndarray


def bendable(node: Node) -> list[int]:
    return [parent for parent in node.parents if node.rows.scales[parent].curve_terms]


def bend(node: Node, parent: int, widths: np.ndarray, part: str = "curve") -> Term:
    scale = node.rows.scales[parent]
    return Term(
        Block.normal(f"{node.edge(parent)} {part}", 0, widths, numbered(len(widths))),
        ("curve", parent),
        lambda xp, inputs: scale.curve(xp, inputs.values[parent], len(widths)),
    )


def pilot(node: Node, measure: Callable[[np.ndarray], np.ndarray]) -> Pilot:
    """`measure` takes the variable to the scale on which the curves act."""
    rows, parents = node.rows, bendable(node)
    chosen = np.flatnonzero(~rows.was_set[:, node.position])
    chosen = chosen[:: len(chosen) // _PILOT_ROWS + 1] if len(chosen) else np.arange(len(rows))
    sizes = [rows.scales[parent].curve_basis.sizes for parent in parents]
    terms = [bend(node, parent, 0.5 * size**0.5) for parent, size in zip(parents, sizes, strict=True)] + slopes(node)
    design = np.vstack([*(rows.features(term, chosen) for term in terms), np.ones(len(chosen))])
    weight, values = rows.weight[chosen], measure(rows.values[chosen, node.position])
    spread = values.std() or 1.0
    values = (values - values.mean()) / spread
    precision = np.concatenate([*(term.block.sd for term in terms), [1.0]]) ** -2.0
    products, variance, count = (design * weight) @ design.T, 0.3, weight.sum()
    for _ in range(2):
        coefficients = np.linalg.solve(products + np.diag(variance * precision), design @ (weight * values))
        residuals = values - coefficients @ design
        variance = max(weight @ residuals**2 / max(count - len(design) / 2, count / 2), 1e-8)
    estimates = np.split(coefficients + design @ (weight * residuals) / count, np.cumsum([len(size) for size in sizes]))
    widths = [
        spread * fitted_widths(*pair, variance / count, node.priors.curve)
        for pair in zip(sizes, estimates, strict=False)
    ]
    return Pilot(dict(zip(parents, widths, strict=True)), chosen, spread * residuals)


def plain_pilot(node: Node) -> Pilot:
    scale = node.rows.scales[node.position]
    return node.remember("pilot", lambda: pilot(node, lambda values: scale.standard(NUMPY, values)))


def curves(node: Node) -> list[Term]:
    if not bendable(node):
        return slopes(node)
    if node.rows.scales[node.position].column.kind == "categorical":  # its levels have no values to fit a pilot to
        sizes = {parent: node.rows.scales[parent].curve_basis.sizes[:5] for parent in bendable(node)}
        return slopes(node) + [bend(node, parent, node.priors.curve * size / 2) for parent, size in sizes.items()]
    return slopes(node) + [bend(node, parent, widths) for parent, widths in plain_pilot(node).widths.items()]


MECHANISM = Mechanism("curved", 0.15, lambda node: bool(bendable(node)), curves, takes_hidden_causes=True)
