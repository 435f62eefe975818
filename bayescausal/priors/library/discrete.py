"""The families of levels and counts."""

import numpy as np

from bayescausal.priors import defaults
from bayescausal.priors.choices import Family
from bayescausal.priors.library.errors import ladder_shape
from bayescausal.priors.node import Node
from bayescausal.specs.blocks import Block, numbered
from bayescausal.specs.responses.discrete import GRADED_COMPONENTS, Categorical, Count, Graded, Ordinal


def _levels(node: Node) -> int:
    return len(node.scale.column.levels)


def _gaps(node: Node) -> list[Block]:
    mean, labels = np.log(defaults.CUT_POINT_RANGE / _levels(node)), numbered(_levels(node) - 2)
    return [Block.normal("log gaps", mean, defaults.LOG_GAP, labels)] if labels else []


ORDINAL = Family(
    "ordered logit",
    defaults.LEVEL_WEIGHTS["ordered logit"],
    ("binary", "ordinal"),
    lambda node: Ordinal(_levels(node)),
    _gaps,
)
GRADED = Family(
    "graded",
    defaults.LEVEL_WEIGHTS["graded"],
    ("ordinal",),
    lambda node: Graded(_levels(node)),
    lambda node: _gaps(node) + ladder_shape(GRADED_COMPONENTS),
)
CATEGORICAL = Family("softmax", 1.0, ("categorical",), lambda node: Categorical(_levels(node)))
COUNT = Family(
    "negative binomial",
    1.0,
    ("count",),
    lambda node: Count(),
    lambda node: [Block.normal("log concentration", *defaults.COUNT_LOG_CONCENTRATION)],
)
