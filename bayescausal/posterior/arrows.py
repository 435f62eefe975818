"""What the direction of each likely arrow rests on.

The reasons are tried from the firmest to the frailest. Each orients some arrows itself, and then any arrow whose
reverse would close a cycle or make a collider that the graph lacks. What none of them orients rests on shapes.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from bayescausal.call import Call
from bayescausal.graphs.equivalence.marks import Marks, apply_rules
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.graphs.parts import ARROW, CIRCLE, TAIL
from bayescausal.inference.models import Models
from bayescausal.posterior import structure
from bayescausal.search.weighing import Weighing

# Each reason, and how it ends the sentence "The direction rests on ...".
REASONS = {
    "knowledge": "what you stated",
    "experiment": "an experiment",
    "groups": "a change between groups",
    "collider": "colliders (causes that meet at one variable)",
    "shape": "the shapes of errors and curves",
}
_LISTED = 0.5


def arrows(
    call: Call, models: Models, weighing: Weighing, knowledge: Knowledge | None, differing: list[str]
) -> pd.DataFrame:
    """`differing` names the variables whose mechanisms likely differ between groups."""
    names, (edges, *lagged) = weighing.variables, structure.edges(weighing)
    hidden = structure.confounders(weighing)
    is_listed, is_linked = edges > _LISTED, structure.links(weighing) > _LISTED
    disturbed = (models.table.was_set | models.table.was_shifted).any(0)
    disturbed, changed = (
        np.pad(disturbed, (0, len(names) - len(disturbed))),
        np.array([name in differing for name in names]),
    )
    orients = {
        "knowledge": _stated(call, weighing, knowledge),
        "experiment": disturbed[:, None] | disturbed,
        "groups": changed[:, None] != changed,
        "collider": _at_colliders(is_listed | (hidden > _LISTED), is_linked, lagged),
    }
    marks: Marks = {a: {names[j]: CIRCLE for j in np.flatnonzero(row)} for a, row in zip(names, is_linked, strict=True)}
    reasons: dict[tuple[int, int], str] = {}
    unexplained = {(i, j) for i, j in np.argwhere(is_listed & ~is_listed.T).tolist()}
    for reason, own in orients.items():
        found = {edge for edge in unexplained if own[edge]}
        while found:
            reasons |= dict.fromkeys(found, reason)
            unexplained -= found
            for i, j in found:
                marks[names[i]][names[j]], marks[names[j]][names[i]] = ARROW, TAIL
            apply_rules(marks, lambda _, b, c: bool(is_listed[names.index(c), names.index(b)]))
            found = {(i, j) for i, j in unexplained if marks[names[i]][names[j]] == ARROW}
    rows = [(names[i], names[j], edges[i, j], reasons.get((i, j), "shape")) for i, j in np.argwhere(is_listed).tolist()]
    rows.sort(key=lambda row: -round(row[2], 4))
    return pd.DataFrame(rows, columns=["cause", "effect", "probability", "rests_on"])


def _stated(call: Call, weighing: Weighing, knowledge: Knowledge | None) -> np.ndarray:
    """[cause, effect]: the user ruled out the reverse, or gave this way a higher prior."""
    names = weighing.variables
    stated = (knowledge or Knowledge()).on(names, cycles=True)
    prior = np.where(stated.required, 1, np.nan_to_num(stated.edge_probability, nan=_LISTED) * stated.allowed)
    if call.verb != "discover":
        offered = np.zeros((len(weighing.columns), len(names)), bool)
        for unit in weighing.units:
            for member, parents in zip(unit.members, unit.parents, strict=True):
                offered[list(parents), member] = True
        prior *= offered[: len(names)]
    for cause, effect in stated.required_paths + tuple(pair[::-1] for pair in stated.forbidden_paths):
        prior[effect, cause] = 0
    return prior > prior.T


def _at_colliders(into: np.ndarray, is_linked: np.ndarray, lagged: list[np.ndarray]) -> np.ndarray:
    """[cause, effect]: the effect has another cause, which may be an earlier value, that the first is not linked to."""
    found = np.zeros_like(into)
    for effect, causes in enumerate(into.T):
        for a, b in combinations(np.flatnonzero(causes), 2):
            found[[a, b], effect] |= not is_linked[a, b]
    for past in lagged:
        # An earlier value tells the two ends apart if it reaches only one of them.
        only = (past > _LISTED).T.astype(np.float32) @ (past <= _LISTED) > 0
        found |= only | only.T
    return found
