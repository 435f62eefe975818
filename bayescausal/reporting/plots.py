"""Plots of graphs and of their fit. Each draws on `ax`, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import PercentFormatter
from scipy.special import ndtri

from bayescausal.errors import InputError, unknown_name
from bayescausal.graphs.picture import style
from bayescausal.graphs.picture.drawing import Drawing, ScaledText
from bayescausal.graphs.picture.style import plain, short_percent
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries import population as cases
from bayescausal.reporting.diagram import diagram_of
from bayescausal.reporting.differences import described
from bayescausal.reporting.plotting import check_posterior, label_levels, legend_above
from bayescausal.reporting.residuals import residuals

RESIDUALS_SIZE = (5.6, 2.8)  # inches
_MOST_ANNOTATED = 15  # variables in a matrix whose cells show their figure


def plot_graph(graph: Any, *, threshold: float = 0.5, ax: Axes | None = None) -> Axes:
    """A graph, a pattern or PAG, or a posterior's links that are likelier than `threshold`."""
    drawing = Drawing(diagram_of(graph, threshold))
    return drawing.on(style.axes(ax, (1.2 * drawing.inches[0], 1.2 * drawing.inches[1])))


def edges_size(variables: int) -> style.Size:
    side = 1.6 + min(0.36 * variables, max(5.4, 0.14 * variables))
    return side + 0.7, side


def plot_edges(posterior: Posterior, *, kind: str = "edge", lag: int = 0, ax: Axes | None = None) -> Axes:
    """The probability of each "edge" (at this `lag`), shared "hidden" cause or "ancestor" relation, as a matrix."""
    check_posterior(posterior)
    matrices = {"edge": "edge", "hidden": "confounder", "ancestor": "ancestor"}
    if kind not in matrices:
        raise InputError(unknown_name("kind", kind, matrices))
    if lag and (kind != "edge" or lag not in posterior.lagged_edge_probabilities["lag"].values):
        raise InputError(f"There is no {kind} matrix at lag {lag!r}. Give kind='edge' and a lag that was fitted.")
    matrix = (
        posterior.lagged_edge_probabilities.sel(lag=lag)
        if lag
        else getattr(posterior, f"{matrices[kind]}_probabilities")
    )
    size, names = len(matrix), [plain(name, 22) for name in posterior.nodes]
    values = np.where(np.eye(size) * (not lag), np.nan, matrix.values)
    ax = style.axes(ax, edges_size(size))
    ends = ["white", style.ORANGE if kind == "hidden" else style.BLUE]
    colours = LinearSegmentedColormap.from_list("", ends).with_extremes(bad=style.PALE_GREY)
    image = ax.imshow(values, colours, vmin=0, vmax=1, interpolation="none")
    ax.figure.colorbar(image, ax=ax, shrink=0.6, label=str(matrix.name), format=PercentFormatter(1))
    ax.set_xticks(range(size), names, rotation=90)
    ax.set_yticks(range(size), names)
    ax.tick_params(length=0, labelsize=9 if size <= _MOST_ANNOTATED else 7.5)
    ax.hlines(np.arange(size) + 0.5, -0.5, size - 0.5, style.PALE_GREY, linewidth=0.6)
    ax.vlines(np.arange(size) + 0.5, -0.5, size - 0.5, style.PALE_GREY, linewidth=0.6)
    ax.spines[:].set(visible=True, color=style.GREY)
    if kind != "hidden":
        ax.set(xlabel="effect", ylabel=f"cause, at lag {lag}" if lag else "cause")
    for i, j in np.argwhere(values >= 0.05) if size <= _MOST_ANNOTATED else ():
        colour = "white" if values[i, j] > 0.7 else style.INK
        ax.add_artist(ScaledText(np.array([j, i]), short_percent(values[i, j]), 0.29, largest=10, color=colour))
    return ax


def plot_ranking(posterior: Posterior, *, count: int = 10, ax: Axes | None = None) -> Axes:
    """The probabilities of the likeliest candidates. A search's graphs are told by how they differ from the first."""
    check_posterior(posterior)
    if not isinstance(count, int) or count < 1:
        raise InputError(f"count={count!r} is not usable. Give a whole number, 1 or above.")
    ranking = posterior.top(count)
    labels = ranking.name
    if posterior.call.verb == "discover":
        # With few links each graph is spelt out, and otherwise only how it differs from the first.
        longest, graphs = 40 * (ranking.graph.str.len().max() <= 40), map(posterior.graph, range(len(ranking)))
        texts = (described(graph, posterior.graph(), longest, 7) for graph in graphs)
        labels = pd.Series([text.removeprefix("as the likeliest, but ") for text in texts])
    ax = style.axes(ax, (8.0, 0.8 + 0.5 * len(ranking)))
    bars = ax.barh(range(len(ranking)), ranking.probability, 0.6, color=style.BLUE)
    ax.bar_label(
        bars, [short_percent(p) if p >= 0.01 else f"{100 * p:.2g}%" for p in ranking.probability], padding=3, size=9
    )
    ax.set_yticks(range(len(ranking)), [plain(label, 62, 3) for label in labels], size=9)
    ax.set(
        xlabel="posterior probability",
        xlim=(0, min(1, 1.4 * ranking.probability.max())),
        ylim=(len(ranking) - 0.5, -0.5),
    )
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.locator_params("x", nbins=4)
    return ax


def plot_residuals(posterior: Posterior, variable: Any = None, *, against: Any = None, ax: Axes | None = None) -> Axes:
    """How far the likeliest graph's residual ranks are from uniform, or one variable's residuals `against` a column."""
    check_posterior(posterior)
    ranks = residuals(posterior)
    if variable is not None:
        ranks = ranks.iloc[:, [cases.variable(posterior.table, variable)]]
    elif against is not None:
        raise InputError(
            "against= needs the variable whose residuals to show, as in plot_residuals(posterior, 'y', against='x')."
        )
    if (ranks := ranks.dropna(axis=1, how="all")).empty:
        raise InputError(f"{variable!r} was set in every row, so it has no residuals. Choose another variable.")
    if against is None:
        return _plot_uniformity(ranks, style.axes(ax, RESIDUALS_SIZE))
    at = posterior.table.position(against)
    column, values = posterior.table.columns[at], posterior.table.values[ranks.index, at]
    ax = style.axes(ax, (5.2, 3.4))
    if column.levels:
        values = values + np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
        label_levels(ax, column.levels)
    ax.axhline(0, color=style.INK, linewidth=0.8)
    ax.scatter(values, ndtri(ranks.iloc[:, 0].clip(1e-5, 1 - 1e-5)), 8, style.BLUE, alpha=0.5, linewidths=0)
    ax.set(xlabel=plain(column.name), ylabel=plain(f"residual of {variable}, as a normal score", 40, 2))
    return ax


def _plot_uniformity(ranks: pd.DataFrame, ax: Axes) -> Axes:
    """The band is the Dvoretzky-Kiefer-Wolfowitz bound, shared among the variables. The worst few outside are named."""
    grid = np.linspace(0, 1, 101)
    gaps = pd.DataFrame(
        {name: np.searchsorted(np.sort(each.dropna()), grid) / each.count() - grid for name, each in ranks.items()}
    )
    band = np.sqrt(np.log(2 * ranks.shape[1] / 0.05) / (2 * ranks.count().min()))
    ax.axhspan(-band, band, color=style.PALE_GREY, label="within chance")
    worst = gaps.abs().max().nlargest(3)
    named = dict(zip(worst.index[worst > band], ("solid", "dashed", "dotted"), strict=False))
    ax.plot(grid, gaps.drop(columns=list(named)), color=style.BLUE, linewidth=1, alpha=0.6)
    for name, dashes in named.items():
        ax.plot(grid, gaps[name], color=style.ORANGE, linestyle=dashes, label=" " + plain(name, 16))
    ax.set(
        xlabel="rank within the predicted distribution", ylabel="share of rows below,\nless that expected", xlim=(0, 1)
    )
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=None))
    legend_above(ax)
    return ax
