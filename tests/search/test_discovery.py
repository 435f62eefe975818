"""The whole search on the real engine, against enumeration and known truths."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from bayescausal.data.prepare import prepare
from bayescausal.errors import GraphError, LimitError
from bayescausal.graphs.graph import Graph
from bayescausal.graphs.knowledge import Knowledge
from bayescausal.inference.models import Models
from bayescausal.inference.scorer import Effort, Scorer
from bayescausal.priors.settings import Settings
from bayescausal.search.catalogue import is_acyclic
from bayescausal.search.discovery import search
from bayescausal.search.moves.edits import Patch
from bayescausal.search.prior import GraphPrior
from bayescausal.search.support import Support

GAUSSIAN = Settings(mechanisms="linear", noise="gaussian")
LINGAM = Settings(mechanisms="linear", noise="mixture")


class Run:
    def __init__(self, data, settings=GAUSSIAN, knowledge=None, confounders=False, cycles=False, trust=1.0, **options):
        self.table = prepare(data, **options)
        self.scorer, self.names = Scorer(Models(self.table, settings)), [column.name for column in self.table.columns]
        constraints = (knowledge or Knowledge()).on(self.table.names, cycles=cycles)
        self.trust = np.full(len(self.names), trust)
        self.found = search(
            self.scorer,
            constraints,
            confounders=confounders,
            cycles=cycles,
            seed=0,
            temper=lambda units: (1.0, self.trust),
        )
        self.prior = GraphPrior.of(self.table, constraints)
        self.edges, self.hidden = self.marginals(self.found.units, self.found.unit_probabilities)

    def marginals(self, units, probabilities):
        edges, hidden = np.zeros((2, len(self.names), len(self.names)))
        for unit, probability in zip(units, probabilities, strict=True):
            for member, parents in zip(unit.members, unit.parents, strict=True):
                edges[list(parents), member] += probability
            for pair in {pair for children in unit.hidden for pair in combinations(children, 2)}:
                hidden[pair, pair[::-1]] += probability
        return (pd.DataFrame(matrix, self.names, self.names) for matrix in (edges, hidden))

    def likely(self, least=0.5):
        return {"".join(edge) for edge, probability in self.edges.stack().items() if probability > least}

    def graphs(self):
        for draw in np.unique(self.found.draws, axis=0):
            units = [self.found.units[i] for i in set(draw)]
            edges = [(self.names[a], self.names[b]) for a, b in Patch.of(units).edges]
            hidden = [[self.names[child] for child in children] for unit in units for children in unit.hidden]
            yield Graph(nodes=self.names, edges=edges, hidden=hidden, cycles=True)

    def enumerated(self, hidden_options=((),)):
        """Edge and hidden-cause probabilities from scoring every graph."""
        variables, graphs = tuple(range(len(self.names))), []
        for edges in product(*[[None, (a, b), (b, a)] for a, b in combinations(variables, 2)]):
            for hidden in hidden_options:
                units = Patch(variables, frozenset(filter(None, edges)), frozenset(map(frozenset, hidden))).units()
                if units and is_acyclic(units) and not any(unit.is_loop for unit in units):
                    graphs.append(units)
        units = list({unit: None for graph in graphs for unit in graph})
        scores = self.scorer.score(units, Effort.GLANCE)
        supports = Support(self.scorer, self.trust, Effort.GLANCE)(units, np.array([s.log_evidence for s in scores]))
        weight = {u: support + self.prior.log_weight(u) for u, support in zip(units, supports, strict=True)}
        probabilities = softmax([sum(map(weight.get, graph)) for graph in graphs])
        held = [(unit, p) for graph, p in zip(graphs, probabilities, strict=True) for unit in graph]
        return self.marginals(*zip(*held, strict=True))


def sample(weights, names, rows, seed=0, noise="uniform"):
    """`weights` maps edges such as "ab" to slopes. Capital letters are hidden."""
    rng = np.random.default_rng(seed)
    slopes = np.zeros((len(names), len(names)))
    for (cause, effect), slope in weights.items():
        slopes[names.index(cause), names.index(effect)] = slope
    errors = getattr(rng, noise)(size=(rows, len(names)))
    values = (errors - errors.mean(0)) / errors.std(0) @ np.linalg.inv(np.eye(len(names)) - slopes)
    return pd.DataFrame(values, columns=list(names))[[name for name in names if not name.isupper()]]


CHAIN = {"ab": 0.8, "bc": -0.7, "cd": 0.9}


@pytest.mark.parametrize("trust", [1.0, 0.1])
def test_posterior_over_dags_matches_enumeration(trust):
    run = Run(sample({"ab": 0.4, "cb": 0.3, "bd": 0.3}, "abcd", 80), trust=trust)
    edges, _ = run.enumerated()
    assert run.found.diagnostics.method == "exact"
    assert run.edges.to_numpy() == pytest.approx(edges.to_numpy(), abs=1e-8)


@pytest.mark.parametrize("trust", [1.0, 0.2])
def test_screened_catalogue_is_close_to_scoring_everything(trust, monkeypatch):
    data = sample({"ac": 0.5, "bc": 0.5, "cd": 0.6, "de": 0.4, "ae": 0.3, "fg": 0.3}, "abcdefg", 150)
    screened = Run(data, trust=trust)
    monkeypatch.setattr("bayescausal.search.discovery._SCORE_ALL", 1000)
    everything = Run(data, trust=trust)
    assert screened.found.diagnostics.units_scored < everything.found.diagnostics.units_scored == 7 * 64
    assert screened.edges.to_numpy() == pytest.approx(everything.edges.to_numpy(), abs=0.05)


@pytest.mark.parametrize("weights", [{"Ua": 1.0, "Ub": 1.0, "bc": 0.7}, {"ab": 0.3, "bc": 0.7}])
def test_posterior_with_hidden_causes_matches_enumeration_on_three_variables(weights, monkeypatch):
    monkeypatch.setattr("bayescausal.search.discovery._DOUBT", 1.0)  # so that both sides use the same evidences
    data = sample(weights, "Uabc", 300, noise="exponential")
    run = Run(data, Settings("linear", "mixture", hidden=1), confounders=True)
    pairs = list(combinations(range(3), 2))
    edges, hidden = run.enumerated([(), *([pair] for pair in pairs), *combinations(pairs, 2), [(0, 1, 2)]])
    assert run.edges.to_numpy() == pytest.approx(edges.to_numpy(), abs=0.08)
    assert run.hidden.to_numpy() == pytest.approx(hidden.to_numpy(), abs=0.08)
    assert (run.hidden.at["a", "b"] > 0.8) == ("Ua" in weights)


def test_gaussian_errors_share_probability_within_the_equivalence_class():
    run = Run(sample({"ab": 0.8, "bc": 0.8}, "abcdef", 2000, noise="normal"))
    assert [run.edges.at[tuple(edge)] for edge in ("ab", "ba", "bc", "cb")] == pytest.approx(
        [1 / 3, 2 / 3, 2 / 3, 1 / 3], abs=0.03
    )


@pytest.mark.parametrize("names", ["abcdef", "abcdefghijklmnopqr"])
def test_paths_that_cancel_are_found(names):
    run = Run(sample({"ab": 0.9, "bc": 0.9, "ac": -0.81, "cd": 0.7}, names, 1000), LINGAM)
    assert run.likely() == run.likely(0.9) == {"ab", "bc", "ac", "cd"}
    assert run.found.diagnostics.method == ("exact" if len(names) == 6 else "mcmc") and run.found.diagnostics.converged


def test_candidates_grow_to_a_variable_with_many_parents():
    names = "abcdefghijklmnopqrstuvwxyz"
    run = Run(sample({f"{cause}z": 0.6 for cause in names[:9]}, names, 1500))
    assert run.likely(0.9) == {f"{cause}z" for cause in names[:9]}


def test_a_joint_effect_is_found_although_neither_cause_shows_alone():
    data = sample({}, "abcdefghijklmnopqrstuvwxyz", 400)
    data["z"] = data.a * data.b + 0.5 * data.z
    assert Run(data, Settings(mechanisms=["linear", "interaction"], noise="gaussian")).likely(0.9) == {"az", "bz"}


def test_a_feedback_loop_is_found():
    run = Run(sample({"ab": 0.7, "bc": 0.6, "ca": -0.7, "da": 0.8, "ce": 0.7}, "abcde", 800), LINGAM, cycles=True)
    assert run.likely(0.8) == {"ab", "bc", "ca", "da", "ce"}


def test_lagged_columns_are_parents_only():
    values = sample({}, "ab", 400).to_numpy().copy()
    for t in range(1, len(values)):
        values[t, 0] += 0.6 * values[t - 1, 0] - 0.4 * values[t - 1, 1]
        values[t, 1] += 0.8 * values[t, 0]
    run = Run(pd.DataFrame(values, columns=["a", "b"]), LINGAM, lags=1)
    lagged = {column.source: column.name for column in run.table.columns if column.lag}
    assert run.likely(0.9) == run.likely() == {"ab", lagged["a"] + "a", lagged["b"] + "a"}


def test_experiments_orient_gaussian_edges():
    seen = sample(CHAIN, "abcdef", 300, noise="normal")
    moved = sample({"bc": -0.7, "cd": 0.9}, "abcdef", 300, seed=1, noise="normal")
    run = Run(pd.concat([seen.assign(set=None), moved.assign(set="b")], ignore_index=True), interventions="set")
    assert run.likely(0.9) == {"ab", "bc", "cd"}


def test_a_randomised_treatment_has_no_causes():
    data = sample({"ab": 0.8, "bc": 0.8}, "abc", 200).assign(set="b")
    run = Run(data, confounders=True, interventions="set")
    assert run.edges["b"].sum() == run.hidden["b"].sum() == 0
    with pytest.raises(GraphError, match="set by intervention in every row"):
        Run(data, knowledge=Knowledge(required="a -> b"), interventions="set")


@pytest.mark.parametrize(
    "statements",
    [
        {"required": "d -> a", "forbidden": "b -> c; c -> b"},
        {"tiers": [["d"], ["a"]]},
        {"required_paths": "e -> a", "forbidden": "e -> a", "sinks": "b"},
        {"required_paths": "d -> a", "forbidden_paths": "b -> a", "exogenous": "f"},
    ],
)
def test_every_draw_obeys_knowledge_that_the_data_contradict(statements):
    knowledge = Knowledge(**statements)
    run = Run(sample(CHAIN, "abcdef", 200), knowledge=knowledge)
    assert {knowledge.violation(graph) for graph in run.graphs()} == {None}
    assert not any(graph.is_cyclic for graph in run.graphs())


def test_a_pair_known_to_be_unconfounded_stays_so():
    run = Run(
        sample(CHAIN, "abcd", 100)[["a", "b", "c"]], knowledge=Knowledge(unconfounded="a <-> b"), confounders=True
    )
    assert run.hidden.at["a", "b"] == 0 < run.hidden.at["b", "c"]


def test_a_required_loop_is_kept():
    knowledge = Knowledge(required="a -> b; b -> a")
    run = Run(sample(CHAIN, "abcd", 200), LINGAM, knowledge, cycles=True)
    assert run.likely(0.999) >= {"ab", "ba"}


def test_paths_that_cannot_all_hold_are_an_error():
    knowledge = Knowledge(required_paths="a -> c; b -> d", forbidden="a -> c, d, b; b -> c, d, a; c -> d; d -> c")
    knowledge = Knowledge(**knowledge.to_dict(), forbidden_paths="a -> d")
    with pytest.raises(GraphError, match="path"):
        Run(sample(CHAIN, "abcde", 100), knowledge=knowledge)


def test_stated_edge_probabilities_hold_without_evidence(monkeypatch):
    monkeypatch.setattr(Support, "__call__", lambda self, units, evidences: 0 * evidences)
    knowledge = Knowledge(edge_probabilities={("a", "b"): 0.7, ("c", "d"): 0.5, ("d", "c"): 0.2})
    forbidden = [(x, y) for x, y in product("abcd", repeat=2) if (x in "ab") != (y in "ab")]
    run = Run(sample({}, "abcd", 50), knowledge=Knowledge(**knowledge.to_dict(), forbidden=forbidden))
    assert [run.edges.at[tuple(edge)] for edge in ("ab", "cd", "dc")] == pytest.approx([0.7, 0.5, 0.2], abs=1e-6)


def test_column_order_has_no_effect_and_draws_agree_with_probabilities():
    data = sample({"Ua": 0.8, "Ub": 0.8, "bc": 0.7, "de": 0.3}, "Uabcdef", 150)
    knowledge = Knowledge(exogenous=["c", "d", "e", "f"])
    first, second = (Run(data[list(order)], knowledge=knowledge, confounders=True) for order in ("abcdef", "dfbeac"))
    pd.testing.assert_frame_equal(first.edges, second.edges.loc[first.names, first.names], atol=1e-9)
    for v, column in enumerate(second.found.draws.T):
        shares = np.bincount(column, minlength=len(second.found.units)) / len(column)
        holds = np.array([v in unit.members for unit in second.found.units])
        assert shares == pytest.approx(second.found.unit_probabilities * holds, abs=0.03)


def test_too_many_lagged_columns_are_refused():
    with pytest.raises(LimitError, match="fewer lags"):
        Run(sample({}, "abcdefghijklmnopqrstuvwxyz", 900), lags=24)
