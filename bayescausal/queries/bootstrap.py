"""The Bayesian bootstrap, with one set of weights for each joint draw, by the table's design."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from bayescausal.data.dependence import residual_share
from bayescausal.specs.rows import Rows

# Past this many rows or clusters, they share weights at random signs. A standard error is then off by about 1.5%.
_MOST_WEIGHTS = 2048


class Bootstrap:
    def __init__(self, rows: Rows, count: int, rng: np.random.Generator) -> None:
        """A cluster has one weight, as have the imputed copies of a row. A row with a count has the mean of so many."""
        self._rows, table = rows, rows.table
        self._owners = np.arange(len(table.values)) if table.clusters is None else table.clusters
        self._factors = (
            table.counts**-0.5 if table.counts is not None and table.clusters is None else 1.0 + 0 * self._owners
        )
        if (size := self._owners.max() + 1) > _MOST_WEIGHTS:
            self._factors = self._factors * rng.choice([-1.0, 1.0], size)[self._owners]
            self._owners = rng.permutation(size)[self._owners] % _MOST_WEIGHTS
        self._weights = rng.standard_exponential((count, min(size, _MOST_WEIGHTS)), np.float32)
        self._weights -= self._weights.mean(0)
        self._ranks = (rng.permutation(count) + 0.5) / count

    def pooled(self, features: np.ndarray, errors: np.ndarray, source: np.ndarray) -> np.ndarray:
        """(weights, features): the sum of features times errors over the rows under each weight."""
        cells = errors * self._factors[source], (self._owners[source], np.arange(len(source)))
        return csr_array(cells, (self._weights.shape[1], len(source))) @ features

    def noise(
        self, pooled: np.ndarray, chosen: np.ndarray | slice = slice(None), freedom: float = np.inf
    ) -> np.ndarray:
        """(chosen draws, features): what the weights add to those sums, with Student's tails if `freedom` is low."""
        from scipy.special import chdtri

        scale = np.abs(pooled).max() or 1.0
        noise = scale * (self._weights[chosen] @ (pooled / scale).astype(np.float32)).astype(float)
        return noise if np.isinf(freedom) else noise * np.sqrt(freedom / chdtri(freedom, self._ranks[chosen]))[:, None]

    def worth(self, source: np.ndarray, columns: Iterable[int], cause: np.ndarray, outcome: np.ndarray) -> float:
        """What a row counts for, given gaps and serial dependence, in a regression that leaves these residuals."""
        rows, share = self._rows, 1.0
        if rows.table.clusters is None and rows.table.independent_share < 1:
            at, first = np.unique(source, return_index=True)
            share = residual_share(rows.table, np.c_[cause, outcome][first], at)
        return float(
            share
            * min(
                rows.observed_share[j] if not rows.table.columns[j].event else rows.ungapped_share[j] for j in columns
            )
        )
