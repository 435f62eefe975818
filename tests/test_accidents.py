"""What happens to tables in practice ends neither in a crash nor in a sure, wrong edge."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import bayescausal as bc

ROWS = 300
CLEAN = bc.simulate("x -> y -> z", ROWS, coefficients=0.8, noise="exponential", seed=3)
CHANCE = np.random.default_rng(0).random((ROWS, 3))


def driven_by(cause):
    change = 0.8 * (cause / cause.std() - CLEAN.x)
    return CLEAN.assign(x=cause, y=CLEAN.y + change, z=CLEAN.z + 0.8 * change)


ACCIDENTS = {
    "extreme units": CLEAN * [1e-8, 1e10, 1] + [0, 0, 1e7],
    "gaps": CLEAN.mask(CHANCE < 0.08),
    "a code for missing": CLEAN.assign(y=CLEAN.y.mask(CLEAN.index == 20, -9999.0)),
    "a yes-or-no cause": driven_by(1.0 * (CHANCE[:, 0] < 0.5)),
    "a cause that is often zero": driven_by(-np.log(CHANCE[:, 0]) * (CHANCE[:, 1] < 0.5)),
    "a rating": CLEAN.assign(z=pd.qcut(CLEAN.z, 5, labels=False)),
    "coarse rounding": (2 * CLEAN).round(),
    "a constant and a label": CLEAN.assign(wave=1, town=np.where(CHANCE[:, 0] < 0.5, "Åre", "Oslo")),
    "sorted, with row numbers": CLEAN.sort_values("y").assign(row_id=np.arange(ROWS)),
    "every row twice": pd.concat([CLEAN.head(150)] * 2),
}


def sure_edges(posterior):
    edges = posterior.edge_probabilities.to_series()
    return set(edges.index[edges >= 0.9])


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_the_links_survive_and_no_wrong_edge_is_sure(accident):
    posterior = bc.discover(ACCIDENTS[accident], confounders=False)
    assert sure_edges(posterior) <= {("x", "y"), ("y", "z")}
    edges = posterior.edge_probabilities.to_series()
    assert min(edges["x", "y"] + edges["y", "x"], edges["y", "z"] + edges["z", "y"]) > 0.8


@pytest.mark.parametrize(
    ("data", "culprit"),
    [
        (CLEAN.assign(x_in_feet=CLEAN.x / 0.3048), "x_in_feet"),
        (CLEAN.assign(balance=CLEAN.x - CLEAN.z), "balance"),
        (CLEAN.assign(z=CLEAN.z.mask(CLEAN.index == 5, -np.inf)), "'z'"),
        (CLEAN.head(3), "rows"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_by_name(data, culprit):
    with pytest.raises(bc.InputError, match=culprit):
        bc.discover(data)


def test_a_rare_event_keeps_its_huge_effect():
    flood = CLEAN.index.isin([5, 50, 100])
    posterior = bc.fit(pd.DataFrame({"flood": flood, "loss": CLEAN.x + 100 * flood}), "flood -> loss")
    assert posterior.effect("flood", "loss").mean == pytest.approx(100, abs=10)


def test_the_tables_own_rows_have_counterfactuals():
    data = CLEAN.assign(site=np.repeat(["south", "north"], ROWS // 2))
    posterior = bc.fit(data, "x -> y; x[-1] -> y", groups="site", mechanisms="linear")
    rows = posterior.table.frame().head(1)
    same = posterior.counterfactual(rows, do={"x": rows.x.item()})
    np.testing.assert_allclose(same.y, rows.y.item(), atol=1e-6)


def test_unrelated_series_that_drift_are_not_linked():
    drifting = lfilter([1], [1, -0.98], np.random.default_rng(1).laplace(size=(ROWS, 3)), axis=0)
    posterior = bc.discover(drifting, confounders=False)
    assert not sure_edges(posterior)
    assert "the rows are not independent" in " ".join(posterior.finding)


def test_a_pair_that_fits_stays_sharp():
    posterior = bc.direction(CLEAN, "x", "y", mechanisms="linear", confounders=False)
    assert posterior.weighing.tempering.power == 1
    assert posterior.ranking.probability[0] > 0.999


def test_a_pair_that_no_candidate_fits_is_unsure_and_keeps_its_exact_evidence():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, ROWS)
    ring = pd.DataFrame({"x": np.cos(angle), "y": np.sin(angle + 0.6)}) + rng.normal(0, [0.05, 0.1], (ROWS, 2))
    posterior = bc.compare(ring, ["x -> y", "y -> x"], mechanisms="linear")
    best, other = posterior.ranking.itertuples()
    assert other.log_bayes_factor < -np.log(9)
    assert best.probability < 0.9
    exact = bc.evidence(ring, best.name, mechanisms="linear").log_marginal_likelihood
    assert best.log_marginal_likelihood == pytest.approx(exact, abs=1)
    assert "no candidate describes the data exactly" in " ".join(posterior.finding)
