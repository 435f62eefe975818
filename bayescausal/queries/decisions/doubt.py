"""The doubt about the graph, as a table of which links each joint draw has."""

import numpy as np

from bayescausal.queries.paths import Paths
from bayescausal.specs.assembly import confounded_pairs_of, edges_of

_SETTLED = 0.005  # a link that is this near to sure, either way, holds no doubt worth removing


def open_links(paths: Paths) -> np.ndarray:
    """(draws, links): the edges and shared hidden causes that some draws have and others lack."""
    holders: dict[tuple[bool, int, int], list[np.ndarray]] = {}
    for number in np.unique(paths.draws.units).tolist():
        unit, at = paths.weighing.units[number], paths.draws.indices(number)
        links = {(False, *edge) for edge in edges_of(unit)} | {(True, *pair) for pair in confounded_pairs_of(unit)}
        for link in sorted(links):
            holders.setdefault(link, []).append(at)
    count = len(paths.draws)
    held = [at for each in holders.values() if _SETTLED < len(at := np.concatenate(each)) / count < 1 - _SETTLED]
    found = np.zeros((count, len(held)), np.float32)
    for k, at in enumerate(held):
        found[at, k] = 1
    return found
