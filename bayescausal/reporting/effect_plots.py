"""Plots of effects. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bayescausal.errors import InputError
from bayescausal.graphs.picture import style
from bayescausal.graphs.picture.style import plain, short_percent
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries import population as cases
from bayescausal.queries.effect import Effect
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.interventions import check_count, intervened
from bayescausal.queries.question import doses_of
from bayescausal.queries.subgroups import Subgroups
from bayescausal.reporting.plotting import check_posterior, density_of, label_levels, legend_above

EFFECT_SIZE, SURVIVAL_SIZE = (5.2, 2.1), (5.2, 3.4)  # inches
_FEWEST_SMOOTHED, _MOST_BARS = 10, 40
_WORLDS, _MOST_ROWS = 100, 2000  # joint draws that each give a whole distribution, and the rows in one


def plot_effect(effect: Effect | Subgroups | Sequence[Effect], *, prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """The posterior of an effect. The stem and the curve are as tall as the shares of draws with none and with some.

    For an effect by subgroup, or a list of effects, it is a forest plot of their means and intervals.
    """
    if isinstance(effect, Subgroups):
        return _plot_subgroups(effect, prob, ax)
    if isinstance(effect, list | tuple) and effect and all(isinstance(each, Effect) for each in effect):
        return _plot_forest(effect, prob, ax)
    if not isinstance(effect, Effect):
        raise InputError(f"Expected an effect, not a {type(effect).__name__}. Pass posterior.effect(cause, outcome).")
    (low, high), null = effect.interval(prob), effect.null
    ax, sizes, zero = style.axes(ax, EFFECT_SIZE), effect.draws[effect.draws != null], np.mean(effect.draws == null)
    if len(sizes) >= _FEWEST_SMOOTHED and np.ptp(sizes):
        grid, density = density_of(sizes, np.quantile(sizes, [0.002, 0.998]))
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
    legend_above(ax)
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
    legend_above(ax)
    return ax


def _plot_forest(effects: Sequence[Effect], prob: float, ax: Axes | None) -> Axes:
    """Effects in different units are placed in standard deviations of their outcomes, and printed in their own."""
    first, places = effects[0], range(len(effects))
    is_alike = len({(each.quantity, each.scale, each.per_unit and each.cause) for each in effects}) == 1
    ax, draws = (
        style.axes(ax, forest_size(effects)),
        [each.draws if is_alike else each.standardised for each in effects],
    )
    low, high = np.transpose([equal_tailed(each, prob) for each in draws])
    ax.axvline(first.null * is_alike, color=style.GREY, linewidth=0.8, linestyle="dotted")
    ax.hlines(places, low, high, style.PALE_BLUE, linewidth=4, label=f"{prob:.0%} interval")
    ax.plot(
        [each.mean if is_alike else each.standardised.mean() for each in effects],
        places,
        "o",
        color=style.BLUE,
        label="mean",
    )
    ax.set_yticks(places, [plain(title, 26, 3) for title in titles_of(effects)], size=9)
    figures = [
        f"{'times ' * bool(each.null)}{each.mean:{'' if each.null else '+'}.3g}\n"
        + "{:.3g} to {:.3g}".format(*each.interval(prob))
        for each in effects
    ]
    right = ax.secondary_yaxis("right")
    right.set_yticks(places, figures, size=9)
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)
    own = f"{'factor on' if first.null else 'change in'} {first.quantity}"
    ax.set(
        xlabel=plain(own if is_alike else "change in standard deviations of the outcome", 34, 3),
        ylim=(len(places) - 0.5, -0.5),
    )
    ax.locator_params("x", nbins=4, steps=[1, 2, 5, 10])
    legend_above(ax)
    return ax


def forest_size(effects: Sequence[Effect]) -> tuple[float, float]:
    return 5.8, 1.2 + 0.55 * len(effects)


def titles_of(effects: Sequence[Effect]) -> list[str]:
    """Each says as much as it takes to tell it from the others."""
    titles = [f"{each.cause} on {each.outcome}" for each in effects]
    for detail in ("scope", "scale", "measure", "action"):
        details = [getattr(each, detail) for each in effects]
        rivals = [{d for d, other in zip(details, titles, strict=True) if other == title} for title in titles]
        titles = [f"{t}, {d}" if d and len(own) > 1 else t for t, d, own in zip(titles, details, rivals, strict=True)]
    return titles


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
    legend_above(ax)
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
        label_levels(ax, doses)
        ax.set_xlim(-0.5, len(doses) - 0.5)
    else:
        order, seen = np.argsort(doses), posterior.table.values[:, at]
        ax.fill_between(doses[order], low[order], high[order], color=style.PALE_BLUE, alpha=0.4, lw=0, label=label)
        ax.plot(doses[order], mean[order], color=style.BLUE, label="mean")
        rug = np.nanquantile(seen, np.linspace(0.01, 0.99, 99))
        ax.plot(rug, 0 * rug + 0.02, "|", color=style.GREY, transform=ax.get_xaxis_transform(), label="observed doses")
    ax.set(xlabel=plain(f"{cause}, set by intervention"), ylabel=plain(curves.attrs["measure"], 36, 2))
    legend_above(ax)
    return ax


def plot_do(
    posterior: Posterior,
    settings: Any,
    outcome: Any,
    *,
    given: Any = None,
    draws: int | None = None,
    prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """The outcome's distribution under an intervention, with an interval at each height, and as observed."""
    check_posterior(posterior)
    paths = posterior.paths(settings, given, outcome).first(_WORLDS)
    at = cases.variable(paths.table, outcome)
    column, seen = paths.table.columns[at], paths.rows.scales[at].sample
    count = _WORLDS * min(len(paths.table.values), _MOST_ROWS) if draws is None else check_count(draws)
    values, owners, _ = intervened(paths, cases.mapping(settings, "do"), cases.mapping(given, "given"), count)
    samples, worlds = [seen, values[at]], [values[at, owners == k] for k in np.unique(owners)]

    def band(heights: list[Any]) -> np.ndarray:
        return np.transpose([equal_tailed(each, prob) for each in np.transpose(heights)])

    done = ", ".join(
        f"{name} = {value}" if isinstance(value, str | Real) else str(name) for name, value in dict(settings).items()
    )
    looks: list[dict[str, Any]] = [
        {"label": "observed", "edgecolor": style.GREY, "facecolor": (style.GREY, 0.15), "linestyle": "dashed"},
        {"label": plain(f"after setting {done}", 30), "edgecolor": style.BLUE, "facecolor": (style.PALE_BLUE, 0.45)},
    ]
    bulks = np.array([np.quantile(sample, [0.003, 0.997]) for sample in samples])
    ax, ends = style.axes(ax, (5.2, 3.2)), np.array([bulks.min(), bulks.max()])
    if column.levels or (column.kind == "count" and np.ptp(ends) <= _MOST_BARS):
        bars = np.arange(len(column.levels)) if column.levels else np.arange(np.floor(ends[0]), ends[1] + 1)
        for offset, sample, look in zip((-0.2, 0.2), samples, looks, strict=True):
            ax.bar(bars + offset, (sample.round() == bars[:, None]).mean(1), 0.38, **look)
        low, high = band([(each.round() == bars[:, None]).mean(1) for each in worlds])
        ax.vlines(bars + 0.2, low, high, style.INK, linewidth=2, label=f"{prob:.0%} interval")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if column.levels:
            label_levels(ax, column.levels)
    else:
        ax.fill_between(*density_of(seen, ends), **looks[0])
        if np.ptp(values[at]):
            grid, heights = zip(
                *(density_of(each, ends, worlds[0] if np.ptp(worlds[0]) else values[at]) for each in worlds),
                strict=True,
            )
            ax.plot(grid[0], np.mean(heights, 0), color=style.BLUE, label=looks[1]["label"])
            ax.fill_between(
                grid[0], *band(list(heights)), color=style.PALE_BLUE, alpha=0.5, lw=0, label=f"{prob:.0%} interval"
            )
        else:
            ax.axvline(values[at, 0], color=style.BLUE, label=looks[1]["label"])
        ax.set(yticks=[], ylim=0)
        ax.spines["left"].set_visible(False)
    ax.set_xlabel(plain(column.name))
    legend_above(ax)
    return ax
