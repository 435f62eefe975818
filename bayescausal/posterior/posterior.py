"""The one type of answer. It holds results, and hands each query what that needs."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import cached_property
from html import escape
from numbers import Integral, Real
from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from bayescausal.call import Call
from bayescausal.certainty import LIKELY
from bayescausal.checks.result import Check
from bayescausal.checks.verdict import verdict
from bayescausal.data.table import Table
from bayescausal.errors import InputError, unknown_name
from bayescausal.graphs.constraints import Constraints
from bayescausal.graphs.graph import MOST_IN_NOTEBOOK, Graph
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.graphs.picture.diagram import Diagram
from bayescausal.inference.models import Models
from bayescausal.inference.own_model import OwnModel
from bayescausal.inference.scorer import Scorer
from bayescausal.posterior import structure, summary
from bayescausal.posterior.arrows import arrows
from bayescausal.posterior.consensus import consensus
from bayescausal.posterior.datatree import to_datatree
from bayescausal.posterior.picture import picture
from bayescausal.posterior.updating import updated, weigh_again
from bayescausal.queries import estimation
from bayescausal.queries.counterfactuals import Causation, causation, counterfactual
from bayescausal.queries.decisions.actions import best_actions
from bayescausal.queries.decisions.blame import explain, explain_change
from bayescausal.queries.decisions.experiments import next_experiments
from bayescausal.queries.decisions.questions import next_questions
from bayescausal.queries.draws import Draws, allot
from bayescausal.queries.hidden import Unfolded, hidden_values
from bayescausal.queries.impulse import impulse_response
from bayescausal.queries.interventions import intervene
from bayescausal.queries.matrix import effect_matrix
from bayescausal.queries.paths import Paths
from bayescausal.queries.population import mapping, variable
from bayescausal.queries.propensity import Propensity, propensity
from bayescausal.queries.question import Question, ask, readout_of
from bayescausal.queries.subgroups import by_subgroup
from bayescausal.queries.survival import survival
from bayescausal.search.opened import hidden_names, is_layered, opened
from bayescausal.search.ranking import ranking
from bayescausal.search.weighing import Weighing

if TYPE_CHECKING:
    import pymc as pm

_RANKED = 20  # of a search's graphs
_SEVERAL = Mapping | list | tuple | set

type Which = int | str | Graph


class Posterior:
    """A posterior over causal graphs and their parameters, from `fit`, `compare`, `direction` or `discover`."""

    def __init__(self, draws: Draws, call: Call, knowledge: Knowledge | None = None) -> None:
        self.draws, self.call, self.knowledge = draws, call, knowledge
        self.models, self.weighing, self.table = draws.models, draws.weighing, draws.models.table

    @property
    def variables(self) -> tuple[str, ...]:
        return self.table.names

    @cached_property
    def hidden_variables(self) -> tuple[str, ...]:
        """Those that the graphs name. Any can be the cause or the outcome of an effect."""
        return hidden_names(self.weighing)

    @cached_property
    def _shown(self) -> Weighing:
        """Where a hidden variable has causes, they all have rows and columns in the matrices."""
        has_causes = any(cause.parents or cause.below for unit in self.weighing.units for cause in unit.named)
        return opened(self.weighing)[0] if has_causes else self.weighing

    @property
    def nodes(self) -> tuple[str, ...]:
        """The rows and columns of the matrices: the variables, and then the hidden ones if any of those has causes."""
        return self._shown.variables

    @property
    def types(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.table.columns if not column.lag}

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data."""
        return self.table.notes

    @property
    def finding(self) -> list[str]:
        """The finding in plain sentences, the headline first."""
        return [
            *summary.finding(self.call, self.weighing),
            *summary.reasons(self.call, self.arrows),
            *summary.qualifications(self.call, self.models, self.weighing),
        ]

    @property
    def verdict(self) -> str:
        """Whether the likeliest graph passes the quick tests of fit, in one sentence."""
        return verdict(self.models, self.weighing, alone=self.call.verb == "fit")

    def __str__(self) -> str:
        paragraphs = [" ".join([*self.finding, self.verdict]), *(f"Note: {note}" for note in self.notes)]
        return "\n".join(fill(paragraph, 100, break_on_hyphens=False) for paragraph in paragraphs)

    __repr__ = __str__

    def _diagram(self, threshold: float = 0.5) -> Diagram:
        if len(self.weighing.graphs) == 1 and not self.weighing.diagnostics:
            return self.graph()._diagram()
        return picture(self.weighing, self._shown, self.consensus(threshold), self.hidden_variables, threshold)

    def _repr_html_(self) -> str:
        from bayescausal.graphs.picture.drawing import diagram_svg

        headline, *rest = map(escape, [*self.finding, self.verdict])
        body, diagram = f"<p><b>{headline}</b> {' '.join(rest)}</p>", self._diagram()
        if len(diagram.nodes) + len(diagram.links) <= MOST_IN_NOTEBOOK:
            drawn = b64encode(diagram_svg(diagram).encode()).decode()
            body += f'<img alt="The likely links" style="background: white" src="data:image/svg+xml;base64,{drawn}">'
        if self.call.verb in ("compare", "direction"):
            body += self.top(6).to_html(index=False, float_format="{:.2f}".format)
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}<ul>{notes}</ul></div>'

    # Graphs

    def graph(self, which: Which = 0) -> Graph:
        """A candidate by its name, by its edges, or by its rank among the graphs counting from 0."""
        return self.weighing.graph(self._rank_of(which))

    def _spelt_out(self, which: Which) -> Graph | None:
        is_text = isinstance(which, str) and which not in self.weighing.names and ("->" in which or "<-" in which)
        if not (is_text or isinstance(which, Graph)):
            return None
        graph = Graph(which, cycles=True).on(self.variables)
        if any(lag > self.table.lags for *_, lag in graph.lagged):
            raise InputError(f"{graph} has a longer lag than this posterior. Fit it again with more lags.")
        return graph

    def _own_model(self, which: Which) -> OwnModel | None:
        return next((model for model in self.weighing.own_models if model.name == which), None)

    def _rank_of(self, which: Which) -> int:
        names = self.weighing.names
        if isinstance(which, str) and which in names:
            return names.index(which)
        if (graph := self._spelt_out(which)) is not None:
            for rank in range(len(names)):
                if self.weighing.graph(rank) == graph:
                    return rank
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
        return ranking(self.weighing, None if count is None else _positive(count))

    def _matrix(self, values: np.ndarray, name: str) -> xr.DataArray:
        names = list(self.nodes)
        return xr.DataArray(values.copy(), {"cause": names, "effect": names}, ("cause", "effect"), name)

    @cached_property
    def _edges(self) -> np.ndarray:
        return structure.edges(self._shown)

    @property
    def edge_probabilities(self) -> xr.DataArray:
        return self._matrix(self._edges[0], "edge probability")

    @property
    def confounder_probabilities(self) -> xr.DataArray:
        """That the two share a hidden cause."""
        return self._matrix(structure.confounders(self._shown), "hidden cause probability")

    @property
    def link_probabilities(self) -> xr.DataArray:
        """That the two are linked at all: by an edge either way, or by a hidden cause."""
        return self._matrix(structure.links(self._shown), "link probability")

    @cached_property
    def arrows(self) -> pd.DataFrame:
        """Each same-time edge that is likelier than not, with its probability and what its direction `rests_on`."""
        return arrows(self.call, self.models, self._shown, self.knowledge, self._has_changed)

    @property
    def _has_changed(self) -> list[str]:
        changes = self.change_probabilities["same"] if self.table.group_labels else pd.Series()
        return changes.index[changes < 1 - LIKELY].tolist()

    @property
    def lagged_edge_probabilities(self) -> xr.DataArray:
        """Dims (lag, cause, effect)."""
        if not self.table.lags:
            raise InputError("This posterior has no lags. Pass lags=1 or more when you fit a time series.")
        lagged = [self._matrix(edges, "lagged edge probability") for edges in self._edges[1:]]
        return xr.concat(lagged, pd.RangeIndex(1, len(lagged) + 1, name="lag"))

    @property
    def lag_probabilities(self) -> pd.Series:
        """Of each lag order, which is a graph's longest lag. All orders are scored on the same rows."""
        return pd.Series(structure.lag_orders(self.weighing), name="probability").rename_axis("lag order")

    @cached_property
    def ancestor_probabilities(self) -> xr.DataArray:
        """That a chain of same-time edges leads from the cause to the effect."""
        return self._matrix(structure.ancestors(self._shown), "ancestor probability")

    def probability(self, feature: Callable[[Graph], Any]) -> float:
        """The posterior mean of any function of a graph: for a yes-or-no feature, its probability."""
        if not callable(feature) or not isinstance(feature(self.graph()), Real | np.bool_):
            raise InputError(
                "The feature must be a function from a graph to True, False or a number, "
                "such as lambda graph: 'x' in graph.ancestors('y')."
            )
        return structure.mean_of(self.weighing, feature)

    def sample_graphs(self, count: int = 100, seed: int = 0) -> list[Graph]:
        return [self.graph(i) for i in allot(self.weighing.shares, _positive(count), np.random.default_rng(seed))]

    def consensus(self, threshold: float = 0.5) -> Graph:
        """The edges and hidden causes above the threshold, as one graph that is acyclic unless a loop is likely."""
        return consensus(self.weighing, self._shown, self.knowledge, threshold)

    @property
    def classes(self) -> pd.DataFrame:
        """The probability of each Markov equivalence class: all that Gaussian errors can tell."""
        return structure.classes(self.weighing)

    # Models

    @cached_property
    def forms(self) -> pd.DataFrame:
        """For each variable, the probability of each mechanism, error family, kind of hidden cause and change."""
        return structure.forms(self.models, self.weighing)

    @property
    def change_probabilities(self) -> pd.DataFrame:
        """That each variable's mechanism is the same in all groups, shifted in level and spread, or different."""
        if not self.table.group_labels:
            raise InputError("This posterior has no groups. Pass groups= the name of a column of sites or regimes.")
        return structure.changes(self.models, self.weighing)

    def model(self, graph: Which = 0, *, hidden_values: bool = False) -> "pm.Model":
        """The PyMC model of a candidate, by name or rank, or of any graph such as `consensus()`."""
        from bayescausal.specs.to_pymc.graph import build_model

        if own := self._own_model(graph):
            if own.model is None:
                raise InputError(f"A saved file cannot hold your own model {own.name!r}. Build it again.")
            return own.model
        return build_model(
            self.table, self._spelt_out(graph) or self.graph(graph), self.models.__getitem__, hidden_values
        )

    def to_datatree(self, graph: Which = 0) -> xr.DataTree:
        """Parameter draws of one candidate, the likeliest graph by default, for ArviZ."""
        if own := self._own_model(graph):
            if own.draws is None:
                raise InputError(f"{own.name!r} has no draws: it has no parameters, or 0.1.0 saved it without them.")
            return own.draws.copy()
        return to_datatree(self.draws, self._rank_of(graph))

    def hidden_values(self, graph: Which = 0, *, draws: int | None = None) -> xr.Dataset:
        """Each row's value of each hidden cause in one candidate, the likeliest graph by default. Dims (draw, row).

        They are in standard deviations, and rise with their first effect. A column that has a reliability and effects
        is there too, as its true value in its own units. `row` is the position in your table.
        """
        return hidden_values(self.draws, self._rank_of(graph), draws)

    def check(self, *, bootstrap: int = 0, loo_rows: int | None = None) -> Check:
        """Does the model fit, and did the computation converge?

        `bootstrap` repeats the whole analysis on that many resamples. `loo_rows` fixes how many rows LOO scores.
        """
        from bayescausal.checks.check import check

        return check(self.models, self.weighing, None if self.call.verb == "fit" else self._again, bootstrap, loo_rows)

    def _again(self, table: Table) -> Weighing:
        return weigh_again(
            Scorer(Models(table, self.models.settings), self.call.seed), self.call, self.weighing, self.knowledge
        )

    def update(self, knowledge: Knowledge | str | Path) -> "Posterior":
        """The posterior that also obeys this knowledge. Evidences that are already known are not computed again."""
        return Posterior(*updated(self.draws, self.call, self.knowledge, knowledge))

    def save(self, path: str | Path) -> None:
        """Write one netCDF file, which holds the data too."""
        from bayescausal.storage.files import write

        write(path, self.draws, self.call, self.knowledge, lambda: to_datatree(self.draws, 0))

    # Effects

    @cached_property
    def _observed(self) -> Paths:
        return Paths(self.draws, self._constraints)

    @cached_property
    def _unfolded(self) -> Paths:
        return Paths(Unfolded(self.draws), self._constraints)

    @property
    def _constraints(self) -> Constraints | None:
        """What a search was free to choose. A graph that the user gave lacks its missing edges outright."""
        if self.call.verb in ("fit", "compare"):
            return None
        return (self.knowledge or Knowledge()).on(self.variables, cycles=bool(self.call.arguments.get("cycles")))

    def paths(self, *named: Any) -> Paths:
        """The draws as a question sees them that names these variables, singly or in lists and dicts."""
        names = {str(name) for each in named for name in (each if isinstance(each, _SEVERAL) else [each])}
        needs_hidden = is_layered(self.weighing) or not names.isdisjoint(self.hidden_variables)
        return self._unfolded if needs_hidden else self._observed

    def _ask(self, cause: Any, outcome: Any, **details: Any) -> tuple[Paths, Question]:
        paths = self.paths(cause, outcome, *map(details.get, ("among", "mediators", "holding")))
        return paths, ask(paths.rows, cause, outcome, **details)

    def _ask_one(self, cause: Any, outcome: Any, **details: Any) -> tuple[Paths, Question]:
        paths, question = self._ask(cause, outcome, **details)
        if len(question.contrasts) > 1 or question.contrasts[0].is_shift:
            raise InputError("This question is about values of one cause. For a Shift or several causes, use effect.")
        return paths, question

    def effect(
        self,
        cause: Any,
        outcome: Any,
        *,
        control: Any = None,
        treated: Any = None,
        among: Any = None,
        population: Any = None,
        kind: str = "total",
        level: Any = None,
        mediators: Any = None,
        holding: Any = None,
        scale: str = "difference",
        horizon: float | None = None,
        by: Any = None,
    ) -> Any:
        """How the outcome's mean, or the probability of its `level`, changes if the cause goes from control to treated.

        By default a two-valued cause goes from low to high, and a numeric one gives the effect per unit across its
        interquartile range. `treated` may be a `Shift`. A list of causes is set together, with a value for each.
        `among` maps columns to a value, a list or a (low, high) range, and `population` is a table of other rows to
        average over. `kind` may also be "controlled direct", with `holding` for the mediators' values, or "natural
        direct" or "natural indirect", with `mediators` to name only some. `scale` may be "ratio" or "odds". A time
        counts only up to its `horizon`.

        The answer is an `Effect` or, with `by`, one for each value of that column, and their contrasts.
        """
        among = mapping(among, "among")
        paths = self.paths(cause, outcome, among, mediators, holding, by)
        question = ask(
            paths.rows, cause, outcome, control=control, treated=treated, level=level, among=among, kind=kind,
            mediators=mediators, holding=holding, scale=scale, horizon=horizon,
        )  # fmt: skip
        if by is None:
            return estimation.estimate(paths, question, population)
        return by_subgroup(paths, question, population, by)

    def row_effects(
        self,
        cause: Any,
        outcome: Any,
        rows: Any = None,
        *,
        control: Any = None,
        treated: Any = None,
        level: Any = None,
        horizon: float | None = None,
        draws: int | None = None,
    ) -> xr.DataArray:
        """The effect to expect in rows like each fitted one, or each of `rows`. Dims (draw, row)."""
        asked = self._ask(cause, outcome, control=control, treated=treated, level=level, horizon=horizon)
        return estimation.row_effects(*asked, rows, draws)

    def dose_response(
        self,
        cause: Any,
        outcome: Any,
        doses: Any = None,
        *,
        among: Any = None,
        level: Any = None,
        horizon: float | None = None,
    ) -> xr.DataArray:
        """The outcome's mean with the cause set to each dose. Dims (draw, dose)."""
        return estimation.dose_response(
            *self._ask_one(cause, outcome, level=level, among=among, horizon=horizon), doses
        )

    def survival(self, outcome: Any, do: Any, times: Any = None, *, among: Any = None) -> xr.DataArray:
        """The share that would last beyond each time, with causes set or shifted by `do`. Dims (draw, time)."""
        return survival(self.paths(outcome, do, among), outcome, mapping(do, "do"), times, mapping(among, "among"))

    def do(self, settings: Any = None, given: Any = None, *, draws: int = 10_000) -> xr.Dataset:
        """Draws of every variable, along `draw`, after setting some and then seeing those that are `given`.

        A setting is a value, a `Shift`, a list of values to draw from, or a SciPy distribution.
        """
        return intervene(self.paths(settings, given), mapping(settings, "do"), mapping(given, "given"), draws)

    def effect_matrix(self, prob: float = 0.9) -> xr.Dataset:
        """The default total effect of every variable on every other. Dims (cause, effect)."""
        return effect_matrix(self.paths(), prob)

    def counterfactual(self, rows: Any, do: Any, *, draws: int | None = None) -> xr.Dataset:
        """What each of these rows would have been under `do`, with its own errors. Dims (draw, row).

        Cells that the rows lack are inferred from the rest. A very large table gets fewer draws.
        """
        return counterfactual(self.paths(do), rows, mapping(do, "do"), draws)

    def necessity_and_sufficiency(
        self,
        cause: Any,
        outcome: Any,
        *,
        control: Any = None,
        treated: Any = None,
        level: Any = None,
        among: Any = None,
    ) -> Causation:
        """The probabilities of causation for a discrete outcome, with their bounds."""
        levels = (table := self.paths(outcome).table).columns[variable(table, outcome)].levels
        level = levels[1] if level is None and len(levels) == 2 else level
        return causation(*self._ask_one(cause, outcome, control=control, treated=treated, level=level, among=among))

    def propensity(
        self,
        cause: Any,
        outcome: Any,
        *,
        control: Any = None,
        treated: Any = None,
        among: Any = None,
        level: Any = None,
        adjust: Any = None,
        horizon: float | None = None,
    ) -> Propensity:
        """Propensity scores for a discrete cause, overlap and balance, and three estimates beside `effect`'s.

        The covariates are the likeliest graph's best adjustment set, unless `adjust` names them.
        """
        asked = self._ask_one(
            cause, outcome, control=control, treated=treated, level=level, among=among, horizon=horizon
        )
        return propensity(*asked, estimation.estimate(*asked), adjust)

    def impulse_response(self, cause: Any, steps: int = 10, *, size: float = 1.0) -> xr.DataArray:
        """The change in every variable after `size` is added to the cause once. Dims (draw, step, effect)."""
        return impulse_response(self.paths(cause), cause, steps, size)

    # Decisions

    def next_questions(self) -> pd.DataFrame:
        """Which pairs to ask an expert about ("which comes first?"), the most useful first.

        `gain` is the number of wrong links that the answer is expected to remove. Give the answers to `update`, as
        `Knowledge(before=[(earlier, later)])`.
        """
        cycles = bool(self.call.arguments.get("cycles"))
        return next_questions(self.paths(), (self.knowledge or Knowledge()).on(self.variables, cycles=cycles))

    def next_experiments(self, effect: Any = None, *, can_change: Any = None, rows: int = 200) -> pd.DataFrame:
        """Which variable to randomise, by the `information` in bits that so many rows would give, the most first.

        That is about the graph, or about one `effect`, a pair (cause, outcome). `gain` is the number of wrong links, or
        the share of the effect's variance, that it would remove. The table gives two doses, and how many rows are
        enough to learn most of what they can teach.
        """
        if effect is not None and (not isinstance(effect, list | tuple) or len(effect) != 2 or effect[0] == effect[1]):
            raise InputError(f"effect={effect!r} is not usable. Give a cause and an outcome, as in ('x', 'y').")
        paths, names = self.paths(effect), self.variables if can_change is None else can_change
        candidates = [variable(paths.table, name) for name in (names if isinstance(names, _SEVERAL) else [names])]
        if not candidates or paths.size < 2:
            raise InputError("An experiment needs a variable to randomise, and another to watch.")
        pair = None if effect is None else (variable(paths.table, effect[0]), variable(paths.table, effect[1]))
        return next_experiments(paths, candidates, pair, _positive(rows, "rows"))

    def best_actions(
        self,
        outcome: Any,
        *,
        can_change: Any = None,
        better: str = "higher",
        level: Any = None,
        horizon: float | None = None,
    ) -> pd.DataFrame:
        """What to set each variable to for everyone, and how that would change the outcome's mean, the best first.

        `can_change` lists variables, or maps each to its feasible values or a (low, high) range. By default any other
        variable may go to any level, or anywhere from its 10th to its 90th percentile. `better` is "higher" or "lower".
        """
        return best_actions(self.paths(outcome, can_change), outcome, can_change, better, level, horizon)

    def explain(self, rows: Any, outcome: Any, *, level: Any = None, draws: int | None = None) -> xr.DataArray:
        """How much each variable's own error adds to the outcome in these rows. Dims (draw, row, cause).

        In every draw, a row's shares add up to its outcome less the mean of the fitted rows.
        """
        paths = self.paths(outcome)
        return explain(paths, rows, readout_of(paths.rows, outcome, level), draws)

    def explain_change(self, later_rows: Any, outcome: Any, *, level: Any = None) -> xr.DataArray:
        """How much each variable's mechanism moved the outcome's mean, from the fitted rows to these.

        Dims (draw, cause). The shares add up to the change, and carry the sampling error of both sets of rows.
        """
        paths = self.paths(outcome)
        return explain_change(paths, later_rows, readout_of(paths.rows, outcome, level), self.call.arguments)


def load(path: str | Path) -> Posterior:
    """Read what `Posterior.save` wrote, in this or any earlier release."""
    from bayescausal.storage.files import read

    return Posterior(*read(path))


def _positive(count: int, keyword: str = "count") -> int:
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"{keyword}={count!r} is not usable. Give a whole number, 1 or above.")
    return count
