"""Probabilities of graphs, whether the user listed them or the search found them."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayescausal.checks.tempering import Caution, caution_for
from bayescausal.graphs.constraints import Constraints
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.units import Unit
from bayescausal.inference.score import Effort, Score
from bayescausal.inference.scorer import Scorer
from bayescausal.priors.forms import check_prior_names
from bayescausal.search.discovery import Diagnostics, search
from bayescausal.specs.assembly import units_of

_WORTH_SAMPLING = 0.02  # a graph's probability, times the factor by which Laplace's approximation may be off


class OwnModel(NamedTuple):
    """A candidate that the user wrote in PyMC. It has no graph."""

    name: str
    log_evidence: float
    standard_error: float
    probability: float = 0.0


@dataclass(frozen=True, eq=False)
class Weighing:
    """Graphs are in order of probability. Whatever concerns units is conditional on there being a graph."""

    units: list[Unit]
    scores: list[Score]
    unit_probabilities: np.ndarray
    graphs: np.ndarray  # (graphs, variables): each variable's unit, by its place in `units`
    names: list[str]
    probabilities: np.ndarray  # of the graphs; a search's sum to less than one, as it does not list them all
    shares: np.ndarray  # the graphs' weights in averages, which sum to one
    caution: Caution
    diagnostics: Diagnostics | None = None  # of a search
    own_models: tuple[OwnModel, ...] = ()


def _totals(graphs: np.ndarray, units: list[Unit], values: np.ndarray) -> np.ndarray:
    """Sum a value of each unit over each graph, in which a unit appears once for each member."""
    return (values / [len(unit.members) for unit in units])[graphs].sum(1)


def log_evidences(graphs: np.ndarray, units: list[Unit], scores: list[Score]) -> tuple[np.ndarray, np.ndarray]:
    """Each graph's log evidence and its standard error."""
    evidence, error = np.array([(score.log_evidence, score.standard_error) for score in scores]).T
    return _totals(graphs, units, evidence), np.sqrt(_totals(graphs, units, error**2))


def weigh_listed(
    scorer: Scorer, candidates: Mapping[str, Graph], log_priors: np.ndarray, own_models: tuple[OwnModel, ...] = ()
) -> Weighing:
    """`log_priors` has one for each graph; an own model's is their mean."""
    places: dict[Unit, int] = {}
    graphs = np.array(
        [
            [places.setdefault(unit, len(places)) for unit in units_of(graph, scorer.table)]
            for graph in candidates.values()
        ]
    )
    units = list(places)
    check_prior_names(scorer.rows, units)
    scores = scorer.score(units, Effort.LAPLACE)
    evidence, error = log_evidences(graphs, units, scores)
    caution = caution_for(scorer, [units[i] for i in dict.fromkeys(graphs[evidence.argmax()])], listed=True)
    sampled = np.zeros(len(graphs), bool)
    while True:
        hopeful = softmax(log_priors + caution.power * evidence) * np.expm1(1.5 * caution.power * error)
        wanted = ((hopeful > _WORTH_SAMPLING) | (evidence == evidence.max())) & ~sampled
        if not wanted.any():
            break
        sampled |= wanted
        chosen = np.unique(graphs[wanted])
        for index, score in zip(chosen, scorer.score([units[i] for i in chosen], Effort.SAMPLED), strict=True):
            scores[index] = score
        evidence, error = log_evidences(graphs, units, scores)
    log_posterior = log_priors + caution.power * evidence
    others = [np.log(np.exp(log_priors).mean()) + caution.power * model.log_evidence for model in own_models]
    probabilities, shares = softmax([*log_posterior, *others]), softmax(log_posterior)
    order, names = np.argsort(-log_posterior, kind="stable"), list(candidates)
    mass = np.bincount(graphs.ravel(), np.repeat(shares, graphs.shape[1])) / [len(unit.members) for unit in units]
    return Weighing(
        units,
        scores,
        mass,
        graphs[order],
        [names[i] for i in order],
        probabilities[order],
        shares[order],
        caution,
        own_models=tuple(
            model._replace(probability=float(p))
            for model, p in zip(own_models, probabilities[len(graphs) :], strict=True)
        ),
    )


def weigh_all(scorer: Scorer, constraints: Constraints, confounders: bool, cycles: bool) -> Weighing:
    cautions, size = [], len(scorer.table.names)
    if scorer.settings.priors.parameters:
        others = [tuple(j for j in range(len(scorer.table.columns)) if j != member) for member in range(size)]
        pairs = [Unit(pair, ((), ()), (pair,)) for pair in combinations(range(size), 2) if confounders]
        check_prior_names(scorer.rows, [*map(Unit.single, range(size), others), *map(Unit.single, range(size)), *pairs])

    def temper(best: tuple[Unit, ...]) -> float:
        cautions.append(caution_for(scorer, best, listed=False))
        return cautions[-1].power

    found = search(scorer, constraints, confounders=confounders, cycles=cycles, seed=scorer.seed, temper=temper)
    graphs, counts = np.unique(found.draws, axis=0, return_counts=True)
    evidence = log_evidences(graphs, found.units, found.scores)[0]
    log_posterior = _totals(graphs, found.units, found.log_priors) + found.power * evidence
    # Ratios between drawn graphs are exact. Good and Turing's estimate gives the mass of those never drawn.
    covered = max(1 - (counts == 1).sum() / counts.sum(), 1 / counts.sum())
    order = np.argsort(-log_posterior, kind="stable")
    return Weighing(
        found.units,
        found.scores,
        found.unit_probabilities,
        graphs[order],
        [str(rank + 1) for rank in range(len(graphs))],
        covered * softmax(log_posterior)[order],
        counts[order] / counts.sum(),
        cautions[-1],
        found.diagnostics,
    )
