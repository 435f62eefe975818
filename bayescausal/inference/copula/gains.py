"""What a unit's links gain, in log evidence, under the model with no direction.

A variable's gain is C(it and its parents) - C(its parents), for one function C of a set of columns, so equivalent
graphs gain alike. C is a Gaussian copula's, plus what freer dependence adds along the set's strongest tree of pairs.
The columns' shapes are plugged in as their ranks within each group.
"""

from copy import copy
from functools import cache, cached_property, lru_cache
from graphlib import TopologicalSorter
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag

from bayescausal.graphs.units import Cause, Unit
from bayescausal.inference.copula import attenuation
from bayescausal.inference.copula.gaussian import district_log_determinant
from bayescausal.inference.copula.pairs import Binned, binned, normal_scores, pair_gains
from bayescausal.priors import defaults
from bayescausal.specs.assembly import confounded_pairs_of, edges_of
from bayescausal.specs.rows import Rows
from bayescausal.specs.second_moments import fit_paths

_MOST_FREE = 3  # children, up to which one cause has as many loadings as they have covariances
_RIDGE = 1e-6  # on correlations, so that a column that others determine gains much, but not without bound

Pair = tuple[int, int]


class Copula:
    def __init__(self, rows: Rows) -> None:
        self._rows, self._disturbed = rows, rows.was_set | rows.was_shifted
        self._is_disturbed = self._disturbed.any(0)
        self._scores = [_scores(rows, j) for j in range(len(rows.names))]
        self._on = lru_cache(2 * len(rows.names))(self._undisturbed)

    def _undisturbed(self, members: tuple[int, ...]) -> "_Sample":
        return _Sample(self._rows, self._scores, self._rows.weight * ~self._disturbed[:, members].any(1))

    def _sample(self, unit: Unit) -> "_Sample":
        return self._on(tuple(j for j in unit.members if self._is_disturbed[j]))

    def gain(self, unit: Unit) -> float:
        """Over each member standing alone."""
        sample = self._sample(unit)
        if sample.count < 2:
            return 0.0
        return sample.gain(unit)

    def behind(self, stated: bool) -> "Copula":
        """That of the values behind coarse records and, if `stated`, behind the columns that have a reliability."""
        reliabilities = self._on(()).reliabilities(self._rows, stated)
        if reliabilities.min() == 1:
            return self
        # A reliability is a share of the variance, which ranks do not keep. So those columns and theirs are as given.
        rows, is_noisy = (
            self._rows,
            np.array([stated and bool(scale.column.reliability) for scale in self._rows.scales]),
        )
        is_near = is_noisy | (self.neighbourliness[is_noisy] > 0).any(0)
        scores = [
            scale.standard.of(values) if near and scale.column.kind == "continuous" else own
            for scale, values, own, near in zip(rows.scales, rows.values.T, self._scores, is_near, strict=True)
        ]
        corrected = copy(self)
        corrected._on = lru_cache(2 * len(scores))(
            lambda members: self._on(members).behind(rows, scores, reliabilities)
        )
        return corrected

    @property
    def precision_shares(self) -> np.ndarray:
        """For each column, a factor on what a row is worth as evidence of its links."""
        return self._on(()).shares

    @cached_property
    def neighbourliness(self) -> np.ndarray:
        """[column, column]: roughly what a link would gain, the lesser of alone and given all other columns."""
        return self._on(()).neighbourliness()

    def cost(self, unit: Unit) -> float:
        """The part of the gain that pays for the links' coefficients."""
        return self._sample(unit).cost(unit)

    def link_strengths(self, unit: Unit) -> dict[Pair, float]:
        """What each link gains, given the others into the same variable."""
        sample = self._sample(unit)
        return {
            (other, member): sample.local(member, linked) - sample.local(member, tuple(j for j in linked if j != other))
            for member, linked in _neighbours(unit).items()
            for other in (linked if sample.count >= 2 else ())
        }


def copula_of(rows: Rows) -> Copula:
    return rows.remember("copula", lambda: Copula(rows))


def copula_behind(rows: Rows, stated: bool) -> Copula:
    return rows.remember(("copula behind", stated), lambda: copula_of(rows).behind(stated))


def _has_paths(unit: Unit) -> bool:
    """Whether its hidden variables constrain the covariances among their children, which are otherwise free."""
    return unit.is_layered or any(len(children) > _MOST_FREE for children in unit.hidden)


def _scores(rows: Rows, column: int) -> np.ndarray:
    values = rows.values[:, column]
    if rows.scales[column].column.kind == "categorical":
        return np.unique(values, return_inverse=True)[1]
    scores = np.empty(len(rows), np.float32)
    for inside in (rows.groups == group for group in np.unique(rows.groups)):
        codes = np.unique(values[inside], return_inverse=True)[1]
        scores[inside] = normal_scores(np.bincount(codes, rows.weight[inside]))[codes]
    return scores


def _without_loops(unit: Unit) -> tuple[dict[int, tuple[int, ...]], set[Pair]]:
    """Parents and spouses. In a loop, each member depends on all the others and on all that acts on any of them."""
    if not unit.is_loop:
        return dict(zip(unit.members, unit.all_parents, strict=True)), confounded_pairs_of(unit)
    outside = tuple(sorted(set().union(*unit.parents) - {*unit.members}))
    return dict.fromkeys(unit.members, outside), set(combinations(unit.members, 2))


def _neighbours(unit: Unit) -> dict[int, tuple[int, ...]]:
    """Each link once, at its later end. A ring of links would count more dependence than any graph holds."""
    parents, spouses = _without_loops(unit)
    order = list(TopologicalSorter(parents).static_order())
    return {
        member: tuple({*own, *(j for j in order[: order.index(member)] if (min(j, member), max(j, member)) in spouses)})
        for member, own in parents.items()
    }


class _Sample:
    """The copula on the rows that have weight."""

    def __init__(self, rows: Rows, scores: list[np.ndarray], weight: np.ndarray) -> None:
        self._scores, self._weight, self.count = scores, weight, float(weight.sum())
        self._is_ordered = [scale.column.kind != "categorical" for scale in rows.scales]
        self._has_groups = bool(rows.table.group_labels)
        widths = [
            1 if ordered else max(1, int(own.max())) for ordered, own in zip(self._is_ordered, scores, strict=True)
        ]
        self._places = [list(range(end - width, end)) for end, width in zip(np.cumsum(widths), widths, strict=True)]
        self._correlation = self._correlations(rows) if self.count else np.eye(sum(widths))
        self._binned, self._pair, self._joint = cache(self._bin), cache(self._pair_of), cache(self._joint_of)
        self._cost, self._columns, self.shares = cache(self._cost_of), rows.table.columns, np.ones(len(scores))

    def reliabilities(self, rows: Rows, stated: bool) -> np.ndarray:
        """By place in the correlations."""
        found, coarse = np.ones(len(self._correlation)), {}
        for column, scores, (place, *_) in zip(self._columns, self._scores, self._places, strict=True):
            found[place] = (stated and column.reliability) or 1
            if column.kind == "ordinal" and self.count > len(found):
                coarse[place] = float(np.average(scores**2, weights=rows.weight))
        return attenuation.sparsest(self._correlation, found, coarse, self.count)

    def behind(self, rows: Rows, scores: list[np.ndarray], reliabilities: np.ndarray) -> "_Sample":
        """What pairs gain beyond the Gaussian copula is still that of the records."""
        corrected = copy(self)
        corrected._scores = scores
        recorded = corrected._correlations(rows) if self.count else self._correlation
        corrected._correlation = attenuation.behind(recorded, reliabilities)
        corrected._joint = cache(corrected._joint_of)
        shares = attenuation.precision_shares(recorded, corrected._correlation)
        corrected.shares = np.minimum.reduceat(shares, [places[0] for places in self._places])
        return corrected

    def gain(self, unit: Unit) -> float:
        if len(unit.members) == 1 and not unit.is_layered:
            return self.local(unit.members[0], unit.parents[0])
        excess = sum(self._step(*each)[1] for each in _neighbours(unit).items())
        determinant = self._of_paths(unit) if _has_paths(unit) else self._of_district(unit)
        return excess - self.count / 2 * determinant - self.cost(unit)

    def _of_paths(self, unit: Unit) -> float:
        """With each column whitened, so that a column's levels have uncorrelated errors."""
        blocks = (self._correlation[np.ix_(places, places)] for places in self._places)
        whitening = block_diag(*(np.linalg.inv(np.linalg.cholesky(block)) for block in blocks))
        covariance, places = whitening @ self._correlation @ whitening.T, self._places.__getitem__
        fit = fit_paths(unit, covariance, self._columns, places, self.count)
        return fit.discrepancy - sum(len(places(j)) for j in unit.members)

    def _correlations(self, rows: Rows) -> np.ndarray:
        size, groups = self._places[-1][-1] + 1, np.arange(rows.groups.max() + 1)
        products, sums = np.zeros((size, size)), np.zeros((len(groups), size))
        for part in rows.stretches():
            features = np.column_stack(
                [
                    own[part] if ordered else own[part, None] == np.arange(1, len(places) + 1)
                    for own, ordered, places in zip(self._scores, self._is_ordered, self._places, strict=True)
                ]
            )
            weighted = features * self._weight[part, None]
            products += weighted.T @ features
            sums += (rows.groups[part] == groups[:, None]) @ weighted
        products -= sums.T / np.maximum(np.bincount(rows.groups, self._weight), 1e-9) @ sums
        spread = np.sqrt(np.maximum(products.diagonal(), 1e-6))
        correlation = products / np.outer(spread, spread)
        np.fill_diagonal(correlation, 1 + _RIDGE)
        return correlation

    def _log_determinant(self, columns: tuple[int, ...]) -> float:
        places = [place for j in columns for place in self._places[j]]
        return float(np.linalg.slogdet(self._correlation[places][:, places])[1])

    def _cost_of(self, first: int, second: int) -> float:
        """Occam's factor for a link's coefficients."""
        count = len(self._places[first]) * len(self._places[second])
        return count * np.log1p(self.count * defaults.COPULA_CORRELATION**2 / np.sqrt(count)) / 2

    def cost(self, unit: Unit) -> float:
        if not _has_paths(unit):
            return sum(self._cost(*link) for link in (*edges_of(unit), *confounded_pairs_of(unit)))
        # A hidden variable's links cost what those of its first child would, and two children have one covariance.
        links = edges_of(unit)
        for cause in unit.named or [Cause("", children) for children in unit.hidden]:
            first = (*cause.children, *unit.members)[0]
            ends = [*cause.children, *cause.parents, *[first] * len(cause.below)]
            links += [(first, end) for end in ends[len(ends) == 2 :]]
        return sum(self._cost(*link) for link in links)

    def _bin(self, column: int) -> Binned:
        return binned(self._scores[column], self._weight + 1e-9, self._is_ordered[column])

    def _pair_of(self, first: int, second: int) -> tuple[float, float]:
        """The pair's gain, and how much of that is beyond the Gaussian copula's."""
        determinants = [self._log_determinant(each) for each in ((first,), (second,), (first, second))]
        gaussian = self.count / 2 * (determinants[0] + determinants[1] - determinants[2]) - self._cost(first, second)
        if self._has_groups and not (self._is_ordered[first] and self._is_ordered[second]):
            return gaussian, 0.0  # levels have no ranks within a group, so their table would show the groups
        bins = self._binned(first), self._binned(second)
        straight, flexible = pair_gains(*bins, self._weight)
        lost = 0.0 if all(each.is_whole for each in bins) else max(0.0, gaussian - straight)  # to binning
        total = float(np.logaddexp(straight, flexible) - np.log(2) + lost)
        return total, total - gaussian

    def _joint_of(self, columns: tuple[int, ...]) -> tuple[float, float]:
        """The log determinant, and the excess along the strongest tree."""
        pairs = sorted(((*self._pair(*pair), *pair) for pair in combinations(columns, 2)), reverse=True)
        tree, excess = {j: j for j in columns}, 0.0
        for _, beyond, first, second in pairs:
            if (old := tree[first]) != (new := tree[second]):
                tree, excess = {j: new if label == old else label for j, label in tree.items()}, excess + beyond
        return self._log_determinant(columns), excess

    def _step(self, member: int, parents: tuple[int, ...]) -> np.ndarray:
        both, given = self._joint(tuple(sorted((member, *parents)))), self._joint(tuple(sorted(parents)))
        return np.subtract(both, given) - self._joint((member,))

    def neighbourliness(self) -> np.ndarray:
        starts, columns = [places[0] for places in self._places], range(len(self._places))
        precision = np.linalg.inv(
            self._correlation + len(self._correlation) / self.count * np.eye(len(self._correlation))
        )
        partial = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
        squares = np.min(
            [np.add.reduceat(np.add.reduceat(r**2, starts), starts, 1) for r in (partial, self._correlation)], 0
        )
        np.fill_diagonal(squares, 0)
        return self.count / 2 * squares - [[self._cost(i, j) for j in columns] for i in columns]

    def local(self, member: int, parents: tuple[int, ...]) -> float:
        determinant, excess = self._step(member, parents)
        return excess - self.count / 2 * determinant - sum(self._cost(member, parent) for parent in parents)

    def _of_district(self, unit: Unit) -> float:
        parents, spouses = _without_loops(unit)
        places = [place for j in sorted({*parents}.union(*parents.values())) for place in self._places[j]]

        def among(columns: list[int] | tuple[int, ...]) -> list[int]:
            return [places.index(place) for j in columns for place in self._places[j]]

        tied = {j: among([j, *(sum(pair) - j for pair in spouses if j in pair)]) for j in parents}
        regressors = {place: among(own) for j, own in parents.items() for place in among([j])}
        correlated = {place: tied[j] for j in parents for place in among([j])}
        determinant = district_log_determinant(self._correlation[np.ix_(places, places)], regressors, correlated)
        return determinant - sum(self._joint((j,))[0] for j in parents)
