"""What a linear predictor is made of: coefficients, and the functions of a row that they multiply."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from bayescausal.specs.arrays import Array, namespace
from bayescausal.specs.blocks import Block
from bayescausal.specs.plain import Plain


class Inputs(NamedTuple):
    """What the equations read. The arrays broadcast against each other, and the mappings are by column position."""

    values: Mapping[int, Array]  # in the units of Table.values
    group: Array  # positions in Table.group_labels
    was_shifted: Mapping[int, Array]  # where a soft intervention acts
    was_set: Mapping[int, Array]


class Basis(Plain, ABC):
    is_straight: ClassVar[bool] = False  # whether a step in a cause changes it alike in every row

    @property
    def width(self) -> int:
        return 1

    @abstractmethod
    def __call__(self, inputs: Inputs, count: int) -> Array:
        """The first `count` of its functions, along a new last axis."""


@dataclass(frozen=True, eq=False)
class Term(Plain):
    block: Block
    basis: Basis

    def features(self, inputs: Inputs) -> Array:
        return self.basis(inputs, len(self.block.mean))


@dataclass(frozen=True)
class Constant(Basis):
    is_straight = True

    def __call__(self, inputs: Inputs, count: int) -> Array:
        return np.ones(1)


@dataclass(frozen=True)
class Affine(Basis):
    """A column, standardised."""

    is_straight = True
    column: int
    centre: float
    spread: float
    level_scores: tuple[float, ...] = ()  # the numbers that an ordinal column's levels stand for

    def of(self, values: Array) -> Array:
        if self.level_scores:
            values = namespace(values).interp(values, np.arange(len(self.level_scores), dtype=float), self.level_scores)
        return (values - self.centre) / self.spread

    def __call__(self, inputs: Inputs, count: int) -> Array:
        return self.of(inputs.values[self.column])[..., None]


def one_hot(codes: Array, count: int) -> Array:
    return 1.0 * (abs(codes[..., None] - np.arange(count)) < 0.5)


@dataclass(frozen=True)
class Indicators(Basis):
    """One for each level of a column, centred."""

    is_straight = True
    column: int
    shares: tuple[float, ...]

    @property
    def width(self) -> int:
        return len(self.shares)

    def __call__(self, inputs: Inputs, count: int) -> Array:
        return one_hot(inputs.values[self.column], count) - np.array(self.shares[:count])


@dataclass(frozen=True)
class Groups(Basis):
    is_straight = True
    count: int

    @property
    def width(self) -> int:
        return self.count

    def __call__(self, inputs: Inputs, count: int) -> Array:
        return one_hot(inputs.group, count)


@dataclass(frozen=True)
class Shifted(Basis):
    """One where a soft intervention acts on the column."""

    is_straight = True
    column: int

    def __call__(self, inputs: Inputs, count: int) -> Array:
        return 1.0 * inputs.was_shifted[self.column][..., None]


@dataclass(frozen=True, eq=False)
class PiecewiseLinear(Basis):
    """Functions of a standardised column, joined up over a grid. They level off beyond it."""

    standard: Affine
    grid: np.ndarray
    table: np.ndarray  # (grid, functions)

    @property
    def width(self) -> int:
        return self.table.shape[1]

    def __call__(self, inputs: Inputs, count: int) -> Array:
        standard = self.standard.of(inputs.values[self.standard.column])
        xp, table = namespace(standard), self.table[:, :count]
        inside = xp.clip(standard, self.grid[0], self.grid[-1])
        left = xp.clip(xp.searchsorted(self.grid, inside) - 1, 0, len(self.grid) - 2)
        slopes, past = np.diff(table, axis=0) / np.diff(self.grid)[:, None], inside - xp.take(self.grid, left, axis=0)
        return xp.take(table, left, axis=0) + past[..., None] * xp.take(slopes, left, axis=0)


@dataclass(frozen=True, eq=False)
class Cosines(Basis):
    """Bounded waves along a position from 0 to 1: a line in a standardised column, plus a smooth step at each knot."""

    standard: Affine
    count: int
    offset: float
    slope: float
    rise: float  # of the steps' mean
    knots: np.ndarray
    widths: np.ndarray

    @property
    def width(self) -> int:
        return self.count

    def position(self, standard: Array) -> Array:
        steps = namespace(standard).tanh((standard[..., None] - self.knots) / self.widths).mean(-1)
        return self.offset + self.slope * standard + self.rise * steps

    def __call__(self, inputs: Inputs, count: int) -> Array:
        position = self.position(self.standard.of(inputs.values[self.standard.column]))
        xp = namespace(position)
        return -np.sqrt(2.0) * xp.cos(xp.clip(position, 0.0, 1.0)[..., None] * (np.pi * np.arange(1, count + 1)))


@dataclass(frozen=True)
class Product(Basis):
    """Each function of the first times each of the second."""

    first: Basis
    second: Basis

    @property
    def width(self) -> int:
        return self.first.width * self.second.width

    def __call__(self, inputs: Inputs, count: int) -> Array:
        first, second = self.first(inputs, self.first.width), self.second(inputs, self.second.width)
        parts = [first[..., k : k + 1] * second for k in range(self.first.width)]
        return namespace(first, second).concatenate(parts, -1)[..., :count]
