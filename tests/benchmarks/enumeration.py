"""How far the best graph of `discover` is from the best by enumeration, under two overlapping hidden causes.

    python tests/benchmarks/enumeration.py CASES

Each case has four variables and 1,000 rows. Every graph in the true causal order is scored that has up to two hidden
causes and no more links than the truth. The figures are log evidence plus log prior, over that of the search's best.
"""

import sys
from itertools import combinations, product

import numpy as np

import bayescausal as bc
from bayescausal.inference.score import Effort
from bayescausal.inference.scorer import Scorer
from bayescausal.search.prior import GraphPrior
from bayescausal.specs.assembly import units_of

PAIRS = list(combinations("abcd", 2))
CAUSES = [*PAIRS, *combinations("abcd", 3)]


def links(edges, hidden):
    return len(edges) + sum(map(len, hidden))


def gaps(seed):
    rng = np.random.default_rng(seed)
    overlapping = [pair for pair in combinations(CAUSES, 2) if 0 < len({*pair[0]} & {*pair[1]}) < min(map(len, pair))]
    edges, hidden = [pair for pair in PAIRS if rng.random() < 0.4], overlapping[rng.integers(len(overlapping))]
    truth = bc.Graph(nodes=list("abcd"), edges=edges, hidden=hidden)
    posterior = bc.discover(bc.simulate(truth, 1000, seed=seed), mechanisms="linear", noise="mixture", hidden=1)
    scorer, prior = Scorer(posterior.models), GraphPrior.of(posterior.table, bc.Knowledge().on(truth.nodes))
    graphs = [
        bc.Graph(nodes=truth.nodes, edges=own, hidden=causes)
        for counts in product(range(len(PAIRS) + 1), range(3))
        for own, causes in product(combinations(PAIRS, counts[0]), combinations(CAUSES, counts[1]))
        if links(own, causes) <= links(edges, hidden)
    ]

    def log_weight(graph):
        units = list({*units_of(graph, posterior.table)})
        return sum(each.log_evidence for each in scorer.score(units, Effort.GLANCE)) + sum(map(prior.log_weight, units))

    found = log_weight(posterior.graph())
    return len(graphs), log_weight(truth) - found, max(map(log_weight, graphs)) - found


if __name__ == "__main__":
    for case in range(int(sys.argv[1])):
        print("{:,} graphs: the truth {:+.1f}, the best {:+.1f}".format(*gaps(case)), flush=True)
