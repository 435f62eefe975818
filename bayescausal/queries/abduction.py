"""What a row's known cells say about its hidden causes and its unknown cells, by importance resampling.

A row with no known cell is simply drawn forward.
"""

from collections.abc import Callable

import numpy as np

from bayescausal.queries.paths import Batch, Paths, in_order
from bayescausal.queries.population import Cases, with_values
from bayescausal.specs.evaluator import advance, draw_hidden, log_density, log_jacobian
from bayescausal.specs.terms import Inputs

FEWEST_PARTICLES, _MOST_PARTICLES = 16, 400
_CELLS = 1_000_000  # particles, times draws, times rows


def of_draws(array: np.ndarray, at: np.ndarray) -> np.ndarray:
    return array if array.ndim < 2 or array.shape[-2] == 1 else array[..., at, :]


def inputs_of(batch: Batch, cases: Cases, read: Callable[[int], np.ndarray] | None = None) -> Inputs:
    """What the batch's equations see: the rows as they are, unless `read` gives each column's values."""
    shifted, was_set = (
        {j: of_draws(marks[j], batch.at) for j in batch.spec.members} for marks in (cases.was_shifted, cases.was_set)
    )
    values = {j: read(j) if read else of_draws(cases.values[j], batch.at) for j in batch.spec.columns}
    return Inputs(values, of_draws(cases.group, batch.at), shifted, was_set)


def drawing(batch: Batch, size: tuple[int, ...], rng: np.random.Generator) -> Callable[..., np.ndarray]:
    """Fresh values of a member, from its predictors and shape."""
    return lambda member, predictors, shape: batch.spec.equations[member].response.draw(
        rng, np.broadcast_to(predictors, (*size, predictors.shape[-1])), shape
    )


def _particles(cells: int) -> int:
    return int(np.clip(_CELLS // cells, FEWEST_PARTICLES, _MOST_PARTICLES))


def _winners(log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(0)[None]


def infer_hidden(batch: Batch, cases: Cases, draws: int, rng: np.random.Generator) -> list[np.ndarray]:
    """A value of each hidden cause for each draw and complete row, given the whole district."""
    size, spec = (_particles(draws * len(cases)), len(batch.at), len(cases)), batch.spec
    hidden, inputs = draw_hidden(spec, batch.theta, size, rng), inputs_of(batch, cases)
    log_weights = np.sum([log_density(spec, batch.theta, m, inputs, hidden) for m in range(len(spec.members))], 0)
    winners = _winners(log_weights, rng)[..., None]
    return [np.take_along_axis(values, winners, 0)[0] for values in hidden]


def touched_by(paths: Paths, chosen: np.ndarray, gappy: list[int]) -> np.ndarray:
    """(chosen, variables): those whose equations bear on the unknown cells of these columns."""
    wanted = paths.below(gappy)[chosen]
    for batch in paths.batches(chosen, wanted):
        wanted[batch.at[:, None], batch.spec.members] = True
    return wanted


def complete(paths: Paths, chosen: np.ndarray, cases: Cases, rng: np.random.Generator) -> Cases:
    """Shared rows with each unknown cell drawn given the known ones, once for each chosen draw."""
    unknown = np.isnan(cases.values[: paths.size, 0])
    gappy = np.flatnonzero(unknown.any(1)).tolist()
    if not gappy:
        return cases
    wanted = touched_by(paths, chosen, gappy)
    informative = (wanted.any(0) & ~(unknown | cases.was_set[:, 0]).all(1)).any()
    count = _particles(len(chosen) * len(cases) * len(gappy)) if informative else 1
    values, log_weights = particles(paths, chosen, cases, wanted, count, rng)
    winners = _winners(log_weights, rng)
    return with_values(cases, {j: np.take_along_axis(values[j], winners, 0)[0] for j in gappy})


def particles(
    paths: Paths, chosen: np.ndarray, cases: Cases, wanted: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """(count, draws, rows): the columns with unknown cells drawn forward, and the log density of the known ones."""
    batches, size = paths.batches(chosen, wanted), (count, len(chosen), len(cases))
    values = {j: np.tile(c, (*size[:2], 1)) if np.isnan(c).any() else c for j, c in enumerate(cases.values)}
    hidden = [draw_hidden(batch.spec, batch.theta, (count, len(batch.at), len(cases)), rng) for batch in batches]
    log_weights = np.zeros(size)
    for number, ready, team in in_order(batches, wanted):
        batch, causes = batches[number].only(ready), [each[:, ready] for each in hidden[number]]
        log_weights[:, batch.at] += _fill(batch, team, cases, values, causes, (count, len(batch.at), len(cases)), rng)
    return values, log_weights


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
    spec, positions = batch.spec, [batch.spec.members[member] for member in team]
    known = list(~np.isnan(cases.values[positions]))

    def inputs(_: int = 0) -> Inputs:
        return inputs_of(batch, cases, lambda column: of_draws(values[column], batch.at))

    if not np.all(known):
        drawn = advance(spec, batch.theta, team, inputs, drawing(batch, size, rng), known, hidden)
        for position, seen, filled in zip(positions, known, drawn, strict=True):
            if not seen.all():
                values[position][:, batch.at] = filled
    total = np.zeros(size)
    for member, position, seen in zip(team, positions, known, strict=True):
        if (seen & ~cases.was_set[position]).any():
            total += np.where(seen, log_density(spec, batch.theta, member, inputs(), hidden), 0.0)
    if spec.is_loop:
        total += log_jacobian(spec, batch.theta, list(cases.was_set[positions] & known)) - log_jacobian(
            spec, batch.theta, known
        )
    return total
