"""One variable's structural equation: a mechanism's terms, fitted to a family, the regimes and the user's priors."""

from dataclasses import replace

import numpy as np

from bayescausal.priors import defaults
from bayescausal.priors.choices import Family, Mechanism
from bayescausal.priors.node import Node
from bayescausal.priors.records import recorded
from bayescausal.priors.roughness import Roughness, warp_block
from bayescausal.priors.settings import Priors
from bayescausal.specs.blocks import Block
from bayescausal.specs.distribution import Distribution
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.responses.noises import Mixture
from bayescausal.specs.spec import Change, Equation, Predictor, Record
from bayescausal.specs.terms import Constant, Groups, Product, Shifted, Term

_CONSTANT = Constant()


def equation(node: Node, mechanism: Mechanism, family: Family, change: Change, record: Record = "plain") -> Equation:
    response, shape = _response(node, mechanism, family)
    location = mechanism.location(node) + _regime_terms(node, change, "", 1.0)
    if change == "different":
        location += [_group_slopes(node, parent) for parent in node.parents]

    def predictor(role: str, link: str, centre: float = 0.0) -> Predictor:
        stretch = defaults.STRETCHES[link]
        terms = [
            Term(Block.normal(f"{node.name} intercept", centre / stretch, defaults.INTERCEPT), _CONSTANT),
            *location,
        ]
        return Predictor(tuple(_finished(node, term, role, stretch) for term in terms), role, stretch)

    roles = [f" ({level})" for level in node.scale.column.levels] if response.link == "softmax" else [""]
    predictors = [
        predictor(r, response.link, np.log(node.scale.centre) if response.link == "log" else 0) for r in roles
    ]
    if response.link == "identity":
        log_scale = Block.normal(
            f"{node.name} log scale", *(defaults.CONFOUNDED_LOG_SCALE if node.district else defaults.LOG_SCALE)
        )
        terms = [Term(log_scale, _CONSTANT), *mechanism.log_scale(node)]
        terms += _regime_terms(node, change, " log scale", defaults.GROUP_LOG_SCALE)
        predictors.append(Predictor(tuple(_finished(node, term) for term in terms), "", 0))
    by_group = change == "different" and type(response) is Continuous
    owners = [f"{node.name} in {label}" for label in _group_labels(node)] if by_group else [node.name]
    shapes = tuple(tuple(with_own_prior(owned(b, owner), node.priors) for b in shape) for owner in owners)
    response = recorded(node, response, record)
    if record == "inflated":
        predictors.append(predictor(" (excess)", "logit"))
    return Equation(node.position, node.name, node.parents, mechanism.name, change, response, tuple(predictors), shapes)


def _response(node: Node, mechanism: Mechanism, family: Family) -> tuple[Response, list[Block]]:
    response, shape = family.response(node), [block.stretched(node.priors.shape) for block in family.shape(node)]
    if not mechanism.warped:
        return response, shape
    assert isinstance(response, Continuous) and isinstance(response.noise, Mixture)
    roughness = Roughness(defaults.WARP_AMPLITUDES, defaults.WARP_DECAYS)
    warp = node.rows.remember(
        ("warp prior", node.position), lambda: warp_block(node.scale, node.warp_knots, roughness, node.priors.warp)
    )
    floor = response.floor * defaults.WARPED_FLOOR / defaults.FLOOR
    return Warped(response.standard, response.noise, floor, response.cell, node.warp_knots), [*shape, warp]


def owned(block: Block, owner: str) -> Block:
    return replace(block, name=f"{owner} {block.name}")


def _finished(node: Node, term: Term, role: str = "", stretch: float = 1.0) -> Term:
    block = term.block
    if role or stretch != 1:
        name, edge = block.name + role, "" if role else block.edge
        block = replace(block.stretched(stretch), name=name, edge=edge, mean=stretch * block.mean)
    block = with_own_prior(block, node.priors)
    return term if block is term.block else Term(block, term.basis)


def with_own_prior(block: Block, priors: Priors) -> Block:
    edges = (prior for edge, prior in priors.edges.items() if " -> ".join(edge) == block.edge)
    in_units = block.name not in priors.parameters
    if not (prior := next(edges, None) if in_units else priors.parameters[block.name]):
        return block
    own = prior if isinstance(prior, Distribution) else None
    mean, sd = np.divide(own.median_and_width if own else prior, block.per_unit if in_units else 1.0)
    zeros = np.zeros(len(block.mean))
    return replace(block, mean=zeros + mean, sd=zeros + sd, own=own, own_in_units=bool(own and in_units), widths=None)


def _group_labels(node: Node) -> tuple[str, ...]:
    return tuple(map(str, node.rows.table.group_labels))


def _regime_terms(node: Node, change: Change, part: str, width: float) -> list[Term]:
    terms, width, groups = [], width * node.priors.change, _group_labels(node)
    if change != "same":
        terms.append(Term(Block.normal(f"{node.name}{part} by group", 0, width, groups), Groups(len(groups))))
    if node.rows.ever_shifted[node.position]:
        terms.append(
            Term(Block.normal(f"{node.name}{part} shift", 0, defaults.SOFT_SHIFT * width), Shifted(node.position))
        )
    return terms


def _group_slopes(node: Node, parent: int) -> Term:
    scale, groups = node.rows.scales[parent], _group_labels(node)
    labels = tuple(f"{group} {level}".strip() for group in groups for level in scale.line_labels or [""])
    block = Block.normal(f"{node.edge(parent)} slope by group", 0, defaults.GROUP_SLOPE * node.priors.change, labels)
    return Term(block, Product(Groups(len(groups)), scale.line))
