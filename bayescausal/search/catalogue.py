"""The units from which graphs are assembled. A graph is an array of each variable's unit."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.search.prior import GraphPrior


class Layout(NamedTuple):
    """The catalogue as flat arrays. A unit has one row for each member; `x_start[i]:x_start[i + 1]` slices `x`."""

    row_start: np.ndarray  # by unit
    member: np.ndarray  # by row
    parent_start: np.ndarray  # by row
    parent: np.ndarray  # same-time parents
    earlier_start: np.ndarray  # by row
    earlier: np.ndarray  # what must precede the member: its parents, or in a loop all of the loop's causes
    team: np.ndarray  # by unit: units with the same members share a number, and variable v alone has number v


class Catalogue:
    def __init__(self, prior: GraphPrior) -> None:
        self.prior, self.variables = prior, prior.variables
        self.units: list[Unit] = []
        self.log_priors: list[float] = []
        self.index: dict[Unit, int] = {}
        self._teams: dict[tuple[int, ...], int] = {(v,): v for v in range(self.variables)}
        self._layout = Layout(*(np.zeros(int(name.endswith("start")), np.int64) for name in Layout._fields))

    def __len__(self) -> int:
        return len(self.units)

    def add(self, unit: Unit) -> int:
        if unit not in self.index:
            self.index[unit] = len(self.units)
            self.units.append(unit)
            self.log_priors.append(self.prior.log_weight(unit))
        return self.index[unit]

    def units_of(self, graph: np.ndarray) -> tuple[Unit, ...]:
        return tuple(self.units[i] for i in dict.fromkeys(graph.tolist()))

    def layout(self) -> Layout:
        old = self._layout
        new = Layout(*([] for _ in Layout._fields))._asdict()  # type: ignore[arg-type]
        for unit in self.units[len(old.team) :]:
            new["team"].append(self._teams.setdefault(unit.members, len(self._teams)))
            new["member"] += unit.members
            new["row_start"].append(len(old.member) + len(new["member"]))
            for parents in unit.parents:
                same_time = [parent for parent in parents if parent < self.variables]
                new["parent"] += same_time
                new["parent_start"].append(len(old.parent) + len(new["parent"]))
                new["earlier"] += [c for c in causes_of(unit) if c < self.variables] if unit.is_loop else same_time
                new["earlier_start"].append(len(old.earlier) + len(new["earlier"]))
        self._layout = Layout(*(np.append(a, np.array(b, np.int64)) for a, b in zip(old, new.values(), strict=True)))
        return self._layout

    def edge_sums(self, values: np.ndarray) -> np.ndarray:
        """[cause, effect]: the sum of `values` over the units that hold each same-time edge."""
        layout, size = self.layout(), self.variables
        row = np.repeat(np.arange(len(layout.member)), np.diff(layout.parent_start))
        by_row = np.repeat(values, np.diff(layout.row_start))
        return np.bincount(layout.parent * size + layout.member[row], by_row[row], size**2).reshape(size, size)

    def parents(self, graph: np.ndarray) -> list[tuple[int, ...]]:
        return [self.units[i].parents[self.units[i].members.index(v)] for v, i in enumerate(graph.tolist())]

    def edges(self, graph: np.ndarray) -> np.ndarray:
        """[cause, effect], for same-time edges."""
        edges = np.zeros((self.variables, self.variables), bool)
        pairs = [(u, v) for v, parents in enumerate(self.parents(graph)) for u in parents if u < self.variables]
        edges[tuple(np.array(pairs, np.int64).reshape(-1, 2).T)] = True
        return edges


class Summed(NamedTuple):
    """A posterior over the graphs of a catalogue."""

    probabilities: np.ndarray  # by unit
    appeal: np.ndarray  # the same, but estimated in a way that also resolves units too rare to be drawn
    draws: np.ndarray  # (draws, variables)
    disagreement: float = 0.0  # between chains, on any edge


def causes_of(unit: Unit) -> list[int]:
    """The parents of any member, other than members."""
    return sorted(set().union(*unit.parents).difference(unit.members))


def is_acyclic(units: Iterable[Unit]) -> bool:
    """Whether there is no cycle but those within the units that are loops."""
    earlier = {
        member: causes_of(unit) if unit.is_loop else parents
        for unit in units
        for member, parents in zip(unit.members, unit.parents, strict=True)
    }
    try:
        TopologicalSorter(earlier).prepare()
    except CycleError:
        return False
    return True


def graph_weights(graphs: np.ndarray, weights: np.ndarray, layout: Layout) -> np.ndarray:
    """The log weight of each graph, from those of the units."""
    return (weights / np.diff(layout.row_start))[graphs].sum(-1)


def reach(edges: np.ndarray) -> np.ndarray:
    """[a, b]: b is a, or descends from it."""
    reached = edges | np.eye(len(edges), dtype=bool)
    for _ in range(len(edges).bit_length()):
        paths = reached.astype(np.float32)
        reached = paths @ paths > 0
    return reached


def renumbered(unit: Unit, position: list[int]) -> Unit:
    def moved(columns: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted([position[column] for column in columns]))

    rows = sorted(zip([position[member] for member in unit.members], map(moved, unit.parents), strict=True))
    return Unit(moved(unit.members), tuple(parents for _, parents in rows), tuple(sorted(map(moved, unit.hidden))))
