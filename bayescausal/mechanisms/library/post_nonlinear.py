"""Curves and an error, seen through a learnt increasing function such as the exponential.

For a variable without parents this is a flexible distribution, with any skew and several humps.
"""

from bayescausal.mechanisms.library.curved import curves
from bayescausal.mechanisms.mechanism import Mechanism, Node


def suits(node: Node) -> bool:
    return node.is_continuous and len(node.rows.scales[node.position].warp_knots) >= 3


MECHANISM = Mechanism("post-nonlinear", 0.1, suits, curves, warped=True)
