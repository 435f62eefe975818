"""Units' evidences on demand: each computed once, in parallel."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bayescausal.graphs.units import Unit
from bayescausal.inference import engine
from bayescausal.inference.cache import ScoreCache
from bayescausal.inference.executors import Workers
from bayescausal.inference.models import Models
from bayescausal.inference.score import Effort, Score

Progress = Callable[[int, int], None]  # told how many tasks were added, and how many ended


class Scorer:
    def __init__(
        self,
        models: Models,
        seed: int = 0,
        executor: Any = None,
        cache: str | Path | None = None,
        progress: Progress = lambda added, ended: None,
    ) -> None:
        self.models, self.table, self.seed = models, models.table, seed
        self._workers, self._progress = Workers(models, executor), progress
        self._cache = ScoreCache(cache, models, seed) if cache else None
        self._scores: dict[tuple[Unit, Effort], Score] = {}

    def recall(self, units: Sequence[Unit], scores: Sequence[Score]) -> None:
        """Take these as known, at their own effort and any less."""
        for unit, score in zip(units, scores, strict=True):
            self._scores |= {(unit, effort): score for effort in Effort if effort <= score.effort}

    def _has(self, unit: Unit, effort: Effort) -> bool:
        if (unit, effort) not in self._scores and self._cache and (stored := self._cache.read(unit, effort)):
            self._scores[unit, effort] = Score(stored.specs, effort)
        return (unit, effort) in self._scores

    def score(self, units: Sequence[Unit], effort: Effort) -> list[Score]:
        missing = [unit for unit in dict.fromkeys(units) if not self._has(unit, effort)]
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
                specs = scores[unit].specs
                scores[unit] = Score((*specs[:index], result, *specs[index + 1 :]))
                self._progress(0, 1)

    def _keep(self, unit: Unit, effort: Effort, score: Score) -> None:
        self._scores[unit, effort] = score = Score(score.specs, effort)
        if self._cache:
            self._cache.write(unit, effort, score)
