"""Laplace's approximation for each of a unit's forms, with little work spent on those that cannot matter."""

import zlib
from collections.abc import Sequence

import numpy as np

from bayescausal.inference.conjugate import Conjugate
from bayescausal.inference.kernels.layout import Family
from bayescausal.inference.modes import (
    LAPLACE_ERROR,
    RIDGED_LAPLACE_ERROR,
    ROUGH_ERROR,
    climb,
    refitted,
    rough_log_mass,
)
from bayescausal.inference.packing import kernel_of
from bayescausal.inference.proposal import log_sum_exp
from bayescausal.inference.score import Effort, Score, SpecScore
from bayescausal.inference.starts import Guess, as_apart, carried_over, first_guess, humped, reshaped, scattered
from bayescausal.inference.target import Target
from bayescausal.specs.arrays import NUMPY
from bayescausal.specs.ladder import components_of
from bayescausal.specs.responses.discrete import Graded
from bayescausal.specs.rows import Rows
from bayescausal.specs.spec import Spec

NEGLIGIBLE = 5.0  # nats behind the unit's best form
_STARTS = {Effort.GLANCE: 4, Effort.LAPLACE: 6, Effort.PRECISE: 16}
# How many nats the closed form may gain by other widths before the form is fitted again under them.
REACH = {Effort.GLANCE: 8.0, Effort.LAPLACE: 4.0, Effort.SAMPLED: 2.0, Effort.PRECISE: 1.0}

Fitted = tuple[Spec, np.ndarray]  # a form and its best mode


def generator(spec: Spec, seed: int, purpose: int) -> np.random.Generator:
    """Keyed by names, so that neither the order of the columns nor that of the work matters."""
    return np.random.default_rng([seed, purpose, zlib.crc32("\n".join([spec.name, *spec.places]).encode())])


def unfitted(spec: Spec) -> SpecScore:
    return SpecScore(np.log(spec.weight), -np.inf, 0.0, ())


def approximated(
    specs: Sequence[Spec], rows: Rows, seed: int, earlier: Score | None = None, alone: Sequence[Fitted] = ()
) -> Score:
    """A glance or, given one, the next level of effort. `alone` has a district's members without the hidden causes.

    Evidence is that of the completed table. If a censored cell told less as an effect than as a cause, arrows
    would turn.
    """
    effort = Effort.LAPLACE if earlier else Effort.GLANCE
    scores = list(earlier.specs) if earlier else [unfitted(spec) for spec in specs]
    for index, spec in enumerate(specs):
        best = max(score.log_weight + score.log_evidence for score in scores)
        hopeless = best - NEGLIGIBLE - scores[index].log_weight
        if earlier and scores[index].modes and scores[index].log_evidence < hopeless - 10 * (1 + len(spec.causes)):
            continue
        if not earlier and (_can_wait(spec, specs[0], alone) or _is_too_skewed_for(spec, specs, scores)):
            continue
        alike = [
            (other, score)
            for other, score in zip(specs[:index], scores, strict=False)
            if spec.causes and score.modes and [c.name for c in other.causes] == [c.name for c in spec.causes]
        ]
        guides = [(other, score.modes[0]) for other, score in sorted(alike, key=lambda pair: pair[1].log_evidence)[-1:]]
        scores[index] = fit(
            Target.of(spec.completed, rows), scores[index], alone if spec.as_apart else guides, effort, hopeless, seed
        )
    return Score(tuple(scores))


def _can_wait(spec: Spec, first: Spec, alone: Sequence[Fitted]) -> bool:
    """Whether a glance leaves out a district's form. Curves and records that no member takes alone seldom win."""
    is_straight = all(own.mechanism == first.mechanism or not own.equations[0].parents for own, _ in alone)
    needless_curves = is_straight and spec.mechanism != first.mechanism and not spec.is_warped
    other_records = [each.record for each in spec.equations] != [each.record for each in first.equations]
    is_other = spec.hidden != first.hidden or spec.as_apart or is_finer(spec, first)
    return bool(alone) and (is_other or needless_curves or other_records)


def is_finer(spec: Spec, other: Spec) -> bool:
    """Whether it is the other form with more components: in its closed form, or in the errors of a trait's items."""
    if spec.by_row:
        return spec is not other and any(isinstance(each.base, Graded) for each in spec.equations)
    return spec.is_closed and spec.name == other.name and max(spec.source_sizes) > max(other.source_sizes)


def _is_too_skewed_for(spec: Spec, specs: Sequence[Spec], scores: list[SpecScore]) -> bool:
    """Whether a symmetric family can be passed over, given a mixture and a Gaussian that come before it."""
    symmetric = kernel_of(spec.equations[0].base) in (Family.LAPLACE, Family.STUDENT, Family.GENERALISED)
    if not symmetric or [each.equations[0].base.name for each in specs[:2]] != ["mixture", "gaussian"]:
        return False
    mixture = specs[0].equations[0]
    weight, mean, variance = components_of(
        NUMPY, specs[0].take(scores[0].modes[0], mixture.shapes[0]), mixture.base.size
    )
    skew = weight @ (mean**3 + 3 * mean * variance)
    is_alike = spec.equations[0].change == specs[0].equations[0].change
    return bool(is_alike and abs(skew) > 0.6 and scores[0].log_evidence > scores[1].log_evidence + 4 * NEGLIGIBLE)


def _joint_starts(
    target: Target, guess: Guess, guides: Sequence[Fitted], count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    spec = target.spec
    if spec.as_apart:
        return [as_apart(spec, guess, guides)] if guides else list(scattered(spec, guess, rng, 2))
    starts = list(scattered(spec, guess, rng, count * (not guides or not is_finer(spec, guides[0][0]))))
    if guides:  # whose variables are as they were recorded
        starts.append(
            carried_over(spec, first_guess(target, straighten=False) if spec.is_warped else guess, *guides[0])
        )
    return starts


def _lone_starts(target: Target, guess: Guess, effort: Effort, seed: int) -> list[np.ndarray]:
    spec, base, starts = target.spec, target.spec.equations[0].base, []
    if kernel_of(base) == Family.MIXTURE and base.size > 1:
        flatness = guess.theta[spec.span(spec.equations[0].shapes[0])][0]
        if flatness > 0.4 or effort > Effort.GLANCE:
            starts.append(humped(spec, guess))
        if effort == Effort.PRECISE:
            starts += list(reshaped(spec, guess, generator(spec, seed, effort), _STARTS[effort] // 2))
    if spec.is_warped and effort > Effort.GLANCE:
        starts.append(first_guess(target, straighten=False).theta)
    return starts


def fit(
    target: Target, known: SpecScore, guides: Sequence[Fitted], effort: Effort, hopeless: float, seed: int
) -> SpecScore:
    """Laplace's approximation, from any modes that are known and from new starts."""
    spec = target.spec
    if spec.conjugate:
        exact = Conjugate.of(target)
        return SpecScore(known.log_weight, exact.log_evidence, 0.0, (exact.mode,), sampled=True)
    guess, starts = first_guess(target), list(known.modes)
    if len(spec.equations) > 1:
        count = _STARTS[effort] if spec.is_closed or spec.is_loop else _STARTS[effort] // 2
        if guides:
            count = count // 2 if known.log_evidence > hopeless else 1
        starts += _joint_starts(target, guess, guides, count, generator(spec, seed, effort))
    else:
        starts = [*(starts or [guess.theta]), *_lone_starts(target, guess, effort, seed)]
    # The climb does not see what other widths would gain. A form that has already shown it is never given up.
    hopeless = -np.inf if known.log_evidence > hopeless else hopeless - NEGLIGIBLE * spec.is_warped
    peaks = climb(target, guess, np.array(starts), hopeless - 5 * bool(spec.causes))
    value, theta, covariance = peaks[0]
    rough = rough_log_mass(value, covariance)
    if rough < hopeless - 3 * bool(spec.causes) or value == -np.inf:
        return SpecScore(known.log_weight, rough, ROUGH_ERROR, (spec.from_normal(theta),))
    _, modes, symmetry = refitted(target, guess, peaks, REACH[effort])
    log_evidence = log_sum_exp(np.array([mode.log_evidence for mode in modes])) + symmetry.log_copies
    is_ridged = spec.causes or (spec.is_warped and spec.equations[0].base.size > 1)  # shapes can trade off
    error = RIDGED_LAPLACE_ERROR if is_ridged else LAPLACE_ERROR
    if spec.causes and effort == Effort.GLANCE:  # it stands for the forms that were left out too
        error = ROUGH_ERROR
    return SpecScore(
        known.log_weight, float(log_evidence), error, tuple(spec.from_normal(mode.theta) for mode in modes)
    )
