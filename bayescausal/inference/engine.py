"""Evidence and parameter draws for one unit. Each result depends on the rows, the unit and the seed alone."""

import zlib

import numpy as np

from bayescausal.data.dependence import MAX_SERIAL_ROWS, residual_share
from bayescausal.graphs.units import Unit
from bayescausal.inference.conjugate import Conjugate
from bayescausal.inference.kernels.layout import Family
from bayescausal.inference.modes import climb, modes_of, rough_log_mass
from bayescausal.inference.packing import kernel_of
from bayescausal.inference.proposal import log_sum_exp
from bayescausal.inference.sampling import Sampler
from bayescausal.inference.score import Effort, Score, SpecScore
from bayescausal.inference.starts import carried_over, first_guess, humped, reshaped, scattered
from bayescausal.inference.target import Target
from bayescausal.priors.models import Models
from bayescausal.specs.evaluator import predict
from bayescausal.specs.responses.continuous import Warped
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

_NEGLIGIBLE = 5.0  # nats behind the unit's best form
_STARTS = {Effort.GLANCE: 4, Effort.LAPLACE: 6, Effort.PRECISE: 16}
# The standard error to reach for the unit, and how often the work may double to get there.
_GOALS = {Effort.SAMPLED: (0.25, 0), Effort.PRECISE: (0.14, 4)}
# Laplace's approximation has no error estimate of its own. These are its typical distances from sampling.
_LAPLACE_ERROR, _DISTRICT_LAPLACE_ERROR, _ABANDONED_ERROR = 0.4, 1.5, 3.0


def _generator(spec: Spec, seed: int, purpose: int) -> np.random.Generator:
    """Keyed by names, so that neither the order of the columns nor that of the work matters."""
    return np.random.default_rng([seed, purpose, zlib.crc32("\n".join([spec.name, *spec.places]).encode())])


def _unfitted(spec: Spec) -> SpecScore:
    return SpecScore(np.log(spec.weight), -np.inf, 0.0, ())


def approximate(models: Models, unit: Unit, seed: int, earlier: Score | None = None) -> Score:
    """A glance or, given one, the next level of effort."""
    specs = models[unit]
    effort = Effort.LAPLACE if earlier else Effort.GLANCE
    scores = list(earlier.specs) if earlier else [_unfitted(spec) for spec in specs]
    for index, spec in enumerate(specs):
        best = max(score.log_weight + score.log_evidence for score in scores)
        hopeless = best - _NEGLIGIBLE - scores[index].log_weight
        if earlier and scores[index].modes and scores[index].log_evidence < hopeless - 10 * (1 + len(spec.causes)):
            continue
        if not earlier and (spec.hidden != specs[0].hidden or _is_too_skewed_for(spec, specs, scores)):
            continue
        alike = [
            (other, score)
            for other, score in zip(specs[:index], scores, strict=False)
            if spec.causes and score.modes and [c.name for c in other.causes] == [c.name for c in spec.causes]
        ]
        guide = max(alike, key=lambda pair: pair[1].log_evidence, default=None)
        scores[index] = _fit(Target.of(spec, models.rows), scores[index], guide, effort, hopeless, seed)
    return Score(tuple(scores))


def _is_too_skewed_for(spec: Spec, specs: tuple[Spec, ...], scores: list[SpecScore]) -> bool:
    """Whether a symmetric family can be passed over, given a mixture and a Gaussian that come before it."""
    symmetric = kernel_of(spec.equations[0].base) in (Family.LAPLACE, Family.STUDENT, Family.GENERALISED)
    if not symmetric or [each.equations[0].base.name for each in specs[:2]] != ["mixture", "gaussian"]:
        return False
    skew = specs[0].take(scores[0].modes[0], specs[0].equations[0].shapes[0])[1]
    is_alike = spec.equations[0].change == specs[0].equations[0].change
    return bool(is_alike and abs(skew) > 0.6 and scores[0].log_evidence > scores[1].log_evidence + 4 * _NEGLIGIBLE)


def _fit(
    target: Target, known: SpecScore, guide: tuple[Spec, SpecScore] | None, effort: Effort, hopeless: float, seed: int
) -> SpecScore:
    """Laplace's approximation, from any modes that are known and from new starts."""
    spec = target.spec
    if spec.conjugate:
        exact = Conjugate.of(target)
        return SpecScore(known.log_weight, exact.log_evidence, 0.0, (exact.mode,), sampled=True)
    guess, starts = first_guess(target), list(known.modes)
    if len(spec.equations) > 1:
        count = _STARTS[effort] if spec.is_closed or spec.is_loop else _STARTS[effort] // 2
        if guide:
            starts.append(carried_over(spec, guess, guide[0], guide[1].modes[0]))
            count = count // 2 if known.log_evidence > hopeless else 1
        starts += list(scattered(spec, guess, _generator(spec, seed, effort), count))
    else:
        base = spec.equations[0].base
        starts = starts or [guess.theta]
        if kernel_of(base) == Family.MIXTURE and base.size > 1:
            flatness = guess.theta[spec.span(spec.equations[0].shapes[0])][0]
            if flatness > 0.4 or effort > Effort.GLANCE:
                starts.append(humped(spec, guess))
            if effort == Effort.PRECISE:
                starts += list(reshaped(spec, guess, _generator(spec, seed, effort), _STARTS[effort] // 2))
        if isinstance(base, Warped) and effort > Effort.GLANCE:
            starts.append(first_guess(target, straighten=False).theta)
    peaks = climb(target, guess, np.array(starts), hopeless - 5 * bool(spec.causes))
    value, theta, covariance = peaks[0]
    rough = rough_log_mass(value, covariance)
    if rough < hopeless - 3 * bool(spec.causes) or value == -np.inf:
        return SpecScore(known.log_weight, rough, _ABANDONED_ERROR, (spec.from_normal(theta),))
    modes, symmetry = modes_of(target, peaks)
    log_evidence = log_sum_exp(np.array([mode.log_mass for mode in modes])) + symmetry.log_copies
    error = _DISTRICT_LAPLACE_ERROR if spec.causes else _LAPLACE_ERROR
    return SpecScore(
        known.log_weight, float(log_evidence), error, tuple(spec.from_normal(mode.theta) for mode in modes)
    )


def worth_sampling(score: Score, effort: Effort) -> list[int]:
    """The forms whose doubt could move the unit's evidence."""
    tolerance = _GOALS[effort][0]
    errors = np.array([spec.standard_error for spec in score.specs])
    doubt = score.probabilities * np.expm1(np.where([spec.sampled for spec in score.specs], errors, 1.5 * errors))
    return [index for index, spec in enumerate(score.specs) if doubt[index] > tolerance / 3 and not spec.sampled]


def _sampler(target: Target, modes: tuple[np.ndarray, ...], rng: np.random.Generator) -> Sampler:
    peaks = climb(target, first_guess(target), np.array(modes), -np.inf, race=False)
    return Sampler(target, *modes_of(target, peaks), rng)


def sample(models: Models, unit: Unit, seed: int, score: Score, index: int, effort: Effort) -> SpecScore:
    """One form's evidence by Monte Carlo."""
    spec, known = models[unit][index], score.specs[index]
    target = Target.of(spec, models.rows)
    if effort == Effort.PRECISE:
        known = _fit(target, known, None, effort, -np.inf, seed)
    tolerance, rounds = _GOALS[effort]
    tolerance /= np.sqrt(max(score.probabilities[index], 0.05)) * (1 if spec.causes else 2)
    estimate = _sampler(target, known.modes, _generator(spec, seed, 10 + effort)).estimate(tolerance, rounds)
    return SpecScore(known.log_weight, estimate.log_evidence, estimate.standard_error, known.modes, sampled=True)


def draw(models: Models, unit: Unit, seed: int, index: int, modes: tuple[np.ndarray, ...], count: int) -> np.ndarray:
    """(count, parameters) from one form's posterior, in the order in which they were made.

    Imputed cells and dependent rows count for what they are worth.
    """
    spec = models[unit][index]
    target, rng = Target.of(spec, models.rows, row_worth(models.rows, spec, modes[0])), _generator(spec, seed, 20)
    if spec.conjugate:
        return Conjugate.of(target).draw(rng, count)
    return spec.from_normal(_sampler(target, modes, rng).draws(count))


def row_worth(rows: Rows, spec: Spec, theta: np.ndarray) -> float:
    """Only dependence among the errors widens a regression's posterior."""
    share = 1.0
    for m, equation in enumerate(spec.equations if rows.table.independent_share < 1 else ()):
        inputs = rows.inputs_at(rows.places[:MAX_SERIAL_ROWS])
        residuals = inputs.values[equation.position] - equation.response.mean(*predict(spec, theta, m, inputs))
        share = min(share, residual_share(rows.table, np.c_[residuals, residuals], inputs.group))
    return float(share * rows.observed_share[spec.columns].min())
