"""What would have happened to given rows, and whether a cause was necessary or sufficient."""

from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescausal.errors import InputError, LimitError
from bayescausal.queries.abduction import complete
from bayescausal.queries.arms import FEWEST_IN_ARM
from bayescausal.queries.averages import Responses
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.interventions import (
    MOST_CELLS,
    action_of,
    after,
    check_count,
    dataset,
    extrapolations,
)
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import Cases, frame_of, label, observed, subgroup, supplied
from bayescausal.queries.question import Question

_CELLS = 100_000  # draws times rows, at once
_USUAL_CELLS = 20_000_000  # of a result, unless the user asks for more draws


def counterfactual(paths: Paths, rows: Any, settings: dict[str, Any], count: int | None) -> xr.Dataset:
    table, frame = paths.table, frame_of(rows)
    cases, width = supplied(paths.table, frame), len(frame) * paths.size
    count = int(np.clip(_USUAL_CELLS // width, 1, len(paths.draws))) if count is None else check_count(count)
    if count > len(paths.draws) or count * width > MOST_CELLS:
        raise LimitError(f"The limit is {len(paths.draws):,} draws, and {MOST_CELLS:,} values in all. Ask for fewer.")
    rng, chosen = paths.draws.generator("counterfactual", sorted(settings)), np.arange(count)
    values, step = np.empty((paths.size, count, len(cases))), max(1, _CELLS // count)
    for start in range(0, len(cases), step):
        part = complete(paths, chosen, cases.stretch(start, start + step), rng)
        action = action_of(table, settings, (count, len(part)), rng)
        values[..., start : start + step] = after(paths, chosen, part, action, rng).values[: paths.size]
    found = dataset(table, values, ["draw", "row"], extrapolations(paths, action, values))
    return found.assign_coords({list(found.sizes)[1]: frame.index.to_flat_index().to_numpy()})


@dataclass(frozen=True, eq=False, repr=False)
class Causation:
    """Draws of the probabilities of causation. The bounds hold however the errors link the two worlds."""

    description: str
    draws: xr.DataArray  # (draw, quantity, figure): the figures are the model's value and its two bounds

    @property
    def table(self) -> pd.DataFrame:
        """Posterior means, and a 90% interval that allows for both the bounds and the sampling error."""
        frame = self.draws.mean("draw").to_pandas().rename_axis(columns=None)
        lower, upper = (self.draws.sel(figure=side).values.T for side in ("lower_bound", "upper_bound"))
        return frame.assign(
            low=[equal_tailed(each, 0.9)[0] for each in lower], high=[equal_tailed(each, 0.9)[1] for each in upper]
        )

    @property
    def necessity(self) -> float:
        """Of the treated rows with the outcome, the share that would not have had it under control."""
        return float(self.table.model["necessity"])

    @property
    def sufficiency(self) -> float:
        """Of the control rows without the outcome, the share that would have had it if treated."""
        return float(self.table.model["sufficiency"])

    def __str__(self) -> str:
        return f"{fill(self.description, 100)}\n{self.table.to_string(float_format='{:.3f}'.format)}"

    __repr__ = __str__


def causation(paths: Paths, question: Question) -> Causation:
    cause, outcome = (paths.table.columns[j] for j in (question.cause, question.outcome))
    scores = question.readout.scores
    if scores is None or set(scores) != {0, 1}:
        raise InputError(
            f"Necessity and sufficiency need a discrete outcome. Name one level of {outcome.name!r} with level=."
        )
    rng = paths.draws.generator("causation", cause.name, outcome.name)
    responses, cases = Responses(paths, question, rng), observed(paths.rows, [question.cause])
    cases = cases.where(subgroup(paths.table, cases, question.among))
    dose, had = cases.values[question.cause, 0], question.readout.of(cases.values[question.outcome, 0])
    found, linked = np.zeros((len(paths.draws), 3, 3)), np.flatnonzero(responses.may_move)
    sides = [(question.treated, question.control, 1), (question.control, question.treated, 0)]
    for place, (own, other, state) in enumerate(sides):
        if cases.weight[0] @ (dose == own) < FEWEST_IN_ARM:
            raise InputError(
                f"Fewer than {FEWEST_IN_ARM} rows have {cause.name!r} at {label(cause, own)!r}. "
                "Give control and treated values that are common, or use counterfactual for single rows."
            )
        if len(linked):
            found[linked, place] = _reversals(responses, linked, cases.where(dose == own), other, state)
    # Both at once is a sum of the two over everyone (Tian and Pearl's identity), within the two arms.
    compared = cases.weight[0] @ np.isin(dose, [question.control, question.treated])
    shares = [cases.weight[0] @ ((dose == own) & (had == state)) / compared for own, _, state in sides]
    found[:, 2] = shares @ found[:, :2]
    coords = {"quantity": ["necessity", "sufficiency", "both"], "figure": ["model", "lower_bound", "upper_bound"]}
    description = (
        f"Whether {cause.name} = {label(cause, question.treated)}, against {label(cause, question.control)}, is "
        f"necessary or sufficient for {outcome.name} = {outcome.levels[scores.argmax()]}. Data can only bound these. "
        "The model's value assumes that each row keeps its rank."
    )
    return Causation(description, xr.DataArray(found, coords, ("draw", "quantity", "figure")))


def _reversals(responses: Responses, chosen: np.ndarray, arm: Cases, other: float, state: int) -> np.ndarray:
    """(draws, 3): of the arm's rows in this state, the share that the other dose would take out, and its bounds."""
    question = responses.question

    def values(draws: np.ndarray, cases: Cases) -> np.ndarray:
        own, swapped = responses.at(np.array([cases.values[question.cause].flat[0], other]), draws, cases)
        own, swapped = (own, swapped) if state else (1 - own, 1 - swapped)
        return np.stack([own, swapped, np.maximum(own - swapped, 0)])

    own, swapped, lost = responses.average(values, 3, chosen, arm)
    lower, upper = np.clip([own - swapped, 1 - swapped] / own, 0, 1)
    return np.stack([np.clip(lost / own, lower, upper), lower, upper], -1)
