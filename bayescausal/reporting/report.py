"""One file that tells a colleague what was found, how far to trust it, and how to repeat it."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayescausal.checks.result import Check
from bayescausal.errors import InputError
from bayescausal.graphs.picture.style import plot_svg
from bayescausal.outputs import atomic_write, check_output
from bayescausal.posterior import summary
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries.effect import Effect
from bayescausal.queries.subgroups import Subgroups
from bayescausal.reporting import effect_section, graph_sections, record_sections
from bayescausal.reporting.blocks import Block, Grid, Lead, Outcome, Paragraph, Picture
from bayescausal.reporting.next_steps import next_steps
from bayescausal.reporting.plots import RESIDUALS_SIZE, plot_residuals
from bayescausal.reporting.plotting import check_posterior
from bayescausal.reporting.rendering import render
from bayescausal.reporting.wording import Wording

if TYPE_CHECKING:
    from bayescausal.classical.propose import Proposals

_SUFFIXES = {".html": False, ".htm": False, ".md": True, ".markdown": True}  # is it Markdown?
_WIDEST_LEAD_PICTURE = 600  # pixels
_NONE_FITS = "None of the"  # how that verdict begins
_TITLES = {
    "fit": "A fitted causal graph",
    "compare": "A comparison of causal graphs",
    "direction": "Which causes which?",
    "discover": "A search for causes",
}


def check_report_path(path: str | Path, inputs: Iterable[str | Path] = ()) -> Path:
    """The path, if a report can be written there. Call it before the long work."""
    target = check_output(path, inputs)
    if target.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot write a report to {target}. Give a name that ends in .html or .md.")
    return target


def report(
    posterior: Posterior,
    path: str | Path,
    *,
    effects: Any = None,
    proposals: "Proposals | None" = None,
    title: str | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
) -> Path:
    """Write one self-contained HTML file, or Markdown if the path ends in .md, and return its path.

    `effects` lists Effect objects or (cause, outcome) pairs, and the page opens with the first. By default a few of
    the best-supported are shown. `labels` and `units` give the reader's words for variables.
    `proposals`, from `propose`, adds each classical search's answer with its evidence.
    """
    check_posterior(posterior)
    target = check_report_path(path)
    if proposals is not None and not hasattr(proposals, "outputs"):
        raise InputError(f"proposals is a {type(proposals).__name__}. Pass what propose returned.")
    wording, verb = Wording.of(posterior, labels, units), posterior.call.verb
    items, check = effect_section.asked_for(posterior, effects), posterior.check()
    asked = items[0] if items and effects is not None else None
    picture = graph_sections.graph_picture(posterior, wording.labels)
    is_beside = len(posterior.variables) <= 15 and picture.pixels <= _WIDEST_LEAD_PICTURE
    rankings = {
        "Candidates": graph_sections.candidates(posterior),
        "Classical searches": graph_sections.methods(posterior, proposals) if proposals else (),
    }
    overview = [Paragraph(text) for text in _graph_finding(posterior, check) if asked and verb != "fit"]
    sections = {
        **(rankings if verb in ("compare", "direction") else {}),
        "The graph": [picture] * (not is_beside),
        "Effects": effect_section.effects(posterior, items, effects is None, wording),
        "What to ask or try next": next_steps(posterior, asked if isinstance(asked, Effect) else None, wording),
        "Links": [*overview, *graph_sections.links(posterior)],
        **rankings,
        "Checks": _checks(posterior, check),
        "The data": record_sections.data(posterior, wording),
        "Assumptions": record_sections.assumptions(posterior),
        "How to repeat it": record_sections.reproduction(posterior),
    }
    text = render(
        _SUFFIXES[target.suffix.lower()],
        title=title or (_TITLES[verb] if asked is None else "The effect of an action"),
        extent=record_sections.extent(posterior),
        lead=_lead(posterior, check, asked and wording.effect(asked), picture if is_beside else None),
        sections={heading: blocks for heading, each in sections.items() if (blocks := list(each))},
    )
    with atomic_write(target) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return target


def _graph_finding(posterior: Posterior, check: Check) -> list[str]:
    headline, *details = summary.finding(posterior.call, posterior.weighing)
    if posterior.call.verb != "fit" and check.verdict.startswith(_NONE_FITS):
        headline = f"{headline.removesuffix('.')}, but only among graphs that do not fit the data exactly."
    return [headline, *details, *summary.reasons(posterior.call, posterior.arrows)]


def _answer(asked: Effect | Subgroups) -> list[str]:
    if isinstance(asked, Effect):
        return asked.finding
    figures = (
        f"{value}: {row['mean']:.3g} ({row.low:.3g} to {row.high:.3g})" for value, row in asked.summary().iterrows()
    )
    return [asked.description, f"With 90% intervals: {'; '.join(figures)}.", *asked.remarks]


def _lead(posterior: Posterior, check: Check, asked: Effect | Subgroups | None, picture: Picture | None) -> Lead:
    headline, *details = _graph_finding(posterior, check) if asked is None else _answer(asked)
    verb = posterior.call.verb
    limits = {
        "The graph was assumed, and every effect below depends on it.": verb == "fit",
        "The probabilities compare the listed candidates only. The truth may be none of them.": verb == "compare",
        "Hidden common causes were not considered. One could be behind an arrow.": verb != "fit"
        and (~posterior.table.was_set.all(0)).sum() > 1
        and not record_sections.weighs_hidden_causes(posterior),
        "No intervention was recorded, so directions rest on patterns in the data and on the assumptions listed "
        "below. An experiment would be firmer.": verb != "fit"
        and not (posterior.table.was_set | posterior.table.was_shifted).any(),
    }
    trust = [
        check.verdict,
        *summary.qualifications(posterior.call, posterior.models, posterior.weighing),
        *(text for text, holds in limits.items() if holds),
    ]
    key = (
        "An arrow a -> b says that changing a would change b directly; a <-> b, that something unmeasured causes both."
    )
    if verb != "fit":
        key += " A probability of 90% says that about nine in ten such claims are right, if the assumptions hold."
    return Lead(headline, details, key, list(dict.fromkeys(trust)), check.passed, picture)


def _checks(posterior: Posterior, check: Check) -> Iterator[Block]:
    yield Paragraph(check.verdict)
    rows = [[name[:1].upper() + name[1:], Outcome(result), detail] for name, result, detail in check.findings]
    yield Grid(["Check", "Result", "Detail"], rows)
    yield Picture(
        partial(plot_svg, partial(plot_residuals, posterior), RESIDUALS_SIZE),
        "What the likeliest graph leaves unexplained, with one line for each variable. A line that leaves the "
        "grey band marks errors whose shape is far from the fitted one. The tests above are more sensitive.",
    )
