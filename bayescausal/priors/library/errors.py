"""The error families of a continuous variable."""

from collections.abc import Callable

import numpy as np

from bayescausal.priors import defaults
from bayescausal.priors.choices import Family
from bayescausal.priors.node import Node
from bayescausal.specs import ladder
from bayescausal.specs.blocks import Block
from bayescausal.specs.responses.continuous import Continuous
from bayescausal.specs.responses.noises import GeneralisedGaussian, Laplace, Mixture, Noise, StudentT


def measured(node: Node, noise: Noise) -> Continuous:
    """No error is finer than the rounding, or a narrow component would win by sitting on ties."""
    floor = max(defaults.FLOOR * node.cell / node.scale.spread, defaults.SMALLEST_ERROR)
    return Continuous(node.scale.standard, noise, floor, node.cell)


def ladder_shape(components: int) -> list[Block]:
    count = ladder.parameter_count(components)
    mean, sd = np.array(defaults.LADDER)[:, :count]
    return [Block(f"shape, {components} components", mean, sd, ladder.LABELS[:count])] if count else []


def _family(noise: Noise, shape: Callable[[Node], list[Block]] = lambda node: []) -> Family:
    return Family(noise.name, defaults.NOISE_WEIGHTS[noise.name], ("continuous",), lambda n: measured(n, noise), shape)


MIXTURE = Family(
    "mixture",
    defaults.NOISE_WEIGHTS["mixture"],
    ("continuous",),
    lambda node: measured(node, Mixture(node.components)),
    lambda node: ladder_shape(node.components),
)
GAUSSIAN, LAPLACE = _family(Mixture(1)), _family(Laplace())
STUDENT = _family(StudentT(), lambda _: [Block.normal("log(degrees of freedom - 2)", *defaults.STUDENT_LOG_FREEDOM)])
GENERALISED = _family(
    GeneralisedGaussian(), lambda _: [Block.normal("log(power - 1)", *defaults.GENERALISED_LOG_POWER)]
)
