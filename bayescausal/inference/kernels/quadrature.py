"""The likelihood of a chunk where the members are independent given the nodes of a grid of hidden causes.

A single variable or a loop has no hidden cause, and its grid is one node.
"""

import numpy as np

from bayescausal.inference.kernels.elementary import ONE, ZERO, add_scaled, compiled, dot, f4, normalise, vectorised
from bayescausal.inference.kernels.layout import (
    FIRST_ACTIVE,
    GROUP,
    SHAPE_SETS,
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


@compiled
def _shift(eta: Matrix, loadings: Matrix, node: Vector, count: int, out: Matrix) -> None:
    for slot in range(len(eta)):
        offset = 0.0
        for h in range(loadings.shape[1]):
            offset += loadings[slot, h] * node[h]
        for i in range(count):
            out[slot, i] = eta[slot, i] + f4(offset)


@vectorised
def independent_chunk(
    layout: Layout, chunk: Vector, eta: Matrix, shapes: np.ndarray, loadings: Matrix, work: Matrix, spare: Matrix,
    wanted: bool, push: Matrix, pull: np.ndarray, pull_loadings: Matrix,
) -> float:  # fmt: skip
    """`spare` has three rows, two for each slot and one for each node."""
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
    shifted, pushed, joint = spare[3 : 3 + slots], spare[3 + slots : 3 + 2 * slots], spare[3 + 2 * slots :]
    for q in range(len(nodes)):
        _shift(eta, loadings, nodes[q], count, shifted)
        joint[q, :] = f4(nodes[q, -1])
        _members(layout, chunk, shifted, shapes, joint[q], work, weight[:0], push, pull)
    normalise(joint, len(nodes), count, total, inverse)
    value = dot(total, weight, count)
    pushed[:] = ZERO
    for q in range(len(nodes) * wanted):
        mass = ZERO
        for i in range(count):
            share[i] = weight[i] * joint[q, i] * inverse[i]
            mass += share[i]
        if mass * len(nodes) < 3e-3:  # all such nodes together move no gradient
            continue
        _shift(eta, loadings, nodes[q], count, shifted)
        _members(layout, chunk, shifted, shapes, total, work, share, pushed, pull)
        for slot in range(slots):
            summed = ZERO
            for i in range(count):
                push[slot, i] += pushed[slot, i]
                summed += pushed[slot, i]
            for h in range(loadings.shape[1]):
                pull_loadings[slot, h] += summed * nodes[q, h]
    return value
