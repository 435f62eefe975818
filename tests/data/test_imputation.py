import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.data.prepare import prepare


def completed(table):
    """(draws, rows, columns)"""
    values = np.repeat(table.values[None], len(table.imputations), axis=0)
    values[:, np.isnan(table.values)] = table.imputations
    return values


def mixed(seed, n=200):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    frame = pd.DataFrame(
        {
            "x": x,
            "y": x + rng.exponential(size=n),
            "visits": rng.poisson(np.exp(1 + x / 2)),
            "site": np.where(x + rng.normal(size=n) > 0, "a", rng.choice(["b", "c"], n)),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.15)


def test_missing_at_random_is_corrected():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    y = x + rng.normal(size=4000)
    table = prepare(pd.DataFrame({"x": x, "y": np.where(rng.random(4000) < 0.1 + 0.6 * (x > 0), np.nan, y)}))
    assert np.nanmean(table.values[:, 1]) < y.mean() - 0.3
    filled = completed(table)[:, :, 1]
    assert filled.mean() == pytest.approx(y.mean(), abs=0.05)
    assert (filled - x).std() == pytest.approx(1, abs=0.05)
    assert "missing at random" in table.notes[-1]


@pytest.mark.parametrize("gappy", [0, 1])
def test_a_curve_is_kept_from_either_side(gappy):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 2000)
    values = np.column_stack([x, x**2 + rng.normal(0, 0.2, 2000)])
    values[:400, gappy] = np.nan
    filled = completed(prepare(values))[:, :400]
    assert (filled[..., 1] - filled[..., 0] ** 2).std() == pytest.approx(0.2, abs=0.05)


def test_an_interaction_is_kept():
    a, b = np.random.default_rng(0).integers(0, 2, (2, 400))
    filled = completed(prepare(np.column_stack([a, b, np.where(np.arange(400) < 80, np.nan, a ^ b)])))
    assert (filled[..., 2] == a ^ b).all()


def test_groups_inform_the_imputations():
    site = np.arange(300) % 3
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["x", "y"]).assign(site=site)
    frame["y"] = (frame.y + 20 * (site == 1)).mask(frame.index < 60)
    assert abs(completed(prepare(frame, groups="site"))[..., 1] - 20 * (site == 1)).max() < 5


def test_rubins_intervals_cover_the_mean():
    scores = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(100, 2)).cumsum(axis=1)
        values[rng.random(100) < 0.4, 1] = np.nan
        filled = completed(prepare(values, seed=seed))[..., 1]
        variance = filled.var(axis=1, ddof=1).mean() / 100 + 1.2 * filled.mean(axis=1).var(ddof=1)
        scores.append(filled.mean() / np.sqrt(variance))
    assert 0.75 < np.std(scores) < 1.3


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.integers(0, 999), st.permutations(["x", "y", "visits", "site"]))
def test_draws_are_valid_and_ignore_units_and_column_order(seed, order):
    frame = mixed(seed)
    table = prepare(frame)
    filled = completed(table)
    for position in range(4):
        assert np.isin(filled[..., position], table.values[:, position]).all()
    other = prepare(frame.assign(x=frame.x * 1e6 + 5)[order])
    refilled = completed(other)[..., [other.position(name) for name in table.names]]
    np.testing.assert_allclose(refilled, filled * [1e6, 1, 1, 1] + [5, 0, 0, 0])


def test_draws_differ_and_follow_the_seed():
    first, second = (prepare(mixed(0), seed=seed).imputations for seed in (0, 1))
    assert len(np.unique(np.vstack([first, second]), axis=0)) == 10


def test_empty_rows_are_dropped():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)))
    frame.iloc[3] = np.nan
    table = prepare(frame.assign(id=range(20)))
    assert table.row_labels.tolist() == [row for row in range(20) if row != 3]
    assert table.imputations.shape == (0, 0)
