"""How far evidence may be trusted: the power to which it is raised before it becomes probability."""

from collections.abc import Sequence
from dataclasses import dataclass

from bayescausal.graphs.units import Unit
from bayescausal.search.scorer import Scorer


@dataclass(frozen=True)
class Caution:
    """Each factor is 1 where there is no reason for doubt."""

    dependence: float  # rows that repeat or follow one another
    gaps: float  # imputed cells
    misfit: float  # what the best graph leaves unexplained

    @property
    def power(self) -> float:
        return self.dependence * self.gaps * self.misfit


def caution_for(scorer: Scorer, best: Sequence[Unit]) -> Caution:
    return Caution(scorer.table.independent_share, float(scorer.rows.observed_share.min()), 1.0)
