"""Rows as they would have been after an action: each keeps its own errors and hidden causes.

Arrays are (worlds, draws, rows), and any of those axes may have length one.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bayescausal.queries.abduction import draw_all, facts, infer_hidden, of_draws, predict
from bayescausal.queries.paths import Batch, Paths, in_order, is_additive
from bayescausal.queries.population import Cases
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.responses.discrete import Levels


@dataclass(frozen=True, eq=False)
class Action:
    """Everything is by column position."""

    worlds: int
    values: Mapping[int, np.ndarray]
    shifts: Mapping[int, np.ndarray] = field(default_factory=dict)  # added to what the variable would have been
    edges: Mapping[tuple[int, int], np.ndarray] = field(default_factory=dict)  # the parent's value for one child alone
    # Levels that each world tries in place of a random one. The world's `weight` is then their probability.
    branches: Mapping[int, np.ndarray] = field(default_factory=dict)

    def reach(self, paths: Paths, wanted: Collection[int]) -> np.ndarray:
        """(draws, variables): the equations to solve again, to learn the wanted variables."""
        reached = paths.below([*self.values, *self.shifts]) & paths.above(wanted, self.values.keys())
        reached[:, [j for j in self.values if j < paths.size]] = False
        return reached


@dataclass(frozen=True, eq=False)
class Readout:
    """How an outcome's values become numbers."""

    position: int
    scores: np.ndarray | None  # of its levels

    def of(self, values: np.ndarray) -> np.ndarray:
        return values if self.scores is None else self.scores[values.round().astype(int)]


class Worlds:
    """Solves the `active` equations of the chosen draws on complete rows.

    The variable that `expected` names is replaced by its mean given its causes, so nothing active may depend on it.
    """

    def __init__(
        self,
        paths: Paths,
        chosen: np.ndarray,
        cases: Cases,
        action: Action,
        active: np.ndarray,
        rng: np.random.Generator,
        expected: Readout | None = None,
    ) -> None:
        self._cases, self._action, self._active, self._rng, self._expected = cases, action, active, rng, expected
        self._size = (action.worlds, len(chosen), len(cases))
        self._slots = np.cumsum(active, 0) - 1
        self._moved = {
            j: np.zeros((action.worlds, count, len(cases))) for j, count in enumerate(active.sum(0)) if count
        }
        self.weight = np.ones(self._size if action.branches else (1, 1, 1))
        for position in action.branches:
            self.weight[:, ~active[:, position]] /= len(paths.rows.table.columns[position].levels)
        batches = paths.batches(chosen, active)
        hidden = [self._hidden(batch) for batch in batches]
        for number, ready, team in in_order(batches, active):
            batch = batches[number].only(ready)
            if batch.form.is_loop:
                self._settle(batch)
            else:
                self._solve(batch, team[0], [values[ready] for values in hidden[number]])

    def __getitem__(self, column: int) -> np.ndarray:
        return np.broadcast_to(self._read(np.arange(self._size[1]), -1, column), self._size)

    def _hidden(self, batch: Batch) -> list[np.ndarray]:
        moving = [each for each in batch.form.equations if self._active[batch.at, each.node.position].any()]
        if not batch.form.causes or all(map(is_additive, moving)):
            return []
        return infer_hidden(batch, self._cases, self._size[1], self._rng)

    def _read(self, at: np.ndarray, child: int, column: int) -> np.ndarray:
        fixed = self._action.edges.get((column, child), self._action.values.get(column))
        if fixed is not None:
            return of_draws(fixed, at)
        before = of_draws(self._cases.values[column], at)
        if column not in self._moved or not (active := self._active[at, column]).any():
            return before
        moved = self._moved[column][:, self._slots[at, column]]
        return moved if active.all() else np.where(active[:, None], moved, before)

    def _write(self, at: np.ndarray, position: int, values: np.ndarray) -> None:
        if position in self._moved:
            active = self._active[at, position]
            values = np.broadcast_to(values, (self._size[0], len(at), self._size[2]))
            self._moved[position][:, self._slots[at[active], position]] = values[:, active]

    def _carried_over(self, batch: Batch, member: int, new: np.ndarray, hidden: list[np.ndarray]) -> np.ndarray:
        """The value under new predictors. A cell that an experiment set says nothing of its error, so that is drawn."""
        position, read = batch.form.members[member], facts(self._cases, batch)
        size = (len(batch.at), self._size[2])
        old, shape = predict(batch, member, self._cases, read, hidden)
        value, was_set = np.broadcast_to(read(position), size), of_draws(self._cases.was_set[position], batch.at)
        if was_set.any():
            value = np.where(was_set, draw_all(batch, member, (old, shape), size, self._rng), value)
        moved = batch.form.equations[member].response.counterfactual(self._rng, value, old, new, shape)
        return moved + of_draws(self._action.shifts.get(position, np.zeros(())), batch.at)

    def _solve(self, batch: Batch, member: int, hidden: list[np.ndarray]) -> None:
        position, response = batch.form.members[member], batch.form.equations[member].response
        new, shape = predict(batch, member, self._cases, partial(self._read, batch.at, position), hidden)
        if self._expected and position == self._expected.position:
            if isinstance(response, Levels):
                values = response.probabilities(new, shape) @ self._expected.scores
            else:
                values = response.mean(new, shape)
        elif position in self._action.branches:
            values = self._action.branches[position]
            self.weight[:, batch.at] *= np.exp(response.log_density(NUMPY, values, new, shape))
        else:
            values = self._carried_over(batch, member, new, hidden)
        self._write(batch.at, position, values)

    def _settle(self, batch: Batch) -> None:
        """A loop's equilibrium. Set members act as outside causes, so within the loop they count as centred."""
        form = batch.form
        centres = {j: np.array(form.rows.scales[j].centre) for j in form.members}
        is_set = np.array([j in self._action.values for j in form.members])
        free = set(form.members) - set(self._action.values)

        def read(child: int, column: int) -> np.ndarray:
            return centres[column] if column in free else self._read(batch.at, child, column)

        open_loop = [
            self._carried_over(batch, member, predict(batch, member, self._cases, partial(read, j))[0], [])
            if j in free
            else centres[j]
            for member, j in enumerate(form.members)
        ]
        settled = form.equilibrium(batch.theta, np.stack(np.broadcast_arrays(*open_loop), -1), is_set)
        for member, position in enumerate(form.members):
            self._write(batch.at, position, settled[..., member])
