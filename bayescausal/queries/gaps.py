"""A graph's evidence for the observed cells alone.

The engine scores the table as its imputations complete it. A user's own model has no such cells, so beside one the
graphs' figures are reweighted: the ratio of the two evidences is the posterior mean of the ratio of the likelihoods.
"""

from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from bayescausal.errors import InputError
from bayescausal.inference.engine import row_worth
from bayescausal.inference.models import Models
from bayescausal.queries.abduction import particles, touched_by
from bayescausal.queries.draws import Draws
from bayescausal.queries.likelihood import row_log_likelihoods
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import every_row
from bayescausal.search.opened import is_layered
from bayescausal.search.weighing import Weighing

_DRAWS, _PARTICLES = 400, 400
_CELLS = 1_000_000  # particles, times draws, times rows, at once


def on_observed_cells(models: Models, weighing: Weighing) -> Weighing:
    if not np.isnan(models.table.values[:, : len(models.table.names)]).any():
        return weighing
    if is_layered(weighing):
        raise InputError(
            "With missing cells, your own model cannot be weighed against a reliability or a hidden variable that has "
            "causes. Drop the incomplete rows from both."
        )
    shifts, errors = np.array([_shift(models, weighing, rank) for rank in range(len(weighing.names))]).T
    errors = np.hypot(weighing.standard_errors, errors)
    return replace(weighing, log_evidences=weighing.log_evidences + shifts, standard_errors=errors)


def _shift(models: Models, weighing: Weighing, rank: int) -> tuple[float, float]:
    rows, chosen, paths = models.rows, np.arange(_DRAWS), Paths(Draws(models, weighing, np.full(_DRAWS, rank)))
    unknown = np.isnan(rows.table.values[:, : paths.size])
    has_gap, rng = unknown.any(1), paths.draws.generator("gaps")
    wanted = touched_by(paths, chosen, np.flatnonzero(unknown.any(0)).tolist())
    cases = every_row(rows).take(rows.places[has_gap])
    cases.values[: paths.size, 0][unknown[has_gap].T] = np.nan
    seen, step = np.zeros(_DRAWS), max(1, _CELLS // (_PARTICLES * _DRAWS))
    for start in range(0, len(cases), step):
        log_weights = particles(paths, chosen, cases.stretch(start, start + step), wanted, _PARTICLES, rng)[1]
        seen += logsumexp(log_weights, 0, b=1 / _PARTICLES).sum(1)
    # The draws count each row for less than one, so both likelihoods are weighed against theirs.
    completed = np.zeros(_DRAWS)
    for unit, choice, spec, at, theta in paths.draws.parts(np.unique(paths.draws.units[wanted])):
        lacking = 1 - row_worth(rows, spec, weighing.scores[unit].specs[choice].modes[0])
        each = row_log_likelihoods(spec, theta, rows, np.arange(len(rows))) * rows.weight
        completed[at] += lacking * each.sum(1)
        seen[at] += lacking * each.sum(1) - each[:, has_gap[rows.source]].sum(1)
    shares = [np.exp(each - logsumexp(each)) for each in (seen, completed)]
    return logsumexp(seen) - logsumexp(completed), float(np.linalg.norm(shares[0] - shares[1]))
