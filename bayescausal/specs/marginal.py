"""A district's density with its hidden causes integrated out, one member after another."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax

from bayescausal.specs.arrays import NUMPY, Array, Namespace, namespace
from bayescausal.specs.ladder import components_of
from bayescausal.specs.spec import Spec, Theta


class Observed(NamedTuple):
    """One member's rows."""

    member: int  # its place among the form's equations
    value: Array
    is_set: Array
    predictors: Array  # without the hidden causes
    shape: Array


def loadings(spec: Spec, theta: Theta, member: int) -> Array:
    """(..., predictors, hidden dimensions): what each hidden value adds to an equation's or a cause's predictors."""
    columns, predictors = [], range(len(spec.equations[member].predictors) if member < len(spec.equations) else 1)
    for cause in spec.causes:
        own = np.array([[target == (member, p) for target in cause.targets] for p in predictors])
        xp = namespace(sizes := spec.take(theta, [cause.loadings]))
        columns.append(
            (cause.matrix(xp, sizes, spec.take(theta, cause.shapes))[..., None, :, :] * own[..., None]).sum(-2)
        )
    return xp.concatenate(columns, -1)


def joint_log_densities(spec: Spec, theta: Theta, members: Sequence[Observed]) -> list[Array]:
    """Of no member, the first, the first two and so on, jointly with each node or component along the last axis.

    A member that was set counts for nothing.
    """
    xp = namespace(members[-1].predictors)
    log_weights, parts, *_ = (_in_closed_form if spec.is_closed else _on_grid)(xp, spec, theta, members)
    totals = [log_weights]
    for each, part in zip(members, parts, strict=True):
        totals.append(totals[-1] + xp.where(each.is_set[..., None], 0.0, part))
    return totals


def conditional_log_density(spec: Spec, theta: Theta, members: Sequence[Observed]) -> Array:
    """Of the last member, given those before it."""
    *_, before, after = joint_log_densities(spec, theta, members)
    xp = namespace(after)
    return xp.logsumexp(after, axis=-1) - xp.logsumexp(before, axis=-1)


def conditional_ranks(
    spec: Spec, theta: np.ndarray, members: Sequence[Observed], rng: np.random.Generator
) -> list[np.ndarray]:
    """Each member's rank within its distribution given those before it, spread evenly over any jump or rounding."""
    if spec.is_closed:
        cells = (
            spec.equations[each.member].measured.cell * rng.uniform(-0.5, 0.5, each.value.shape) for each in members
        )
        members = [each._replace(value=each.value + cell) for each, cell in zip(members, cells, strict=True)]
        given_each = map(ndtr, _in_closed_form(NUMPY, spec, theta, members)[2])
    else:
        given_each = (_ranks_on_grid(spec, theta, each, int(rng.integers(2**32))) for each in members)  # type: ignore[assignment]
    before = joint_log_densities(spec, theta, members)
    return [(softmax(weights, -1) * ranks).sum(-1) for weights, ranks in zip(before, given_each, strict=False)]


def _ranks_on_grid(spec: Spec, theta: np.ndarray, seen: Observed, jitter: int) -> np.ndarray:
    """(rows, nodes), with the same spread over a jump at every node."""
    response, shifts = spec.equations[seen.member].response, spec.grid[0] @ loadings(spec, theta, seen.member).T
    predictors = np.broadcast_to(seen.predictors, (len(seen.value), shifts.shape[1]))
    return np.array(
        [response.rank(np.random.default_rng(jitter), seen.value, predictors + each, seen.shape) for each in shifts]
    ).T


def _on_grid(xp: Namespace, spec: Spec, theta: Theta, members: Sequence[Observed]) -> tuple[Array, list[Array]]:
    nodes, log_weights = spec.grid
    if (cause := spec.causes[0]).is_shaped:  # it is then the only one
        log_weights = log_weights + cause.log_density(xp, nodes, spec.take(theta, cause.shapes)[..., None, :])
        log_weights = log_weights - xp.logsumexp(log_weights, axis=-1, keepdims=True)
    parts = []
    for each in members:
        predictors = each.predictors[..., None, :] + (
            nodes[:, None, :] * loadings(spec, theta, each.member)[..., None, :, :]
        ).sum(-1)
        response = spec.equations[each.member].response
        parts.append(response.log_density(xp, each.value[..., None], predictors, each.shape[..., None, :]))
    return log_weights, parts


def _in_closed_form(
    xp: Namespace, spec: Spec, theta: Theta, members: Sequence[Observed]
) -> tuple[Array, list[Array], Iterator[Array]]:
    """Within a joint component all is Gaussian, so each member in turn updates the moments of the rest.

    The last result is each member's standard score in each component, given those before it.
    """
    joint, log_weights, hidden = spec.joint_components, 0.0, []
    column = len(spec.equations)
    for cause in spec.causes:
        if cause.kind == "mixed":
            weight, variance = cause.shared_scale
            mean = 0 * weight
        else:
            weight, mean, variance = components_of(xp, spec.take(theta, cause.shapes), cause.components)
        log_weights = log_weights + xp.log(weight)[..., joint[:, column]]
        hidden += [(mean[..., joint[:, column]], variance[..., joint[:, column]])] * cause.width
        column += cause.width
    loads = [loadings(spec, theta, each.member)[..., 0, :, None] for each in members]
    covariance = [
        [sum(a[..., h, :] * b[..., h, :] * v for h, (_, v) in enumerate(hidden)) for b in loads] for a in loads
    ]
    errors = []
    for i, each in enumerate(members):
        response, chosen, scale = (
            spec.equations[each.member].measured,
            joint[:, each.member],
            xp.exp(each.predictors[..., 1:2]),
        )
        weight, mean, variance = (moment[..., chosen] for moment in components_of(xp, each.shape, response.size))
        log_weights = log_weights + xp.log(weight)
        covariance[i][i] = covariance[i][i] + scale**2 * variance + response.floor**2
        shared = sum(loads[i][..., h, :] * m for h, (m, _) in enumerate(hidden))
        errors.append(
            (response.latent(xp, each.value, each.shape) - each.predictors[..., 0])[..., None] - scale * mean - shared
        )
    parts = []
    for i, each in enumerate(members):
        log_slope = spec.equations[each.member].measured.log_slope(xp, each.value, each.shape)
        parts.append(
            log_slope[..., None] - (errors[i] ** 2 / covariance[i][i] + xp.log(2 * np.pi * covariance[i][i])) / 2
        )
        for j in range(i + 1, len(members)):
            gain = xp.where(each.is_set[..., None], 0.0, covariance[j][i] / covariance[i][i])
            errors[j] = errors[j] - gain * errors[i]
            for k in range(i + 1, j + 1):
                covariance[j][k] = covariance[j][k] - gain * covariance[k][i]
    return log_weights, parts, (error / xp.sqrt(covariance[i][i]) for i, error in enumerate(errors))
