"""The share of rows that would not yet have had an event, at each time after an action."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from bayescausal.errors import InputError, LimitError
from bayescausal.queries.averages import Responses
from bayescausal.queries.horizons import horizon_of, thinly_followed
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import observed, subgroup, variable
from bayescausal.queries.question import Question, contrast_of, doses_in
from bayescausal.queries.readouts import Readout
from bayescausal.queries.support import beyond_the_data

_TIMES, _MOST_TIMES = 21, 200


def survival(
    paths: Paths, outcome: Any, settings: Mapping[str, Any], times: Any, among: Mapping[str, Any]
) -> xr.DataArray:
    rows, position = paths.rows, variable(paths.table, outcome)
    causes = [variable(paths.table, name) for name in settings]
    if not causes or position in causes or any(each is None for each in settings.values()):
        raise InputError(f"Say what is done to the causes of {str(outcome)!r}, as in do={{'treated': True}}.")
    contrasts = tuple(
        contrast_of(rows.scales[j], j, each, each)[0] for j, each in zip(causes, settings.values(), strict=True)
    )
    if times is None:
        every_arm = {j: np.unique(rows.scales[j].sample).tolist() for j in causes}  # so that curves share their times
        times = np.linspace(0, horizon_of(rows, position, None, every_arm), _TIMES)
    elif not 0 < np.size(times) <= _MOST_TIMES:
        raise (LimitError if np.size(times) else InputError)(f"Give from 1 to {_MOST_TIMES} times.")
    times = np.unique(
        [
            time != 0 and horizon_of(rows, position, time, doses_in(contrasts))
            for time in np.ravel(np.asarray(times, object))
        ]
    )
    cases, everyone = observed(rows, causes), np.arange(len(paths.draws))
    cases, found = cases.where(subgroup(paths.table, cases, among)), np.empty((len(everyone), len(times)))
    for k, time in enumerate(times.astype(float).tolist()):
        question = Question(contrasts, Readout(position, horizon=time, is_survival=True), among=among)
        responses = Responses(paths, question, paths.draws.generator("survival", str(outcome)))
        is_start = time == 0 and rows.scales[position].sample[0] > 0
        found[:, k] = 1.0 if is_start else responses.means(np.array([question.treated]), everyone, cases)[0]
    warnings = [
        beyond_the_data(rows.scales[each.cause], np.array(each.treated)) for each in contrasts if not each.is_shift
    ]
    warnings.append(thinly_followed(rows, position, times[-1], doses_in(contrasts)))
    attrs = {"outcome": paths.table.names[position], "warnings": " ".join(filter(None, warnings))}
    # Each time has a correction of its own. Sorting them makes a falling curve, and keeps its area.
    return xr.DataArray(-np.sort(-found.clip(0, 1)), {"time": times.astype(float)}, ("draw", "time"), "survival", attrs)
