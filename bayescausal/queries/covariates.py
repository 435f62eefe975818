"""Regressions on an adjustment set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from bayescausal.queries.population import Cases, every_row
from bayescausal.specs.bases import smooth_curves
from bayescausal.specs.rows import Rows
from bayescausal.specs.scales import Scale
from bayescausal.specs.terms import Basis, Groups, Inputs

# Prior standard deviations of the coefficients, in units of the residual's or on the logit scale.
INTERCEPT, LINE, BENDS = 100.0, 1.5, (0.4, 0.2, 0.1)
_SMOOTHNESS = (2.0, 0.6, 0.5)  # of the bends: see `smooth_curves`
_STRETCH = 50_000  # rows at once


def bends_of(rows: Rows, column: int) -> Basis | None:
    """A few gentle curves of the column, if it has enough values."""
    if not (count := min(len(BENDS), rows.scales[column].bends)):
        return None
    return rows.remember(("covariate", column), partial(_curves, rows.scales[column], count))


def _curves(scale: Scale, count: int) -> Basis:
    return smooth_curves(scale, count, *_SMOOTHNESS).basis


def _terms(rows: Rows, columns: Iterable[int]) -> list[tuple[Basis, np.ndarray]]:
    """With their priors' widths."""
    count = len(rows.table.group_labels)
    found: list[tuple[Basis, np.ndarray]] = [(Groups(count), np.full(count, LINE))] * bool(count)
    for j in columns:
        found.append((rows.scales[j].line, np.full(rows.scales[j].line.width, LINE)))
        found += [(curves, np.array(BENDS[: curves.width]))] if (curves := bends_of(rows, j)) else []
    return found


def features(rows: Rows, cases: Cases, columns: Iterable[int]) -> np.ndarray:
    """(rows, features): lines and gentle bends, scaled so that a standard Normal prior suits every coefficient."""
    terms = _terms(rows, columns)

    def of(part: Cases) -> np.ndarray:
        inputs = Inputs(dict(enumerate(part.values[:, 0])), part.group[0], {}, {})
        return np.hstack(
            [np.full((len(part), 1), INTERCEPT), *(each * basis(inputs, len(each)) for basis, each in terms)]
        )

    matrix = np.empty((len(cases), of(cases.stretch(0, 1)).shape[1]))
    for start in range(0, len(cases), _STRETCH):
        matrix[start : start + _STRETCH] = of(cases.stretch(start, start + _STRETCH))
    return matrix


class Ridge:
    """Weighted regression with standard Normal priors."""

    def __init__(self, design: np.ndarray, weight: np.ndarray) -> None:
        self.design, self.weight = design, weight
        self._parts = [slice(start, start + _STRETCH) for start in range(0, len(design), _STRETCH)]
        gram = sum(design[part].T * weight[part] @ design[part] for part in self._parts)
        self.covariance = np.linalg.inv(gram + np.eye(design.shape[1]))

    def fitted(self, values: np.ndarray) -> np.ndarray:
        """Rows lie along the last axis."""
        return (values * self.weight) @ self.design @ self.covariance @ self.design.T

    def residuals(self, values: np.ndarray) -> np.ndarray:
        return values - self.fitted(values)

    @cached_property
    def variances(self) -> np.ndarray:
        """Of each row's fitted value."""
        return np.concatenate([(self.design[at] @ self.covariance * self.design[at]).sum(1) for at in self._parts])

    @property
    def inflation(self) -> np.ndarray:
        """Undoes the shrinking of each residual by its row's own pull on the fit."""
        return 1 / np.sqrt(np.maximum(1 - self.weight * self.variances, 0.05))

    def influence(self, values: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Of each row on `weights @ values`, where the weights are calibrated to the rows' `shares` of a target."""
        fit = self.fitted(values)
        return weights * (values - fit) * self.inflation + shares * (fit - shares @ fit)


def logistic(design: np.ndarray, outcome: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, Ridge]:
    """The posterior mode of a logistic regression, and Laplace's approximation around it."""
    coefficients = np.zeros(design.shape[1])

    def loss(at: np.ndarray) -> float:
        logit = design @ at
        return weight @ (np.logaddexp(0, logit) - outcome * logit) + at @ at / 2

    for _ in range(50):
        chance = expit(design @ coefficients)
        curvature = Ridge(design, weight * chance * (1 - chance))
        gradient = (weight * (outcome - chance)) @ design - coefficients
        step, before = curvature.covariance @ gradient, loss(coefficients)
        if step @ gradient < 1e-4:
            break
        while loss(coefficients + step) > before:
            step /= 2
        coefficients += step
    return coefficients, curvature


@dataclass(frozen=True, eq=False)
class Balance(Basis):
    """For each value of a discrete cause, weights that give its rows the covariates of all rows. Standardised."""

    terms: tuple[tuple[Basis, np.ndarray], ...]  # with (its width, the cause's values) coefficients
    offsets: np.ndarray

    @property
    def width(self) -> int:
        return len(self.offsets)

    def __call__(self, inputs: Inputs, count: int) -> np.ndarray:
        return self.offsets + sum(basis(inputs, len(each)) @ each for basis, each in self.terms)


def balance_of(rows: Rows, cause: int, columns: Sequence[int]) -> Balance:
    cases, bases = every_row(rows), _terms(rows, columns)
    design, dose, weight = features(rows, cases, columns), cases.values[cause, 0], cases.weight[0]
    target = cases.shares @ design
    arms = (weight * (dose == value) for value in np.unique(dose))
    directions = np.transpose([Ridge(design, arm).covariance @ (target - arm @ design / arm.sum()) for arm in arms])
    directions /= np.maximum(np.sqrt(cases.shares @ (design @ directions - target @ directions) ** 2), 1e-300)
    own = np.split(directions[1:], np.cumsum([len(each) for _, each in bases]))
    terms = tuple((basis, widths[:, None] * each) for (basis, widths), each in zip(bases, own, strict=False))
    return Balance(terms, -target[1:] @ directions[1:])
