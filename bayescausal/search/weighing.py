"""Probabilities of graphs, whether the user listed them or the search found them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from scipy.special import softmax

from bayescausal.data.table import Column
from bayescausal.graphs.constraints import Constraints
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.units import Unit
from bayescausal.inference.own_model import OwnModel
from bayescausal.inference.score import Effort, Score
from bayescausal.inference.scorer import Scorer
from bayescausal.search.discovery import Diagnostics, search
from bayescausal.search.support import Support, telling_evidence
from bayescausal.specs.assembly import graph_of, units_of

_WORTH_SAMPLING = 0.02  # a graph's probability, times the factor by which Laplace's approximation may be off
_NOTABLE = 1e-4  # a unit's probability


@dataclass(frozen=True)
class Tempering:
    """Powers on the evidence. Each is 1 where there is no reason for doubt."""

    # These are the least of any link.
    dependence: float  # rows that repeat or follow one another
    gaps: float  # imputed cells
    misfit: float = 1.0  # in files of format 1, where it acted on all evidence
    # These are by column, and act only on the evidence from shapes.
    fineness: list[float] = field(default_factory=list)
    fit: list[float] = field(default_factory=list)

    @property
    def power(self) -> float:
        return self.dependence * self.gaps * self.misfit

    @property
    def trust(self) -> np.ndarray:
        return np.minimum(self.fineness, self.fit)


Temper = Callable[[Scorer, Sequence[Unit], bool], Tempering]  # from the best graph, and whether the user listed it


@dataclass(frozen=True, eq=False)
class Weighing:
    """Graphs are in order of probability. Whatever concerns units is conditional on there being a graph."""

    columns: tuple[Column, ...]
    seed: int
    units: list[Unit]
    scores: list[Score]
    unit_probabilities: np.ndarray
    graphs: np.ndarray  # (graphs, variables): each variable's unit, by its place in `units`
    names: list[str]
    log_evidences: np.ndarray  # of the graphs, as are the next four
    standard_errors: np.ndarray
    log_supports: np.ndarray  # what each evidence counts for, beside the model with no direction
    probabilities: np.ndarray  # a search's sum to less than one, as it does not list them all
    shares: np.ndarray  # the weights in averages, which sum to one
    tempering: Tempering
    diagnostics: Diagnostics | None = None  # of a search
    own_models: tuple[OwnModel, ...] = ()
    _built: dict[int, Graph] = field(default_factory=dict, init=False, repr=False)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if not column.lag)

    @property
    def notable_units(self) -> list[int]:
        """Those that any query can reach."""
        return np.union1d(self.graphs, np.flatnonzero(self.unit_probabilities > _NOTABLE)).tolist()

    def units_in(self, rank: int = 0) -> list[int]:
        return list(dict.fromkeys(self.graphs[rank].tolist()))

    def graph(self, rank: int = 0) -> Graph:
        if rank not in self._built:
            self._built[rank] = graph_of((self.units[i] for i in self.units_in(rank)), self.columns)
        return self._built[rank]


def _totals(graphs: np.ndarray, units: list[Unit], values: np.ndarray) -> np.ndarray:
    """Sum a value of each unit over each graph, in which a unit appears once for each member."""
    return (values / [len(unit.members) for unit in units])[graphs].sum(1)


def log_evidences(graphs: np.ndarray, units: list[Unit], scores: list[Score]) -> tuple[np.ndarray, np.ndarray]:
    """Each graph's log evidence and its standard error."""
    evidence, error = np.array([(score.log_evidence, score.standard_error) for score in scores]).T
    return _totals(graphs, units, evidence), np.sqrt(_totals(graphs, units, error**2))


def weigh_listed(scorer: Scorer, candidates: Mapping[str, Graph], log_priors: np.ndarray, temper: Temper) -> Weighing:
    places: dict[Unit, int] = {}
    graphs = np.array(
        [
            [places.setdefault(unit, len(places)) for unit in units_of(graph, scorer.table)]
            for graph in candidates.values()
        ]
    )
    units = list(places)
    scorer.models.check_prior_names(units)
    scores = scorer.score(units, Effort.LAPLACE)
    evidence, error = log_evidences(graphs, units, scores)
    tempering = temper(scorer, [units[i] for i in dict.fromkeys(graphs[evidence.argmax()])], True)
    support, sampled = Support(scorer, tempering.trust, Effort.SAMPLED), np.zeros(len(graphs), bool)
    while True:
        own, error = np.array([(score.log_evidence, score.standard_error) for score in scores]).T
        if len(graphs) > 1:
            own = np.array([telling_evidence(scorer.models, *each) for each in zip(units, scores, strict=True)])
        counted = support if len(graphs) > 1 else lambda _, values: values  # one candidate has no rival
        supports, hoped = (_totals(graphs, units, counted(units, values)) for values in (own, own + error))
        evidence, error = log_evidences(graphs, units, scores)
        doubt = np.expm1(np.minimum(error, hoped - supports))
        wanted = (softmax(log_priors + supports) * doubt > _WORTH_SAMPLING) | (supports == supports.max())
        if not (wanted := wanted & ~sampled).any():
            break
        sampled |= wanted
        chosen = np.unique(graphs[wanted])
        for index, score in zip(chosen, scorer.score([units[i] for i in chosen], Effort.SAMPLED), strict=True):
            scores[index] = score
    blank = np.empty(0)
    listed = Weighing(
        scorer.table.columns, scorer.seed, units, scores, blank, graphs, list(candidates), evidence, error, supports,
        blank, blank, tempering,
    )  # fmt: skip
    return ranked(listed, log_priors)


def ranked(listed: Weighing, log_priors: np.ndarray) -> Weighing:
    """With its probabilities. `log_priors` are the graphs', and an own model has their mean.

    An own model is weighed by its evidence against the graphs' own, and the graphs share what it leaves.
    """
    power, graphs = listed.tempering.power, listed.graphs
    log_priors = log_priors - log_priors.max()
    together = np.logaddexp.reduce(log_priors + power * listed.log_evidences)
    others = [np.log(np.exp(log_priors).mean()) + power * model.log_evidence for model in listed.own_models]
    (left, *chances), log_posterior = softmax([together, *others]), log_priors + listed.log_supports
    shares, order = softmax(log_posterior), np.argsort(-log_posterior, kind="stable")
    mass = np.bincount(graphs.ravel(), np.repeat(shares, graphs.shape[1]))
    return replace(
        listed,
        unit_probabilities=mass / [len(unit.members) for unit in listed.units],
        graphs=graphs[order],
        names=[listed.names[i] for i in order],
        log_evidences=listed.log_evidences[order],
        standard_errors=listed.standard_errors[order],
        log_supports=listed.log_supports[order],
        probabilities=left * shares[order],
        shares=shares[order],
        own_models=tuple(m._replace(probability=float(p)) for m, p in zip(listed.own_models, chances, strict=True)),
    )


def weigh_all(scorer: Scorer, constraints: Constraints, confounders: bool, cycles: bool, temper: Temper) -> Weighing:
    temperings, size = [], len(scorer.table.names)
    if scorer.models.settings.priors.parameters:
        others = [tuple(j for j in range(len(scorer.table.columns)) if j != member) for member in range(size)]
        pairs = [Unit(pair, ((), ()), (pair,)) for pair in combinations(range(size), 2) if confounders]
        scorer.models.check_prior_names(
            [*map(Unit.single, range(size), others), *map(Unit.single, range(size)), *pairs]
        )

    def powers(best: tuple[Unit, ...]) -> tuple[float, np.ndarray]:
        temperings.append(temper(scorer, best, False))
        return temperings[-1].power, temperings[-1].trust

    found = search(scorer, constraints, confounders=confounders, cycles=cycles, seed=scorer.seed, temper=powers)
    graphs, counts = np.unique(found.draws, axis=0, return_counts=True)
    evidence, error = log_evidences(graphs, found.units, found.scores)
    supports = _totals(graphs, found.units, found.log_supports)
    log_posterior = _totals(graphs, found.units, found.log_priors) + supports
    # Ratios between drawn graphs are exact. Good and Turing's estimate gives the mass of those never drawn.
    covered = max(1 - (counts == 1).sum() / counts.sum(), 1 / counts.sum())
    order = np.argsort(-log_posterior, kind="stable")
    return Weighing(
        scorer.table.columns,
        scorer.seed,
        found.units,
        found.scores,
        found.unit_probabilities,
        graphs[order],
        [str(rank + 1) for rank in range(len(graphs))],
        evidence[order],
        error[order],
        supports[order],
        covered * softmax(log_posterior)[order],
        counts[order] / counts.sum(),
        temperings[-1],
        found.diagnostics,
    )
