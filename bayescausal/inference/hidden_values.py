"""What each row says of a form's hidden causes, and the row's likelihood with them integrated out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayescausal.inference.nodes import RowNodes
from bayescausal.inference.target import Target
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.responses.continuous import Continuous
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec


def _nodes(spec: Spec, theta: np.ndarray, rows: Rows, rng: np.random.Generator) -> RowNodes:
    return RowNodes.around(Target.of(replace(spec.completed, by_row=True), rows), theta, rng)


def drawn_values(spec: Spec, thetas: np.ndarray, rows: Rows, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """(rows, causes) for each draw of the parameters. The causes are mixtures, of which the Gaussian is one."""
    nodes = _nodes(spec, thetas[0], rows, rng)
    return (nodes.draw(theta, rng) for theta in thetas)


def log_likelihoods_by_row(spec: Spec, thetas: np.ndarray, rows: Rows, chosen: np.ndarray) -> np.ndarray:
    """(draws, chosen rows), in the data's units."""
    nodes, inputs = _nodes(spec, thetas[0], rows, np.random.default_rng(0)), rows.inputs_at(chosen)
    has_density = (nodes.bare.layout.codes[: len(spec.members), chosen] == 0) & ~rows.was_set[chosen][:, spec.members].T
    found = np.array([NUMPY.logsumexp(nodes.joints(theta)[:, chosen], 0) for theta in thetas])
    for total, theta in zip(found, thetas, strict=True):
        for m, equation in enumerate(spec.equations):
            if isinstance(base := equation.base, Continuous):
                shape = spec.take(theta, equation.shapes[0])  # only a warp's matters, and groups share that
                total += has_density[m] * base.log_slope(NUMPY, inputs.values[equation.position], shape)
    return found
