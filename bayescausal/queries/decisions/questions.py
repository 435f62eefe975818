"""Which question about time order would remove the most doubt about the graph."""

import numpy as np
import pandas as pd

from bayescausal.graphs.constraints import Constraints, closure
from bayescausal.queries.decisions.doubt import open_links
from bayescausal.queries.paths import Paths

_LEAST_GAIN = 0.005  # wrong links
_COLUMNS = ["first", "second", "gain", "probability_first"]


def next_questions(paths: Paths, known: Constraints) -> pd.DataFrame:
    """A cause comes before its effects, and of two variables with no path between them either may come first.

    Doubt is the expected number of links in which a drawn graph differs from the true one. An answer removes twice
    the variance that it explains in each link.
    """
    size, links = len(known.allowed), open_links(paths)
    possible = closure(known.allowed)
    for pair in known.forbidden_paths:
        possible[pair] = False
    above = np.array([paths.below([j])[:, :size] for j in range(size)]).transpose(0, 2, 1)
    links, listed = links - links.mean(0), []
    for first in range(size):
        seconds = np.flatnonzero(possible[first] & possible[:, first] & (np.arange(size) > first))
        answers = (1 + above[first, seconds].astype(np.float32) - above[seconds, first]) / 2
        chances = answers.mean(1)
        covariances = (answers - chances[:, None]) @ links / len(links)
        gains = 2 * (covariances**2).sum(1) / np.maximum(chances * (1 - chances), 1e-9)
        for second, gain, chance in zip(seconds, gains.tolist(), chances.tolist(), strict=True):
            a, b = (first, second) if chance >= 0.5 else (second, first)
            listed += [(paths.table.names[a], paths.table.names[b], gain, max(chance, 1 - chance))] * (
                gain > _LEAST_GAIN
            )
    return pd.DataFrame(sorted(listed, key=lambda row: -row[2]), columns=_COLUMNS)
