"""The log likelihood of each row under each draw, with hidden causes integrated out. The engine gives only totals."""

from collections.abc import Iterable

import numpy as np

from bayescausal.inference.hidden_values import log_likelihoods_by_row
from bayescausal.queries.draws import Part
from bayescausal.specs.evaluator import log_likelihood, row_cost
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

_BATCH = 300_000  # numbers held at once


def row_log_likelihoods(spec: Spec, theta: np.ndarray, rows: Rows, chosen: np.ndarray) -> np.ndarray:
    """(draws, chosen rows)."""
    if spec.by_row:
        return log_likelihoods_by_row(spec, theta, rows, chosen)
    found, step = np.empty((len(theta), len(chosen))), max(1, _BATCH // row_cost(spec))
    for start in range(0, len(chosen), step):
        inputs = rows.inputs_at(some := chosen[start : start + step])
        for at in range(0, len(theta), batch := step // len(some)):
            found[at : at + batch, start : start + step] = log_likelihood(spec, theta[at : at + batch, None], inputs)
    return found


def scored_rows(parts: Iterable[Part], rows: Rows, chosen: np.ndarray) -> np.ndarray:
    """Which of the rows have something to predict: a unit that was observed whole, and not wholly set."""
    seen, natural = rows.was_observed(chosen), ~rows.was_set[chosen]
    return np.any([seen[:, part.spec.columns].all(1) & natural[:, part.spec.members].any(1) for part in parts], 0)


def joint_log_likelihoods(parts: Iterable[Part], draws: int, rows: Rows, chosen: np.ndarray) -> np.ndarray:
    """(draws, chosen rows) of one graph. A variable counts where it and its causes were observed."""
    seen, total = rows.was_observed(chosen), np.zeros((draws, len(chosen)))
    for part in parts:
        whole = np.flatnonzero(seen[:, part.spec.columns].all(1))
        total[np.ix_(part.indices, whole)] += row_log_likelihoods(part.spec, part.theta, rows, chosen[whole])
    return total
