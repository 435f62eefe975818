"""The log likelihood of each row under each draw, with hidden causes integrated out. The engine gives only totals."""

import numpy as np

from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.evaluator import Observed, joint_log_densities
from bayescausal.specs.spec import Form

_BATCH = 300_000  # numbers held at once


def cost(form: Form) -> int:
    """Roughly how many densities one row takes."""
    if form.is_closed:
        return len(form.joint_components) * len(form.members)
    return sum(max(2, each.response.size) for each in form.equations) * (len(form.grid[0]) if form.causes else 1)


def log_likelihood(form: Form, theta: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(draws, chosen rows of `form.rows`)."""
    batch = max(1, _BATCH // (cost(form) * len(chosen)))
    return np.vstack([_batch(form, theta[at : at + batch, None], chosen) for at in range(0, len(theta), batch)])


def _batch(form: Form, theta: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    inputs, was_set = form.rows.inputs_at(chosen), form.rows.was_set[chosen][:, form.members]
    members = [
        Observed(
            m,
            inputs.values[j],
            was_set[:, m],
            form.predictors(NUMPY, theta, m, inputs),
            form.shape(NUMPY, theta, m, inputs),
        )
        for m, j in enumerate(form.members)
    ]
    if form.causes:
        return NUMPY.logsumexp(joint_log_densities(NUMPY, form, theta, members)[-1], axis=-1)
    total = form.log_jacobian(NUMPY, theta, was_set) if form.is_loop else np.zeros(())
    for each, equation in zip(members, form.equations, strict=True):
        total = total + ~each.is_set * equation.response.log_density(NUMPY, each.value, each.predictors, each.shape)
    return total
