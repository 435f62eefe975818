"""Rows as they would have been after an action: each keeps its own errors and hidden causes.

Arrays are (worlds, draws, rows), and any of those axes may have length one.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bayescausal.queries.abduction import drawing, infer_hidden, inputs_of, of_draws
from bayescausal.queries.paths import Batch, Paths, in_order, is_additive
from bayescausal.queries.population import Cases
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.evaluator import advance, predict
from bayescausal.specs.responses.discrete import Levels
from bayescausal.specs.terms import Inputs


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
            self.weight[:, ~active[:, position]] /= len(paths.table.columns[position].levels)
        batches = paths.batches(chosen, active)
        hidden = [self._hidden(batch) for batch in batches]
        for number, ready, team in in_order(batches, active):
            self._solve(batches[number].only(ready), team, [values[ready] for values in hidden[number]])

    def __getitem__(self, column: int) -> np.ndarray:
        return np.broadcast_to(self._read(np.arange(self._size[1]), -1, column), self._size)

    def _hidden(self, batch: Batch) -> list[np.ndarray]:
        moving = [each for each in batch.spec.equations if self._active[batch.at, each.position].any()]
        if not batch.spec.causes or all(map(is_additive, moving)):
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

    def _solve(self, batch: Batch, team: list[int], hidden: list[np.ndarray]) -> None:
        positions = [batch.spec.members[member] for member in team]

        def inputs(member: int) -> Inputs:
            return inputs_of(batch, self._cases, partial(self._read, batch.at, batch.spec.members[member]))

        held = [np.bool_(position in self._action.values) for position in positions]
        solved = advance(batch.spec, batch.theta, team, inputs, partial(self._respond, batch, hidden), held, hidden)
        for position, values in zip(positions, solved, strict=True):
            self._write(batch.at, position, values)

    def _respond(
        self, batch: Batch, hidden: list[np.ndarray], member: int, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        """The member under new predictors. A cell that was set says nothing of its error, so that is drawn."""
        position, response = batch.spec.members[member], batch.spec.equations[member].response
        if self._expected and position == self._expected.position and not batch.spec.is_loop:
            if isinstance(response, Levels):
                return response.probabilities(new, shape) @ self._expected.scores
            return response.mean(new, shape)
        if (level := self._action.branches.get(position)) is not None:
            self.weight[:, batch.at] *= np.exp(response.log_density(NUMPY, level, new, shape))
            return level
        facts, size = inputs_of(batch, self._cases), (len(batch.at), self._size[2])
        old, value = (
            predict(batch.spec, batch.theta, member, facts, hidden)[0],
            np.broadcast_to(facts.values[position], size),
        )
        if facts.was_set[position].any():
            value = np.where(facts.was_set[position], drawing(batch, size, self._rng)(member, old, shape), value)
        moved = response.counterfactual(self._rng, value, old, new, shape)
        return moved + of_draws(self._action.shifts.get(position, np.zeros(())), batch.at)
