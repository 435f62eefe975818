"""Grow the catalogue's parent sets, and guess the evidence of those that the engine has not scored."""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.search.catalogue import Catalogue, reach
from bayescausal.search.screen.estimates import Screen, padded

_FIRST_SETS = 12_000  # screened at the start, over all variables
_SLACK = 7.0  # how far in log posterior a set may fall below a neighbouring one and still be kept
_MOST_ADDITIONS = 24  # to one set

Parents = tuple[int, ...]


class ParentSets:
    def __init__(self, catalogue: Catalogue, screen: Screen) -> None:
        self.catalogue, self.screen, self.prior = catalogue, screen, catalogue.prior
        self._options = [
            np.array([c for c in np.flatnonzero(column > -np.inf) if c not in required], np.int64)
            for column, required in zip(self.prior.log_odds.T, self.prior.required_parents, strict=True)
        ]
        self._gains: list[dict[Parents, np.ndarray]] = [{} for _ in self._options]  # of the sets in the catalogue
        self._units: list[list[int]] = [[] for _ in self._options]
        self._membership = [np.zeros((0, len(self.prior.log_odds)), np.float32) for _ in self._options]
        self._toggled = cache(self._toggled_gains)
        self._widened: set[tuple[int, float]] = set()
        self.possible = sum(2 ** len(options) for options in self._options)
        self.is_exhaustive = 2 ** max(map(len, self._options)) <= _FIRST_SETS / len(self._options)

    def keep(self, v: int, parents: Parents, gains: np.ndarray | None = None) -> int:
        index = self.catalogue.add(Unit.single(v, parents))
        if parents not in self._gains[v]:
            self._gains[v][parents] = self.screen.gains(v, padded([parents]))[0] if gains is None else gains
            self._units[v].append(index)
        return index

    def add(self, unit: Unit) -> int:
        return self.catalogue.add(unit) if len(unit.members) > 1 else self.keep(unit.members[0], unit.parents[0])

    def everything(self) -> list[int]:
        return [
            self.keep(v, tuple(sorted(self.prior.required_parents[v].union(chosen))))
            for v, options in enumerate(self._options)
            for size in range(len(options) + 1)
            for chosen in combinations(options.tolist(), size)
        ]

    def start(self, power: float, gains_of: Callable[[int, np.ndarray], np.ndarray] | None = None) -> None:
        """Screen all sets up to the size that time allows, and keep those whose every member is of some use.

        No order is assumed, and a parent is judged given the others, so paths that cancel lose nothing.
        `gains_of` judges a variable's sets in place of the screen.
        """
        for v, options in enumerate(self._options):
            required = np.array(sorted(self.prior.required_parents[v]), np.int64)
            best, screened = np.empty(0), 0
            for size in range(len(options) + 1):
                screened += comb(len(options), size)
                if size > 1 and screened > _FIRST_SETS / len(self._options):
                    break
                chosen, smaller = _subsets(len(options), size)
                sets = np.sort(np.hstack([options[chosen], np.tile(required, (len(chosen), 1))]), 1)
                gains = self.screen.gains(v, sets)
                weight = power * (gains_of(v, sets) if gains_of else gains[:, 0]) + self.prior.log_odds[sets, v].sum(1)
                best = np.maximum(weight, best[smaller].max(1, initial=-np.inf))
                for i in np.flatnonzero(weight >= best - _SLACK):
                    self.keep(v, tuple(sets[i].tolist()), gains[i])
            for pair in self.screen.features.products[v]:
                if set(pair).issubset(options):
                    self.keep(v, tuple(sorted({*pair, *required.tolist()})))

    def _toggled_gains(self, v: int, parents: Parents) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each option added or dropped: the gains, and the changes in log evidence and in log prior."""
        options = self._options[v]
        sets = np.full((len(options) + 1, len(parents) + 1), -1)
        sets[:, :-1], sets[:-1, -1] = parents, options
        dropped = sets[:, :-1] == sets[:, -1:]
        inside = dropped.any(1)
        sets[:, :-1][dropped], sets[inside, -1] = -1, -1
        gains = self.screen.gains(v, sets)
        return gains[:-1], gains[:-1, 0] - gains[-1, 0], self.prior.log_odds[options, v] * (1 - 2 * inside[:-1])

    def best_additions(self, v: int, parents: Parents, barred: np.ndarray) -> list[int]:
        """The few most useful further parents, other than the `barred` variables."""
        _, evidence, prior = self._toggled(v, parents)
        ranked = self._options[v][np.argsort(-evidence - prior, kind="stable")].tolist()
        return [c for c in ranked if c not in parents and not (c < len(barred) and barred[c])][:3]

    def widen(self, index: int, power: float) -> None:
        """Keep the sets that differ from a likely unit's by one parent, and are not much worse."""
        if (index, power) in self._widened:
            return
        self._widened.add((index, power))
        unit = self.catalogue.units[index]
        for v, parents in zip(unit.members, unit.parents, strict=True):
            gains, evidence, prior = self._toggled(v, parents)
            change = power * evidence + prior
            for i in np.argsort(-change, kind="stable")[: _MOST_ADDITIONS + len(parents)]:
                if change[i] > -_SLACK:
                    self.keep(v, _toggle(parents, int(self._options[v][i])), gains[i])

    def rearrange(self, graph: np.ndarray, power: float) -> None:
        """Keep the best sets that each variable would have if an edge of this graph were cut or reversed."""
        parents = self.catalogue.parents(graph)
        below = reach(self.catalogue.edges(graph))
        above = np.ones((len(parents), len(self.prior.log_odds)), bool)
        above[:, : len(parents)] = ~below
        for v, own in enumerate(parents):
            self._climb(v, own, above[v], power)
            for u in own:
                if u < len(parents) and not self.prior.required[u, v]:
                    rest, pool = _toggle(own, u), above[v].copy()
                    pool[u] = False
                    self._climb(v, rest, pool, power)
                    pool = above[u].copy()
                    pool[list(rest)] = True
                    self._climb(v, rest + parents[u], pool, power)
                    pool[v] = True
                    self._climb(u, (*parents[u], *rest, v), pool, power)

    def _climb(self, v: int, start: Parents, pool: np.ndarray, power: float) -> None:
        """Add parents from the pool, or drop any, while that helps, and keep the result."""
        options = self._options[v]
        parents = tuple(sorted({c for c in start if self.prior.log_odds[c, v] > -np.inf}))
        barred, gains = np.where(pool[options], 0, -np.inf), None
        for _ in options:
            toggled, evidence, prior = self._toggled(v, parents)
            change = power * evidence + prior + barred
            if change[best := change.argmax()] <= 1e-3:
                break
            parents, gains = _toggle(parents, int(options[best])), toggled[best]
        self.keep(v, parents, gains)

    def guesses(self, evidence: np.ndarray, hopeful: bool) -> np.ndarray:
        """Fill in the NaNs of single variables, from the screen and the nearest scored subset or superset.

        A hopeful guess adds a margin that grows with that distance, and with the errors that the screen has made.
        """
        guessed, found = evidence.copy(), []
        for v, units in enumerate(map(np.array, self._units)):
            gains = np.array(list(self._gains[v].values()))
            scored = np.flatnonzero(np.isfinite(evidence[units]))
            change, distance = self._differences(v, gains, scored)
            nearest = distance.argmin(1)
            guess = evidence[units[scored[nearest]]] + change[np.arange(len(units)), nearest]
            spread = (1 + distance.min(1)) ** 0.7
            errors = ((evidence[units] - guess) / spread)[scored]
            found.append((units, guess, spread, np.abs(errors[np.isfinite(spread[scored])])))
        typical = np.concatenate([[0.5] * 4, *(errors for *_, errors in found)]).mean()
        for units, guess, spread, errors in found:
            unscored = np.isnan(evidence[units])
            margin = 2.0 * hopeful * (errors.sum() + 6 * typical) / (len(errors) + 6)
            guessed[units[unscored]] = guess[unscored] + margin * spread[unscored]
        return guessed

    def _differences(self, v: int, gains: np.ndarray, scored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(sets, scored sets): the change in gain, and a distance that is infinite unless one holds the other."""
        new = list(self._gains[v])[len(self._membership[v]) :]
        rows = np.zeros((len(new), len(self.prior.log_odds)), np.float32)
        rows[np.repeat(np.arange(len(new)), list(map(len, new))), [c for each in new for c in each]] = 1
        membership = self._membership[v] = np.vstack([self._membership[v], rows])
        sizes = membership.sum(1)
        added = sizes[:, None] - sizes[scored]
        nested = (membership @ membership[scored].T == np.minimum(sizes[:, None], sizes[scored])) & (added != 0)
        total, moments = (gains[:, k, None] - gains[scored, k] for k in (0, 1))
        noise = self.screen.shape_noise(v)
        shape = total - moments - np.clip(total - moments, -noise, noise)
        return moments + shape, np.where(nested, np.abs(moments) + np.abs(shape) + np.abs(added), np.inf)


def _toggle(parents: Parents, column: int) -> Parents:
    return tuple(sorted({*parents} ^ {column}))


@cache
def _subsets(count: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """All subsets of a size, and the places of their own subsets among those one smaller."""
    chosen = list(combinations(range(count), size))
    if not size:
        return padded(chosen), padded(chosen)
    place = {subset: i for i, subset in enumerate(combinations(range(count), size - 1))}
    return np.array(chosen), np.array([[place[less] for less in combinations(each, size - 1)] for each in chosen])
