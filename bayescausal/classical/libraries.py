"""Adapters for the searches in causal-learn and tetrad-port. Each library sees positions, never the user's names."""

from typing import Any

import numpy as np
import pandas as pd

from bayescausal.classical.problem import Problem
from bayescausal.graphs.equivalence.classes import MarkedGraph
from bayescausal.graphs.equivalence.marks import ARROW, CIRCLE, TAIL

_CAUSAL_LEARN_MARKS = {0: "", -1: TAIL, 1: ARROW, 2: CIRCLE}
_TETRAD_MARKS = {"-": TAIL, "<": ARROW, ">": ARROW, "o": CIRCLE}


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


def ges(problem: Problem) -> MarkedGraph:
    from causallearn.search.ScoreBased import GES

    found = GES.ges(problem.values, "local_score_BDeu" if problem.discrete else "local_score_BIC")
    return _from_causal_learn(problem, found["G"])


def fges(problem: Problem) -> MarkedGraph:
    return _run_tetrad(problem, "fges", faithfulness_assumed=False)


def gfci(problem: Problem) -> MarkedGraph:
    return _run_tetrad(problem, "gfci", faithfulness_assumed=False, alpha=problem.alpha)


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


def _run_tetrad(problem: Problem, algorithm: str, **settings: Any) -> MarkedGraph:
    from tetrad_port import TetradPort

    found, _ = TetradPort().run(pd.DataFrame(problem.values), algorithm, **settings)
    ends = np.full(problem.shape, "")
    for left, symbol, right in map(str.split, found["edges"]):
        ends[int(right), int(left)], ends[int(left), int(right)] = _TETRAD_MARKS[symbol[0]], _TETRAD_MARKS[symbol[-1]]
    return problem.marked(ends)


def _run_lingam(problem: Problem, model: Any) -> MarkedGraph:
    """The library's matrix is [effect, cause], with NaN for a pair that it takes to be confounded."""
    slopes = model.fit(problem.values).adjacency_matrix_.T
    return problem.single(np.nan_to_num(slopes) != 0, np.isnan(slopes))
