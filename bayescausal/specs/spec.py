"""A spec is one form of a unit's model, with continuous parameters only. The unit's model averages over its forms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from typing import Literal

import numpy as np

from bayescausal.graphs.walks import reachable
from bayescausal.specs.arrays import Array, namespace
from bayescausal.specs.blocks import Block
from bayescausal.specs.hidden import HiddenCause, grid
from bayescausal.specs.plain import Plain
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.bounded import Bounded
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.responses.discrete import Levels
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.responses.noises import Mixture
from bayescausal.specs.terms import Constant, Groups, Shifted, Term

# How a mechanism differs between groups: not at all; in level and spread; or also in slopes and error shape.
Change = Literal["same", "shifted", "different"]
# A value that is too common arises by a process of its own, or is a floor or cap that takes all beyond it.
Record = Literal["plain", "inflated", "clipped"]
# The parameters along an array's last axis, whose other axes broadcast against the rows; or each block's, by name.
Theta = Array | Mapping[str, Array]

_STABILITY_DRAWS = 4000


@dataclass(frozen=True, eq=False)
class Predictor(Plain):
    terms: tuple[Term, ...]  # the intercept first
    role: str = ""  # tells a variable's predictors apart in parameter names
    stretch: float = 1.0  # a standard deviation on the link's scale; 0 where hidden causes do not act


@dataclass(frozen=True, eq=False)
class Equation(Plain):
    """One variable given its parents, by column position."""

    position: int
    name: str
    parents: tuple[int, ...]
    mechanism: str
    change: Change
    response: Response
    predictors: tuple[Predictor, ...]
    shapes: tuple[tuple[Block, ...], ...]  # the response's parameters: one set, or one for each group

    @property
    def base(self) -> Response:
        """The response, without any inflation or limits."""
        ordinary = self.response.base if isinstance(self.response, Inflated) else self.response
        return ordinary.base if isinstance(ordinary, Bounded) else ordinary

    @property
    def bounded(self) -> Bounded | None:
        ordinary = self.response.base if isinstance(self.response, Inflated) else self.response
        return ordinary if isinstance(ordinary, Bounded) else None

    @property
    def record(self) -> Record:
        if isinstance(self.response, Inflated):
            return "inflated"
        return "clipped" if self.bounded and self.bounded.clips else "plain"

    @property
    def measured(self) -> Continuous:
        """The response of a member that is known to be continuous."""
        assert isinstance(self.base, Continuous)
        return self.base

    @property
    def has_even_scale(self) -> bool:
        """Whether its error's scale is free of its parents."""
        is_measured = isinstance(self.base, Continuous)
        return is_measured and all(isinstance(t.basis, Constant | Groups | Shifted) for t in self.predictors[1].terms)


@dataclass(frozen=True)
class Conjugate(Plain):
    """The prior that stands in for the blocks' own, whose last is the log scale.

    variance ~ InverseGamma(freedom / 2, ridge / 2), and each coefficient ~ Normal(0, variance / ridge).
    """

    freedom: float
    ridge: float


@dataclass(frozen=True, eq=False)
class Spec(Plain):
    weight: float  # prior probability among the unit's forms
    mechanism: str  # the least plain of its equations'
    equations: tuple[Equation, ...]  # in the order of the members' names
    causes: tuple[HiddenCause, ...] = ()
    conjugate: Conjugate | None = None
    as_apart: bool = False  # a district whose members keep the equations that they have without the hidden causes
    by_row: bool = False  # its hidden causes are integrated out on nodes that are laid for each row

    @cached_property
    def members(self) -> tuple[int, ...]:
        return tuple(equation.position for equation in self.equations)

    @property
    def columns(self) -> list[int]:
        """All that it reads."""
        return sorted({*self.members}.union(*(each.parents for each in (*self.equations, *self.causes))))  # type: ignore[attr-defined]

    @property
    def all_parents(self) -> dict[int, set[int]]:
        """Of each member, with the columns that act through hidden causes."""
        count, found = len(self.equations), {each.position: set(each.parents) for each in self.equations}

        def below(place: int) -> list[int]:
            return [target for target, _ in self.causes[place - count].targets] if place >= count else []

        for place, cause in enumerate(self.causes, count):
            for m in reachable([place], below).intersection(range(count)):
                found[self.members[m]].update(cause.parents)
        return found

    @property
    def is_layered(self) -> bool:
        """Whether some hidden cause has causes or a record, so that it is a variable rather than a source of noise."""
        return any(
            cause.parents or cause.is_true_value or max(cause.targets)[0] >= len(self.equations)
            for cause in self.causes
        )

    @property
    def is_loop(self) -> bool:
        return len(self.equations) > 1 and not self.causes

    @property
    def completed(self) -> "Spec":
        """For censored cells that hold a value, imputed or free: each has its density there, and not the whole tail."""
        if not any(each.bounded and not each.bounded.clips for each in self.equations):
            return self
        return replace(
            self, equations=tuple(replace(each, response=_unbounded(each.response)) for each in self.equations)
        )

    @property
    def is_warped(self) -> bool:
        return any(isinstance(each.base, Warped) for each in self.equations)

    @cached_property
    def is_closed(self) -> bool:
        """Whether the hidden causes integrate out in closed form, to a Gaussian mixture."""
        return (
            bool(self.causes)
            and not self.by_row
            and all(
                type(each.response) in (Continuous, Warped)
                and type(each.measured.noise) is Mixture
                and each.has_even_scale
                for each in self.equations
            )
        )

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
        is_gaussian = self.by_row and not self.causes[0].is_shaped
        return ", ".join(filter(None, [*parts, "as apart" * self.as_apart, "gaussian hidden" * is_gaussian]))

    @cached_property
    def blocks(self) -> list[Block]:
        """Coefficients, then shapes, then the hidden causes' parameters."""
        blocks = [term.block for each in self.equations for predictor in each.predictors for term in predictor.terms]
        blocks += [term.block for cause in self.causes for term in cause.terms]
        blocks += [block for each in self.equations for shape in each.shapes for block in shape]
        return blocks + [block for cause in self.causes for block in (cause.loadings, *cause.shapes, *cause.curves)]

    @cached_property
    def places(self) -> dict[str, slice]:
        """Where each block lies in theta."""
        places, start = {}, 0
        for block in self.blocks:
            places[block.name] = slice(start, start := start + len(block.mean))
        return places

    def span(self, blocks: Sequence[Block]) -> slice:
        """Where adjacent blocks lie in theta."""
        return slice(self.places[blocks[0].name].start, self.places[blocks[-1].name].stop) if blocks else slice(0, 0)

    def take(self, theta: Theta, blocks: Sequence[Block]) -> Array:
        """The values of adjacent blocks."""
        if not isinstance(theta, Mapping):
            return theta[..., self.span(blocks)]
        parts = [theta[block.name] for block in blocks] or [np.zeros(0)]
        return namespace(*parts).concatenate(parts) if len(parts) > 1 else parts[0]

    @cached_property
    def prior_mean(self) -> np.ndarray:
        return np.concatenate([block.mean for block in self.blocks])

    @cached_property
    def prior_sd(self) -> np.ndarray:
        return np.concatenate([block.sd for block in self.blocks])

    @cached_property
    def own_blocks(self) -> list[tuple[Block, slice]]:
        return [(block, self.places[block.name]) for block in self.blocks if block.own]

    @cached_property
    def open_widths(self) -> list[tuple[np.ndarray, slice]]:
        """Of the blocks whose prior is a mixture."""
        return [(block.widths, self.places[block.name]) for block in self.blocks if block.widths is not None]

    def from_normal(self, points: np.ndarray, derivative: int = 0) -> np.ndarray:
        """The parameters, or their derivatives, at points whose prior is Normal(prior_mean, prior_sd)."""
        theta = np.ones(points.shape) if derivative else points.copy()
        for block, place in self.own_blocks:
            assert block.own
            scores = (points[..., place] - block.mean) / block.sd
            theta[..., place] = block.own.quantile(scores, derivative) / block.own_unit / block.sd**derivative
        return theta

    def to_normal(self, theta: np.ndarray) -> np.ndarray:
        points = theta.copy()
        for block, place in self.own_blocks:
            assert block.own
            points[..., place] = block.mean + block.sd * block.own.score(theta[..., place] * block.own_unit)
        return points

    def draw_prior(self, rng: np.random.Generator, count: int) -> np.ndarray:
        normal = rng.standard_normal((count, len(self.prior_mean)))
        if not self.conjugate:
            sd = np.tile(self.prior_sd, (count, 1))
            for widths, place in self.open_widths:
                sd[:, place] = widths[rng.integers(len(widths), size=count)]
            return self.from_normal(self.prior_mean + sd * normal)
        variance = self.conjugate.ridge / rng.chisquare(self.conjugate.freedom, (count, 1))
        return np.hstack([normal[:, :-1] * np.sqrt(variance / self.conjugate.ridge), np.log(variance) / 2])

    @cached_property
    def grid(self) -> tuple[np.ndarray, np.ndarray]:
        """Nodes and log weights over the hidden causes, where there is no closed form."""
        has_levels = all(isinstance(each.response, Levels) for each in self.equations)
        return grid(self.causes, self.as_apart or (has_levels and not self.by_row))

    @property
    def source_sizes(self) -> tuple[int, ...]:
        """In closed form, the number of mixture components of each member's error and then of each hidden cause."""
        return (*(each.response.size for each in self.equations), *(cause.components for cause in self.causes))

    @property
    def joint_components(self) -> np.ndarray:
        """Every choice of one component in each error and hidden dimension. A cause's dimensions choose together."""
        return _joint_components(self.source_sizes, (1,) * len(self.equations) + tuple(c.width for c in self.causes))

    @cached_property
    def inner_slopes(self) -> np.ndarray:
        """[cause, effect] among the members: the place of that slope in theta, or -1."""
        places = np.full((len(self.members),) * 2, -1)
        for effect, equation in enumerate(self.equations):
            for term in equation.predictors[0].terms:
                if term.block.edge and (parent := getattr(term.basis, "column", None)) in self.members:
                    places[self.members.index(parent), effect] = self.places[term.block.name].start
        return places

    def feedback(self, theta: Theta) -> Array:
        """[cause, effect] standardised slopes among the members."""
        return self.take(theta, self.blocks)[..., np.maximum(self.inner_slopes, 0)] * (self.inner_slopes >= 0)

    @cached_property
    def log_stable_share(self) -> float:
        """A loop's prior is cut off at stable systems. This is the mass that is left."""
        if not self.is_loop:
            return 0.0
        # The same scores for every loop of a size, so that rivals share their Monte Carlo error.
        scores = np.random.default_rng(0).standard_normal((_STABILITY_DRAWS, *self.inner_slopes.shape))
        inner, points = self.inner_slopes >= 0, np.tile(self.prior_mean, (_STABILITY_DRAWS, 1))
        points[:, self.inner_slopes[inner]] += self.prior_sd[self.inner_slopes[inner]] * scores[:, inner]
        return float(np.log(max(is_stable(self.feedback(self.from_normal(points))).mean(), 1 / _STABILITY_DRAWS)))


def _unbounded(response: Response) -> Response:
    if isinstance(response, Inflated):
        return replace(response, base=_unbounded(response.base))
    return response.base if isinstance(response, Bounded) and not response.clips else response


def is_stable(feedback: Array) -> Array:
    """Whether the slopes' powers die away, which is to say that their spectral radius is below one."""
    xp = namespace(feedback)
    for _ in range(13):
        feedback = xp.clip(feedback @ feedback, -1e100, 1e100)
    return xp.abs(feedback).sum((-2, -1)) < 1


@cache
def _joint_components(sizes: tuple[int, ...], repeats: tuple[int, ...]) -> np.ndarray:
    return np.repeat(np.array(list(product(*map(range, sizes))), np.int64), repeats, axis=1)
