"""Hidden variables integrated out on nodes that are laid for each row, round what that row says of them.

One rule of standard nodes is moved and stretched to each row's posterior, so the work is the number of nodes times the
number of members. The nodes stay put while the parameters climb. Each row's rule is turned and shifted at random, so
that the rows' errors cancel and no error's shape can gain by sitting on the nodes.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from scipy.special import ndtri

from bayescausal.inference.target import Target
from bayescausal.specs.arrays import NUMPY, pick
from bayescausal.specs.ladder import LABELS

# In one and two dimensions, a lattice and how far it reaches, in the row's standard deviations.
_LATTICES = {1: (np.array([[0.65]]), 4.0), 2: (1.1 * np.array([[1, 0], [0.5, 0.75**0.5]]), 4.3)}
_PAIRS, _WIDENING = 64, 1.15  # in more: opposite quasi-random points, from a Normal that is this much wider
_ROW_ERROR = 0.05  # in a row's log likelihood. It costs the evidence half its square.
_MOST_NODES, _MOST_PAIRED = {1: 60, 2: 120}, 256
_NEWTON_STEPS, _MATCHINGS = 3, 2
_POOLED_SHARE = 0.3  # of a row's covariance, as its own rests on few nodes
_FRESH_RULES = 4


@cache
def _rule(size: int, density: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Nodes, their log weights under a flat measure, and the cell within which all may be shifted."""
    if size in _LATTICES:
        cell, reach = _LATTICES[size]
        cell, steps = cell / density ** (1 / size), 8 * density
        nodes = (np.indices((2 * steps + 1,) * size).reshape(size, -1).T - steps) @ cell
        nodes = nodes[np.linalg.norm(nodes, axis=1) < reach]
        return nodes, np.full(len(nodes), np.linalg.slogdet(cell)[1]), cell
    from scipy.stats import qmc

    half = ndtri(qmc.Sobol(size, seed=0).random(_PAIRS * density * 2 ** (size > 6)))
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    normal = np.vstack([half, -half])
    log_weights = (normal**2).sum(1) / 2 + size * np.log(np.sqrt(2 * np.pi) * _WIDENING) - np.log(len(normal))
    return _WIDENING * normal, log_weights, np.zeros((size, size))


@dataclass(frozen=True, eq=False)
class RowNodes:
    """Each row's nodes are its centre plus its axes times the rule's nodes."""

    bare: Target
    centres: np.ndarray  # (rows, hidden variables)
    axes: np.ndarray  # (rows, hidden variables, hidden variables)
    density: int = 1  # a factor on the number of nodes

    @classmethod
    def around(cls, target: Target, theta: np.ndarray, rng: np.random.Generator) -> "RowNodes":
        """From the prior, by Newton's steps on a curvature that all rows share, and then by matching moments.

        The steps take every mixture for a Gaussian, or they would close in on one hump of a row that has several.
        """
        smooth = theta.copy()
        for block in target.spec.blocks:
            smooth[target.spec.places[block.name]] *= block.labels[:1] != LABELS[:1]
        size, count = len(target.spec.causes), len(target.rows)
        nodes, log_weights, _ = _rule(size, 1)
        first, second = np.triu_indices(size)
        fitting = np.linalg.pinv(np.c_[np.ones(len(nodes)), nodes, nodes[:, first] * nodes[:, second]])
        centres, axes, curvature = np.zeros((count, size)), np.eye(size) / 2, np.zeros((size, size))
        for _ in range(_NEWTON_STEPS):
            fitted = fitting @ (
                cls(target, centres, np.tile(axes, (count, 1, 1))).joints(smooth) - log_weights[:, None]
            )
            curvature[first, second] = -np.median(fitted[1 + size :], 1)
            precisions, turn = np.linalg.eigh(curvature + curvature.T)
            root = turn / np.sqrt(np.maximum(precisions, 0.1))
            centres, axes = centres + np.clip(fitted[1 : 1 + size].T @ root, -15, 15) @ (axes @ root).T, axes @ root
        found = cls(target, centres, np.tile(axes, (count, 1, 1)))
        for _ in range(_MATCHINGS):
            found = found.scattered(rng).matched(theta)
        return found.refined(theta, rng)

    @property
    def _standard(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _rule(self.centres.shape[1], self.density)

    def refined(self, theta: np.ndarray, rng: np.random.Generator) -> "RowNodes":
        """With more nodes, if two scatterings disagree. A sharp edge in an error needs them."""
        if 2 * len(self._standard[0]) > _MOST_NODES.get(self.centres.shape[1], _MOST_PAIRED):
            return self
        first, second = (NUMPY.logsumexp(self.scattered(rng).joints(theta), 0) for _ in range(2))
        if np.mean((first - second) ** 2) / 2 < _ROW_ERROR**2:
            return self
        return replace(self, density=2 * self.density).scattered(rng).matched(theta).refined(theta, rng)

    @cached_property
    def _log_volumes(self) -> np.ndarray:
        """With the sum of the rule's weights, which the kernels divide by."""
        return np.linalg.slogdet(self.axes)[1] + np.logaddexp.reduce(self._standard[1])

    @cached_property
    def target(self) -> Target:
        layout, (nodes, log_weights, _) = self.bare.layout, self._standard
        frames = np.concatenate([self.centres[..., None], self.axes], -1).transpose(1, 2, 0)
        laid = layout._replace(
            nodes=np.c_[nodes, log_weights],
            frames=np.ascontiguousarray(frames, np.float32),
            constant=layout.constant + float(self._log_volumes @ layout.weight),
        )
        return replace(self.bare, layout=laid)

    def joints(self, theta: np.ndarray) -> np.ndarray:
        """(nodes, rows): the terms of each row's likelihood, in logs, for the standardised members."""
        layout = self.target.layout
        joints = np.zeros((len(layout.nodes), len(self.centres)), np.float32)
        replace(self.target, layout=layout._replace(joints=joints)).at(theta)
        return np.nan_to_num(joints, nan=-1e30) + self._log_volumes

    def _shares(self, theta: np.ndarray) -> np.ndarray:
        """(rows, nodes)."""
        joints = self.joints(theta).T
        return np.exp(joints - NUMPY.logsumexp(joints, 1, keepdims=True))

    def scattered(self, rng: np.random.Generator) -> "RowNodes":
        mirror = rng.standard_normal(self.centres.shape)
        mirror /= np.linalg.norm(mirror, axis=1, keepdims=True)
        axes = self.axes - 2 * (self.axes @ mirror[..., None]) * mirror[:, None]
        shifts = rng.uniform(-0.5, 0.5, self.centres.shape) @ self._standard[2]
        return replace(self, centres=self.centres + (axes @ shifts[..., None])[..., 0], axes=axes)

    def matched(self, theta: np.ndarray) -> "RowNodes":
        """Moved to the means and covariances of the rows' posteriors."""
        nodes, shares = self._standard[0], self._shares(theta)
        means = shares @ nodes
        squares = (shares @ (nodes[:, :, None] * nodes[:, None]).reshape(len(nodes), -1)).reshape(self.axes.shape)
        own = self.axes @ (squares - means[..., None] * means[:, None]) @ self.axes.mT
        pooled = own.mean(0) + 1e-3 * (self.axes @ self.axes.mT).mean(0)
        axes = np.linalg.cholesky(own + _POOLED_SHARE * (pooled - own))
        return replace(self, centres=self.centres + (self.axes @ means[..., None])[..., 0], axes=axes)

    def draw(self, theta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(rows, hidden variables): one value from each row's posterior."""
        fresh = self.scattered(rng)
        chosen = self._standard[0][pick(rng, fresh._shares(theta), (len(self.centres),))]
        return fresh.centres + (fresh.axes @ chosen[..., None])[..., 0]

    def shortfall(self, theta: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
        """What several fresh sets of nodes add to the log likelihood on these, and its standard error."""
        own, *fresh = (
            NUMPY.logsumexp(each.joints(theta), 0)
            for each in (self, *(self.scattered(rng) for _ in range(_FRESH_RULES)))
        )
        weight, pooled = self.bare.layout.weight, NUMPY.logsumexp(np.array(fresh), 0) - np.log(_FRESH_RULES)
        variances = np.exp(fresh - pooled).var(0, ddof=1) / _FRESH_RULES
        return float(weight @ (pooled + variances / 2 - own)), float(np.sqrt(weight**2 @ variances))
