"""One file that tells a colleague what was found, how far to trust it, and how to repeat it."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayescausal.checks.result import Check
from bayescausal.errors import InputError
from bayescausal.graphs.picture.style import plot_svg
from bayescausal.outputs import atomic_write, check_output
from bayescausal.posterior import summary
from bayescausal.posterior.posterior import Posterior
from bayescausal.reporting import effect_section, graph_sections, record_sections
from bayescausal.reporting.blocks import Block, Grid, Lead, Outcome, Paragraph, Picture
from bayescausal.reporting.plots import RESIDUALS_SIZE, check_posterior, plot_residuals
from bayescausal.reporting.rendering import render

if TYPE_CHECKING:
    from bayescausal.classical.propose import Proposals

_SUFFIXES = {".html": False, ".htm": False, ".md": True, ".markdown": True}  # is it Markdown?
_WIDEST_LEAD_PICTURE = 600  # pixels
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
) -> Path:
    """Write one self-contained HTML file, or Markdown if the path ends in .md, and return its path.

    `effects` lists Effect objects or (cause, outcome) pairs; by default a few of the best-supported are shown.
    `proposals`, from `propose`, adds each classical search's answer with its evidence.
    """
    check_posterior(posterior)
    target = check_report_path(path)
    if proposals is not None and not hasattr(proposals, "outputs"):
        raise InputError(f"proposals is a {type(proposals).__name__}. Pass what propose returned.")
    estimates = list(effect_section.effects(posterior, effects))
    check = posterior.check()
    sections = {
        "Candidates": graph_sections.candidates(posterior),
        "Classical searches": graph_sections.methods(posterior, proposals) if proposals else (),
        "The graph": graph_sections.links(posterior),
        "Effects": estimates,
        "Checks": _checks(posterior, check),
        "The data": record_sections.data(posterior),
        "Assumptions": record_sections.assumptions(posterior),
        "How to repeat it": record_sections.reproduction(posterior),
    }
    text = render(
        _SUFFIXES[target.suffix.lower()],
        title=title or _TITLES[posterior.call.verb],
        extent=record_sections.extent(posterior),
        lead=_lead(posterior, check),
        sections={heading: blocks for heading, each in sections.items() if (blocks := list(each))},
    )
    with atomic_write(target) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return target


def _lead(posterior: Posterior, check: Check) -> Lead:
    headline, *details = summary.finding(posterior.call, posterior.weighing)
    details += summary.reasons(posterior.call, posterior.arrows)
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
    picture = graph_sections.graph_picture(posterior)
    is_small = len(posterior.variables) <= 15 and picture.pixels <= _WIDEST_LEAD_PICTURE
    key = (
        "An arrow a -> b says that changing a would change b directly; a <-> b, that something unmeasured causes both."
    )
    if verb != "fit":
        key += " A probability of 90% says that about nine in ten such claims are right, if the assumptions hold."
    return Lead(headline, details, key, list(dict.fromkeys(trust)), check.passed, picture if is_small else None)


def _checks(posterior: Posterior, check: Check) -> Iterator[Block]:
    yield Paragraph(check.verdict)
    rows = [[name[:1].upper() + name[1:], Outcome(result), detail] for name, result, detail in check.findings]
    yield Grid(["Check", "Result", "Detail"], rows)
    yield Picture(
        partial(plot_svg, partial(plot_residuals, posterior), RESIDUALS_SIZE),
        "What the likeliest graph leaves unexplained, with one line for each variable. A line that leaves the "
        "grey band marks errors whose shape is far from the fitted one. The tests above are more sensitive.",
    )
