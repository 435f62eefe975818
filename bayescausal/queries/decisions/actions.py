"""Which feasible change would do the most for an outcome."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.data.table import record_name
from bayescausal.errors import InputError, unknown_name
from bayescausal.queries.averages import AS_OBSERVED, Responses
from bayescausal.queries.estimation import measure_of
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import Cases, code, label, meets, observed, variable
from bayescausal.queries.question import Contrast, Question, readout_of
from bayescausal.specs.scales import Scale

_DRAWS = 1000
_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)  # the doses that are tried by default: every row could plausibly have them
_SIGNS = {"higher": 1, "lower": -1}
_COLUMNS = ["set_to", "change", "low", "high", "probability_best", "probability_of_harm"]


def _feasible(scale: Scale, allowed: Any) -> np.ndarray:
    """The doses to try: levels or quantiles, a list, or a (low, high) range."""
    column, sample = scale.column, scale.sample
    if column.levels:
        levels = np.arange(len(column.levels), dtype=float)
        doses = levels if allowed is None else levels[meets(column, levels, allowed)]
    elif allowed is None:
        doses = np.r_[np.quantile(sample, _QUANTILES, method="nearest"), sample[[0, -1]][: 2 * (scale.distinct == 2)]]
    elif isinstance(allowed, tuple):
        inside = sample[meets(column, sample, allowed)]
        usual = np.quantile(sample, _QUANTILES, method="nearest")[[0, -1]]
        usual = usual.clip(inside[0], inside[-1]) if len(inside) else usual
        ends = [own if end is None else code(column, end) for end, own in zip(allowed, usual, strict=True)]
        doses = np.linspace(ends[0], ends[1], len(_QUANTILES)).clip(sample[0], sample[-1]) if len(inside) else inside
        doses = doses.round() if column.kind == "count" else doses
    else:
        doses = np.array([code(column, dose) for dose in np.ravel(np.asarray(allowed, object))])
    if not len(doses) or doses.min() < sample[0] or doses.max() > sample[-1]:
        low, high = (label(column, end) for end in sample[[0, -1]])
        raise InputError(
            f"The data have {column.name!r} from {low} to {high}. Give values within that, not {allowed!r}."
        )
    return np.unique(doses)


def _changes(responses: Responses, doses: np.ndarray, chosen: np.ndarray, cases: Cases) -> np.ndarray:
    means = responses.at(np.r_[AS_OBSERVED, doses], chosen, cases)
    return means[1:] - means[0]


def best_actions(paths: Paths, outcome: Any, can_change: Any, better: str, level: Any, horizon: Any) -> pd.DataFrame:
    table, paths = paths.table, paths.affordable(_DRAWS)
    if not isinstance(better, str) or better not in _SIGNS:
        raise InputError(unknown_name("way to be better", better, _SIGNS))
    if can_change is None:
        measured = (each for each in table.columns[: paths.size] if not each.is_hidden or each.reliability)
        records = {record_name(each.name) for each in table.columns if each.reliability}
        can_change = [each.name for each in measured if each.name not in {str(outcome), *records}]
    if not isinstance(can_change, Mapping):
        can_change = dict.fromkeys(can_change if isinstance(can_change, list | tuple | set) else [can_change])
    allowed = {variable(table, name): each for name, each in can_change.items()}
    tried, best = {j: _feasible(paths.rows.scales[j], each) for j, each in allowed.items()}, {}
    readout = readout_of(paths.rows, outcome, level, horizon, tried)
    if not allowed or readout.position in allowed:
        raise InputError(f"can_change must name at least one variable, and not the outcome {str(outcome)!r} itself.")
    for j, doses in tried.items():
        question = Question((Contrast(j, doses[0], doses[-1]),), readout)
        responses = Responses(paths, question, paths.draws.generator("actions", table.names[j]))
        changes, chosen = np.zeros((len(doses), len(paths.draws))), np.flatnonzero(responses.may_move)
        if len(chosen):
            values = partial(_changes, responses, doses)
            changes[:, chosen] = responses.average(values, len(doses) + 1, chosen, observed(paths.rows, [j]))
        k = int(np.argmax(_SIGNS[better] * changes.mean(1)))
        best[table.names[j]] = label(table.columns[j], doses[k]) if changes.any() else None, changes[k]
    gains = _SIGNS[better] * np.array([changes for _, changes in best.values()])
    wins = (gains == gains.max(0)) & (gains > 0)  # where nothing helps, the best is to leave things alone
    listed = [
        (dose, changes.mean(), *equal_tailed(changes, 0.9), own_wins.mean(), np.mean(own_gains < 0))
        for (dose, changes), own_wins, own_gains in zip(best.values(), wins, gains, strict=True)
    ]
    frame = pd.DataFrame(listed, pd.Index(list(best), name="variable"), _COLUMNS, object)
    frame = frame.astype(dict.fromkeys(_COLUMNS[1:], float))
    frame = frame.sort_values("change", ascending=better == "lower", kind="stable")
    frame.attrs["measure"] = measure_of(paths, question)
    return frame
