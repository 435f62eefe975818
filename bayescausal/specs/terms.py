"""Named groups of parameters, each with independent Normal priors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayescausal.specs.arrays import Array, Namespace


class Inputs(NamedTuple):
    """What a variable's equation reads. The arrays broadcast against each other."""

    values: Mapping[int, Array]  # by column position, in the units of Table.values
    group: Array  # positions in Table.group_labels
    shifted: Mapping[int, Array]  # by column position: 1 where a soft intervention acts

    @classmethod
    def of(cls, values: np.ndarray, group: np.ndarray, was_shifted: np.ndarray) -> "Inputs":
        return cls(dict(enumerate(values.T)), group, dict(enumerate(was_shifted.T)))


@dataclass(frozen=True, eq=False)
class Block:
    name: str
    mean: np.ndarray
    sd: np.ndarray
    labels: tuple[str, ...] = ()  # of the elements; empty for a single number

    @classmethod
    def normal(cls, name: str, mean: Array, sd: Array, labels: tuple[str, ...] = ()) -> "Block":
        zeros = np.zeros(max(1, len(labels)))
        return cls(name, zeros + mean, zeros + sd, labels)


@dataclass(frozen=True, eq=False)
class Term:
    """Coefficients, and the features that they multiply in a linear predictor."""

    block: Block
    key: tuple[object, ...]  # under one key, a shorter block has the first features of a longer one
    features: Callable[[Namespace, Inputs], Array]  # one last axis, as long as the block


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))
