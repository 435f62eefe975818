"""The parts of a report that put the analysis on record: the data, the assumptions and the call."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from pprint import pformat
from textwrap import indent
from typing import Any

import numpy as np

from bayescausal.graphs.formats.text import arrows
from bayescausal.posterior.posterior import Posterior
from bayescausal.reporting.blocks import Block, Bullets, Code, Grid, Heading, Number, Paragraph
from bayescausal.reporting.wording import Wording
from bayescausal.search.support import is_open

_PACKAGES = ("bayescausal", "pymc", "numpy", "scipy", "numba", "pandas")
_PRIORS = {
    "slope": "a straight-line effect",
    "curve": "departure from a straight line",
    "spread": "how an error's size varies with a cause",
    "interaction": "the joint effect of two causes",
    "warp": "a distortion of the measured scale",
    "loading": "the effect of a hidden cause",
    "shape": "an error's skew and tails",
    "change": "a difference between groups",
}


def extent(posterior: Posterior) -> str:
    table, source = posterior.table, posterior.call.source
    groups = f" in {len(table.group_labels)} groups" if table.group_labels else ""
    variables = f"{len(table.names)} variable{'s' * (len(table.names) > 1)}"
    return f"{table.row_count:,} rows of {variables}{groups}{f', from {source}' if source else ''}"


def data(posterior: Posterior, wording: Wording) -> Iterator[Block]:
    table = posterior.table
    yield Paragraph(f"The analysis used {extent(posterior)}." + " Nothing was dropped or changed." * (not table.notes))
    if table.notes:
        yield Bullets(table.notes)
    forms = posterior.forms.drop_duplicates("variable").set_index("variable")
    rows = []
    for at, name in enumerate(table.names):
        column, cells = table.columns[at], table.values[:, at]
        levels = ", ".join(map(str, column.levels[:6])) + ", …" * (len(column.levels) > 6)
        cells = table.last_seen(at) if column.event else cells
        ends = np.nanmin(cells), np.nanmax(cells)
        values = levels or " to ".join(f"{end:.0f}" if 1e3 <= abs(end) < 1e9 else f"{end:.3g}" for end in ends)
        counts = {"missing": np.isnan(cells) & (table.sides(at) == 0), "censored": table.sides(at) != 0}
        counts |= {"set": table.was_set[:, at], "shifted": table.was_shifted[:, at]}
        values += "".join(f"; {marked.sum():,} {word}" for word, marked in counts.items() if marked.any())
        values += f"; reliability {column.reliability:.2g}" if column.reliability else ""
        model = f"{forms.mechanism[name]}, {forms.errors[name]}" if name in forms.index else "none"
        meaning = ", in ".join(filter(None, [wording.label(name), wording.units.get(name)]))
        rows.append([name, *[meaning] * any(wording), column.kind, values, model])
    yield Grid(["Variable", *["Meaning"] * any(wording), "Type", "Values", "Likeliest mechanism and errors"], rows)


def weighs_hidden_causes(posterior: Posterior) -> bool:
    if posterior.call.verb == "discover":
        return posterior.call.arguments.get("confounders", True)
    return any(unit.hidden for unit in posterior.weighing.units)


def assumptions(posterior: Posterior) -> Iterator[Block]:
    table, settings, call = posterior.table, posterior.models.settings, posterior.call
    has_lags, has_hidden = table.lags > 0, weighs_hidden_causes(posterior)
    units = [posterior.weighing.units[i] for i in posterior.weighing.notable_units]
    mechanisms = ", ".join(dict.fromkeys(spec.mechanism for unit in units for spec in posterior.models[unit]))
    errors = f"of the {settings.noise} family"
    if settings.noise == "auto" or not isinstance(settings.noise, str):
        given = [f"{name} ({noise})" for name in table.names if (noise := settings.noise_of(name)) != "auto"]
        errors = "of a family learnt from the data" + f", or given for {', '.join(given)}" * bool(given)
    statements = {
        "The graph is right. The data were not asked to choose it.": call.verb == "fit",
        "One of the candidates is right. A graph that was not listed gets no probability.": call.verb == "compare",
        "Rows were not selected by the values of these variables, and the values are measured without much error"
        f"{', beyond the stated reliabilities' * bool(settings.reliability)}. Either fault can create a link.": True,
        "Hidden variables act along straight lines, and each of their indicators has an error of its own.": any(
            unit.is_layered for unit in units
        ),
        "Rows are independent of one another.": not has_lags
        and table.independent_share == 1
        and table.clusters is None,
        "Clusters are independent of one another, and do not act on each other.": table.clusters is not None,
        "Each row's weight is the inverse of its chance of being in the sample.": table.weights is not None,
        "Given its causes, when a row was last seen says nothing of when its event comes.": table.follow_up is not None,
        "Rows are equally spaced in time, and the same laws hold throughout.": has_lags,
        "Unmeasured common causes act only where a graph has one.": has_hidden,
        "Nothing unmeasured causes two of the variables.": not has_hidden,
        "Feedback loops are linear and stable, and were observed after settling.": call.arguments.get("cycles"),
        "There is no feedback within one row.": not call.arguments.get("cycles"),
        "Whether a cell is missing depends only on what was observed.": np.isnan(table.values).sum()
        > len(table.censored),
        f"Each variable follows from its causes by one of these mechanisms: {mechanisms}. Its error is {errors}, and "
        "independent of those causes.": True,
    }
    yield Bullets([text for text, applies in statements.items() if applies])
    if posterior.knowledge:
        yield Paragraph("This knowledge was taken as given:")
        yield Code(repr(posterior.knowledge))
    yield Heading("Priors")
    if call.verb == "discover":
        yield Paragraph("Before the data, sparse graphs were likelier, and an arrow was as likely as its reverse.")
    elif call.verb != "fit":
        yield Paragraph("Before the data, all candidates were equally likely, unless the knowledge says otherwise.")
    if call.verb != "fit" and is_open(posterior.models) and posterior.weighing.tempering.fineness:
        yield Paragraph("Each link might also have followed none of the mechanisms, and so have shown no direction.")
    yield Paragraph("Parameters have Normal priors on standardised columns, so units do not matter.")
    priors = settings.priors
    rows = [[name, meaning, Number(f"{getattr(priors, name):g}")] for name, meaning in _PRIORS.items()]
    own = {**{arrows(edge): pair for edge, pair in priors.edges.items()}, **priors.parameters}
    for name, prior in own.items():
        kind, (centre, width) = (
            ("Normal", prior) if isinstance(prior, tuple) else (prior.family, prior.median_and_width)
        )
        rows.append([name, f"your own: {kind}, with median {centre:.4g}", Number(f"{width:.4g}")])
    yield Grid(["Prior", "What it governs", "Width"], rows)


def reproduction(posterior: Posterior) -> Iterator[Block]:
    yield Paragraph("With the same data and versions, this call gives the same result.")
    yield Code(call_text(posterior))
    if names := [repr(model.name) for model in posterior.weighing.own_models]:
        yield Paragraph(f"Add your own PyMC models to the candidates: {', '.join(names)}.")
    versions = ", ".join(f"{package} {version(package)}" for package in _PACKAGES)
    yield Paragraph(f"Seed {posterior.call.seed}. Python {platform.python_version()}, {versions}.", is_aside=True)


def call_text(posterior: Posterior) -> str:
    """Python that repeats the analysis. A table that was passed in memory is called `data`."""
    call = posterior.call
    arguments: dict[str, Any] = call.arguments | {"seed": call.seed}
    texts = {name: pformat(value, width=76, compact=True, sort_dicts=False) for name, value in arguments.items()}
    if "reliability" in texts:
        texts["reliability"] = repr(posterior.models.settings.reliability)
    objects = {"knowledge": posterior.knowledge, "priors": posterior.models.settings.priors}
    texts |= {name: f"bc.{value!r}" for name, value in objects.items() if name in texts}
    lines = [repr(call.source) if call.source else "data"]
    lines += [f"{name}={indent(text, '    ').lstrip()}" for name, text in texts.items()]
    listed = "".join(f"    {line},\n" for line in lines)
    pymc = "import pymc as pm\n" * any(" pm." in texts.get(name, "") for name in ("priors", "reliability"))
    return f"{pymc}import bayescausal as bc\n\nposterior = bc.{call.verb}(\n{listed})"
