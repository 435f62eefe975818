"""The rows and draws that the checks work on, whose number does not grow with the table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescausal.data.table import BY_ROW, Table
from bayescausal.inference.models import Models
from bayescausal.queries.draws import Draws, Part
from bayescausal.search.weighing import Weighing

DRAWS = 300
MOST_FITTED_ROWS = 5000


def resampled(table: Table, picked: np.ndarray) -> Table:
    """The table of those rows, and the extremes of any column that would otherwise be constant."""
    flat = np.fmin.reduce(table.values[picked]) < np.fmax.reduce(table.values[picked])
    extremes = [find(table.values[:, j]) for j in np.flatnonzero(~flat) for find in (np.nanargmin, np.nanargmax)]
    picked = np.concatenate([picked, extremes]).astype(int)
    gaps, (row, column) = np.flatnonzero(np.isnan(table.values)), np.nonzero(np.isnan(table.values[picked]))
    by_row = {name: cells[picked] for name in BY_ROW if (cells := getattr(table, name)) is not None}
    imputations = table.imputations[:, np.searchsorted(gaps, picked[row] * len(table.columns) + column)]
    return replace(table, **by_row, imputations=imputations)


def fitted_draws(
    models: Models, weighing: Weighing, ranks: Sequence[int], most_rows: int = MOST_FITTED_ROWS
) -> list[Draws]:
    """Of each of a few graphs. A long table's specs are fitted again on a random sample of its rows."""
    if len(models.table.values) > most_rows:
        picked = models.rows.source[models.rows.sample(most_rows, np.random.default_rng(weighing.seed))]
        units = [weighing.units[i] for rank in ranks for i in weighing.units_in(rank)]
        plain = replace(resampled(models.table, picked), weights=None, counts=None)
        models = Models(plain, models.settings, {unit: models[unit] for unit in units})
    found = [Draws(models, weighing, np.full(DRAWS, rank)) for rank in ranks]
    for draws in found:
        draws.drawn = found[0].drawn  # a unit is in all the draws of any graph that has it
    return found


def all_parts(draws: Draws) -> list[Part]:
    return draws.parts(draws.units[0])
