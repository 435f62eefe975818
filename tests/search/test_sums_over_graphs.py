"""Both ways of summing over graphs, against listing every graph."""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

from bayescausal.graphs.units import Unit
from bayescausal.search.catalogue import Catalogue
from bayescausal.search.prior import GraphPrior
from bayescausal.search.sums.chains import Chains
from bayescausal.search.sums.exact import sum_exactly

NO_PATHS = np.empty((0, 3), np.int64)


def catalogue_of(variables, units=()):
    """It starts with the empty graph."""
    square = np.zeros((variables, variables))
    catalogue = Catalogue(GraphPrior(np.zeros((variables + 1, variables)), square > 0, square == 0))
    for unit in [*map(Unit.single, range(variables)), *units]:
        catalogue.add(unit)
    return catalogue


def all_singles(variables):
    subsets = [chosen for size in range(variables) for chosen in combinations(range(variables), size)]
    return [Unit.single(v, parents) for v in range(variables) for parents in subsets if v not in parents]


def random_parents(rng, variables, barred):
    return tuple(c for c in range(variables + 1) if c not in barred and rng.random() < 0.25)  # the last is a lag


def random_units(rng, variables, singles, districts=0, loops=0):
    units = [Unit.single(v, random_parents(rng, variables, [v])) for v in range(variables) for _ in range(singles)]
    for k in range(districts + loops):
        ring = rng.permutation(variables)[: rng.integers(2, 4)].tolist()
        members = tuple(sorted(ring))
        if k < districts:
            units.append(Unit(members, tuple(random_parents(rng, variables, [m]) for m in members), (members,)))
        else:
            parents = [{ring[ring.index(m) - 1], *random_parents(rng, variables, [m])} for m in members]
            units.append(Unit(members, tuple(tuple(sorted(each)) for each in parents)))
    return units


def enumerate_graphs(catalogue, weights, paths=()):
    """Every valid graph, and its probability."""

    def covers(left):
        if not left:
            yield []
        for i, unit in enumerate(catalogue.units):
            if left and unit.members[0] == min(left) and left.issuperset(unit.members):
                yield from ([i, *rest] for rest in covers(left.difference(unit.members)))

    graphs, totals = [], []
    for chosen in covers(set(range(catalogue.variables))):
        units, graph, digraph = [catalogue.units[i] for i in chosen], np.empty(catalogue.variables, int), nx.DiGraph()
        for i, unit in zip(chosen, units, strict=True):
            graph[list(unit.members)] = i
            digraph.add_nodes_from(unit.members)
            digraph.add_edges_from((p, m) for m, own in zip(unit.members, unit.parents, strict=True) for p in own)
        loops = {tuple(sorted(part)) for part in nx.strongly_connected_components(digraph) if len(part) > 1}
        obeys = all(nx.has_path(digraph, cause, effect) == wanted for cause, effect, wanted in paths)
        if obeys and loops == {unit.members for unit in units if unit.is_loop}:
            graphs.append(graph)
            totals.append(weights[chosen].sum())
    return np.array(graphs), softmax(totals)


def unit_probabilities(catalogue, graphs, probabilities):
    return np.array([probabilities[(graphs == i).any(1)].sum() for i in range(len(catalogue))])


def run_chains(catalogue, weights, paths=NO_PATHS, suggested=(), threads=2):
    with ThreadPoolExecutor(threads) as pool:
        chains = Chains(catalogue, np.arange(catalogue.variables), paths, np.random.default_rng(0), pool)
        for graph in suggested:
            chains.suggest(np.array([graph]))
        return chains.converge(weights, 4000)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10_000), st.integers(1, 5), st.sampled_from([0.0, 1.0, 10.0, 3000.0]))
def test_exact_sum_matches_enumeration_at_any_sharpness(seed, variables, sharpness):
    rng = np.random.default_rng(seed)
    catalogue = catalogue_of(variables, random_units(rng, variables, singles=4))
    weights = sharpness * rng.standard_normal(len(catalogue)) - 1e5
    graphs, probabilities = enumerate_graphs(catalogue, weights)
    summed = sum_exactly(catalogue.layout(), weights, 50, rng)
    assert summed.probabilities == pytest.approx(unit_probabilities(catalogue, graphs, probabilities), abs=1e-8)
    assert set(map(tuple, summed.draws)) <= set(map(tuple, graphs[probabilities > 1e-7]))


@pytest.mark.parametrize("sharpness", [0.0, 1.5])
def test_exact_draws_follow_the_posterior_and_not_the_number_of_orders(sharpness):
    catalogue, rng = catalogue_of(4, all_singles(4)), np.random.default_rng(1)
    weights = sharpness * rng.standard_normal(len(catalogue))
    graphs, probabilities = enumerate_graphs(catalogue, weights)
    draws = sum_exactly(catalogue.layout(), weights, 30_000, rng).draws
    counts = np.array([(draws == graph).all(1).sum() for graph in graphs])
    assert len(graphs) == 543 and counts.sum() == len(draws)
    expected = len(draws) * probabilities
    assert (np.abs(counts - expected) < 4.5 * np.sqrt(expected) + 2).all()


@pytest.mark.parametrize(("districts", "loops"), [(0, 0), (12, 0), (0, 10), (8, 6)])
def test_chains_match_enumeration(districts, loops):
    rng = np.random.default_rng(districts + loops)
    catalogue = catalogue_of(6, random_units(rng, 6, 3, districts, loops))
    weights = 1.5 * rng.standard_normal(len(catalogue)) + [len(unit.members) for unit in catalogue.units]
    graphs, probabilities = enumerate_graphs(catalogue, weights)
    summed = run_chains(catalogue, weights)
    truth = unit_probabilities(catalogue, graphs, probabilities)
    assert summed.probabilities == pytest.approx(truth, abs=0.04)
    assert set(map(tuple, summed.draws)) <= set(map(tuple, graphs))
    assert truth[[len(unit.members) > 1 for unit in catalogue.units]].sum() >= 0.1 * bool(districts + loops)


def test_chains_match_the_exact_sum_on_twelve_variables():
    rng = np.random.default_rng(2)
    catalogue = catalogue_of(12, random_units(rng, 12, singles=40))
    weights = 2 * rng.standard_normal(len(catalogue))
    exact, sampled = sum_exactly(catalogue.layout(), weights, 0, rng), run_chains(catalogue, weights)
    assert sampled.probabilities == pytest.approx(exact.probabilities, abs=0.07)


def test_chains_obey_paths_and_match_enumeration():
    catalogue, paths = catalogue_of(4, all_singles(4)), np.array([[0, 3, 1], [1, 2, 0]])
    weights = np.random.default_rng(3).standard_normal(len(catalogue))
    graphs, probabilities = enumerate_graphs(catalogue, weights, paths)
    summed = run_chains(catalogue, weights, paths)
    assert set(map(tuple, summed.draws)) <= set(map(tuple, graphs))
    assert summed.probabilities == pytest.approx(unit_probabilities(catalogue, graphs, probabilities), abs=0.04)


def test_chains_weigh_modes_that_no_block_can_cross():
    """A chain of eight variables fits either way round, and every graph in between is far worse."""
    pairs = [(a, b) for a, b in permutations(range(8), 2) if abs(a - b) == 1]
    catalogue = catalogue_of(8, [Unit.single(b, (a,)) for a, b in pairs])
    weights = np.array([0.0] * 8 + [200.0] * len(pairs))
    weights[[0, 7]] = 100 + np.log([3, 1])
    summed = run_chains(catalogue, weights)
    assert summed.probabilities[[0, 7]] == pytest.approx([0.75, 0.25], abs=0.04)


@pytest.mark.parametrize("hidden", [(), (tuple(range(6)),)])
def test_chains_weigh_a_loop_or_district_wider_than_a_block(hidden):
    unit = Unit(tuple(range(6)), (() if hidden else (5,), *((v,) for v in range(5))), hidden)
    catalogue = catalogue_of(6, [unit, unit._replace(parents=((*unit.parents[0], 6), *unit.parents[1:]))])
    summed = run_chains(catalogue, np.log([1] * 6 + [2, 1]), suggested=[[6] * 6])
    assert summed.probabilities[[0, 6, 7]] == pytest.approx([0.25, 0.5, 0.25], abs=0.05)


def test_chains_do_not_depend_on_the_number_of_threads():
    catalogue = catalogue_of(4, all_singles(4))
    one, four = (run_chains(catalogue, np.zeros(len(catalogue)), threads=threads).draws for threads in (1, 4))
    assert (one == four).all()
