"""The regression of a variable's residuals that corrects its equation, draw by draw.

A corrected draw has the slopes that least squares gives under that draw's bootstrap weights. A trusted draw keeps the
model's own, and gains only the faint terms.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from bayescausal.data.clusters import cluster_sums
from bayescausal.queries.correction.means import Means
from bayescausal.queries.correction.regressors import Plan
from bayescausal.queries.covariates import Ridge
from bayescausal.queries.population import Cases
from bayescausal.specs.scales import evenly
from bayescausal.specs.terms import Inputs

_PILOT_CELLS, _MOST_PILOTS = 100_000, 16  # for the draws that visit every row
_FEWEST_VISITED, _VISITED_PER_TERM = 192, 4  # the rows that every draw visits
_NEWTON_STEPS, _LINEAR_ENOUGH = 6, 0.1  # a push of this size is within about 5% of linear
_USELESS_INSTRUMENT, _WEAK_INSTRUMENT = 4.0, 10.0  # first-stage F statistics
_MISFIT_ODDS = 0.25  # before the two estimates are compared
_MISFIT_SIZE = 3.0  # a wrong model's typical bias, in the corrected estimate's standard errors
_LEAST_GAP = 0.3  # the variance of the difference between the estimates, as a share of the corrected one's
_FEWEST_DEGREES, _AS_NORMAL = 2.0, 200  # of freedom; with fewer, a mean has no meaning


class _Step(NamedTuple):
    """The regression, linearised at some coefficients. Lists have an entry for each mean."""

    start: np.ndarray  # (features, means)
    means: np.ndarray  # (rows, means), averaged over the pilots
    slopes: np.ndarray
    priors: list[np.ndarray]  # precisions
    curvatures: list[np.ndarray]
    scores: np.ndarray  # (features, means)


class Regression:
    def __init__(
        self, means: Means, plan: Plan, chosen: np.ndarray, cases: Cases, observed: np.ndarray, is_scaled: bool
    ) -> None:
        """`is_scaled` says that the push is in the variable's own spread, and not on a log scale."""
        self._means, self._plan, self._chosen, self._cases = means, plan, chosen, cases
        self._observed, self._is_scaled, self._weight, self.warnings = observed, is_scaled, cases.weight[0], list[str]()
        self._table, self._bootstrap = means.paths.table, means.paths.bootstrap
        self._inputs = Inputs(dict(enumerate(cases.values[:, 0])), cases.group[0], {}, {})
        sizes = [len(each.widths) for each in plan.regressors]
        self._design = np.empty((len(cases), sum(sizes)), order="F")
        self.places = [slice(end - size, end) for end, size in zip(np.cumsum(sizes), sizes, strict=True)]
        for each, place, size in zip(plan.regressors, self.places, sizes, strict=True):
            self._design[:, place] = each.basis(self._inputs, size)
        everywhere = np.ones(len(chosen), bool)
        has = np.repeat([everywhere if each.draws is None else each.draws for each in plan.regressors], sizes, 0).T
        first, self._mask_of, counts = np.unique(
            np.packbits(has, 1), return_index=True, return_inverse=True, return_counts=True, axis=0
        )[1:]
        self._masks, self._usual = has[first], has[first[counts.argmax()]]
        self._own = slice(sum(size for each, size in zip(plan.regressors, sizes, strict=True) if each.draws is None))
        self._widths = plan.widths(self._weight.sum() * self._table.independent_share)
        self._levers, self.is_identified = self._design, not plan.is_confounded
        if plan.instruments:
            self._use_instruments()
        share = len(chosen) / len(means.paths.draws)
        self._pilots = chosen[: int(np.ceil(share * np.clip(_PILOT_CELLS / len(cases), 2, _MOST_PILOTS)))]

    def _features_of(self, columns: list[int]) -> list[int]:
        """The places of these columns' lines."""
        pairs = zip(self._plan.regressors, self.places, strict=True)
        lines = [place for each, place in pairs if each.basis.is_straight and {*each.columns} & {*columns}]
        return [k for place in lines for k in range(place.start, place.stop)]

    def _use_instruments(self) -> None:
        """Two-stage least squares: the confounded cause counts only as far as its instruments move it."""
        (place,), rows = self._features_of(self._plan.moving[-1:]), self._means.paths.rows
        others = Ridge(np.delete(self._design * self._widths, place, 1), self._weight)
        lines = np.hstack([rows.scales[j].linear(self._inputs.values[j]) for j in self._plan.instruments])
        dose, instruments = others.residuals(self._design[:, place]), others.residuals(lines.T).T
        lever = Ridge(instruments, self._weight).fitted(dose)
        strength = self._weight @ lever**2 / np.var(dose - lever) / max(1, np.linalg.matrix_rank(instruments))
        if strength < _WEAK_INSTRUMENT:
            self.warnings.append(f"The instrument is weak (F = {strength:.1f}).")
        self.is_identified, self._levers = strength >= _USELESS_INSTRUMENT, self._design.copy()
        self._levers[:, place] -= dose - lever

    def _linearised(self, start: np.ndarray) -> _Step:
        means, slopes = self._means.at(self._pilots, self._cases, self._design @ start, with_slopes=True).mean(1)
        slopes = np.maximum(slopes, 1e-12)
        typical, is_faint = self._weight @ slopes / self._weight.sum(), np.isnan(self._stated_widths)
        priors = [np.where(is_faint | self._is_scaled, each, 1) / self._widths**2 for each in typical]
        curvatures = [
            self._levers.T * (self._weight * own) @ self._levers + np.diag(prior)
            for own, prior in zip(slopes.T, priors, strict=True)
        ]
        scores = self._levers.T @ (self._weight[:, None] * (self._observed - means)) - np.transpose(priors) * start
        return _Step(start, means, slopes, priors, curvatures, scores)

    @cached_property
    def _stated_widths(self) -> np.ndarray:
        return np.concatenate([each.widths for each in self._plan.regressors])

    def _solved(self, step: _Step, mask: np.ndarray) -> np.ndarray:
        """(features, means): Newton's step."""
        found = np.zeros(step.scores.shape)
        for k, curvature in enumerate(step.curvatures):
            found[mask, k] = np.linalg.solve(curvature[np.ix_(mask, mask)], step.scores[mask, k])
        return found

    def _settled(self, step: _Step) -> _Step:
        """Linearised near enough to the solution for one more step to be as good as exact."""
        own = np.arange(len(step.start)) < self._own.stop
        for _ in range(_NEWTON_STEPS if np.ptp(step.slopes) > 1e-6 * step.slopes.max() else 0):
            change = self._solved(step, own)
            pushes = np.abs(self._design @ change)
            if (self._weight @ pushes**2).max() < _LINEAR_ENOUGH**2 * self._weight.sum():
                break
            step = self._linearised(step.start + change / max(1, np.quantile(pushes, 0.99)))
        return step

    def _noise(self, step: _Step, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For one mean: what the bootstrap adds to the scores, their covariance, and each row's error."""
        usual, weight, source = self._usual, self._weight, self._cases.source[0]
        levers, inverse = self._levers[:, usual], np.linalg.inv(step.curvatures[k][np.ix_(usual, usual)])
        fitted = step.slopes[:, k] * (self._design[:, usual] @ (inverse @ step.scores[usual, k]))
        errors, pull = self._observed[:, k] - step.means[:, k] - fitted, weight * step.slopes[:, k]
        cause = np.flatnonzero(usual) == [*self._moving_features, 0][0]
        lever = levers @ inverse[cause.argmax()]
        # A row or a cluster pulls the fit towards itself. What that hides of its error is taken to be like the others'.
        if self._table.clusters is None:
            leverage = pull * (levers @ inverse * levers).sum(1) / self._counts
            spread = _restored(errors, leverage, weight)
            shares = (weight * lever) ** 2 * step.slopes[:, k]
            freedom = shares.sum() ** 2 / (shares @ shares) if self._table.counts is None else np.inf
        else:
            clusters = np.unique(self._table.clusters[source], return_inverse=True)[1]
            sums, masses = cluster_sums(pull[:, None] * levers, clusters), np.bincount(clusters, pull)
            leverage, count = (sums @ inverse * sums).sum(1) / masses, len(masses)
            shared = np.bincount(clusters, weight * errors) / np.bincount(clusters, weight)
            spread = (errors - shared[clusters]) * np.sqrt(count / max(count - 1, 1))
            spread += _restored(shared, leverage, np.ones(count))[clusters]
            shares = np.bincount(clusters, pull * lever**2)
            freedom = shares.sum() ** 2 / (shares @ shares) - 2
            if freedom < _FEWEST_DEGREES and count > 2 * _FEWEST_DEGREES:
                self.warnings.append("The effect rests on very few of the clusters, so its interval is only rough.")
        # Satterthwaite's count of those that speak of the slope.
        freedom = max(freedom, _FEWEST_DEGREES) if freedom < _AS_NORMAL else np.inf
        columns = {self._means.variable}.union(*(each.columns for each in self._plan.regressors if each.draws is None))
        worth = self._bootstrap.worth(source, columns, lever, errors)
        pooled = self._bootstrap.pooled(self._levers, weight * spread, source) / np.sqrt(worth)
        return self._bootstrap.noise(pooled, self._chosen, freedom), pooled.T @ pooled, errors

    @cached_property
    def _counts(self) -> np.ndarray | float:
        return 1.0 if self._table.counts is None else self._table.counts[self._cases.source[0]]

    @cached_property
    def _moving_features(self) -> list[int]:
        """The lines of the causes that move: the equation's own, and then those with a faint edge."""
        faint = [each.columns[0] for each in self._plan.regressors if each.draws is not None and each.widths[0] > 0]
        return self._features_of(self._plan.moving) + self._features_of(faint)

    def _fitted(self, step: _Step, k: int, noise: np.ndarray) -> np.ndarray:
        """(draws, features): each draw's regression, on the terms that it has."""
        found, scores = np.zeros(noise.shape), step.scores[:, k] + noise
        for number, mask in enumerate(self._masks):
            at = np.flatnonzero(self._mask_of == number)
            found[np.ix_(at, mask)] = np.linalg.solve(step.curvatures[k][np.ix_(mask, mask)], scores[at][:, mask].T).T
        return found

    def _departures(self, step: _Step) -> np.ndarray:
        """(means, draws, own features): each draw's fit less the pilots', in those terms, from a sample of the rows."""
        design, weight = self._design[:, self._own], self._weight
        if len(self._chosen) == 1:  # it is the pilot
            return np.zeros((len(step.priors), 1, design.shape[1]))
        kept, count = np.arange(len(weight)), max(_FEWEST_VISITED, _VISITED_PER_TERM * design.shape[1])
        if len(kept) > count:  # rows that are unlike the rest are visited more often, and count for less
            inverse = np.linalg.inv(design.T * weight @ design + np.diag(self._widths[self._own] ** -2))
            leverage = weight * (design @ inverse * design).sum(1)
            chances = (leverage / leverage.sum() + weight / weight.sum()) / 2
            kept, times = np.unique(evenly(chances, count), return_counts=True)
            weight = weight[kept] * times / (count * chances[kept])
        design, push = design[kept], self._design[kept] @ step.start
        gaps = self._means.at(self._chosen, self._cases.take(kept), push)[0] - step.means[kept]
        found = []
        for k, prior in enumerate(step.priors):
            curvature = design.T * (weight * step.slopes[kept, k]) @ design + np.diag(prior[self._own])
            found.append(gaps[..., k] @ np.linalg.solve(curvature, design.T * weight).T)
        return np.array(found)

    def coefficients(self, trust: float | None, rng: np.random.Generator) -> np.ndarray:
        """(draws, features, means). `trust` is the probability that the model's own means are right, if that is set."""
        own, trust = self._own, trust if self.is_identified else 1.0
        first = self._linearised(np.zeros((self._design.shape[1], self._observed.shape[1])))
        found, chance = np.zeros((len(self._chosen), *first.start.shape)), 0.0 if trust is None else 1 - trust
        noises = [self._noise(first, k) for k in range(found.shape[2])] if trust != 0 else []
        for k, (noise, _, _) in enumerate(noises):
            found[..., k] = self._fitted(first, k, noise)
            found[:, own, k] -= np.linalg.solve(first.curvatures[k][own, own], (first.scores[:, k] + noise)[:, own].T).T
        for each, place in zip(self._plan.regressors, self.places, strict=True):
            if each.edge_log_odds is not None and each.draws is not None:
                confounded = 1 - _edge_shares(each.edge_log_odds, rng.random((each.draws.sum(), 1, 1)))
                found[each.draws, place] -= confounded * self._solved(first, self._masks.any(0))[place]
        if trust == 1:
            return found
        step = self._settled(first)
        corrected = np.tile(step.start, (len(self._chosen), 1, 1))
        for k, departures in enumerate(self._departures(step)):
            noise, covariance, errors = noises[k] if step is first and noises else self._noise(step, k)
            corrected[..., k] += self._fitted(step, k, self._with_weak_instrument(noise))
            corrected[:, own, k] -= departures
            if trust is None:
                chance = max(chance, self._chance_of_misfit(step, k, departures, covariance, errors))
        found[:, 0] = corrected[:, 0]  # the mean's level is always the rows' own
        return np.where((rng.random(len(found)) < chance)[:, None, None], corrected, found)

    def _with_weak_instrument(self, noise: np.ndarray) -> np.ndarray:
        """The first stage has its own noise, which skews the second's."""
        if not self._plan.instruments:
            return noise
        (place,) = self._features_of(self._plan.moving[-1:])
        others = Ridge(np.delete(self._levers * self._widths, place, 1), self._weight)
        lever, left = others.residuals(self._levers[:, place]), (self._design - self._levers)[:, place]
        pooled = self._bootstrap.pooled(lever[:, None], self._weight * left, self._cases.source[0])
        return noise / np.maximum(1 + self._bootstrap.noise(pooled, self._chosen) / (self._weight @ lever**2), 0.1)

    def _chance_of_misfit(
        self, step: _Step, k: int, departures: np.ndarray, covariance: np.ndarray, errors: np.ndarray
    ) -> float:
        """From two signs: a gap between the two slopes (Hausman's comparison), and errors whose size follows the cause.

        The signs overlap, so only the strongest counts.
        """
        own, factors = self._own, [-np.inf]
        inverse, size = np.linalg.inv(step.curvatures[k][own, own]), np.abs(errors - np.median(errors))
        for place in self._features_of(self._plan.moving):
            gaps = step.start[place, k] + inverse[place] @ step.scores[own, k] - departures[:, place]
            variance = inverse[place] @ covariance[own, own] @ inverse[place]
            if_right = max(variance - gaps.var(), _LEAST_GAP * max(variance, gaps.var())) + gaps.var() / len(gaps)
            uneven = self._weight * (self._design[:, own] @ inverse[place]) * (size - size.mean())
            squares = uneven @ (uneven / self._counts)
            factors += [
                _log_bayes_factor(gaps.mean(), if_right, variance),
                _log_bayes_factor(uneven.sum(), squares, squares),
            ]
        return float(expit(np.log(_MISFIT_ODDS) + max(factors)))


def _restored(errors: np.ndarray, leverage: np.ndarray, weight: np.ndarray) -> np.ndarray:
    variance = weight @ errors**2 / max(weight @ (1 - leverage), 1e-9)
    return np.copysign(np.sqrt(errors**2 + leverage * variance), errors)


def _edge_shares(log_odds: float, ranks: np.ndarray) -> np.ndarray:
    """How much of an association is a faint edge's, and not a hidden cause's.

    Its log density is taken to be straight between the graphs that give the edge none and those that give it all.
    """
    return np.log1p(ranks * np.expm1(log_odds)) / log_odds if log_odds else ranks


def _log_bayes_factor(value: float, if_right: float, unit: float) -> float:
    """That a Normal statistic has a bias, on top of the variance that it has if the model is right."""
    if not if_right:
        return 0.0
    if_wrong = if_right + _MISFIT_SIZE**2 * unit
    return (np.log(if_right / if_wrong) + value**2 * (1 / if_right - 1 / if_wrong)) / 2
