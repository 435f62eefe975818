"""Evidence and parameter draws for one unit. Each result depends on the rows, the unit and the seed alone."""

import zlib

import numpy as np

from bayescausal.data.dependence import MAX_SERIAL_ROWS, residual_share
from bayescausal.graphs.units import Unit
from bayescausal.inference.conjugate import Conjugate
from bayescausal.inference.modes import climb, modes_of, rough_log_mass
from bayescausal.inference.proposal import log_sum_exp
from bayescausal.inference.sampling import Sampler
from bayescausal.inference.score import Effort, FormScore, Score
from bayescausal.inference.starts import carried_over, first_guess, humped, reshaped, scattered
from bayescausal.inference.target import Target
from bayescausal.priors.forms import forms_of
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.responses.base import Family
from bayescausal.specs.responses.continuous import Warped
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Form

_NEGLIGIBLE = 5.0  # nats behind the unit's best form
_STARTS = {Effort.GLANCE: 4, Effort.LAPLACE: 6, Effort.PRECISE: 16}
# The standard error to reach for the unit, and how often the work may double to get there.
_GOALS = {Effort.SAMPLED: (0.25, 0), Effort.PRECISE: (0.14, 4)}
# Laplace's approximation has no error estimate of its own. These are its typical distances from sampling.
_LAPLACE_ERROR, _DISTRICT_LAPLACE_ERROR, _ABANDONED_ERROR = 0.4, 1.5, 3.0


def _generator(form: Form, seed: int, purpose: int) -> np.random.Generator:
    """Keyed by names, so that neither the order of the columns nor that of the work matters."""
    return np.random.default_rng([seed, purpose, zlib.crc32("\n".join([form.name, *form.places]).encode())])


def _unfitted(form: Form) -> FormScore:
    return FormScore(np.log(form.weight), -np.inf, 0.0, ())


def approximate(rows: Rows, unit: Unit, seed: int, earlier: Score | None = None) -> Score:
    """A glance or, given one, the next level of effort."""
    forms = forms_of(rows, unit)
    effort = Effort.LAPLACE if earlier else Effort.GLANCE
    scores = list(earlier.forms) if earlier else [_unfitted(form) for form in forms]
    for index, form in enumerate(forms):
        best = max(score.log_weight + score.log_evidence for score in scores)
        hopeless = best - _NEGLIGIBLE - scores[index].log_weight
        if earlier and scores[index].modes and scores[index].log_evidence < hopeless - 10 * (1 + len(form.causes)):
            continue
        if not earlier and (form.hidden != forms[0].hidden or _is_too_skewed_for(form, forms[0], scores)):
            continue
        alike = [
            (other, score)
            for other, score in zip(forms[:index], scores, strict=False)
            if form.causes and score.modes and [c.name for c in other.causes] == [c.name for c in form.causes]
        ]
        guide = max(alike, key=lambda pair: pair[1].log_evidence, default=None)
        scores[index] = _fit(Target.of(form), scores[index], guide, effort, hopeless, seed)
    return Score(tuple(scores))


def _is_too_skewed_for(form: Form, first: Form, scores: list[FormScore]) -> bool:
    """Whether a symmetric family can be passed over, given the mixture and the Gaussian that come before it."""
    symmetric = form.equations[0].base.family in (Family.LAPLACE, Family.STUDENT, Family.GENERALISED)
    if not symmetric or form is first or form.equations[0].change != first.equations[0].change:
        return False
    skew = scores[0].modes[0][first.span(first.equations[0].shapes[0])][1]
    return bool(abs(skew) > 0.6 and scores[0].log_evidence > scores[1].log_evidence + 4 * _NEGLIGIBLE)


def _fit(
    target: Target, known: FormScore, guide: tuple[Form, FormScore] | None, effort: Effort, hopeless: float, seed: int
) -> FormScore:
    """Laplace's approximation, from any modes that are known and from new starts."""
    form = target.form
    if form.conjugate:
        exact = Conjugate.of(target)
        return FormScore(known.log_weight, exact.log_evidence, 0.0, (exact.mode,), sampled=True)
    guess, starts = first_guess(target), list(known.modes)
    if len(form.equations) > 1:
        count = _STARTS[effort] if form.is_closed or form.is_loop else _STARTS[effort] // 2
        if guide:
            starts.append(carried_over(form, guess, guide[0], guide[1].modes[0]))
            count = count // 2 if known.log_evidence > hopeless else 1
        starts += list(scattered(form, guess, _generator(form, seed, effort), count))
    else:
        base = form.equations[0].base
        starts = starts or [guess.theta]
        if base.family == Family.MIXTURE and base.size > 1:
            flatness = guess.theta[form.span(form.equations[0].shapes[0])][0]
            if flatness > 0.4 or effort > Effort.GLANCE:
                starts.append(humped(form, guess))
            if effort == Effort.PRECISE:
                starts += list(reshaped(form, guess, _generator(form, seed, effort), _STARTS[effort] // 2))
        if isinstance(base, Warped) and effort > Effort.GLANCE:
            starts.append(first_guess(target, straighten=False).theta)
    peaks = climb(target, guess, np.array(starts), hopeless - 5 * bool(form.causes))
    value, theta, covariance = peaks[0]
    rough = rough_log_mass(value, covariance)
    if rough < hopeless - 3 * bool(form.causes) or value == -np.inf:
        return FormScore(known.log_weight, rough, _ABANDONED_ERROR, (theta,))
    modes, symmetry = modes_of(target, peaks)
    log_evidence = log_sum_exp(np.array([mode.log_mass for mode in modes])) + symmetry.log_copies
    error = _DISTRICT_LAPLACE_ERROR if form.causes else _LAPLACE_ERROR
    return FormScore(known.log_weight, float(log_evidence), error, tuple(mode.theta for mode in modes))


def worth_sampling(score: Score, effort: Effort) -> list[int]:
    """The forms whose doubt could move the unit's evidence."""
    tolerance = _GOALS[effort][0]
    errors = np.array([form.standard_error for form in score.forms])
    doubt = score.probabilities * np.expm1(np.where([form.sampled for form in score.forms], errors, 1.5 * errors))
    return [index for index, form in enumerate(score.forms) if doubt[index] > tolerance / 3 and not form.sampled]


def _sampler(target: Target, modes: tuple[np.ndarray, ...], rng: np.random.Generator) -> Sampler:
    peaks = climb(target, first_guess(target), np.array(modes), -np.inf, race=False)
    return Sampler(target, *modes_of(target, peaks), rng)


def sample(rows: Rows, unit: Unit, seed: int, score: Score, index: int, effort: Effort) -> FormScore:
    """One form's evidence by Monte Carlo."""
    form, known = forms_of(rows, unit)[index], score.forms[index]
    target = Target.of(form)
    if effort == Effort.PRECISE:
        known = _fit(target, known, None, effort, -np.inf, seed)
    tolerance, rounds = _GOALS[effort]
    tolerance /= np.sqrt(max(score.probabilities[index], 0.05)) * (1 if form.causes else 2)
    estimate = _sampler(target, known.modes, _generator(form, seed, 10 + effort)).estimate(tolerance, rounds)
    return FormScore(known.log_weight, estimate.log_evidence, estimate.standard_error, known.modes, sampled=True)


def draw(rows: Rows, unit: Unit, seed: int, index: int, modes: tuple[np.ndarray, ...], count: int) -> np.ndarray:
    """(count, parameters) from one form's posterior. Imputed cells and dependent rows count for what they are worth."""
    form = forms_of(rows, unit)[index]
    target, rng = Target.of(form, _row_worth(form, modes[0])), _generator(form, seed, 20)
    if form.conjugate:
        return Conjugate.of(target).draw(rng, count)
    return _sampler(target, modes, rng).draws(count)


def _row_worth(form: Form, theta: np.ndarray) -> float:
    """Only dependence among the errors widens a regression's posterior."""
    rows, share = form.rows, 1.0
    for m, equation in enumerate(form.equations if rows.table.independent_share < 1 else ()):
        inputs = rows.inputs_at(rows.places[:MAX_SERIAL_ROWS])
        mean = equation.response.mean(form.predictors(NUMPY, theta, m, inputs), form.shape(NUMPY, theta, m, inputs))
        residuals = inputs.values[equation.node.position] - mean
        share = min(share, residual_share(rows.table, np.c_[residuals, residuals], inputs.group))
    columns = [j for equation in form.equations for j in (equation.node.position, *equation.node.parents)]
    return float(share * rows.observed_share[columns].min())
