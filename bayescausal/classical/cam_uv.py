"""CAM-UV: causal additive models with unobserved variables.

A set of variables are parents of another if an additive curve on them leaves a residual that is independent of theirs.
Pairs whose residuals stay dependent are joined through something hidden. causal-learn's version needs pygam, which
holds SciPy back, so this one fits its curves with scikit-learn.
"""

from collections.abc import Iterable
from functools import cache
from itertools import combinations

import numpy as np
from causallearn.search.FCMBased.lingam.hsic import hsic_test_gamma
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import SplineTransformer

from bayescausal.classical.problem import Problem
from bayescausal.graphs.equivalence.classes import MarkedGraph

ALPHA = 0.01
LARGEST_FAMILY = 3  # a child and the parents that it gains in one step
Residual = tuple[int, frozenset[int]]  # a variable, and those it is regressed on


def cam_uv(problem: Problem) -> MarkedGraph:
    search = _Search(problem.values)
    size = 2
    while size <= LARGEST_FAMILY:
        gained = [search.try_family(family) for family in combinations(search.nodes, size)]
        size = 2 if any(gained) else size + 1
    search.prune()
    edges, confounded = np.zeros((2, *problem.shape), dtype=bool)
    for child, parents in enumerate(search.parents):
        edges[list(parents), child] = True
    for a, b in combinations(search.nodes, 2):
        confounded[a, b] = search.is_open(a, b) and search.p_value(search.residual(a), search.residual(b)) < ALPHA
    return problem.single(edges, confounded)


class _Search:
    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self.nodes = range(values.shape[1])
        self.parents = [frozenset[int]() for _ in self.nodes]
        self.splines = [SplineTransformer(n_knots=10).fit_transform(values[:, [node]]) for node in self.nodes]
        self.p_value, self._cells = cache(self._test), cache(self._regress)

    def residual(self, node: int, more_parents: Iterable[int] = ()) -> Residual:
        return node, self.parents[node].union(more_parents)

    def is_open(self, a: int, b: int) -> bool:
        """Whether the two are dependent, and no edge between them is known yet."""
        joined = a in self.parents[b] or b in self.parents[a]
        return not joined and self.p_value((a, frozenset()), (b, frozenset())) < ALPHA

    def try_family(self, family: tuple[int, ...]) -> bool:
        """Make the rest of the family parents of its likeliest child, if the residuals bear that out."""
        if any(self.parents[node].intersection(family) for node in family):
            return False
        others = {child: [node for node in family if node != child] for child in family}
        fit = {
            child: self.p_value(self.residual(child, rest), *map(self.residual, rest))
            for child, rest in others.items()
            if all(self.is_open(*sorted((child, node))) for node in rest)
        }
        if max(fit.values(), default=0) <= ALPHA:
            return False
        child = max(fit, key=fit.__getitem__)
        if any(self.p_value(self.residual(child), self.residual(node)) > ALPHA for node in others[child]):
            return False
        self.parents[child] = self.parents[child].union(others[child])
        return True

    def prune(self) -> None:
        for child, parents in enumerate(self.parents):
            needed = (node for node in parents if self.p_value((child, parents - {node}), self.residual(node)) <= ALPHA)
            self.parents[child] = frozenset(needed)

    def _test(self, first: Residual, *others: Residual) -> float:
        return float(hsic_test_gamma(self._cells(first), np.column_stack([*map(self._cells, others)]))[1])

    def _regress(self, residual: Residual) -> np.ndarray:
        node, parents = residual
        target = self.values[:, node]
        if not parents:
            return target
        basis = np.hstack([self.splines[parent] for parent in sorted(parents)])
        return target - RidgeCV(np.logspace(-4, 2, 7)).fit(basis, target).predict(basis)
