"""Bootstrap stability: the whole analysis again, on rows drawn with replacement."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayescausal.certainty import LIKELY
from bayescausal.checks.alarms import in_words, quoted_columns
from bayescausal.checks.result import Finding
from bayescausal.checks.sample import resampled
from bayescausal.data.table import Table
from bayescausal.search.weighing import Weighing
from bayescausal.specs.assembly import confounded_pairs_of, edges_of

_NAME = "bootstrap stability"
_LISTED = 0.05


def stability(
    table: Table, weighing: Weighing, again: Callable[[Table], Weighing] | None, resamples: int
) -> tuple[Finding, pd.DataFrame | None]:
    if again is None:
        return Finding(_NAME, "not applicable", "The graph is given, so there is no choice to repeat."), None
    if not resamples:
        return Finding(
            _NAME, "not applicable", "Not asked for. With bootstrap=20, the analysis runs 20 more times."
        ), None
    rng = np.random.default_rng(weighing.seed)
    weighings = [weighing, *(again(_bootstrapped(table, rng)) for _ in range(resamples))]
    found = pd.DataFrame(map(_links, weighings)).fillna(0.0)
    real, drawn = found.iloc[0], found.iloc[1:]
    links = pd.DataFrame({"probability": real, "resampled": drawn.mean(), "kept": (drawn > 0.5).mean()})
    links = links[links.max(axis=1) > _LISTED].sort_values("probability", ascending=False)
    links = links.rename_axis("link").reset_index()
    claimed = links[links.probability >= LIKELY]
    if shaky := claimed.link[claimed.kept < 0.5].tolist():
        return Finding(_NAME, "doubt", f"Most of {resamples} resamples lose {in_words(shaky)}."), links
    if claimed.empty:
        return Finding(_NAME, "ok", "No link is likely, so there is none to lose."), links
    return Finding(
        _NAME, "ok", f"Every likely link holds in {claimed.kept.min():.0%} or more of {resamples} resamples."
    ), links


def _bootstrapped(table: Table, rng: np.random.Generator) -> Table:
    """Clusters are drawn whole, and rows with counts as the rows that they stand for."""
    size = len(table.values)
    if table.clusters is not None:
        count = table.clusters.max() + 1
        times = np.bincount(rng.integers(count, size=count), minlength=count)[table.clusters]
        return resampled(table, np.repeat(np.arange(size), times))
    if table.counts is not None:
        counts = rng.multinomial(table.row_count, table.counts / table.counts.sum())
        return resampled(replace(table, counts=counts.astype(float)), np.flatnonzero(counts))
    return resampled(table, rng.integers(size, size=size))


def _links(weighing: Weighing) -> dict[str, float]:
    names = quoted_columns(weighing.columns)
    links: dict[str, float] = {}
    for unit, probability in zip(weighing.units, weighing.unit_probabilities, strict=True):
        for arrow, pairs in (("->", edges_of(unit)), ("<->", confounded_pairs_of(unit))):
            for link in (f"{names[first]} {arrow} {names[second]}" for first, second in pairs):
                links[link] = min(1.0, links.get(link, 0.0) + probability)
    return links
