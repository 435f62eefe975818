"""A response or a hidden cause as a PyMC distribution: PyMC's own wherever it has one."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import graph_replace

from bayescausal.specs.arrays import Array
from bayescausal.specs.hidden import HiddenCause
from bayescausal.specs.plain import to_records
from bayescausal.specs.responses.base import Response
from bayescausal.specs.responses.bounded import Bounded
from bayescausal.specs.responses.continuous import Continuous, Warped
from bayescausal.specs.responses.discrete import Categorical, Count, Graded, Ordinal
from bayescausal.specs.responses.inflated import Inflated
from bayescausal.specs.responses.noises import (
    GeneralisedGaussian,
    Laplace,
    Mixture,
    Noise,
    StudentT,
    generalised_constants,
    student_constants,
)


def custom(
    name: str, given: Any, draw: Callable[[Any], Array], density: Callable[[Array, Any], Array], **options: Any
) -> Array:
    """A distribution that PyMC lacks. `given` nests all the variables that its draw and its log density read."""
    variables = list(dict.fromkeys(_variables_in(given)))

    def rebuilt(values: tuple[Array, ...]) -> Any:
        return _mapped(given, dict(zip(variables, values, strict=False)))

    return pm.CustomDist.dist(
        *variables,
        dist=lambda *values: draw(rebuilt(values)),
        logp=lambda value, *values: density(value, rebuilt(values)),
        class_name=name,
        **options,
    )


def _variables_in(nested: Any) -> list[Array]:
    if isinstance(nested, Mapping | tuple | list):
        return [
            found
            for each in (nested.values() if isinstance(nested, Mapping) else nested)
            for found in _variables_in(each)
        ]
    return [nested] if isinstance(nested, pt.TensorVariable) else []


def _mapped(nested: Any, replacements: dict[Array, Array]) -> Any:
    if isinstance(nested, Mapping):
        return {key: _mapped(each, replacements) for key, each in nested.items()}
    if isinstance(nested, tuple | list):
        return getattr(nested, "_make", list)(_mapped(each, replacements) for each in nested)
    return replacements[nested] if isinstance(nested, pt.TensorVariable) else nested


def _error(noise: Noise, centre: Array, scale: Array, floor: float, shape: Array, count: Array) -> Array | None:
    total = pt.sqrt(scale**2 + floor**2) if floor else scale
    if noise == Mixture(1):
        return pm.Normal.dist(centre, total, size=count)
    if type(noise) is Mixture:
        weight, mean, sd = noise.moments(pt, scale, floor, shape)
        return pm.NormalMixture.dist(weight, centre[..., None] + mean, sd, size=count)
    if type(noise) is Laplace:
        return pm.Laplace.dist(centre, total / np.sqrt(2), size=count)
    if type(noise) is StudentT:
        return pm.StudentT.dist(student_constants(pt, pt.gammaln, shape[..., 0])[0], mu=centre, sigma=total, size=count)
    return None


def _native(response: Response, predictors: Array, shape: Array, count: Array) -> Array | None:
    """By exact type, since a subclass may have another density."""
    first = predictors[..., 0]
    if type(response) is Continuous:
        centre, spread = response.value(pt, first, shape), response.standard.spread
        return _error(
            response.noise, centre, spread * pt.exp(predictors[..., 1]), spread * response.floor, shape, count
        )
    if type(response) is Ordinal and response.size == 2:
        return pm.Bernoulli.dist(logit_p=first, size=count)
    if type(response) is Ordinal:
        return pm.OrderedLogistic.dist(first, response.cut_points(pt, shape)[..., 1:-1], size=count)
    if type(response) is Graded:
        return pm.Categorical.dist(logit_p=response.log_probabilities(pt, predictors, shape), size=count)
    if type(response) is Categorical:
        return pm.Categorical.dist(logit_p=predictors, size=count)
    if type(response) is Count:
        return pm.NegativeBinomial.dist(pt.exp(first), pt.exp(shape[..., 0]), size=count)
    if type(response) is Inflated and type(response.base) is Count:
        ordinary = pt.sigmoid(-predictors[..., -1])
        return pm.ZeroInflatedNegativeBinomial.dist(ordinary, pt.exp(first), pt.exp(shape[..., 0]), size=count)
    return None


def _drawn(response: Response, is_discrete: bool, given: Any) -> Array:
    """The forward draw of a response that PyMC lacks."""
    predictors, shape, count = given
    if type(response) is Inflated:
        inflated = pm.Bernoulli.dist(logit_p=predictors[..., -1], size=count)
        ordinary = distribution(response.base, is_discrete, predictors, shape, count)
        return pt.where(inflated, pt.as_tensor(response.atom).astype(ordinary.dtype), ordinary)
    if type(response) is Bounded:
        return response.recorded(pt, distribution(response.base, is_discrete, predictors, shape, count))
    if type(response) is Warped:
        latent = _error(response.noise, predictors[..., 0], pt.exp(predictors[..., 1]), response.floor, shape, count)
        return response.value(pt, latent, shape)
    if type(response) is Continuous and type(response.noise) is GeneralisedGaussian:
        power, width, _ = generalised_constants(pt, pt.gammaln, shape[..., 0])
        error = pm.Uniform.dist(-1, 1, size=count) * pm.Gamma.dist(1 + 1 / power, 1, size=count) ** (1 / power)
        scale = width * pt.sqrt(pt.exp(2 * predictors[..., 1]) + response.floor**2)
        return response.value(pt, predictors[..., 0] + scale * error, shape)

    def draw(predictors: np.ndarray, shape: np.ndarray, rng: np.random.Generator, size: Any) -> np.ndarray:
        return response.draw(rng, np.broadcast_to(predictors, (*size, predictors.shape[-1])), shape[..., :-1])

    padded = pt.concatenate([shape, pt.zeros((*pt.shape(shape)[:-1], 1))], -1)  # PyMC takes no empty parameter
    dtype = "int64" if is_discrete else "float64"
    return pm.CustomDist.dist(predictors, padded, random=draw, signature="(p),(s)->()", dtype=dtype, size=count)


def distribution(response: Response, is_discrete: bool, predictors: Array, shape: Array, count: Array) -> Array:
    """Of `count` rows."""
    if (native := _native(response, predictors, shape, count)) is not None:
        return native
    return custom(
        type(response.noise if type(response) is Continuous else response).__name__,
        (predictors, shape, count),
        partial(_drawn, response, is_discrete),
        lambda value, given: response.log_density(pt, 1.0 * value, *given[:2]),
        support_point=lambda variable, *_: pt.ones_like(variable),
        size=count,
    )


def averaged(responses: Sequence[Response], is_discrete: bool, given: Any) -> Array:
    """A variable's distribution in the chosen form.

    `given` has the choice, each form's predictors and shape, where the variable was set and to what, and the count.
    """
    # PyMC infers shapes through all that is upstream, again and again. Stand-ins keep that short.
    stand_ins = {variable: variable.type() for variable in _variables_in(given)}
    choice, fits, is_set, values, count = _mapped(given, stand_ins)
    alike: dict[str, list[int]] = {}
    for k, response in enumerate(responses):
        alike.setdefault(json.dumps(to_records(response)), []).append(k)
    parts = []
    for first, *others in alike.values():
        fit = fits[first]
        for k in others:
            fit = [pt.where(pt.eq(choice, k), own, rest) for own, rest in zip(fits[k], fit, strict=True)]
        parts.append(distribution(responses[first], is_discrete, fit[0], fit[1], count))
    weights = [1.0 if choice is None else pt.eq(choice, each).any() for each in alike.values()]
    if is_set is not None:
        parts.append(pm.DiracDelta.dist(pt.cast(values, parts[0].dtype)))
        weights = [weight * (1 - is_set) for weight in weights] + [is_set]
    variable = pm.Mixture.dist(pt.stack(weights, -1), parts, size=count) if len(parts) > 1 else parts[0]
    return graph_replace(variable, {new: old for old, new in stand_ins.items()}, strict=False)


def hidden_distribution(cause: HiddenCause, shape: Array, count: Array) -> Array:
    """Of standard values. Only the mixed model's intercepts have a second axis."""
    if cause.kind == "mixed":
        return pm.MvStudentT.dist(cause.freedom, mu=np.zeros(cause.width), chol=np.eye(cause.width), size=count)
    if cause.kind == "student-t":
        return pm.StudentT.dist(cause.freedom, mu=0, sigma=1, size=count)
    return _error(Mixture(cause.components), pt.zeros(()), pt.ones(()), cause.floor, shape, count)
