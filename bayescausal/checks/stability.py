"""Bootstrap stability: the whole analysis again, on rows drawn with replacement."""

import numpy as np
import pandas as pd

from bayescausal.candidates import obeying
from bayescausal.certainty import LIKELY
from bayescausal.checks.alarms import in_words, quoted_columns
from bayescausal.checks.result import Finding
from bayescausal.checks.sample import resampled
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.inference.scorer import Scorer
from bayescausal.posterior.structure import Structure
from bayescausal.search.weighing import Weighing, weigh_all, weigh_listed
from bayescausal.specs.assembly import confounded_pairs_of, edges_of

_NAME = "bootstrap stability"
_LISTED = 0.05


def stability(posterior: Structure, resamples: int) -> tuple[Finding, pd.DataFrame | None]:
    if posterior.call.verb == "fit":
        return Finding(_NAME, "not applicable", "The graph is given, so there is no choice to repeat."), None
    if not resamples:
        return Finding(
            _NAME, "not applicable", "Not asked for. With bootstrap=20, the analysis runs 20 more times."
        ), None
    rng, size = np.random.default_rng(posterior.call.seed), len(posterior.table.values)
    weighings = [posterior.weighing, *(_again(posterior, rng.integers(size, size=size)) for _ in range(resamples))]
    found = pd.DataFrame([_links(posterior, weighing) for weighing in weighings]).fillna(0.0)
    real, drawn = found.iloc[0], found.iloc[1:]
    table = pd.DataFrame({"probability": real, "resampled": drawn.mean(), "kept": (drawn > 0.5).mean()})
    table = table[table.max(axis=1) > _LISTED].sort_values("probability", ascending=False)
    table = table.rename_axis("link").reset_index()
    claimed = table[table.probability >= LIKELY]
    if shaky := claimed.link[claimed.kept < 0.5].tolist():
        return Finding(_NAME, "doubt", f"Most of {resamples} resamples lose {in_words(shaky)}."), table
    if claimed.empty:
        return Finding(_NAME, "ok", "No link is likely, so there is none to lose."), table
    return Finding(
        _NAME, "ok", f"Every likely link holds in {claimed.kept.min():.0%} or more of {resamples} resamples."
    ), table


def _again(posterior: Structure, picked: np.ndarray) -> Weighing:
    scorer = Scorer(resampled(posterior.table, picked), posterior.rows.settings, posterior.call.seed)
    if posterior.call.verb == "discover":
        arguments = posterior.call.arguments
        cycles = bool(arguments.get("cycles"))
        constraints = (posterior.knowledge or Knowledge()).on(posterior.variables, cycles=cycles)
        return weigh_all(scorer, constraints, arguments.get("confounders", True), cycles)
    candidates = {name: posterior.graph(i) for i, name in enumerate(posterior.weighing.names)}
    return weigh_listed(scorer, *obeying(candidates, posterior.knowledge)[:2])


def _links(posterior: Structure, weighing: Weighing) -> dict[str, float]:
    names = quoted_columns(posterior)
    links: dict[str, float] = {}
    for unit, probability in zip(weighing.units, weighing.unit_probabilities, strict=True):
        for arrow, pairs in (("->", edges_of(unit)), ("<->", confounded_pairs_of(unit))):
            for link in (f"{names[first]} {arrow} {names[second]}" for first, second in pairs):
                links[link] = min(1.0, links.get(link, 0.0) + probability)
    return links
