"""Curves, and a product for each pair of parents: effects that differ between rows, or show only jointly."""

from itertools import combinations

import numpy as np

from bayescausal.priors.library.curved import curves
from bayescausal.priors.mechanism import Mechanism, Node
from bayescausal.specs.arrays import Array, Namespace
from bayescausal.specs.terms import Block, Inputs, Term, numbered

_MOST_PRODUCTS = 60


def _width(node: Node, pair: tuple[int, int]) -> int:
    return node.rows.scales[pair[0]].linear_width * node.rows.scales[pair[1]].linear_width


def product(node: Node, pair: tuple[int, int]) -> Term:
    def features(xp: Namespace, inputs: Inputs) -> Array:
        first, second = (node.rows.scales[parent].linear(xp, inputs.values[parent]) for parent in pair)
        return xp.concatenate(
            [first[..., k : k + 1] * second for k in range(node.rows.scales[pair[0]].linear_width)], -1
        )

    name = f"{node.rows.names[pair[0]]} * {node.edge(pair[1])} interaction"
    width = node.priors.interaction / np.sqrt(len(node.parents) * (len(node.parents) - 1) / 2)
    return Term(Block.normal(name, 0, width, numbered(_width(node, pair))), ("product", pair), features)


def products(node: Node) -> list[Term]:
    return curves(node) + [product(node, pair) for pair in combinations(node.parents, 2)]


def suits(node: Node) -> bool:
    return 0 < sum(_width(node, pair) for pair in combinations(node.parents, 2)) <= _MOST_PRODUCTS


MECHANISM = Mechanism("interaction", 0.05, suits, products)
