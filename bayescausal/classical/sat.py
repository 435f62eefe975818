"""The graphs that contradict the least weight of (in)dependences, by MaxSAT (Hyttinen et al. 2014).

Every pair is tested given every set of the others, so a wrong test can be outvoted. With loops, independence is read
by d-separation, which holds for linear systems.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations, permutations

import numpy as np
from pysat.examples.rc2 import RC2Stratified
from pysat.formula import WCNF
from pysat.solvers import Solver

from bayescausal.classical.formula import FALSE, SOLVER, Formula, subsets
from bayescausal.classical.problem import Problem
from bayescausal.errors import GraphError
from bayescausal.graphs.equivalence.classes import MarkedGraph
from bayescausal.graphs.equivalence.marks import ARROW, CIRCLE, TAIL

Dependence = Callable[[int, int, tuple[int, ...]], float]  # log odds that a and b are dependent given a set
WEIGHT_PER_NAT = 10  # the solver takes whole weights


def sat(problem: Problem) -> MarkedGraph:
    rows, correlation = len(problem.values), np.corrcoef(problem.values.T)

    def log_odds(a: int, b: int, given: tuple[int, ...]) -> float:
        """The BIC difference for one more regression coefficient."""
        precision = np.linalg.inv(correlation[np.ix_([a, b, *given], [a, b, *given])])
        explained = precision[0, 1] ** 2 / (precision[0, 0] * precision[1, 1])
        return -(rows * np.log1p(-explained) + np.log(rows)) / 2

    return best_class(problem, log_odds)


def best_class(problem: Problem, dependence: Dependence) -> MarkedGraph:
    formula = Formula(problem, problem.constraints.allowed, problem.constraints.may_confound)
    connected, nodes = _connection(formula), set(range(len(problem.names)))
    questions = [(a, b, given) for a, b in combinations(nodes, 2) for given in subsets(nodes - {a, b}, len(nodes))]
    answers = {question: connected(*question) for question in questions}
    formula.clauses += [[int(formula.ancestor[path])] for path in problem.constraints.required_paths]
    formula.clauses += [[-int(formula.ancestor[path])] for path in problem.constraints.forbidden_paths]
    weighted = WCNF()
    weighted.extend(formula.clauses)
    for question, literal in answers.items():
        odds = dependence(*question)
        weighted.append([literal if odds > 0 else -literal], weight=1 + int(WEIGHT_PER_NAT * abs(odds)))
    with RC2Stratified(weighted, solver=SOLVER, exhaust=True, minz=True) as optimiser:
        best = set(optimiser.compute() or ())
    if not best:
        raise GraphError("No graph has all the required paths and none of the forbidden ones. Drop one of them.")

    separable = {frozenset(question[:2]) for question, literal in answers.items() if literal not in best}
    same_class = [[literal if literal in best else -literal] for literal in answers.values()]
    with Solver(SOLVER, bootstrap_with=formula.clauses + same_class) as solver:
        ends = np.full(problem.shape, "")
        for a, b in permutations(nodes, 2):
            if {a, b} not in separable:
                ancestor = int(formula.ancestor[b, a])
                ends[a, b] = ARROW if not solver.solve([ancestor]) else CIRCLE if solver.solve([-ancestor]) else TAIL
        return problem.marked(ends, formula.sparsest_graphs(solver, problem.members))


def _connection(formula: Formula) -> Callable[[int, int, tuple[int, ...]], int]:
    """A function that gives the literal for "a and b are d-connected given this set"."""
    both_marks = (TAIL, ARROW)

    @cache
    def walk(a: int, at_a: str, b: int, at_b: str, given: tuple[int, ...], ignored: tuple[int, ...]) -> int:
        """A walk with these end marks, whose colliders are all `given` and whose other stops are all `ignored`."""
        if (a, at_a) > (b, at_b):
            return walk(b, at_b, a, at_a, given, ignored)
        if not given and not ignored:
            if at_a == at_b:
                return int(formula.confounded[a, b]) if at_a == ARROW else FALSE
            return int(formula.edge[a, b] if at_b == ARROW else formula.edge[b, a])
        stop = (ignored or given)[-1]
        rest = (given, ignored[:-1]) if ignored else (given[:-1], ignored)
        from_a = {mark: walk(a, at_a, stop, mark, *rest) for mark in both_marks}
        from_b = {mark: walk(b, at_b, stop, mark, *rest) for mark in both_marks}
        if ignored:
            through = [
                [from_a[TAIL], from_b[TAIL]],
                [from_a[TAIL], from_b[ARROW]],
                [from_a[ARROW], from_b[TAIL]],
                [from_a[ARROW], walk(stop, TAIL, stop, TAIL, *rest), from_b[ARROW]],
            ]
        else:
            through = [[from_a[ARROW], from_b[ARROW]]]
        return formula.any_of([walk(a, at_a, b, at_b, *rest), *map(formula.all_of, through)])

    def connected(a: int, b: int, given: tuple[int, ...]) -> int:
        ignored = tuple(node for node in range(len(formula.edge)) if node not in (a, b, *given))
        return formula.any_of(walk(a, at_a, b, at_b, given, ignored) for at_a in both_marks for at_b in both_marks)

    return connected
