"""The distribution of every variable after an intervention, or after an observation."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from bayescausal.data.table import Table
from bayescausal.errors import InputError, LimitError
from bayescausal.queries.correction.corrections import corrections_for
from bayescausal.queries.draws import allot
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import Cases, code, column_in, meets, observed, variable, with_values
from bayescausal.queries.question import Shift, amount_of
from bayescausal.queries.support import beyond_the_data
from bayescausal.queries.worlds import Action, Worlds

MOST_CELLS = 200_000_000  # of a result
_TRIES = 100  # rows for each joint draw, from which those that meet a condition are picked
_CENTRINGS = 6
_FARTHEST = 0.5  # standard deviations from a given value, within which there must be a row


def action_of(table: Table, settings: Mapping[str, Any], size: tuple[int, int], rng: np.random.Generator) -> Action:
    """A setting is a value, a Shift, a list to draw from, or a distribution with SciPy's `rvs`."""
    values, shifts = dict[int, np.ndarray](), dict[int, np.ndarray]()
    for name, setting in settings.items():
        position = variable(table, name)
        column = table.columns[position]
        if isinstance(setting, Shift):
            shifts[position] = np.array(amount_of(column, setting))
        elif hasattr(setting, "rvs"):
            values[position] = column.encode(setting.rvs(size=size, random_state=rng))
        elif np.ndim(setting):
            choices = column.encode(setting).ravel()
            if not len(choices) or not np.isfinite(choices).all():
                raise InputError(f"The values to draw {name!r} from must be finite, and there must be at least one.")
            values[position] = rng.choice(choices, size)
        else:
            values[position] = np.array(code(column, setting))
    return Action(1, values, shifts)


def after(
    paths: Paths,
    chosen: np.ndarray,
    cases: Cases,
    action: Action,
    rng: np.random.Generator,
    among: Collection[str] = (),
) -> Cases:
    """The rows after an action that has one world. `among` names the columns by which they were picked."""
    everything, corrections = range(paths.size), corrections_for(paths, [*action.values, *action.shifts], among)
    worlds = Worlds(
        paths, chosen, cases, action, corrections.reach(action.values.keys(), everything)[chosen], rng, corrections
    )
    times = [bool(column.event) for column in paths.table.columns]
    return with_values(cases, {j: worlds[j][0].clip(0) if times[j] else worlds[j][0] for j in everything})


def dataset(table: Table, values: np.ndarray, dims: list[str], warnings: list[str]) -> xr.Dataset:
    """In the user's labels. A dimension gives way to a variable of the same name."""
    while clash := set(dims) & set(table.names):
        dims = [f"{dim}_" if dim in clash else dim for dim in dims]
    decoded = {name: (dims, table.columns[j].decode(values[j])) for j, name in enumerate(table.names)}
    return xr.Dataset(decoded, attrs={"warnings": " ".join(warnings)})


def extrapolations(paths: Paths, action: Action, values: np.ndarray) -> list[str]:
    found = (beyond_the_data(paths.rows.scales[j], values[j]) for j in [*action.values, *action.shifts])
    return [sentence for sentence in found if sentence]


def check_count(count: int) -> int:
    if not isinstance(count, int | np.integer) or count < 1:
        raise InputError(f"draws must be a whole number above zero, not {count!r}.")
    return count


def intervene(paths: Paths, settings: dict[str, Any], given: dict[str, Any], count: int) -> xr.Dataset:
    values, _, warnings = intervened(paths, settings, given, count)
    return dataset(paths.table, values, ["draw"], warnings)


def intervened(
    paths: Paths, settings: dict[str, Any], given: dict[str, Any], count: int
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """(columns, count) values, the joint draw of each, and warnings."""
    table, chosen = paths.table, np.arange(len(paths.draws))
    if check_count(count) * len(table.columns) > MOST_CELLS:
        raise LimitError(f"The limit is {MOST_CELLS:,} values in all. Ask for fewer draws.")
    for name in settings.keys() & given.keys():
        if not (isinstance(settings[name], Shift) or np.ndim(settings[name]) or hasattr(settings[name], "rvs")):
            raise InputError(f"{name!r} is set to one value, so it cannot also be given. Leave it out of one.")
    rng = paths.draws.generator("do", sorted(settings), sorted(given))
    acted_on = [variable(table, name) for name in settings]
    cases = observed(paths.rows, acted_on)
    untouched = set(table.names) - {
        table.names[j] for j in np.flatnonzero(corrections_for(paths, acted_on).order.later.any(0))
    }
    early = {name: value for name, value in given.items() if name in untouched or name not in table.names}
    late = {name: value for name, value in given.items() if name not in early}
    size = (len(chosen), max(-(-count // len(chosen)), _TRIES * bool(late)))
    cases = cases.take(allot(_likeness(paths, cases, early)[0], size[0] * size[1], rng).reshape(size))
    action = action_of(table, settings, size, rng)
    cases = replace(after(paths, chosen, cases, action, rng, early), weight=np.ones(size))
    kept = allot(_likeness(paths, cases, late).T.ravel(), count, rng) if late else np.arange(count)
    if exact := {table.position(name): np.array(float(v)) for name, v in given.items() if _is_exact(table, name, v)}:
        # Rows near an exact value are moved the rest of the way.
        still = {j: cases.values[j] for j in action.values}
        cases = after(paths, chosen, cases, Action(1, still | exact), rng)
    values = cases.values.transpose(0, 2, 1).reshape(len(cases.values), -1)[:, kept]
    return values, kept % len(chosen), extrapolations(paths, action, values)


def _is_exact(table: Table, name: str, condition: Any) -> bool:
    """Whether this is one value of a continuous variable, which rows can only come near."""
    if name not in table.names or not isinstance(condition, Real):
        return False
    column = table.columns[table.position(name)]
    return column.kind == "continuous" and condition != column.atom


def _likeness(paths: Paths, cases: Cases, given: Mapping[str, Any]) -> np.ndarray:
    """(draws, rows): weights under which the rows stand for those that meet the conditions."""
    weights, gaps = np.broadcast_to(cases.weight, cases.values.shape[1:]), []
    for name, condition in given.items():
        column, values = column_in(paths.table, cases, name)
        if _is_exact(paths.table, name, condition):
            spread = paths.rows.scales[paths.table.position(name)].spread
            gaps.append((values - code(column, condition)).ravel() / spread)
        else:
            weights = weights * meets(column, values, condition)
    if not (weights.ravel() * (np.abs(gaps) < _FARTHEST).all(0)).any():
        raise InputError(f"Nothing like {dict(given)} occurs. Give values within the data, or ranges (low, high).")
    if not gaps:
        return weights
    # A Gaussian window, moved until the rows in it are centred on the given values.
    width, centre = len(paths.table.values) ** (-1 / (4 + len(gaps))), np.zeros((len(gaps), 1))
    for _ in range(_CENTRINGS):
        window = weights.ravel() * np.exp(-(((gaps - centre) / width) ** 2).sum(0) / 2)
        centre = np.clip(centre - (gaps @ window / window.sum())[:, None], -_FARTHEST, _FARTHEST)
    return window.reshape(weights.shape)
