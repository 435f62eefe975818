"""Dose-response curves, and the doubt that they gain beyond the data."""

import numpy as np

from bayescausal.queries.averages import AS_OBSERVED, Responses
from bayescausal.queries.population import Cases
from bayescausal.queries.question import Contrast, Question
from bayescausal.queries.support import drift, excess

_SLOPE_DOSES = (0.02, 0.25, 0.5, 0.75, 0.98)  # quantiles


def curves(responses: Responses, doses: np.ndarray, cases: Cases) -> np.ndarray:
    """(doses, draws): each row's own outcome plus the model's change from its own dose, averaged over the rows."""
    question, paths = responses.question, responses.paths
    # A censored row has no outcome of its own, and only the corrected means have a design's doubt.
    has_design = paths.table.clusters is not None or paths.table.weights is not None
    if question.readout.horizon is not None or (has_design and question.has_path(paths).all()):
        return responses.means(doses, np.arange(len(paths.draws)), cases)

    def outcomes(chosen: np.ndarray, rows: Cases) -> np.ndarray:
        return np.broadcast_to(question.readout.of(rows.values[question.outcome]), (1, len(chosen), len(rows)))

    def moved(chosen: np.ndarray, rows: Cases) -> np.ndarray:
        means = responses.at(np.r_[AS_OBSERVED, doses], chosen, rows)
        return means[1:] + np.where(rows.was_set[question.outcome], 0.0, outcomes(chosen, rows) - means[0])

    found, linked = np.zeros((len(doses), len(paths.draws))), responses.may_move
    if linked.any():
        found[:, linked] = responses.average(moved, len(doses) + 1, np.flatnonzero(linked), cases)
    if not linked.all():
        natural = ~cases.was_set[question.outcome, 0]
        rows = cases.where(natural) if natural.any() else cases
        found[:, ~linked] = responses.average(outcomes, 1, np.flatnonzero(~linked), rows)
    return found


def steepest(responses: Responses, cases: Cases) -> np.ndarray:
    """Each draw's steepest slope between quantiles of the cause."""
    question = responses.question
    sample = responses.paths.rows.scales[question.cause].sample
    doses = np.unique(np.quantile(sample, _SLOPE_DOSES))
    doses = doses if len(doses) > 1 else sample[[0, -1]]
    alone = Question((Contrast(question.cause, *doses[[0, -1]]),), question.readout)
    total = Responses(responses.paths, alone, responses.rng)
    return np.abs(np.diff(curves(total, doses, cases), axis=0) / np.diff(doses)[:, None]).max(0)


def extrapolation_noise(responses: Responses, doses: np.ndarray, cases: Cases) -> np.ndarray:
    """(doses, draws): on each side of the data, every draw's curve bends away by an amount of its own."""
    scale = responses.paths.rows.scales[responses.question.cause]
    distance = excess(scale, doses)
    if not distance.any():
        return np.zeros((len(doses), 1))
    bends = responses.rng.standard_normal((2, len(responses.paths.draws))) * steepest(responses, cases)
    return drift(distance, np.ptp(scale.sample))[:, None] * bends[1 * (distance > 0)] * responses.may_move
