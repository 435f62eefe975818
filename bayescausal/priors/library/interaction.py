"""Curves, and a product for each pair of parents: effects that differ between rows, or show only jointly."""

from itertools import combinations

from bayescausal.priors import defaults
from bayescausal.priors.choices import Mechanism
from bayescausal.priors.library.curved import curves
from bayescausal.priors.node import Node
from bayescausal.specs.blocks import Block, numbered
from bayescausal.specs.terms import Product, Term


def _products(node: Node) -> dict[str, Product]:
    names, scales = node.rows.names, node.rows.scales
    pairs = combinations(node.parents, 2)
    return {f"{names[i]} * {node.edge(j)} interaction": Product(scales[i].line, scales[j].line) for i, j in pairs}


def terms(node: Node) -> list[Term]:
    products = _products(node)
    width = node.priors.interaction / len(products) ** 0.5
    return curves(node) + [Term(Block.normal(name, 0, width, numbered(b.width)), b) for name, b in products.items()]


def suits(node: Node) -> bool:
    return 0 < sum(basis.width for basis in _products(node).values()) <= defaults.MOST_PRODUCTS


INTERACTION = Mechanism("interaction", defaults.MECHANISM_WEIGHTS["interaction"], suits, terms)
