"""The forms that a unit's model averages over, with their prior probabilities."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayescausal.errors import InputError, LimitError
from bayescausal.graphs.units import Unit
from bayescausal.priors import defaults
from bayescausal.priors.choices import Family, Mechanism, all_families, chosen_mechanisms
from bayescausal.priors.equations import equation, owned, scaled, with_own_prior
from bayescausal.priors.library.errors import GAUSSIAN, MIXTURE, ladder_shape
from bayescausal.priors.library.linear import LINEAR
from bayescausal.priors.node import Node
from bayescausal.priors.settings import Priors, Settings
from bayescausal.specs.blocks import Block
from bayescausal.specs.hidden import MOST_GRID_CAUSES, HiddenCause, Kind
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Change, Conjugate, Equation, Spec

MOST_SOURCES = 10  # variables and hidden causes in a district, for the closed form


def forms_of(rows: Rows, settings: Settings, unit: Unit) -> tuple[Spec, ...]:
    """The likeliest kind of form comes first."""
    nodes = [
        Node(rows, settings, member, tuple(sorted(parents, key=rows.names.__getitem__)), defaults.COMPONENTS)
        for member, parents in zip(unit.members, unit.parents, strict=True)
    ]
    nodes.sort(key=lambda node: node.name)
    changes: dict[Change, float] = defaults.CHANGE_WEIGHTS if rows.table.group_labels else {"same": 1.0}
    weighted = []
    for change, weight in changes.items():
        if unit.is_loop and change == "different":
            continue
        if unit.hidden:
            found = list(_district_forms(nodes, unit, change))
        else:
            found = [_loop_form(nodes, change)] if unit.is_loop else list(_single_forms(nodes[0], change))
        weighted += [(spec, weight * spec.weight / sum(each.weight for each in found)) for spec in found]
    total = sum(weight for _, weight in weighted)
    specs = tuple(replace(spec, weight=weight / total) for spec, weight in weighted)
    if any(len(spec.places) < len(spec.blocks) for spec in specs):
        raise InputError("Two parameters would get the same name. Rename the columns that hold '->' or '*'.")
    return specs


def usable_mechanisms(settings: Settings, name: str) -> list[Mechanism]:
    """A warp's mean has a closed form only under Gaussian and mixture errors, so it takes no others."""
    choice, noise = settings.mechanisms_of(name), settings.noise_of(name)
    chosen = chosen_mechanisms(choice)
    unusable = [each for each in chosen if each.warped and noise not in ("auto", GAUSSIAN.name, MIXTURE.name)]
    if unusable and choice != "auto":
        raise InputError(
            f"The {unusable[0].name} mechanism does not combine with noise={noise!r}. "
            "Use 'auto', 'gaussian' or 'mixture' noise."
        )
    return [each for each in chosen if each not in unusable]


def _families(node: Node) -> list[Family]:
    """Those that suit the column, the likeliest first, or the one of them that the user named."""
    suited = [each for each in all_families().values() if node.scale.column.kind in each.kinds]
    return [each for each in suited if each.name == node.settings.noise_of(node.name)] or suited


def _single_forms(node: Node, change: Change) -> Iterator[Spec]:
    for mechanism in [each for each in usable_mechanisms(node.settings, node.name) if each.suits(node)] or [LINEAR]:
        families = _families(node)
        if len(families) > 1 and node.is_continuous and mechanism is not LINEAR:
            families = [GAUSSIAN if mechanism.warped and not node.parents else MIXTURE]
        shaped = replace(node, components=defaults.WARPED_COMPONENTS) if mechanism.warped else node
        for family in families:
            weight = mechanism.weight * family.weight / sum(each.weight for each in families)
            plain = equation(shaped, mechanism, family, change)
            if family is GAUSSIAN and mechanism is LINEAR and change == "same" and _is_plain(node):
                prior = Conjugate(defaults.CONJUGATE_FREEDOM + _slope_count(plain), defaults.CONJUGATE_RIDGE)
                yield Spec(
                    weight, mechanism.name, (replace(plain, response=replace(plain.measured, floor=0.0)),), (), prior
                )
            elif node.scale.column.kind == "count" and node.scale.sample[0] == 0:
                inflated = equation(shaped, mechanism, family, change, zeros=True)
                yield Spec(weight * (1 - defaults.ZERO_INFLATION_WEIGHT), mechanism.name, (plain,))
                yield Spec(weight * defaults.ZERO_INFLATION_WEIGHT, mechanism.name, (inflated,))
            else:
                yield Spec(weight, mechanism.name, (plain,))


def _slope_count(equation: Equation) -> int:
    return sum(len(term.block.mean) for term in equation.predictors[0].terms[1:])


def _is_plain(node: Node) -> bool:
    """Whether nothing stands in the way of the conjugate prior, which gives equivalent graphs equal evidence."""
    priors = node.priors
    own = priors.parameters or priors.slope != Priors.slope or any(effect == node.name for _, effect in priors.edges)
    return node.is_measured and not node.rows.ever_shifted[node.position] and not own


def _loop_form(nodes: list[Node], change: Change) -> Spec:
    for node in nodes:
        if LINEAR not in usable_mechanisms(node.settings, node.name):
            raise InputError(f"Feedback loops are linear. Add 'linear' to the mechanisms of {node.name!r}.")
        if not node.is_measured:
            raise InputError(
                f"{node.name!r} is on a feedback loop, which needs continuous columns with no inflated value. "
                "Take it off the loop."
            )
    return Spec(1.0, LINEAR.name, tuple(equation(node, LINEAR, _families(node)[0], change) for node in nodes))


def _district_mechanisms(nodes: list[Node]) -> dict[tuple[Mechanism, ...], Mechanism]:
    """The members' mechanisms in each form, and the one that names it. Members take it together where they can."""
    suited = []
    for node in nodes:
        chosen = usable_mechanisms(node.settings, node.name)
        if not any(each.takes_hidden_causes for each in chosen):
            raise InputError(
                f"The {chosen[0].name} mechanism does not combine with hidden causes. Add 'linear' or 'curved' to the "
                f"mechanisms of {node.name!r}, or leave out the hidden causes (confounders=False)."
            )
        suited.append([each for each in chosen if each.takes_hidden_causes and each.suits(node)] or [LINEAR])
    shared = sorted({each for own in suited for each in own}, key=lambda each: (-each.weight, each.name))
    choices = [tuple(each if each in own else own[0] for own in suited) for each in shared]
    return {choice: min(choice, key=lambda each: each.weight) for choice in choices}


def _district_forms(nodes: list[Node], unit: Unit, change: Change) -> Iterator[Spec]:
    rows, hidden, families = nodes[0].rows, nodes[0].settings.hidden, [_families(node) for node in nodes]
    measured = all(node.is_measured for node in nodes)
    closed = measured and all(MIXTURE in own or GAUSSIAN in own for own in families)
    noises = {tuple(own[0] for own in families): 1.0}
    if closed and any(len(own) > 1 for own in families):
        noises = {
            tuple(all_families()[name] if len(own) > 1 else own[0] for own in families): weight
            for name, weight in defaults.DISTRICT_NOISE_WEIGHTS.items()
        }
    for mechanisms, named in _district_mechanisms(nodes).items():
        for chosen, noise_weight in noises.items():
            shaped, counts = closed and MIXTURE in chosen, {1 if hidden == "auto" else hidden: 1.0}
            if hidden == "auto" and shaped and named is LINEAR:
                counts = {count: w for count, w in defaults.HIDDEN_WEIGHTS.items() if _is_affordable(unit, count)}
            for count, count_weight in counts.items():
                copies = 1 if count == "mixed" else int(count)
                components = defaults.DISTRICT_COMPONENTS[closed and len(nodes) + len(unit.hidden) * copies > 3]
                equations = tuple(
                    equation(replace(node, components=components), mechanism, family, change, confounded=True)
                    for node, mechanism, family in zip(nodes, mechanisms, chosen, strict=True)
                )
                kind: Kind = "mixed" if count == "mixed" else "mixture" if closed or not measured else "student-t"
                causes = tuple(
                    _hidden_cause(equations, children, kind, components if shaped else 1, copy, copies, nodes[0].priors)
                    for children in sorted(unit.hidden, key=lambda group: sorted(rows.names[j] for j in group))
                    for copy in range(copies)
                )
                weight = named.weight * noise_weight * count_weight
                yield Spec(weight, named.name, equations, causes)


def _is_affordable(unit: Unit, count: int | str) -> bool:
    """Several hidden causes behind one `<->`, or the mixed model, are averaged over in small districts only."""
    return count == 1 or (len(unit.hidden) == 1 and len(unit.members) + (2 if count == "mixed" else int(count)) <= 5)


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
    # Several causes share the variance that one would have.
    widths = (
        priors.loading * np.array(stretches) / np.sqrt(copies) * (1 if kind == "mixture" else defaults.HEAVY_LOADING)
    )
    shapes, freedom = [scaled(block, priors.shape) for block in ladder_shape(components)], defaults.HEAVY_FREEDOM
    if kind == "mixed":
        components, freedom = defaults.MIXED_NODES, defaults.MIXED_FREEDOM
        shapes = [Block.normal("log spread", np.log(widths * defaults.MIXED_SPREAD), defaults.MIXED_LOG_SPREAD, labels)]
    blocks = [
        with_own_prior(owned(each, name), priors) for each in (Block.normal("loading", 0, widths, labels), *shapes)
    ]
    return HiddenCause(name, kind, components, children, targets, blocks[0], tuple(blocks[1:]), freedom)


def check_size(spec: Spec) -> None:
    """Refuse a district whose hidden causes the engine cannot integrate out in reasonable time."""
    names = ", ".join(equation.name for equation in spec.equations)
    remedy = "Merge hidden causes, as in '(u) -> a, b, c', or leave some out."
    if spec.is_closed:
        if np.prod(spec.source_sizes, dtype=float) > 2**MOST_SOURCES:
            raise LimitError(
                f"Hidden causes tie together {names}. With mixture errors, the limit is {MOST_SOURCES} variables and "
                f"hidden causes in one district. {remedy} noise='gaussian' has no such limit."
            )
    elif sum(cause.width for cause in spec.causes) > MOST_GRID_CAUSES:
        raise LimitError(
            f"Hidden causes tie together {names}. With discrete columns or this error family, the limit is "
            f"{MOST_GRID_CAUSES} hidden causes in one district. {remedy}"
        )
