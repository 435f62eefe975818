"""The parts of a report that are about graphs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescausal.certainty import LIKELY
from bayescausal.graphs.equivalence.classes import pattern
from bayescausal.graphs.equivalence.marks import TAIL
from bayescausal.graphs.formats.text import arrows, lagged_name, listed, quote
from bayescausal.graphs.picture.drawing import MOST_FULLY_LABELLED
from bayescausal.graphs.picture.style import plot_svg
from bayescausal.posterior.arrows import REASONS
from bayescausal.posterior.posterior import Posterior
from bayescausal.reporting.blocks import Block, Chance, Code, Gallery, Grid, Heading, Number, Paragraph, Picture
from bayescausal.reporting.diagram import diagram_of, graph_svg
from bayescausal.reporting.differences import LONGEST_TEXT, described
from bayescausal.reporting.methods import method_ranking
from bayescausal.reporting.plots import edges_size, plot_edges

if TYPE_CHECKING:
    from bayescausal.classical.propose import Proposals

_LISTED, _SEARCHED = 30, 10  # rows in the ranking of the user's candidates, and of a search
_WORTH_DRAWING = 0.05  # the probability of a graph that a search found
_LEAST_LINK, _MOST_LINKS = 0.1, 150
_MOST_CLASSIFIED = 500  # graphs, as sorting them into classes takes time
_WEIGHT_COLUMNS = ("Probability", "Log evidence ± error", "Log Bayes factor")


def candidates(posterior: Posterior) -> Iterator[Block]:
    is_search = posterior.call.verb == "discover"
    ranking = posterior.top(_SEARCHED if is_search else _LISTED)
    own = {model.name for model in posterior.weighing.own_models}
    if posterior.call.verb == "fit":
        evidence = _weights(next(ranking.itertuples()))[1]
        yield Paragraph(f"One graph was fitted, and compared with no other. Its log evidence is {evidence}.")
        return
    count = len(posterior.weighing.names) + len(own)
    if is_search:
        yield Paragraph(
            f"The likeliest {len(ranking)} graphs, of all that the search weighed. Among many variables no single "
            "graph need be likely, even where most of its arrows are. The prior favours fewer arrows, so the order "
            "can differ from that of the evidence."
        )
    elif count > len(ranking):
        yield Paragraph(f"The likeliest {len(ranking)} of {count:,} candidates.")
    size, first = len(posterior.variables), posterior.graph()
    pictures, rows = [], []
    for rank, row in enumerate(ranking.itertuples(), start=1):
        graph = None if row.name in own else posterior.graph(str(row.name))
        name = "" if is_search or (len(str(row.name)) > LONGEST_TEXT and row.name == row.graph) else str(row.name)
        text = "your PyMC model" if graph is None else described(graph, first)
        label = text if name in ("", text) else name if posterior.call.verb == "direction" else f"{name}: {text}"
        rows.append([Number(rank), label, *_weights(row)])
        is_notable = not is_search or row.probability >= _WORTH_DRAWING
        if graph is not None and is_notable and rank <= (6 if size <= 5 else 4 if size <= 15 else 1):
            caption = f"Rank {rank}" if row.name == row.graph or posterior.call.verb != "compare" else f"{rank}. {name}"
            pictures.append(Picture(partial(graph_svg, graph), caption, row.probability))
    yield from [Gallery(pictures)] * bool(pictures)
    yield Grid(["", "Candidate", *_WEIGHT_COLUMNS], rows)
    yield Paragraph(
        "The evidence is how well a candidate predicted the data, with a built-in penalty for needless complexity; "
        "higher is better. Its error comes from the computation. A log Bayes factor of -3 means that the data are "
        "20 times likelier under the first candidate, and “tied” means too close to call. The probability also "
        "takes in the prior, the chance that a link follows none of the mechanisms and so shows no direction, and any "
        "caution named under “How far to trust it”.",
        is_aside=True,
    )
    yield from _classes(posterior)


def _weights(row: Any) -> list[Any]:
    factor = f"{row.log_bayes_factor:z,.1f}" + " (tied)" * bool(row.tied and row.log_bayes_factor)
    evidence = f"{row.log_marginal_likelihood:,.1f} ± {row.standard_error:.1f}"
    return [Chance(row.probability), Number(evidence), Number(factor)]


def _classes(posterior: Posterior) -> Iterator[Block]:
    """With Gaussian errors, or wherever a class is clearly likelier than any one graph."""
    weighing, is_gaussian = posterior.weighing, posterior.models.settings.is_gaussian(posterior.variables)
    is_affordable = 3 <= len(posterior.variables) <= 15 and len(weighing.graphs) <= _MOST_CLASSIFIED
    if not (is_gaussian or is_affordable):
        return
    classes = posterior.classes.head(5)
    if not is_gaussian and classes.probability[0] < weighing.shares.max() + 0.2:
        return
    yield Heading("Equivalence classes")
    yield Paragraph(
        "Graphs in one class imply the same correlations, so only curves or non-Gaussian errors can tell them apart. "
        "In a --- b the members differ in direction. An o marks an end that is an arrowhead in only some of them."
    )
    best = posterior.graph()
    if not (best.hidden or best.is_cyclic) and str(pattern(best)) == classes["class"][0]:
        yield Gallery([Picture(partial(graph_svg, pattern(best)), "The likeliest class", classes.probability[0])])
    rows = [[label, Number(count), Chance(chance)] for label, count, chance in classes.to_numpy()]
    yield Grid(["Class", "Graphs weighed", "Probability"], rows)


def methods(posterior: Posterior, proposals: "Proposals") -> Iterator[Block]:
    """Each classical search's own answer, and the evidence of the best graph that it allows."""
    ranked: list[Any] = list(method_ranking(posterior, proposals).itertuples())
    yield Paragraph(
        "Each method's own answer is drawn. A dotted line or a ring marks a direction that the method leaves open. "
        "Where an answer allows several graphs, the table gives the best of those proposed."
    )
    yield Gallery([Picture(partial(graph_svg, row.answer), row.method) for row in ranked])
    rows = [[row.method, described(row.best, posterior.graph()), *_weights(row)[1:]] for row in ranked]
    yield Grid(["Method", "Its best graph", *_WEIGHT_COLUMNS[1:]], rows)
    yield from (Paragraph(note, is_aside=True) for note in proposals.notes)


def graph_picture(posterior: Posterior, labels: Mapping[str, str]) -> Picture:
    diagram = diagram_of(posterior)
    kinds, chances = {node.kind for node in diagram.nodes}, [link.probability for link in diagram.links]
    parts = {
        "The graph that was assumed.": posterior.call.verb == "fit",
        "Every link that is likelier than not, with its probability.": posterior.call.verb != "fit" and chances,
        "No link is likelier than not.": posterior.call.verb != "fit" and not chances,
        "Those without a figure are over 99%.": len(chances) > MOST_FULLY_LABELLED and any(chances),
        "A dotted line is a link whose direction is open.": any(link.ends == (TAIL, TAIL) for link in diagram.links),
        "A dashed box is a cause that was not measured.": "hidden" in kinds,
        "A grey box is an earlier value: [-1] is one step back.": "past" in kinds,
    }
    return Picture(partial(graph_svg, posterior, labels), " ".join(text for text, applies in parts.items() if applies))


def links(posterior: Posterior) -> Iterator[Block]:
    names, has_lags = posterior.nodes, posterior.table.lags > 0
    if posterior.call.verb == "fit":
        yield Code(str(posterior.graph()).replace("; ", "\n"))
    else:
        yield _link_table(posterior, has_lags)
        yield from _reasons(posterior)
        if len(names) > 3:
            caption = "The probability of every same-time arrow. Darker is likelier."
            yield Picture(partial(plot_svg, partial(plot_edges, posterior), edges_size(len(names))), caption)
    if has_lags and posterior.call.verb == "discover":
        yield Heading("How far back the past matters")
        orders = posterior.lag_probabilities.items()
        yield Grid(["Longest lag", "Probability"], [[str(lag or "none"), Chance(chance)] for lag, chance in orders])
    yield from _loops(posterior)
    if posterior.table.group_labels:
        yield Heading("Differences between groups")
        yield Paragraph(
            "All groups share one graph. The way in which a variable follows from its causes may be the same in "
            "all of them, shifted in level and spread, or different in its slopes too."
        )
        changes = posterior.change_probabilities.iterrows()
        yield Grid(["Variable", "Same", "Shifted", "Different"], [[str(v), *map(Chance, row)] for v, row in changes])


def _link_table(posterior: Posterior, has_lags: bool) -> Block:
    names = [quote(name) for name in posterior.nodes]
    tables = [("{} -> {}", "direct cause", posterior.edge_probabilities.values)]
    edges, linked = posterior.edge_probabilities.values, posterior.link_probabilities.values
    is_open = (linked >= LIKELY) & (np.maximum(edges, edges.T) < LIKELY * linked)
    tables += [("{} --- {}", "linked, direction open", np.triu(linked * is_open))]
    tables += [("{} <-> {}", "shared hidden cause", np.triu(posterior.confounder_probabilities.values))]
    for lag, values in enumerate(posterior.lagged_edge_probabilities.values if has_lags else (), start=1):
        tables += [(lagged_name("{}", lag) + " -> {}", f"cause {lag} step{'s' * (lag > 1)} earlier", values)]
    found = [
        (form.format(names[i], names[j]), kind, values[i, j])
        for form, kind, values in tables
        for i, j in np.argwhere(values >= _LEAST_LINK)
    ]
    if not found:
        return Paragraph(f"No link has a probability of {_LEAST_LINK:.0%} or more.")
    kept = sorted(found, key=lambda link: -round(link[2], 3))[:_MOST_LINKS]
    title = f"Link ({_LEAST_LINK:.0%} or more)" if len(kept) == len(found) else f"Link (top {len(kept)})"
    return Grid([title, "Kind", "Probability"], [[text, kind, Chance(chance)] for text, kind, chance in kept])


def _reasons(posterior: Posterior) -> Iterator[Block]:
    rows = [
        (arrows((cause, effect)), Chance(probability), REASONS[reason])
        for cause, effect, probability, reason in posterior.arrows.head(_MOST_LINKS).to_numpy()
    ]
    if rows:
        yield Heading("What each direction rests on")
        yield Grid(["Arrow", "Probability", "Rests on"], rows)
        yield Paragraph(
            "Each arrow is listed with the firmest reason that is enough for it, directly or through its neighbours. "
            "Shapes are the frailest reason, since the way a column was recorded can change them.",
            is_aside=True,
        )


def _loops(posterior: Posterior) -> Iterator[Block]:
    chances: Counter[str] = Counter()
    for unit, probability in zip(posterior.weighing.units, posterior.weighing.unit_probabilities, strict=True):
        if unit.is_loop:
            chances[listed(posterior.variables[member] for member in unit.members)] += probability
    if posterior.call.arguments.get("cycles") or chances:
        yield Heading("Feedback loops")
        rows = [(members, Chance(chance)) for members, chance in chances.most_common(10) if chance >= 0.01]
        if rows:
            yield Paragraph("The variables on a loop cause one another. Effects are those after the loop has settled.")
            yield Grid(["Variables on one loop", "Probability"], rows)
        else:
            yield Paragraph("Loops were allowed, but none has a probability of 1% or more.")
