"""A form with its named hidden causes and true values written as ordinary variables, each with an equation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayescausal.graphs.walks import reachable
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.blocks import Block
from bayescausal.specs.evaluator import locate
from bayescausal.specs.hidden import BENDS, HiddenCause
from bayescausal.specs.ladder import MIRROR
from bayescausal.specs.marginal import loadings
from bayescausal.specs.responses.continuous import Continuous
from bayescausal.specs.responses.noises import Mixture
from bayescausal.specs.spec import Equation, Predictor, Spec
from bayescausal.specs.terms import Affine, Constant, Inputs, PiecewiseLinear, Term

_GRID = np.sinh(np.linspace(-6, 6, 121))  # in standard deviations
_EXACT = 1e-6  # the floor of an error that has no rounding


def rescaling(spec: Spec, theta: np.ndarray, inputs: Inputs, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(draws, causes) each: the offsets and factors that take hidden causes to the units in which they are reported.

    A true value is in its standardised record's units. Any other has standard deviation one, and rises with its first
    effect. `values` is one draw of them on the rows of `inputs`, and tells how their errors go with the columns.
    """
    count, size, none = len(spec.equations), len(spec.causes), [np.zeros_like(values)]
    errors = values - np.column_stack([locate(spec, theta[0], k, inputs, [values]) for k in range(size)])
    errors = (errors - errors.mean(0)) / errors.std(0) * [cause.error_spread for cause in spec.causes]
    own = errors + np.stack([locate(spec, theta[:, None], k, inputs, none) for k in range(size)], -1)
    among = np.stack([loadings(spec, theta, count + k)[..., 0, :] for k in range(size)], -1)
    factors = 1 / (own @ np.linalg.inv(np.eye(size) - among)).std(1)
    offsets, first = np.zeros_like(factors), [spec.take(theta, [cause.loadings]) for cause in spec.causes]
    for k in sorted(range(size), key=lambda k: spec.causes[k].children == ()) * 2:
        cause = spec.causes[k]
        place = next((i for i, (m, _) in enumerate(cause.targets) if spec.members[m : m + 1] == cause.children[:1]), 0)
        target = cause.targets[place][0]
        if cause.is_true_value:
            intercept = spec.equations[target].predictors[0].terms[0].block
            offsets[:, k], factors[:, k] = spec.take(theta, [intercept])[:, 0], first[k][:, place]
        else:
            turned = factors[0, target - count] if target >= count else 1
            factors[:, k] = np.copysign(factors[:, k], first[k][:, place].mean() * turned)
    return offsets, factors


class Unfolding:
    """`standards` places each named cause among the columns, and `records` each that gives way to its true value."""

    def __init__(
        self,
        spec: Spec,
        theta: np.ndarray,
        rescaled: tuple[np.ndarray, np.ndarray],
        standards: Mapping[str, Affine],
        records: Mapping[int, tuple[int, str]],
    ) -> None:
        self._spec, (self._offsets, self._factors), self._standards = spec, rescaled, standards
        self._values = {block.name: spec.take(theta, [block]) for block in spec.blocks}
        self._equations: dict[int, Equation] = {}  # by their places among the form's equations and causes
        for m, equation in enumerate(spec.equations):
            is_record = any(cause.is_true_value and cause.variable == equation.name for cause in spec.causes)
            position, name = records[equation.position] if is_record else (equation.position, equation.name)
            self._equations[m] = replace(equation, position=position, name=name)
        for k, cause in enumerate(spec.causes):
            if cause.variable:
                self._equations[len(spec.equations) + k] = self._equation_of(k, cause)
        self._causes = [self._handed_on(k, cause) for k, cause in enumerate(spec.causes)]

    def _block(self, name: str, values: np.ndarray, **details: object) -> Block:
        self._values[name] = values.reshape(len(values), -1)
        return replace(Block.normal(name, 0, 1), **details)  # type: ignore[arg-type]

    def _equation_of(self, k: int, cause: HiddenCause) -> Equation:
        name, standard, factor = cause.variable, self._standards[cause.variable], self._factors[:, k, None]
        location = [Term(self._block(f"{name} (hidden) intercept", self._offsets[:, k]), Constant())]
        for term in cause.terms:
            per_unit = standard.spread / getattr(term.basis, "spread", 1)
            self._values[term.block.name] = self._values[term.block.name] * factor
            location.append(Term(replace(term.block, per_unit=per_unit), term.basis))
        scale = Term(self._block(f"{name} (hidden) log scale", np.log(np.abs(factor))), Constant())
        shapes = cause.shapes
        for block in shapes:
            self._values[block.name] = self._values[block.name] * np.where(factor < 0, MIRROR[: len(block.mean)], 1)
        if cause.kind == "student-t":
            shapes = (self._block(f"{name} (hidden) freedom", 0 * factor + np.log(cause.freedom - 2)),)
        response = Continuous(standard, cause.noise, max(cause.floor * float(np.abs(factor).mean()), _EXACT), 0.0)
        predictors = Predictor(tuple(location)), Predictor((scale,), "", 0)
        return Equation(standard.column, name, cause.parents, "linear", "same", response, predictors, (shapes,))

    def _handed_on(self, k: int, cause: HiddenCause) -> HiddenCause | None:
        """A named cause's loadings become slopes in its effects' equations. Any other cause is kept."""
        count, sizes = len(self._spec.equations), self._values[cause.loadings.name].copy()
        for i, (target, _) in enumerate(cause.targets):
            sizes[:, i] *= self._factors[:, target - count] if target >= count else 1
        if not cause.variable:
            self._values[cause.loadings.name] = sizes
            return cause
        standard = self._standards[cause.variable]
        for (target, p), slopes in zip(cause.targets, (sizes / self._factors[:, k, None]).T, strict=True):
            effect = self._equations[target]
            old, edge = effect.predictors[p], f"{cause.variable} -> {effect.name}"
            per_unit = (effect.base.standard.spread if isinstance(effect.base, Continuous) else 1) / standard.spread
            block = self._block(f"{edge} slope{old.role}", slopes, edge=edge * (not old.role), per_unit=per_unit)
            intercept = old.terms[0].block.name
            self._values[intercept] = self._values[intercept] - (slopes * self._offsets[:, k])[:, None]
            curve = [self._curve(k, cause, target, edge)] if target in cause.bent and not p else []
            new = replace(old, terms=(*old.terms, Term(block, standard), *curve))
            self._equations[target] = replace(
                effect,
                parents=tuple(dict.fromkeys([*effect.parents, standard.column])),
                predictors=tuple(new if each is old else each for each in effect.predictors),
            )
        return None

    def _curve(self, k: int, cause: HiddenCause, target: int, edge: str) -> Term:
        """One table serves all the draws, whose offsets and factors differ little."""
        sizes = np.stack([self._values[block.name][:, cause.bent.index(target)] for block in cause.curves], -1)
        table = cause.bends(NUMPY, (_GRID - self._offsets[:, k].mean()) / self._factors[:, k].mean())
        block = self._block(f"{edge} curve", sizes, mean=np.zeros(len(BENDS)), sd=np.ones(len(BENDS)))
        return Term(block, PiecewiseLinear(self._standards[cause.variable], _GRID, table))

    def districts(self) -> list[tuple[Spec, np.ndarray]]:
        """The forms that it falls into, each with its parameters."""
        causes = [cause for cause in self._causes if cause]
        groups = [{target for target, _ in cause.targets} for cause in causes]
        teams = (
            reachable([m], lambda a: [b for group in groups if a in group for b in group]) for m in self._equations
        )
        return [self._district(team, causes) for team in dict.fromkeys(tuple(sorted(team)) for team in teams)]

    def _district(self, team: Sequence[int], causes: list[HiddenCause]) -> tuple[Spec, np.ndarray]:
        own = tuple(
            replace(
                cause,
                children=tuple(dict.fromkeys(self._equations[target].position for target, _ in cause.targets)),
                targets=tuple((team.index(target), p) for target, p in cause.targets),
            )
            for cause in causes
            if cause.targets[0][0] in team
        )
        spec = replace(self._spec, equations=tuple(self._equations[m] for m in team), causes=own, by_row=False)
        return spec, np.hstack([self._values[block.name] for block in spec.blocks])


def noisy_copy(standard: Affine, position: int, name: str, scale: float, draws: int) -> tuple[Spec, np.ndarray]:
    """A column that is another plus a Gaussian error, or only that error if the two are one."""
    terms = [Term(Block.normal(f"{name} {part}", 0, 1), Constant()) for part in ("intercept", "log scale")]
    slopes = [Term(Block.normal(f"{name} slope", 0, 1), standard)] * (position != standard.column)
    predictors = Predictor((terms[0], *slopes)), Predictor((terms[1],), "", 0)
    response, parents = Continuous(standard, Mixture(1), _EXACT, 0.0), (standard.column,) * len(slopes)
    spec = Spec(1.0, "linear", (Equation(position, name, parents, "linear", "same", response, predictors, ((),)),))
    return spec, np.tile([0.0, *[1.0] * len(slopes), np.log(scale)], (draws, 1))
