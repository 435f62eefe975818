"""Quick estimates that decide which units are worth the engine's time."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from scipy.special import xlogy

from bayescausal.graphs.units import Unit
from bayescausal.graphs.walks import reachable
from bayescausal.inference.models import Models
from bayescausal.priors.choices import chosen_mechanisms
from bayescausal.search.screen.features import Features
from bayescausal.search.screen.moments import fit_district, fit_loop
from bayescausal.search.screen.regressions import Basis, Design, error_shapes, regress
from bayescausal.search.support import fineness

_FLEXIBLE_COST = 1.5  # the log prior odds of a straight line against the other mechanisms
_LOADING_COST = 1.0
_DEPENDENCE_CELLS = 400_000  # rows times variables


class Screen:
    """A variable is seen in up to three views: straight, flexible, and flexible on its normal scores."""

    def __init__(self, models: Models, order: list[int]) -> None:
        rows, settings = models.rows, models.settings
        chosen = (chosen_mechanisms(settings.mechanisms_of(name)) for name in rows.table.names)
        curved = any(mechanism.name != "linear" for mechanisms in chosen for mechanism in mechanisms)
        self.row_count, self._fineness = len(rows) * rows.total / len(rows.table.values), fineness(models)[order]
        self.features = features = Features(rows, order, curved)
        columns = [rows.table.columns[position] for position in order[: len(rows.table.names)]]
        self.is_measured = [column.is_measured for column in columns]
        self._shapes = [
            error_shapes()[: None if measured and settings.noise_of(column.name) != "gaussian" else 0]
            for column, measured in zip(columns, self.is_measured, strict=True)
        ]
        self._entropies = [
            _entropy(rows.values[:, j], rows.weight) if column.levels else 0.0
            for j, column in zip(order, columns, strict=False)
        ]
        self._straight, self._bent = features.basis(False, {}, False), features.basis(True, {}, False)
        self._views: list[list[tuple[Basis, list[int]]]] = []
        for v, measured in enumerate(self.is_measured):
            parts, views = features.parts[v], [(self._straight, features.parts[v].line)]
            if curved or rows.table.group_labels:
                flexible = features.basis(True, features.products[v], measured)
                views += [(flexible, targets) for targets in (parts.line, parts.ranks) if targets]
            self._views.append(views)
        self._designs = lru_cache(2 * len(columns))(features.design)
        self._alone = cache(lambda v: self._scores(v, padded([()])))
        self._gains_of = cache(lambda v, parents: self.gains(v, padded([parents]))[0].tolist())
        self.gaussian_fit = cache(self._gaussian_fit)
        self._probes = lru_cache(8 * len(columns))(self._probes_of)

    def is_fine(self, least: float) -> np.ndarray:
        """Which variables are measured, with errors of free shape, and at least that finely."""
        return np.array([len(shapes) > 0 for shapes in self._shapes]) & (self._fineness[: len(self._shapes)] >= least)

    @property
    def correlation(self) -> np.ndarray:
        """Among the variables."""
        lines = [parts.line[0] for parts in self.features.parts[: len(self._shapes)]]
        gram = self._design([]).gram[np.ix_(lines, lines)]
        return gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()) + 1e-12)

    def shape_noise(self, v: int) -> float:
        """What chance can add to a difference of gains, because the shapes are judged on a subsample."""
        design = self._design([v])
        return 10 * (np.sqrt(design.rows / design.sample.shape[1]) - 1)

    def _design(self, members: Sequence[int]) -> Design:
        return self._designs(tuple(v for v in members if self.features.disturbed[v]))

    def _scores(self, v: int, sets: np.ndarray) -> np.ndarray:
        """(views, sets, 2)."""
        design = self._design([v])
        residual = np.empty(design.sample.shape[1], np.float32)
        scores = np.zeros((len(self._views[v]), len(sets), 2))
        for view, (basis, targets) in zip(scores, self._views[v], strict=True):
            for target in targets:
                view += regress(design, basis, target, sets, self._shapes[v], residual)
        return scores

    def gains(self, v: int, sets: np.ndarray) -> np.ndarray:
        """(sets, 3): the log evidence over having no parents, the part that second moments give, and the best view."""
        scores = self._scores(v, sets) - self._alone(v)
        if entropy := self._entropies[v]:  # least squares knows no bound on what predicting a level can gain
            scores = entropy * np.tanh(scores / entropy)
        totals = scores @ [1.0, self._fineness[v]]
        totals[1:] -= _FLEXIBLE_COST
        gains = np.empty((len(sets), 3))
        gains[:, 0], gains[:, 1], gains[:, 2] = totals.max(0), scores[:, :, 0].max(0), totals.argmax(0)
        return gains

    def _gaussian_fit(self, unit: Unit, members: tuple[int, ...], bent: bool) -> float:
        """How well a unit fits the second moments, on the rows that suit all of `members`.

        Whatever the errors' shapes, the true structure fits them, so a poor figure rules a unit out.
        """
        targets = np.array([self.features.parts[member].line[0] for member in unit.members])
        design, sets = self._design(members), padded(unit.parents)
        if unit.is_loop:
            return fit_loop(design, self._straight, targets, sets)
        loadings = np.array([[member in children for children in unit.hidden] for member in unit.members], float)
        cost = _LOADING_COST * sum(map(len, unit.hidden))
        return fit_district(design, self._bent if bent else self._straight, targets, sets, loadings) - cost

    def is_bent(self, v: int, parents: tuple[int, ...]) -> bool:
        return self._gains_of(v, parents)[2] > 0

    def shape_gain(self, v: int, parents: tuple[int, ...]) -> float:
        return self._gains_of(v, parents)[0] - self._gains_of(v, parents)[1]

    def dependence(self, units: Sequence[Unit]) -> np.ndarray:
        """For each pair in a graph, roughly the log likelihood lost by taking their residuals to be independent."""
        regressors = {}
        for unit in units:
            parents = dict(zip(unit.members, unit.parents, strict=True))
            for v in unit.members:
                # Least squares is biased within a unit, so a parent's own parents are needed to clear the residual.
                regressors[v] = tuple(sorted(reachable([v], defaultdict(tuple, parents).__getitem__) - {v}))
        probes = np.array([self._probes(v, regressors[v]) for v in sorted(regressors)])
        variables, width, sampled = probes.shape
        flat = probes.reshape(-1, sampled)
        statistic = ((flat @ flat.T) ** 2).reshape(variables, width, variables, width).sum((1, 3)) * sampled
        freedom = (probes**2).sum((1, 2))
        excess = statistic - np.outer(freedom, freedom)
        # On a subsample, what could be chance is not scaled up.
        sure = np.maximum(0, excess - 8 * width)
        return (excess + sure * (self._design([]).rows / sampled - 1)) / 2

    def _probes_of(self, v: int, parents: tuple[int, ...]) -> np.ndarray:
        """Orthonormal functions of the residual."""
        sets, design = padded([parents]), self._design([])
        view = int(self._gains_of(v, parents)[2])
        basis, targets = self._views[v][view]
        residual = np.empty(design.sample.shape[1], np.float32)
        regress(design, basis, targets[0], sets, self._shapes[v], residual)
        residual = residual[:: 1 + len(residual) * len(self._views) // _DEPENDENCE_CELLS].astype(float)
        probes = np.array([residual.clip(-4, 4), np.tanh(2 * residual), np.hypot(1, residual), np.exp(-(residual**2))])
        probes[1:] *= self.is_measured[v]  # the shape of a discrete residual always depends on the parents
        probes -= probes.mean(1, keepdims=True)
        squares, axes = np.linalg.eigh(probes @ probes.T)
        return (axes * (squares > 1e-6) / np.sqrt(np.maximum(squares, 1e-6))).T @ probes


def _entropy(levels: np.ndarray, weights: np.ndarray) -> float:
    counts = np.bincount(levels.round().astype(int), weights)
    return float(-xlogy(counts, counts / counts.sum()).sum())


def padded(sets: Sequence[tuple[int, ...]]) -> np.ndarray:
    width = max(map(len, sets))
    return np.array([(*each, *[-1] * (width - len(each))) for each in sets], np.int64).reshape(len(sets), width)
