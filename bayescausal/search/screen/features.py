"""The columns as features for the screen: straight lines, and what other mechanisms and groups add to them."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayescausal.priors.node import cosines_of, curve_terms
from bayescausal.search.screen.regressions import Basis, Design
from bayescausal.specs.rows import Rows
from bayescausal.specs.scales import evenly
from bayescausal.specs.terms import Inputs

_CURVE_WIDTHS = np.array([0.5, 0.35, 0.2, 0.1, 0.06])  # prior standard deviations, as are the next two
_SLOPE_WIDTH, _PRODUCT_WIDTH = 0.8, 0.3
_TYPICAL_VARIANCE = 0.5  # of an error
_MOST_LEVELS = 12  # of a column or of the groups; rarer ones are pooled
_MOST_CELLS = 100_000_000
_SAMPLE = 20_000
_PRODUCT_SAMPLE = 2000


class Parts(NamedTuple):
    """One column's features, by position."""

    line: list[int]
    bends: list[int]
    spread: list[int]
    ranks: list[int]  # normal scores, as another target


class Features:
    def __init__(self, rows: Rows, order: list[int], curved: bool) -> None:
        """`order` lists the table's columns as the search numbers them."""
        once = np.sort(np.unique(rows.source, return_index=True)[1])
        if np.ptp(weights := rows.table.row_weights):
            once = once[evenly(weights[rows.source[once]], len(once))]
        shuffled = once[np.random.default_rng(0).permutation(len(once))]
        kept = shuffled[: _MOST_CELLS // len(order) // (8 if curved else 1)]
        self._worth = rows.total / len(kept)
        variables = order[: len(rows.table.names)]
        self._groups = rows.groups[kept]
        self._was_set, self._was_shifted = rows.was_set[kept][:, variables], rows.was_shifted[kept][:, variables]
        self.disturbed = (self._was_set | self._was_shifted).any(0)
        self._features: list[np.ndarray] = []
        self._widths: list[float] = []
        self.parts = [self._parts_of(rows, column, kept, curved) for column in order]
        self.products = self._products(len(variables)) if curved else [{} for _ in variables]

    def _add(self, block: np.ndarray, widths: np.ndarray | float) -> list[int]:
        self._features += list(np.ascontiguousarray(block.T, np.float32))
        self._widths += np.broadcast_to(widths, block.shape[1]).tolist()
        return list(range(len(self._widths) - block.shape[1], len(self._widths)))

    def _parts_of(self, rows: Rows, column: int, kept: np.ndarray, curved: bool) -> Parts:
        scale, values = rows.scales[column], rows.values[kept, column]
        straight = _common_levels(values) if scale.column.kind == "categorical" else scale.linear(values)
        line = self._add(straight, _SLOPE_WIDTH)
        bends, spread, ranks = [], line if curved else [], []
        if curved and scale.bends:
            cosines = cosines_of(rows, column)(
                Inputs({column: values}, None, {}, {}), min(curve_terms(scale), len(_CURVE_WIDTHS))
            )
            bends = self._add(cosines / np.sqrt(2), _CURVE_WIDTHS[: cosines.shape[1]])
            spread = bends[:2]
            _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
            ranks = self._add(ndtri((np.cumsum(counts) - counts / 2) / len(values))[level, None], _SLOPE_WIDTH)
        if rows.table.group_labels:
            bends = bends + self._add(straight[:, :1] * _common_levels(self._groups), _PRODUCT_WIDTH)
        return Parts(line, bends, spread, ranks)

    def _products(self, variables: int) -> list[dict[tuple[int, int], int]]:
        """For each variable, the few pairs of columns whose product it clearly follows, as in XOR."""
        owner, lines = np.array([(c, f) for c, parts in enumerate(self.parts) for f in parts.line[:2]]).T
        sample = np.array([self._features[f][:_PRODUCT_SAMPLE] for f in lines]).clip(-3, 3)
        sample -= sample.mean(1, keepdims=True)
        squares, least = sample**2, 4 + 4 * np.log(len(lines))
        found: list[dict[tuple[int, int], int]] = [{} for _ in range(variables)]
        for v, target in zip(owner[owner < variables], sample, strict=False):
            statistic = ((sample * target) @ sample.T) ** 2 / ((squares * target**2) @ squares.T + 1e-9)
            statistic *= (owner[:, None] < owner) & (owner != v) & (owner[:, None] != v)
            for _ in range(2):
                a, b = np.unravel_index(statistic.argmax(), statistic.shape)
                if statistic[a, b] > least:
                    product = self._features[lines[a]] * self._features[lines[b]]
                    found[v].setdefault((int(owner[a]), int(owner[b])), *self._add(product[:, None], _PRODUCT_WIDTH))
                statistic[a, b] = 0
        return found

    def basis(self, flexible: bool, products: dict[tuple[int, int], int], spread: bool) -> Basis:
        means = [[(f, c) for f in parts.line + flexible * parts.bends] for c, parts in enumerate(self.parts)]
        for (first, second), feature in products.items():
            means[first].append((feature, second))
        spreads = [spread * parts.spread for parts in self.parts]
        mean, partner = np.array([pair for pairs in means for pair in pairs]).T.copy()
        mean_start, spread_start = (np.cumsum([0, *map(len, lists)]) for lists in (means, spreads))
        return Basis(mean_start, mean, partner, spread_start, np.array([f for each in spreads for f in each], np.int64))

    def design(self, members: tuple[int, ...]) -> Design:
        """Over the rows in which none of these variables was set, if there are any."""
        usable = ~self._was_set[:, members].any(1)
        rows = np.flatnonzero(usable if usable.any() else ~usable)
        cells = np.unique(2 * self._groups[rows] + self._was_shifted[rows][:, members].any(1), return_inverse=True)[1]
        means = np.array([np.bincount(cells, feature[rows]) for feature in self._features]) / np.bincount(cells)

        def centred(part: np.ndarray) -> np.ndarray:
            return np.array([feature[rows[part]] for feature in self._features]) - means[:, cells[part]]

        gram = np.zeros((len(means), len(means)))
        for part in np.array_split(np.arange(len(rows)), 1 + len(rows) // _SAMPLE):
            block = centred(part)
            gram += block @ block.T
        designs = 1 + 2 * int(self.disturbed.sum())
        sampled = np.argsort(cells[: min(_SAMPLE, max(500, _MOST_CELLS // len(means) // designs))], kind="stable")
        sample = np.ascontiguousarray(centred(sampled), np.float32)
        cell_start = np.searchsorted(cells[sampled], np.arange(cells.max() + 2))
        ridge = _TYPICAL_VARIANCE / np.array(self._widths) ** 2
        return Design(self._worth * gram, self._worth * len(rows), sample, cell_start, ridge)


def _common_levels(codes: np.ndarray) -> np.ndarray:
    """Centred indicators of the commonest levels."""
    levels, counts = np.unique(codes, return_counts=True)
    indicators = codes[:, None] == levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    return indicators - indicators.mean(0)
