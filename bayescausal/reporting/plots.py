"""Plots. Each draws on `ax`, or on a new figure, and returns the axes."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from bayescausal.errors import InputError, unknown_name
from bayescausal.graphs.picture import style
from bayescausal.graphs.picture.drawing import Drawing, ScaledText
from bayescausal.graphs.picture.style import plain, short_percent
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries import population as cases
from bayescausal.queries.effect import Effect
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.question import doses_of
from bayescausal.queries.subgroups import Subgroups
from bayescausal.reporting.diagram import diagram_of
from bayescausal.reporting.residuals import residuals

EFFECT_SIZE, RESIDUALS_SIZE, SURVIVAL_SIZE = (5.2, 2.1), (5.6, 2.8), (5.2, 3.4)  # inches
_FEWEST_SMOOTHED, _MOST_BARS = 10, 40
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
    """The probabilities of the likeliest candidates."""
    check_posterior(posterior)
    if not isinstance(count, int) or count < 1:
        raise InputError(f"count={count!r} is not usable. Give a whole number, 1 or above.")
    ranking = posterior.top(count)
    labels = ranking.name
    if posterior.call.verb == "discover":
        labels = ranking.graph if ranking.graph.str.len().max() <= 72 else "graph " + ranking.name
    ax = style.axes(ax, (6.4, 0.8 + 0.38 * len(ranking)))
    bars = ax.barh(range(len(ranking)), ranking.probability, 0.6, color=style.BLUE)
    ax.bar_label(bars, list(map(short_percent, ranking.probability)), padding=3, size=9)
    ax.set_yticks(range(len(ranking)), [plain(label, 40, 2) for label in labels], size=9)
    ax.set(xlabel="posterior probability", xlim=(0, 1), ylim=(len(ranking) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def check_posterior(posterior: object) -> None:
    if not isinstance(posterior, Posterior):
        raise InputError(
            f"Expected a posterior, not a {type(posterior).__name__}. "
            "Pass what fit, compare, direction, discover or load returned."
        )


def plot_effect(effect: Effect | Subgroups, *, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """The posterior of an effect. The stem and the curve are as tall as the shares of draws with none and with some.

    For an effect by subgroup, it shows each one's mean and interval.
    """
    if isinstance(effect, Subgroups):
        return _plot_subgroups(effect, prob, ax)
    if not isinstance(effect, Effect):
        raise InputError(f"Expected an effect, not a {type(effect).__name__}. Pass posterior.effect(cause, outcome).")
    (low, high), null = effect.interval(prob), effect.null
    ax, sizes, zero = style.axes(ax, EFFECT_SIZE), effect.draws[effect.draws != null], np.mean(effect.draws == null)
    if len(sizes) >= _FEWEST_SMOOTHED and np.ptp(sizes):
        grid, density = _density(sizes, np.quantile(sizes, [0.002, 0.998]))
        height = (1 - zero) * density / density.max()
        ax.fill_between(grid, height, color=style.WASH)
        ax.plot(grid, height, color=style.BLUE)
    ax.axvline(null, color=style.GREY, linewidth=0.8, linestyle="dotted")
    if zero >= 0.005:
        label = f"{'exactly none' if zero < effect.probability_of_zero else 'no effect'}: {short_percent(zero)}"
        ax.plot([null, null], [0, zero], "o-", color=style.ORANGE, markevery=[1], label=label)
    ax.plot([low, high], [-0.06] * 2, color=style.INK, linewidth=3, label=f"{prob:.0%} interval")
    ax.plot(effect.mean, -0.06, "o", color=style.INK, markerfacecolor="white", label="mean")
    ax.set(xlabel=_axis_of(effect), yticks=[], ylim=(-0.14, 1.06))
    ax.spines["left"].set_visible(False)
    ax.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
    _legend_above(ax)
    return ax


def _axis_of(effect: Effect) -> str:
    unit = f"per unit of {effect.cause}" if effect.per_unit else f"from {effect.action}"
    return plain(f"{'factor on' if effect.null else 'change in'} {effect.quantity} {unit}", 58, 3)


def _plot_subgroups(subgroups: Subgroups, prob: float, ax: Axes | None) -> Axes:
    ax, figures, places = style.axes(ax, subgroups_size(subgroups)), subgroups.summary(prob), range(len(subgroups))
    ax.axvline(subgroups.first.null, color=style.GREY, linewidth=0.8, linestyle="dotted")
    ax.hlines(places, figures.low, figures.high, style.PALE_BLUE, linewidth=4, label=f"{prob:.0%} interval")
    ax.plot(figures["mean"], places, "o", color=style.BLUE, label="mean")
    ax.set_yticks(places, [plain(str(value), 24) for value in subgroups])
    ax.set(xlabel=_axis_of(subgroups.first), ylabel=plain(subgroups.by, 20), ylim=(len(places) - 0.5, -0.5))
    ax.locator_params("x", nbins=6, steps=[1, 2, 5, 10])
    _legend_above(ax)
    return ax


def subgroups_size(subgroups: Subgroups) -> tuple[float, float]:
    return EFFECT_SIZE[0], 1.4 + 0.3 * len(subgroups)


def plot_survival(
    posterior: Posterior,
    cause: Any,
    outcome: Any,
    doses: Any = None,
    *,
    prob: float = 0.9,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """The survival curves under two doses of the cause, by default those that `posterior.effect` compares.

    Other keywords go to `posterior.survival`.
    """
    check_posterior(posterior)
    if doses is None:
        rows = posterior.paths(cause).rows
        scale = rows.scales[cases.variable(rows.table, cause)]
        doses = [cases.label(scale.column, dose) for dose in doses_of(scale, None, None)[:2]]
    if np.shape(doses) != (2,):
        raise InputError(f"Give two doses of {str(cause)!r} to compare, not {doses!r}.")
    ax = style.axes(ax, SURVIVAL_SIZE)
    for dose, colour, line in zip(doses, (style.ORANGE, style.BLUE), ("dashed", "solid"), strict=True):
        curves = posterior.survival(outcome, {cause: dose}, **options)
        low, high = np.transpose([equal_tailed(draws, prob) for draws in curves.values.T])
        ax.fill_between(curves["time"], low, high, color=colour, alpha=0.18, lw=0)
        label = plain(f"{cause} = {dose:.4g}" if isinstance(dose, float) else f"{cause} = {dose}", 30)
        ax.plot(curves["time"], curves.values.mean(0), color=colour, linestyle=line, label=label)
    ax.set(xlabel=plain(str(outcome)), ylabel=f"share without the event\n({prob:.0%} intervals)")
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _legend_above(ax)
    return ax


def plot_dose_response(
    posterior: Posterior, cause: Any, outcome: Any, *, prob: float = 0.9, ax: Axes | None = None, **options: Any
) -> Axes:
    """The outcome's mean at each dose of the cause. Other keywords go to `posterior.dose_response`."""
    check_posterior(posterior)
    curves = posterior.dose_response(cause, outcome, **options)
    low, high = np.transpose([equal_tailed(draws, prob) for draws in curves.values.T])
    doses, mean, label = curves["dose"].values, curves.values.mean(0), f"{prob:.0%} interval"
    ax, at = style.axes(ax, (5.2, 3.4)), posterior.table.position(cause)
    if posterior.table.columns[at].levels or len(doses) == 1:
        ax.vlines(range(len(doses)), low, high, style.PALE_BLUE, linewidth=4, label=label)
        ax.plot(mean, "o", color=style.BLUE, label="mean")
        _label_levels(ax, doses)
        ax.set_xlim(-0.5, len(doses) - 0.5)
    else:
        order, seen = np.argsort(doses), posterior.table.values[:, at]
        ax.fill_between(doses[order], low[order], high[order], color=style.PALE_BLUE, alpha=0.4, lw=0, label=label)
        ax.plot(doses[order], mean[order], color=style.BLUE, label="mean")
        rug = np.nanquantile(seen, np.linspace(0.01, 0.99, 99))
        ax.plot(rug, 0 * rug + 0.02, "|", color=style.GREY, transform=ax.get_xaxis_transform(), label="observed doses")
    ax.set(xlabel=plain(f"{cause}, set by intervention"), ylabel=plain(curves.attrs["measure"], 36, 2))
    _legend_above(ax)
    return ax


def plot_do(posterior: Posterior, settings: Any, outcome: Any, *, ax: Axes | None = None, **options: Any) -> Axes:
    """The outcome's distribution under an intervention, and as observed. Other keywords go to `posterior.do`."""
    check_posterior(posterior)
    at = cases.variable(posterior.table, outcome)
    column, seen = posterior.table.columns[at], posterior.models.rows.scales[at].sample
    samples = [seen, column.encode(posterior.do(settings, **options)[column.name].values)]
    done = ", ".join(
        f"{name} = {value}" if isinstance(value, str | Real) else str(name) for name, value in dict(settings).items()
    )
    looks: list[dict[str, Any]] = [
        {"label": "observed", "edgecolor": style.GREY, "facecolor": (style.GREY, 0.15), "linestyle": "dashed"},
        {"label": plain(f"after setting {done}", 40), "edgecolor": style.BLUE, "facecolor": (style.PALE_BLUE, 0.45)},
    ]
    bulks = np.array([np.quantile(sample, [0.003, 0.997]) for sample in samples])
    ax, ends = style.axes(ax, (5.2, 3.2)), np.array([bulks.min(), bulks.max()])
    if column.levels or (column.kind == "count" and np.ptp(ends) <= _MOST_BARS):
        values = np.arange(len(column.levels)) if column.levels else np.arange(np.floor(ends[0]), ends[1] + 1)
        for offset, sample, look in zip((-0.2, 0.2), samples, looks, strict=True):
            ax.bar(values + offset, [np.mean(sample.round() == value) for value in values], 0.38, **look)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if column.levels:
            _label_levels(ax, column.levels)
    else:
        for sample, look in zip(samples, looks, strict=True):
            if np.ptp(sample):
                ax.fill_between(*_density(sample, ends), **look)
            else:
                ax.axvline(sample[0], color=style.BLUE, label=look["label"])
        ax.set(yticks=[], ylim=0)
        ax.spines["left"].set_visible(False)
    ax.set_xlabel(plain(column.name))
    _legend_above(ax)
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
        _label_levels(ax, column.levels)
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
    _legend_above(ax)
    return ax


def _density(sample: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A smoothed histogram. Its width follows the typical spacing of the draws, so that separate modes stay apart."""
    quantiles = np.quantile(sample, np.linspace(0, 1, 21))
    spread = min(sample.std(), 6 * np.median(np.diff(quantiles))) or sample.std()
    width = max(1.2 * spread * len(sample) ** -0.2, np.ptp(ends) / 300)
    counts, edges = np.histogram(sample, 400, (ends[0] - 2 * width, ends[1] + 2 * width))
    step = edges[1] - edges[0]
    return edges[:-1] + step / 2, gaussian_filter1d(counts / (len(sample) * step), width / step, mode="constant")


def _label_levels(ax: Axes, levels: Any) -> None:
    ax.set_xticks(range(len(levels)), [plain(level, 14, 2) for level in levels], rotation=90 * (len(levels) > 6))


def _legend_above(ax: Axes) -> None:
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        frameon=False,
        fontsize=9,
        borderaxespad=0,
        columnspacing=1.2,
        handlelength=1.5,
    )
