"""The curvature of a form with nodes for each row, in a time that grows only in line with its members.

By Louis's identity (1982) it is the curvature with the hidden values known, less the covariance over the nodes of the
scores. The first has one block for each equation, so a step in every equation at once finds a column of each block.
A parameter's scores need only its own equation's density.
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from bayescausal.inference.kernels.layout import CHUNK, FIRST_ACTIVE, START, STOP
from bayescausal.inference.target import Target
from bayescausal.specs.spec import Spec

_SCORES = 20_000_000  # held at once


def _owners(spec: Spec) -> np.ndarray:
    """For each parameter, the place among the equations and causes of the one density that it enters."""
    owners = np.empty(len(spec.prior_mean), int)
    for m, equation in enumerate(spec.equations):
        for block in Spec(1.0, "", (equation,)).blocks:
            owners[spec.places[block.name]] = m
    for k, cause in enumerate(spec.causes, len(spec.equations)):
        for block in (*(term.block for term in cause.terms), *cause.shapes):
            owners[spec.places[block.name]] = k
        owners[spec.places[cause.loadings.name]] = [target for target, _ in cause.targets]
        for block in cause.curves:
            owners[spec.places[block.name]] = cause.bent
    return owners


def information(target: Target, point: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Minus the second derivatives of the log posterior, by differences over these steps."""
    owners, missing = _owners(target.spec), np.zeros((len(point),) * 2)
    count = max(1, _SCORES // (CHUNK * len(point) * len(target.layout.nodes)))
    joints = np.zeros((len(target.layout.nodes), len(target.rows)), np.float32)
    for at in range(0, len(target.layout.chunks), count):
        layout = target.layout._replace(chunks=target.layout.chunks[at : at + count], joints=joints)
        missing += _missing(replace(target, layout=layout), point, steps, owners)
    turns = np.tril(owners[:, None] == owners, -1).sum(1)
    moves = (turns == np.arange(turns.max() + 1)[:, None]) * steps
    ahead, behind = np.split(target.with_gradient(point + np.vstack([moves, -moves]))[1], 2)
    complete = ((behind - ahead) / 2 + moves @ missing)[turns] / steps[:, None] * (owners[:, None] == owners)
    return (complete + complete.T) / 2 - missing


def _missing(target: Target, point: np.ndarray, steps: np.ndarray, owners: np.ndarray) -> np.ndarray:
    layout = target.layout
    rows = slice(layout.chunks[0, START], layout.chunks[-1, STOP])

    def joints(own: Target, at: np.ndarray) -> np.ndarray:
        own(at[None])
        return layout.joints[:, rows].copy()

    shares = softmax(joints(target, point), 0)
    scores = np.empty((len(point), *shares.shape), np.float32)
    for owner in np.unique(owners):
        chunks = layout.chunks.copy()
        chunks[:, FIRST_ACTIVE:] *= np.arange(len(layout.values)) == owner
        alone = replace(target, layout=layout._replace(chunks=chunks))
        for j in np.flatnonzero(owners == owner):
            move = steps * (np.arange(len(point)) == j)
            scores[j] = (joints(alone, point + move) - joints(alone, point - move)) / (2 * steps[j])
    scores -= (scores * shares).sum(1, keepdims=True)
    flat = (scores * np.sqrt(shares * layout.weight[rows])).reshape(len(point), -1)
    return np.nan_to_num(flat @ flat.T)
