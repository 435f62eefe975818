"""Bayesian causal discovery: a posterior over causal graphs, hidden causes included."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayescausal.api import Evidence, compare, direction, discover, evidence, fit, model
    from bayescausal.classical.propose import propose
    from bayescausal.errors import DataError, GraphError, InputError, LimitError
    from bayescausal.graphs.equivalence.classes import markov_equivalent, pag, pattern
    from bayescausal.graphs.graph import Graph
    from bayescausal.graphs.identification import identify
    from bayescausal.graphs.knowledge import Knowledge
    from bayescausal.posterior.posterior import Posterior, load
    from bayescausal.priors.settings import Priors
    from bayescausal.queries.effect import Effect
    from bayescausal.queries.question import Shift
    from bayescausal.reporting.effect_plots import plot_do, plot_dose_response, plot_effect, plot_survival
    from bayescausal.reporting.plots import plot_edges, plot_graph, plot_ranking, plot_residuals
    from bayescausal.reporting.report import report
    from bayescausal.simulation import simulate

# Each is imported on first use, so that the command line starts at once.
_HOMES = {
    "api": "Evidence compare direction discover evidence fit model",
    "errors": "DataError GraphError InputError LimitError",
    "graphs.equivalence.classes": "markov_equivalent pag pattern",
    "graphs.graph": "Graph",
    "graphs.identification": "identify",
    "graphs.knowledge": "Knowledge",
    "priors.settings": "Priors",
    "queries.effect": "Effect",
    "queries.question": "Shift",
    "posterior.posterior": "Posterior load",
    "reporting.effect_plots": "plot_do plot_dose_response plot_effect plot_survival",
    "reporting.plots": "plot_edges plot_graph plot_ranking plot_residuals",
    "reporting.report": "report",
    "classical.propose": "propose",
    "simulation": "simulate",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

__all__ = [
    "DataError", "Effect", "Evidence", "Graph", "GraphError", "InputError", "Knowledge", "LimitError", "Posterior",
    "Priors", "Shift", "compare", "direction", "discover", "evidence", "fit", "identify", "load", "markov_equivalent",
    "model", "pag", "pattern", "plot_do", "plot_dose_response", "plot_edges", "plot_effect", "plot_graph",
    "plot_ranking", "plot_residuals", "plot_survival", "propose", "report", "simulate",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
