"""Joint draws of graph, form and parameters. A unit's parameters are drawn when they are first needed."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayescausal.inference import engine
from bayescausal.inference.executors import Workers
from bayescausal.inference.models import Models
from bayescausal.search.weighing import Weighing
from bayescausal.specs.spec import Spec

DRAWS = 2000


class Part(NamedTuple):
    """The draws in which one unit takes one form, in the order in which the sampler made them."""

    unit: int  # its place in Weighing.units
    choice: int  # the form's place among the unit's
    spec: Spec
    indices: np.ndarray  # among the joint draws, at random
    theta: np.ndarray  # (len(indices), parameters)


def allot(shares: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """A shuffled systematic sample of positions, so that each gets its share to within one draw."""
    totals = np.cumsum(shares)
    return rng.permutation(np.searchsorted(totals, (np.arange(count) + rng.random()) / count * totals[-1]))


class Draws:
    def __init__(self, models: Models, weighing: Weighing, graphs: np.ndarray | None = None) -> None:
        self.models, self.weighing = models, weighing
        # Each draw's graph, by its place in Weighing.graphs.
        self.graphs = allot(weighing.shares, DRAWS, np.random.default_rng(weighing.seed)) if graphs is None else graphs
        self.units = weighing.graphs[self.graphs]  # (draws, variables)
        self.drawn: dict[int, list[Part]] = {}  # by unit
        self.origin = self  # the draws of the user's own graphs, of which these may be a view

    def __len__(self) -> int:
        return len(self.graphs)

    def generator(self, *purpose: object) -> np.random.Generator:
        """Keyed by its purpose, so that the order of calls has no effect."""
        return np.random.default_rng([self.weighing.seed, zlib.crc32(repr(purpose).encode())])

    def indices(self, unit: int) -> np.ndarray:
        return np.flatnonzero(self.units[:, self.weighing.units[unit].members[0]] == unit)

    def parts(self, units: Iterable[int]) -> list[Part]:
        """Ask for many units at once, as those not yet drawn are then drawn in parallel."""
        wanted = list(dict.fromkeys(map(int, units)))
        self._draw([unit for unit in wanted if unit not in self.drawn])
        return [part for unit in wanted for part in self.drawn[unit]]

    def _draw(self, units: list[int]) -> None:
        jobs, tasks, weighing = [], [], self.weighing
        for unit in units:
            specs, score = self.models[weighing.units[unit]], weighing.scores[unit]
            rng = self.generator("forms", *specs[0].places)
            indices = rng.permutation(self.indices(unit))
            choices = allot(score.probabilities, len(indices), rng)
            for k in np.unique(choices).tolist():
                jobs.append((unit, k, specs[k], chosen := indices[choices == k]))
                tasks.append((engine.draw, weighing.units[unit], weighing.seed, k, score.specs[k].modes, len(chosen)))
        results = dict(Workers(self.models).run(tasks))
        for at, job in enumerate(jobs):
            self.drawn.setdefault(job[0], []).append(Part(*job, results[at]))


class FirstDraws(Draws):
    """The first few of the joint draws, which are in random order, for questions that take much work for each."""

    def __init__(self, draws: Draws, count: int) -> None:
        super().__init__(draws.models, draws.weighing, draws.graphs[:count])
        self._all, self.origin = draws, draws.origin

    def _draw(self, units: list[int]) -> None:
        for part in self._all.parts(units):
            if (kept := part.indices < len(self)).any():
                self.drawn.setdefault(part.unit, []).append(
                    part._replace(indices=part.indices[kept], theta=part.theta[kept])
                )
