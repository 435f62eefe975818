"""A graph as a PyMC model. It is the definition of what the engine computes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescausal.data.table import Table
from bayescausal.errors import InputError
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.units import Unit
from bayescausal.specs.arrays import Array
from bayescausal.specs.assembly import causal_stages, units_of
from bayescausal.specs.evaluator import advance, equilibrium, locate, log_likelihood, observed, predict
from bayescausal.specs.hidden import HiddenCause
from bayescausal.specs.marginal import Observed, conditional_log_density
from bayescausal.specs.naming import safe
from bayescausal.specs.responses.continuous import Continuous
from bayescausal.specs.spec import Spec, is_stable
from bayescausal.specs.terms import Affine, Inputs
from bayescausal.specs.to_pymc.bounds import keep_beyond
from bayescausal.specs.to_pymc.distributions import averaged, custom, distribution, hidden_distribution
from bayescausal.specs.to_pymc.parameters import Parameters, dimension, parameters_of


def build_model(
    table: Table, graph: Graph, specs_of: Callable[[Unit], Sequence[Spec]], hidden_values: bool
) -> pm.Model:
    units = units_of(graph, table)
    if np.ptp(np.r_[table.row_weights, 1]) and (hidden_values or any(unit.is_layered for unit in units)):
        raise InputError(
            "A hidden variable along `row` cannot carry its row's weight. Build the model without weights."
        )
    with pm.Model(coords={"row": table.row_labels}) as model:
        builder = _Builder(model, table, hidden_values)
        parameters = {
            unit: parameters_of([spec.completed for spec in specs_of(unit)], table.names)
            for unit in dict.fromkeys(units)
        }
        for stage in causal_stages(graph):
            positions = [table.position(name) for name in stage]
            if len(stage) > 1:
                builder.add_loop(parameters[units[positions[0]]], positions)
            else:
                builder.add_variable(parameters[units[positions[0]]], positions[0])
    return model


class _Builder:
    def __init__(self, model: pm.Model, table: Table, hidden_values: bool) -> None:
        self.model, self.table, self.hidden_values = model, table, hidden_values
        self.names, self.count = [column.name for column in table.columns], model.dim_lengths["row"]
        self.filled = table.values.copy()
        self.filled[np.isnan(self.filled)] = table.imputations[:1].ravel()
        self.values = {
            j: self._data(self.names[j], self.filled[:, j]) for j in range(len(table.names), len(self.names))
        }
        group = self._data(table.group_name, table.groups) if table.group_labels else None
        shifted, was_set = (
            {
                j: self._data(f"{self.names[j]} {what}", 1 * cells) if cells.any() else np.False_
                for j, cells in enumerate(marks.T)
            }
            for what, marks in (("is shifted", table.was_shifted), ("is set", table.was_set))
        )
        self.inputs = Inputs(self.values, group, shifted, was_set)
        self.hidden: dict[str, Array] = {}

    def _unused(self, name: str) -> str:
        name = safe(name)
        while name in self.table.names or name in self.model.named_vars:
            name += "'"
        return name

    def _data(self, name: str, cells: np.ndarray) -> Array:
        return pm.Data(self._unused(name), cells, dims="row")

    def _named(self, name: str, value: Array) -> Array:
        """A node of the model's picture that is neither sampled nor stored."""
        value.name = self._unused(name)
        self.model.add_named_variable(value)
        return value

    def _hidden(self, cause: HiddenCause, shape: Array) -> Array:
        """Unless it is a free variable, forward draws alone use it: the log density integrates it out."""
        if (key := f"{cause.name} {cause.components}") not in self.hidden:
            values = hidden_distribution(cause, shape, self.count)
            if self.hidden_values:
                dims = ("row", dimension(safe(cause.name), cause.loadings.labels)) if values.ndim > 1 else ("row",)
                values = self.model.register_rv(values, self._unused(cause.name), dims=dims)
            self.hidden[key] = values if values.ndim > 1 else values[:, None]
        return self.hidden[key]

    def _above(self, unit: Parameters, place: int) -> list[Array]:
        """The hidden variables that act on an equation or on another of them, with zeros for the rest."""
        return [
            self._hidden_variable(unit, k) if place in dict(cause.targets) else pt.zeros((self.count, 1))
            for k, cause in enumerate(unit.specs[0].causes)
        ]

    def _hidden_variable(self, unit: Parameters, place: int) -> Array:
        """One variable along `row` for all the forms. It is in standard deviations, where theirs is in its error's."""
        cause = unit.specs[0].causes[place]
        if cause.name not in self.hidden:
            above, standard = self._above(unit, len(unit.specs[0].equations) + place), Affine(0, 0.0, 1 / cause.spread)
            responses, fits = [], []
            for spec, theta in zip(unit.specs, unit.thetas, strict=True):
                own, centre = spec.causes[place], locate(spec, theta, place, self.inputs, above)
                responses.append(Continuous(standard, own.noise, own.floor, 0.0))
                fits.append((pt.stack([centre, 0 * centre], -1), spec.take(theta, own.shapes)))
            variable = averaged(responses, False, (unit.choice, fits, None, None, self.count))
            variable = self.model.register_rv(variable, self._unused(cause.name), dims=("row",))
            self.hidden[cause.name] = cause.spread * variable[:, None]
        return self.hidden[cause.name]

    def add_variable(self, unit: Parameters, position: int) -> None:
        member, column = unit.specs[0].members.index(position), self.table.columns[position]
        is_discrete, missing = column.kind != "continuous", np.isnan(self.table.values[:, position])
        sides = self.table.sides(position)
        if is_discrete:  # no transform bounds a count, so a censored one holds its first imputation
            missing &= sides == 0
        cells = self.filled[:, position].astype(int if is_discrete else float)
        data = cells if missing.any() else self._data(f"{column.name} data", cells)  # pm.Data holds no gaps
        forms = list(zip(unit.specs, unit.thetas, strict=True))
        first = unit.specs[0]
        is_explicit = first.by_row and (first.is_layered or len(first.causes) > 1)  # no grid would do for these
        if is_explicit:
            hidden = [self._above(unit, member)] * len(forms)
        else:
            hidden = [
                [self._hidden(cause, spec.take(theta, cause.shapes)) for cause in spec.causes] for spec, theta in forms
            ]
        fits = [predict(*form, member, self.inputs, causes) for form, causes in zip(forms, hidden, strict=True)]
        forward = partial(averaged, [spec.equations[member].response for spec in unit.specs], is_discrete)
        is_set = self.inputs.was_set[position]
        given = (unit.choice, fits, *((None, None) if is_set is np.False_ else (is_set, data)), self.count)
        is_marginal = hidden[0] and not (self.hidden_values or is_explicit)
        drawn = self._confounded(unit, member, forward, given, cells[0]) if is_marginal else forward(given)
        shown = np.ma.array(cells, mask=missing) if missing.any() else data
        variable = self.model.register_rv(
            drawn, safe(column.name), observed=shown, dims=("row",), default_transform=None
        )
        if sides[missing].any():
            unobserved = self.model[f"{safe(column.name)}_unobserved"]
            keep_beyond(self.model, unobserved, self.table.limits(position)[missing], sides[missing])
        self._weigh(safe(column.name), drawn, variable)
        self.values[position] = variable.astype("float64")

    def _weigh(self, name: str, drawn: Array, values: Array) -> None:
        """Each row already counts once. This adds the rest of its weight."""
        if self.table.weights is not None or self.table.counts is not None:
            extra = (self.table.row_weights - 1) * pm.logp(drawn, values, warn_rvs=False)
            pm.Potential(self._unused(f"{name} weights"), extra.sum())

    def _confounded(
        self, unit: Parameters, member: int, forward: Callable[[Any], Array], given: Any, typical: float
    ) -> Array:
        """A district's member. It is drawn given the hidden causes, and its density is given the members before it."""
        position, forms = unit.specs[0].members[member], list(zip(unit.specs, unit.thetas, strict=True))
        column, earlier = self.table.columns[position], self._earlier_members(unit, position)
        own = [
            Observed(member, None, self.inputs.was_set[position], *predict(*form, member, self.inputs))
            for form in forms
        ]
        shared = [
            {b.name: theta[b.name] for c in spec.causes for b in (c.loadings, *c.shapes)} for spec, theta in forms
        ]

        def density(value: Array, parts: Any) -> Array:
            _, causes, earlier, own = parts
            each = zip(causes.specs, causes.thetas, earlier, own, strict=True)
            found = causes.chosen(
                [
                    conditional_log_density(spec, theta, [*seen, last._replace(value=1.0 * value)])
                    for spec, theta, seen, last in each
                ]
            )
            possible = (value >= 0) & (value < (len(column.levels) or np.inf))
            return found if column.kind == "continuous" else pt.where(possible, found, -np.inf)

        return custom(
            "Confounded",
            (given, unit._replace(thetas=shared), earlier, own),
            lambda parts: forward(parts[0]),
            density,
            support_point=lambda variable, *_: pt.full_like(variable, typical),
            size=self.count,
        )

    def _earlier_members(self, unit: Parameters, position: int) -> list[list[Observed]]:
        """In each form, those whose values tell of the hidden causes. Each is read through a node named `a <-> b`."""
        found: list[list[Observed]] = [[] for _ in unit.specs]
        for member, other in enumerate(unit.specs[0].members):
            if other in self.values:
                seen = [
                    observed(spec, theta, member, self.inputs)
                    for spec, theta in zip(unit.specs, unit.thetas, strict=True)
                ]
                pieces = [
                    seen[0].value[:, None],
                    (1.0 * pt.as_tensor(seen[0].is_set))[..., None],
                    *(each.predictors for each in seen),
                ]
                widths = [1, 1, *(len(spec.equations[member].predictors) for spec in unit.specs)]
                joined = pt.concatenate(
                    [pt.broadcast_to(p, (self.count, w)) for p, w in zip(pieces, widths, strict=True)], 1
                )
                link = self._named(f"{self.names[other]} <-> {self.names[position]}", joined)
                ends = np.cumsum(widths)
                for own, each, start, stop in zip(found, seen, ends[1:], ends[2:], strict=False):
                    predictors = pt.specify_shape(link[:, start:stop], (None, stop - start))
                    own.append(Observed(member, link[:, 0], link[:, 1] > 0, predictors, each.shape))
        return found

    def add_loop(self, unit: Parameters, order: list[int]) -> None:
        """The members are one joint variable, since none of them comes first."""
        specs, members = unit.specs, unit.specs[0].members
        names = [self.names[j] for j in members]
        name = safe(", ".join(names) + " loop")
        data = pm.Data(f"{name} data", self.filled[:, members], dims=("row", dimension(name, names)))
        held = [self.inputs.was_set[j] for j in members]
        read = {j: self.values[j] for j in specs[0].columns if j not in members}
        inputs = Inputs(read, self.inputs.group, *({j: marks[j] for j in members} for marks in self.inputs[2:]))

        def at(inputs: Inputs, cells: Array) -> Inputs:
            return inputs._replace(values={**inputs.values, **{j: cells[:, m] for m, j in enumerate(members)}})

        def draw(given: Any) -> Array:
            own, inputs, cells, count = given
            is_set, drawn = [inputs.was_set[j] for j in members], []
            for spec, theta in zip(specs, own.thetas, strict=True):

                def respond(m: int, predictors: Array, shape: Array, spec: Spec = spec) -> Array:
                    return distribution(spec.equations[m].response, False, predictors, shape, count)

                drawn.append(
                    pt.stack(advance(spec, theta, range(len(members)), lambda _: at(inputs, cells), respond, is_set), 1)
                )
            return own.chosen(drawn)

        def density(value: Array, given: Any) -> Array:
            own, inputs, *_ = given
            return own.chosen(
                [log_likelihood(s, theta, at(inputs, value)) for s, theta in zip(specs, own.thetas, strict=True)]
            )

        joint = custom("Loop", (unit, inputs, data, self.count), draw, density, ndim_supp=1, size=self.count)
        joint = self.model.register_rv(joint, name, observed=data, dims=self.model.named_vars_to_dims[data.name])
        self._weigh(name, joint, joint)
        feedback = unit.chosen([spec.feedback(theta) for spec, theta in zip(specs, unit.thetas, strict=True)])
        share = unit.chosen([pt.as_tensor(spec.log_stable_share) for spec in specs])
        pm.Potential(f"{name} is stable", pt.where(is_stable(feedback), -share, -np.inf))

        # A PyMC graph has no cycle, so `pm.do` on a member cannot reach one that was named before it. What it changed
        # is therefore found out, and the whole loop settles again in a last set of variables, which the rest read.
        spreads, pushes = [each.measured.standard.spread for each in specs[0].equations], [pt.zeros(())] * len(members)

        def settled(m: int) -> Array:
            return joint[:, m] + spreads[m] * equilibrium(feedback, pushes, held)[m]

        for m in map(members.index, order):
            value = pm.Deterministic(safe(names[m]), settled(m), dims="row")
            is_done = pt.neq(value, settled(m))
            pushes[m], held[m] = is_done * (value - joint[:, m]) / spreads[m], pt.maximum(held[m], is_done)
        for m, j in enumerate(members):
            self.values[j] = pm.Deterministic(self._unused(f"{names[m]} settled"), settled(m), dims="row")
