"""The one evaluator of specs: predictions, densities and the forward step, on NumPy arrays or PyTensor variables."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayescausal.specs.arrays import Array, namespace
from bayescausal.specs.marginal import Observed, joint_log_densities, loadings
from bayescausal.specs.spec import Spec, Theta
from bayescausal.specs.terms import Inputs, one_hot

Respond = Callable[[int, Array, Array], Array]  # a member's values, from its predictors and shape parameters


def _dot(features: Array, coefficients: Array) -> Array:
    if isinstance(features, np.ndarray) and isinstance(coefficients, np.ndarray):
        return np.einsum("...k,...k->...", features, coefficients)
    return (features * coefficients).sum(-1)


def predict(spec: Spec, theta: Theta, member: int, inputs: Inputs, hidden: Sequence[Array] = ()) -> tuple[Array, Array]:
    """One equation's predictors and shape parameters along the last axis, given standard values of hidden causes."""
    equation = spec.equations[member]
    totals: list[Any] = [
        sum(_dot(term.features(inputs), spec.take(theta, [term.block])) for term in predictor.terms)
        for predictor in equation.predictors
    ]
    xp, sets = namespace(*totals), [spec.take(theta, blocks) for blocks in equation.shapes]
    predictors = xp.stack(xp.broadcast_arrays(*totals), -1)
    if len(hidden):
        values = xp.concatenate(list(hidden), -1)
        predictors = predictors + _dot(values[..., None, :], loadings(spec, theta, member))
        for k, cause in enumerate(spec.causes):
            if member in cause.bent:
                sizes = spec.take(theta, cause.curves)[..., cause.bent.index(member) :: len(cause.bent)]
                curve = _dot(cause.bends(xp, values[..., k]), sizes)
                predictors = predictors + curve[..., None] * np.eye(len(totals))[0]
    if len(sets) == 1 or not equation.shapes[0]:
        return predictors, sets[0]
    in_group = one_hot(inputs.group, len(sets))
    return predictors, sum(values * in_group[..., group, None] for group, values in enumerate(sets))


def locate(spec: Spec, theta: Theta, cause: int, inputs: Inputs, hidden: Sequence[Array]) -> Array:
    """A hidden cause's mean, given its parents and the values of all the hidden causes."""
    values = namespace(*hidden).concatenate(list(hidden), -1)
    own = sum(_dot(term.features(inputs), spec.take(theta, [term.block])) for term in spec.causes[cause].terms)
    return own + _dot(values, loadings(spec, theta, len(spec.equations) + cause)[..., 0, :])


def observed(spec: Spec, theta: Theta, member: int, inputs: Inputs) -> Observed:
    position = spec.members[member]
    return Observed(member, inputs.values[position], inputs.was_set[position], *predict(spec, theta, member, inputs))


def log_density(spec: Spec, theta: Theta, member: int, inputs: Inputs, hidden: Sequence[Array] = ()) -> Array:
    """Of one member, given its parents and the hidden causes. A cell that was set counts for nothing."""
    predictors, shape = predict(spec, theta, member, inputs, hidden)
    xp, equation = namespace(predictors), spec.equations[member]
    density = equation.response.log_density(xp, inputs.values[equation.position], predictors, shape)
    return xp.where(inputs.was_set[equation.position], 0.0, density)


def log_likelihood(spec: Spec, theta: Theta, inputs: Inputs) -> Array:
    """Of each row's members together, with the hidden causes integrated out."""
    members = range(len(spec.members))
    if spec.causes:
        joint = joint_log_densities(spec, theta, [observed(spec, theta, m, inputs) for m in members])[-1]
        return namespace(joint).logsumexp(joint, axis=-1)
    total = sum(log_density(spec, theta, m, inputs) for m in members)
    return total + log_jacobian(spec, theta, [inputs.was_set[j] for j in spec.members]) if spec.is_loop else total


def row_cost(spec: Spec) -> int:
    """Roughly how many densities `log_likelihood` takes for one row."""
    if spec.by_row:  # the kernels work these out, and much faster
        return len(spec.members) * len(spec.causes)
    if spec.is_closed:
        return len(spec.joint_components) * len(spec.members)
    return sum(max(2, each.response.size) for each in spec.equations) * (len(spec.grid[0]) if spec.causes else 1)


def draw_hidden(spec: Spec, theta: np.ndarray, size: tuple[int, ...], rng: np.random.Generator) -> list[np.ndarray]:
    return [cause.draw(rng, size, spec.take(theta, cause.shapes)) for cause in spec.causes]


def advance(
    spec: Spec,
    theta: Theta,
    team: Sequence[int],
    inputs_of: Callable[[int], Inputs],
    respond: Respond,
    held: Sequence[Array],
    hidden: Sequence[Array] = (),
) -> list[Array]:
    """The forward step: the values of one member, or those at which a whole loop settles.

    Where a member is `held`, it keeps the value that the inputs give it, and acts on the rest as an outside cause.
    """
    opened = []
    for member in team:
        inputs = inputs_of(member)
        if spec.is_loop:  # at their centres, the free members add nothing to each other
            cut = {
                each.position: _where(is_held, inputs.values[each.position], each.measured.standard.centre)
                for each, is_held in zip(spec.equations, held, strict=True)
            }
            inputs = inputs._replace(values={**inputs.values, **cut})
        opened.append(respond(member, *predict(spec, theta, member, inputs, hidden)))
    if spec.is_loop:
        scales = [each.measured.standard for each in spec.equations]
        pushes = [_where(is_held, 0.0, s.of(value)) for is_held, s, value in zip(held, scales, opened, strict=True)]
        settled = equilibrium(spec.feedback(theta), pushes, held)
        opened = [scale.centre + scale.spread * value for scale, value in zip(scales, settled, strict=True)]
    return [
        _where(is_held, inputs_of(member).values[spec.members[member]], value)
        for member, is_held, value in zip(team, held, opened, strict=True)
    ]


def _where(condition: Array, chosen: Array, other: Array) -> Array:
    xp = namespace(condition, chosen, other)
    if isinstance(condition, np.ndarray | np.bool_) and not condition.any():
        return other if hasattr(other, "ndim") else np.array(other)
    return xp.where(condition, chosen, other)


def _stacked(arrays: Sequence[Array]) -> Array:
    xp = namespace(*arrays)
    return xp.stack(xp.broadcast_arrays(*arrays), -1)


def _system(feedback: Array, held: Sequence[Array]) -> Array:
    return np.eye(len(held)) - feedback * (1.0 - _stacked(held))[..., None, :]


def equilibrium(feedback: Array, pushes: Sequence[Array], held: Sequence[Array]) -> list[Array]:
    """Where a loop's standardised members settle under pushes from outside. Nothing else moves a held one."""
    system = _system(feedback, held)
    settled = (_stacked(pushes)[..., None] * namespace(system).linalg.inv(system)).sum(-2)
    return [settled[..., member] for member in range(len(held))]


def log_jacobian(spec: Spec, theta: Theta, held: Sequence[Array]) -> Array:
    """Of a loop, for each row."""
    system = _system(spec.feedback(theta), held)
    xp = namespace(system)
    return xp.log(xp.abs(xp.linalg.det(system)))
