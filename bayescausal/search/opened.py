"""A weighing over the same graphs, in which named hidden variables are columns like the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescausal.data.table import Column
from bayescausal.graphs.units import Unit
from bayescausal.graphs.walks import reachable
from bayescausal.search.weighing import Weighing


def hidden_names(weighing: Weighing) -> tuple[str, ...]:
    """Those of the likeliest graph come first."""
    units = (weighing.units[i] for i in dict.fromkeys(weighing.graphs.ravel().tolist()))
    return tuple(dict.fromkeys(cause.name for unit in units for cause in unit.named if cause.name))


def is_layered(weighing: Weighing) -> bool:
    return any(unit.is_layered for unit in weighing.units)


def opened(weighing: Weighing, records: Sequence[tuple[int, Column]] = ()) -> tuple[Weighing, list[int]]:
    """And the unit that each of its own comes from, which is -1 for a hidden variable that a graph does not have.

    Each of `records` is a further column that hangs from the one at that position.
    """
    names, size = hidden_names(weighing), len(weighing.columns)
    at = {name: size + k for k, name in enumerate(names)}
    columns = (*weighing.columns, *(Column(name, "continuous", is_hidden=True) for name in names))
    units, origins = [Unit.single(position) for position in at.values()], [-1] * len(names)
    hanging = {j: position for position, (j, _) in enumerate(records, len(columns))}
    graphs = np.zeros((len(weighing.graphs), len(columns) + len(records)), int)
    graphs[:, size : len(columns)] = range(len(names))
    for origin, unit in enumerate(weighing.units):
        holders = weighing.graphs[:, unit.members[0]] == origin
        for piece in [*_pieces(unit, at), *(Unit.single(hanging[j], (j,)) for j in unit.members if j in hanging)]:
            graphs[np.ix_(holders, piece.members)] = len(units)
            units.append(piece)
            origins.append(origin)
    mass = np.bincount(graphs.ravel(), np.repeat(weighing.shares, graphs.shape[1]), len(units))
    return replace(
        weighing,
        columns=(*columns, *(column for _, column in records)),
        units=units,
        scores=[weighing.scores[origin] for origin in origins],
        unit_probabilities=mass / [len(unit.members) for unit in units],
        graphs=graphs,
    ), origins


def _pieces(unit: Unit, at: dict[str, int]) -> list[Unit]:
    if not unit.named and not unit.noisy:
        return [unit]
    parents = dict(zip(unit.members, map(set, unit.parents), strict=True))
    parents |= {at[cause.name]: set(cause.parents) for cause in unit.named if cause.name}
    hidden = [] if unit.named else list(unit.hidden)
    for cause in unit.named:
        effects = tuple(sorted([*cause.children, *(at[unit.named[k].name] for k in cause.below)]))
        hidden += [effects] * (not cause.name)
        for effect in effects if cause.name else ():
            parents[effect].add(at[cause.name])
    teams = (reachable([j], lambda a: [b for group in hidden if a in group for b in group]) for j in parents)
    return [
        Unit(team, tuple(tuple(sorted(parents[j])) for j in team), tuple(sorted(h for h in hidden if h[0] in team)))
        for team in dict.fromkeys(tuple(sorted(team)) for team in teams)
    ]
