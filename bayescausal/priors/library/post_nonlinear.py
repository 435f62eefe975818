"""Curves and an error, seen through a learnt increasing function such as the exponential.

For a variable without parents this is a flexible distribution, with any skew and several humps.
"""

from bayescausal.priors import defaults
from bayescausal.priors.choices import Mechanism
from bayescausal.priors.library.curved import bend, bendable, pilot
from bayescausal.priors.library.linear import slopes
from bayescausal.priors.node import Node
from bayescausal.priors.roughness import straightened
from bayescausal.specs.terms import Term


def suits(node: Node) -> bool:
    return node.is_continuous and len(node.warp_knots) >= 3


def inner_curves(node: Node) -> list[Term]:
    """The quick fit is on the variable's normal scores, since its own tails may hide them.

    Within a district an edge stays straight: beside two warps and a hidden cause, no data could place a curve.
    """
    if not bendable(node):
        return slopes(node)
    widths = pilot(node, straightened(node.scale, node.warp_knots)).widths
    return slopes(node) + [
        bend(node, parent, own, "inner curve") for parent, own in widths.items() if parent not in node.district
    ]


POST_NONLINEAR = Mechanism(
    "post-nonlinear",
    defaults.MECHANISM_WEIGHTS["post-nonlinear"],
    suits,
    inner_curves,
    warped=True,
    takes_hidden_causes=True,
)
