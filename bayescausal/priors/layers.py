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
from bayescausal.priors.library.errors import GAUSSIAN, MIXTURE, ladder_shape
from bayescausal.priors.library.linear import LINEAR, slope
from bayescausal.priors.node import Node
from bayescausal.priors.reliability import error_log_scale
from bayescausal.priors.settings import Settings
from bayescausal.specs.blocks import Block
from bayescausal.specs.hidden import HiddenCause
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

    covariance, count = rows.remember("correlations", correlations), len(rows.table.values)
    return rows.remember(("paths", unit), lambda: fit_paths(unit, covariance, rows.table.columns, rows=count))


def forms_by_row(nodes: list[Node], unit: Unit, change: Change, alone: Sequence[Spec]) -> Iterator[Spec]:
    """Straight lines with errors of free shape, then with Gaussian ones, then any curves that the members take alone."""
    parents, causes = unit.layers()
    nodes = [
        replace(node, parents=tuple(j for j in node.parents if j in parents[node.position]), district=unit.members)
        for node in nodes
    ]
    plainest = next(iter(member_mechanisms(nodes)))
    taken = tuple(
        own if (own := all_mechanisms()[spec.mechanism]).takes_hidden_causes and own.suits(node) else plain
        for node, spec, plain in zip(nodes, alone, plainest, strict=True)
    )
    noises, pilot = member_noises(nodes, closed=True), pilot_paths(nodes[0].rows, unit)
    for choice in dict.fromkeys(_straight_records(nodes, unit, each) for each in (plainest, taken)):
        named = min(choice, key=lambda each: each.weight)
        for families, noise_weight in list(noises.items())[: None if named is LINEAR else 1]:
            written, weight = next(iter(member_records(nodes, families, alone).items()))
            equations = tuple(
                _with_known_error(node, made) if node.position in unit.noisy else made
                for node, *chosen, record in zip(nodes, choice, families, written, strict=True)
                if (made := equation(node, *chosen, change, record))  # type: ignore[call-arg, arg-type]
            )
            for components, share in _shapes(nodes, families).items():
                hidden = tuple(_cause(nodes[0], equations, causes, k, components, pilot) for k in range(len(causes)))
                yield Spec(named.weight * noise_weight * weight * share, named.name, equations, hidden, by_row=True)


def _straight_records(nodes: list[Node], unit: Unit, choice: Sequence[Mechanism]) -> tuple[Mechanism, ...]:
    """A reliability is a share of the variance on the column's own scale."""
    return tuple(LINEAR if node.position in unit.noisy else each for node, each in zip(nodes, choice, strict=True))


def _shapes(nodes: list[Node], families: tuple[Family, ...]) -> Mapping[int, float]:
    """The hidden variables' components. They are Gaussian where the measured members are, or the user said so."""
    if nodes[0].settings.noise == GAUSSIAN.name or (GAUSSIAN in families and MIXTURE not in families):
        return {1: 1.0}
    if any(node.is_continuous for node in nodes):
        return {defaults.COMPONENTS: 1.0}
    return {defaults.COMPONENTS: 1 - GAUSSIAN.weight, 1: GAUSSIAN.weight}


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
    # Each has a target, a label, its standard deviation on the target's scale, and what one there is in its own units.
    loaded = [
        ((m, p), equations[m].name + predictor.role, predictor.stretch, rows.scales[members[m]].link_unit)
        for m in map(members.index, children)
        for p, predictor in enumerate(equations[m].predictors)
        if predictor.stretch
    ]
    for k in cause.below:
        size = float(pilot.spreads[k])
        loaded.append(((len(members) + k, 0), _variable(rows, causes[k]), size, _unit_of(rows, causes[k]) / size))
    targets, labels, stretches, units = zip(*loaded, strict=True)
    name = f"{variable} (true)" if cause.is_true_value else variable
    if not (name and is_layered):
        below = [_variable(rows, causes[k]) for k in cause.below]
        name = " <-> ".join(sorted([*(rows.names[j] for j in children), *below])) + " hidden"
        name += " (gaussian)" * (components == 1)
    loadings = Block.normal("loading", 0, priors.slope * np.array(stretches) / spread, labels)
    for k, label in enumerate(labels):
        if prior := priors.edges.get((variable, label)):
            if not isinstance(prior, tuple):
                raise InputError(f"{variable!r} has a reliability, so its slopes take only a prior of (mean, sd).")
            loadings.mean[k], loadings.sd[k] = np.multiply(prior, _unit_of(rows, cause) / spread / units[k])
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
        defaults.GRID_CAUSE_FLOOR * (components > 1), variable, cause.is_true_value, cause.parents, tuple(terms), spread,
    )  # fmt: skip
