"""Where like rows never differ in the cause, the data say nothing of its effect. That widens the interval."""

import numpy as np

from bayescausal.queries.arms import FEWEST_IN_ARM, arm_of, chance_of, overlap_warning
from bayescausal.queries.assumptions import likeliest_linked
from bayescausal.queries.covariates import Ridge, features
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import Cases, subgroup
from bayescausal.queries.question import Question
from bayescausal.queries.strategies import strategy_of
from bayescausal.queries.support import DRIFT, drift

_MOST_ROWS = 20_000


def overlap_doubt(paths: Paths, question: Question, cases: Cases, effect: float) -> tuple[float, str | None]:
    """A standard deviation to add to a total effect of this size, and a warning. Both go by the likeliest graph."""
    linked, scale = likeliest_linked(paths, question, 1), paths.rows.scales[question.cause]
    is_plain = question.kind == "total" and len(question.contrasts) == 1 and not question.contrasts[0].is_shift
    strategy = strategy_of(paths, question, linked[0][0]) if linked and is_plain else None
    if not strategy or strategy.instruments or not strategy.adjustment:
        return 0.0, None
    name = scale.column.name
    cases = cases.where(subgroup(paths.table, cases, {k: v for k, v in question.among.items() if k != name}))
    cases = cases.where(np.arange(len(cases)) % -(-len(cases) // _MOST_ROWS) == 0)
    design, weight, dose = (
        features(paths.rows, cases, strategy.adjustment),
        cases.weight[0],
        cases.values[question.cause, 0],
    )
    if scale.column.kind != "categorical" and scale.distinct > 2:
        seen = np.ptp(Ridge(design, weight).residuals(scale.standard.of(dose)))
        contrast = np.ptp(scale.standard.of(np.array([question.control, question.treated])))
        if not seen < contrast <= np.ptp(scale.standard.of(dose)):
            return 0.0, None
        warning = f"Overlap is poor: among rows that are otherwise alike, {name} never varies this much."
        return float(abs(effect) * drift(contrast - seen, seen) / contrast), warning if contrast > 1.1 * seen else None
    arms = [dose == question.control, dose == question.treated]
    if min(weight @ arm for arm in arms) < FEWEST_IN_ARM:
        return 0.0, None
    target = subgroup(paths.table, cases, {k: v for k, v in question.among.items() if k == name})
    in_target, first = chance_of(design, target, weight), chance_of(design, arms[0], weight)
    chances = first, 1 - first if scale.distinct == 2 else chance_of(design, arms[1], weight)
    unsupported = np.any([arm_of(*each, in_target, weight).unsupported for each in zip(arms, chances, strict=True)], 0)
    share = float(np.average(unsupported, weights=weight * target))
    if not (found := overlap_warning(share, name)):
        return 0.0, None
    left = Ridge(np.c_[design, *arms], weight).residuals(question.readout.of(cases.values[question.outcome, 0]))
    return float(share * DRIFT * np.hypot(left.std(), effect)), found
