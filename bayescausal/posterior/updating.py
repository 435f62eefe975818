"""The same analysis again, on other rows or with more knowledge."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bayescausal.call import Call
from bayescausal.candidates import obeying
from bayescausal.checks.tempering import tempering_for
from bayescausal.errors import InputError
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.inference.models import Models
from bayescausal.inference.scorer import Scorer
from bayescausal.queries.draws import Draws
from bayescausal.search.true_values import with_true_values
from bayescausal.search.weighing import Weighing, weigh_all, weigh_listed


def weigh_again(scorer: Scorer, call: Call, earlier: Weighing, knowledge: Knowledge | None) -> Weighing:
    if call.verb != "discover":
        candidates = {name: earlier.graph(rank) for rank, name in enumerate(earlier.names)}
        return weigh_listed(scorer, *obeying(candidates, knowledge)[:2], tempering_for)
    cycles = bool(call.arguments.get("cycles"))
    constraints = (knowledge or Knowledge()).on(earlier.variables, cycles=cycles)
    found = weigh_all(scorer, constraints, call.arguments.get("confounders", True), cycles, tempering_for)
    return with_true_values(scorer, found, tempering_for)


def updated(draws: Draws, call: Call, known: Knowledge | None, more: Any) -> tuple[Draws, Call, Knowledge]:
    more = Knowledge.read(more) if isinstance(more, str | Path) else more
    if not isinstance(more, Knowledge):
        raise InputError(f"{more!r} is not knowledge. Give, say, bc.Knowledge(before=[('a', 'b')]), or a file's path.")
    if draws.weighing.own_models:
        raise InputError("Your own PyMC models cannot be weighed again. Give the knowledge to compare.")
    knowledge, models = (known or Knowledge()) & more, draws.models
    knowledge.on(draws.weighing.variables, cycles=True)  # names an unknown variable
    # A file's specs may be those of another release, which must not be mixed with today's.
    scorer = Scorer(Models(models.table, models.settings) if models.kept else models, call.seed)
    scorer.recall(draws.weighing.units, draws.weighing.scores)
    weighing = weigh_again(scorer, call, draws.weighing, knowledge)
    call = replace(call, arguments=call.arguments | {"knowledge": knowledge.to_dict()})
    return Draws(scorer.models, weighing), call, knowledge
