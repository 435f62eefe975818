"""Propensity scores, and the classical estimates as a cross-check on the model's."""

from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from bayescausal.errors import InputError
from bayescausal.graphs.criteria import backdoor_failure
from bayescausal.queries.arms import FEWEST_IN_ARM, arm_of, calibrated, overlap_warning
from bayescausal.queries.correction.censoring import observed_outcomes
from bayescausal.queries.covariates import Ridge, features, logistic
from bayescausal.queries.effect import Effect
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import Cases, label, observed, subgroup
from bayescausal.queries.question import Question
from bayescausal.queries.strategies import strategy_of
from bayescausal.specs.rows import Rows

_BALANCED = 0.1  # standard deviations


@dataclass(frozen=True, eq=False, repr=False)
class Propensity:
    cause: str
    outcome: str
    adjustment: tuple[str, ...]
    scores: pd.DataFrame  # by row: treated, score, and the score's 90% interval
    overlap: pd.DataFrame  # by arm: rows, effective rows after weighting, and the range of the scores
    balance: pd.DataFrame  # by covariate: the standardised difference between the arms, raw, weighted and matched
    draws: pd.DataFrame  # of the effect, one column for each method
    warnings: tuple[str, ...]

    @property
    def estimates(self) -> pd.DataFrame:
        """Each method's mean and 90% interval."""
        figures = [(draws.mean(), *equal_tailed(draws, 0.9)) for draws in self.draws.to_numpy().T]
        return pd.DataFrame(figures, self.draws.columns.rename("method"), ["mean", "low", "high"])

    def __str__(self) -> str:
        given = ", ".join(self.adjustment) or "nothing"
        text = " ".join([f"The effect of {self.cause} on {self.outcome}, adjusted for {given}.", *self.warnings])
        return f"{fill(text, 100)}\n{self.estimates.to_string(float_format='{:.4g}'.format)}"

    __repr__ = __str__


def _adjustment(paths: Paths, question: Question, adjust: Any) -> tuple[list[int], list[str]]:
    """The covariates, and a warning if the likeliest graph says that they do not suffice."""
    cause, outcome = (paths.table.names[j] for j in (question.cause, question.outcome))
    if adjust is None:
        strategy = strategy_of(paths, question, 0)
        if strategy is None or strategy.instruments:
            raise InputError(
                f"In the likeliest graph, no adjustment set gives the effect of {cause!r} on {outcome!r}. "
                "Name the covariates yourself with adjust=."
            )
        return list(strategy.adjustment), []
    columns = sorted({paths.table.position(name) for name in ([adjust] if isinstance(adjust, str) else adjust)})
    if {question.cause, question.outcome} & set(columns):
        raise InputError("adjust= names the covariates. Leave the cause and the outcome out of it.")
    failure = backdoor_failure(paths.weighing.graph(), cause, outcome, [paths.rows.names[j] for j in columns])
    return columns, [f"In the likeliest graph this adjustment is biased: {failure}."] if failure else []


def propensity(paths: Paths, question: Question, model: Effect, adjust: Any) -> Propensity:
    rows, scale = paths.rows, paths.rows.scales[question.cause]
    cause = scale.column.name
    columns, warnings = _adjustment(paths, question, adjust)
    for column in (each for j in (question.outcome, *columns) if (each := paths.table.columns[j]).is_hidden):
        raise InputError(f"Propensity scores need exact columns, and {column.name!r} is hidden or noisy. Use effect.")
    cases = observed(rows, [question.cause])
    others = {name: condition for name, condition in question.among.items() if name != cause}
    compared = np.isin(cases.values[question.cause, 0], [question.control, question.treated])
    kept = subgroup(paths.table, cases, others) & compared
    arms = [cases.values[question.cause, 0, kept] == dose for dose in (question.control, question.treated)]
    discrete = scale.column.levels or scale.distinct == 2
    if not discrete or (arms[0] & arms[1]).any() or min(cases.weight[0, kept] @ arm for arm in arms) < FEWEST_IN_ARM:
        raise InputError(
            f"Propensity scores compare two levels of a discrete cause, each with at least {FEWEST_IN_ARM} rows, "
            f"and {cause!r} has no such pair here. Use effect or dose_response."
        )
    cases = cases.where(kept)
    target = subgroup(paths.table, cases, question.among)
    study = _Study(features(rows, cases, columns), arms[1], target, cases.weight[0])
    outcome = observed_outcomes(paths, question.readout, [question.cause], cases, columns)
    results = {
        "weighting": study.by_weighting(outcome),
        "matching": study.by_regression(outcome, study.matches),
        "doubly robust": study.by_regression(outcome, [arm.weights for arm in study.arms]),
    }
    bootstrap, source, residual = paths.bootstrap, cases.source[0], Ridge(study.design, study.weight).residuals(outcome)
    worth = bootstrap.worth(source, [question.cause, question.outcome, *columns], arms[1] - study.chances[1], residual)
    estimates, influences = zip(*results.values(), strict=True)
    noise = bootstrap.noise(bootstrap.pooled(np.transpose(influences), np.ones(len(source)), source)) / np.sqrt(worth)
    draws = dict(zip(results, (estimates + noise).T / question.per, strict=True))
    balance = _balance(rows, cases, columns, study)
    unsupported = float(study.shares @ (study.arms[0].unsupported | study.arms[1].unsupported))
    warnings += filter(None, [overlap_warning(unsupported, cause)])
    if len(uneven := balance.index[balance.weighted.abs() > _BALANCED]):
        warnings.append(f"Weighting leaves the arms unlike in {', '.join(uneven)}.")
    names = [label(scale.column, dose) for dose in (question.control, question.treated)]
    return Propensity(
        cause,
        model.outcome,
        tuple(rows.names[j] for j in columns),
        study.scores()
        .groupby(rows.table.row_labels[cases.source[0]])
        .mean()
        .astype({"treated": bool})
        .rename_axis("row"),
        study.overlap().set_axis(pd.Index(names, name=cause)),
        balance,
        pd.DataFrame({"model": model.draws} | draws),
        tuple(warnings),
    )


class _Study:
    """Two arms and a Bayesian logistic model of treatment. Each estimate comes with every row's influence on it."""

    def __init__(self, design: np.ndarray, treated: np.ndarray, target: np.ndarray, weight: np.ndarray) -> None:
        self.design, self.members, self.weight = design, [~treated, treated], weight
        self.shares = weight * target / (weight @ target)
        coefficients, self.curvature = logistic(design, treated, weight)
        self.logit = design @ coefficients
        self.chances = [expit(-self.logit), expit(self.logit)]
        self._aimed = [bool(target[member].any()) for member in self.members]
        self._in_target = np.array(self._aimed) @ self.chances
        self.arms = [arm_of(*each, self._in_target, weight) for each in zip(self.members, self.chances, strict=True)]
        self.matches = [self._matched(member) for member in self.members]

    def _matched(self, member: np.ndarray) -> np.ndarray:
        """Each target row's share goes to the arm's rows with the nearest score."""
        scores, tie = np.unique(self.logit[member].round(9), return_inverse=True)
        nearest = np.searchsorted((scores[1:] + scores[:-1]) / 2, self.logit)
        each = np.bincount(nearest, self.shares, len(scores)) / np.bincount(tie, self.weight[member])
        weights = np.zeros(len(member))
        weights[member] = each[tie] * self.weight[member]
        return weights

    def by_weighting(self, outcome: np.ndarray) -> tuple[float, np.ndarray]:
        """The influence includes each row's pull on the treatment model."""
        score = self.chances[1]
        target_slope = (self._aimed[1] - self._aimed[0]) * score * (1 - score) / np.maximum(self._in_target, 1e-12)
        estimate, influence = 0.0, np.zeros(len(outcome))
        for sign, arm, slope in zip((-1, 1), self.arms, (score, score - 1), strict=True):
            pull = arm.weights * (outcome - arm.weights @ outcome)
            through_model = self.design @ (self.curvature.covariance @ (pull * (slope + target_slope) @ self.design))
            estimate += sign * arm.weights @ outcome
            influence += sign * (pull + through_model * self.weight * (self.members[1] - score))
        return estimate, influence

    def by_regression(self, outcome: np.ndarray, weights: list[np.ndarray]) -> tuple[float, np.ndarray]:
        estimate, influence = 0.0, np.zeros(len(outcome))
        for sign, each in zip((-1, 1), weights, strict=True):
            final, regression = calibrated(each, self.design, self.shares @ self.design)
            estimate += sign * final @ outcome
            influence += sign * regression.influence(outcome, final, self.shares)
        return estimate, influence

    def scores(self) -> pd.DataFrame:
        margin = 1.645 * np.sqrt(self.curvature.variances)
        bounds = {"low": expit(self.logit - margin), "high": expit(self.logit + margin)}
        return pd.DataFrame({"treated": self.members[1], "score": self.chances[1]} | bounds)

    def overlap(self) -> pd.DataFrame:
        listed = [
            (
                round(self.weight @ member),
                1 / (arm.weights**2 / self.weight).sum(),
                *np.quantile(self.chances[1][member], [0, 0.5, 1]),
            )
            for member, arm in zip(self.members, self.arms, strict=True)
        ]
        return pd.DataFrame(listed, columns=["rows", "effective_rows", "lowest_score", "median_score", "highest_score"])


def _balance(rows: Rows, cases: Cases, columns: list[int], study: _Study) -> pd.DataFrame:
    raw = [study.weight * member / (study.weight @ member) for member in study.members]
    contrasts = np.array([high - low for low, high in (raw, [arm.weights for arm in study.arms], study.matches)])
    listed = {}
    for j in columns:
        scale = rows.scales[j]
        names = [f"{rows.names[j]} = {level}" for level in scale.line_labels] or [rows.names[j]]
        for name, values in zip(names, scale.linear(cases.values[j, 0]).T, strict=True):
            pooled = np.sqrt(np.mean([each @ (values - each @ values) ** 2 for each in raw]))
            listed[name] = contrasts @ values / max(pooled, 1e-6)
    return pd.DataFrame.from_dict(listed, "index", float, ["raw", "weighted", "matched"]).rename_axis("covariate")
