"""Propose distant structures for a few variables, by fitting them with no structure at all and pruning the result.

Any linear graph with two hidden causes is a special case of one model, in which every variable acts on every other and
both causes act on all. Its mode is a mixing of independent sources. Each choice of which two sources are the hidden
ones writes that mode in other slopes (Hoyer et al. 2008), and the true graph is the sparsest way to write it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayescausal.inference.fitting import generator
from bayescausal.inference.models import Models
from bayescausal.inference.modes import laplace
from bayescausal.inference.starts import first_guess
from bayescausal.inference.target import Target
from bayescausal.priors.districts import free_form
from bayescausal.search.catalogue import reach
from bayescausal.search.moves.edits import Patch
from bayescausal.specs.ladder import MIRROR

_ROWS = 1500
_STARTS_IN_ORDER, _STARTS = 3, 5  # and in random orders
_MODES, _WRITINGS = 2, 4
_SAME_MODE = 0.5  # nats
_STEPS = 200
_START_LOADING = 0.4
_TYPICAL_ERROR = 0.15  # of a standardised slope in the free model
_REFIT_AFTER = 1.0  # nats that pruning is predicted to have lost


def neighbourhoods(
    edges: np.ndarray, together: np.ndarray, strengths: np.ndarray, core: Collection[int]
) -> Iterator[tuple[int, ...]]:
    """Ever larger sets round some variables, by the strength of their links.

    Each holds all the paths between its members, and all that is `together` with any of them.
    """
    below, inside = reach(edges), np.isin(range(len(edges)), list(core))
    for _ in edges:
        while ((wider := together[below[inside].any(0) & below[:, inside].any(1)].any(0)) != inside).any():
            inside = wider
        yield tuple(np.flatnonzero(inside).tolist())
        pulls = strengths[inside].sum(0) * ~inside
        if pulls.max() <= 0:
            return
        inside[pulls.argmax()] = True


def relaxed(
    models: Models, members: Sequence[int], outside: Collection[int], link_cost: float, seed: int
) -> dict[Patch, float]:
    """Structures, each with its rough log odds against the best.

    The members are in their likeliest causal order, and none acts on the `outside` causes.
    `link_cost` is in log prior odds.
    """
    model = _FreeModel(models, {member: {*members, *outside} - {member} for member in members})
    found = sorted(
        (model.pruned(theta, link_cost) for theta in model.writings(members, seed)), key=lambda each: each[1]
    )
    return {patch: value - found[-1][1] for patch, value in found if value > -np.inf}


class _FreeModel:
    def __init__(self, models: Models, parents: Mapping[int, Collection[int]]) -> None:
        self.spec = spec = free_form(models.rows, models.settings, parents)
        whole = Target.of(spec, models.rows)
        self.guess = first_guess(whole)
        self.target = replace(whole, layout=whole.layout._replace(feedback=spec.inner_slopes)).thinned(_ROWS)
        self.covariance = self.guess.covariance * whole.row_count / self.target.row_count
        self.size, self.columns = (
            len(spec.members),
            [*spec.members, *sorted({*spec.columns} - {*spec.members}, key=models.rows.names.__getitem__)],
        )
        rows = models.rows
        self._values = np.array([rows.scales[j].standard.of(rows.values[:_ROWS, j]) for j in self.columns])
        # Places in theta. The links are [member, column, then the two causes], with -1 where there may be none.
        self.links = np.full((self.size, len(self.columns) + 2), -1)
        for m, equation in enumerate(spec.equations):
            for parent, term in zip(equation.parents, equation.predictors[0].terms[1:], strict=False):
                self.links[m, self.columns.index(parent)] = spec.places[term.block.name].start
        self.links[:, -2:] = np.array([np.r_[spec.places[cause.loadings.name]] for cause in spec.causes]).T
        self.scales = [spec.places[each.predictors[1].terms[0].block.name].start for each in spec.equations]
        shapes = [*(each.shapes[0] for each in spec.equations), *(cause.shapes for cause in spec.causes)]
        self.shapes = np.array([np.r_[spec.span(blocks)] for blocks in shapes])

    def writings(self, order: Sequence[int], seed: int) -> Iterator[np.ndarray]:
        """The sparsest ways to write the best modes."""
        rng = generator(self.spec, seed, 0)
        orders = [list(map(self.spec.members.index, order))] * _STARTS_IN_ORDER
        orders += [rng.permutation(self.size).tolist() for _ in range(_STARTS)]
        starts = [self._start(each, rng) for each in orders]
        points, covariances = self.target.starting_at(np.array(starts), self.covariance)
        values = self.target.climb(points, covariances, _STEPS)
        best = np.argsort(-values)[: np.isfinite(values).sum()]
        modes = points[best[-np.diff(values[best], prepend=np.inf) > _SAME_MODE][:_MODES]]
        for theta in modes:
            written = np.array(list(self._rewritten(theta)))
            yield from sorted(written[self.target(written) > -np.inf], key=self._density)[
                : _WRITINGS * _MODES // len(modes)
            ]

    def _start(self, order: Sequence[int], rng: np.random.Generator) -> np.ndarray:
        """Least squares in a causal order, with a random part of the errors handed to the hidden causes."""
        theta, residuals = self.guess.theta.copy(), np.empty((self.size, self._values.shape[1]))
        theta[self.links[self.links >= 0]] = 0
        for place, m in enumerate(order):
            earlier = [*order[:place], *range(self.size, len(self.columns))]
            slopes = np.linalg.lstsq(self._values[earlier].T, self._values[m])[0]
            theta[self.links[m, earlier]], residuals[m] = slopes, self._values[m] - slopes @ self._values[earlier]
        spreads = residuals.std(1) + 1e-3
        theta[self.links[:, -2:]] = spreads[:, None] * rng.normal(0, _START_LOADING, (self.size, 2))
        theta[self.scales] = np.log(0.8 * spreads)
        theta[self.shapes] += rng.normal(0, 0.5, self.shapes.shape) * self.spec.prior_sd[self.shapes]
        return theta

    def _density(self, theta: np.ndarray) -> float:
        """A smooth count of the links."""
        return float(np.log1p((theta[self.links[self.links >= 0]] / _TYPICAL_ERROR) ** 2).sum())

    def _rewritten(self, theta: np.ndarray) -> Iterator[np.ndarray]:
        size, links = self.size, np.where(self.links >= 0, theta[self.links], 0)
        total = np.linalg.inv(np.eye(size) - links[:, :size])
        mixing, outside = total @ np.c_[np.diag(np.exp(theta[self.scales])), links[:, -2:]], total @ links[:, size:-2]
        for hidden in map(list, combinations(range(size + 2), 2)):
            own = np.delete(np.arange(size + 2), hidden)
            unmixing = np.linalg.pinv(mixing[:, own])
            source = linear_sum_assignment(-np.log(np.abs(unmixing.T) + 1e-9))[1]
            scales = 1 / (unmixing[source].diagonal() + 1e-9)
            system, written = unmixing[source] * scales[:, None], theta.copy()
            new = np.c_[np.eye(size) - system, system @ outside, system @ mixing[:, hidden]]
            written[self.links[self.links >= 0]], written[self.scales] = new[self.links >= 0], np.log(np.abs(scales))
            is_turned = np.r_[scales < 0, False, False][:, None]
            mirror = np.where(is_turned, MIRROR[: self.shapes.shape[1]], 1)
            written[self.shapes] = theta[self.shapes[[*own[source], *hidden]]] * mirror
            yield written

    def pruned(self, theta: np.ndarray, link_cost: float) -> tuple[Patch, float]:
        """Drop the weakest link, by the Savage-Dickey ratio, until the rest are worth their cost and form no cycle."""
        points, covariances = self.target.starting_at(theta[None], self.covariance)
        self.target.climb(points, covariances, _STEPS)
        root = laplace(self.target, points[0], covariances[0]).root
        theta, covariance, kept, lost = points[0], root @ root.T, self.links >= 0, 0.0
        while kept.any():
            places = self.links[kept]
            variances = np.maximum(covariance.diagonal()[places], 1e-12)
            losses = theta[places] ** 2 / variances / 2
            worths = losses + np.log(variances) / 2 - np.log(self.spec.prior_sd[places]) - link_cost
            if worths.min() > 0:
                on_cycle = np.zeros_like(kept)
                on_cycle[:, : self.size] = reach(kept[:, : self.size]).T
                if not on_cycle[kept].any():
                    break
                worths[~on_cycle[kept]] = np.inf
            weakest = worths.argmin()
            place, lost = places[weakest], lost + losses[weakest]
            gain = covariance[place] / variances[weakest]
            theta, covariance = theta - gain * theta[place], covariance - np.outer(gain, covariance[place])
            kept &= self.links != place
            if lost > _REFIT_AFTER:
                self.target.climb(theta[None], covariance[None], _STEPS)
                lost = 0.0
        value = self.target.climb(theta[None], covariance[None], _STEPS)[0]
        return self._patch(kept), float(value - kept.sum() * (link_cost + np.log(self.target.row_count) / 2))

    def _patch(self, kept: np.ndarray) -> Patch:
        members = self.spec.members
        edges = frozenset((self.columns[j], members[m]) for m, j in np.argwhere(kept[:, :-2]).tolist())
        causes = (frozenset(np.array(members)[children].tolist()) for children in kept[:, -2:].T)
        return Patch(tuple(sorted(members)), edges).replacing((), *causes)
