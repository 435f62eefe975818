"""What a row's known cells say about its hidden causes and its unknown cells, by importance resampling."""

from collections.abc import Callable, Sequence

import numpy as np

from bayescausal.queries.paths import Batch, Paths, in_order
from bayescausal.queries.population import Cases, with_values
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.terms import Inputs

FEWEST_PARTICLES, _MOST_PARTICLES = 16, 400
_CELLS = 1_000_000  # particles, times draws, times rows

Reader = Callable[[int], np.ndarray]  # a column's values for a batch's draws


def of_draws(array: np.ndarray, at: np.ndarray) -> np.ndarray:
    return array if array.ndim < 2 or array.shape[-2] == 1 else array[..., at, :]


def facts(cases: Cases, batch: Batch) -> Reader:
    return lambda column: of_draws(cases.values[column], batch.at)


def predict(
    batch: Batch, member: int, cases: Cases, read: Reader, hidden: Sequence[np.ndarray] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """One equation's predictors and shape parameters."""
    form, node = batch.form, batch.form.equations[member].node
    inputs = Inputs(
        {parent: read(parent) for parent in node.parents},
        of_draws(cases.group, batch.at),
        {node.position: of_draws(cases.was_shifted[node.position], batch.at)},
    )
    return form.predictors(NUMPY, batch.theta, member, inputs, hidden), form.shape(NUMPY, batch.theta, member, inputs)


def draw_all(
    batch: Batch, member: int, fit: tuple[np.ndarray, np.ndarray], size: tuple[int, ...], rng: np.random.Generator
) -> np.ndarray:
    predictors, shape = fit
    return batch.form.equations[member].response.draw(
        rng, np.broadcast_to(predictors, (*size, predictors.shape[-1])), shape
    )


def _particles(cells: int) -> int:
    return int(np.clip(_CELLS // cells, FEWEST_PARTICLES, _MOST_PARTICLES))


def _winners(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(0)[None]


def infer_hidden(batch: Batch, cases: Cases, draws: int, rng: np.random.Generator) -> list[np.ndarray]:
    """A value of each hidden cause for each draw and complete row, given the whole district."""
    size = (_particles(draws * len(cases)), len(batch.at), len(cases))
    hidden, read = batch.form.draw_hidden(rng, batch.theta, size), facts(cases, batch)
    log_weights = np.zeros(size)
    for member, position in enumerate(batch.form.members):
        response = batch.form.equations[member].response
        density = response.log_density(NUMPY, read(position), *predict(batch, member, cases, read, hidden))
        log_weights += np.where(of_draws(cases.was_set[position], batch.at), 0.0, density)
    winners = _winners(log_weights, rng)[..., None]
    return [np.take_along_axis(values, winners, 0)[0] for values in hidden]


def complete(paths: Paths, chosen: np.ndarray, cases: Cases, rng: np.random.Generator) -> Cases:
    """Shared rows with each unknown cell drawn given the known ones, once for each chosen draw."""
    unknown = np.isnan(cases.values[: paths.size, 0])
    gappy = np.flatnonzero(unknown.any(1)).tolist()
    if not gappy:
        return cases
    wanted = paths.below(gappy)[chosen]
    for batch in paths.batches(chosen, wanted):
        wanted[batch.at[:, None], batch.form.members] = True
    batches = paths.batches(chosen, wanted)
    informative = (wanted.any(0) & ~unknown.all(1)).any()
    size = (_particles(len(chosen) * len(cases) * len(gappy)) if informative else 1, len(chosen), len(cases))
    values = dict(enumerate(cases.values)) | {j: np.tile(cases.values[j], (*size[:2], 1)) for j in gappy}
    hidden = [batch.form.draw_hidden(rng, batch.theta, (size[0], len(batch.at), size[2])) for batch in batches]
    log_weights = np.zeros(size)
    for number, ready, team in in_order(batches, wanted):
        batch, causes = batches[number].only(ready), [each[:, ready] for each in hidden[number]]
        log_weights[:, batch.at] += _fill(batch, team, cases, values, causes, (size[0], len(batch.at), size[2]), rng)
    winners = _winners(log_weights, rng)
    return with_values(cases, {j: np.take_along_axis(values[j], winners, 0)[0] for j in gappy})


def _fill(
    batch: Batch,
    team: list[int],
    cases: Cases,
    values: dict[int, np.ndarray],
    hidden: list[np.ndarray],
    size: tuple[int, ...],
    rng: np.random.Generator,
) -> np.ndarray:
    """Draw the team's unknown cells into `values`, and return the log density of its known ones."""
    form, positions = batch.form, [batch.form.members[member] for member in team]
    known = ~np.isnan(cases.values[positions])

    def read(column: int) -> np.ndarray:
        return of_draws(values[column], batch.at)

    def open_loop(column: int) -> np.ndarray:
        return np.array(form.rows.scales[column].centre) if column in positions else read(column)

    if not known.all():
        drawn = [draw_all(batch, m, predict(batch, m, cases, open_loop, hidden), size, rng) for m in team]
        filled = np.stack(
            [np.where(k, cases.values[j], x) for k, j, x in zip(known, positions, drawn, strict=True)], -1
        )
        if form.is_loop:
            filled = form.equilibrium(batch.theta, filled, np.moveaxis(known, 0, -1))
        for place, position in enumerate(positions):
            if not known[place].all():
                values[position][:, batch.at] = filled[..., place]
    log_density = np.zeros(size)
    for member, position, seen in zip(team, positions, known, strict=True):
        if seen.any():
            fit = predict(batch, member, cases, read, hidden)
            log_density += np.where(seen, form.equations[member].response.log_density(NUMPY, read(position), *fit), 0.0)
    return log_density
