"""The evidence for what each classical search found."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayescausal.checks.tempering import tempering_for
from bayescausal.graphs.graph import Graph
from bayescausal.inference.scorer import Scorer
from bayescausal.posterior.posterior import Posterior
from bayescausal.queries.draws import Draws
from bayescausal.search.weighing import weigh_listed

if TYPE_CHECKING:
    from bayescausal.classical.propose import Proposals


def method_ranking(posterior: Posterior, proposals: "Proposals") -> pd.DataFrame:
    """For each `method`: its own `answer`, the `best` Graph that it proposed, and that graph's row of the ranking.

    The first row is the best graph of `discover`, if the posterior is a search or has a candidate of that name,
    and otherwise the likeliest candidate.
    """
    searched = [name for name in posterior.weighing.names if "discover" in name.split(" = ")]
    first = posterior.graph(searched[0] if searched else 0)
    title = "discover" if searched or posterior.call.verb == "discover" else "likeliest candidate"
    members: dict[str, list[Graph]] = {title: [first]}
    for name, graph in proposals.items():
        members.setdefault(name.split(" ")[0], []).append(graph.on(posterior.variables))
    weighed = _including(posterior, [graph for graphs in members.values() for graph in graphs])
    ranking = weighed.top(None).set_index("name", drop=False)
    names = {weighed.graph(name): name for name in weighed.weighing.names}
    best = [ranking.log_marginal_likelihood[[names[graph] for graph in each]].idxmax() for each in members.values()]
    answers = [proposals.outputs.get(method, first) for method in members]
    columns = {"method": list(members), "answer": answers, "best": [weighed.graph(str(name)) for name in best]}
    return pd.DataFrame(columns).join(ranking.loc[best].reset_index(drop=True))


def _including(posterior: Posterior, graphs: list[Graph]) -> Posterior:
    """A posterior in which these graphs are scored, on the same rows and with the same settings."""
    if posterior.call.verb != "discover" and set(graphs) <= set(map(posterior.graph, posterior.weighing.names)):
        return posterior
    named = {str(number): graph for number, graph in enumerate(dict.fromkeys(graphs))}
    scorer = Scorer(posterior.models, posterior.call.seed)
    return Posterior(
        Draws(scorer.models, weigh_listed(scorer, named, np.zeros(len(named)), tempering_for)), posterior.call
    )
