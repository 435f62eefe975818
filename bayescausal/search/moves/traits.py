"""Propose one hidden cause behind a whole block of columns, which no chain of small moves would reach."""

from collections.abc import Iterator

import numpy as np

from bayescausal.search.moves.edits import Cause

FEWEST_IN_BLOCK, _MOST_IN_BLOCK = 4, 60
_FEWEST_IN_PART, _MOST_PARTS = 3, 6
_CLEAR = 2.0  # standard errors of the weakest correlation in a block


def blocks(correlation: np.ndarray, rows: float) -> Iterator[tuple[Cause, ...]]:
    """Clusters of columns that all go together. Each comes alone, and then with the tighter clusters that it holds.

    Correlated traits look like the second: one cause of all their items, and one more for each trait.
    """
    from scipy.cluster.hierarchy import linkage, to_tree
    from scipy.spatial.distance import squareform

    strengths = np.abs(correlation).clip(0, 1)
    for cluster in to_tree(linkage(squareform(1 - strengths, checks=False), "average"), rd=True)[1]:
        members = cluster.pre_order()
        if not FEWEST_IN_BLOCK <= len(members) <= _MOST_IN_BLOCK:
            continue
        if np.quantile(strengths[np.ix_(members, members)], 0.1) < _CLEAR / np.sqrt(rows):
            continue
        yield (Cause(members),)
        parts = [cluster]
        for _ in range(min(len(members), 2 * _MOST_PARTS) - 1):
            loosest = max(parts, key=lambda part: (part.dist, part.count))
            parts = [*(part for part in parts if part is not loosest), loosest.left, loosest.right]
            own = [Cause(part.pre_order()) for part in parts if part.count >= _FEWEST_IN_PART]
            if 0 < len(own) <= _MOST_PARTS and len(members) >= 2 * _FEWEST_IN_PART:
                yield Cause(members), *own
