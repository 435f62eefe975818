"""Named groups of parameters, and their priors."""

from dataclasses import dataclass, replace

import numpy as np

from bayescausal.specs.arrays import Array
from bayescausal.specs.distribution import Distribution
from bayescausal.specs.plain import Plain


@dataclass(frozen=True, eq=False)
class Block(Plain):
    """Its elements are independent and Normal, unless it has `widths` or the user gave their distribution."""

    name: str
    mean: np.ndarray
    sd: np.ndarray
    labels: tuple[str, ...] = ()  # of the elements; empty for a single number
    edge: str = ""  # if it is that edge's slope
    per_unit: float = 1.0  # what a slope of one is in the data's units
    own: Distribution | None = None  # `mean` and `sd` are then its median and width
    own_in_units: bool = False  # whether that is of the slope in the data's units
    # (choices, elements): the prior is the even mixture of these Normals, and `sd` is only where the engine begins.
    widths: np.ndarray | None = None

    @classmethod
    def normal(cls, name: str, mean: Array, sd: Array, labels: tuple[str, ...] = ()) -> "Block":
        zeros = np.zeros(max(1, len(labels)))
        return cls(name, zeros + mean, zeros + sd, labels)

    @classmethod
    def of_widths(cls, name: str, widths: np.ndarray, likely: np.ndarray) -> "Block":
        """Around zero, with as many elements as `likely` has."""
        return cls(name, 0 * likely, likely, numbered(len(likely)), widths=widths[:, : len(likely)])

    def stretched(self, factor: float) -> "Block":
        """Wider about the same mean."""
        return replace(self, sd=factor * self.sd, widths=None if self.widths is None else factor * self.widths)

    @property
    def own_unit(self) -> float:
        return self.per_unit if self.own_in_units else 1.0


def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))
