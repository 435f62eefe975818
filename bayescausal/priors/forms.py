"""The forms that a unit's model averages over, with their prior probabilities."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bayescausal.errors import InputError, LimitError, unknown_name
from bayescausal.graphs.units import Unit
from bayescausal.priors.equations import Change, Equation, equation, responses_for
from bayescausal.priors.mechanism import Mechanism, Node, all_mechanisms, chosen_mechanisms
from bayescausal.priors.settings import NOISES, Priors, Settings
from bayescausal.specs.hidden import MOST_GRID_CAUSES, SCALE_NODES, HiddenCause, Kind
from bayescausal.specs.responses.noises import Mixture, noise_named
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Form
from bayescausal.specs.terms import Block

COMPONENTS = 5  # of a mixture error outside districts
_WARPED_COMPONENTS = 3
MOST_SOURCES = 10  # variables and hidden causes in a district, for the closed form
_NOISE_WEIGHTS = dict(zip(NOISES, (0.2, 0.1, 0.15, 0.15, 0.4), strict=True))
_HIDDEN_WEIGHTS: dict[int | str, float] = {1: 0.45, 2: 0.25, 3: 0.15, "mixed": 0.15}
_GAUSSIAN_DISTRICT_WEIGHT = 0.1
_CHANGE_WEIGHTS: dict[Change, float] = {"same": 0.4, "shifted": 0.3, "different": 0.3}


def forms_of(rows: Rows, unit: Unit) -> list[Form]:
    """The likeliest kind of form comes first."""
    nodes = [
        Node(rows, member, tuple(sorted(parents, key=rows.names.__getitem__)))
        for member, parents in zip(unit.members, unit.parents, strict=True)
    ]
    nodes.sort(key=lambda node: node.name)
    changes: dict[Change, float] = _CHANGE_WEIGHTS if rows.table.group_labels else {"same": 1.0}
    forms = []
    for change, weight in changes.items():
        if unit.is_loop and change == "different":
            continue
        if unit.hidden:
            found = list(_district_forms(nodes, unit, change))
        else:
            found = [_loop_form(nodes, change)] if unit.is_loop else list(_single_forms(nodes[0], change))
        forms += [(form, weight * form.weight / sum(each.weight for each in found)) for form in found]
    total = sum(weight for _, weight in forms)
    return [replace(form, weight=weight / total) for form, weight in forms]


def usable_mechanisms(settings: Settings) -> list[Mechanism]:
    """A warp's mean has a closed form only under Gaussian and mixture errors, so it takes no others."""
    chosen = chosen_mechanisms(settings.mechanisms)
    unusable = [each for each in chosen if each.warped and settings.noise not in ("auto", "gaussian", "mixture")]
    if unusable and settings.mechanisms != "auto":
        raise InputError(
            f"The {unusable[0].name} mechanism does not combine with noise={settings.noise!r}. "
            "Use 'auto', 'gaussian' or 'mixture' noise."
        )
    return [each for each in chosen if each not in unusable]


def check_prior_names(rows: Rows, units: Iterable[Unit]) -> None:
    """A prior for a parameter that no form has is a typo."""
    if wanted := rows.settings.priors.parameters:
        names = dict.fromkeys(name for unit in units for form in forms_of(rows, unit) for name in form.places)
        for name in wanted.keys() - names.keys():
            raise InputError(unknown_name("parameter in the priors", name, names))


def _suitable(nodes: list[Node], confounded: bool) -> list[Mechanism]:
    chosen = usable_mechanisms(nodes[0].rows.settings)
    suitable = [each for each in chosen if any(map(each.suits, nodes)) and (each.takes_hidden_causes or not confounded)]
    if confounded and not any(each.takes_hidden_causes for each in chosen):
        raise InputError(
            f"The {chosen[0].name} mechanism does not combine with hidden causes. "
            "Add 'linear' or 'curved' to mechanisms, or leave out the hidden causes (confounders=False)."
        )
    return suitable or [all_mechanisms()["linear"]]


def _single_forms(node: Node, change: Change) -> Iterator[Form]:
    noise = node.rows.settings.noise
    for mechanism in _suitable([node], confounded=False):
        if mechanism.warped:
            noises = {noise: 1.0} if noise != "auto" else {"mixture" if node.parents else "gaussian": 1.0}
        elif noise != "auto" or not node.is_continuous:
            noises = {"gaussian" if noise == "auto" else noise: 1.0}
        else:
            noises = _NOISE_WEIGHTS if mechanism.name == "linear" else {"mixture": 1.0}
        for name, weight in sorted(noises.items(), key=lambda item: -item[1]):
            conjugate = name == "gaussian" and mechanism.name == "linear" and change == "same" and _is_plain(node)
            for response, share in responses_for(
                node,
                noise_named(name, _WARPED_COMPONENTS if mechanism.warped else COMPONENTS),
                mechanism.warped,
                not conjugate,
            ):
                equations = (equation(node, mechanism, response, change, confounded=False),)
                yield Form(mechanism.weight * weight * share, equations, conjugate=conjugate)


def _is_plain(node: Node) -> bool:
    """Whether nothing stands in the way of the conjugate prior."""
    priors, column = node.priors, node.rows.scales[node.position].column
    own = priors.parameters or priors.slope != Priors.slope or any(effect == node.name for _, effect in priors.edges)
    return node.is_continuous and column.atom is None and not node.rows.ever_shifted[node.position] and not own


def _loop_form(nodes: list[Node], change: Change) -> Form:
    noise = nodes[0].rows.settings.noise
    if all(each.name != "linear" for each in usable_mechanisms(nodes[0].rows.settings)):
        raise InputError("Feedback loops are linear, and do not combine with these mechanisms. Add 'linear' to them.")
    equations = []
    for node in nodes:
        if not node.is_continuous or node.rows.scales[node.position].column.atom is not None:
            raise InputError(
                f"{node.name!r} is on a feedback loop, which needs continuous columns with no inflated value. "
                "Take it off the loop."
            )
        (response, _), *_ = responses_for(node, noise_named("mixture" if noise == "auto" else noise, COMPONENTS))
        equations.append(equation(node, all_mechanisms()["linear"], response, change, confounded=False))
    return Form(1.0, tuple(equations))


def _district_forms(nodes: list[Node], unit: Unit, change: Change) -> Iterator[Form]:
    rows = nodes[0].rows
    noise, hidden = rows.settings.noise, rows.settings.hidden
    measured = all(node.is_continuous and rows.scales[node.position].column.atom is None for node in nodes)
    closed = measured and noise in ("auto", "mixture", "gaussian")
    noises = {noise: 1.0} if noise != "auto" else {"mixture": 1 - _GAUSSIAN_DISTRICT_WEIGHT}
    if noise == "auto" and closed:
        noises["gaussian"] = _GAUSSIAN_DISTRICT_WEIGHT
    for mechanism in _suitable(nodes, confounded=True):
        for name, noise_weight in noises.items():
            counts = {hidden: 1.0} if hidden != "auto" else {1: 1.0}
            if hidden == "auto" and closed and name == "mixture" and mechanism.name == "linear":
                counts = {count: weight for count, weight in _HIDDEN_WEIGHTS.items() if _is_affordable(unit, count)}
            for count, count_weight in counts.items():
                sources = len(nodes) + len(unit.hidden) * (1 if count == "mixed" else int(count))
                components = 3 if sources <= 3 or not closed else 2
                equations = tuple(
                    equation(
                        node,
                        mechanism if mechanism.suits(node) else all_mechanisms()["linear"],
                        responses_for(node, noise_named(name, components))[0][0],
                        change,
                        confounded=True,
                    )
                    for node in nodes
                )
                kind: Kind = "mixed" if count == "mixed" else "mixture" if closed or not measured else "student-t"
                components = SCALE_NODES if kind == "mixed" else components if closed and name == "mixture" else 1
                copies = 1 if count == "mixed" else int(count)
                causes = tuple(
                    _hidden_cause(equations, children, kind, components, copy, copies)
                    for children in sorted(unit.hidden, key=lambda group: sorted(rows.names[j] for j in group))
                    for copy in range(copies)
                )
                yield Form(mechanism.weight * noise_weight * count_weight, equations, causes)


def _is_affordable(unit: Unit, count: int | str) -> bool:
    """Several hidden causes behind one `<->`, or the mixed model, are averaged over in small districts only."""
    return count == 1 or (len(unit.hidden) == 1 and len(unit.members) + (2 if count == "mixed" else int(count)) <= 5)


def _hidden_cause(
    equations: tuple[Equation, ...], children: tuple[int, ...], kind: Kind, components: int, copy: int, copies: int
) -> HiddenCause:
    priors = equations[0].node.priors
    loaded = [
        (member, position, equation.node.name + predictor.role, predictor.stretch)
        for member, equation in enumerate(equations)
        for position, predictor in enumerate(equation.predictors)
        if predictor.stretch and equation.node.position in children
    ]
    members, positions, labels, stretches = zip(*loaded, strict=True)
    name = " <-> ".join(equation.node.name for equation in equations if equation.node.position in children)
    name += " intercepts" if kind == "mixed" else f" hidden {copy + 1} of {copies}" if copies > 1 else " hidden"
    name += " (gaussian)" * (kind == "mixture" and components == 1)
    # Several causes share the variance that one would have, and a Student-t is wider than its scale.
    widths = priors.loading * np.array(stretches) / np.sqrt(copies) * (1.0 if kind == "mixture" else 0.8)
    if kind == "mixed":
        shapes = [Block.normal(f"{name} log spread", np.log(widths / 2), 0.6, labels)]
    else:
        shapes = Mixture(components).blocks(name, priors.shape)
    loadings = Block.normal(f"{name} loading", 0, widths, labels)
    targets = tuple(zip(members, positions, strict=True))
    return HiddenCause(name, kind, components, children, targets, loadings, tuple(shapes))


def check_size(form: Form) -> None:
    """Refuse a district whose hidden causes the engine cannot integrate out in reasonable time."""
    names = ", ".join(equation.node.name for equation in form.equations)
    remedy = "Merge hidden causes, as in '(u) -> a, b, c', or leave some out."
    if form.is_closed:
        if np.prod(form.source_sizes, dtype=float) > 2**MOST_SOURCES:
            raise LimitError(
                f"Hidden causes tie together {names}. With mixture errors, the limit is {MOST_SOURCES} variables and "
                f"hidden causes in one district. {remedy} noise='gaussian' has no such limit."
            )
    elif sum(cause.width for cause in form.causes) > MOST_GRID_CAUSES:
        raise LimitError(
            f"Hidden causes tie together {names}. With discrete columns or this error family, the limit is "
            f"{MOST_GRID_CAUSES} hidden causes in one district. {remedy}"
        )
