"""A form is one model of a unit, with continuous parameters only. The unit's model averages over its forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any

import numpy as np

from bayescausal.errors import InputError
from bayescausal.priors.equations import Equation
from bayescausal.specs.arrays import Array, Namespace
from bayescausal.specs.hidden import HiddenCause, grid
from bayescausal.specs.responses.base import Family
from bayescausal.specs.rows import Rows
from bayescausal.specs.terms import Block, Inputs

# The conjugate prior of a linear Gaussian variable with k parents, which gives equivalent graphs equal evidence:
# variance ~ InverseGamma((FREEDOM + k) / 2, RIDGE / 2) and each coefficient ~ Normal(0, variance / RIDGE).
CONJUGATE_FREEDOM, CONJUGATE_RIDGE = 1.0, 0.3


@dataclass(frozen=True, eq=False)
class Form:
    """Methods take `theta`, the parameters along the last axis; its other axes broadcast against the inputs."""

    weight: float  # prior probability among the unit's forms
    equations: tuple[Equation, ...]  # in the order of the members' names
    causes: tuple[HiddenCause, ...] = ()
    conjugate: bool = False

    @property
    def rows(self) -> Rows:
        return self.equations[0].node.rows

    @property
    def members(self) -> tuple[int, ...]:
        return tuple(equation.node.position for equation in self.equations)

    @property
    def is_loop(self) -> bool:
        return len(self.equations) > 1 and not self.causes

    @property
    def is_closed(self) -> bool:
        """Whether the hidden causes integrate out in closed form, to a Gaussian mixture."""
        return bool(self.causes) and all(
            equation.response.family == Family.MIXTURE and equation.response is equation.base
            for equation in self.equations
        )

    @property
    def mechanism(self) -> str:
        return min((equation.mechanism for equation in self.equations), key=lambda item: item.weight).name

    @property
    def hidden(self) -> str:
        """What each `<->` stands for."""
        if not self.causes or self.causes[0].kind == "mixed":
            return "mixed" if self.causes else ""
        return f"{sum(cause.children == self.causes[0].children for cause in self.causes)} hidden"

    @property
    def name(self) -> str:
        responses = " and ".join(dict.fromkeys(equation.response.name for equation in self.equations))
        change = self.equations[0].change
        parts = [self.mechanism, responses, self.hidden, f"{change} by group" * (change != "same")]
        return ", ".join(filter(None, parts))

    @cached_property
    def blocks(self) -> list[Block]:
        """Coefficients, then shapes, then the hidden causes' parameters, with the user's priors in place."""
        blocks = [term.block for each in self.equations for predictor in each.predictors for term in predictor.terms]
        blocks += [block for each in self.equations for shape in each.shapes for block in shape]
        blocks += [block for cause in self.causes for block in (cause.loadings, *cause.shapes)]
        if len({block.name for block in blocks}) < len(blocks):
            raise InputError("Two parameters would get the same name. Rename the columns that hold '->' or '*'.")
        own = dict(self._own_priors())
        return [Block.normal(b.name, own[b.name][0], own[b.name][1], b.labels) if b.name in own else b for b in blocks]

    def _own_priors(self) -> Iterator[tuple[str, Sequence[float]]]:
        priors = self.rows.settings.priors
        for equation in self.equations if priors.edges else ():
            for parent in equation.node.parents:
                pair = priors.edges.get((self.rows.names[parent], equation.node.name))
                if pair:
                    per_unit = slope_unit(self.rows, parent, equation.node.position)
                    yield f"{equation.node.edge(parent)} slope", (pair[0] / per_unit, pair[1] / per_unit)
        yield from priors.parameters.items()

    @cached_property
    def places(self) -> dict[str, slice]:
        """Where each block lies in theta."""
        places, start = {}, 0
        for block in self.blocks:
            places[block.name] = slice(start, start := start + len(block.mean))
        return places

    @cached_property
    def prior_mean(self) -> np.ndarray:
        return np.concatenate([block.mean for block in self.blocks])

    @cached_property
    def prior_sd(self) -> np.ndarray:
        return np.concatenate([block.sd for block in self.blocks])

    @property
    def conjugate_freedom(self) -> float:
        """Of the conjugate prior: one more for each slope."""
        return CONJUGATE_FREEDOM + len(self.prior_mean) - 2

    def draw_prior(self, rng: np.random.Generator, count: int) -> np.ndarray:
        normal = rng.standard_normal((count, len(self.prior_mean)))
        if not self.conjugate:
            return self.prior_mean + self.prior_sd * normal
        variance = CONJUGATE_RIDGE / rng.chisquare(self.conjugate_freedom, (count, 1))
        return np.hstack([normal[:, :-1] * np.sqrt(variance / CONJUGATE_RIDGE), np.log(variance) / 2])

    def span(self, blocks: Sequence[Block]) -> slice:
        """Where adjacent blocks lie in theta."""
        return slice(self.places[blocks[0].name].start, self.places[blocks[-1].name].stop) if blocks else slice(0, 0)

    def shape(self, xp: Namespace, theta: Array, member: int, inputs: Inputs) -> Array:
        """The shape parameters of one equation's response."""
        sets = [theta[..., self.span(blocks)] for blocks in self.equations[member].shapes]
        if len(sets) == 1:
            return sets[0]
        return sum(values * (np.asarray(inputs.group)[..., None] == group) for group, values in enumerate(sets))

    def predictors(
        self, xp: Namespace, theta: Array, member: int, inputs: Inputs, hidden: Sequence[Array] = ()
    ) -> Array:
        """One equation's linear predictors along the last axis, given standard values of each hidden cause."""
        totals: list[Any] = [
            sum(_dot(term.features(xp, inputs), theta[..., self.places[term.block.name]]) for term in predictor.terms)
            for predictor in self.equations[member].predictors
        ]
        total = xp.stack(xp.broadcast_arrays(*totals), -1)
        if not len(hidden):
            return total
        return total + _dot(xp.concatenate(list(hidden), -1)[..., None, :], self.loadings(xp, theta, member))

    def loadings(self, xp: Namespace, theta: Array, member: int) -> Array:
        """(..., predictors, hidden dimensions): what each standard hidden value adds to one equation's predictors."""
        columns = []
        for cause in self.causes:
            matrix = cause.matrix(xp, theta[..., self.places[cause.loadings.name]], theta[..., self.span(cause.shapes)])
            own = [
                [target == (member, p) for target in cause.targets]
                for p in range(len(self.equations[member].predictors))
            ]
            columns.append((matrix[..., None, :, :] * np.array(own)[..., None]).sum(-2))
        return xp.concatenate(columns, -1)

    @cached_property
    def grid(self) -> tuple[np.ndarray, np.ndarray]:
        """Nodes and log weights over the hidden causes, where there is no closed form."""
        levels = all(each.response.family in (Family.ORDINAL, Family.CATEGORICAL) for each in self.equations)
        return grid(self.causes, coarse=levels)

    @property
    def source_sizes(self) -> tuple[int, ...]:
        """In closed form, the number of mixture components of each member's error and then of each hidden cause."""
        return (*(each.response.size for each in self.equations), *(cause.components for cause in self.causes))

    @property
    def joint_components(self) -> np.ndarray:
        """Every choice of one component in each error and hidden dimension. A cause's dimensions choose together."""
        return _joint_components(self.source_sizes, (1,) * len(self.equations) + tuple(c.width for c in self.causes))

    def draw_hidden(self, rng: np.random.Generator, theta: np.ndarray, size: tuple[int, ...]) -> list[np.ndarray]:
        return [cause.draw(rng, size, theta[..., self.span(cause.shapes)]) for cause in self.causes]

    @cached_property
    def inner_slopes(self) -> np.ndarray:
        """[cause, effect] among the members: the place of that slope in theta, or -1."""
        places = np.full((len(self.members),) * 2, -1)
        for effect, equation in enumerate(self.equations):
            for parent in set(equation.node.parents) & set(self.members):
                place = self.places.get(f"{equation.node.edge(parent)} slope")
                places[self.members.index(parent), effect] = place.start if place else -1
        return places

    def feedback(self, theta: Array) -> Array:
        """[cause, effect] standardised slopes among the members."""
        return theta[..., np.maximum(self.inner_slopes, 0)] * (self.inner_slopes >= 0)

    def _system(self, theta: Array, is_set: np.ndarray) -> Array:
        return np.eye(len(self.members)) - self.feedback(theta) * ~np.asarray(is_set)[..., None, :]

    def log_jacobian(self, xp: Namespace, theta: Array, is_set: np.ndarray) -> Array:
        """Of a loop, for one row. `is_set` has the members along its last axis."""
        return xp.log(xp.abs(xp.linalg.det(self._system(theta, is_set))))

    def equilibrium(self, theta: np.ndarray, open_loop: np.ndarray, is_set: np.ndarray) -> np.ndarray:
        """Where a loop settles. Members lie along the last axis, in the data's units.

        `open_loop` is each member's value with the other members at their centres or, where `is_set`, its set value.
        """
        centre, spread = np.array([(self.rows.scales[j].centre, self.rows.scales[j].spread) for j in self.members]).T
        system = self._system(theta, is_set)
        return centre + spread * (((open_loop - centre) / spread)[..., None, :] @ np.linalg.inv(system))[..., 0, :]

    @cached_property
    def log_stable_share(self) -> float:
        """A loop's prior is cut off at stable systems. This is the mass that is left."""
        if not self.is_loop:
            return 0.0
        moments = (tuple(self.feedback(values).ravel()) for values in (self.prior_mean, self.prior_sd))
        return _log_stable_share(*moments, len(self.members))


def _dot(features: Array, coefficients: Array) -> Array:
    if isinstance(coefficients, np.ndarray):
        return np.einsum("...k,...k->...", features, coefficients)
    return (features * coefficients).sum(-1)


def slope_unit(rows: Rows, parent: int, child: int) -> float:
    """What a standardised slope of one is in the data's units. A discrete child's unit is its link's."""
    cause, effect = rows.scales[parent], rows.scales[child]
    per = 1.0 if cause.column.kind == "categorical" else cause.spread
    return (effect.spread if effect.column.kind == "continuous" else 1.0) / per


@cache
def _joint_components(sizes: tuple[int, ...], repeats: tuple[int, ...]) -> np.ndarray:
    return np.repeat(np.array(list(product(*map(range, sizes))), np.int64), repeats, axis=1)


@cache
def _log_stable_share(mean: tuple[float, ...], sd: tuple[float, ...], size: int) -> float:
    slopes = np.random.default_rng(0).normal(mean, sd, (4000, size**2)).reshape(-1, size, size)
    stable = np.count_nonzero(np.abs(np.linalg.eigvals(slopes)).max(1) < 1)
    return float(np.log(max(int(stable), 1) / len(slopes)))
