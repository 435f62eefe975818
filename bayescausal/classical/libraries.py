"""Adapters for the searches in causal-learn. The library sees positions, never the user's names."""

from typing import Any

import numpy as np

from bayescausal.classical.problem import Problem
from bayescausal.graphs.equivalence.classes import MarkedGraph
from bayescausal.graphs.equivalence.marks import ARROW, CIRCLE, TAIL

_CAUSAL_LEARN_MARKS = {0: "", -1: TAIL, 1: ARROW, 2: CIRCLE}


def pc(problem: Problem) -> MarkedGraph:
    from causallearn.search.ConstraintBased import PC

    found = PC.pc(problem.values, problem.alpha, problem.independence_test, show_progress=False)
    return _from_causal_learn(problem, found.G)


def fci(problem: Problem) -> MarkedGraph:
    from causallearn.search.ConstraintBased import FCI

    found, _ = FCI.fci(problem.values, problem.independence_test, problem.alpha, show_progress=False)
    # The library's rules for selection bias, which no graph here has, also fire on circles that have a chord.
    selected = (found.graph == -1) & np.isin(found.graph.T, (-1, 2))
    found.graph[selected] = 2
    return _from_causal_learn(problem, found)


def ica_lingam(problem: Problem) -> MarkedGraph:
    from causallearn.search.FCMBased.lingam import ICALiNGAM

    return _run_lingam(problem, ICALiNGAM(random_state=problem.seed % 2**32))


def direct_lingam(problem: Problem) -> MarkedGraph:
    from causallearn.search.FCMBased.lingam import DirectLiNGAM

    return _run_lingam(problem, DirectLiNGAM())


def parce_lingam(problem: Problem) -> MarkedGraph:
    from causallearn.search.FCMBased.lingam import BottomUpParceLiNGAM

    return _run_lingam(problem, BottomUpParceLiNGAM())


def rcd(problem: Problem) -> MarkedGraph:
    from causallearn.search.FCMBased.lingam import RCD

    return _run_lingam(problem, RCD())


def _from_causal_learn(problem: Problem, found: Any) -> MarkedGraph:
    return problem.marked(np.vectorize(_CAUSAL_LEARN_MARKS.__getitem__, otypes=["U1"])(found.graph.T))


def _run_lingam(problem: Problem, model: Any) -> MarkedGraph:
    """The library's matrix is [effect, cause], with NaN for a pair that it takes to be confounded."""
    slopes = model.fit(problem.values).adjacency_matrix_.T
    return problem.single(np.nan_to_num(slopes) != 0, np.isnan(slopes))
