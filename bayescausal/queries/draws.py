"""Joint draws of graph, form and parameters. A unit's parameters are drawn when they are first needed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayescausal.inference import engine
from bayescausal.inference.executors import Workers
from bayescausal.priors.forms import forms_of
from bayescausal.search.weighing import Weighing
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Form

DRAWS = 2000


class Part(NamedTuple):
    """The draws in which one unit takes one form."""

    unit: int  # its place in Weighing.units
    form: Form
    indices: np.ndarray  # among the joint draws, ascending
    theta: np.ndarray  # (len(indices), parameters)


def allot(shares: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A shuffled systematic sample of positions, so that each gets its share to within one draw."""
    totals = np.cumsum(shares)
    return rng.permutation(np.searchsorted(totals, (np.arange(count) + rng.random()) / count * totals[-1]))


class Draws:
    def __init__(self, rows: Rows, weighing: Weighing, seed: int, graphs: np.ndarray | None = None) -> None:
        self.rows, self.weighing, self.seed = rows, weighing, seed
        # Each draw's graph, by its place in Weighing.graphs.
        self.graphs = allot(weighing.shares, DRAWS, np.random.default_rng(seed)) if graphs is None else graphs
        self.units = weighing.graphs[self.graphs]  # (draws, variables)
        # By unit: each of its draws' form, and the parameters of each form that occurs.
        self.drawn: dict[int, tuple[np.ndarray, dict[int, np.ndarray]]] = {}
        self._parts: dict[int, list[Part]] = {}

    def __len__(self) -> int:
        return len(self.graphs)

    def indices(self, unit: int) -> np.ndarray:
        return np.flatnonzero(self.units[:, self.weighing.units[unit].members[0]] == unit)

    def parts(self, units: Iterable[int]) -> list[Part]:
        """Ask for many units at once, as those not yet drawn are then drawn in parallel."""
        wanted = list(dict.fromkeys(map(int, units)))
        self._draw([unit for unit in wanted if unit not in self.drawn])
        for unit in wanted:
            if unit not in self._parts:
                forms, indices = forms_of(self.rows, self.weighing.units[unit]), self.indices(unit)
                choices, thetas = self.drawn[unit]
                self._parts[unit] = [Part(unit, forms[k], indices[choices == k], theta) for k, theta in thetas.items()]
        return [part for unit in wanted for part in self._parts[unit]]

    def _draw(self, units: list[int]) -> None:
        choices, jobs, tasks = {}, [], []
        for unit in units:
            score, count = self.weighing.scores[unit], len(self.indices(unit))
            choices[unit] = allot(score.probabilities, count, np.random.default_rng([self.seed, count]))
            for k, times in zip(*np.unique(choices[unit], return_counts=True), strict=True):
                jobs.append((unit, int(k)))
                tasks.append((engine.draw, self.weighing.units[unit], self.seed, k, score.forms[k].modes, int(times)))
        results = dict(Workers(self.rows).run(tasks))
        self.drawn |= {unit: (choices[unit], {}) for unit in units}
        for at, (unit, k) in enumerate(jobs):
            self.drawn[unit][1][k] = results[at]
