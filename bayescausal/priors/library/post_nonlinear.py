"""Curves and an error, seen through a learnt increasing function such as the exponential.

For a variable without parents this is a flexible distribution, with any skew and several humps.
"""

from bayescausal.priors.library.curved import bend, bendable, pilot
from bayescausal.priors.library.linear import slopes
from bayescausal.priors.mechanism import Mechanism, Node
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.responses.continuous import Warped
from bayescausal.specs.responses.noises import Mixture
from bayescausal.specs.terms import Term


def suits(node: Node) -> bool:
    return node.is_continuous and len(node.rows.scales[node.position].warp_knots) >= 3


def inner_curves(node: Node) -> list[Term]:
    """Their roughness is judged on the variable's normal scores, since its own tails may hide them."""
    if not bendable(node):
        return slopes(node)
    warp = Warped(node.rows.scales[node.position], Mixture(1), 0.0, 1.0, 1)
    widths = pilot(node, lambda values: warp.latent(NUMPY, values, warp.straightening)).widths
    return slopes(node) + [bend(node, parent, own, "inner curve") for parent, own in widths.items()]


MECHANISM = Mechanism("post-nonlinear", 0.1, suits, inner_curves, warped=True)
