"""Rows as they would have been after an action: each keeps its own errors and hidden causes.

Arrays are (worlds, draws, rows), and any of those axes may have length one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bayescausal.queries.abduction import infer_hidden, inputs_of, of_draws
from bayescausal.queries.correction.corrections import Correction, Corrections
from bayescausal.queries.paths import Batch, Paths, in_order, is_additive
from bayescausal.queries.population import Cases
from bayescausal.queries.readouts import Readout
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.evaluator import advance, predict
from bayescausal.specs.spec import Equation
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
        corrections: Corrections | None,
        expected: Readout | None = None,
    ) -> None:
        self._chosen, self._corrections, self._pushes = chosen, corrections, dict[int, list[np.ndarray]]()
        self._passed = active & corrections.order.later[chosen] if corrections else active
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
        # An outcome whose mediators have faint edges into it waits for them all.
        is_last = np.isin(range(paths.size), corrections.through[:1] if corrections else ())
        for wanted in (active & ~is_last, active & is_last):
            for number, ready, team in in_order(batches, wanted) if wanted.any() else ():
                self._solve(batches[number].only(ready), team, [values[ready] for values in hidden[number]])

    def __getitem__(self, column: int) -> np.ndarray:
        return np.broadcast_to(self._read(np.arange(self._size[1]), -1, column), self._size)

    def _hidden(self, batch: Batch) -> list[np.ndarray]:
        moving = [each for each in batch.spec.equations if self._active[batch.at, each.position].any()]
        is_timed = self._expected and self._expected.horizon is not None
        if not batch.spec.causes or (all(map(is_additive, moving)) and not is_timed):
            return []
        return infer_hidden(batch, self._cases, self._size[1], self._rng)

    def _read(self, at: np.ndarray, child: int, column: int) -> np.ndarray:
        fixed = self._action.edges.get((column, child), self._action.values.get(column))
        if fixed is not None:
            return of_draws(fixed, at)
        before = of_draws(self._cases.values[column], at)
        if column not in self._moved or not (active := (self._active if child < 0 else self._passed)[at, column]).any():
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

    def _as_acted(self, at: np.ndarray, child: int, column: int) -> np.ndarray:
        """The column under the action alone, before any equation is solved."""
        fixed = self._action.edges.get((column, child), self._action.values.get(column))
        if fixed is not None:
            return of_draws(fixed, at)
        return of_draws(self._cases.values[column], at) + of_draws(self._action.shifts.get(column, np.zeros(())), at)

    def _pushed(self, batch: Batch, equation: Equation, correction: Correction) -> tuple[np.ndarray, np.ndarray]:
        """The correction in the rows as they are, and as they would be. What no equation moves is summed only once."""
        position, at, everyone = equation.position, batch.at, np.arange(len(self._chosen))
        if position not in self._pushes:
            reads = self._cases.values.__getitem__, partial(self._as_acted, everyone, position)
            inputs = (Inputs(_Columns(read), self._cases.group, {}, {}) for read in reads)
            self._pushes[position] = [correction.push(self._chosen, each) for each in inputs]
        old, new = (each[..., at, :, :] for each in self._pushes[position])
        assert self._corrections
        mediators = self._corrections.through[1:] if self._corrections.through[:1] == (position,) else ()
        sources = {*equation.parents, *mediators} - set(batch.spec.members if batch.spec.is_loop else ())
        if moved := [j for j in sources if j in self._moved and self._passed[at, j].any()]:
            group, before = of_draws(self._cases.group, at), _Columns(partial(self._as_acted, at, position))
            after = _Columns(lambda j: self._read(at, position, j) if j in moved else before[j])
            for sign, columns in ((1, after), (-1, before)):
                new = new + sign * correction.push(self._chosen[at], Inputs(columns, group, {}, {}), moved)
        return old, new

    def _respond(
        self, batch: Batch, hidden: list[np.ndarray], member: int, new: np.ndarray, shape: np.ndarray
    ) -> np.ndarray:
        """The member under new predictors. A cell that was set says nothing of its error, so that is drawn."""
        equation = batch.spec.equations[member]
        position, response = equation.position, equation.response
        is_free = position not in self._action.values
        correction = self._corrections.of(position) if self._corrections and is_free else None
        pushes = self._pushed(batch, equation, correction) if correction and correction.terms else None
        if self._expected and position == self._expected.position and not batch.spec.is_loop:
            if correction and pushes:
                return correction.link.expected(self._expected, response, new, shape, pushes[1])
            return self._expected.expected(response, new, shape)
        facts, size = inputs_of(batch, self._cases), (len(batch.at), self._size[2])
        old = predict(batch.spec, batch.theta, member, facts, hidden)[0]
        if correction and pushes:
            old = correction.link.pushed(response, old, shape, pushes[0])[1]
            response, new = correction.link.pushed(response, new, shape, pushes[1])
        if (level := self._action.branches.get(position)) is not None:
            self.weight[:, batch.at] *= np.exp(response.log_density(NUMPY, level, new, shape))
            return level
        value = np.broadcast_to(facts.values[position], size)
        if facts.was_set[position].any():
            drawn = response.draw(self._rng, np.broadcast_to(old, (*size, old.shape[-1])), shape)
            value = np.where(facts.was_set[position], drawn, value)
        moved = response.counterfactual(self._rng, value, old, new, shape)
        return moved + of_draws(self._action.shifts.get(position, np.zeros(())), batch.at)


class _Columns(dict[int, np.ndarray]):
    """Each is read when it is first needed."""

    def __init__(self, read: Callable[[int], np.ndarray]) -> None:
        self._read = read

    def __missing__(self, column: int) -> np.ndarray:
        return self.setdefault(column, self._read(column))
