"""From a question to its answer."""

from typing import Any

import numpy as np
import xarray as xr

from bayescausal.data.table import Column
from bayescausal.errors import InputError, LimitError
from bayescausal.queries.assumptions import bias_scale, rests_on
from bayescausal.queries.averages import Responses
from bayescausal.queries.curves import curves, extrapolation_noise
from bayescausal.queries.effect import Effect
from bayescausal.queries.horizons import thinly_followed
from bayescausal.queries.interventions import MOST_CELLS, check_count
from bayescausal.queries.overlap import overlap_doubt
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import (
    Cases,
    code,
    every_row,
    frame_of,
    in_words,
    label,
    observed,
    subgroup,
    supplied,
)
from bayescausal.queries.question import Contrast, Question, Shift
from bayescausal.queries.support import beyond_the_data

_DOSES, _MOST_DOSES = 21, 1000
_USUAL_CELLS, _FEWEST_DRAWS = 2_000_000, 40  # of the rows' own effects


def _responses(paths: Paths, question: Question) -> Responses:
    names = paths.table.names
    return Responses(paths, question, paths.draws.generator(names[question.cause], names[question.outcome]))


def estimate(paths: Paths, question: Question, population: Any = None) -> Effect:
    responses, fitted = _responses(paths, question), observed(paths.rows, question.causes)
    target = fitted if population is None else supplied(paths.table, frame_of(population))
    target = target.where(subgroup(paths.table, target, question.among))
    changes, warnings, slope = np.zeros(len(paths.draws)), list[str](), _slope_of_scale(question, fitted)
    if question.control != question.treated and responses.may_move.any():
        changes = responses.effects(target)
        noise, warnings = _beyond_the_rows(responses, fitted, changes.mean() / slope, population is None)
        changes += slope * noise
        if question.scale == "difference":
            changes = changes.clip(-(widest := np.ptp(question.readout.bounds)), widest)
    names, controls, treateds = zip(*(_labelled(paths, each) for each in question.contrasts), strict=True)
    is_one = len(names) == 1
    return Effect(
        " and ".join(names),
        paths.table.names[question.outcome],
        controls[0] if is_one else controls,
        treateds[0] if is_one else treateds,
        changes / question.per if question.scale == "difference" else np.exp(changes / question.per),
        question.kind,
        question.per != 1,
        measure_of(paths, question),
        _scope(paths, question, population is not None),
        tuple(warnings),
        paths.draws.graphs,
        question.has_path(paths) & (changes != 0),
        question.scale,
        _causes=names,
        _spread=slope * (question.readout.of(paths.rows.scales[question.outcome].sample).std() or 1.0) / question.per,
        _describe_graph=lambda rank: (paths.weighing.names[rank], str(paths.draws.origin.weighing.graph(rank))),
        _rests_on=lambda: rests_on(paths, question, bool(changes.any())),
        _bias_scale=lambda: slope * bias_scale(paths, question),
        _unit="standard deviation" if _is_standard(paths.table.columns[question.cause]) else "unit",
    )


def _slope_of_scale(question: Question, cases: Cases) -> float:
    """What a small change in the outcome's mean is on the effect's scale, or on its logarithm."""
    if question.scale == "difference":
        return 1.0
    mean = max(float(cases.shares @ question.readout.of(cases.values[question.outcome, 0])), 1e-300)
    return 1 / (mean * (1 - mean) if question.scale == "odds" else mean)


def _beyond_the_rows(responses: Responses, fitted: Cases, effect: float, is_own: bool) -> tuple[np.ndarray, list[str]]:
    """The doubt to add where the rows say nothing, and every warning."""
    paths, question, first = responses.paths, responses.question, responses.question.contrasts[0]
    doubt, poor_overlap = overlap_doubt(paths, question, fitted, effect) if is_own else (0.0, None)
    noise = responses.rng.normal(0, doubt, len(paths.draws)) * responses.may_move
    if not first.is_shift and len(question.contrasts) == 1:
        noise += np.diff(extrapolation_noise(responses, np.array([first.control, first.treated]), fitted), axis=0)[0]
    noise[responses.may_move] -= noise[responses.may_move].mean()
    warnings = [poor_overlap, thinly_followed(paths.rows, question.outcome, question.readout.horizon, question.doses)]
    for each in question.contrasts:
        scale, doses = paths.rows.scales[each.cause], np.array([each.control, each.treated])
        warnings.append(beyond_the_data(scale, doses + scale.sample[:, None] if each.is_shift else doses))
    solved = map(responses.corrections.of, np.flatnonzero(responses.active.any(0)).tolist())
    warnings += [warning for correction in solved if correction for warning in correction.warnings]
    return noise, list(dict.fromkeys(filter(None, warnings)))


def _labelled(paths: Paths, contrast: Contrast) -> tuple[str, Any, Any]:
    column, doses = paths.table.columns[contrast.cause], (contrast.control, contrast.treated)
    control, treated = (Shift(dose) if contrast.is_shift else label(column, dose) for dose in doses)
    return column.name, control, treated


def row_effects(paths: Paths, question: Question, rows: Any, count: int | None) -> xr.DataArray:
    responses, frame = _responses(paths, question), None if rows is None else frame_of(rows)
    cases = every_row(paths.rows).take(paths.rows.places) if frame is None else supplied(paths.table, frame)
    labels = paths.table.row_labels if frame is None else frame.index.to_flat_index().to_numpy()
    labels, cases = _once_each(labels, cases) if frame is None else (labels, cases)
    usual = int(np.clip(_USUAL_CELLS // len(cases), _FEWEST_DRAWS, len(paths.draws)))
    count = usual if count is None else check_count(count)
    if count > len(paths.draws) or count * len(cases) > MOST_CELLS:
        raise LimitError(f"The limit is {len(paths.draws):,} draws, and {MOST_CELLS:,} values in all. Ask for fewer.")
    found = np.zeros((count, len(cases)))
    if len(chosen := np.flatnonzero(responses.may_move[:count])):
        found[chosen] = responses.differences(chosen, cases)[0] / question.per
    attrs = {"outcome": paths.table.names[question.outcome], "measure": measure_of(paths, question)}
    return xr.DataArray(found, {"row": labels}, ("draw", "row"), "effect", attrs)


def _once_each(labels: np.ndarray, cases: Cases) -> tuple[np.ndarray, Cases]:
    """A row with a count is in the table many times."""
    first = np.sort(np.unique(labels, return_index=True)[1])
    return labels[first], cases.take(first)


def _is_standard(column: Column) -> bool:
    return column.is_hidden and not column.reliability


def measure_of(paths: Paths, question: Question) -> str:
    column, scores = paths.table.columns[question.outcome], question.readout.scores
    if (horizon := question.readout.horizon) is not None:
        return f"the mean of {column.name} up to {horizon:.4g}"
    if scores is not None and scores.sum() == scores.max() == 1:
        return f"the probability that {column.name} is {column.levels[scores.argmax()]}"
    if _is_standard(column):
        return f"the mean of {column.name} (in standard deviations)"
    return f"the mean {'level ' * isinstance((*column.levels, 0)[0], str)}of {column.name}"


def _scope(paths: Paths, question: Question, carried: bool) -> str:
    columns = paths.table.columns
    parts = [f"{question.kind} effect"] * (question.kind != "total")
    if question.mediators:
        parts.append(f"with respect to {' and '.join(columns[j].name for j in question.mediators)}")
    parts += [f"holding {columns[j].name} at {label(columns[j], value)}" for j, value in question.holding.items()]
    parts += ["in the new population"] * carried
    parts += [f"where {name} is {in_words(condition)}" for name, condition in question.among.items()]
    return ", ".join(parts)


def dose_response(paths: Paths, question: Question, doses: Any) -> xr.DataArray:
    responses, scale = _responses(paths, question), paths.rows.scales[question.cause]
    column = scale.column
    if doses is not None:
        if not 0 < np.size(doses) <= _MOST_DOSES:
            raise (LimitError if np.size(doses) else InputError)(f"Give from 1 to {_MOST_DOSES:,} doses.")
        coded = np.array([code(column, dose) for dose in np.ravel(np.asarray(doses, object))])
    elif column.levels or scale.distinct <= _DOSES:
        coded = np.arange(len(column.levels), dtype=float) if column.levels else np.unique(scale.sample)
    else:
        low, high = np.quantile(scale.sample, [0.01, 0.99])
        coded = np.linspace(low, high, _DOSES)
        coded = np.unique(coded.round() if column.kind == "count" else coded)
    fitted = observed(paths.rows, [question.cause])
    target = fitted.where(subgroup(paths.table, fitted, question.among))
    values = curves(responses, coded, target)
    values += extrapolation_noise(responses, coded, fitted)
    values = values.clip(*question.readout.bounds)
    outcome = paths.table.names[question.outcome]
    attrs = {"cause": column.name, "outcome": outcome, "measure": measure_of(paths, question)}
    attrs["warnings"] = beyond_the_data(scale, coded) or ""
    return xr.DataArray(values.T, {"dose": column.decode(coded)}, ("draw", "dose"), outcome, attrs)
