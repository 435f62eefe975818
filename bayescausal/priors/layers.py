"""The forms of a unit with a trait, a hidden variable that has causes, or a column of known reliability.

Every hidden variable is one more linear equation. Its error has variance one, and the priors of its slopes and loadings
are stretched to what they would be if the variable itself had.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayescausal.errors import InputError
from bayescausal.graphs.units import FEWEST_ITEMS, Cause, Unit
from bayescausal.priors import defaults
from bayescausal.priors.choices import Family, Mechanism, all_mechanisms, suited_families
from bayescausal.priors.districts import member_mechanisms, member_noises, member_records
from bayescausal.priors.equations import equation, owned, with_own_prior
from bayescausal.priors.library.curved import CURVED
from bayescausal.priors.library.discrete import GRADED, ORDINAL
from bayescausal.priors.library.errors import GAUSSIAN, MIXTURE, ladder_shape
from bayescausal.priors.library.linear import LINEAR, slope
from bayescausal.priors.node import Node
from bayescausal.priors.reliability import error_log_scale
from bayescausal.priors.settings import Priors, Settings
from bayescausal.specs.blocks import Block, numbered
from bayescausal.specs.hidden import BENDS, HiddenCause
from bayescausal.specs.rows import Rows
from bayescausal.specs.second_moments import PathFit, fit_paths
from bayescausal.specs.spec import Change, Equation, Spec
from bayescausal.specs.terms import Term

_PILOT_ROWS = 20_000


def is_by_row(unit: Unit, settings: Settings, nodes: Sequence[Node]) -> bool:
    """A trait's closed form would have a term for every choice of a component in each item, unless all are Gaussian."""
    is_one_each = settings.hidden in ("auto", 1)
    if unit.is_layered and not is_one_each:
        raise InputError(
            f"hidden={settings.hidden!r} does not combine with a reliability, or with a hidden variable that has "
            "causes. Leave it out."
        )
    is_gaussian = all(node.is_measured and suited_families(node) == [GAUSSIAN] for node in nodes)
    # Without a closed form, the other way is a fixed grid, which is too coarse for one item fewer.
    has_trait = max(map(len, unit.hidden), default=0) >= FEWEST_ITEMS - (not all(node.is_measured for node in nodes))
    return unit.is_layered or (has_trait and is_one_each and not is_gaussian)


def pilot_paths(rows: Rows, unit: Unit) -> PathFit:
    """On the standardised columns."""

    def correlations() -> np.ndarray:
        some = rows.values[:: 1 + len(rows) // _PILOT_ROWS]
        standard = np.array([scale.standard.of(values) for scale, values in zip(rows.scales, some.T, strict=True)])
        return standard @ standard.T / len(some)

    covariance, count = rows.remember("correlations", correlations), rows.total
    return rows.remember(("paths", unit), lambda: fit_paths(unit, covariance, rows.table.columns, rows=count))


def forms_by_row(nodes: list[Node], unit: Unit, change: Change, alone: Sequence[Spec]) -> Iterator[Spec]:
    """Straight lines with each kind of error come first. Then come any curves and warps that the members take alone."""
    parents, causes = unit.layers()
    nodes = [
        replace(node, parents=tuple(j for j in node.parents if j in parents[node.position]), district=unit.members)
        for node in nodes
    ]
    noises, pilot = _noises(nodes), pilot_paths(nodes[0].rows, unit)
    for choice, bent in _mechanisms(nodes, unit, alone):
        named = min([*choice, *[CURVED] * bool(bent)], key=lambda each: each.weight)
        for families, noise_weight in list(noises.items())[: None if named is LINEAR else 1]:
            written, weight = next(iter(member_records(nodes, families, alone).items()))
            equations = tuple(
                _equation(node, unit, equation(node, mechanism, family, change, record), node.position in bent)
                for node, mechanism, family, record in zip(nodes, choice, families, written, strict=True)
            )
            for components, share in _shapes(nodes, families).items():
                hidden = (_cause(nodes[0], equations, causes, k, components, pilot) for k in range(len(causes)))
                curved = tuple(_with_curves(cause, equations, bent, nodes[0].priors) for cause in hidden)
                yield Spec(named.weight * noise_weight * weight * share, named.name, equations, curved, by_row=True)


def _mechanisms(
    nodes: list[Node], unit: Unit, alone: Sequence[Spec]
) -> list[tuple[tuple[Mechanism, ...], frozenset[int]]]:
    """The members' mechanisms in their observed parents, and the members that are curved in true values."""
    plainest, bent = list(next(iter(member_mechanisms(nodes)))), set[int]()
    taken = plainest.copy()
    for m, (node, spec) in enumerate(zip(nodes, alone, strict=True)):
        own = all_mechanisms()[spec.mechanism]
        if node.position in unit.noisy:  # a reliability is a share of the variance on the column's own scale
            plainest[m] = taken[m] = LINEAR
            continue
        if own.takes_hidden_causes and own.suits(node):
            taken[m] = own
        if own is not LINEAR and len(spec.equations[0].parents) > len(node.parents):
            bent.add(node.position)
    pairs = ((plainest, set[int]()), (plainest, bent), (taken, bent))
    return list(dict.fromkeys((tuple(choice), frozenset(members)) for choice, members in pairs))


def _noises(nodes: list[Node]) -> dict[tuple[Family, ...], float]:
    """The members take Gaussian errors together, or scales take errors of free shape together."""
    found = member_noises(nodes, closed=True)
    first = next(iter(found))
    graded = tuple(GRADED if GRADED in suited_families(node) else own for node, own in zip(nodes, first, strict=True))
    return (
        found
        if graded == first
        else found | {first: ORDINAL.weight * found[first], graded: GRADED.weight * found[first]}
    )


def _shapes(nodes: list[Node], families: tuple[Family, ...]) -> Mapping[int, float]:
    """The hidden variables' components. They are Gaussian where the measured members are, or the user said so."""
    if nodes[0].settings.noise == GAUSSIAN.name or (GAUSSIAN in families and MIXTURE not in families):
        return {1: 1.0}
    if GRADED in families or any(node.is_continuous for node in nodes):
        return {defaults.COMPONENTS: 1.0}
    return {defaults.COMPONENTS: 1 - GAUSSIAN.weight, 1: GAUSSIAN.weight}


def _equation(node: Node, unit: Unit, plain: Equation, is_bent: bool) -> Equation:
    if node.position in unit.noisy:
        return _with_known_error(node, plain)
    return replace(plain, mechanism=CURVED.name) if is_bent and plain.mechanism == LINEAR.name else plain


def _with_curves(
    cause: HiddenCause, equations: tuple[Equation, ...], bent: frozenset[int], priors: Priors
) -> HiddenCause:
    places = tuple(m for m, each in enumerate(equations) if each.position in bent and each.position in cause.children)
    if not (cause.is_true_value and places):
        return cause
    labels, stretches = zip(*((equations[m].name, equations[m].predictors[0].stretch) for m in places), strict=True)
    widths = defaults.HIDDEN_CURVE * priors.curve * np.array(stretches)
    blocks = (Block.normal(f"{cause.name} bend {number}", 0, widths, labels) for number in numbered(len(BENDS)))
    return replace(cause, bent=places, curves=tuple(with_own_prior(block, priors) for block in blocks))


def _with_known_error(node: Node, record: Equation) -> Equation:
    location, spread = record.predictors
    level, *others = spread.terms
    block = error_log_scale(level.block.name, node.settings.reliability[node.name], node.scale.count)
    response = replace(record.measured, floor=defaults.SMALLEST_ERROR)  # the stated error takes in any rounding
    terms = (Term(block, level.basis), *others)
    return replace(record, response=response, predictors=(location, replace(spread, terms=terms)))


def _variable(rows: Rows, cause: Cause) -> str:
    return rows.names[cause.children[0]] if cause.is_true_value else cause.name


def _unit_of(rows: Rows, cause: Cause) -> float:
    """A hidden variable's standard deviation in its own units."""
    if not cause.is_true_value:
        return 1.0
    scale = rows.scales[cause.children[0]]
    return scale.spread * np.sqrt(scale.column.reliability or 1)


def _cause(
    node: Node, equations: tuple[Equation, ...], causes: list[Cause], place: int, components: int, pilot: PathFit
) -> HiddenCause:
    """`node` is any of the members."""
    rows, priors, cause, spread = node.rows, node.priors, causes[place], float(pilot.spreads[place])
    members, variable = [each.position for each in equations], _variable(rows, cause)
    is_layered = any(each.parents or each.below or each.is_true_value for each in causes)
    children = cause.children if variable and is_layered else sorted(cause.children, key=rows.names.__getitem__)
    if cause.is_true_value and any(variable in edge for edge in priors.edges):
        raise InputError(
            f"{variable!r} has a reliability, so its edges take no prior in the data's units. Leave one out."
        )
    loaded = [
        ((m, p), equations[m].name + predictor.role, predictor.stretch)
        for m in map(members.index, children)
        for p, predictor in enumerate(equations[m].predictors)
        if predictor.stretch
    ]
    loaded += [((len(members) + k, 0), _variable(rows, causes[k]), float(pilot.spreads[k])) for k in cause.below]
    targets, labels, stretches = zip(*loaded, strict=True)
    name = f"{variable} (true)" if cause.is_true_value else variable
    if not (name and is_layered):
        below = [_variable(rows, causes[k]) for k in cause.below]
        name = " <-> ".join(sorted([*(rows.names[j] for j in children), *below])) + " hidden"
        name += " (gaussian)" * (components == 1)
    loadings = Block.normal("loading", 0, priors.slope * np.array(stretches) / spread, labels)
    terms = []
    for parent in sorted(cause.parents, key=rows.names.__getitem__):
        scale, edge = rows.scales[parent], f"{rows.names[parent]} -> {variable}"
        own = replace(slope(node, parent).block.stretched(spread), name=f"{edge} slope", edge=edge)
        per_unit = _unit_of(rows, cause) / spread / scale.line_unit
        terms.append(Term(with_own_prior(replace(own, per_unit=per_unit), priors), scale.line))
    shapes = [block.stretched(priors.shape) for block in ladder_shape(components)]
    first, *rest = (with_own_prior(owned(each, name), priors) for each in (loadings, *shapes))
    return HiddenCause(
        name, "mixture", components, cause.children, targets, first, tuple(rest), 0.0,
        defaults.GRID_CAUSE_FLOOR * (components > 1), variable, cause.is_true_value, cause.parents, tuple(terms),
        spread,
    )  # fmt: skip
