"""What a weighing says about graphs."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.graphs.equivalence.classes import pag, pattern
from bayescausal.graphs.graph import Graph
from bayescausal.inference.models import Models
from bayescausal.search.weighing import Weighing
from bayescausal.specs.assembly import confounded_pairs_of, edges_of

_LISTED = 1e-4  # a form's probability


def edges(weighing: Weighing) -> np.ndarray:
    """[lag, cause, effect], from lag 0."""
    size = len(weighing.variables)
    found = np.zeros((len(weighing.columns), size))
    for unit, probability in zip(weighing.units, weighing.unit_probabilities, strict=True):
        for edge in edges_of(unit):
            found[edge] += probability
    return found.clip(0, 1).reshape(-1, size, size)


def confounders(weighing: Weighing) -> np.ndarray:
    shared = np.zeros((len(weighing.variables),) * 2)
    for unit, probability in zip(weighing.units, weighing.unit_probabilities, strict=True):
        for pair in confounded_pairs_of(unit):
            shared[pair] += probability
    return (shared + shared.T).clip(0, 1)


def likely_groups(weighing: Weighing, threshold: float) -> dict[tuple[int, ...], float]:
    """The children of hidden causes, with the least probability that two of them share one.

    A group within another is left out, unless it is itself that likely to have a cause of its own.
    """
    shared, own = confounders(weighing), Counter[tuple[int, ...]]()
    for unit, probability in zip(weighing.units, weighing.unit_probabilities, strict=True):
        own.update(dict.fromkeys(unit.hidden, probability))
    groups = {*own, *map(tuple, np.argwhere(np.triu(shared) > threshold).tolist())}
    chances = {group: min(shared[pair] for pair in combinations(group, 2)) for group in sorted(groups)}
    likely = [set(group) for group, chance in chances.items() if chance > threshold]
    return {
        group: float(chance)
        for group, chance in chances.items()
        if chance > threshold and (own[group] > threshold or not any(set(group) < other for other in likely))
    }


def links(weighing: Weighing) -> np.ndarray:
    """That a pair is joined at the same time, by an edge either way or by a hidden cause."""
    size = len(weighing.variables)
    found = np.zeros((size, size))
    for unit, probability in zip(weighing.units, weighing.unit_probabilities, strict=True):
        for pair in {(min(edge), max(edge)) for edge in edges_of(unit) if edge[0] < size} | confounded_pairs_of(unit):
            found[pair] += probability
    return (found + found.T).clip(0, 1)


def lag_orders(weighing: Weighing) -> np.ndarray:
    lags = [column.lag for column in weighing.columns]
    longest = np.array([max((lags[j] for j, _ in edges_of(unit)), default=0) for unit in weighing.units])
    return np.bincount(longest[weighing.graphs].max(1), weighing.shares, max(lags) + 1)


def ancestors(weighing: Weighing) -> np.ndarray:
    size = len(weighing.variables)
    parents = [[j for j in each if j < size] for unit in weighing.units for each in unit.parents]
    first = np.cumsum([0, *(len(unit.members) for unit in weighing.units)])
    total = np.zeros((size, size))
    for graph, share in zip(weighing.graphs, weighing.shares, strict=True):
        reach = np.zeros((size, size), np.float32)
        for variable, unit in enumerate(graph):
            reach[parents[first[unit] + weighing.units[unit].members.index(variable)], variable] = 1
        while (wider := np.minimum(reach + reach @ reach, 1)).sum() > reach.sum():
            reach = wider
        total += share * reach
    return total.clip(0, 1)


def mean_of(weighing: Weighing, feature: Callable[[Graph], Any]) -> float:
    return float(sum(share * float(feature(weighing.graph(i))) for i, share in enumerate(weighing.shares)))


def classes(weighing: Weighing) -> pd.DataFrame:
    mass: Counter[str] = Counter()
    members: Counter[str] = Counter()
    for index, share in enumerate(weighing.shares):
        graph = weighing.graph(index)
        plain = not graph.is_cyclic and not (graph.hidden and graph.lagged)
        label = str((pag if graph.hidden else pattern)(graph) if plain else graph)
        mass[label] += share
        members[label] += 1
    listed = [(label, members[label], probability) for label, probability in mass.most_common()]
    return pd.DataFrame(listed, columns=["class", "graphs", "probability"])


def forms(models: Models, weighing: Weighing) -> pd.DataFrame:
    mass: Counter[tuple[str, ...]] = Counter()
    for i in (i for i in weighing.notable_units if weighing.unit_probabilities[i] > _LISTED):
        chances = weighing.unit_probabilities[i] * weighing.scores[i].probabilities
        for spec, chance in zip(models[weighing.units[i]], chances, strict=True):
            for each in spec.equations:
                mass[each.name, each.mechanism, each.response.name, spec.hidden, each.change] += chance
    listed = sorted(mass.most_common(), key=lambda item: weighing.variables.index(item[0][0]))
    columns = ["variable", "mechanism", "errors", "hidden", "change", "probability"]
    return pd.DataFrame([(*key, value) for key, value in listed if value > _LISTED], columns=columns)


def changes(models: Models, weighing: Weighing) -> pd.DataFrame:
    table = forms(models, weighing).pivot_table("probability", "variable", "change", "sum", fill_value=0.0)
    table = table.reindex(index=list(weighing.variables), columns=["same", "shifted", "different"], fill_value=0.0)
    return table.div(table.sum(axis=1), axis=0)
