"""A question about an effect, checked and put in the table's own terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from bayescausal.data.table import Column, Table
from bayescausal.errors import InputError, unknown_name
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import code, mapping, variable
from bayescausal.queries.worlds import Readout
from bayescausal.specs.rows import Rows
from bayescausal.specs.scales import Scale

KINDS = ("total", "controlled direct", "natural direct", "natural indirect")


@dataclass(frozen=True, eq=False)
class Question:
    cause: int
    readout: Readout
    control: float
    treated: float
    per: float = 1.0  # the contrast is divided by this
    kind: str = "total"
    mediators: tuple[int, ...] = ()  # of a natural effect; none means all
    holding: Mapping[int, float] = field(default_factory=dict)  # of a controlled effect; none means all, as observed
    among: Mapping[str, Any] = field(default_factory=dict)
    graph_is_given: bool = False  # by the user, alone or among a few

    @property
    def outcome(self) -> int:
        return self.readout.position

    def has_path(self, paths: Paths) -> np.ndarray:
        """The draws whose graph lets this effect differ from zero."""
        below, named = paths.below([self.cause]), [*self.mediators, *self.holding]
        if self.kind == "total":
            return below[:, self.outcome]
        if self.kind == "natural indirect":
            between = below & paths.above([self.outcome], [self.cause])
            between[:, [self.cause, self.outcome]] = False
            return (between[:, named] if named else between).any(1)
        if named:
            return paths.below([self.cause], named)[:, self.outcome]
        return paths.parents(self.outcome)[:, self.cause]


def level_scores(column: Column) -> np.ndarray:
    """Levels count as the numbers that they are, or else as their positions."""
    numeric = all(isinstance(level, Real) for level in column.levels)
    return np.array(column.levels if numeric else range(len(column.levels)), float)


def readout_of(table: Table, outcome: Any, level: Any = None) -> Readout:
    position = variable(table, outcome)
    column = table.columns[position]
    if level is not None:
        if not column.levels:
            raise InputError(f"{column.name!r} is a number and has no levels. Leave out level=.")
        return Readout(position, np.eye(len(column.levels))[int(code(column, level))])
    if column.kind == "categorical":
        raise InputError(
            f"{column.name!r} is categorical, so it has no mean. Ask for the probability of one of its levels with "
            f"level=: {', '.join(map(repr, column.levels[:20]))}."
        )
    return Readout(position, level_scores(column) if column.levels else None)


def doses_of(scale: Scale, control: Any, treated: Any) -> tuple[float, float, float]:
    """The two values of the cause, and the number of units that their contrast is divided by."""
    column = scale.column
    low, high = _usual_doses(scale)
    if control is None and treated is None:
        if column.kind == "categorical" or scale.distinct == 2 or (column.levels and not scale.standard.level_scores):
            return low, high, 1.0
        return low, high, float(np.ptp(scale.standard.of(np.array([low, high]))) * scale.spread)
    if control is not None and treated is not None:
        return code(column, control), code(column, treated), 1.0
    if scale.distinct > 2 and column.levels:
        raise InputError(f"Give both control and treated, or neither: {column.name!r} has more than two levels.")
    given = code(column, treated if control is None else control)
    other = low + high - given if scale.distinct == 2 else given + (-1 if control is None else 1)
    return (other, given, 1.0) if control is None else (given, other, 1.0)


def _usual_doses(scale: Scale) -> tuple[float, float]:
    if scale.column.kind == "categorical":
        commonest = np.argsort(-scale.shares, kind="stable")
        return float(commonest[0]), float(commonest[1])
    for tail in (0.25, 0.05, 0.0):
        low, high = np.quantile(scale.sample, [tail, 1 - tail], method="nearest")
        if low < high:
            break
    return float(low), float(high)


def ask(
    rows: Rows,
    cause: Any,
    outcome: Any,
    *,
    control: Any = None,
    treated: Any = None,
    level: Any = None,
    among: Any = None,
    kind: str = "total",
    mediators: Any = None,
    holding: Any = None,
    graph_is_given: bool = False,
) -> Question:
    table = rows.table
    position, readout = variable(table, cause), readout_of(table, outcome, level)
    if position == readout.position:
        raise InputError(f"{str(cause)!r} is both the cause and the outcome. Name two different variables.")
    if kind not in KINDS:
        raise InputError(unknown_name("kind of effect", kind, KINDS))
    names = [] if mediators is None else list(mediators) if isinstance(mediators, list | tuple | set) else [mediators]
    through = tuple(sorted({variable(table, name) for name in names}))
    held = {variable(table, name): value for name, value in mapping(holding, "holding").items()}
    if through and not kind.startswith("natural"):
        raise InputError("mediators= goes with a natural direct or indirect effect. To fix them, use holding=.")
    if held and kind != "controlled direct":
        raise InputError("holding= goes with kind='controlled direct'.")
    if {position, readout.position} & {*through, *held}:
        raise InputError("The cause and the outcome cannot be mediators. Name the variables between them.")
    doses = doses_of(rows.scales[position], control, treated)
    held = {j: code(table.columns[j], value) for j, value in held.items()}
    return Question(position, readout, *doses, kind, through, held, mapping(among, "among"), graph_is_given)
