"""A graph as a PyMC model. It is the definition of what the engine computes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescausal.graphs.graph import Graph
from bayescausal.priors.forms import check_prior_names, forms_of
from bayescausal.specs.arrays import NUMPY, Array
from bayescausal.specs.assembly import causal_stages, units_of
from bayescausal.specs.evaluator import Observed, conditional_log_density
from bayescausal.specs.hidden import HiddenCause
from bayescausal.specs.naming import choice_name, dimension_name, parameter_name, safe, slopes_in_units
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import CONJUGATE_RIDGE, Form
from bayescausal.specs.terms import Block, Inputs


@dataclass(frozen=True)
class _UnitParameters:
    forms: list[Form]
    choice: Array
    thetas: list[Array]
    hidden: list[list[Array]]


def build_model(rows: Rows, graph: Graph) -> pm.Model:
    table = rows.table
    units = units_of(graph, table)
    check_prior_names(rows, units)
    filled = table.values.copy()
    filled[np.isnan(filled)] = table.imputations[:1].ravel()
    values: dict[int, Array] = {j: pt.as_tensor(filled[:, j]) for j in range(len(table.names), len(table.columns))}
    inputs = Inputs(values, table.groups, dict(enumerate(table.was_shifted.T)))
    with pm.Model(coords={"row": table.row_labels}) as model:
        parameters = {unit: _unit_parameters(forms_of(rows, unit)) for unit in dict.fromkeys(units)}
        for stage in causal_stages(graph):
            position = table.position(stage[0])
            if len(stage) > 1:
                values |= _loop(parameters[units[position]], inputs, filled)
            else:
                values[position] = 1.0 * _variable(parameters[units[position]], position, inputs)
    return model


def _unit_parameters(forms: list[Form]) -> _UnitParameters:
    choice = pm.Categorical(choice_name(forms), [form.weight for form in forms]) if len(forms) > 1 else pt.constant(0)
    thetas = [_theta(form) for form in forms]
    slopes = [slopes_in_units(form, theta) for form, theta in zip(forms, thetas, strict=True)]
    for name in (name for name in slopes[0] if name not in forms[0].rows.names):  # a column keeps its own name
        pm.Deterministic(name, pt.stack([each[name] for each in slopes])[choice])
    drawn: dict[str, Array] = {}
    for form, theta in zip(forms, thetas, strict=True):
        for cause in form.causes:
            if cause.name not in drawn:
                drawn[cause.name] = _hidden(cause, theta[form.span(cause.shapes)], len(form.rows.table.values))
    return _UnitParameters(forms, choice, thetas, [[drawn[cause.name] for cause in form.causes] for form in forms])


def _shared(name: str, create: Callable[[], Array]) -> Array:
    model = pm.modelcontext(None)
    return model[name] if name in model.named_vars else create()


def _dimension(name: str, labels: Sequence[str]) -> str:
    pm.modelcontext(None).add_coord(dimension_name(name), labels)
    return dimension_name(name)


def _normal(name: str, block: Block, sd: Array = None) -> Array:
    def create() -> Array:
        if block.labels:
            return pm.Normal(name, block.mean, block.sd if sd is None else sd, dims=_dimension(name, block.labels))
        return pm.Normal(name, block.mean[0], block.sd[0] if sd is None else sd)

    return pt.atleast_1d(_shared(name, create))


def _theta(form: Form) -> Array:
    if not form.conjugate:
        return _joined(form, [_normal(parameter_name(form, block), block) for block in form.blocks])
    variance = pm.InverseGamma(parameter_name(form, form.blocks[-1]), form.conjugate_freedom / 2, CONJUGATE_RIDGE / 2)
    sd = pt.sqrt(variance / CONJUGATE_RIDGE)
    coefficients = [_normal(parameter_name(form, block), block, sd) for block in form.blocks[:-1]]
    return _joined(form, [*coefficients, pt.log(variance)[None] / 2])


def _joined(form: Form, parts: list[Array]) -> Array:
    """PyTensor broadcasts only along axes that it knows to have length one, so it must know every length."""
    return pt.specify_shape(pt.concatenate(parts), len(form.prior_mean))


def _padded(shape: Array) -> Array:
    """PyMC takes no empty parameter. Only a warp counts from the end, and nothing counts past its own."""
    return pt.concatenate([shape, pt.zeros((*shape.shape[:-1], 1))], -1) if shape.type.shape[-1] == 0 else shape


def _hidden(cause: HiddenCause, shape: Array, count: int) -> Array:
    """Forward draws use it, but it is no free variable: the log density integrates it out, which samplers need."""
    values = pm.CustomDist.dist(
        _padded(shape),
        np.zeros(cause.width),
        random=lambda shape, _, rng, size: cause.draw(rng, tuple(size), shape),
        signature="(s),(w)->(w)",
        size=(count,),
        class_name="HiddenCause",
    )
    values.name = cause.name
    return values


def _variable(unit: _UnitParameters, position: int, inputs: Inputs) -> Array:
    """Its density is conditional on the members of its district that come before it."""
    rows, members = unit.forms[0].rows, unit.forms[0].members
    member, earlier = members.index(position), [m for m, j in enumerate(members) if j in inputs.values]
    observed, was_set = rows.table.values[:, position], rows.table.was_set[:, position]
    dtype = "float64" if rows.table.columns[position].kind == "continuous" else "int64"
    typical = np.quantile(rows.scales[position].sample, 0.5, method="lower")
    cells = np.nan_to_num(observed, nan=typical).astype(dtype)

    # PyMC hands a distribution its parameters by position. Here they have names. Past the third, each has a last axis.
    given: dict[Any, Array] = {"choice": unit.choice, "is set": was_set, "set to": was_set * cells}
    for m in earlier:
        given[m] = pt.stack([inputs.values[members[m]], 1.0 * rows.table.was_set[:, members[m]]], -1)
    for k, (form, theta) in enumerate(zip(unit.forms, unit.thetas, strict=True)):
        for m in (*earlier, member):
            given[k, m, "predictors"] = form.predictors(pt, theta, m, inputs)
            given[k, m, "shape"] = _padded(form.shape(pt, theta, m, inputs))
        if form.causes:
            given[k, "theta"], given[k, "forward"] = theta, form.predictors(pt, theta, member, inputs, unit.hidden[k])

    def log_density(value: Array, *parameters: Array) -> Array:
        known, density = dict(zip(given, parameters, strict=True)), pt.zeros(())
        for k, form in enumerate(unit.forms):
            seen = [(m, known[m][..., 0], known[m][..., 1] > 0) for m in earlier] + [
                (member, 1.0 * value, known["is set"])
            ]
            each = [
                Observed(m, cell, is_set, known[k, m, "predictors"], known[k, m, "shape"]) for m, cell, is_set in seen
            ]
            if form.causes:
                own = conditional_log_density(pt, form, _joined(form, [known[k, "theta"].flatten()]), each)
            else:
                own = form.equations[member].response.log_density(pt, each[0].value, *each[0][3:])
            density = pt.where(pt.eq(known["choice"], k), own, density) if k else own
        levels = len(rows.table.columns[position].levels) or np.inf
        possible = (value >= 0) & (value < levels) if dtype == "int64" else np.array(True)
        return pt.where(possible, pt.where(known["is set"], 0.0, density), -np.inf)

    def draw(*parameters: Any, rng: np.random.Generator, size: Any) -> np.ndarray:
        known = dict(zip(given, parameters, strict=True))
        k = int(np.ravel(known["choice"])[0])
        predictors = known[(k, "forward") if unit.forms[k].causes else (k, member, "predictors")]
        predictors = np.broadcast_to(
            predictors, (*(np.shape(known["is set"]) if size is None else size), predictors.shape[-1])
        )
        drawn = unit.forms[k].equations[member].response.draw(rng, predictors, known[k, member, "shape"])
        return np.where(known["is set"], known["set to"], drawn).astype(dtype)

    return pm.CustomDist(
        safe(rows.names[position]),
        *given.values(),
        logp=log_density,
        random=draw,
        support_point=lambda value, *_: pt.full_like(value, typical),
        signature="(),(),()," + ",".join(f"(a{k})" for k in range(len(given) - 3)) + "->()",
        dtype=dtype,
        observed=np.ma.array(cells, mask=np.isnan(observed)) if np.isnan(observed).any() else cells,
        dims="row",
    )


def _loop(unit: _UnitParameters, inputs: Inputs, filled: np.ndarray) -> dict[int, Array]:
    """The members of a loop are one joint variable, since none of them comes first."""
    rows, members = unit.forms[0].rows, unit.forms[0].members
    was_set, observed = rows.table.was_set[:, members], filled[:, members]
    name = safe(", ".join(rows.names[j] for j in members) + " loop")
    outside = sorted({parent for each in unit.forms[0].equations for parent in each.node.parents} - set(members))
    sizes = [len(form.prior_mean) for form in unit.forms]

    def given(parents: Array, inside: Array) -> Inputs:
        values = {j: parents[:, k + 1] for k, j in enumerate(outside)} | {
            j: inside[:, m] for m, j in enumerate(members)
        }
        return inputs._replace(values=values)

    def log_density(value: Array, choice: Array, parents: Array, _: Array, *thetas: Array) -> Array:
        densities = []
        for form, flat in zip(unit.forms, map(pt.flatten, thetas), strict=True):
            theta, known = _joined(form, [flat]), given(parents, value)
            total = form.log_jacobian(pt, theta, was_set)
            for m, equation in enumerate(form.equations):
                predictors, shape = form.predictors(pt, theta, m, known), form.shape(pt, theta, m, known)
                total += ~was_set[:, m] * equation.response.log_density(pt, value[:, m], predictors, shape)
            densities.append(total)
        return pt.stack(densities)[pt.flatten(choice)[0]]

    def draw(choice: Any, parents: Any, _: Any, *thetas: Any, rng: np.random.Generator, size: Any) -> np.ndarray:
        k = int(np.ravel(choice)[0])
        form, theta = unit.forms[k], thetas[k].reshape(-1, sizes[k])[0]
        known = given(parents, np.zeros(observed.shape) + [rows.scales[j].centre for j in members])
        drawn = [
            equation.response.draw(rng, form.predictors(NUMPY, theta, m, known), form.shape(NUMPY, theta, m, known))
            for m, equation in enumerate(form.equations)
        ]
        return form.equilibrium(theta, np.where(was_set, observed, np.column_stack(drawn)), was_set)

    stability = [
        pt.where(pt.abs(pt.linalg.matrix_power(form.feedback(theta), 2**13)).sum() < 1, -form.log_stable_share, -np.inf)
        for form, theta in zip(unit.forms, unit.thetas, strict=True)
    ]
    pm.Potential(f"{name} is stable", pt.stack(stability)[unit.choice])
    loop = pm.CustomDist(
        name,
        unit.choice,
        pt.stack([pt.zeros(len(observed)), *(inputs.values[j] for j in outside)], -1),
        np.zeros(len(members)),
        *unit.thetas,
        logp=log_density,
        random=draw,
        signature="(),(o),(m)," + ",".join(f"(t{k})" for k in range(len(sizes))) + "->(m)",
        observed=observed,
        dims=("row", _dimension(name, [rows.names[j] for j in members])),
    )
    return {j: pm.Deterministic(safe(rows.names[j]), loop[:, m], dims="row") for m, j in enumerate(members)}
