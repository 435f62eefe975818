"""What an action can reach in each joint draw, once a missing edge means one too small to see."""

from collections.abc import Collection

import numpy as np

from bayescausal.graphs.constraints import closure
from bayescausal.queries.paths import Paths


class Order:
    """Masks are (draws, variables). A faint edge is one that a search left out, and that nothing rules out.

    One may lead from a variable that is acted on to any that is not among its causes. Where the two could come in
    either order, it does so in half the draws, and what it moves passes nothing on.
    """

    def __init__(self, paths: Paths, acted_on: Collection[int]) -> None:
        self._paths, self.acted_on = paths, sorted(acted_on)
        self.later = paths.below(acted_on)  # these pass a change on
        self.faint: dict[int, np.ndarray] = {}  # by the variable that is acted on
        self._allowed = np.zeros((len(paths.table.columns), paths.size), bool)
        if (known := paths.constraints) is not None:
            size = len(known.allowed)
            self._allowed[:size, :size], self._allowed[paths.size :] = known.allowed, True
            self._allowed[:, paths.table.was_set.all(0)] = False
            self._add_faint_edges(known.forbidden_paths)
        self.moved = np.any([self.later, *self.faint.values()], 0)

    def _add_faint_edges(self, forbidden_paths: Collection[tuple[int, int]]) -> None:
        paths = self._paths
        possible, earlier = closure(self._allowed[: paths.size]), paths.above(self.acted_on)
        after = {j for a in self.acted_on for j in np.flatnonzero(possible[a] & ~possible[:, a]).tolist()}
        self.later = paths.below({*self.acted_on, *after})
        comes_later = self.later | (paths.draws.generator("order").permutation(len(earlier)) % 2 == 0)[:, None]
        for a in self.acted_on:
            # Where only a chain may join the two, the faint edge stands for it.
            reached = self._allowed[a] | (possible[a] & ~paths.below([a]))
            barred = paths.above([effect for cause, effect in forbidden_paths if cause == a])
            self.faint[a] = reached & comes_later & ~earlier & ~barred

    def others_before(self, variable: int) -> np.ndarray:
        """(draws, columns): all that could have a faint edge into the variable, apart from those acted on."""
        found = np.tile(self._allowed[:, variable], (len(self.later), 1))
        found[:, : self._paths.size] &= ~self._paths.below([variable])
        found[:, self.acted_on] = False
        return found
