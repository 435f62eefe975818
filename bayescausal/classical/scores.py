"""One model of numbers and categories together, for scores and for tests of independence.

The categories of a set of variables sort the rows into cells. The cells are multinomial, and the numbers are Gaussian
with a mean for each cell and one covariance. A family's score is that of the child and its parents, less that of the
parents, so equivalent graphs tie. It is BIC for numbers alone, and BDeu for categories alone.

Groups shift the means of the numbers, and each has its own shares of the cells.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import inf, log, prod

import numpy as np
from scipy.special import chdtrc, gammaln

from bayescausal.classical.problem import Problem

type Nodes = frozenset[int]

PRIOR_ROWS = 1.0  # BDeu's equivalent sample size: the prior is worth one row, as BIC's is
LEAST_VARIANCE = 1e-9  # keeps the score finite where a category fixes a number
ROWS_PER_CELL = 5  # the usual least mean count for a chi-squared test
REMEMBERED = 2**16  # sets of variables; this bounds the memory


class Score:
    def __init__(self, problem: Problem) -> None:
        self.values, self.rows = np.asfortranarray(problem.values), len(problem.values)
        self.codes = {node: self.values[:, node].astype(np.intp) for node in problem.categories}
        self.levels = {node: int(codes.max()) + 1 for node, codes in self.codes.items()}
        self.groups = np.zeros(self.rows, np.intp) if problem.groups is None else problem.groups
        self.group_sizes = np.bincount(self.groups)
        self.group_count = len(self.group_sizes)
        self.products = self.values.T @ self.values + LEAST_VARIANCE * self.rows * np.eye(len(problem.names))
        self.penalty = log(self.rows) / 2
        self.joint = lru_cache(REMEMBERED)(self._joint)
        self.likelihood = lru_cache(REMEMBERED)(self._likelihood)

    def gains(self, target: int, parents: Nodes, candidates: Sequence[int]) -> list[float]:
        """How much the score rises when each candidate joins the target's parents."""
        # Since equivalent graphs tie, that is what the candidate gains as a child when the target joins its parents.
        after, before = self._as_children(candidates, parents | {target}), self._as_children(candidates, parents)
        return [after[node] - before[node] for node in candidates]

    def p_value(self, a: int, b: int, given: Nodes) -> float:
        """Of the likelihood ratio test that a and b are independent; 0 if the rows are too few to show that."""
        categories, numbers = self._split(given | {a, b})
        if self.rows < ROWS_PER_CELL * prod(self.levels[node] for node in categories):
            return 0.0
        fit = self.likelihood
        statistic = 2 * (fit(given | {a, b}) + fit(given) - fit(given | {a}) - fit(given | {b}))
        freedom = self._freedom(a, b, self._split(given)[0], len(numbers))
        return float(chdtrc(freedom, max(statistic, 0))) if freedom and np.isfinite(statistic) else 0.0

    def _as_children(self, children: Sequence[int], parents: Nodes) -> dict[int, float]:
        """Each one's score with these parents. Several numbers are regressed in one go."""
        numeric = [node for node in children if node not in self.codes] if len(children) > 1 else []
        singly = set(children).difference(numeric)
        scores = {node: self.joint(parents | {node}) - self.joint(parents) for node in singly}
        if numeric:
            categories, numbers = self._split(parents)
            size = len(numbers)
            within, means = self._within(categories, numbers + numeric)
            if self._is_saturated(means, size + 1):
                return scores | dict.fromkeys(numeric, -inf)
            across = within[:size, size:]
            left = within.diagonal()[size:] - (across * np.linalg.solve(within[:size, :size], across)).sum(axis=0)
            fits = -self.rows / 2 * np.log(left) - self.penalty * (means + size + 1)
            scores.update(zip(numeric, fits.tolist(), strict=True))
        return scores

    def _joint(self, nodes: Nodes) -> float:
        categories, numbers = self._split(nodes)
        prior = PRIOR_ROWS / prod(self.levels[node] for node in categories)
        counts = self._counts(categories)
        score = float(gammaln(counts + prior).sum() - len(counts) * gammaln(prior))
        fit, parameters = self._gaussian(categories, numbers)
        return score + fit - self.penalty * parameters

    def _likelihood(self, nodes: Nodes) -> float:
        """The log of its maximum, up to terms that cancel in a test."""
        categories, numbers = self._split(nodes)
        counts = self._counts(categories)
        return float(counts @ np.log(counts)) + self._gaussian(categories, numbers)[0]

    def _gaussian(self, categories: list[int], numbers: list[int]) -> tuple[float, int]:
        """The numbers' log likelihood given the cells, and how many parameters it takes."""
        if not (size := len(numbers)):
            return 0.0, 0
        within, means = self._within(categories, numbers)
        fit = -inf if self._is_saturated(means, size) else -self.rows / 2 * float(np.linalg.slogdet(within)[1])
        return fit, size * means + size * (size + 1) // 2

    def _is_saturated(self, means: int, numbers: int) -> bool:
        """Whether the rows are too few for a covariance about so many means."""
        return self.rows - (means + self.group_count - 1) < numbers

    def _within(self, categories: list[int], numbers: list[int]) -> tuple[np.ndarray, int]:
        """The covariance about the means of the cells and groups, and the number of cells with a row."""
        products = self.products[numbers][:, numbers]
        if not categories:
            return products / self.rows, 1
        cells = self._cells(categories)
        counts = np.bincount(cells)
        sums = np.column_stack([np.bincount(cells, self.values[:, node]) for node in numbers])
        means = sums / counts.clip(1)[:, None]
        products -= sums.T @ means
        if self.group_count > 1:
            # The numbers come centred in each group, but taking out the cells' means has moved them.
            pairs = np.bincount(self.groups * len(counts) + cells, minlength=self.group_count * len(counts))
            crossed = pairs.reshape(self.group_count, -1)
            design = np.diag(crossed.sum(axis=1)) - crossed / counts.clip(1) @ crossed.T
            moved = crossed @ means
            products -= moved.T @ np.linalg.solve(design + LEAST_VARIANCE * np.eye(len(design)), moved)
        return products / self.rows, int(np.count_nonzero(counts))

    def _freedom(self, a: int, b: int, given: list[int], numbers: int) -> int:
        """The parameters that tie a to b, counting only the levels seen in each cell of the given categories."""
        tested = [node for node in (a, b) if node in self.codes]
        if not tested:
            return 1

        def contrasts(strata: np.ndarray) -> int:
            each = []
            for node in tested:
                seen = np.flatnonzero(np.bincount(strata * self.levels[node] + self.codes[node]))
                each.append((np.bincount(seen // self.levels[node]) - 1).clip(0))
            return int(np.prod(each, axis=0).sum())

        in_means = contrasts(self._cells(given))
        return in_means if len(tested) == 1 else numbers * in_means + contrasts(self._cells(given, by_group=True))

    def _counts(self, categories: list[int]) -> np.ndarray:
        """The rows in each cell of each group that has any."""
        counts = np.bincount(self._cells(categories, by_group=True)) if categories else self.group_sizes
        return counts[counts > 0]

    def _cells(self, categories: list[int], by_group: bool = False) -> np.ndarray:
        """A number for each row's cell, below the number of rows."""
        cells, count = (self.groups, self.group_count) if by_group else (np.zeros_like(self.groups), 1)
        for node in categories:
            cells, count = cells * self.levels[node] + self.codes[node], count * self.levels[node]
            if count > self.rows:
                seen, cells = np.unique(cells, return_inverse=True)
                count = len(seen)
        return cells

    def _split(self, nodes: Iterable[int]) -> tuple[list[int], list[int]]:
        ordered = sorted(nodes)
        return [node for node in ordered if node in self.codes], [node for node in ordered if node not in self.codes]
