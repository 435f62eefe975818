"""Several Markov chains over the graphs of a catalogue.

Annealed runs first find local best graphs. Wherever two of them differ, the difference becomes a jump, so that the
chains weigh separate modes against each other instead of staying in the one they started in.
"""

from concurrent.futures import Executor
from itertools import combinations

import numpy as np

from bayescausal.graphs.walks import reachable
from bayescausal.search.catalogue import Catalogue, Summed, graph_weights
from bayescausal.search.sums.blocks import BLOCK, WIDEST, Menu, Work
from bayescausal.search.sums.gibbs import Jumps, count_broken, walk

CHAINS = 4
AGREEMENT = 0.1  # the most that a chain's probability of an edge may differ from the mean of all chains
_GOALS = (0.05, 0.07, AGREEMENT, AGREEMENT, AGREEMENT)  # for the first run and each doubling
_MOST_JUMPS = 400
_STEPS_PER_CALL = 20_000  # a fraction of a second, so that Ctrl-C is heard
_SWEEPS = 25  # steps of a short run, for each variable
_COLD = 0.05
_FAR_BELOW = 8.0  # nats

Side = tuple[tuple[int, int], ...]  # variables and their units


class Chains:
    """They keep their best graphs and their jumps while the catalogue grows and its weights change."""

    def __init__(
        self, catalogue: Catalogue, start: np.ndarray, paths: np.ndarray, rng: np.random.Generator, threads: Executor
    ) -> None:
        self.catalogue, self.paths, self.rng, self.threads = catalogue, paths, rng, threads
        self.modes = start[None]  # best first
        self.obeys_paths = False  # whether they do
        self._start = start
        self._jumps: dict[tuple[Side, Side], None] = {}

    def suggest(self, graphs: np.ndarray) -> None:
        self.modes = np.vstack([self.modes, graphs])

    def best(self, weights: np.ndarray) -> np.ndarray:
        """Rank the known graphs anew."""
        layout = self.catalogue.layout()
        graphs = np.unique(np.vstack([self.modes, self._start]), axis=0)
        totals = graph_weights(graphs, weights, layout)
        graphs = graphs[np.argsort(-totals, kind="stable")[: (totals > -np.inf).sum()]]
        work = Work.of(self.catalogue.variables)
        broken = np.array([count_broken(layout, graph, self.paths, work) for graph in graphs])
        self.obeys_paths = broken.min() == 0
        self.modes = graphs[broken == broken.min()][: 2 * CHAINS]
        return self.modes[0]

    def explore(self, weights: np.ndarray, anneal: bool) -> Summed:
        """A short run. Without annealing, it only improves on the best graphs that are known."""
        self._prepare(weights)
        steps = _SWEEPS * max(10, self.catalogue.variables)
        if anneal:
            self._anneal(steps)
        self._improve(steps // 3)
        return self._summary(*self._run(self._starts(), np.ones(steps), 32))

    def converge(self, weights: np.ndarray, draws: int) -> Summed:
        """Double the run until the chains agree."""
        self._prepare(weights)
        steps = 2000 + 100 * self.catalogue.variables
        for goal in _GOALS:
            self._anneal(steps // 4)
            self._improve(steps // 8)
            graphs = self._run(self._starts(), np.ones(steps // 5), 1)[0][:, -1]
            summed = self._summary(*self._run(graphs, np.ones(steps), draws // CHAINS))
            if summed.disagreement <= goal:
                break
            self.suggest(summed.draws[:: draws // CHAINS])
            steps *= 2
        return summed

    def _prepare(self, weights: np.ndarray) -> None:
        layout, variables = self.catalogue.layout(), self.catalogue.variables
        usable = np.flatnonzero(weights > -np.inf)
        units = usable[np.lexsort((-weights[usable], layout.team[usable]))]
        unit_start = np.searchsorted(layout.team[units], np.arange(layout.team.max() + 2))
        teams = np.flatnonzero(np.diff(unit_start))
        best = units[unit_start[teams]]
        leaders = layout.member[layout.row_start[best]]
        order = np.argsort(leaders, kind="stable")
        # Relative to each variable's best lone unit, the bounds that prune a block are tight.
        relative = weights - np.add.reduceat(weights[best[:variables]][layout.member], layout.row_start[:-1])
        team_start = np.searchsorted(leaders[order], np.arange(variables + 1))
        self._layout, self._menu = layout, Menu(relative, unit_start, units, team_start, teams[order])
        # A wider unit is entered and left by jumps alone.
        self._teams = [team for unit in best[variables:] if len(team := self.catalogue.units[unit].members) <= WIDEST]
        self._related = self.catalogue.edge_sums(1.0 * (weights > -np.inf))
        self.best(weights)

    def _anneal(self, steps: int) -> None:
        known = self._starts()
        gain = np.ptp(graph_weights(np.array([known[0], self._start]), self._menu.weight, self._layout))
        # From where a typical variable's parents hardly matter; each chain starts cooler than the last.
        hottest = np.geomspace(2 + gain / self.catalogue.variables / 4, 2, CHAINS)
        cooling = np.hstack([np.geomspace(hottest, 1, steps).T, np.full((CHAINS, steps // 4), _COLD)])
        self.suggest(self._run(known, cooling, 1, jumping=False)[0][:, -1])
        self.best(self._menu.weight)

    def _improve(self, steps: int) -> None:
        for first, second in combinations(self.modes, 2):
            self._learn_jumps(first, second)
        self.suggest(self._run(self._starts(), np.full(steps, _COLD), 1)[0][:, -1])
        self.best(self._menu.weight)

    def _starts(self) -> np.ndarray:
        """Only a jump enters a unit that is wider than a block, so no chain sets out far below a graph that has one."""
        modes = self.modes
        if np.bincount(modes[0]).max() > BLOCK:
            weights = graph_weights(modes, self._menu.weight, self._layout)
            modes = modes[weights > weights.max() - _FAR_BELOW]
        return modes[np.arange(CHAINS) % len(modes)]

    def _learn_jumps(self, first: np.ndarray, second: np.ndarray) -> None:
        """One jump for each connected set of variables on which two graphs differ."""
        differing = set(np.flatnonzero(first != second).tolist())
        touching: dict[int, set[int]] = {v: set() for v in differing}
        for v in differing:
            for unit in (self.catalogue.units[graph[v]] for graph in (first, second)):
                for other in differing.intersection(unit.members + sum(unit.parents, ())):
                    touching[v].add(other)
                    touching[other].add(v)
        while differing:
            part = sorted(reachable([min(differing)], touching.__getitem__))
            differing.difference_update(part)
            if len(part) > 2:
                one, other_side = sorted(tuple(zip(part, g[part].tolist(), strict=True)) for g in (first, second))
                self._jumps.pop((one, other_side), None)
                self._jumps[one, other_side] = None

    def _packed_jumps(self, jumping: bool) -> Jumps:
        latest = list(self._jumps)[-_MOST_JUMPS:] if jumping else []
        one, other = (np.array([pair for jump in latest for pair in jump[k]], np.int64).reshape(-1, 2) for k in (0, 1))
        start = np.cumsum([0, *(len(side) for side, _ in latest)])
        return Jumps(start, one[:, 0].copy(), np.array([one[:, 1], other[:, 1]]))

    def _blocks(self) -> np.ndarray:
        """Connected sets, mostly along the edges of the best graphs. The list is fixed while a chain runs."""
        variables = self.catalogue.variables
        related = self._related + self._related.T + 1e-3
        edges = self.catalogue.edge_sums(np.bincount(self.modes.ravel(), minlength=len(self.catalogue)))
        near = (edges + edges.T > 0) + 0.7 * related / related.sum(1, keepdims=True)
        inside = np.tile(np.eye(variables, dtype=bool), (max(8, 300 // variables), 1))
        if self._teams:
            teams = np.zeros((len(self._teams), variables), bool)
            for row, members in zip(teams, self._teams, strict=True):
                row[list(members)] = True
            inside = np.vstack([inside, np.repeat(teams, max(2, len(inside) // len(teams)), 0)])
        sizes = np.minimum(self.rng.choice([2, 3, BLOCK], len(inside), p=[0.2, 0.4, 0.4]), variables)
        for _ in range(BLOCK - 1):
            short = np.flatnonzero(inside.sum(1) < sizes)
            pull = np.cumsum(inside[short] @ near * ~inside[short], 1)
            inside[short, (pull < self.rng.random((len(short), 1)) * pull[:, -1:]).sum(1)] = True
        rows, members = np.nonzero(inside)
        blocks = np.full((len(inside), WIDEST), -1)
        blocks[rows, np.arange(len(rows)) - np.searchsorted(rows, rows)] = members
        return blocks

    def _run(self, starts: np.ndarray, heats: np.ndarray, draws: int, jumping: bool = True) -> tuple[np.ndarray, ...]:
        """By chain: the draws, each unit's summed conditional probability, and how often each team was on offer."""
        layout, menu, blocks, jumps = self._layout, self._menu, self._blocks(), self._packed_jumps(jumping)
        graphs, rngs = starts.copy(), self.rng.spawn(CHAINS)
        heats = np.broadcast_to(heats, (CHAINS, heats.shape[-1]))
        drawn = np.empty((CHAINS, draws, graphs.shape[1]), np.int64)
        chances, offered = np.zeros((CHAINS, len(menu.weight))), np.zeros((CHAINS, len(menu.unit_start)))

        def advance(chain: int, heat: np.ndarray, out: np.ndarray) -> None:
            work = Work.of(graphs.shape[1], len(menu.unit))
            tallies = chances[chain], offered[chain]
            walk(layout, menu, blocks, jumps, self.paths, heat.copy(), graphs[chain], out, *tallies, work, rngs[chain])

        calls = 1 + heats.shape[1] // _STEPS_PER_CALL
        for call, heat in enumerate(np.array_split(heats, calls, 1)):
            out = drawn[:, call * draws // calls : (call + 1) * draws // calls]
            list(self.threads.map(advance, range(CHAINS), heat, out))
        return drawn, chances, offered

    def _summary(self, drawn: np.ndarray, chances: np.ndarray, offered: np.ndarray) -> Summed:
        sizes = np.diff(self._layout.row_start)
        shares = (
            np.array([np.bincount(chain.ravel(), minlength=len(sizes)) for chain in drawn]) / sizes / drawn.shape[1]
        )
        edges = np.array([self.catalogue.edge_sums(share) for share in shares])
        probabilities = shares.mean(0)
        appeal = chances.sum(0) / np.maximum(1, offered.sum(0))[self._layout.team]
        draws = drawn.reshape(-1, drawn.shape[2])
        return Summed(probabilities, np.maximum(appeal, probabilities), draws, np.abs(edges - edges.mean(0)).max())
