"""The log posterior of a form, up to its evidence, and its gradient."""

import numpy as np

from bayescausal.inference.kernels.district import build_components, closed_chunk, directions_of, pull_back_components
from bayescausal.inference.kernels.elementary import LOG_TWO_PI, ZERO, add_scaled, compiled, dot, f4, workspace
from bayescausal.inference.kernels.feedback import is_stable, log_jacobian
from bayescausal.inference.kernels.layout import FAMILY, REGIME, SIZE, SLOT, SLOTS, START, STOP, Family, Layout
from bayescausal.inference.kernels.quadrature import independent_chunk, node_weights, pull_back_weights
from bayescausal.inference.kernels.responses import WORK_ROWS, loop_rows
from bayescausal.inference.kernels.shapes import derive_loadings, derive_shapes, pull_back_loadings, pull_back_shapes


@compiled
def _coefficients(layout: Layout, theta: np.ndarray) -> np.ndarray:
    """A warp joins the regression: its pieces' lengths are features, whose coefficients are minus their slopes."""
    frequencies, pieces = layout.warp_basis.shape
    coefficients = np.zeros(len(layout.design))
    plain = len(coefficients) - pieces
    for j in range(plain):
        coefficients[j] = theta[j]
    for piece in range(pieces):
        log_slope = 0.0
        for j in range(frequencies):
            log_slope += theta[layout.warp_places[j]] * layout.warp_basis[j, piece]
        coefficients[plain + piece] = -np.exp(log_slope)
    return coefficients


@compiled
def _finish_coefficients(
    layout: Layout, coefficients: np.ndarray, by_coefficient: np.ndarray, out: np.ndarray
) -> float:
    """Add the coefficients' part of the gradient to `out`, and return the warps' log Jacobian."""
    frequencies, pieces = layout.warp_basis.shape
    plain, value = len(coefficients) - pieces, 0.0
    for j in range(min(plain, len(out))):
        out[j] += by_coefficient[j]
    for piece in range(pieces):
        rows = 0.0
        for counts in layout.warp_counts:
            rows += counts[piece]
        value += rows * np.log(-coefficients[plain + piece])
        by_log_slope = rows + by_coefficient[plain + piece] * coefficients[plain + piece]
        for j in range(min(frequencies, len(out))):
            out[layout.warp_places[j]] += by_log_slope * layout.warp_basis[j, piece]
    return value


@compiled
def log_posterior(layout: Layout, theta: np.ndarray, gradient: np.ndarray) -> float:
    """Pass an empty `gradient` for the value alone. It is -inf wherever the density cannot be computed."""
    wanted, members, chunks, design = len(gradient) > 0, len(layout.values), layout.chunks, layout.design
    value = layout.constant
    for j in range(len(theta)):
        z = (theta[j] - layout.prior[0, j]) / layout.prior[1, j]
        value -= (z * z + LOG_TWO_PI) / 2 + np.log(layout.prior[1, j])
        if wanted:
            gradient[j] = -z / layout.prior[1, j]
    if len(layout.feedback) and not is_stable(theta, layout.feedback):
        return -np.inf

    slots, largest = layout.sources[members - 1, SLOT] + layout.sources[members - 1, SLOTS], 0
    for source in layout.sources:
        largest = max(largest, 0 if source[FAMILY] == Family.COUNT else source[SIZE])
    components, width = len(layout.joint), (members + 1) * (members + 2) // 2
    coefficients, by_coefficient = _coefficients(layout, theta), np.zeros(len(design))
    shapes = derive_shapes(theta, layout.sources, layout.tables)
    loadings = np.zeros((slots, layout.nodes.shape[1] - 1 + len(layout.bends)))
    derive_loadings(theta, layout.causes, loadings)
    pull, pull_loadings = np.zeros(shapes.shape), np.zeros(loadings.shape)
    spare_rows = 2 + 2 * width + components if components else 3 + 2 * slots + loadings.shape[1] + len(layout.nodes)
    memory = workspace(2 * slots + WORK_ROWS + loop_rows(largest) + spare_rows)
    eta, push, work, spare = (
        memory[:slots],
        memory[slots : 2 * slots],
        memory[2 * slots : -spare_rows],
        memory[-spare_rows:],
    )
    means, precisions = np.zeros((components, members)), np.zeros((components, members, members))
    weights, sums, directions = np.empty((components, width), np.float32), np.zeros((components, width)), means
    at_nodes, masses = node_weights(layout, shapes), np.zeros(len(layout.nodes))

    for c in range(len(chunks)):
        chunk = chunks[c]
        start, count = chunk[START], chunk[STOP] - chunk[START]
        memory[: 2 * slots] = ZERO
        for j in range(len(design)):
            add_scaled(eta[layout.slots[j]], f4(coefficients[j]), design[j, start:], count)
        if components:
            if c == 0 or chunks[c - 1, REGIME] != chunk[REGIME]:
                directions = directions_of(layout, chunk, eta, loadings)
                build_components(layout, chunk, shapes, directions, means, precisions, weights)
                sums[:] = 0.0
            value += closed_chunk(layout, chunk, eta, weights, spare, wanted, push, sums)
            if wanted and (c + 1 == len(chunks) or chunks[c + 1, REGIME] != chunk[REGIME]):
                pull_back_components(
                    layout, chunk, shapes, directions, means, precisions, sums, push, pull, pull_loadings
                )
        else:
            value += independent_chunk(
                layout, chunk, eta, shapes, loadings, at_nodes, work, spare, wanted, push, pull, pull_loadings, masses
            )
        if len(layout.feedback):
            rows = 0.0
            for i in range(start, start + count):
                rows += layout.weight[i]
            value += log_jacobian(theta, layout.feedback, chunk, rows, gradient)
        for j in range(len(design) * wanted):
            by_coefficient[j] += dot(push[layout.slots[j]], design[j, start:], count)

    value += _finish_coefficients(layout, coefficients, by_coefficient, gradient)
    check = value
    if wanted:
        pull_back_weights(layout, shapes, at_nodes, masses, pull)
        pull_back_shapes(theta, layout.sources, layout.tables, shapes, pull, gradient)
        pull_back_loadings(theta, layout.causes, loadings, pull_loadings, gradient)
        for slope in gradient:
            check += abs(slope)
    return value if abs(check) < 1e25 else -np.inf
