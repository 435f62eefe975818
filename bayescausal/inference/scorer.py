"""Units' evidences on demand: each computed once, in parallel."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bayescausal.data.table import Table
from bayescausal.graphs.units import Unit
from bayescausal.inference import engine
from bayescausal.inference.cache import ScoreCache
from bayescausal.inference.executors import Workers
from bayescausal.inference.score import Effort, Score
from bayescausal.priors.mechanism import chosen_mechanisms
from bayescausal.priors.settings import Settings
from bayescausal.specs.rows import Rows

Progress = Callable[[int, int], None]  # told how many tasks were added, and how many ended


class Scorer:
    def __init__(
        self,
        table: Table,
        settings: Settings,
        seed: int = 0,
        executor: Any = None,
        cache: str | Path | None = None,
        progress: Progress = lambda added, ended: None,
    ) -> None:
        chosen_mechanisms(settings.mechanisms)
        self.table, self.settings, self.seed = table, settings, seed
        self.rows = Rows(table, settings)
        self._workers, self._progress = Workers(self.rows, executor), progress
        self._cache = ScoreCache(cache, self.rows, seed) if cache else None
        self._scores = self._cache.read() if self._cache else {}

    def score(self, units: Sequence[Unit], effort: Effort) -> list[Score]:
        missing = [unit for unit in dict.fromkeys(units) if (unit, effort) not in self._scores]
        missing.sort(key=lambda unit: -len(unit.members))  # long tasks first, so that the workers end together
        if missing and effort <= Effort.LAPLACE:
            self._approximate(missing, effort)
        elif missing:
            self._sample(missing, effort)
        return [self._scores[unit, effort] for unit in units]

    def _approximate(self, units: list[Unit], effort: Effort) -> None:
        earlier = self.score(units, Effort.GLANCE) if effort else [None] * len(units)
        tasks = [(engine.approximate, unit, self.seed, score) for unit, score in zip(units, earlier, strict=True)]
        self._progress(len(tasks), 0)
        for at, score in self._workers.run(tasks, small=len(units[0].members) == 1):
            self._keep(units[at], effort, score)
            self._progress(0, 1)

    def _sample(self, units: list[Unit], effort: Effort) -> None:
        """Sampling one form can make another matter, so this goes on until none does."""
        scores = dict(zip(units, self.score(units, Effort.LAPLACE), strict=True))
        while scores:
            wanted = {unit: engine.worth_sampling(score, effort) for unit, score in scores.items()}
            for unit in [unit for unit, indices in wanted.items() if not indices]:
                self._keep(unit, effort, scores.pop(unit))
            jobs = [(unit, index) for unit in scores for index in wanted[unit]]
            tasks = [(engine.sample, unit, self.seed, scores[unit], index, effort) for unit, index in jobs]
            self._progress(len(tasks), 0)
            for at, result in self._workers.run(tasks):
                unit, index = jobs[at]
                forms = scores[unit].forms
                scores[unit] = Score((*forms[:index], result, *forms[index + 1 :]))
                self._progress(0, 1)

    def _keep(self, unit: Unit, effort: Effort, score: Score) -> None:
        self._scores[unit, effort] = score
        if self._cache:
            self._cache.write(unit, effort, score)
