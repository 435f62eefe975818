"""A spec and its rows as plain arrays, which is all that the kernels see."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

Vector = np.ndarray
Matrix = np.ndarray

CHUNK = 256

# Columns of Layout.sources. A source is a member's error or one dimension of a hidden cause, unless the grid fixes it.
FAMILY, SIZE, SLOT, SLOTS, SHAPE_AT, SHAPE_SIZE, SHAPE_SETS, INFLATED, EVEN, BOUNDED = range(10)
# Columns of Layout.causes; the slot of each loading follows them.
LOADINGS_AT, TARGETS, SPREADS_AT, DIMENSION, OWN_SLOT, FIRST_TARGET = range(6)
# Columns of Layout.chunks; whether each member is left alone by interventions follows them.
START, STOP, REGIME, GROUP, FIRST_ACTIVE = range(5)
# The codes of a continuous member, other than 0.
AT_ATOM, BELOW, ABOVE = -1, 1, 2


class Family(IntEnum):
    """Names the compiled loop that matches a response's density."""

    MIXTURE = 0
    LAPLACE = 1
    STUDENT = 2
    GENERALISED = 3
    ORDINAL = 4
    CATEGORICAL = 5
    COUNT = 6
    SHARED_SCALE = 7  # the mixed model's intercepts
    GRADED = 8
    NONE = 9


class Layout(NamedTuple):
    design: np.ndarray  # (features, rows); the warps' come last
    slots: np.ndarray  # (features,) the linear predictor that each feature adds to
    values: np.ndarray  # (members, rows), standardised if continuous
    codes: np.ndarray  # (members, rows): the level, the place among the distinct counts, or one of the marks above
    weight: np.ndarray  # (rows,)
    chunks: np.ndarray
    sources: np.ndarray
    tables: np.ndarray  # (sources, _): a floor; the distinct counts; or a shared scale's weights and variances
    causes: np.ndarray
    nodes: np.ndarray  # (nodes, hidden dimensions + 1): a quadrature grid, with its log weights last
    joint: np.ndarray  # (joint components, sources): each source's component; empty unless in closed form
    warp_places: np.ndarray  # of all the warps' parameters in theta
    warp_basis: np.ndarray  # (those parameters, all the warps' pieces)
    warp_counts: np.ndarray  # (chunks, pieces)
    feedback: np.ndarray  # Spec.inner_slopes; empty unless a loop
    prior: np.ndarray  # (2, parameters): means and standard deviations
    constant: float
    # Where nodes are laid for each row, every hidden cause is also a last member, whose residual is its error.
    frames: np.ndarray  # (dimensions, 1 + dimensions, rows): the centre and the axes that place a row's nodes; or empty
    bends: np.ndarray  # (functions of hidden causes, 5): the cause, one over its spread, then a row of BENDS
    joints: np.ndarray  # (nodes, rows) receives each node's log density, unless it is empty
