"""Evidence and parameter draws for one unit. Each result depends on the rows, the unit and the seed alone."""

from dataclasses import replace

import numpy as np

from bayescausal.data.dependence import MAX_SERIAL_ROWS, residual_share
from bayescausal.graphs.units import Unit
from bayescausal.graphs.walks import reachable
from bayescausal.inference.conjugate import Conjugate
from bayescausal.inference.fitting import REACH, approximated, fit, generator
from bayescausal.inference.fitting_by_row import approximated_by_row
from bayescausal.inference.models import Models
from bayescausal.inference.modes import climb, refitted
from bayescausal.inference.nodes import RowNodes
from bayescausal.inference.sampling import Sampler
from bayescausal.inference.score import Effort, Score, SpecScore
from bayescausal.inference.starts import first_guess
from bayescausal.inference.target import Target
from bayescausal.specs.evaluator import predict
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

# The standard error to reach for the unit, and how often the work may double to get there.
_GOALS = {Effort.SAMPLED: (0.25, 0), Effort.PRECISE: (0.14, 4)}
_WIDTHS_ERROR = 0.25  # of the closed sum over one block's widths


def approximate(models: Models, unit: Unit, seed: int, earlier: Score | None = None) -> Score:
    """A glance or, given one, the next level of effort."""
    if len(unit.members) == 1 and not unit.is_layered and not earlier:
        return models.glance(unit)
    specs, alone = models[unit], []
    if specs[0].by_row:
        return approximated_by_row(specs, unit, models.rows, seed, earlier)
    for single in map(Unit.single, unit.members, unit.parents) if unit.hidden else ():
        index, theta = models.glance(single).best
        alone.append((models[single][index], theta))
    return approximated(specs, models.rows, seed, earlier, alone)


def worth_sampling(score: Score, effort: Effort) -> list[int]:
    """The forms whose doubt could move the unit's evidence."""
    tolerance = _GOALS[effort][0]
    errors = np.array([spec.standard_error for spec in score.specs])
    doubt = score.probabilities * np.expm1(errors)
    return [index for index, spec in enumerate(score.specs) if doubt[index] > tolerance / 3 and not spec.sampled]


def _sampler(target: Target, known: tuple[np.ndarray, ...], rng: np.random.Generator, *refit: float) -> Sampler:
    guess = first_guess(target)
    if target.spec.by_row:
        target = RowNodes.around(target, known[0], rng).scattered(rng).target
    return Sampler(*refitted(target, guess, climb(target, guess, np.array(known), -np.inf, race=False), *refit), rng)


def sample(models: Models, unit: Unit, seed: int, score: Score, index: int, effort: Effort) -> SpecScore:
    """One form's evidence by Monte Carlo."""
    spec, known = models[unit][index], score.specs[index]
    target = Target.of(spec.completed, models.rows)
    if spec.by_row and effort < Effort.PRECISE:  # it has too many parameters for importance sampling
        return known._replace(sampled=True)
    if effort == Effort.PRECISE and not spec.by_row:
        known = fit(target, known, (), effort, -np.inf, seed)
    tolerance, rounds = _GOALS[effort]
    tolerance /= np.sqrt(max(score.probabilities[index], 0.05)) * (1 if spec.causes else 2)
    sampler = _sampler(target, known.modes, generator(spec, seed, 10 + effort), REACH[effort])
    estimate = sampler.estimate(tolerance, rounds)
    error = float(np.hypot(estimate.standard_error, _WIDTHS_ERROR * np.sqrt(len(spec.open_widths))))
    return SpecScore(known.log_weight, estimate.log_evidence + sampler.log_widths, error, known.modes, sampled=True)


def draw(models: Models, unit: Unit, seed: int, index: int, modes: tuple[np.ndarray, ...], count: int) -> np.ndarray:
    """(count, parameters) from one form's posterior, in the order in which they were made.

    Imputed cells and dependent rows count for what they are worth. A censored effect has its whole tail. Where a cause
    is censored, its effects in that row are left out: that biases nothing, where its imputed value would.
    """
    spec = models[unit][index]
    rows, rng = _without_effects_of_censored(models.rows, spec), generator(spec, seed, 20)
    target = Target.of(spec, rows, row_worth(models.rows, spec, modes[0]))
    if spec.conjugate:
        return Conjugate.of(target).draw(rng, count)
    return spec.from_normal(_sampler(target, modes, rng, REACH[Effort.PRECISE], 0.0).draws(count))


def _without_effects_of_censored(rows: Rows, spec: Spec) -> Rows:
    """They are marked as if set by an intervention, so that they count for nothing."""
    table, parents = rows.table, spec.all_parents
    left_out = table.was_set.copy()
    for cause in (j for j in spec.columns if table.columns[j].is_censored):
        effects = reachable([cause], lambda j: [member for member, own in parents.items() if j in own]) - {cause}
        left_out[np.ix_(table.sides(cause) != 0, np.array([*effects], int))] = True
    return rows if (left_out == table.was_set).all() else Rows(replace(table, was_set=left_out))


def row_worth(rows: Rows, spec: Spec, theta: np.ndarray) -> float:
    """Only dependence among the errors widens a regression's posterior."""
    share = 1.0
    for m, equation in enumerate(spec.equations if rows.table.independent_share < 1 else ()):
        inputs = rows.inputs_at(rows.places[:MAX_SERIAL_ROWS])
        residuals = inputs.values[equation.position] - equation.response.mean(*predict(spec, theta, m, inputs))
        # In clusters, a slope is as unsure as its cause is alike within them.
        causes = [inputs.values[j] for j in equation.parents if rows.table.clusters is not None]
        for cause in causes or [residuals]:
            share = min(share, residual_share(rows.table, np.c_[cause, residuals], slice(MAX_SERIAL_ROWS)))
    # A censored cell is as good as imputed in a member whose likelihood lacks the limit.
    imputed = [each.position for each in spec.equations if not each.bounded]
    return float(share * min([*rows.ungapped_share[spec.columns], *rows.observed_share[imputed]]))
