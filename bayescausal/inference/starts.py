"""Where to begin the climb to a form's modes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayescausal.graphs.units import Unit
from bayescausal.inference.kernels.driver import gram
from bayescausal.inference.kernels.layout import SLOT, Family
from bayescausal.inference.packing import kernel_of
from bayescausal.inference.target import Target
from bayescausal.priors import defaults
from bayescausal.priors.layers import pilot_paths
from bayescausal.specs.ladder import LABELS
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.spec import Spec
from bayescausal.specs.terms import Affine

_MOMENT_ROWS = 4000
_LEAST_SHARE = 0.02  # of a member's variance that a start leaves to its own error


@dataclass(frozen=True)
class Guess:
    theta: np.ndarray
    covariance: np.ndarray
    residuals: np.ndarray  # (members, some rows) of least squares; zero for a discrete member


def first_guess(target: Target, straighten: bool = True) -> Guess:
    """Least squares, with error shapes from the residuals' moments.

    With `straighten`, a warp begins at the variable's normal scores rather than at the identity.
    """
    spec, layout = target.spec, target.layout
    theta, prior_precision, products = spec.prior_mean.copy(), spec.prior_sd**-2.0, gram(layout)
    rows = float(products[0, 0])
    precision = np.diag(prior_precision)
    plain = len(layout.design) - layout.warp_basis.shape[1]
    some = slice(None, None, max(1, len(target.rows) // _MOMENT_ROWS))
    residuals = np.zeros((len(spec.equations), len(layout.weight[some])))
    information = np.full(
        layout.sources[:, SLOT].max() + layout.slots.max() + 2, 0.2
    )  # of one row about each predictor; this is a logit's
    pieces = slice(plain, plain)
    for m, equation in enumerate(spec.equations):
        base, slot = equation.base, layout.sources[m, SLOT]
        if base.link == "log":
            mean = target.rows.scales[spec.members[m]].centre
            information[slot] = mean / (1 + mean / 5)
        if not isinstance(base, Continuous):
            continue
        own = spec.span([term.block for term in equation.predictors[0].terms])
        crossed, values = products[own, -1], layout.values[m, some]
        if isinstance(base, Warped):
            warp, pieces = spec.span(equation.shapes[0][-1:]), slice(pieces.stop, pieces.stop + base.pieces)
            theta[warp] = straighten * base.straightening(target.rows.scales[equation.position].ordinary_sample)
            slopes = np.exp(theta[warp] @ base.basis)
            crossed, values = products[own, pieces] @ slopes, slopes @ layout.design[pieces, some]
        ridge = 0.3 * prior_precision[own]
        theta[own] = np.linalg.solve(products[own, own] + np.diag(ridge), crossed + ridge * theta[own])
        kept = (layout.codes[m, some] >= 0) & ~target.rows.was_set[some, spec.members[m]]
        residuals[m] = kept * (values - theta[own].astype(np.float32) @ layout.design[own, some])
        square, count = residuals[m] ** 2, max(1, kept.sum())
        variance = max(square.sum() / count, 1e-8) if kept.any() else 1.0
        skewness, kurtosis = square @ residuals[m] / count / variance**1.5, square @ square / count / variance**2 - 3
        theta[own.stop] = np.log(variance) / 2
        information[slot : slot + 2] = (1 + min(skewness**2, 2)) / (variance + base.floor**2), 1.5
        for blocks in equation.shapes:
            _guess_shape(base, skewness, kurtosis, theta[spec.span(blocks)])
        if isinstance(base, Warped):
            chain = base.basis * slopes
            precision[warp, warp] += information[slot] * chain @ products[pieces, pieces] @ chain.T
            precision[warp, warp] += rows / 2 * np.eye(len(chain))
            precision[warp, own] = -information[slot] * chain @ products[pieces, own]
            precision[own, warp] = precision[warp, own].T
    precision[:plain, :plain] += products[:plain, :plain] * information[layout.slots[:plain]]
    rest = np.arange(plain, len(theta))
    precision[rest, rest] += rows / 50
    for cause in spec.causes:
        loadings = np.arange(len(theta))[spec.places[cause.loadings.name]]
        precision[loadings, loadings] += rows * information[[layout.sources[m, SLOT] + p for m, p in cause.targets]] / 2
    return Guess(theta, np.linalg.inv(precision), residuals)


def _guess_shape(response: Continuous, skewness: float, kurtosis: float, out: np.ndarray) -> None:
    excess = kurtosis - 1.5 * skewness**2  # beyond what the skew brings
    family = kernel_of(response)
    if family == Family.MIXTURE and response.size > 1:
        out[:2] = (-0.6 * np.tanh(excess / 2) if excess > 0 else -1.2 * max(excess, -2)), 2 * np.tanh(skewness / 2)
    elif family == Family.STUDENT:
        out[0] = np.log(2 + 6 / max(kurtosis, 0.3))
    elif family == Family.GENERALISED:
        out[0] = min(2.5, -1.8 * kurtosis) if kurtosis < 0 else -np.log1p(kurtosis)


def humped(spec: Spec, guess: Guess) -> np.ndarray:
    """The guess with two humps in every mixture error: a second way to be flat, with a mode of its own."""
    theta = guess.theta.copy()
    for equation in spec.equations:
        if kernel_of(equation.base) == Family.MIXTURE and equation.base.size > 2:
            for blocks in equation.shapes:
                shape = theta[spec.span(blocks)]
                shape[:4] = 0.35, 0.0, -0.7 * np.tanh(2 * shape[1]), 1.8
    return theta


def reshaped(spec: Spec, guess: Guess, rng: np.random.Generator, count: int) -> np.ndarray:
    """Starts for one variable, with error shapes from the prior."""
    starts, shape = np.tile(guess.theta, (count, 1)), spec.span(spec.equations[0].shapes[0][:1])
    starts[:, shape] = spec.draw_prior(rng, count)[:, shape]
    return starts


def scattered(spec: Spec, guess: Guess, rng: np.random.Generator, count: int) -> np.ndarray:
    """Starts for a district or a loop, which have many modes."""
    starts = np.tile(guess.theta, (count, 1))
    covariance = guess.residuals @ guess.residuals.T / guess.residuals.shape[1]
    for theta in starts:
        if spec.is_loop:
            inner = spec.inner_slopes[spec.inner_slopes >= 0]
            theta[inner] *= rng.uniform(-0.2, 1, len(inner))
            theta[inner] /= max(1, 1.2 * np.abs(np.linalg.eigvals(spec.feedback(theta))).max())
        else:
            _share_out(spec, theta, covariance, rng)
    return starts


def _share_out(spec: Spec, theta: np.ndarray, covariance: np.ndarray, rng: np.random.Generator) -> None:
    """Hand a random part of the residuals' variance to the hidden causes, and undo their bias on the slopes."""
    members, sd = len(spec.equations), np.sqrt(covariance.diagonal())
    shared, slopes = np.zeros((members, members)), spec.inner_slopes
    for cause in spec.causes:
        loadings, targets = theta[spec.places[cause.loadings.name]], [m for m, _ in cause.targets]
        sizes = np.where(sd[targets] > 0, sd[targets], 1.5 * cause.loadings.sd) / np.sqrt(len(spec.causes))
        loadings[:] = sizes * rng.uniform(0.3, 0.95, len(targets)) * rng.choice([-1, 1], len(targets))
        for i, m in enumerate(targets[1:], 1):
            if abs(covariance[targets[0], m]) > 0.1 * sd[targets[0]] * sd[m] and rng.random() < 0.5 + 0.5 / len(
                spec.causes
            ):
                loadings[i] = np.copysign(loadings[i], loadings[0] * covariance[targets[0], m])
        direction = np.zeros(members)
        direction[targets] = loadings * (sd[targets] > 0)
        shared += np.outer(direction, direction)
        shape = spec.span(cause.shapes)
        theta[shape] += 0.7 * spec.prior_sd[shape] * rng.standard_normal(shape.stop - shape.start)
        if cause.kind == "mixed":
            theta[shape] = np.log(sizes / 3)
    for m, equation in enumerate(spec.equations):
        if sd[m] > 0:
            for parent in np.flatnonzero((slopes[:, m] >= 0) & (sd > 0)):
                theta[slopes[parent, m]] -= shared[parent, m] / sd[parent] ** 2
            theta[_log_scale(spec, m)] += np.log(max(1 - 0.8 * shared[m, m] / sd[m] ** 2, 0.15)) / 2
            shape = spec.span([block for block in equation.shapes[0] if block.widths is None])
            theta[shape] += 0.3 * spec.prior_sd[shape] * rng.standard_normal(shape.stop - shape.start)


def _log_scale(spec: Spec, member: int) -> int:
    return spec.places[spec.equations[member].predictors[1].terms[0].block.name].start


def twins(spec: Spec, theta: np.ndarray) -> list[np.ndarray]:
    """Where a hidden cause and a cause's own error change places, other slopes fit equally well (Hoyer et al. 2008)."""
    found = []
    for cause in () if spec.by_row else spec.causes:
        members, loadings = [m for m, _ in cause.targets], spec.places[cause.loadings.name]
        for i, m in enumerate(members):
            own, shape = spec.span(spec.equations[m].shapes[0]), spec.span(cause.shapes)
            slopes, loading = spec.inner_slopes[m, members], theta[loadings][i]
            swappable = type(spec.equations[m].base) is Continuous and cause.kind != "mixed" and not spec.as_apart
            if not swappable or (slopes < 0).all() or abs(loading) < 1e-3:
                continue
            twin, scale = theta.copy(), np.copysign(np.exp(theta[_log_scale(spec, m)]), loading)
            ratios = theta[loadings] / loading
            twin[slopes[slopes >= 0]] += ratios[slopes >= 0]
            twin[loadings] = -scale * ratios
            twin[loadings.start + i], twin[_log_scale(spec, m)] = scale, np.log(abs(loading))
            if own.stop - own.start == shape.stop - shape.start:
                mirror = np.array([1, np.sign(loading), np.sign(loading), 1])[: own.stop - own.start]
                twin[own], twin[shape] = mirror * theta[shape], mirror * theta[own]
            found.append(twin)
    return found


def carried_over(spec: Spec, guess: Guess, other: Spec, theta: np.ndarray) -> np.ndarray:
    """A start that takes the shapes, loadings and inner slopes of a similar form's mode."""
    start, inner = guess.theta.copy(), set(spec.inner_slopes.ravel())
    scales = {_log_scale(spec, m) for m, each in enumerate(spec.equations) if isinstance(each.base, Continuous)}
    coefficients = spec.places[spec.equations[-1].predictors[-1].terms[-1].block.name].stop
    for name, place in spec.places.items():
        if name in other.places and (place.start >= coefficients or place.start in inner | scales):
            start[place] = theta[other.places[name]]
    ladders = ([block for block in each.blocks if block.labels[:1] == LABELS[:1]] for each in (spec, other))
    for new, old in zip(*ladders, strict=False) if spec.name == other.name else ():
        start[spec.places[new.name]][: len(old.mean)] = other.take(theta, [old])[: len(new.mean)]
    return start


def from_paths(target: Target, guess: Guess, unit: Unit) -> np.ndarray:
    """A start for a form with nodes for each row, from the fit to second moments."""
    spec, scales, start = target.spec, target.rows.scales, guess.theta.copy()
    pilot = pilot_paths(target.rows, unit)
    order = [*map(unit.members.index, spec.members), *range(len(unit.members), len(pilot.slopes))]
    slopes, factors = pilot.slopes[order], np.ones(len(order))
    for m, (equation, variance) in enumerate(zip(spec.equations, pilot.variances[order], strict=False)):
        scale, link = scales[equation.position], equation.base.link
        if link == "identity":
            start[_log_scale(spec, m)] = np.log(max(variance, _LEAST_SHARE)) / 2
        elif link == "log":
            factors[m] = min(scale.spread / scale.centre, 1)
        else:  # the codes of unordered levels say nothing
            factors[m] = defaults.STRETCHES["logit"] / np.sqrt(max(variance, _LEAST_SHARE)) * (link == "logit")
    own_terms = [*(each.predictors[0].terms for each in spec.equations), *(cause.terms for cause in spec.causes)]
    for terms, row, factor in zip(own_terms, slopes, factors, strict=True):
        for term in terms:
            if isinstance(term.basis, Affine):
                start[spec.places[term.block.name]] = factor * row[term.basis.column]
    for column, cause in enumerate(spec.causes, len(scales)):
        loadings = [factors[m] * slopes[m, column] * (p == 0) for m, p in cause.targets]
        start[spec.places[cause.loadings.name]] = np.add(loadings, 1e-3)  # the kernels pass over a loading of zero
        start[spec.span(cause.curves)] = 1e-3
    return start


def as_apart(spec: Spec, guess: Guess, alone: Sequence[tuple[Spec, np.ndarray]]) -> np.ndarray:
    """The members' own modes, with weak hidden causes. At zero the loadings would have no gradient."""
    start, covariance = guess.theta.copy(), guess.residuals @ guess.residuals.T
    for other, theta in alone:
        own = spec.equations[spec.members.index(other.members[0])]
        start[np.r_[tuple(spec.places[block.name] for block in Spec(1.0, "", (own,)).blocks)]] = theta
    for cause in spec.causes:
        members = [m for m, _ in cause.targets]
        sizes = [np.exp(start[_log_scale(spec, m)]) if covariance[m, m] else 1.0 for m in members]
        start[spec.places[cause.loadings.name]] = 0.15 * np.copysign(sizes, covariance[members[0], members])
    return start
