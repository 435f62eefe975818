"""The log likelihood of each row under each draw, with hidden causes integrated out. The engine gives only totals."""

from collections.abc import Iterator

import numpy as np

from bayescausal.mechanisms.arrays import NUMPY
from bayescausal.mechanisms.form import Form
from bayescausal.mechanisms.hidden import shared_scale_nodes
from bayescausal.mechanisms.ladder import components_of
from bayescausal.posterior.checks.sample import 

_BATCH = 1_000_000  # numbers held at once


def cost(form: Form) -> int:
    """Roughly how many densities one row takes."""
    sizes = [max(2, equation.response.size) for equation in form.equations]
    if form.is_closed:
        sizes += [len(shared_scale_nodes()[0]) if cause.kind == "mixed" else cause.components for cause in form.causes]
        return int(np.prod(sizes, dtype=float).clip(max=2**10))
    return sum(sizes) * (len(form.grid[0]) if form.causes else 1)


def log_likelihood(form: Form, theta: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(draws, chosen rows of `form.rows`)."""
    result = np.empty((len(theta), len(chosen)))
    regimes = np.searchsorted(form.rows.regime_starts, chosen, side="right")
    compute = _closed if form.is_closed else _on_grid
    for regime in np.unique(regimes) if form.is_closed or form.is_loop else [None]:
        within = np.flatnonzero(regimes == regime) if regime else np.arange(len(chosen))
        batch = max(1, _BATCH // (cost(form) * len(within)))
        for at in range(0, len(theta), batch):
            result[at : at + batch, within] = compute(form, theta[at : at + batch], chosen[within])
    return result


def _on_grid(form: Form, theta: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    inputs, active = form.rows.inputs_at(chosen), ~form.rows.was_set[chosen][:, form.members]
    nodes, total = form.grid if form.causes else (np.zeros((1, 0)), np.zeros(1))
    hidden = np.split(nodes[:, None, None], np.cumsum([cause.width for cause in form.causes], dtype=int), -1)[:-1]
    total = total[:, None, None]
    for m, (position, equation) in enumerate(zip(form.members, form.equations, strict=True)):
        predictors = form.predictors(NUMPY, theta[:, None], m, inputs, hidden)
        shape = form.shape(NUMPY, theta[:, None], m, inputs)
        total = total + active[:, m] * equation.response.log_density(NUMPY, inputs.values[position], predictors, shape)
    if form.is_loop:
        total += np.linalg.slogdet(np.eye(len(form.members)) - form.feedback(theta) * active[0])[1][:, None]
    return _log_sum(total, 0)


def _closed(form: Form, theta: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Within one regime the residuals are a Gaussian mixture, with a component for each choice in every source."""
    inputs, size = form.rows.inputs_at(chosen), len(form.members)
    active = np.flatnonzero(~form.rows.was_set[chosen[0], form.members])
    scales = [form.rows.scales[position] for position in form.members]
    residuals, log_scales = np.empty((len(theta), size, len(chosen))), np.empty((len(theta), size))
    for m, position in enumerate(form.members):
        predictors = form.predictors(NUMPY, theta[:, None], m, inputs)
        residuals[:, m] = scales[m].standard(NUMPY, inputs.values[position]) - predictors[..., 0]
        log_scales[:, m] = predictors[:, 0, 1]
    weight, mean = np.ones((len(theta), 1)), np.zeros((len(theta), 1, size))
    covariance = np.diag([scale.floor**2 for scale in scales]) * weight[..., None, None]
    for matrix, *moments in _sources(form, theta, np.exp(log_scales), chosen[:1]):
        shares, means, variances = (np.atleast_2d(moment)[:, None] for moment in moments)
        weight = (weight[..., None] * shares).reshape(len(theta), -1)
        mean = (mean[:, :, None] + means[..., None] * matrix[:, None, None, :, 0]).reshape(len(theta), -1, size)
        added = variances[..., None, None] * (matrix @ matrix.mT)[:, None, None]
        covariance = (covariance[:, :, None] + added).reshape(len(theta), -1, size, size)
    lower = np.linalg.cholesky(covariance[..., active, :][..., active])
    whitened = np.linalg.inv(lower) @ (residuals[:, None, active] - mean[..., active, None])
    heights = np.log(weight + 1e-300) - np.log(lower.diagonal(0, -2, -1) * np.sqrt(2 * np.pi)).sum(-1)
    standard = _log_sum(heights[..., None] - np.einsum("dcmr,dcmr->dcr", whitened, whitened) / 2, 1)
    return standard - sum(np.log(scales[m].spread) for m in active)


def _sources(form: Form, theta: np.ndarray, scales: np.ndarray, row: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """How each error and hidden cause enters the members, and its components' weights, means and variances."""
    identity = np.eye(len(form.members))
    for m, equation in enumerate(form.equations):
        shape = form.shape(NUMPY, theta, m, form.rows.inputs_at(row))
        yield (scales * identity[m])[..., None], *components_of(NUMPY, shape, equation.response.size)
    for cause in form.causes:
        shape = theta[:, form.span(cause.shapes)]
        matrix = cause.matrix(NUMPY, theta[:, form.places[cause.loadings.name]], shape)
        matrix = identity[:, [member for member, _ in cause.targets]] @ matrix
        if cause.kind == "mixed":
            shares, variances = shared_scale_nodes()
            yield matrix, shares, 0 * shares, variances
        else:
            yield matrix, *components_of(NUMPY, shape, cause.components)


def _log_sum(values: np.ndarray, axis: int) -> np.ndarray:
    return NUMPY.logsumexp(values, axis=axis) if values.shape[axis] > 1 else values.squeeze(axis)
