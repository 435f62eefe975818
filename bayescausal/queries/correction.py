"""Keep an effect on the mean from hanging on the error family, where the graph lets the rows speak for themselves.

Take the model's effect out of each row's outcome. If the model is right, what is left is unrelated to the cause given
the adjustment set, or to the instrument. Whatever relation remains is the correction.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import expit

from bayescausal.queries.arms import FEWEST_IN_ARM, arm_of, calibrated, chance_of, overlap_warning
from bayescausal.queries.averages import AS_OBSERVED, Responses
from bayescausal.queries.covariates import Ridge, bootstrap_noise, estimator_worth, features
from bayescausal.queries.population import Cases, subgroup
from bayescausal.queries.strategies import Strategy, strategies
from bayescausal.queries.support import DRIFT, drift

_FEWEST_ROWS = 30
_USELESS_INSTRUMENT, _WEAK_INSTRUMENT = 4.0, 10.0  # first-stage F statistics
_MISFIT_ODDS = 0.25  # before the two estimates are compared
_MISFIT_SIZE = 3.0  # a wrong model's typical bias, in the corrected estimate's standard errors
_LEAST_GAP = 0.3  # the variance of the difference between the estimates, as a share of the corrected one's

Model = Callable[[], np.ndarray]  # the model's own draws, which some corrections never need


def corrected_effects(
    responses: Responses, model: Model, fitted: Cases, population: Cases | None = None
) -> tuple[np.ndarray, list[str]]:
    """Every joint draw's effect, and warnings."""
    draws, warnings = np.zeros(len(responses.paths.draws)), []
    waiting = responses.question.has_path(responses.paths)
    for number, correction in enumerate(_corrections(responses, fitted, population)):
        draws[correction.chosen], waiting[correction.chosen] = correction.of(model), False
        warnings += correction.warnings * (number == 0)
    return np.where(waiting, model(), draws) if waiting.any() else draws, warnings


def _corrections(responses: Responses, fitted: Cases, population: Cases | None) -> Iterator["_Correction"]:
    question, paths = responses.question, responses.paths
    if question.kind != "total" or responses.keeps_errors:
        return
    cause = paths.table.names[question.cause]
    target = np.ones(len(fitted), bool)
    if population is None:
        fitted = fitted.where(subgroup(paths.table, fitted, {k: v for k, v in question.among.items() if k != cause}))
        target = subgroup(paths.table, fitted, {k: v for k, v in question.among.items() if k == cause})
    disturbed = (fitted.was_set | fitted.was_shifted)[:, 0]
    if fitted.weight.sum() < _FEWEST_ROWS or (disturbed.any(1) & ~disturbed.all(1) & responses.active.any(0)).any():
        return
    for strategy, chosen in strategies(responses.paths, question):
        read = question.cause, question.outcome, *strategy.adjustment, *strategy.instruments
        if any(paths.table.columns[j].is_censored or paths.table.columns[j].is_hidden for j in read):
            continue  # imputed values would speak for the imputation model, and not for the rows
        yield _Correction(responses, strategy, chosen, fitted, target, population)


class _Correction:
    def __init__(
        self,
        responses: Responses,
        strategy: Strategy,
        chosen: np.ndarray,
        cases: Cases,
        target: np.ndarray,
        population: Cases | None,
    ) -> None:
        self.rows, self.question, self.rng = responses.paths.rows, responses.question, responses.rng
        self.chosen = chosen
        self.strategy, self.cases, self.target, self.population = strategy, cases, target, population
        self.count, self.weight, self.warnings = len(chosen), cases.weight[0], list[str]()
        self.scale, self.dose = self.rows.scales[self.question.cause], cases.values[self.question.cause, 0]
        self.design = features(self.rows, cases, strategy.adjustment)
        self._consult(responses, responses.pilots(chosen, 3, cases))

    def _consult(self, responses: Responses, pilots: np.ndarray) -> None:
        """For a few draws: the average effect, and each row's outcome with the model's effect taken out."""
        question, paths, cases = self.question, responses.paths, self.cases
        own, control, treated = responses.at(np.array([AS_OBSERVED, question.control, question.treated]), pilots, cases)
        # Where the outcome's mean is a function of the adjustment set alone, it can be taken out too.
        known = {*self.strategy.adjustment, question.cause}
        units = (paths.weighing.units[unit] for unit in paths.draws.units[pilots, question.outcome])
        explained = np.array([len(unit.members) == 1 and set(unit.parents[0]) <= known for unit in units])
        self.left = question.readout.of(cases.values[question.outcome]) - own + ~explained[:, None] * control
        self.shares = self.weight * self.target / (self.weight @ self.target)
        self.effects = (treated - control) @ self.shares
        self.variation = self.shares * ((treated - control).mean(0) - self.effects.mean())
        if self.population is not None:
            self.effects = responses.differences(pilots, self.population)[0] @ self.population.shares

    def of(self, model: Model) -> np.ndarray:
        arms = [self.dose == self.question.control, self.dose == self.question.treated]
        unordered = self.scale.column.kind == "categorical"
        if not self.strategy.instruments and (unordered or self.scale.distinct == 2):
            enough = min(self.weight @ arm for arm in arms) >= FEWEST_IN_ARM
            return self._by_arms(arms) if enough else model()[self.chosen]
        return model()[self.chosen] if unordered else self._by_slope(model()[self.chosen])

    def _noise(self, residuals: tuple[np.ndarray, np.ndarray], *influences: np.ndarray) -> np.ndarray:
        columns = [self.question.cause, self.question.outcome, *self.strategy.adjustment, *self.strategy.instruments]
        worth = estimator_worth(self.rows, self.cases, columns, *residuals)
        return bootstrap_noise(np.array(influences), self.cases, worth, self.count, self.rng)

    def _spread(self, estimates: np.ndarray) -> np.ndarray:
        """What doubt about the model's parameters survives the correction."""
        return self.rng.normal(estimates.mean(), estimates.std(ddof=1), self.count)

    def _by_arms(self, arms: list[np.ndarray]) -> np.ndarray:
        """Doubly robust: each arm is weighted, and then regressed, to look like the target."""
        design, typical = self.design, self.left.mean(0)
        aim = self.shares @ design
        if self.population is not None and np.isfinite(self.population.values[list(self.strategy.adjustment)]).all():
            aim = self.population.shares @ features(self.rows, self.population, self.strategy.adjustment)
        in_target = chance_of(design, self.target, self.weight)
        first = chance_of(design, arms[0], self.weight)
        chances = [first, 1 - first if self.scale.distinct == 2 else chance_of(design, arms[1], self.weight)]
        estimates, influence, unsupported = self.effects.copy(), self.variation.copy(), np.zeros(len(typical), bool)
        for sign, member, chance in zip((-1, 1), arms, chances, strict=True):
            arm = arm_of(member, chance, in_target, self.weight)
            weights, regression = calibrated(arm.weights, design, aim)
            estimates += sign * self.left @ weights
            influence += sign * regression.influence(typical, weights, self.shares)
            unsupported |= arm.unsupported
        draws, share = (
            self._spread(estimates) + self._noise((arms[0] - first, typical), influence)[0],
            float(self.shares @ unsupported),
        )
        if warning := overlap_warning(share, self.scale.column.name):
            self.warnings.append(warning)
            draws += self.rng.normal(0, share * DRIFT * np.hypot(typical.std(), draws.mean()), self.count)
        return draws

    def _by_slope(self, draws: np.ndarray) -> np.ndarray:
        """Least squares, or two-stage least squares, of what is left on the cause."""
        regression = Ridge(self.design, self.weight)
        dose = lever = regression.residuals(self.scale.standard.of(self.dose))
        if self.strategy.instruments:
            columns = [self.rows.scales[j].linear(self.cases.values[j, 0]) for j in self.strategy.instruments]
            instruments = regression.residuals(np.hstack(columns).T).T
            lever = Ridge(instruments, self.weight).fitted(dose)
            strength = self.weight @ lever**2 / np.var(dose - lever) / max(1, np.linalg.matrix_rank(instruments))
            if strength < _WEAK_INSTRUMENT:
                self.warnings.append(f"The instrument is weak (F = {strength:.1f}).")
            if strength < _USELESS_INSTRUMENT:
                return draws
        if np.ptp(self.dose) == 0:
            return draws
        low, high = self.scale.standard.of(np.array([self.question.control, self.question.treated]))
        weights, left = self.weight * lever / (self.weight * lever @ dose), regression.residuals(self.left)
        slopes = left @ weights
        error = left.mean(0) - slopes.mean() * dose
        influence = (high - low) * weights * error * regression.inflation
        noise, wobble = self._noise((lever, error), influence + self.variation, weights * (dose - lever))
        corrected = self._spread(self.effects + (high - low) * slopes) + noise / np.maximum(1 + wobble, 0.1)
        if not (self.strategy.instruments and self.question.graph_is_given):
            size = np.abs(error - np.median(error))
            misfit = _chance_of_misfit(draws, corrected, weights * (size - size.mean()))
            corrected = np.where(self.rng.random(self.count) < misfit, corrected, draws)
        return corrected + self._overlap_noise(np.abs(high - low), np.ptp(dose)) * corrected

    def _overlap_noise(self, contrast: float, seen: float) -> np.ndarray:
        """Relative doubt where the data span both doses, but no rows with like covariates do."""
        if not seen < contrast <= np.ptp(self.scale.standard.of(self.dose)) or self.scale.distinct == 2:
            return np.zeros(self.count)
        if contrast > 1.1 * seen:
            name = self.scale.column.name
            self.warnings.append(
                f"Overlap is poor: among rows that are otherwise alike, {name} never varies this much."
            )
        return self.rng.normal(0, drift(np.array(contrast - seen), seen) / contrast, self.count)


def _chance_of_misfit(model: np.ndarray, corrected: np.ndarray, uneven: np.ndarray) -> float:
    """From two signs: a gap between the estimates (Hausman's comparison), and errors whose size follows the cause.

    `uneven` holds each row's part in the covariance of those two. The signs overlap, so only the stronger counts.
    """
    if_right = max(corrected.var() - model.var(), _LEAST_GAP * max(corrected.var(), model.var()))
    gap = _log_bayes_factor(corrected.mean() - model.mean(), if_right, corrected.var())
    spread = _log_bayes_factor(uneven.sum(), uneven @ uneven, uneven @ uneven)
    return float(expit(np.log(_MISFIT_ODDS) + max(gap, spread)))


def _log_bayes_factor(value: float, if_right: float, unit: float) -> float:
    """That a Normal statistic has a bias, on top of the variance that it has if the model is right."""
    if not if_right:
        return 0.0
    if_wrong = if_right + _MISFIT_SIZE**2 * unit
    return (np.log(if_right / if_wrong) + value**2 * (1 / if_right - 1 / if_wrong)) / 2
