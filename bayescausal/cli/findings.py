"""A posterior as blocks to print, and as JSON."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayescausal.cli.printing import Block
from bayescausal.graphs.formats.text import lagged_name, quote
from bayescausal.posterior.posterior import Posterior
from bayescausal.specs.assembly import edges_of
from bayescausal.specs.naming import safe, slopes_in_units

_SHOWN, _LISTED = 0.2, 0.00005  # the least probability of a link in the table, and in JSON
_TOP = 7
_MOST_READABLE = 6  # variables; beyond that, a search's whole graphs are long and none is likely
HEADINGS = {
    "log_marginal_likelihood": "log evidence",
    "standard_error": "error",
    "log_bayes_factor": "log Bayes factor",
}


def blocks(posterior: Posterior, top: int | None) -> Iterator[Block]:
    yield " ".join([*posterior.finding, posterior.verdict])
    verb = posterior.call.verb
    if verb == "discover":
        links = _links(posterior, _SHOWN)
        labels = [
            f"{lagged_name(quote(cause), lag) if lag else quote(cause)} {'<->' if hidden else '->'} {quote(effect)}"
            for cause, effect, lag, hidden, _ in links.itertuples(index=False)
        ]
        yield pd.DataFrame({"link": labels, "probability": links.probability})
    ranking = posterior.top(top or _TOP)
    if verb == "fit":
        yield _slopes(posterior).rename(columns={"low": "5%", "high": "95%"})
        evidence, error = ranking.loc[0, ["log_marginal_likelihood", "standard_error"]]
        links = " and, into a discrete column, in log odds or log rate" * (
            set(posterior.types.values()) != {"continuous"}
        )
        yield (
            f"Slopes are in the data's units{links}. Under a curve, a slope is its straight part. "
            f"{'A hidden variable is in standard deviations. ' * bool(posterior.hidden_variables)}"
            f"The log evidence is {evidence:,.2f} (standard error {error:.2f})."
        )
    elif top or verb != "discover" or len(posterior.variables) <= _MOST_READABLE:
        labels = ["name", "graph"] if verb == "compare" and (ranking.name != ranking.graph).any() else ["graph"]
        ranking = ranking.assign(graph=ranking.name) if verb == "direction" else ranking
        yield ranking[[*labels, "probability", *HEADINGS]].rename(columns=HEADINGS)
    yield about_data(posterior)


def about_data(posterior: Posterior) -> str:
    kinds: dict[str, list[str]] = {}
    for name, kind in posterior.types.items():
        kinds.setdefault(kind, []).append(quote(name))
    types = " ".join(f"{kind.capitalize()}: {', '.join(names)}." for kind, names in kinds.items())
    return "\n".join([f"{posterior.table.row_count:,} rows. {types}", *(f"Note: {note}" for note in posterior.notes)])


def as_json(posterior: Posterior) -> dict[str, Any]:
    links = _links(posterior, _LISTED).round(4)
    names, linked = posterior.nodes, np.triu(posterior.link_probabilities)
    return {
        "verb": posterior.call.verb,
        "finding": posterior.finding,
        "verdict": posterior.verdict,
        "ranking": posterior.ranking.round(4),
        "edges": links[~links.hidden].drop(columns="hidden"),
        "arrows": posterior.arrows.round(4),
        "links": [
            {"between": [names[i], names[j]], "probability": round(float(linked[i, j]), 4)}
            for i, j in np.argwhere(linked >= _LISTED)
        ],
        "confounders": [
            {"between": [first, second], "probability": probability}
            for first, second, *_, probability in links[links.hidden].itertuples(index=False)
        ],
        **({"slopes": _slopes(posterior)} if posterior.call.verb == "fit" else {}),
        **data_json(posterior),
    }


def data_json(posterior: Posterior) -> dict[str, Any]:
    return {
        "rows": posterior.table.row_count,
        "types": posterior.types,
        "notes": posterior.notes,
        "seed": posterior.call.seed,
    }


def _links(posterior: Posterior, least: float) -> pd.DataFrame:
    names = posterior.nodes
    layers = [(0, False, posterior.edge_probabilities.values), (0, True, np.triu(posterior.confounder_probabilities))]
    if posterior.table.lags:
        layers += [(lag, False, edges) for lag, edges in enumerate(posterior.lagged_edge_probabilities.values, start=1)]
    found = [
        (names[i], names[j], lag, hidden, chances[i, j])
        for lag, hidden, chances in layers
        for i, j in np.argwhere(chances >= least)
    ]
    found.sort(key=lambda link: -round(link[-1], 4))
    return pd.DataFrame(found, columns=["cause", "effect", "lag", "hidden", "probability"]).astype({"hidden": bool})


def _slopes(posterior: Posterior) -> pd.DataFrame:
    """The one graph's slopes in the data's units, with 90% intervals. Under a curve, the straight part."""
    has_hidden = posterior.models.settings.hidden in ("auto", 1) and not posterior.table.lags
    draws, found = posterior.paths(posterior.hidden_variables * has_hidden).draws, dict[str, list[np.ndarray]]()
    for part in draws.parts(draws.units[0]):
        for edge, slopes in slopes_in_units(part.spec, part.theta).items():
            found.setdefault(edge, []).append(slopes)
    names, shown = draws.models.rows.names, len(posterior.variables) + len(posterior.hidden_variables)
    edges = [
        f"{names[j]} -> {names[i]}"
        for k in draws.weighing.units_in()
        for j, i in edges_of(draws.weighing.units[k])
        if i < shown
    ]
    pooled = {edge: np.concatenate(found[safe(edge)]) for edge in edges if safe(edge) in found}
    listed = [(edge, slopes.mean(), *np.quantile(slopes, [0.05, 0.95])) for edge, slopes in pooled.items()]
    return pd.DataFrame(listed, columns=["edge", "slope", "low", "high"])
