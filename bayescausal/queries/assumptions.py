"""What an effect rests on, and how much one more hidden cause could change it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescausal.data.table import Column
from bayescausal.graphs.identification import Identification
from bayescausal.queries.covariates import Ridge, features
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import observed
from bayescausal.queries.question import Question
from bayescausal.queries.strategies import strategy_of
from bayescausal.specs.assembly import covariances_of, noisy_in

_GRAPHS = 40  # the likeliest, which speak for the rest
_GAUSSIAN_ENOUGH = 0.02  # a probability of Gaussian errors at which their shape cannot be said to tell anything
_GROUNDS = {
    "graph": "the graph alone",
    "experiment": "an experiment",
    "instrument": "the graph and linearity",
    "loop": "the graph and linearity, at the equilibrium of a feedback loop",
    "measurement": "the graph, and on how what is hidden is measured",
    "shape": "linearity and non-Gaussian errors",
    "prior": "only the prior",
}


def likeliest_linked(paths: Paths, question: Question, count: int) -> list[tuple[int, int]]:
    """The ranks of the graphs with such an effect, and their numbers of draws."""
    return Counter(paths.draws.graphs[question.has_path(paths)].tolist()).most_common(count)


def _ground(paths: Paths, question: Question, rank: int) -> tuple[str, str]:
    """A key of _GROUNDS, and why."""
    graph, names = paths.weighing.graph(rank), paths.table.names
    cause, outcome = names[question.cause], names[question.outcome]
    above = graph.ancestors(outcome) | {outcome}
    # The record of an outcome is as good as its true value.
    unseen = [each for each in paths.table.columns if each.is_hidden and each.name in above]
    if unseen := [each for each in unseen if not (each.reliability and each.name == outcome)]:
        return _ground_with_hidden(paths, question, rank, unseen)
    found = Identification(graph, cause, outcome)
    between = graph.descendants(cause) & graph.ancestors(outcome) - {cause, outcome}
    if cause in graph.descendants(cause) and not graph.hidden:
        return "loop", ""
    reason = "a hidden cause stands in the way"
    if question.kind != "total" and not all(Identification(graph, m, outcome).identified for m in between):
        reason, tangled = "a hidden cause ties a mediator to the outcome", [*between, outcome]
    elif found.identified:
        return "graph", found.reason
    elif paths.table.was_set[:, question.cause].any():
        return "experiment", f"{cause} was set in {paths.table.was_set[:, question.cause].sum():,} rows"
    elif found.strategy == "instrument":
        return "instrument", f"{next(iter(found.instruments))} is an instrument"
    else:
        tangled = [cause]
    return _beyond_the_graph(paths, rank, [name for name in tangled if graph.spouses(name)], reason)


def _ground_with_hidden(paths: Paths, question: Question, rank: int, unseen: list[Column]) -> tuple[str, str]:
    origin, names = paths.draws.origin, paths.table.names
    graph, whole = origin.weighing.graph(rank), paths.weighing.graph(rank)
    cause, outcome = names[question.cause], names[question.outcome]
    latent = [each.name for each in unseen if not each.reliability]
    if covariances_of(graph, origin.weighing.columns).determine(cause, outcome):
        stated = noisy_in(graph, origin.weighing.columns)
        reasons = [f"{name} is known through its effects on {_all_of(graph.effects_of(name))}" for name in latent]
        reasons += [f"the reliability of {_all_of(sorted(stated))} is taken as stated"] if stated else []
        return "measurement", "; ".join(reasons)
    reason = "a hidden cause stands in the way"
    if latent:
        reason = f"the covariances leave open how well {_all_of(latent)} is measured (add indicators, or a reliability)"
    tangled = {cause, outcome}.union(*(whole.children(name) for name in latent))
    return _beyond_the_graph(paths, rank, [name for name in tangled if latent or whole.spouses(name)], reason)


def _all_of(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _beyond_the_graph(paths: Paths, rank: int, tangled: list[str], reason: str) -> tuple[str, str]:
    """Whether the shapes of errors can do what the graph cannot, in the units of these variables."""
    origin = paths.draws.origin
    places = [origin.weighing.variables.index(name) for name in tangled if name in origin.weighing.variables]
    for unit in set(origin.weighing.graphs[rank][places]):
        specs = origin.models[origin.weighing.units[unit]]
        if not all(paths.table.columns[each.position].kind == "continuous" for each in specs[0].equations):
            return "prior", f"{reason}, and discrete columns cannot reveal it"
        gaussian = [all(each.response.name == "gaussian" for each in spec.equations) for spec in specs]
        if specs[0].causes and origin.weighing.scores[unit].probabilities[gaussian].sum() > _GAUSSIAN_ENOUGH:
            return "prior", f"{reason}, and the errors look Gaussian, so more rows will not narrow it"
    return "shape", f"{reason}, so the graph alone does not give it"


def rests_on(paths: Paths, question: Question, moves: bool) -> str:
    linked = likeliest_linked(paths, question, _GRAPHS)
    if not linked and moves:
        return "Its size rests on the cause coming first, and on no hidden cause of both."
    if not linked:
        return "This rests on the graph alone: no likely graph has such a path."
    shares: Counter[str] = Counter()
    reasons: dict[str, str] = {}
    for rank, count in linked:
        # Several causes rest on the weakest of their grounds.
        each = (_ground(paths, replace(question, contrasts=(own,)), rank) for own in question.contrasts)
        ground, reason = max(each, key=lambda found: list(_GROUNDS).index(found[0]))
        shares[ground] += count
        reasons.setdefault(ground, reason)
    (first, count), *others = shares.most_common()
    why = f": {reasons[first]}" if reasons[first] else ""
    if len(paths.weighing.graphs) == 1:
        return f"This rests on {_GROUNDS[first]}{why}."
    sentence = f"The graph is learnt from the data. Given it, the size rests on {_GROUNDS[first]}{why}"
    rest = [f"{_GROUNDS[key]} in {n / shares.total():.0%}" for key, n in others if n >= 0.05 * shares.total()]
    return f"{sentence}. Of the graphs with an effect, it rests on {' and on '.join(rest)}." if rest else f"{sentence}."


def bias_scale(paths: Paths, question: Question) -> float:
    """The omitted-variable bias of a regression on the adjustment set, apart from the hidden cause's strength."""
    linked, rows = likeliest_linked(paths, question, 1), paths.rows
    if question.control == question.treated:
        return 0.0
    rank = linked[0][0] if linked else 0
    strategy, scale = strategy_of(paths, question, rank), rows.scales[question.cause]
    cases = observed(rows, [question.cause])
    if scale.column.kind == "categorical":
        cases = cases.where(np.isin(cases.values[question.cause, 0], [question.control, question.treated]))
    dose = cases.values[question.cause, 0] / (question.treated - question.control)
    columns = strategy.adjustment if strategy else _outside_causes(paths, question, rank)
    regression = Ridge(features(rows, cases, columns), cases.weight[0])
    dose, response = regression.residuals(np.array([dose, question.readout.of(cases.values[question.outcome, 0])]))
    (variance, shared), (_, total) = np.cov(dose, response, aweights=cases.weight[0])
    return float(np.sqrt(max(total - shared**2 / variance, 0) / variance) / question.per)


def _outside_causes(paths: Paths, question: Question, rank: int) -> list[int]:
    graph, cause = paths.weighing.graph(rank), paths.table.names[question.cause]
    return sorted(map(paths.table.names.index, graph.parents(cause) - graph.descendants(cause)))
