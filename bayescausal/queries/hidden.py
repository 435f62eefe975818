"""Hidden variables in queries: each row's value of them, and draws in which they are columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayescausal.data.table import Column, Table, record_name
from bayescausal.errors import InputError, LimitError
from bayescausal.inference.hidden_values import drawn_values
from bayescausal.inference.models import Models
from bayescausal.inference.score import Score
from bayescausal.queries.abduction import infer_hidden
from bayescausal.queries.draws import Draws, Part
from bayescausal.queries.interventions import MOST_CELLS, check_count
from bayescausal.queries.paths import Batch
from bayescausal.queries.population import every_row
from bayescausal.search.opened import hidden_names, opened
from bayescausal.specs.hidden import HiddenCause
from bayescausal.specs.spec import Spec
from bayescausal.specs.terms import Affine
from bayescausal.specs.unfolding import Unfolding, noisy_copy, rescaling

_SPREAD_ROWS = 1000  # on which a hidden variable's standard deviation is worked out for each draw
_USUAL_DRAWS, _FEWEST_DRAWS, _USUAL_CELLS = 500, 40, 2_000_000


def _is_one_each(spec: Spec) -> bool:
    return spec.hidden in ("", "1 hidden")


def _with_one_cause_each(draws: Draws, named_only: bool) -> Draws:
    """A `<->` may stand for several causes. To speak of its value is to take it for one, where the model can."""
    weighing, scores, changed = draws.weighing, list(draws.weighing.scores), set()
    for i in np.unique(draws.units).tolist():
        unit = weighing.units[i]
        kept = [_is_one_each(spec) for spec in draws.models[unit]]
        if any(kept) and not all(kept) and (unit.named or not named_only):
            forms = zip(scores[i].specs, kept, strict=True)
            scores[i] = Score(tuple(each if keep else each._replace(log_evidence=-np.inf) for each, keep in forms))
            changed.add(i)
    if not changed:
        return draws
    narrowed = Draws(draws.models, replace(weighing, scores=scores), draws.graphs)
    narrowed.drawn = {i: parts for i, parts in draws.drawn.items() if i not in changed}
    return narrowed


def _raw_values(draws: Draws, part: Part, count: int) -> Iterator[np.ndarray]:
    """(rows, hidden dimensions) for each of the part's first draws."""
    rows, rng = draws.models.rows, draws.generator("hidden values", part.spec.name, *part.spec.places)
    if all(cause.kind == "mixture" for cause in part.spec.causes):
        return drawn_values(part.spec, part.theta[:count], rows, rng)
    batches = (Batch(part.spec, np.zeros(1, int), theta[None, None]) for theta in part.theta[:count])
    return (np.concatenate(infer_hidden(batch, every_row(rows), 1, rng), -1)[0] for batch in batches)


def _rescaling(draws: Draws, part: Part, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = draws.models.rows
    chosen = rows.sample(_SPREAD_ROWS, np.random.default_rng(0))
    return rescaling(part.spec, part.theta, rows.inputs_at(chosen), values[chosen])


def _reported(draws: Draws, part: Part, count: int) -> Iterator[np.ndarray]:
    """(causes, the table's rows) for each of the part's first draws, in the units in which they are reported."""
    rows, rescaled = draws.models.rows, None
    scales = [rows.scales[cause.children[0]] if cause.is_true_value else None for cause in part.spec.causes]
    centres, spreads = np.array([(scale.centre, scale.spread) if scale else (0, 1) for scale in scales]).T
    for k, values in enumerate(_raw_values(draws, part, count)):
        rescaled = rescaled or _rescaling(draws, part, values)
        yield (centres + spreads * (rescaled[0][k] + rescaled[1][k] * values[rows.places])).T


def hidden_values(draws: Draws, rank: int, count: int | None) -> xr.Dataset:
    table, graph = draws.models.table, draws.weighing.graph(rank)
    units = [i for i in draws.weighing.units_in(rank) if draws.models[draws.weighing.units[i]][0].causes]
    if not units:
        raise InputError(f"The graph {graph} has no hidden cause, and no column with a reliability and an effect.")
    size = len(table.values)
    count = int(np.clip(_USUAL_CELLS // size, _FEWEST_DRAWS, _USUAL_DRAWS)) if count is None else check_count(count)
    if count > len(draws) or count * size * len(units) > MOST_CELLS:
        raise LimitError(f"The limit is {len(draws):,} draws, and {MOST_CELLS:,} values in all. Ask for fewer.")
    if (draws.graphs != rank).any():
        draws = Draws(draws.models, draws.weighing, np.full(len(draws), rank))
    draws, found = _with_one_cause_each(draws, named_only=False), dict[str, np.ndarray]()

    def label(cause: HiddenCause) -> str:
        children = frozenset(table.names[j] for j in cause.children)
        return cause.variable or graph.hidden_labels.get(children, "") * (len(cause.children) == len(cause.targets))

    for part in draws.parts(units):
        if part.spec.causes[0].kind == "mixed":
            raise InputError("With hidden='mixed', a <-> is no one variable, so it has no value. Leave that out.")
        kept = part.indices < count
        names = [(_is_one_each(part.spec) and label(cause)) or cause.name for cause in part.spec.causes]
        some = part._replace(theta=part.theta[np.argsort(~kept, kind="stable")])
        for index, values in zip(part.indices[kept], _reported(draws, some, max(1, int(kept.sum()))), strict=False):
            for name, own in zip(names, values, strict=True):
                found.setdefault(name, np.empty((count, size)))[index] = own
    dims = tuple(f"{dim}_" if dim in found else dim for dim in ("draw", "row"))
    return xr.Dataset({name: (dims, values) for name, values in found.items()}, {dims[1]: table.row_labels})


class Unfolded(Draws):
    """The same joint draws, on a table with a column for each named hidden variable.

    A column with a reliability holds its true value, and its record is one more column. The rows hold one draw of all
    that is hidden, which is enough to average an effect over them.
    """

    def __init__(self, draws: Draws) -> None:
        table, self._names = draws.models.table, hidden_names(draws.weighing)
        if table.lags:
            raise InputError("In a time series, a hidden cause cannot be asked about. Ask about the columns.")
        if draws.models.settings.hidden not in ("auto", 1):
            raise InputError(
                f"With hidden={draws.models.settings.hidden!r}, a name stands for several causes. Fit it with hidden=1."
            )
        self._folded = _with_one_cause_each(draws, named_only=True)
        records = [
            (j, replace(column, name=record_name(column.name), reliability=None))
            for j, column in enumerate(table.columns)
            if column.reliability
        ]
        weighing, self._origins = opened(draws.weighing, records)
        self._records = {j: (weighing.variables.index(column.name), column.name) for j, column in records}
        self._standards = {
            name: scale.standard for name, scale in zip(table.names, draws.models.rows.scales, strict=True)
        }
        self._standards |= {name: Affine(weighing.variables.index(name), 0.0, 1.0) for name in self._names}
        columns = tuple(replace(each, is_hidden=True) if each.reliability else each for each in weighing.columns)
        kept = {weighing.units[0]: ()}  # nothing is fitted on this table
        models = Models(self._table(columns), draws.models.settings, kept)
        super().__init__(models, replace(weighing, columns=columns), draws.graphs)
        self.origin = draws

    def _table(self, columns: tuple[Column, ...]) -> Table:
        table, rng = self._folded.models.table, self._folded.generator("unfolded")
        sources = [*range(len(table.columns)), *[0] * len(self._names), *self._records]
        cells = np.full(table.values.shape, -1)
        cells[np.isnan(table.values)] = range(table.imputations.shape[1])
        values, cells, drawn = table.values[:, sources], cells[:, sources], self._one_draw()
        for j, column in enumerate(columns):
            if column.name in drawn or column.name in self._names:
                values[:, j], cells[:, j] = drawn.get(column.name, rng.standard_normal(len(values))), -1
        extra = ((0, 0), (0, len(columns) - len(table.columns)))
        marks: dict[str, Any] = {name: np.pad(getattr(table, name), extra) for name in ("was_set", "was_shifted")}
        return replace(
            table, columns=columns, values=values, imputations=table.imputations[:, cells[cells >= 0]], **marks
        )

    def _one_draw(self) -> dict[str, np.ndarray]:
        """Of each hidden variable, under the commonest form that has it."""
        folded, found = self._folded, dict[str, np.ndarray]()
        units, counts = np.unique(folded.units, return_counts=True)
        for i in units[np.argsort(-counts, kind="stable")].tolist():
            wanted = {cause.variable for cause in folded.models[folded.weighing.units[i]][0].causes} - {"", *found}
            if wanted:
                part = max(folded.parts([i]), key=lambda each: len(each.indices))
                values = zip(part.spec.causes, next(_reported(folded, part, 1)), strict=True)
                found |= {cause.variable: own for cause, own in values if cause.variable in wanted}
        return found

    def _draw(self, units: list[int]) -> None:
        origins = {self._origins[i] for i in units}
        pieces = {
            (origin, unit.members): i
            for i, (origin, unit) in enumerate(zip(self._origins, self.weighing.units, strict=True))
        }
        for part in self._folded.parts(origins - {-1}):
            for spec, theta in self._unfolded(part):
                unit = pieces[part.unit, tuple(sorted(spec.members))]
                self.drawn.setdefault(unit, []).append(Part(unit, part.choice, spec, part.indices, theta))
        for unit in units:
            if self._origins[unit] < 0:
                name, indices = self.weighing.variables[self.weighing.units[unit].members[0]], self.indices(unit)
                spec, theta = noisy_copy(self._standards[name], self._standards[name].column, name, 1.0, len(indices))
                self.drawn[unit] = [Part(unit, 0, spec, indices, theta)]

    def _unfolded(self, part: Part) -> list[tuple[Spec, np.ndarray]]:
        found, table = [(part.spec, part.theta)], self._folded.models.table
        if any(cause.variable for cause in part.spec.causes):
            rescaled = _rescaling(self._folded, part, next(_raw_values(self._folded, part, 1)))
            found = Unfolding(part.spec, part.theta, rescaled, self._standards, self._records).districts()
        made = {position for spec, _ in found for position in spec.members}
        for j, (position, name) in self._records.items():
            if j in made and position not in made:  # it has no effects, so its record stood for it
                scale = np.sqrt(1 - (table.columns[j].reliability or 0))
                found.append(noisy_copy(self._standards[table.names[j]], position, name, scale, len(part.theta)))
        return found
