"""Multiple imputation by chained regressions and predictive mean matching.

Each incomplete column is regressed on the others, so no causal order is assumed. A missing cell then takes the
value of a row with nearly the same prediction, which keeps levels, atoms and the shape of the errors. Rows are
matched on the predicted spread as well as the mean: given y = x^2, the mean of x says nothing about x.
No row can donate a value beyond a detection limit, so those come from a censored regression.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from bayescausal.data.table import Column, sides_of

if TYPE_CHECKING:
    from bayescausal.data.tobit import Design

DRAWS = 5
_FITTED_ROWS = 5000
_PREDICTORS = 12
_INTERACTING = 4
_ROWS_PER_FEATURE = 8
_DONORS = 5
_MATCHED_DIMENSIONS = 3
_CHUNK_ROWS = 20_000


def impute(
    columns: Sequence[Column], values: np.ndarray, contexts: Sequence[np.ndarray], seed: int, unfinished: np.ndarray
) -> np.ndarray:
    """Draws of the missing and censored cells, row by row. Each context, such as the group, has a code for a row.

    The `unfinished` cells hold a lower bound of their own.
    """
    sides = sides_of(columns, values) + unfinished
    missing = np.isnan(values) | (sides != 0)
    if not missing.any():
        return np.empty((0, 0))
    rng = np.random.default_rng(seed)
    by_name = sorted(range(len(columns)), key=lambda position: columns[position].name)
    variables = [_Variable(values[:, position], columns[position].kind == "categorical", rng) for position in by_name]
    censored = {
        place: _Censored(variables[place], columns[position], sides[:, position])
        for place, position in enumerate(by_name)
        if sides[:, position].any()
    }
    variables += [_Variable(codes.astype(float), True, rng) for codes in contexts if np.ptp(codes)]
    incomplete = [place for place, variable in enumerate(variables) if variable.gaps.size or place in censored]
    predictors = _choose_predictors(variables, rng)
    # Where a regression sees only a sample of the rows, each sweep is dear and nearly a fresh start.
    warm_up, spacing = (4, 2) if len(values) <= 4 * _FITTED_ROWS else (2, 1)
    owners = np.nonzero(missing)[1]
    draws = np.empty((DRAWS, len(owners)))
    for draw in range(DRAWS):
        for sweep in range(spacing + (warm_up if draw == 0 else 0)):
            for place in incomplete:
                others = [variables[other] for other in predictors[place]]
                if place in censored:  # its forms are weighed again once the other columns have settled
                    censored[place].redraw(others, draw == 0 and sweep in (0, warm_up), rng)
                if variables[place].gaps.size:
                    _redraw(variables[place], others, rng)
        for place in incomplete:
            draws[draw, owners == by_name[place]] = variables[place].values[missing[:, by_name[place]]]
    return draws


class _Variable:
    """A column on a unit-free scale, with each gap filled from a donor row."""

    def __init__(self, cells: np.ndarray, is_nominal: bool, rng: np.random.Generator) -> None:
        self.gaps, self.known = np.flatnonzero(np.isnan(cells)), np.flatnonzero(~np.isnan(cells))
        known = cells[self.known]
        self.levels = np.unique(known)[1:] if is_nominal else None
        self.centre, self.spread = (0.0, 1.0) if is_nominal else (float(known.mean()), float(known.std()) or 1.0)
        self.values, self.scores = cells.copy(), np.empty(len(cells))
        self.put(self.known, known)
        self.knots = np.quantile(self.scores[self.known], [0.5, 0.2, 0.8])
        self.fill(rng.choice(self.known, len(self.gaps)))

    def put(self, rows: np.ndarray, values: np.ndarray) -> None:
        # Rounding keeps a change of units from changing which donor is nearest.
        self.values[rows], self.scores[rows] = values, np.round((values - self.centre) / self.spread, 5)

    def fill(self, donors: np.ndarray) -> None:
        self.put(self.gaps, self.values[donors])

    def normal_scores(self, rows: np.ndarray) -> np.ndarray:
        """As `lines`, but by rank. Of a skewed amount this is much like the logarithm."""
        from scipy.special import ndtri

        if self.levels is not None:
            return self.lines(rows)
        sample, scores = np.sort(self.scores[:: len(self.scores) // _FITTED_ROWS + 1]), self.scores[None, rows]
        return ndtri((sample.searchsorted(scores) + sample.searchsorted(scores, "right") + 1) / (2 * len(sample) + 2))

    def lines(self, rows: np.ndarray) -> np.ndarray:
        """(features, rows): the score, or an indicator for each level."""
        scores = self.scores[rows]
        return scores[None] if self.levels is None else 2.0 * (scores == self.levels[:, None])

    def bends(self, rows: np.ndarray) -> np.ndarray:
        return abs(self.scores[rows] - self.knots[:, None]) if self.levels is None else np.empty((0, len(rows)))

    def outline(self, rows: np.ndarray) -> np.ndarray:
        """Features for the value and for its distance from the middle."""
        return np.vstack([self.lines(rows), self.bends(rows)[:1]])


class _Censored:
    """The cells of a variable that lie beyond a limit. A count stands for the stretch up to the next one."""

    def __init__(self, variable: _Variable, column: Column, sides: np.ndarray) -> None:
        from bayescausal.data.tobit import Tobit

        self.variable, self.sides, self.is_count = variable, sides, column.kind == "count"
        self.beyond, self.limits = np.flatnonzero(self.sides), column.markers(self.sides)
        self.longest = variable.values[variable.known].max() if column.event else None
        if column.event:  # a time of zero stands for one that was too short to record
            self.limits = np.maximum(variable.values, variable.values[variable.values > 0].min() / 2)
        if self.is_count:  # beside measured fives, <5 means at most 4
            limits = column.limits(self.sides)
            self.limits = abs(np.ceil(self.sides * limits) + np.isin(limits, variable.values[variable.known]))
        self.fitted = variable.known[variable.values[variable.known] != column.atom]  # no censored cell is the atom
        self.values = np.where(self.sides | bool(column.event), self.limits, variable.values)
        self.values += self.is_count * (1 - self.sides) / 2
        self.regression = Tobit(self.values[self.fitted], self.is_count)

    def redraw(self, predictors: list[_Variable], weigh: bool, rng: np.random.Generator) -> None:
        rows = rng.choice(self.fitted, min(len(self.fitted), _FITTED_ROWS), replace=False)
        most = max(4, len(rows) // _ROWS_PER_FEATURE)
        sample = _designs(predictors, rows, most), self.values[rows], self.sides[rows]
        if weigh:
            self.regression.weigh(*sample)
        self.regression.refit(*sample, rng)
        for rows in np.array_split(self.beyond, len(self.beyond) // _CHUNK_ROWS + 1):
            sides = self.sides[rows]
            drawn = self.regression.draw(_designs(predictors, rows, most), self.values[rows], sides, rng)
            drawn = np.floor(drawn) if self.is_count else drawn
            if self.longest:  # no row speaks of later times, and a few huge guesses there would rule every fit
                drawn = np.minimum(drawn, self.longest * (1 + np.log(np.maximum(drawn / self.longest, 1))))
            self.variable.put(rows, np.where(sides * (drawn - self.limits[rows]) > 0, drawn, self.limits[rows]))


def _designs(predictors: list[_Variable], rows: np.ndarray, most: int) -> list["Design"]:
    """Lines in the others or in their normal scores; and each again with bends and a spread that varies."""
    from bayescausal.data.tobit import Design

    features = _features(predictors, rows, most)
    ranked = np.vstack([features[:1], *(predictor.normal_scores(rows) for predictor in predictors)])[:most]
    lines, bends = features[: len(ranked)], features[len(ranked) :]
    plain = [Design(each, bends[:0], each[:1]) for each in (lines, ranked)]
    return [*plain, Design(lines, bends, lines), Design(ranked, bends, ranked)]


def _choose_predictors(variables: list[_Variable], rng: np.random.Generator) -> list[np.ndarray]:
    """For each variable, the others with the strongest plain or partial correlation, strongest first."""
    rows = rng.permutation(len(variables[0].scores))[:_FITTED_ROWS]
    outlines = [variable.outline(rows) for variable in variables]
    features = np.vstack(outlines)
    features -= features.mean(axis=1, keepdims=True)
    features /= np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-6)
    correlations = features @ features.T
    precision = np.linalg.inv(correlations + (0.01 + len(features) / len(rows)) * np.eye(len(features)))
    strengths = abs(correlations) + 2 * abs(precision) / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    offsets = np.cumsum([0, *map(len, outlines[:-1])])
    strengths = np.maximum.reduceat(np.maximum.reduceat(strengths, offsets), offsets, axis=1)
    ranked = np.argsort(-strengths, axis=1, kind="stable")
    return [others[others != place][:_PREDICTORS] for place, others in enumerate(ranked)]


def _features(predictors: list[_Variable], rows: np.ndarray, most: int) -> np.ndarray:
    """(features, rows): straight lines first, then as many bends and products as there is room for."""
    lines = [predictor.lines(rows) for predictor in predictors]
    bends = [predictor.bends(rows) for predictor in predictors]
    products = [first[:1] * second[:1] for first, second in combinations(lines[:_INTERACTING], 2)]
    return np.vstack([np.ones((1, len(rows))), *lines, *bends[:2], *products, *bends[2:]])[:most]


def _redraw(target: _Variable, predictors: list[_Variable], rng: np.random.Generator) -> None:
    from scipy.spatial import KDTree

    rows = rng.choice(target.known, min(len(target.known), _FITTED_ROWS), replace=False)
    features = _features(predictors, rows, max(4, len(rows) // _ROWS_PER_FEATURE))
    outcomes = target.outline(rows).T
    if not outcomes.size:
        return
    # The Bayesian bootstrap carries the uncertainty of both the regression and the pool of donors.
    weights = rng.exponential(size=len(rows))
    fitted, drawn = (
        np.linalg.solve(weighted @ features.T + 0.1 * np.eye(len(features)), weighted @ outcomes)
        for weighted in (features, features * weights)
    )
    predictions = features.T @ fitted
    scales = (outcomes - predictions).std(axis=0) + 0.01
    centred = (predictions - predictions.mean(axis=0)) / scales
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -_MATCHED_DIMENSIONS:]
    axes = axes * np.sign(axes[abs(axes).argmax(axis=0), np.arange(axes.shape[1])]) / scales[:, None]

    def jittered(points: np.ndarray) -> np.ndarray:  # or rows with equal predictions would share a few donors
        return points + rng.normal(0, 1e-3, points.shape)

    tree, donors = KDTree(jittered(predictions @ axes)), []
    for gaps in np.array_split(target.gaps, len(target.gaps) // _CHUNK_ROWS + 1):
        wanted = _features(predictors, gaps, len(features)).T @ (drawn @ axes)
        nearest = tree.query(jittered(wanted), k=range(1, min(_DONORS, len(rows)) + 1))[1]
        chosen = (weights[nearest] / rng.exponential(size=nearest.shape)).argmax(axis=1)
        donors.append(rows[nearest[np.arange(len(gaps)), chosen]])
    target.fill(np.concatenate(donors))
