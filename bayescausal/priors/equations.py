"""One variable's structural equation: a mechanism's terms, fitted to the column's type and to its regimes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from bayescausal.priors.library.linear import slope
from bayescausal.priors.mechanism import Mechanism, Node
from bayescausal.specs.responses.base import Family, Response
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.responses.discrete import Categorical, Count, Ordinal
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.responses.noises import Mixture, Noise
from bayescausal.specs.terms import Block, Term

# How a mechanism differs between groups: not at all; in level and spread; or also in slopes and error shape.
Change = Literal["same", "shifted", "different"]

LOG_SCALE_PRIOR = (-0.4, 0.8)
CONFOUNDED_LOG_SCALE_PRIOR = (-0.6, 0.5)  # kept from zero, or "x is just the hidden cause" would mimic an edge
_LOGIT_STRETCH, _LOG_STRETCH = 1.8, 0.7  # a standard deviation, on each link's scale


@dataclass(frozen=True, eq=False)
class Predictor:
    terms: tuple[Term, ...]
    role: str = ""  # tells a variable's predictors apart in parameter names
    stretch: float = 1.0  # 0 where hidden causes do not act


@dataclass(frozen=True, eq=False)
class Equation:
    node: Node
    mechanism: Mechanism
    change: Change
    response: Response
    predictors: tuple[Predictor, ...]

    @property
    def base(self) -> Response:
        """The response, without any inflation."""
        return self.response.base if isinstance(self.response, Inflated) else self.response

    @property
    def measured(self) -> Continuous:
        """The response of a member that is known to be continuous."""
        assert isinstance(self.base, Continuous)
        return self.base

    @cached_property
    def shapes(self) -> list[list[Block]]:
        """The response's shape parameters: one set, or one for each group."""
        node = self.node
        own = self.change == "different" and type(self.base) is Continuous
        names = [f"{node.name} in {label}" for label in node.rows.table.group_labels] if own else [node.name]
        return [self.response.blocks(name, node.priors.shape) for name in names]


def responses_for(node: Node, noise: Noise, warped: bool = False, floored: bool = True) -> list[tuple[Response, float]]:
    """The distributions that suit the column, with their prior probabilities."""
    scale = node.rows.scales[node.position]
    column, levels = scale.column, len(scale.column.levels)
    if column.kind == "continuous":
        response = Continuous(scale, noise, scale.floor * floored)
        if warped and isinstance(noise, Mixture):
            # A cause may have any distribution, but the transform that a curve is seen through is smooth.
            smooth = any(node.rows.scales[parent].curve_terms for parent in node.parents)
            response = Warped(scale, noise, 2 * scale.floor, node.priors.warp, fading=2 if smooth else 1)
        return [(response if column.atom is None else Inflated(response, column.atom), 1.0)]
    if column.kind == "count":
        return [(Count(), 0.7), (Inflated(Count(), 0.0), 0.3)] if scale.sample[0] == 0 else [(Count(), 1.0)]
    return [(Categorical(levels) if column.kind == "categorical" else Ordinal(levels), 1.0)]


def equation(node: Node, mechanism: Mechanism, response: Response, change: Change, confounded: bool) -> Equation:
    scale = node.rows.scales[node.position]
    location = mechanism.location(node) + _regime_terms(node, change, "", 1.0)
    if change == "different":
        location += [_group_slopes(node, parent) for parent in node.parents]

    def predictor(role: str, stretch: float, centre: float = 0.0) -> Predictor:
        terms = [_intercept(f"{node.name} intercept", centre / stretch, 1.0), *location]
        return Predictor(tuple(_stretched(term, role, stretch) for term in terms), role, stretch)

    if response.family == Family.CATEGORICAL:
        predictors = [predictor(f" ({level})", _LOGIT_STRETCH / np.sqrt(2)) for level in scale.column.levels]
    elif response.family == Family.ORDINAL:
        predictors = [predictor("", _LOGIT_STRETCH)]
    elif response.family == Family.COUNT:
        predictors = [predictor("", _LOG_STRETCH, np.log(scale.centre))]
    else:
        prior = CONFOUNDED_LOG_SCALE_PRIOR if confounded else LOG_SCALE_PRIOR
        terms = [_intercept(f"{node.name} log scale", *prior), *mechanism.log_scale(node)]
        predictors = [predictor("", 1.0), Predictor((*terms, *_regime_terms(node, change, " log scale", 0.4)), "", 0)]
    if isinstance(response, Inflated):
        predictors.append(predictor(" (excess)", _LOGIT_STRETCH))
    return Equation(node, mechanism, change, response, tuple(predictors))


def _stretched(term: Term, role: str, stretch: float) -> Term:
    block = term.block
    if stretch == 1 and not role:
        return term
    return replace(term, block=Block(block.name + role, stretch * block.mean, stretch * block.sd, block.labels))


def _intercept(name: str, mean: float, sd: float) -> Term:
    return Term(Block.normal(name, mean, sd), ("one",), lambda xp, inputs: np.ones(1))


def _group_labels(node: Node) -> tuple[str, ...]:
    return tuple(map(str, node.rows.table.group_labels))


def _in_group(node: Node, group: np.ndarray) -> np.ndarray:
    return 1.0 * (np.asarray(group)[..., None] == np.arange(len(node.rows.table.group_labels)))


def _regime_terms(node: Node, change: Change, part: str, width: float) -> list[Term]:
    terms, width = [], width * node.priors.change
    if change != "same":
        block = Block.normal(f"{node.name}{part} by group", 0, width, _group_labels(node))
        terms.append(Term(block, ("group",), lambda xp, inputs: _in_group(node, inputs.group)))
    if node.rows.ever_shifted[node.position]:
        block = Block.normal(f"{node.name}{part} shift", 0, 1.5 * width)
        terms.append(
            Term(block, ("shift", node.position), lambda xp, inputs: 1.0 * inputs.shifted[node.position][..., None])
        )
    return terms


def _group_slopes(node: Node, parent: int) -> Term:
    line, groups = slope(node, parent), _group_labels(node)
    labels = tuple(f"{group} {level}".strip() for group in groups for level in line.block.labels or [""])
    return Term(
        Block.normal(f"{node.edge(parent)} slope by group", 0, 0.3 * node.priors.change, labels),
        ("product", "group", parent),
        lambda xp, inputs: xp.concatenate(
            [line.features(xp, inputs) * _in_group(node, inputs.group)[..., g : g + 1] for g in range(len(groups))], -1
        ),
    )
