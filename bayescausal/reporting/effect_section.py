"""The part of a report that gives effects."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.errors import InputError
from bayescausal.graphs.picture.style import plot_svg
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries.effect import Effect
from bayescausal.queries.intervals import equal_tailed
from bayescausal.queries.population import variable
from bayescausal.queries.question import Shift
from bayescausal.queries.subgroups import Subgroups
from bayescausal.reporting.blocks import Block, Grid, Heading, Number, Paragraph, Picture
from bayescausal.reporting.effect_plots import (
    EFFECT_SIZE,
    SURVIVAL_SIZE,
    forest_size,
    plot_effect,
    plot_survival,
    subgroups_size,
    titles_of,
)
from bayescausal.reporting.wording import Wording

_SHOWN, _LEAST_SUPPORT = 3, 0.25
_SHOWN_DELAYED, _STEPS = 2, 4  # steps past the longest lag


def asked_for(posterior: Posterior, wanted: Any) -> list[Effect | Subgroups]:
    """By default, those along the best-supported arrows."""
    if isinstance(wanted, Effect | Subgroups | str) or not isinstance(wanted, Iterable | None):
        wanted = [wanted]
    items = _best_supported(posterior) if wanted is None else wanted
    return [item if isinstance(item, Effect | Subgroups) else _estimate(posterior, item) for item in items]


def effects(
    posterior: Posterior, items: list[Effect | Subgroups], is_default: bool, wording: Wording
) -> Iterator[Block]:
    if is_default and not items:
        yield Paragraph("No same-time arrow has enough support for its effect to be shown.")
    if items:
        yield from _same_time(posterior, items, is_default, wording)
    if is_default and posterior.table.lags:
        yield from _delayed(posterior)


def _delayed(posterior: Posterior) -> Iterator[Block]:
    """Impulse responses along the likeliest lagged arrows from a continuous variable to another variable."""
    columns, names = posterior.table.columns, posterior.variables
    edges = posterior.lagged_edge_probabilities.values.max(0)
    pairs = [
        (cause, outcome)
        for cause, outcome in np.argwhere(edges > _LEAST_SUPPORT).tolist()
        if cause != outcome and columns[cause].kind == "continuous" and columns[outcome].kind != "categorical"
    ]
    for cause, outcome in sorted(pairs, key=lambda at: -edges[at])[:_SHOWN_DELAYED]:
        size = float(f"{posterior.models.rows.scales[cause].spread:.1g}")
        responses = posterior.impulse_response(names[cause], posterior.table.lags + _STEPS, size=size).values[
            ..., outcome
        ]
        yield Heading(f"{names[cause]} on {names[outcome]}, over time")
        yield Paragraph(f"What follows if {size:g} is added to {names[cause]} once.")
        rows = [
            [str(step), Number(f"{draws.mean():+.3g}"), Number("{:.3g} to {:.3g}".format(*equal_tailed(draws, 0.9)))]
            for step, draws in enumerate(responses.T)
        ]
        yield Grid(["Steps later", f"Change in {names[outcome]}", "90% interval"], rows)


def _same_time(
    posterior: Posterior, items: list[Effect | Subgroups], is_default: bool, wording: Wording
) -> Iterator[Block]:
    single = [item for item in items if isinstance(item, Effect)]
    worded = [effect.worded(*wording) for effect in single]
    if len(worded) > 1:
        caption = "The figures on the right are in each effect's own units."
        yield Picture(partial(plot_svg, partial(plot_effect, worded), forest_size(worded)), caption)
    elif worded and np.ptp(worded[0].draws):
        caption = "The higher the curve, the likelier that size."
        yield Picture(partial(plot_svg, partial(plot_effect, worded[0]), EFFECT_SIZE), caption)
    doubt = "takes the graph as given" if posterior.call.verb == "fit" else "includes doubt about the graph"
    yield Paragraph(
        "An effect is what would happen on average if one variable were set from outside, by every route. "
        f"Its interval holds the true value with probability 90%, and {doubt}."
        + " These are the effects along the best-supported arrows."
        * is_default,
        is_aside=True,
    )
    for plain, effect, title in zip(single, worded, titles_of(worded), strict=True):
        headline, *rest = effect.finding
        if is_default or plain is not items[0]:  # that one is the report's first screen
            yield Heading(title)
            yield Paragraph(headline)
            yield Paragraph(" ".join(sentence for sentence in rest if sentence not in effect.warnings), is_aside=True)
            yield from map(Paragraph, effect.warnings)
        yield from _survival(posterior, plain)
    for item in items:
        if isinstance(own := wording.effect(item), Subgroups):
            yield from _subgroups(own)


def _survival(posterior: Posterior, effect: Effect) -> Iterator[Block]:
    is_timed = any(column.event and column.name == effect.outcome for column in posterior.table.columns)
    is_plain = effect.cause in posterior.variables and not (effect.scope or isinstance(effect.treated, Shift))
    if is_timed and is_plain and np.ptp(effect.draws):
        plot = partial(plot_survival, posterior, effect.cause, effect.outcome, [effect.control, effect.treated])
        yield Picture(partial(plot_svg, plot, SURVIVAL_SIZE), "The share that would not yet have had the event.")


def _subgroups(subgroups: Subgroups) -> Iterator[Block]:
    first, form = subgroups.first, ".3g" if subgroups.first.null else "+.3g"

    def figures(row: Any) -> list[Number]:
        return [Number(f"{row['mean']:{form}}"), Number(f"{row['low']:.3g} to {row['high']:.3g}")]

    yield Heading(f"{first.cause} on {first.outcome}, by {subgroups.by}")
    yield Paragraph(subgroups.description)
    rows = [[str(value), *figures(row)] for value, row in subgroups.summary().iterrows()]
    yield Grid([subgroups.by, "Effect", "90% interval"], rows)
    plot = partial(plot_svg, partial(plot_effect, subgroups), subgroups_size(subgroups))
    yield Picture(plot, "Two subgroups may differ even where their intervals overlap.")
    rows = [
        [f"{row['subgroup']} against {row['against']}", *figures(row)]
        for row in subgroups.contrasts().to_dict("records")
    ]
    yield Grid(["Contrast", "Ratio" if first.null else "Difference", "90% interval"], rows)
    yield Paragraph(" ".join(subgroups.remarks), is_aside=True)


def _best_supported(posterior: Posterior) -> list[tuple[str, str]]:
    """The likeliest arrows. Among those that are equally sure, the most correlated pairs come first."""
    names, edges = posterior.nodes, posterior.edge_probabilities.values
    strength = pd.DataFrame(posterior.paths().table.values[:2000, : len(names)]).corr().abs().fillna(0).to_numpy()
    # What a hidden variable does to its own indicators is of least interest.
    is_indicator = (edges.sum(1) < _LEAST_SUPPORT) & (edges.sum(0) < 1 + _LEAST_SUPPORT)
    strength = strength - np.outer(np.arange(len(names)) >= len(posterior.variables), is_indicator)
    likely = sorted(np.argwhere(edges > _LEAST_SUPPORT).tolist(), key=lambda at: (-edges[*at].round(2), -strength[*at]))
    return [(names[cause], names[outcome]) for cause, outcome in likely[:_SHOWN]]


def _estimate(posterior: Posterior, pair: Any) -> Effect:
    """A categorical outcome has no mean, so its commonest level stands for it."""
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{pair!r} is not an effect. Give a list of pairs, as in effects=[('x', 'y')], or of Effects.")
    rows = posterior.paths(pair).rows
    scale = rows.scales[variable(rows.table, pair[1])]
    level = scale.column.levels[scale.shares.argmax()] if scale.column.kind == "categorical" else None
    return posterior.effect(*pair, level=level)
