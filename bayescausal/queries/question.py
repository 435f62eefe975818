"""A question about an effect, checked and put in the table's own terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bayescausal.data.table import Column
from bayescausal.errors import InputError, unknown_name
from bayescausal.queries.horizons import Doses, horizon_of
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import code, mapping, variable
from bayescausal.queries.readouts import Readout, level_scores
from bayescausal.specs.rows import Rows
from bayescausal.specs.scales import Scale

KINDS = ("total", "controlled direct", "natural direct", "natural indirect")
SCALES = ("difference", "ratio", "odds")


@dataclass(frozen=True)
class Shift:
    """Add an amount to whatever the variable would have been."""

    amount: float


class Contrast(NamedTuple):
    cause: int
    control: float
    treated: float
    is_shift: bool = False  # the two are amounts that are added


def doses_in(contrasts: Sequence[Contrast]) -> Doses:
    return {each.cause: (each.control, each.treated) for each in contrasts if not each.is_shift}


@dataclass(frozen=True, eq=False)
class Question:
    contrasts: tuple[Contrast, ...]  # the causes that are set together
    readout: Readout
    per: float = 1.0  # the effect is divided by this
    kind: str = "total"
    mediators: tuple[int, ...] = ()  # of a natural effect; none means all
    holding: Mapping[int, float] = field(default_factory=dict)  # of a controlled effect; none means all, as observed
    among: Mapping[str, Any] = field(default_factory=dict)
    scale: str = "difference"

    @property
    def causes(self) -> list[int]:
        return [each.cause for each in self.contrasts]

    @property
    def doses(self) -> Doses:
        return doses_in(self.contrasts)

    @property
    def cause(self) -> int:
        """The first, as for `control` and `treated`."""
        return self.contrasts[0].cause

    @property
    def control(self) -> float:
        return self.contrasts[0].control

    @property
    def treated(self) -> float:
        return self.contrasts[0].treated

    @property
    def outcome(self) -> int:
        return self.readout.position

    def has_path(self, paths: Paths) -> np.ndarray:
        """The draws whose graph lets this effect differ from zero."""
        below, named = paths.below([self.cause]), [*self.mediators, *self.holding]
        if self.kind == "total":
            changed = [each.cause for each in self.contrasts if each.control != each.treated] or self.causes
            return paths.below(changed, [each.cause for each in self.contrasts if not each.is_shift])[:, self.outcome]
        if self.kind == "natural indirect":
            between = below & paths.above([self.outcome], [self.cause])
            between[:, [self.cause, self.outcome]] = False
            return (between[:, named] if named else between).any(1)
        if named:
            return paths.below([self.cause], named)[:, self.outcome]
        return paths.parents(self.outcome)[:, self.cause]


def readout_of(rows: Rows, outcome: Any, level: Any = None, horizon: Any = None, doses: Doses | None = None) -> Readout:
    position = variable(rows.table, outcome)
    column = rows.table.columns[position]
    if level is not None:
        if not column.levels:
            raise InputError(f"{column.name!r} is a number and has no levels. Leave out level=.")
        if horizon is None:
            return Readout(position, np.eye(len(column.levels))[int(code(column, level))])
    if horizon is not None or column.event:
        return Readout(position, horizon=horizon_of(rows, position, horizon, doses or {}))
    if column.kind == "categorical":
        raise InputError(
            f"{column.name!r} is categorical, so it has no mean. Ask for the probability of one of its levels with "
            f"level=: {', '.join(map(repr, column.levels[:20]))}."
        )
    return Readout(position, level_scores(column) if column.levels else None)


def amount_of(column: Column, shift: Shift) -> float:
    if column.levels or not isinstance(shift.amount, Real) or not np.isfinite(shift.amount):
        raise InputError(f"A Shift adds a finite number to a numeric variable. Set {column.name!r} to a value instead.")
    return float(shift.amount)


def contrast_of(scale: Scale, position: int, control: Any, treated: Any) -> tuple[Contrast, float]:
    """And the number of units that it is divided by."""
    if not any(isinstance(each, Shift) for each in (control, treated)):
        low, high, per = doses_of(scale, control, treated)
        return Contrast(position, low, high), per
    if not all(isinstance(each, Shift | None) for each in (control, treated)):
        raise InputError("A Shift is compared with the rows as they are, or with another Shift. Leave out the value.")
    low, high = (0.0 if each is None else amount_of(scale.column, each) for each in (control, treated))
    return Contrast(position, low, high, is_shift=True), 1.0


def _by_cause(given: Any, names: list[str], keyword: str) -> list[Any]:
    if isinstance(given, Mapping):
        for name in map(str, given):
            if name not in names:
                raise InputError(f"In {keyword}: {unknown_name('cause', name, names)}")
        return [mapping(given, keyword).get(name) for name in names]
    if not isinstance(given, list | tuple) or len(names) == 1 != len(given):
        return [given] * len(names)
    if len(given) != len(names):
        raise InputError(f"{keyword} needs one value for each of the {len(names)} causes, or a dict by cause.")
    return list(given)


def _contrasts(rows: Rows, cause: Any, control: Any, treated: Any) -> tuple[list[Contrast], float]:
    """One that changes something comes first."""
    names = [str(name) for name in (cause if isinstance(cause, list | tuple) else [cause])]
    if not names or len({*names}) < len(names):
        raise InputError("Name one cause, or a list of different ones.")
    positions = [variable(rows.table, name) for name in names]
    doses = zip(positions, _by_cause(control, names, "control"), _by_cause(treated, names, "treated"), strict=True)
    found, pers = zip(*(contrast_of(rows.scales[j], j, low, high) for j, low, high in doses), strict=True)
    return sorted(found, key=lambda each: each.control == each.treated), pers[0] if len(pers) == 1 else 1.0


def _check_scale(rows: Rows, readout: Readout, scale: Any) -> None:
    if scale not in SCALES:
        raise InputError(unknown_name("scale", scale, SCALES))
    name, sample = rows.names[readout.position], rows.scales[readout.position].sample
    if scale == "odds" and not readout.is_probability:
        raise InputError(f"Odds need a probability. Name one level of {name!r} with level=, or use scale='ratio'.")
    if scale == "ratio" and readout.of(sample).min() < 0:
        raise InputError(f"{name!r} takes negative values, so a ratio of its means has no meaning. Leave out scale=.")


def doses_of(scale: Scale, control: Any, treated: Any) -> tuple[float, float, float]:
    """The two values of the cause, and the number of units that their contrast is divided by."""
    column = scale.column
    low, high = usual_doses(scale)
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


def usual_doses(scale: Scale, quantile: float = 0.25) -> tuple[float, float]:
    if scale.column.kind == "categorical":
        commonest = np.argsort(-scale.shares, kind="stable")
        return float(commonest[0]), float(commonest[1])
    for tail in (quantile, 0.05, 0.0):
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
    scale: str = "difference",
    horizon: Any = None,
) -> Question:
    table, (contrasts, per) = rows.table, _contrasts(rows, cause, control, treated)
    causes = [each.cause for each in contrasts]
    readout = readout_of(rows, outcome, level, horizon, doses_in(contrasts))
    if readout.position in causes:
        raise InputError(f"{str(outcome)!r} is both the cause and the outcome. Name two different variables.")
    if kind not in KINDS:
        raise InputError(unknown_name("kind of effect", kind, KINDS))
    if kind != "total" and (len(contrasts) > 1 or contrasts[0].is_shift):
        raise InputError("Direct and indirect effects compare two values of one cause. Leave out kind=.")
    _check_scale(rows, readout, scale)
    names = [] if mediators is None else list(mediators) if isinstance(mediators, list | tuple | set) else [mediators]
    through = tuple(sorted({variable(table, name) for name in names}))
    held = {variable(table, name): value for name, value in mapping(holding, "holding").items()}
    if through and not kind.startswith("natural"):
        raise InputError("mediators= goes with a natural direct or indirect effect. To fix them, use holding=.")
    if held and kind != "controlled direct":
        raise InputError("holding= goes with kind='controlled direct'.")
    if {*causes, readout.position} & {*through, *held}:
        raise InputError("The cause and the outcome cannot be mediators. Name the variables between them.")
    held = {j: code(table.columns[j], value) for j, value in held.items()}
    return Question(tuple(contrasts), readout, per, kind, through, held, mapping(among, "among"), scale)
