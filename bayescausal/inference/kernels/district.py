"""The likelihood of a district whose errors and hidden causes are Gaussian mixtures.

The residuals are then a Gaussian mixture too, with one joint component for each choice of a component in every
source. A component's log density is linear in the features (1, r_i, r_i r_j) of the residuals.
"""

import numpy as np

from bayescausal.inference.kernels.elementary import (
    LOG_TWO_PI,
    ONE,
    ZERO,
    add_scaled,
    compiled,
    dot,
    invert,
    normalise,
    vectorised,
)
from bayescausal.inference.kernels.layout import (
    FIRST_ACTIVE,
    GROUP,
    SHAPE_SETS,
    SIZE,
    SLOT,
    START,
    STOP,
    Layout,
    Matrix,
    Vector,
)


@compiled
def directions_of(layout: Layout, chunk: Vector, eta: Matrix, loadings: Matrix) -> Matrix:
    """(sources, members): how each source enters the residuals. A member that was set drops out."""
    members = len(layout.values)
    directions = np.zeros((len(layout.sources), members))
    for m in range(members):
        if chunk[FIRST_ACTIVE + m]:
            slot = layout.sources[m, SLOT]
            directions[m, m] = np.exp(np.float64(eta[slot + 1, 0]))
            for h in range(loadings.shape[1]):
                directions[members + h, m] = loadings[slot, h]
    return directions


@compiled
def build_components(
    layout: Layout, chunk: Vector, shapes: np.ndarray, directions: Matrix,
    means: Matrix, precisions: np.ndarray, weights: Matrix,
) -> None:  # fmt: skip
    """Fill each joint component's mean, precision and weights on the features."""
    members, sources, joint, tables = len(layout.values), layout.sources, layout.joint, layout.tables
    covariance, work = np.zeros((members, members)), np.zeros((members, members))
    for c in range(len(joint)):
        log_weight = 0.0
        for i in range(members):
            means[c, i] = 0.0
            for j in range(members):
                covariance[i, j] = 0.0
            covariance[i, i] = tables[i, 0] ** 2 if chunk[FIRST_ACTIVE + i] else 1 / (2 * np.pi)
        for s in range(len(sources)):
            g, k, size = min(chunk[GROUP], sources[s, SHAPE_SETS] - 1), joint[c, s], sources[s, SIZE]
            log_weight += shapes[s, g, k]
            for i in range(members):
                means[c, i] += directions[s, i] * shapes[s, g, size + k]
                for j in range(i + 1):
                    covariance[i, j] += directions[s, i] * directions[s, j] * shapes[s, g, 2 * size + k]
        log_weight -= (invert(covariance, precisions[c], work) + members * LOG_TWO_PI) / 2
        feature = 1 + members
        for i in range(members):
            linear = 0.0
            for j in range(members):
                linear += precisions[c, i, j] * means[c, j]
            log_weight -= linear * means[c, i] / 2
            weights[c, 1 + i] = linear
            for j in range(i + 1):
                weights[c, feature] = -precisions[c, i, j] / (2 if i == j else 1)
                feature += 1
        weights[c, 0] = log_weight


@vectorised
def _combine(weights: Matrix, rows: Matrix, count: int, out: Matrix) -> None:
    """out = weights @ rows, three rows at a time to spare loads and stores."""
    last = len(rows) - 1
    for c in range(len(weights)):
        for i in range(count):
            out[c, i] = ZERO
        for f in range(0, len(rows), 3):
            g, h = min(f + 1, last), min(f + 2, last)
            first, second, third = weights[c, f], weights[c, g] if g > f else ZERO, weights[c, h] if h > g else ZERO
            for i in range(count):
                out[c, i] += first * rows[f, i] + second * rows[g, i] + third * rows[h, i]


@vectorised
def closed_chunk(
    layout: Layout, chunk: Vector, eta: Matrix, weights: Matrix, spare: Matrix, wanted: bool, push: Matrix, sums: Matrix
) -> float:
    """`spare` has two rows, two for each feature and one for each component. `sums` gathers the weighted features."""
    start, count, members = chunk[START], chunk[STOP] - chunk[START], len(layout.values)
    components, width = weights.shape
    weight, total, inverse = layout.weight[start : start + count], spare[0], spare[1]
    features, by_feature, shares = spare[2 : 2 + width], spare[2 + width : 2 + 2 * width], spare[2 + 2 * width :]
    features[0, :] = ONE
    feature = 1 + members
    for m in range(members):
        value, location, active = layout.values[m, start:], eta[layout.sources[m, SLOT]], chunk[FIRST_ACTIVE + m]
        for i in range(count):
            features[1 + m, i] = value[i] - location[i] if active else ZERO
        for other in range(m + 1):
            product, first, second = features[feature], features[1 + m], features[1 + other]
            for i in range(count):
                product[i] = first[i] * second[i]
            feature += 1
    _combine(weights, features, count, shares)
    normalise(shares, components, count, total, inverse)
    if wanted:
        for i in range(count):
            inverse[i] *= weight[i]
        for c in range(components):
            for i in range(count):
                shares[c, i] *= inverse[i]
            for f in range(0, width, 3):
                g, h = min(f + 1, width - 1), min(f + 2, width - 1)
                first_sum = second_sum = third_sum = ZERO
                for i in range(count):
                    first_sum += shares[c, i] * features[f, i]
                    second_sum += shares[c, i] * features[g, i]
                    third_sum += shares[c, i] * features[h, i]
                sums[c, f] += first_sum
                sums[c, g] += second_sum * (g > f)
                sums[c, h] += third_sum * (h > g)
        _combine(np.ascontiguousarray(weights[:, 1:].T), shares[:components], count, by_feature[1:])
        feature = 1 + members
        for m in range(members):
            own = push[layout.sources[m, SLOT]]
            add_scaled(own, -ONE, by_feature[1 + m], count)
            for other in range(m + 1):
                for target, partner in (
                    (own, features[1 + other]),
                    (push[layout.sources[other, SLOT]], features[1 + m]),
                ):
                    for i in range(count):
                        target[i] -= by_feature[feature, i] * partner[i]
                feature += 1
    return dot(total, weight, count)


@compiled
def pull_back_components(
    layout: Layout, chunk: Vector, shapes: np.ndarray, directions: Matrix, means: Matrix, precisions: np.ndarray,
    sums: Matrix, push: Matrix, pull: np.ndarray, pull_loadings: Matrix,
) -> None:  # fmt: skip
    """From a regime's sums to the derivatives by scales, loadings and shapes."""
    members, sources, joint = len(layout.values), layout.sources, layout.joint
    excess, half, by_covariance = (
        np.zeros((members, members)),
        np.zeros((members, members)),
        np.zeros((members, members)),
    )
    by_mean, by_direction = np.zeros(members), np.zeros(directions.shape)
    for c in range(len(joint)):
        mass, feature = sums[c, 0], 1 + members
        for i in range(members):
            for j in range(i + 1):
                crossed = sums[c, 1 + i] * means[c, j] + sums[c, 1 + j] * means[c, i]
                excess[i, j] = excess[j, i] = sums[c, feature] - crossed + mass * means[c, i] * means[c, j]
                feature += 1
        for i in range(members):
            by_mean[i] = 0.0
            for j in range(members):
                by_mean[i] += precisions[c, i, j] * (sums[c, 1 + j] - mass * means[c, j])
                half[i, j] = -mass * (i == j)
                for k in range(members):
                    half[i, j] += precisions[c, i, k] * excess[k, j]
            for j in range(members):
                by_covariance[i, j] = 0.0
                for k in range(members):
                    by_covariance[i, j] += half[i, k] * precisions[c, k, j] / 2
        for s in range(len(sources)):
            g, k, size = min(chunk[GROUP], sources[s, SHAPE_SETS] - 1), joint[c, s], sources[s, SIZE]
            pull[s, g, k] += mass
            for i in range(members):
                along = 0.0
                for j in range(members):
                    along += by_covariance[i, j] * directions[s, j]
                pull[s, g, size + k] += by_mean[i] * directions[s, i]
                pull[s, g, 2 * size + k] += along * directions[s, i]
                by_direction[s, i] += by_mean[i] * shapes[s, g, size + k] + 2 * along * shapes[s, g, 2 * size + k]
    for m in range(members):
        if chunk[FIRST_ACTIVE + m]:
            slot = sources[m, SLOT]
            push[slot + 1, 0] = by_direction[m, m] * directions[m, m]  # the scale is the same on all of its rows
            for h in range(pull_loadings.shape[1]):
                pull_loadings[slot, h] += by_direction[members + h, m]
