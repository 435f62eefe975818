"""From a question to its answer."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import xarray as xr

from bayescausal.data.table import Column
from bayescausal.errors import InputError, LimitError
from bayescausal.queries.assumptions import bias_scale, rests_on
from bayescausal.queries.averages import Responses
from bayescausal.queries.correction import corrected_effects
from bayescausal.queries.curves import curves, extrapolation_noise
from bayescausal.queries.effect import Effect
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import Cases, code, frame_of, label, observed, subgroup, supplied
from bayescausal.queries.question import Question
from bayescausal.queries.support import beyond_the_data

_DOSES, _MOST_DOSES = 21, 1000


def _responses(paths: Paths, question: Question) -> Responses:
    names = paths.table.names
    return Responses(paths, question, paths.draws.generator(names[question.cause], names[question.outcome]))


def estimate(paths: Paths, question: Question, population: Any = None) -> Effect:
    responses, scale = _responses(paths, question), paths.rows.scales[question.cause]
    fitted = observed(paths.rows, [question.cause])
    target = fitted if population is None else supplied(paths.table, frame_of(population))
    target = target.where(subgroup(paths.table, target, question.among))
    doses = np.array([question.control, question.treated])
    draws, warnings = np.zeros(len(paths.draws)), list[str]()
    if question.control != question.treated and question.has_path(paths).any():
        model, carried = cache(lambda: responses.effects(target)), None if population is None else target
        draws, warnings = corrected_effects(responses, model, fitted, carried)
        draws += np.diff(extrapolation_noise(responses, doses, fitted), axis=0)[0]
        warnings += filter(None, [beyond_the_data(scale, doses)])
        if (scores := question.readout.scores) is not None:
            draws = draws.clip(-np.ptp(scores), np.ptp(scores))
    return Effect(
        scale.column.name,
        paths.table.names[question.outcome],
        label(scale.column, question.control),
        label(scale.column, question.treated),
        draws / question.per,
        question.kind,
        question.per != 1,
        _measure(paths, question),
        _scope(paths, question, population is not None),
        tuple(warnings),
        paths.draws.graphs,
        _describe_graph=lambda rank: (paths.weighing.names[rank], str(paths.draws.origin.weighing.graph(rank))),
        _rests_on=lambda: rests_on(paths, question),
        _bias_scale=lambda: bias_scale(paths, question),
        _unit="standard deviation" if _is_standard(scale.column) else "unit",
    )


def _is_standard(column: Column) -> bool:
    return column.is_hidden and not column.reliability


def _measure(paths: Paths, question: Question) -> str:
    column, scores = paths.table.columns[question.outcome], question.readout.scores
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
    parts += [f"where {name} is {'within ' * isinstance(v, tuple)}{v}" for name, v in question.among.items()]
    return ", ".join(parts)


def _corrections(responses: Responses, doses: np.ndarray, fitted: Cases, target: Cases) -> np.ndarray:
    """(doses, draws): what gives each curve the corrected effect, and leaves its mean over the rows' own doses alone.

    That is a straight line, or a step for each level of a categorical cause.
    """
    question, scale = responses.question, responses.paths.rows.scales[responses.question.cause]

    def gap(treated: float) -> np.ndarray:
        asked = Responses(responses.paths, replace(question, treated=treated), responses.rng)
        model = asked.effects(target)
        return corrected_effects(asked, lambda: model, fitted)[0] - model

    own = target.values[question.cause, 0]
    if scale.column.kind == "categorical":
        levels, none = range(len(scale.column.levels)), np.zeros(len(responses.paths.draws))
        steps = np.array([none if level == question.control else gap(level) for level in levels])
        return steps[doses.astype(int)] - np.bincount(own.astype(int), target.shares, len(levels)) @ steps
    control, treated = scale.standard.of(np.array([question.control, question.treated]))
    centred = scale.standard.of(doses) - target.shares @ scale.standard.of(own)
    return np.outer(centred, gap(question.treated) / (treated - control))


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
    values = curves(responses, coded, target) + _corrections(responses, coded, fitted, target)
    values += extrapolation_noise(responses, coded, fitted)
    if (scores := question.readout.scores) is not None:
        values = values.clip(scores.min(), scores.max())
    outcome = paths.table.names[question.outcome]
    attrs = {"cause": column.name, "outcome": outcome, "measure": _measure(paths, question)}
    attrs["warnings"] = beyond_the_data(scale, coded) or ""
    return xr.DataArray(values.T, {"dose": column.decode(coded)}, ("draw", "dose"), outcome, attrs)
