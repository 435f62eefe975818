"""The exact sum over all DAGs of a catalogue of single variables, by dynamic programming over subsets.

Write A_v(U) for the weight of v's parent sets inside U, and R(U) for the weight of all ways to give parents to the
variables outside U. Some of those have all their parents in U, so inclusion and exclusion over that set T gives
R(U) = sum_T -(-1)^|T| R(U + T) prod_{v in T} A_v(U) (Tian and He 2009). It counts each DAG once, however many orders
it has. No term exceeds the sum, so little is lost to cancellation. Draws go layer by layer from the roots
(Talvitie, Vuoksenmaa and Koivisto 2019).
"""

import numpy as np

from bayescausal.search.catalogue import Layout, Summed
from bayescausal.search.compiling import kernel

_NEGLIGIBLE = -30.0  # a log probability


def sum_exactly(layout: Layout, weights: np.ndarray, draws: int, rng: np.random.Generator) -> Summed:
    """`weights` are logs, and minus infinity for every unit of several variables."""
    usable = np.flatnonzero(weights > -np.inf)
    rows = layout.row_start[usable]
    order = np.lexsort((-weights[usable], layout.member[rows]))
    usable, rows = usable[order], rows[order]
    member, weight = layout.member[rows], weights[usable]
    running = np.append(0, np.cumsum(1 << layout.parent))
    parents = running[layout.parent_start[rows + 1]] - running[layout.parent_start[rows]]
    variables = member[-1] + 1
    first = np.searchsorted(member, np.arange(variables + 1))
    weight = weight - weight[first[member]]

    within = np.full((1 << variables, variables), -np.inf)
    np.logaddexp.at(within, (parents, member), weight)
    _sum_over_subsets(within)
    rest = _completions(within)
    share = _shares(within, rest)
    probabilities = np.zeros(len(weights))
    probabilities[usable] = np.clip(share[parents, member] * np.exp(weight - within[parents, member]), 0, 1)

    graphs = np.empty((draws, variables), np.int64)
    placed, before = np.zeros(draws, np.int64), np.full(draws, -1)
    while len(unfinished := np.flatnonzero(placed < len(rest) - 1)):
        queue = unfinished[np.lexsort((before[unfinished], placed[unfinished]))]
        uniforms = rng.random((draws, variables + 1))
        _draw_layer(within, rest, first, parents, weight, queue, uniforms, placed, before, graphs)
    return Summed(probabilities, probabilities, usable[graphs])


@kernel
def _sum_over_subsets(within: np.ndarray) -> None:
    subsets, variables = within.shape
    for bit in range(variables):
        for subset in range(subsets):
            if subset >> bit & 1:
                for v in range(variables):
                    if not subset >> v & 1:
                        a, b = within[subset, v], within[subset ^ 1 << bit, v]
                        gap = -abs(a - b)
                        within[subset, v] = max(a, b) + (np.log1p(np.exp(gap)) if gap > _NEGLIGIBLE else 0.0)


@kernel
def _terms(
    within: np.ndarray, rest: np.ndarray, placed: int, roots: np.ndarray, grown: np.ndarray, terms: np.ndarray
) -> tuple[int, float]:
    """List the variables that could come next, and for each subset of them the weight of the graphs where they can.

    Returns how many variables there are, and the log of the scale of `terms`.
    """
    scale, count = -np.inf, 0
    for v in range(len(roots)):
        if not placed >> v & 1:
            scale = max(scale, within[placed, v] + rest[placed | 1 << v])
    grown[0], terms[0] = placed, -scale
    for v in range(len(roots)):
        if not placed >> v & 1 and within[placed, v] + rest[placed | 1 << v] > scale + _NEGLIGIBLE:
            size = 1 << count
            for i in range(size):
                grown[size + i], terms[size + i] = grown[i] | 1 << v, terms[i] + within[placed, v]
            roots[count] = v
            count += 1
    terms[0] = 0.0
    for i in range(1, 1 << count):
        term = terms[i] + rest[grown[i]]
        terms[i] = np.exp(term) if term > _NEGLIGIBLE else 0.0
    return count, scale


@kernel
def _signs(subsets: int) -> np.ndarray:
    signs = np.empty(subsets)
    signs[0] = -1.0
    for i in range(1, subsets):
        signs[i] = -signs[i & i - 1]
    return signs


@kernel
def _completions(within: np.ndarray) -> np.ndarray:
    """log R(U), for every U."""
    subsets, variables = within.shape
    roots, grown, terms = np.empty(variables, np.int64), np.empty(subsets, np.int64), np.empty(subsets)
    rest, signs = np.zeros(subsets), _signs(subsets)
    for placed in range(subsets - 2, -1, -1):
        count, scale = _terms(within, rest, placed, roots, grown, terms)
        total = 0.0
        for i in range(1 << count):
            total += signs[i] * terms[i]
        rest[placed] = scale + np.log(total)
    return rest


@kernel
def _shares(within: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """A_v(U) times the derivative of the log of the whole sum by the weight of v's parent set U."""
    subsets, variables = within.shape
    roots, grown, terms = np.empty(variables, np.int64), np.empty(subsets, np.int64), np.empty(subsets)
    share, signs = np.zeros((subsets, variables)), _signs(subsets)
    ancestral = np.zeros(subsets)  # the probability that a set holds all its members' parents
    ancestral[0] = 1.0
    for placed in range(subsets - 1):
        if ancestral[placed] < 1e-13:
            continue
        count, scale = _terms(within, rest, placed, roots, grown, terms)
        factor = ancestral[placed] * np.exp(scale - rest[placed])
        for i in range(1, 1 << count):
            terms[i] *= factor * signs[i]
            ancestral[grown[i]] += terms[i]
        for k in range(count - 1, -1, -1):
            for i in range(1 << k):
                share[placed, roots[k]] += terms[i + (1 << k)]
                terms[i] += terms[i + (1 << k)]
    for bit in range(variables):
        for subset in range(subsets):
            if subset >> bit & 1:
                smaller = subset ^ 1 << bit
                for v in range(variables):
                    if share[subset, v] != 0.0:
                        share[smaller, v] += share[subset, v] * np.exp(within[smaller, v] - within[subset, v])
    return share


@kernel
def _draw_layer(
    within: np.ndarray,
    rest: np.ndarray,
    first: np.ndarray,
    parents: np.ndarray,
    weight: np.ndarray,
    queue: np.ndarray,
    uniforms: np.ndarray,
    placed: np.ndarray,
    before: np.ndarray,
    graphs: np.ndarray,
) -> None:
    """Add a layer to each draw in the queue: the variables whose last parent is in the layer just placed."""
    subsets, variables = within.shape
    roots, grown, terms = np.empty(variables, np.int64), np.empty(subsets, np.int64), np.empty(subsets)
    cumulative, fresh = np.empty(subsets), np.empty(variables)
    now, earlier, count = -1, -1, 0
    for draw in queue:
        if placed[draw] != now:
            now, earlier = placed[draw], -2
            count, _ = _terms(within, rest, now, roots, grown, terms)
            for k in range(count):  # from "at least these come next" to "exactly these"
                for i in range(1 << count):
                    if not i >> k & 1:
                        terms[i] -= terms[i | 1 << k]
        if before[draw] != earlier:
            earlier = before[draw]
            cumulative[0] = 1.0
            for k in range(count):
                v = roots[k]
                fresh[v] = 1.0 if earlier < 0 else -np.expm1(min(0.0, within[earlier, v] - within[now, v]))
                for i in range(1 << k):
                    cumulative[i + (1 << k)] = cumulative[i] * fresh[v]
            cumulative[0] = 0.0
            for i in range(1, 1 << count):
                cumulative[i] = cumulative[i - 1] + cumulative[i] * max(0.0, terms[i])
        layer, goal = 1, uniforms[draw, variables] * cumulative[(1 << count) - 1]
        while cumulative[layer] < goal:
            layer += 1
        for k in range(count):
            if layer >> k & 1:
                v = roots[k]
                left = uniforms[draw, v] * fresh[v]
                for unit in range(first[v], first[v + 1]):
                    if parents[unit] & ~now == 0 and (earlier < 0 or parents[unit] & ~earlier != 0):
                        graphs[draw, v] = unit
                        left -= np.exp(weight[unit] - within[now, v])
                        if left <= 0:
                            break
        placed[draw], before[draw] = grown[layer], now
