"""What covariances alone can tell about a linear model of a graph, from derivatives at random coefficients."""

from collections.abc import Collection

import numpy as np

from bayescausal.graphs.graph import Graph

_STEP, _TOLERANCE = 1e-20, 1e-7


class Covariances:
    def __init__(self, graph: Graph, reliable: Collection[str] = ()) -> None:
        """The errors of the `reliable` variables have known variances."""
        whole, rng = graph.unfolded, np.random.default_rng(0)
        self._at, self._observed = {name: j for j, name in enumerate(whole.nodes)}, len(graph.nodes)
        size, at = len(whole.nodes) + len(whole.hidden), self._at
        links = sorted((at[cause], at[effect]) for cause, effect in whole.edges)
        for place, children in enumerate(sorted(map(sorted, whole.hidden)), len(whole.nodes)):
            links += [(place, at[child]) for child in children]
        links += [(at[name], at[name]) for name in graph.nodes if name not in reliable]
        # One copy of the model for each parameter, which takes a complex step in it. The diagonal holds variances.
        values = np.tile(np.eye(size, dtype=complex), (len(links), 1, 1))
        values[:, *np.transpose(links)] = rng.uniform(0.3, 0.7, len(links)) + 1j * _STEP * np.eye(len(links))
        self._total = np.linalg.inv(np.eye(size) - values * (1 - np.eye(size)))
        self._covariance = self._total.mT * values.diagonal(axis1=1, axis2=2)[:, None] @ self._total
        axes, sizes, _ = np.linalg.svd(self._covariance[:, *np.triu_indices(self._observed)].imag / _STEP, False)
        self._seen = axes[:, sizes > _TOLERANCE]

    @property
    def free_parameters(self) -> int:
        """Those that the covariances can tell apart."""
        return self._seen.shape[1]

    def determine(self, cause: str, outcome: str) -> bool:
        """Whether they fix the total effect, with hidden variables in standard deviations."""
        i, j = self._at[cause], self._at[outcome]
        first, second = (np.sqrt(self._covariance[:, k, k]) if k >= self._observed else 1 for k in (i, j))
        slope = (self._total[:, i, j] * first / second).imag / _STEP
        return bool(np.linalg.norm(slope - self._seen @ (slope @ self._seen)) < np.sqrt(_TOLERANCE))
