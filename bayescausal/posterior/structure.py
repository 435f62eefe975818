"""What a posterior says about graphs."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescausal.data.table import Table
from bayescausal.errors import InputError, unknown_name
from bayescausal.graphs.equivalence.classes import pag, pattern
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.priors.forms import forms_of
from bayescausal.queries.draws import Draws, allot
from bayescausal.search.weighing import Weighing, log_evidences
from bayescausal.specs.assembly import confounded_pairs_of, edges_of, graph_of
from bayescausal.specs.rows import Rows

_RANKED = 20  # of a search's graphs
_TIE = 1.0  # nats of evidence that are not worth a mention

type Which = int | str | Graph


@dataclass(frozen=True)
class Call:
    """What was asked, in JSON's types."""

    verb: str
    seed: int
    source: str | None = None  # the data's file name
    arguments: dict[str, Any] = field(default_factory=dict)  # the keywords that the user gave


def _positive(count: int) -> int:
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"count={count!r} is not usable. Give a whole number, 1 or above.")
    return count


class Structure:
    def __init__(self, rows: Rows, weighing: Weighing, call: Call, knowledge: Knowledge | None = None) -> None:
        self.rows, self.weighing, self.call, self.knowledge = rows, weighing, call, knowledge
        self._graphs: dict[int, Graph] = {}

    @property
    def table(self) -> Table:
        return self.rows.table

    @property
    def variables(self) -> tuple[str, ...]:
        return self.table.names

    @property
    def types(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.table.columns if not column.lag}

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data."""
        return self.table.notes

    @cached_property
    def draws(self) -> Draws:
        return Draws(self.rows, self.weighing, self.call.seed)

    def graph(self, which: Which = 0) -> Graph:
        """A candidate by its name, by its edges, or by its rank among the graphs counting from 0."""
        index = self.index_of(which)
        if index not in self._graphs:
            self._graphs[index] = graph_of((self.weighing.units[i] for i in self.weighing.graphs[index]), self.table)
        return self._graphs[index]

    def spelt_out(self, which: Which) -> Graph | None:
        """The graph, if it is given by its edges rather than by a candidate's name or rank."""
        is_text = isinstance(which, str) and which not in self.weighing.names and ("->" in which or "<-" in which)
        if not (is_text or isinstance(which, Graph)):
            return None
        graph = Graph(which, cycles=True).on(self.variables)
        if any(lag > self.table.lags for *_, lag in graph.lagged):
            raise InputError(f"{graph} has a longer lag than this posterior. Fit it again with more lags.")
        return graph

    def index_of(self, which: Which) -> int:
        names = self.weighing.names
        if isinstance(which, str) and which in names:
            return names.index(which)
        if (graph := self.spelt_out(which)) is not None:
            for index in range(len(names)):
                if self.graph(index) == graph:
                    return index
            raise InputError(f"{graph} is not among this posterior's graphs. Give it to bc.fit.")
        if not isinstance(which, int | np.integer) or not 0 <= which < len(names):
            raise InputError(f"{unknown_name('graph', which, names)} Or give a rank from 0 to {len(names) - 1}.")
        return int(which)

    @property
    def ranking(self) -> pd.DataFrame:
        """Every listed candidate, or a search's best graphs."""
        return self.top(_RANKED if self.weighing.diagnostics else None)

    def top(self, count: int | None = _RANKED) -> pd.DataFrame:
        """The likeliest candidates. `log_bayes_factor` is against the first, and `tied` means too close to call."""
        weighing = self.weighing
        graphs = weighing.graphs[: None if count is None else _positive(count) + 1]  # the first may tie with the next
        evidence, error = log_evidences(graphs, weighing.units, weighing.scores)
        texts = [str(self.graph(i)) for i in range(len(graphs))]
        listed = list(zip(weighing.names, texts, evidence, error, weighing.probabilities, strict=False))
        listed += [(model.name, "your PyMC model", *model[1:]) for model in weighing.own_models]
        frame = pd.DataFrame(
            listed, columns=["name", "graph", "log_marginal_likelihood", "standard_error", "probability"]
        )
        frame = frame.sort_values("probability", ascending=False, kind="stable", ignore_index=True)
        gap = frame.log_marginal_likelihood - frame.log_marginal_likelihood[0]
        tied = gap.abs() < np.clip(2 * np.hypot(frame.standard_error, frame.standard_error[0]), _TIE, 2 * _TIE)
        tied &= frame.probability > frame.probability[0] / 10  # else the prior has settled it
        return frame.assign(log_bayes_factor=gap, tied=tied & (tied.sum() > 1)).iloc[:count]

    def _matrix(self, values: np.ndarray, name: str) -> xr.DataArray:
        names = list(self.variables)
        return xr.DataArray(np.clip(values, 0, 1), {"cause": names, "effect": names}, ("cause", "effect"), name)

    @cached_property
    def _edges(self) -> np.ndarray:
        """[column, variable], lagged columns included."""
        edges = np.zeros((len(self.table.columns), len(self.variables)))
        for unit, probability in zip(self.weighing.units, self.weighing.unit_probabilities, strict=True):
            for edge in edges_of(unit):
                edges[edge] += probability
        return edges

    @property
    def edge_probabilities(self) -> xr.DataArray:
        return self._matrix(self._edges[: len(self.variables)], "edge probability")

    @property
    def confounder_probabilities(self) -> xr.DataArray:
        """That the two share a hidden cause."""
        shared = np.zeros((len(self.variables),) * 2)
        for unit, probability in zip(self.weighing.units, self.weighing.unit_probabilities, strict=True):
            for pair in confounded_pairs_of(unit):
                shared[pair] += probability
        return self._matrix(shared + shared.T, "hidden cause probability")

    @property
    def lagged_edge_probabilities(self) -> xr.DataArray:
        """Dims (lag, cause, effect)."""
        size = len(self.variables)
        if not self.table.lags:
            raise InputError("This posterior has no lags. Pass lags=1 or more when you fit a time series.")
        lagged = [
            self._matrix(edges, "lagged edge probability") for edges in self._edges[size:].reshape(-1, size, size)
        ]
        return xr.concat(lagged, pd.RangeIndex(1, len(lagged) + 1, name="lag"))

    @property
    def lag_probabilities(self) -> pd.Series:
        """Of each lag order, which is a graph's longest lag. All orders are scored on the same rows."""
        lags = [column.lag for column in self.table.columns]
        longest = np.array([max((lags[j] for j, _ in edges_of(unit)), default=0) for unit in self.weighing.units])
        shares = np.bincount(longest[self.weighing.graphs].max(1), self.weighing.shares, self.table.lags + 1)
        return pd.Series(shares, name="probability").rename_axis("lag order")

    @cached_property
    def ancestor_probabilities(self) -> xr.DataArray:
        """That a chain of same-time edges leads from the cause to the effect."""
        size, weighing = len(self.variables), self.weighing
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
        return self._matrix(total, "ancestor probability")

    def probability(self, feature: Callable[[Graph], Any]) -> float:
        """The posterior mean of any function of a graph: for a yes-or-no feature, its probability."""
        if not callable(feature) or not isinstance(feature(self.graph()), Real | np.bool_):
            raise InputError(
                "The feature must be a function from a graph to True, False or a number, "
                "such as lambda graph: 'x' in graph.ancestors('y')."
            )
        return float(sum(share * float(feature(self.graph(i))) for i, share in enumerate(self.weighing.shares)))

    def sample_graphs(self, count: int = 100, seed: int = 0) -> list[Graph]:
        return [self.graph(i) for i in allot(self.weighing.shares, _positive(count), np.random.default_rng(seed))]

    @property
    def classes(self) -> pd.DataFrame:
        """The probability of each Markov equivalence class: all that Gaussian errors can tell."""
        mass: Counter[str] = Counter()
        members: Counter[str] = Counter()
        for index, share in enumerate(self.weighing.shares):
            graph = self.graph(index)
            plain = not graph.is_cyclic and not (graph.hidden and graph.lagged)
            label = str((pag if graph.hidden else pattern)(graph) if plain else graph)
            mass[label] += share
            members[label] += 1
        listed = [(label, members[label], probability) for label, probability in mass.most_common()]
        return pd.DataFrame(listed, columns=["class", "graphs", "probability"])

    @cached_property
    def forms(self) -> pd.DataFrame:
        """For each variable, the probability of each mechanism, error family, kind of hidden cause and change."""
        mass: Counter[tuple[str, ...]] = Counter()
        weighing = self.weighing
        for unit, score, chance in zip(weighing.units, weighing.scores, weighing.unit_probabilities, strict=True):
            for form, share in zip(
                forms_of(self.rows, unit) if chance > 1e-4 else (), score.probabilities, strict=False
            ):
                for each in form.equations:
                    mass[each.node.name, each.mechanism.name, each.response.name, form.hidden, each.change] += (
                        chance * share
                    )
        listed = sorted(mass.most_common(), key=lambda item: self.variables.index(item[0][0]))
        columns = ["variable", "mechanism", "errors", "hidden", "change", "probability"]
        return pd.DataFrame([(*key, value) for key, value in listed if value > 1e-4], columns=columns)

    @property
    def change_probabilities(self) -> pd.DataFrame:
        """That each variable's mechanism is the same in all groups, shifted in level and spread, or different."""
        if not self.table.group_labels:
            raise InputError("This posterior has no groups. Pass groups= the name of a column of sites or regimes.")
        table = self.forms.pivot_table("probability", "variable", "change", "sum", fill_value=0.0)
        table = table.reindex(index=list(self.variables), columns=["same", "shifted", "different"], fill_value=0.0)
        return table.div(table.sum(axis=1), axis=0)
