"""The likelihood of a chunk where the members are independent given the nodes of a grid of hidden causes.

A single variable or a loop has no hidden cause, and its grid is one node.
"""

import numpy as np

from bayescausal.inference.kernels.elementary import ONE, ZERO, add_scaled, compiled, dot, f4, normalise, vectorised
from bayescausal.inference.kernels.layout import (
    FIRST_ACTIVE,
    GROUP,
    SHAPE_SETS,
    SIZE,
    SLOT,
    SLOTS,
    START,
    STOP,
    Layout,
    Matrix,
    Vector,
)
from bayescausal.inference.kernels.responses import respond


@compiled
def _members(
    layout: Layout, chunk: Vector, eta: Matrix, shapes: np.ndarray, total: Vector, work: Matrix,
    weight: Vector, push: Matrix, pull: np.ndarray,
) -> None:  # fmt: skip
    """Add the members' log densities to `total`."""
    start, stop = chunk[START], chunk[STOP]
    for m in range(len(layout.values)):
        source = layout.sources[m]
        first, last, g = source[SLOT], source[SLOT] + source[SLOTS], min(chunk[GROUP], source[SHAPE_SETS] - 1)
        if chunk[FIRST_ACTIVE + m]:
            respond(
                source, layout.values[m, start:stop], layout.codes[m, start:stop], eta[first:last], shapes[m, g],
                layout.tables[m, 0], work[7], work, weight, push[first:last], pull[m, g],
            )  # fmt: skip
            add_scaled(total, ONE, work[7], stop - start)


@vectorised
def _shift(
    layout: Layout, start: int, count: int, eta: Matrix, loadings: Matrix, node: Vector, hidden: Matrix, out: Matrix
) -> None:
    """The predictors at a node. If each row has a frame of its own, `hidden` receives the node's place and bends."""
    frames = layout.frames
    for h in range(len(frames)):
        hidden[h, :] = ZERO
        for axis in range(frames.shape[1]):
            add_scaled(hidden[h], f4(node[axis - 1]) if axis else ONE, frames[h, axis, start:], count)
    for b in range(len(layout.bends)):
        source, bent, bend = hidden[int(layout.bends[b, 0])], hidden[len(frames) + b], layout.bends[b]
        factor, knot, intercept, slope = f4(bend[1]), f4(bend[2]), f4(bend[3]), f4(bend[4])
        for i in range(count):
            standard = factor * source[i]
            bent[i] = np.sqrt((standard - knot) * (standard - knot) + ONE) - intercept - slope * standard
    for slot in range(len(eta)):
        offset = 0.0
        for h in range(0 if len(frames) else loadings.shape[1]):
            offset += loadings[slot, h] * node[h]
        for i in range(count):
            out[slot, i] = eta[slot, i] + f4(offset)
        for h in range(len(hidden)):
            if loadings[slot, h] != 0:
                add_scaled(out[slot], f4(loadings[slot, h]), hidden[h], count)


@compiled
def node_weights(layout: Layout, shapes: np.ndarray) -> Matrix:
    """(nodes, components of a shaped hidden cause), summing to one. Such a cause is the last source."""
    nodes, last = layout.nodes, len(layout.sources) - 1
    size = layout.sources[last, SIZE] if last >= len(layout.values) and not len(layout.joint) else 1
    weights, total = np.zeros((len(nodes), size)), 0.0
    for q in range(len(nodes)):
        for k in range(size):
            log_weight = nodes[q, -1]
            if size > 1:
                shape = shapes[last, 0]
                variance = shape[2 * size + k] + layout.tables[last, 0] ** 2
                log_weight += shape[k] - ((nodes[q, 0] - shape[size + k]) ** 2 / variance + np.log(variance)) / 2
            weights[q, k] = np.exp(log_weight) + 1e-300
            total += weights[q, k]
    for q in range(len(nodes)):
        for k in range(size):
            weights[q, k] /= total
    return weights


@compiled
def pull_back_weights(layout: Layout, shapes: np.ndarray, weights: Matrix, masses: Vector, pull: np.ndarray) -> None:
    """From the rows' posterior mass at each node to the derivatives by a shaped cause's constants."""
    size, shape, out, total = weights.shape[1], shapes[-1, 0], pull[-1, 0], _sum(masses)
    for q in range(len(weights) * (size > 1)):
        for k in range(size):
            excess = weights[q, k] * (masses[q] / _sum(weights[q]) - total)
            variance = shape[2 * size + k] + layout.tables[-1, 0] ** 2
            slope = (layout.nodes[q, 0] - shape[size + k]) / variance
            out[k] += excess
            out[size + k] += excess * slope
            out[2 * size + k] += excess * (slope**2 - 1 / variance) / 2


@compiled
def _sum(values: Vector) -> float:
    """NumPy's takes Numba longer to compile."""
    total = 0.0
    for value in values:
        total += value
    return total


@vectorised
def independent_chunk(
    layout: Layout, chunk: Vector, eta: Matrix, shapes: np.ndarray, loadings: Matrix, weights: Matrix, work: Matrix,
    spare: Matrix, wanted: bool, push: Matrix, pull: np.ndarray, pull_loadings: Matrix, masses: Vector,
) -> float:  # fmt: skip
    """`spare` has three rows, two for each slot, and one for each loading's column and node.

    `masses` gathers the nodes' rows.
    """
    weight, count, slots, nodes = (
        layout.weight[chunk[START] : chunk[STOP]],
        chunk[STOP] - chunk[START],
        len(eta),
        layout.nodes,
    )
    total, inverse, share = spare[0], spare[1], spare[2, :count]
    if len(nodes) == 1:
        total[:] = ZERO
        _members(layout, chunk, eta, shapes, total, work, weight[: count * wanted], push, pull)
        return dot(total, weight, count)
    start, shifted, pushed, rest = (
        chunk[START],
        spare[3 : 3 + slots],
        spare[3 + slots :][:slots],
        spare[3 + 2 * slots :],
    )
    hidden, joint = rest[: len(layout.frames) + len(layout.bends)], rest[loadings.shape[1] :]
    for q in range(len(nodes)):
        _shift(layout, start, count, eta, loadings, nodes[q], hidden, shifted)
        joint[q, :] = f4(np.log(_sum(weights[q])))
        _members(layout, chunk, shifted, shapes, joint[q], work, weight[:0], push, pull)
    for q in range(len(layout.joints)):
        for i in range(count):
            layout.joints[q, start + i] = joint[q, i]
    normalise(joint, len(nodes), count, total, inverse)
    value = dot(total, weight, count)
    pushed[:] = ZERO
    for q in range(len(nodes) * wanted):
        mass = ZERO
        for i in range(count):
            share[i] = weight[i] * joint[q, i] * inverse[i]
            mass += share[i]
        masses[q] += mass
        if mass * len(nodes) < 3e-3:  # all such nodes together move no gradient
            continue
        _shift(layout, start, count, eta, loadings, nodes[q], hidden, shifted)
        _members(layout, chunk, shifted, shapes, total, work, share, pushed, pull)
        for slot in range(slots):
            summed = ZERO
            for i in range(count):
                push[slot, i] += pushed[slot, i]
                summed += pushed[slot, i]
            for h in range(loadings.shape[1]):
                if not len(hidden):
                    pull_loadings[slot, h] += summed * nodes[q, h]
                elif loadings[slot, h] != 0:
                    pull_loadings[slot, h] += dot(pushed[slot], hidden[h], count)
    return value
