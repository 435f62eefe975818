"""A layered drawing: causes above their effects, with few crossings, and edges that go round the nodes.

Each edge holds a slot in every layer that it passes, which is what keeps it clear of the nodes. Between two layers of
nodes lies a layer of edges alone, where the labels go. All lengths are in points, and y grows downwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import isotonic_regression, linprog
from scipy.sparse import coo_array

_NODE_GAP, _EDGE_GAP, _PART_GAP = 16.0, 11.0, 22.0
_LEAST_ROW = 440.0  # the width to which unconnected parts are set side by side
_PORT_GAP = 11.0
_STIFFNESS = 3  # of a long edge's middle against its ends
_ORDERING_SWEEPS, _PLACING_SWEEPS, _SHUFFLES = 8, 80, 10
_SHUFFLED_SLOTS = 5000  # in all, so that a tangle gets fewer fresh starts


@dataclass(frozen=True)
class Layout:
    centres: np.ndarray  # (nodes, 2)
    routes: list[np.ndarray]  # for each edge, points from the border of its source to that of its target
    labels: np.ndarray  # (edges, 2)


def layered(sizes: np.ndarray, edges: Sequence[tuple[int, int]], label_sizes: np.ndarray) -> Layout:
    """`sizes` and `label_sizes` hold widths and heights. Where edges form a cycle, the last of them points upwards."""
    downward = nx.MultiDiGraph()
    downward.add_nodes_from(range(len(sizes)))
    for number, (a, b) in enumerate(edges):
        downward.add_edge(*((b, a) if nx.has_path(downward, b, a) else (a, b)), key=number)
    groups = sorted(map(sorted, nx.weakly_connected_components(downward)), key=len, reverse=True)
    parts = [_Part(nodes, list(downward.edges(nodes, keys=True)), sizes, label_sizes) for nodes in groups]

    layout = Layout(np.zeros((len(sizes), 2)), [np.empty(0)] * len(edges), np.zeros((len(edges), 2)))
    widest = max([_LEAST_ROW, *(part.size[0] for part in parts)])
    corner, bottom = np.zeros(2), 0.0
    for part in parts:
        if corner[0] + part.size[0] > widest:
            corner = np.array([0, bottom + _PART_GAP])
        points = corner + np.column_stack([part.x, part.y])
        layout.centres[part.nodes] = points[: len(part.nodes)]
        for number, chain in part.chains.items():
            route = corner + part.route(chain)
            layout.routes[number] = route if part.nodes[chain[0]] == edges[number][0] else route[::-1]
            layout.labels[number] = points[_labelled(chain)]
        bottom = max(bottom, corner[1] + part.size[1])
        corner = corner + np.array([part.size[0] + _PART_GAP, 0])
    return layout


def side_by_side(sizes: np.ndarray, edges: Sequence[tuple[int, int]]) -> Layout:
    """The usual picture of a pair: the first two nodes level, and their hidden cause, if any, above them."""
    reach = 36.0
    centres = np.array(
        [[-reach - sizes[0, 0] / 2, 0], [reach + sizes[1, 0] / 2, 0], [0, -0.5 * sizes[:, 1].sum() - 16]]
    )
    is_loop = (0, 1) in edges and (1, 0) in edges
    routes = []
    for a, b in edges:
        side = 1 if b == 1 else -1
        if a == 2:
            start = centres[2] + sizes[2] * [0.2 * side, 0.5]
            routes.append(np.linspace(start, [side * (reach + 10), -sizes[b, 1] / 2], 21))
        else:
            along = np.linspace(-1, 1, 21)
            routes.append(side * np.column_stack([reach * along, is_loop * (6 * along**2 - 10)]))
    return Layout(centres[: len(sizes)], routes, np.array([route[10] for route in routes]))


def _labelled(chain: list[int]) -> int:
    """The slot of an edge's label: near the middle, in a layer without nodes."""
    return chain[(len(chain) // 2 - 1) | 1]


def _ranks(count: int, edges: list[tuple[int, int]]) -> np.ndarray:
    """The layers that make the edges shortest in total. The linear programme's optimum is in whole numbers."""
    if not edges:
        return np.zeros(count, int)
    rises = coo_array((np.tile([1, -1], len(edges)), (np.arange(len(edges)).repeat(2), np.ravel(edges))))
    return linprog(1e-4 - rises.sum(0), rises, -np.ones(len(edges))).x.round().astype(int)


class _Part:
    """One connected part. Its slots are its nodes, and then the places where its edges pass a layer."""

    def __init__(
        self, nodes: list[int], edges: list[tuple[int, int, int]], sizes: np.ndarray, label_sizes: np.ndarray
    ) -> None:
        self.nodes, at = nodes, {node: slot for slot, node in enumerate(nodes)}
        levels = list(2 * _ranks(len(nodes), [(at[a], at[b]) for a, b, _ in edges]))
        self.chains: dict[int, list[int]] = {}
        for a, b, number in edges:
            passed = range(levels[at[a]] + 1, levels[at[b]])
            self.chains[number] = [at[a], *range(len(levels), len(levels) + len(passed)), at[b]]
            levels += passed
        self.levels = np.array(levels)
        self.sizes = np.vstack([sizes[nodes], np.zeros((len(levels) - len(nodes), 2))])
        for number, chain in self.chains.items():
            self.sizes[_labelled(chain)] = label_sizes[number]
        self.steps = np.array([step for chain in self.chains.values() for step in pairwise(chain)], int).reshape(-1, 2)
        self.layers = [np.flatnonzero(self.levels == level) for level in range(max(levels) + 1)]
        self.below = [self.steps[self.levels[self.steps[:, 0]] == level] for level in range(max(levels))]
        self.heights = np.array([self.sizes[layer, 1].max() for layer in self.layers])
        self._order()
        self.x, self.y = self._across(), np.zeros(len(levels))
        for level, steps in enumerate(self.below):
            gap = np.clip(0.2 * np.abs(np.diff(self.x[steps])).max(), 15, 42)
            self.y[self.levels > level] += gap + self.heights[level : level + 2].mean()
        self.x -= (self.x - self.sizes[:, 0] / 2).min()
        self.y += self.heights[0] / 2
        self.size = (np.column_stack([self.x, self.y]) + self.sizes / 2).max(0)

    def _order(self) -> None:
        """Sort each layer by the mean place of its neighbours, down and up, and keep the order that crosses least."""
        rng, fewest, best = np.random.default_rng(0), np.inf, np.zeros(len(self.levels))
        down = [(self.layers[level + 1], steps) for level, steps in enumerate(self.below)]
        up = [(self.layers[level], steps[:, ::-1]) for level, steps in enumerate(self.below)][::-1]
        place = np.zeros(len(self.levels))
        for shuffle in range(np.clip(_SHUFFLED_SLOTS // len(place), 1, _SHUFFLES)):
            for layer in self.layers:
                place[rng.permutation(layer) if shuffle else layer] = np.linspace(0, 1, len(layer) + 2)[1:-1]
            for sweep in range(_ORDERING_SWEEPS):
                for layer, steps in up if sweep % 2 else down:
                    count = np.bincount(steps[:, 1], minlength=len(place))[layer]
                    total = np.bincount(steps[:, 1], place[steps[:, 0]], len(place))[layer]
                    wanted = (total + 1e-3 * place[layer]) / (count + 1e-3)
                    place[layer[np.argsort(wanted, kind="stable")]] = np.linspace(0, 1, len(layer) + 2)[1:-1]
                crossings = sum(((place[s][:, None] - place[s]).prod(-1) < 0).sum() for s in self.below)
                if crossings < fewest:
                    fewest, best = crossings, place.copy()
            if not fewest:
                break
        self.layers = [layer[np.argsort(best[layer])] for layer in self.layers]

    def _across(self) -> np.ndarray:
        """Pull each slot towards its neighbours. Doing so in order and without overlap is an isotonic regression."""
        x, packed = np.zeros(len(self.levels)), []
        for layer in self.layers:
            room = self.sizes[layer, 0] + np.where(layer < len(self.nodes), _NODE_GAP, _EDGE_GAP)
            packed.append(room.cumsum() - room / 2 - room.sum() / 2)
            x[layer] = packed[-1]
        slot, neighbour = np.vstack([self.steps, self.steps[:, ::-1]]).T
        pull = np.where(np.minimum(slot, neighbour) < len(self.nodes), 1, _STIFFNESS)
        count = np.bincount(slot, pull, len(x))
        for _ in range(_PLACING_SWEEPS if len(slot) else 0):
            for layer, least in zip(self.layers, packed, strict=True):
                wanted = np.bincount(slot, pull * x[neighbour], len(x))[layer] / count[layer]
                x[layer] = least + isotonic_regression(wanted - least, weights=count[layer]).x
        return x

    def _port(self, node: int, towards: int) -> float:
        """Where on its side of a node an edge attaches: each has its own place, in the order in which they leave."""
        end = int(self.levels[towards] < self.levels[node])
        others = np.sort(self.x[self.steps[self.steps[:, end] == node, 1 - end]])
        reach = max(self.sizes[node, 0] / 2 - 8, 0)
        spaced = np.arange(len(others)) * min(_PORT_GAP, 2 * reach / max(len(others) - 1, 1))
        wanted = isotonic_regression(0.4 * (others - self.x[node]) - spaced).x
        offsets = wanted.clip(-reach, max(reach - spaced[-1], -reach)) + spaced
        return self.x[node] + offsets[np.searchsorted(others, self.x[towards])]

    def _leeway(self, slot: int) -> tuple[float, float]:
        """How far left and right of its slot an edge may stray, leaving room for the edges between it and a node."""
        layer = self.layers[self.levels[slot]]
        places = np.flatnonzero(layer < len(self.nodes))
        offsets, between = self.x[layer[places]] - self.x[slot], np.abs(places - np.argmax(layer == slot)) - 1
        free = np.abs(offsets) - (self.sizes[layer[places], 0] + _NODE_GAP) / 2 - _EDGE_GAP * between
        return -free[offsets < 0].min(initial=np.inf), free[offsets > 0].min(initial=np.inf)

    def route(self, chain: list[int]) -> np.ndarray:
        """Through its slot in each layer of nodes, in a curve that never overshoots between them."""
        knots = {self.y[slot]: self.x[slot] for slot in chain[1:-1:2] if self.sizes[slot, 0]}
        for before, slot, after in zip(chain[::2], chain[2::2], chain[4::2], strict=False):
            for side, neighbour in ((-1, before), (1, after)):
                half = self.heights[self.levels[slot]] / 2
                lean = half * (self.x[neighbour] - self.x[slot]) / abs(self.y[neighbour] - self.y[slot])
                knots[self.y[slot] + side * half] = self.x[slot] + np.clip(lean, *self._leeway(slot))
        for node, towards, side in ((chain[0], chain[1], 1), (chain[-1], chain[-2], -1)):
            heights = self.sizes[node, 1], self.heights[self.levels[node]]
            knots |= dict.fromkeys((self.y[node] + side * height / 2 for height in heights), self._port(node, towards))
        y, x = np.array(sorted(knots.items())).T
        fine = np.interp(np.arange(8 * len(y) - 7) / 8, np.arange(len(y)), y)
        return np.column_stack([PchipInterpolator(y, x)(fine), fine])
