"""The forms of a district: variables that hidden causes tie together."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import cast

import numpy as np

from bayescausal.errors import InputError, LimitError
from bayescausal.graphs.units import Cause, Unit
from bayescausal.priors import defaults
from bayescausal.priors.choices import Family, Mechanism, suited_families, usable_mechanisms
from bayescausal.priors.equations import equation, owned, with_own_prior
from bayescausal.priors.library.errors import GAUSSIAN, MIXTURE, ladder_shape
from bayescausal.priors.library.linear import LINEAR
from bayescausal.priors.node import Node
from bayescausal.priors.records import records
from bayescausal.priors.settings import Priors, Settings
from bayescausal.specs.blocks import Block
from bayescausal.specs.hidden import MOST_GRID_CAUSES, HiddenCause, Kind
from bayescausal.specs.responses.continuous import Continuous
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Change, Equation, Record, Spec

MOST_SOURCES = 10  # variables and hidden causes in a district, for the closed form
MOST_BY_ROW = 12  # hidden variables in a unit whose nodes are laid for each row


def member_mechanisms(nodes: list[Node]) -> dict[tuple[Mechanism, ...], Mechanism]:
    """The members' mechanisms in each form, and the one that names it. Members take it together where they can."""
    suited = []
    for node in nodes:
        chosen = usable_mechanisms(node.settings, node.name)
        if not any(each.takes_hidden_causes for each in chosen):
            raise InputError(
                f"The {chosen[0].name} mechanism does not combine with hidden causes. Add 'linear' to the "
                f"mechanisms of {node.name!r}, or leave out the hidden causes (confounders=False)."
            )
        suited.append([each for each in chosen if each.takes_hidden_causes and each.suits(node)] or [LINEAR])
    shared = sorted({each for own in suited for each in own}, key=lambda each: (-each.weight, each.name))
    choices = [tuple(each if each in own else own[0] for own in suited) for each in shared]
    return {choice: min(choice, key=lambda each: each.weight) for choice in choices}


def member_noises(nodes: list[Node], closed: bool) -> dict[tuple[Family, ...], float]:
    families = [suited_families(node) for node in nodes]
    is_open = [node.is_continuous and len(own) > 1 for node, own in zip(nodes, families, strict=True)]
    if not closed or not any(is_open):
        return {tuple(own[0] for own in families): 1.0}
    # All Gaussian is no likelier with a hidden cause than without, or Gaussian columns would seem to share one.
    gaussian = GAUSSIAN.weight ** sum(is_open)
    return {
        tuple(family if free else own[0] for own, free in zip(families, is_open, strict=True)): weight
        for family, weight in ((MIXTURE, 1 - gaussian), (GAUSSIAN, gaussian))
    }


def member_records(
    nodes: list[Node], families: tuple[Family, ...], alone: Sequence[Spec]
) -> dict[tuple[Record, ...], float]:
    """Those that the members take alone, and then their plainest."""
    own = [records(node, family.response(node)) for node, family in zip(nodes, families, strict=True)]
    plainest = tuple(next(iter(each)) for each in own)
    taken = tuple(
        record if (record := spec.equations[0].record) in each else other
        for spec, each, other in zip(alone, own, plainest, strict=True)
    )
    weights = {chosen: prod(map(dict.__getitem__, own, chosen)) for chosen in (taken, plainest)}
    return {chosen: weight / sum(weights.values()) for chosen, weight in weights.items()}


def shared_forms(nodes: list[Node], unit: Unit, change: Change, alone: Sequence[Spec]) -> Iterator[Spec]:
    """Those in which the members take a mechanism and a kind of error together."""
    hidden, measured = nodes[0].settings.hidden, all(node.is_measured for node in nodes)
    closed = measured and all({MIXTURE, GAUSSIAN} & {*suited_families(node)} for node in nodes)
    noises = member_noises(nodes, closed)
    for (mechanisms, named), families in product(member_mechanisms(nodes).items(), noises):
        if named.warped and len(noises) > 1 and families != next(iter(noises)):
            continue  # as with one variable, a warp goes with a mixture
        counts: dict[int | str, float] = {1 if hidden == "auto" else hidden: 1.0}
        if hidden == "auto" and closed and MIXTURE in families and named is LINEAR:
            counts = {count: w for count, w in defaults.HIDDEN_WEIGHTS.items() if _is_affordable(unit, count)}
        for (count, count_weight), (written, weight) in product(
            counts.items(), member_records(nodes, families, alone).items()
        ):
            copies = 1 if count == "mixed" else int(count)
            size, kind = (
                len(unit.hidden) * copies,
                "mixed" if count == "mixed" else "mixture" if closed or not measured else "student-t",
            )
            # Levels alone say too little of a cause's shape, and a grid over several causes is too coarse for one.
            is_shaped = MIXTURE in families and (closed or size == 1)
            choices = _components(len(nodes), size, closed, is_shaped and count == 1 and named is LINEAR)
            for own, hidden_own in choices:
                equations = tuple(
                    equation(replace(node, components=own, district=unit.members), mechanism, family, change, record)
                    for node, mechanism, family, record in zip(nodes, mechanisms, families, written, strict=True)
                )
                causes = _causes(nodes, unit, equations, cast(Kind, kind), hidden_own if is_shaped else 1, copies)
                if not closed and causes[0].is_shaped:
                    causes = (replace(causes[0], floor=defaults.GRID_CAUSE_FLOOR),)
                share = named.weight * noises[families] * count_weight * weight / len(choices)
                yield Spec(share, named.name, equations, causes)


def _components(members: int, causes: int, closed: bool, is_plainest: bool) -> list[tuple[int, int]]:
    """Of each member's error and of each hidden cause.

    The closed form's cost is their product, so a larger district has fewer. Those cannot follow a sharp edge, which
    would hand the case to smaller districts, so its plainest form comes with more too.
    """
    many, few = defaults.DISTRICT_COMPONENTS
    if not closed or members + causes <= 3:
        return [(many, many)]
    finer = [(many, each) for each in (many, few) if many**members * each**causes <= 2**MOST_SOURCES]
    return [(few, few), *finer[:is_plainest]]


def apart_form(nodes: list[Node], unit: Unit, alone: Sequence[Spec], shared: Sequence[Spec]) -> Spec | None:
    """The members' own forms with Gaussian hidden causes, so that at zero loadings the district is its members apart.

    It is one term of the sum over all their combinations, and has only that term's weight.
    """
    equations = tuple(
        _with_own_scale(equation(node, LINEAR, GAUSSIAN, "same") if spec.conjugate else spec.equations[0])
        for node, spec in zip(nodes, alone, strict=True)
    )
    weight, rarest = defaults.APART_WEIGHT * prod(spec.weight for spec in alone), min(alone, key=lambda s: s.weight)
    spec = Spec(weight, rarest.mechanism, equations, _causes(nodes, unit, equations, "mixture", 1, 1), as_apart=True)
    return None if _is_too_large(spec) or _kinds(spec) in map(_kinds, shared) else spec


def free_form(rows: Rows, settings: Settings, parents: Mapping[int, Collection[int]]) -> Spec:
    """Straight lines in the given parents, and two hidden causes of all the members. It only guides the search."""
    members, components = tuple(sorted(parents)), defaults.DISTRICT_COMPONENTS[1]
    nodes = [
        Node(rows, settings, member, tuple(sorted(parents[member], key=rows.names.__getitem__)), components, members)
        for member in sorted(members, key=rows.names.__getitem__)
    ]
    equations = tuple(equation(node, LINEAR, MIXTURE, "same") for node in nodes)
    causes = (_hidden_cause(equations, members, "mixture", components, copy, 2, settings.priors) for copy in range(2))
    return Spec(1.0, LINEAR.name, equations, tuple(causes))


def _with_own_scale(lone: Equation) -> Equation:
    """The shared forms have another prior on the log scale, so this one needs another name."""
    if not isinstance(lone.base, Continuous):
        return lone
    location, spread, *rest = lone.predictors
    level, *terms = spread.terms
    renamed = replace(level, block=replace(level.block, name=f"{level.block.name} (as apart)"))
    return replace(lone, predictors=(location, replace(spread, terms=(renamed, *terms)), *rest))


def _kinds(spec: Spec) -> list[tuple[object, ...]]:
    return [(each.mechanism, each.response.name, each.response.size, each.change) for each in spec.equations]


def _is_affordable(unit: Unit, count: int | str) -> bool:
    """Several hidden causes behind one `<->`, or the mixed model, are averaged over in small districts only."""
    return count == 1 or (len(unit.hidden) == 1 and len(unit.members) + (2 if count == "mixed" else int(count)) <= 5)


def _causes(
    nodes: list[Node], unit: Unit, equations: tuple[Equation, ...], kind: Kind, components: int, copies: int
) -> tuple[HiddenCause, ...]:
    is_one_each = copies == 1 and kind != "mixed"
    named = {tuple(sorted(cause.children)): cause for cause in unit.named[::-1] if is_one_each}
    return tuple(
        replace(
            _hidden_cause(equations, children, kind, components, copy, copies, nodes[0].priors),
            variable=(cause := named.get(children, Cause("", children))).name,
            children=cause.children,
        )
        for children in sorted(unit.hidden, key=lambda group: sorted(nodes[0].rows.names[j] for j in group))
        for copy in range(copies)
    )


def _hidden_cause(
    equations: tuple[Equation, ...], children: tuple[int, ...], kind: Kind, components: int, copy: int, copies: int,
    priors: Priors,
) -> HiddenCause:  # fmt: skip
    loaded = [
        ((member, place), equation.name + predictor.role, predictor.stretch)
        for member, equation in enumerate(equations)
        for place, predictor in enumerate(equation.predictors)
        if predictor.stretch and equation.position in children
    ]
    targets, labels, stretches = zip(*loaded, strict=True)
    name = " <-> ".join(equation.name for equation in equations if equation.position in children)
    name += " intercepts" if kind == "mixed" else f" hidden {copy + 1} of {copies}" if copies > 1 else " hidden"
    name += " (gaussian)" * (kind == "mixture" and components == 1)
    # Forms share a parameter of the same name, and an excess has a loading of its own.
    name += "".join(f" with excess {each.name}" for each in equations if isinstance(each.response, Inflated))
    # Several causes share the variance that one would have.
    widths = (
        priors.loading * np.array(stretches) / np.sqrt(copies) * (1 if kind == "mixture" else defaults.HEAVY_LOADING)
    )
    shapes, freedom = [block.stretched(priors.shape) for block in ladder_shape(components)], defaults.HEAVY_FREEDOM
    if kind == "mixed":
        components, freedom = defaults.MIXED_NODES, defaults.MIXED_FREEDOM
        shapes = [Block.normal("log spread", np.log(widths * defaults.MIXED_SPREAD), defaults.MIXED_LOG_SPREAD, labels)]
    blocks = [
        with_own_prior(owned(each, name), priors) for each in (Block.normal("loading", 0, widths, labels), *shapes)
    ]
    return HiddenCause(name, kind, components, children, targets, blocks[0], tuple(blocks[1:]), freedom)


def _is_too_large(spec: Spec) -> bool:
    if spec.by_row:
        return len(spec.causes) > MOST_BY_ROW
    if spec.is_closed:
        return bool(np.prod(spec.source_sizes, dtype=float) > 2**MOST_SOURCES)
    return sum(cause.width for cause in spec.causes) > MOST_GRID_CAUSES


def check_size(spec: Spec) -> None:
    """Refuse a district whose hidden causes the engine cannot integrate out in reasonable time."""
    if not _is_too_large(spec):
        return
    names = ", ".join(equation.name for equation in spec.equations)
    remedy = "Merge hidden causes, as in '(u) -> a, b, c', or leave some out."
    if spec.by_row:
        raise LimitError(
            f"Hidden variables tie together {names}. The limit is {MOST_BY_ROW} of them in one such group, counting "
            "each <-> and each column that has a reliability and an effect. Leave some out."
        )
    if spec.is_closed:
        raise LimitError(
            f"Hidden causes tie together {names}. With mixture errors, the limit is {MOST_SOURCES} variables and "
            f"hidden causes in one district. {remedy} noise='gaussian' has no such limit."
        )
    raise LimitError(
        f"Hidden causes tie together {names}. With discrete columns or this error family, the limit is "
        f"{MOST_GRID_CAUSES} hidden causes in one district. {remedy}"
    )
