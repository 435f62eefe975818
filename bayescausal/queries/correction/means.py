"""A variable's mean in each fitted row, as its equation has it in given draws."""

from typing import NamedTuple

import numpy as np

from bayescausal.queries.abduction import inputs_of
from bayescausal.queries.correction.links import Link
from bayescausal.queries.paths import Batch, Paths, is_additive
from bayescausal.queries.population import Cases
from bayescausal.specs.evaluator import draw_hidden, predict

_CELLS = 200_000  # draws times rows, at once
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_HIDDEN_DRAWS = 200


class Means(NamedTuple):
    paths: Paths
    variable: int
    link: Link

    def at(self, chosen: np.ndarray, cases: Cases, push: np.ndarray, with_slopes: bool = False) -> np.ndarray:
        """(1 or 2, draws, rows, means), under a push for each row: the means, and then their slopes."""
        found = np.zeros((1 + with_slopes, len(chosen), *push.shape))
        wanted = np.tile(np.arange(self.paths.size) == self.variable, (len(chosen), 1))
        for batch in self.paths.batches(chosen, wanted):
            member, step = batch.spec.members.index(self.variable), max(1, _CELLS // len(batch.at))
            response, offsets = batch.spec.equations[member].response, self._offsets(batch, member, cases)
            for start in range(0, len(cases), step):
                part = slice(start, start + step)
                inputs = inputs_of(batch, cases.stretch(start, start + step))
                predictors, shape = predict(batch.spec, batch.theta, member, inputs)
                for offset, share in offsets:
                    given = response, predictors + offset, shape, push[part]
                    found[0, batch.at, part] += share * (means := self.link.means(*given))
                    if with_slopes:
                        found[1, batch.at, part] += share * self.link.slopes(*given, means)
        return found

    def _offsets(self, batch: Batch, member: int, cases: Cases) -> list[tuple[np.ndarray | float, float]]:
        """What hidden causes add to the predictors, on a few nodes. Their sum is taken to be Normal."""
        spec = batch.spec
        if not spec.causes or (is_additive(spec.equations[member]) and self.link.readout.horizon is None):
            return [(0.0, 1.0)]
        hidden = draw_hidden(spec, batch.theta, (_HIDDEN_DRAWS, len(batch.at), 1), self.paths.draws.generator("means"))
        added = predict(spec, batch.theta, member, inputs_of(batch, cases.stretch(0, 1)), hidden)[0]
        added = added - added.mean(0)
        spread = added.std(0) * np.sign((added * added[..., :1]).sum(0))
        return [(node * spread, share) for node, share in zip(_NODES, _NODE_WEIGHTS / _NODE_WEIGHTS.sum(), strict=True)]
