"""One compiled Markov chain over the graphs of a catalogue: blocked Gibbs steps, and jumps between known modes."""

from typing import NamedTuple

import numpy as np

from bayescausal.search.catalogue import Layout
from bayescausal.search.compiling import kernel
from bayescausal.search.sums.blocks import BLOCK, Menu, Work, classify, clear, combine, cover_of, draw, mark_descendants

_TRIES = 20  # to draw a block that obeys the knowledge of paths


class Jumps(NamedTuple):
    start: np.ndarray
    variable: np.ndarray
    sides: np.ndarray  # (2, len(variable)): each variable's unit on either side


@kernel
def _row(layout: Layout, graph: np.ndarray, v: int) -> int:
    row = layout.row_start[graph[v]]
    while layout.member[row] != v:
        row += 1
    return row


@kernel
def _link(layout: Layout, graph: np.ndarray, later: np.ndarray) -> None:
    """List what directly follows each variable; the first column counts them."""
    for v in range(len(graph)):
        later[v, 0] = 0
    for v in range(len(graph)):
        row = _row(layout, graph, v)
        for i in range(layout.earlier_start[row], layout.earlier_start[row + 1]):
            u = layout.earlier[i]
            later[u, 0] += 1
            later[u, later[u, 0]] = v


@kernel
def _is_acyclic(work: Work) -> bool:
    later, stack, waiting = work.later, work.stack, work.mark
    clear(waiting)
    for v in range(len(later)):
        for i in range(1, later[v, 0] + 1):
            waiting[later[v, i]] += 1
    done, size = 0, 0
    for v in range(len(later)):
        stack[size] = v
        size += waiting[v] == 0
    while done < size:
        v = stack[done]
        done += 1
        for i in range(1, later[v, 0] + 1):
            waiting[later[v, i]] -= 1
            stack[size] = later[v, i]
            size += waiting[later[v, i]] == 0
    return done == len(later)


@kernel
def count_broken(layout: Layout, graph: np.ndarray, paths: np.ndarray, work: Work) -> int:
    """How many rows (cause, effect, whether a path is wanted) the graph goes against. Fastest if sorted by effect."""
    broken, seen, stack = 0, work.mark, work.stack
    for k in range(len(paths)):
        size = 0
        if k == 0 or paths[k, 1] != paths[k - 1, 1]:
            clear(seen)
            stack[0], size = paths[k, 1], 1
        while size:
            size -= 1
            row = _row(layout, graph, stack[size])
            for i in range(layout.parent_start[row], layout.parent_start[row + 1]):
                if not seen[layout.parent[i]]:
                    seen[layout.parent[i]], stack[size] = 1, layout.parent[i]
                    size += 1
        broken += seen[paths[k, 0]] != paths[k, 2]
    return broken


@kernel
def _jump(layout: Layout, menu: Menu, jumps: Jumps, j: int, graph: np.ndarray) -> float:
    """Cross to a jump's other side if the graph is on one, and return the log of the ratio of weights."""
    side, change = int(graph[jumps.variable[jumps.start[j]]] == jumps.sides[1, jumps.start[j]]), 0.0
    for i in range(jumps.start[j], jumps.start[j + 1]):
        old, new = jumps.sides[side, i], jumps.sides[1 - side, i]
        if graph[jumps.variable[i]] != old:
            return -np.inf
        graph[jumps.variable[i]] = new
        change += menu.weight[new] / (layout.row_start[new + 1] - layout.row_start[new])
        change -= menu.weight[old] / (layout.row_start[old + 1] - layout.row_start[old])
    return change


@kernel
def _copy(source: np.ndarray, target: np.ndarray) -> bool:
    changed = False
    for v in range(len(source)):
        changed |= target[v] != source[v]
        target[v] = source[v]
    return changed


@kernel
def walk(
    layout: Layout,
    menu: Menu,
    blocks: np.ndarray,
    jumps: Jumps,
    paths: np.ndarray,
    heats: np.ndarray,
    graph: np.ndarray,
    draws: np.ndarray,
    chances: np.ndarray,
    offered: np.ndarray,
    work: Work,
    rng: np.random.Generator,
) -> None:
    """Take one step for each of `heats`, which divide the log weights, and fill `draws` at even spacing.

    `blocks` has rows of rising variables, padded with -1. `chances` sums each unit's conditional probability, and
    `offered` counts by team the steps that could have chosen it. No step adds to the number of broken `paths`.
    """
    variables = len(graph)
    later, free, trial, slot = work.later, work.free, work.trial, work.slot
    _link(layout, graph, later)
    broken, recorded = count_broken(layout, graph, paths, work), 0
    for v in range(variables):
        slot[v] = -1
    for step in range(len(heats)):
        block, size = blocks[int(rng.random() * len(blocks))], 0
        for v in block:
            if v >= 0:
                slot[v] = 0
        for v in block:
            if v >= 0 and cover_of(layout, graph[v], slot):
                free[size] = v
                size += 1
        for v in block:
            slot[v] = -1
        for k in range(size):
            slot[free[k]] = k
        if size and (block[BLOCK] < 0 or (size > BLOCK and cover_of(layout, graph[free[0]], slot) == (1 << size) - 1)):
            mark_descendants(free[:size], work)
            entries = classify(layout, menu, free[:size], heats[step], offered, work)
            count = combine(size, work)
            for e in range(entries):
                c = work.entry[1, e]
                chances[work.entry[0, e]] += work.chance[c] * work.relative[e] / work.total[c]
            _copy(graph, trial)
            for _ in range(_TRIES):
                draw(layout, count, entries, work, trial, rng)
                now_broken = count_broken(layout, trial, paths, work)
                if now_broken <= broken:
                    broken = now_broken
                    if _copy(trial, graph):
                        _link(layout, graph, later)
                    break
        for k in range(size):
            slot[free[k]] = -1

        if len(jumps.variable):
            _copy(graph, trial)
            change = _jump(layout, menu, jumps, int(rng.random() * (len(jumps.start) - 1)), trial)
            # Heat-bath odds: always crossing between equal sides would make a periodic chain.
            if rng.random() * (1 + np.exp(-change / heats[step])) < 1:
                _link(layout, trial, later)
                now_broken = count_broken(layout, trial, paths, work)
                if now_broken <= broken and _is_acyclic(work):
                    broken = now_broken
                    _copy(trial, graph)
                _link(layout, graph, later)

        while recorded < (step + 1) * len(draws) // len(heats):
            _copy(graph, draws[recorded])
            recorded += 1
