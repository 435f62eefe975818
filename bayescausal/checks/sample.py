"""The rows and draws that the checks work on, whose number does not grow with the table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescausal.data.table import Table
from bayescausal.inference.score import Effort
from bayescausal.inference.scorer import Scorer
from bayescausal.posterior.structure import Structure
from bayescausal.queries.draws import Draws, Part

DRAWS = 300
MOST_FITTED_ROWS = 5000


def units_in(posterior: Structure, graph: int = 0) -> list[int]:
    return list(dict.fromkeys(posterior.weighing.graphs[graph].tolist()))


def resampled(table: Table, picked: np.ndarray) -> Table:
    """The table of those rows, and the extremes of any column that would otherwise be constant."""
    flat = np.fmin.reduce(table.values[picked]) < np.fmax.reduce(table.values[picked])
    extremes = [find(table.values[:, j]) for j in np.flatnonzero(~flat) for find in (np.nanargmin, np.nanargmax)]
    picked = np.concatenate([picked, extremes]).astype(int)
    gaps, (row, column) = np.flatnonzero(np.isnan(table.values)), np.nonzero(np.isnan(table.values[picked]))
    by_row = {name: getattr(table, name)[picked] for name in ("values", "groups", "was_set", "was_shifted")}
    imputations = table.imputations[:, np.searchsorted(gaps, picked[row] * len(table.columns) + column)]
    return replace(table, **by_row, row_labels=table.row_labels[picked], imputations=imputations)


class Fitted:
    """Parameter draws of a few graphs. A long table is fitted again on a random sample of its rows."""

    def __init__(self, posterior: Structure, graphs: Sequence[int], most_rows: int = MOST_FITTED_ROWS) -> None:
        rows, weighing, seed = posterior.rows, posterior.weighing, posterior.call.seed
        if len(rows.table.values) > most_rows:
            picked = rows.source[rows.sample(most_rows, np.random.default_rng(seed))]
            scorer = Scorer(resampled(rows.table, picked), rows.settings, seed)
            units = list(dict.fromkeys(unit for graph in graphs for unit in units_in(posterior, graph)))
            refitted = dict(zip(units, scorer.score([weighing.units[i] for i in units], Effort.LAPLACE), strict=True))
            scores = [refitted.get(i, score) for i, score in enumerate(weighing.scores)]
            rows, weighing = scorer.rows, replace(weighing, scores=scores)
        self.rows = rows
        self.parts: dict[int, list[Part]] = {}  # by unit; together they hold DRAWS draws
        for graph in graphs:
            new = [unit for unit in units_in(posterior, graph) if unit not in self.parts]
            for part in Draws(rows, weighing, seed, np.full(DRAWS, graph)).parts(new):
                self.parts.setdefault(part.unit, []).append(part)
