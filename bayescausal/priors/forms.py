"""The forms that a unit's model averages over, with their prior probabilities."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from bayescausal.errors import InputError
from bayescausal.graphs.units import Unit
from bayescausal.priors import defaults
from bayescausal.priors.choices import suited_families, usable_mechanisms
from bayescausal.priors.districts import apart_form, shared_forms
from bayescausal.priors.equations import equation
from bayescausal.priors.layers import forms_by_row, is_by_row
from bayescausal.priors.library.errors import GAUSSIAN, MIXTURE
from bayescausal.priors.library.linear import LINEAR
from bayescausal.priors.node import Node
from bayescausal.priors.records import records
from bayescausal.priors.settings import Priors, Settings
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Change, Conjugate, Equation, Spec


def forms_of(rows: Rows, settings: Settings, likeliest: Callable[[Unit], Spec], unit: Unit) -> tuple[Spec, ...]:
    """The likeliest kind of form comes first. `likeliest` gives the form that a district's member takes alone."""
    nodes = [
        Node(rows, settings, member, tuple(sorted(parents, key=rows.names.__getitem__)), defaults.COMPONENTS)
        for member, parents in zip(unit.members, unit.parents, strict=True)
    ]
    nodes.sort(key=lambda node: node.name)
    changes: dict[Change, float] = defaults.CHANGE_WEIGHTS if rows.table.group_labels else {"same": 1.0}
    by_row = is_by_row(unit, settings, nodes)
    singles = (Unit.single(node.position, tuple(sorted(node.parents))) for node in nodes if unit.hidden or by_row)
    alone = list(map(likeliest, singles))
    weighted = []
    for change, weight in changes.items():
        if unit.is_loop and change == "different":
            continue
        if unit.hidden or by_row:
            found = list((forms_by_row if by_row else shared_forms)(nodes, unit, change, alone))
        else:
            found = [_loop_form(nodes, change)] if unit.is_loop else list(_single_forms(nodes[0], change))
        weighted += [(spec, weight * spec.weight / sum(each.weight for each in found)) for spec in found]
    apart = None
    if unit.hidden and settings.hidden == "auto" and not by_row:
        apart = apart_form(nodes, unit, alone, [spec for spec, _ in weighted])
    share = (1 - (apart.weight if apart else 0)) / sum(weight for _, weight in weighted)
    specs = (*(replace(spec, weight=share * weight) for spec, weight in weighted), *filter(None, [apart]))
    if any(len(spec.places) < len(spec.blocks) for spec in specs):
        raise InputError("Two parameters would get the same name. Rename the columns that hold '->' or '*'.")
    return specs


def _single_forms(node: Node, change: Change) -> Iterator[Spec]:
    for mechanism in [each for each in usable_mechanisms(node.settings, node.name) if each.suits(node)] or [LINEAR]:
        families = suited_families(node)
        if len(families) > 1 and node.is_continuous and mechanism is not LINEAR:
            families = [MIXTURE, GAUSSIAN] if mechanism.warped and not node.parents else [MIXTURE]
        shaped = replace(node, components=defaults.WARPED_COMPONENTS) if mechanism.warped else node
        for family in families:
            for record, share in records(node, family.response(shaped)).items():
                weight = mechanism.weight * family.weight / sum(each.weight for each in families) * share
                own, prior = equation(shaped, mechanism, family, change, record), None
                if family is GAUSSIAN and mechanism is LINEAR and change == "same" and _is_plain(node):
                    prior = Conjugate(defaults.CONJUGATE_FREEDOM + _slope_count(own), defaults.CONJUGATE_RIDGE)
                    own = replace(own, response=replace(own.measured, floor=0.0))
                yield Spec(weight, mechanism.name, (own,), (), prior)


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
                f"{node.name!r} is on a feedback loop, which needs continuous columns with no inflated value "
                "or limit. Take it off the loop."
            )
    return Spec(1.0, LINEAR.name, tuple(equation(node, LINEAR, suited_families(node)[0], change) for node in nodes))
