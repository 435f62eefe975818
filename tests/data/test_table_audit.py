import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from bayescausal.data.audit import wild_rows
from bayescausal.data.prepare import prepare
from bayescausal.errors import DataError, LimitError


def chain(seed=0, n=500):
    errors = np.random.default_rng(seed).laplace(size=(n, 3))
    return pd.DataFrame(errors.cumsum(axis=1), columns=["x", "y", "z"])


def drifting(memory, n=500, seed=0):
    errors = np.random.default_rng(seed).normal(size=(n, 3))
    return pd.DataFrame(lfilter([1], [1, -memory], errors, axis=0), columns=["x", "y", "z"])


CLEAN = chain()


def test_a_clean_table_is_untouched():
    table = prepare(CLEAN)
    np.testing.assert_array_equal(table.values, CLEAN)
    assert (table.notes, table.independent_share, table.imputations.shape) == ((), 1, (0, 0))


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("unit", 1.0, "constant"),
        ("blank", np.nan, "empty"),
        ("row", np.arange(500), "row number"),
        ("key", np.random.default_rng(0).permutation(2000)[:500], "ID"),
        ("patient_id", np.arange(500) % 100 * 977, "ID"),
        ("when", pd.date_range("2020", periods=500).strftime("%d/%m/%Y"), "dates"),
        ("comment", [f"visit {row}" for row in range(500)], "free text"),
        ("rare", CLEAN.x.abs().where(CLEAN.index < 100), "80% missing"),
    ],
)
def test_columns_are_set_aside_and_named(name, cells, reason):
    table = prepare(CLEAN.assign(**{name: cells}))
    assert table.names == ("x", "y", "z")
    assert name in table.notes[0]
    assert reason in table.notes[0]


def test_given_columns_stay():
    year = 2000 + CLEAN.x.round()
    frame = CLEAN.assign(row=np.arange(500), total=CLEAN.x + CLEAN.z, year=year, square=year**2)
    assert prepare(frame, given=True).names == tuple(frame)
    with pytest.raises(DataError, match="'unit' is constant"):
        prepare(CLEAN.assign(unit=1), given=True)
    with pytest.raises(DataError, match="'x', 'cm' are copies"):
        prepare(CLEAN.assign(cm=2.54 * CLEAN.x), given=True)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (CLEAN.assign(copy=(32 - 1.8e9 * CLEAN.y).where(CLEAN.x > -1)), "'y', 'copy' are copies"),
        (CLEAN.assign(total=(CLEAN.x + CLEAN.z).astype("float32")), "'x', 'z', 'total' are exactly collinear"),
        (CLEAN.assign(code=CLEAN.index % 3, label=[*"bca" * 167][:500]), "'code', 'label' are copies"),
        (CLEAN.assign(z=CLEAN.z.mask(CLEAN.index == 3, -np.inf)), "'z' has an infinite value in row 4"),
        (CLEAN.head(3), "rows"),
        (CLEAN.set_axis(["x", "x", "z"], axis=1), "duplicate"),
        (CLEAN * 0, "No column"),
    ],
)
def test_refusals(frame, message):
    with pytest.raises(DataError, match=message):
        prepare(frame)


def test_more_columns_than_rows_is_not_collinearity():
    assert len(prepare(np.random.default_rng(0).normal(size=(30, 60))).names) == 60


@pytest.mark.parametrize("shape", [(5_000_001, 2), (1_000_000, 101), (20, 5000)])
def test_size_limits(shape):
    with pytest.raises(LimitError):
        prepare(np.broadcast_to(0.0, shape))


def test_a_wild_value_becomes_missing():
    frame = CLEAN.assign(y=CLEAN.y.mask(CLEAN.index == 7, 9999))
    table = prepare(frame)
    assert np.argwhere(np.isnan(table.values)).tolist() == [[7, 1]]
    assert "9999 in 'y', row 8" in table.notes[0]
    assert frame.y[7] == 9999


def test_a_code_for_missing_does_not_make_a_level():
    scale = np.random.default_rng(0).integers(1, 6, 500)
    scale[:15] = 99
    assert prepare(CLEAN.assign(scale=scale)).columns[3].levels == (1, 2, 3, 4, 5)


@pytest.mark.parametrize("n", [30, 1000])
def test_honest_tails_are_rarely_wild(n):
    rng, shape = np.random.default_rng(0), (200, n)
    columns = [*rng.lognormal(0, 2, shape), *rng.standard_t(2, shape), *rng.standard_cauchy(shape)]
    columns += [*(rng.exponential(size=shape) * (rng.random(shape) < 0.3)), *1.0 * rng.poisson(0.3, shape)]
    assert np.mean([wild_rows(column).size > 0 for column in columns]) < 0.005


@pytest.mark.parametrize("memory", [0.5, 0.9, -0.7])
def test_share_matches_bartletts_formula(memory):
    table = prepare(drifting(memory, n=20_000))
    assert table.independent_share == pytest.approx((1 - memory**2) / (1 + memory**2), rel=0.15)
    assert "`lags`" in table.notes[0]


def test_serial_dependence_is_found_behind_dates_trends_and_groups():
    frame = drifting(0.95)
    share = prepare(frame).independent_share
    assert share < 0.15
    assert (
        prepare(frame.assign(day=pd.date_range("2020", periods=500)).sample(frac=1, random_state=0)).independent_share
        == share
    )
    assert prepare(frame.assign(prices=np.exp(frame.index / 100))).independent_share < 0.15
    panel = pd.concat([frame.assign(site="a"), drifting(0.95, seed=1).assign(site="b")]).sort_index(kind="stable")
    assert prepare(panel, groups="site").independent_share < 0.15
    assert prepare(frame, lags=1).independent_share == 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.integers(0, 999), st.lists(st.sampled_from(["x", "y", "level", "coarse", "site"]), unique=True), st.booleans()
)
def test_sorting_is_not_dependence(seed, keys, ascending):
    frame = chain(seed)
    frame = frame.assign(level=pd.qcut(frame.z, 4, labels=False), coarse=frame.y.round(1))
    frame = frame.assign(site=np.where(frame.x > 1, "b", np.where(frame.x > -1, "c", "a")))
    frame = frame.sort_values(keys, ascending=ascending)
    assert prepare(frame).independent_share == 1
    assert prepare(frame, columns=["y", "z"]).independent_share == 1


def test_blocks_are_not_dependence():
    block = np.repeat([2, 0, 3, 1], 125)
    frame = CLEAN.add(3.0 * block, axis=0)
    assert prepare(frame.assign(site=block), groups="site").independent_share == 1
    assert prepare(frame.assign(set=np.array(["", "x", "y", "z"])[block]), interventions="set").independent_share == 1


@pytest.mark.parametrize("decimals", [2, 9])
def test_repeated_rows_count_once(decimals):
    frame = CLEAN.round(decimals)
    for repeated in (pd.concat([frame] * 4), frame.loc[frame.index.repeat(4)]):
        assert prepare(repeated).independent_share == pytest.approx(1 / 4, rel=0.01)


def test_chance_repeats_are_not_discounted():
    frame = chain(n=5000)
    age = (8 * frame.x).round()
    with_square = pd.DataFrame({"age": age, "square": age**2, "ill": frame.z > 0})
    for crowded in (frame > 0, frame.round(), (3 * frame).round(), frame.clip(lower=0), with_square):
        assert prepare(crowded).independent_share == 1
