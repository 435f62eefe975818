"""Named groups of parameters, and their priors."""

from dataclasses import dataclass

import numpy as np

from bayescausal.specs.arrays import Array
from bayescausal.specs.distribution import Distribution
from bayescausal.specs.plain import Plain


@dataclass(frozen=True, eq=False)
class Block(Plain):
    """Its elements are independent and Normal, unless the user gave their distribution."""

    name: str
    mean: np.ndarray
    sd: np.ndarray
    labels: tuple[str, ...] = ()  # of the elements; empty for a single number
    edge: str = ""  # if it is that edge's slope
    per_unit: float = 1.0  # what a slope of one is in the data's units
    own: Distribution | None = None  # `mean` and `sd` are then its median and width
    own_in_units: bool = False  # whether that is of the slope in the data's units

    @classmethod
    def normal(cls, name: str, mean: Array, sd: Array, labels: tuple[str, ...] = ()) -> "Block":
        zeros = np.zeros(max(1, len(labels)))
        return cls(name, zeros + mean, zeros + sd, labels)

    @property
    def own_unit(self) -> float:
        return self.per_unit if self.own_in_units else 1.0


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))
