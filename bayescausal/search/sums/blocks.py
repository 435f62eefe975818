"""Redraw the units of a few variables exactly, given the rest of the graph.

A unit bears on acyclicity only through which of those variables its parents descend from. So the units fall into a
few classes, whose acyclic combinations can be listed.
"""

from typing import NamedTuple

import numpy as np

from bayescausal.search.catalogue import Layout
from bayescausal.search.compiling import kernel

BLOCK = 4  # variables that are redrawn freely; a larger block only trades one unit for another of the same members
WIDEST = 8  # variables in a block: each takes one byte of a 64-bit pattern
_COMBINATIONS = 543 * 15  # DAGs on a block, times its partitions
_NEGLIGIBLE = -16.0  # a log probability
_FIRST_BITS = 0x0101010101010101


class Menu(NamedTuple):
    """The usable units, by team and then by falling weight."""

    weight: np.ndarray  # logs, by unit
    unit_start: np.ndarray  # by team
    unit: np.ndarray
    team_start: np.ndarray  # by a team's first member
    team: np.ndarray


class Work(NamedTuple):
    """Work space for one block. Its free variables are numbered by `slot`."""

    later: np.ndarray  # by variable: how many variables directly follow it, and then which
    stack: np.ndarray
    trial: np.ndarray  # a graph
    free: np.ndarray  # by slot
    slot: np.ndarray  # by variable; -1 if not free
    mark: np.ndarray  # by variable: the slots that it descends from, as bits
    start: np.ndarray  # of the classes, by their first slot
    cover: np.ndarray  # by class: its slots, as bits
    pattern: np.ndarray  # by class: for each slot, a byte of the slots that must precede it
    log_weight: np.ndarray  # by class
    total: np.ndarray  # by class: the sum of its units' `relative`
    chance: np.ndarray  # by class
    entry: np.ndarray  # (2, units): a unit and its class
    relative: np.ndarray  # by entry: the weight relative to the best of the class
    combination: np.ndarray  # (combinations, BLOCK + 1): classes, ended by -1
    mass: np.ndarray  # by combination
    path: np.ndarray  # (3, depth): the class, the slots covered and their ancestors
    sums: np.ndarray  # (2, depth): the log weight so far, and by slot a bound on its part

    @classmethod
    def of(cls, variables: int, units: int = 0) -> "Work":
        reals = dict.fromkeys(("log_weight", "total", "chance", "relative"), (units,))
        whole = dict.fromkeys(("trial", "slot", "mark"), (variables,)) | dict.fromkeys(("cover", "pattern"), (units,))
        shapes = (
            whole
            | reals
            | {
                "later": (variables, variables + 1),
                "stack": (variables + 1,),
                "free": (WIDEST,),
                "start": (WIDEST + 1,),
                "entry": (2, units),
                "combination": (_COMBINATIONS, BLOCK + 1),
                "mass": (_COMBINATIONS,),
                "path": (3, WIDEST),
                "sums": (2, WIDEST),
            }
        )
        return cls(**{k: np.empty(v, float if k in (*reals, "mass", "sums") else np.int64) for k, v in shapes.items()})


@kernel
def clear(array: np.ndarray) -> None:
    for i in range(len(array)):
        array[i] = 0


@kernel
def cover_of(layout: Layout, unit: int, slot: np.ndarray) -> int:
    """The unit's slots as bits, or 0 if a member has none."""
    cover = 0
    for row in range(layout.row_start[unit], layout.row_start[unit + 1]):
        if slot[layout.member[row]] < 0:
            return 0
        cover |= 1 << slot[layout.member[row]]
    return cover


@kernel
def mark_descendants(free: np.ndarray, work: Work) -> None:
    later, stack, slot, mark = work.later, work.stack, work.slot, work.mark
    clear(mark)
    for k in range(len(free)):
        mark[free[k]], stack[0], size = 1 << k, free[k], 1
        while size:
            size -= 1
            v = stack[size]
            for i in range(1, later[v, 0] + 1):
                child = later[v, i]
                if slot[child] < 0 and not mark[child] >> k & 1:
                    mark[child] |= 1 << k
                    stack[size] = child
                    size += 1


@kernel
def classify(layout: Layout, menu: Menu, free: np.ndarray, heat: float, offered: np.ndarray, work: Work) -> int:
    """Sort the units that lie within the free variables into classes, and count those units."""
    classes, entries = 0, 0
    for k in range(len(free)):
        work.start[k] = classes
        for t in range(menu.team_start[free[k]], menu.team_start[free[k] + 1]):
            team = menu.team[t]
            cover = cover_of(layout, menu.unit[menu.unit_start[team]], work.slot)
            if not cover or (len(free) > BLOCK and cover != (1 << len(free)) - 1):
                continue
            offered[team] += 1
            first, floor = classes, -np.inf
            for u in range(menu.unit_start[team], menu.unit_start[team + 1]):
                unit = menu.unit[u]
                weight, pattern, cyclic = menu.weight[unit] / heat, 0, 0
                if weight < floor:
                    break
                for row in range(layout.row_start[unit], layout.row_start[unit + 1]):
                    slots, own = 0, work.slot[layout.member[row]]
                    for i in range(layout.earlier_start[row], layout.earlier_start[row + 1]):
                        slots |= work.mark[layout.earlier[i]]
                    pattern |= slots << 8 * own
                    cyclic |= slots & 1 << own
                if cyclic:
                    continue
                c = first
                while c < classes and work.pattern[c] != pattern:
                    c += 1
                if c == classes:
                    work.cover[c], work.pattern[c], work.log_weight[c], work.total[c] = cover, pattern, weight, 0.0
                    classes += 1
                    if not pattern:  # this unit fits wherever any other does
                        floor = weight + _NEGLIGIBLE
                if weight > work.log_weight[c] + _NEGLIGIBLE:
                    work.entry[0, entries], work.entry[1, entries] = unit, c
                    work.relative[entries] = np.exp(weight - work.log_weight[c])
                    work.total[c] += work.relative[entries]
                    entries += 1
    work.start[len(free)] = classes
    return entries


@kernel
def _with_pattern(ancestors: int, pattern: int, slots: int) -> int:
    """Add a class to the bytes of each slot's ancestors; -1 if that closes a cycle."""
    for k in range(slots):
        above = pattern >> 8 * k & 255
        if above:
            for j in range(slots):
                if above >> j & 1:
                    above |= ancestors >> 8 * j & 255
            if above >> k & 1:
                return -1
            ancestors |= (ancestors >> k & _FIRST_BITS | 1 << 8 * k) * above
    return ancestors


@kernel
def combine(slots: int, work: Work) -> int:
    """List the acyclic combinations of classes that cover the slots, with their probabilities, and count them."""
    chosen, covered, ancestors, so_far, bound = work.path[0], work.path[1], work.path[2], work.sums[0], work.sums[1]
    for k in range(slots):
        bound[k] = -np.inf
    for c in range(work.start[slots]):
        work.log_weight[c] += np.log(work.total[c])
        work.chance[c], size = 0.0, 0
        for k in range(slots):
            size += work.cover[c] >> k & 1
        for k in range(slots):
            if work.cover[c] >> k & 1:
                bound[k] = max(bound[k], work.log_weight[c] / size)
    count, depth, best = 0, 0, -np.inf
    chosen[0], covered[0], ancestors[0], so_far[0] = -1, 0, 0, 0.0
    while depth >= 0:
        k = 0
        while covered[depth] >> k & 1:
            k += 1
        c = chosen[depth] = max(chosen[depth] + 1, work.start[k])
        if c == work.start[k + 1]:
            depth -= 1
            continue
        if work.cover[c] & covered[depth]:
            continue
        cover, weight = covered[depth] | work.cover[c], so_far[depth] + work.log_weight[c]
        hope = weight
        for j in range(k + 1, slots):
            if not cover >> j & 1:
                hope += bound[j]
        closed = _with_pattern(ancestors[depth], work.pattern[c], slots) if hope > best + _NEGLIGIBLE else -1
        if closed < 0:
            continue
        if cover == (1 << slots) - 1:
            for j in range(depth + 1):
                work.combination[count, j] = chosen[j]
            work.combination[count, depth + 1], work.mass[count], best = -1, weight, max(best, weight)
            count += 1
        else:
            depth += 1
            chosen[depth], covered[depth], ancestors[depth], so_far[depth] = -1, cover, closed, weight
    total = 0.0
    for i in range(count):
        work.mass[i] = np.exp(work.mass[i] - best)
        total += work.mass[i]
    for i in range(count):
        work.mass[i] /= total
        for j in range(BLOCK):
            if work.combination[i, j] < 0:
                break
            work.chance[work.combination[i, j]] += work.mass[i]
    return count


@kernel
def draw(layout: Layout, count: int, entries: int, work: Work, graph: np.ndarray, rng: np.random.Generator) -> None:
    i, left = 0, rng.random() - work.mass[0]
    while left > 0 and i < count - 1:
        i += 1
        left -= work.mass[i]
    for j in range(BLOCK):
        c = work.combination[i, j]
        if c < 0:
            break
        unit, left = 0, rng.random() * work.total[c]
        for e in range(entries):
            if work.entry[1, e] == c:
                unit = work.entry[0, e]
                left -= work.relative[e]
                if left <= 0:
                    break
        for row in range(layout.row_start[unit], layout.row_start[unit + 1]):
            graph[layout.member[row]] = unit
