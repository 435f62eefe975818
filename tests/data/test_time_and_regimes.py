import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.data.prepare import prepare
from bayescausal.errors import DataError, LimitError

N = 40
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), columns=["x", "y", "Na+, K+"])
DAYS = pd.date_range("2021-12-20", periods=N)
MONTHS = pd.date_range("2021-01-01", periods=N, freq="MS")
QUARTERS = pd.period_range("1965Q1", periods=N, freq="Q")


def test_lagged_columns():
    table = prepare(FRAME[["x", "y"]], lags=2)
    assert [column.name for column in table.columns] == ["x", "y", "x[-1]", "y[-1]", "x[-2]", "y[-2]"]
    assert (table.names, table.columns[5].lag, table.columns[5].source) == (("x", "y"), 2, "y")
    np.testing.assert_array_equal(table.values, pd.concat([FRAME[["x", "y"]].shift(k) for k in range(3)], axis=1)[2:])
    assert table.was_set.shape == (N - 2, 2)


@pytest.mark.parametrize(
    "times",
    [
        DAYS,
        DAYS.date,
        *(DAYS.strftime(form) for form in ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y")),
        *(MONTHS.strftime(form) for form in ("%Y-%m", "%YM%m", "%b-%y", "%B %Y", "%m/%Y", "%d.%m.%Y")),
        QUARTERS,
        QUARTERS.astype(str),
        QUARTERS.strftime("Q%q %Y"),
        pd.date_range("2021-11-01", periods=N, freq="7D").strftime("%G-W%V"),
        pd.bdate_range("2021-01-01", periods=N),
        pd.date_range("2021-03-13", periods=N, freq="h", tz="America/New_York"),
    ],
)
def test_dates_order_the_rows_and_gaps_break_the_history(times):
    frame = FRAME.assign(when=times).drop(index=20).sample(frac=1, random_state=0)
    table = prepare(frame, lags=1)
    kept = np.array([row for row in range(1, N) if row not in (20, 21)])
    np.testing.assert_array_equal(table.values, np.hstack([FRAME.loc[kept], FRAME.loc[kept - 1]]))
    np.testing.assert_array_equal(frame.index[table.row_labels], kept)


def test_numbers_as_time():
    expected = prepare(FRAME, lags=1).values
    for name, times in {"year": range(1980, 2020), "date": MONTHS.strftime("%Y%m").astype(int)}.items():
        np.testing.assert_array_equal(prepare(FRAME.assign(**{name: times})[::-1], lags=1).values, expected)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.integers(1, 3), st.sampled_from(["series", "groups"]))
def test_panels_match_a_join(seed, lags, option):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"unit": np.repeat(list("abc"), 30), "t": np.tile(range(30), 3), "x": rng.normal(size=90)})
    frame = frame.sample(frac=0.9, random_state=seed)
    cells = frame.set_index(["unit", "t"]).x
    wanted = [[cells.get((unit, t - lag), np.nan) for lag in range(lags + 1)] for unit, t in sorted(cells.index)]
    table = prepare(frame, lags=lags, time="t", **{option: "unit"})
    np.testing.assert_array_equal(table.values, pd.DataFrame(wanted).dropna())


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ({"when": MONTHS.strftime("%d/%m/%Y")}, {"lags": 1}, "ambiguous"),
        ({"when": DAYS[np.arange(N) // 2]}, {"lags": 1}, "duplicate.*`series`"),
        ({"when": DAYS, "born": MONTHS}, {"lags": 1}, "`time`"),
        ({"when": ["soon", *DAYS.astype(str)[1:]]}, {"lags": 1}, "'soon'"),
        ({"when": DAYS.where(np.arange(N) != 4)}, {"lags": 1}, "no time in row 5"),
        ({}, {"lags": 45}, "rows"),
        ({}, {"lags": -1}, "whole number"),
        ({"x[-1]": FRAME.y**3}, {"lags": 1}, "lagged"),
        ({"site": ["a", None] * 20}, {"groups": "site"}, "empty in row 2"),
        ({}, {"groups": "site"}, "Unknown column 'site'"),
        ({}, {"groups": "x", "columns": ["x", "y"], "given": True}, "cannot also be a variable"),
        ({"set": ["x", "why"] * 20}, {"interventions": "set"}, "Unknown variable 'why'"),
        ({}, {"interventions": {"colum": "set"}}, "Did you mean 'column'"),
        ({}, {"interventions": {"soft": True}}, "need a 'column'"),
    ],
)
def test_refusals(extra, options, message):
    with pytest.raises(DataError, match=message):
        prepare(FRAME.assign(**extra), **options)


def test_groups():
    table = prepare(FRAME.assign(site=["west", "east"] * 20), groups="site")
    assert (table.names, table.group_labels) == (tuple(FRAME), ("east", "west"))
    assert table.groups.tolist() == [1, 0] * 20
    with pytest.raises(LimitError, match="groups"):
        prepare(pd.concat([FRAME] * 2).assign(site=[f"s{row}" for row in range(80)]), groups="site")


def test_epochs_are_contiguous_and_do_not_break_the_history():
    frame = FRAME.assign(day=DAYS)[::-1]
    table = prepare(frame, groups="day")
    assert table.group_labels == ("2021-12-20 to 2022-01-08", "2022-01-09 to 2022-01-28")
    assert table.groups.tolist() == [1] * 20 + [0] * 20
    assert "epochs" in table.notes[0]
    assert prepare(frame, groups="day", lags=1).groups.tolist() == [0] * 19 + [1] * 20


def marks(table):
    return (table.was_set + 2 * table.was_shifted)[:8].tolist()


def test_interventions():
    cells = [None, "None", "x", "X + y", "~x; y", "shift(y)", "Na+, K+", "x,~Na+, K+"]
    frame = FRAME.assign(set=cells * 5)
    expected = np.array([[0, 0, 0], [0, 0, 0], [1, 0, 0], [1, 1, 0], [2, 1, 0], [0, 2, 0], [0, 0, 1], [1, 0, 2]])
    assert marks(prepare(frame, interventions="set")) == expected.tolist()
    assert marks(prepare(frame, interventions={"column": "set", "soft": True})) == (2 * (expected > 0)).tolist()
    expected[:, 0], expected[:, 1] = 1, 2 * (expected[:, 1] > 0)
    assert marks(prepare(frame, interventions={"column": "set", "soft": "y", "randomised": ["x"]})) == expected.tolist()
    assert marks(prepare(FRAME, interventions={"randomised": ["y"]})) == [[0, 1, 0]] * 8
    assert "ignored" in prepare(frame, interventions="set", exclude="x").notes[0]


@pytest.mark.parametrize("index", [DAYS, DAYS.rename("day"), DAYS.date, DAYS.astype(str), QUARTERS])
def test_a_date_index_orders_the_rows(index):
    frame = FRAME.assign(born=MONTHS[::-1]).set_axis(index)[::-1]
    np.testing.assert_array_equal(prepare(frame, lags=1).values, prepare(FRAME, lags=1).values)
    assert prepare(frame).names == tuple(FRAME)


def test_a_named_index_is_a_column_on_request():
    index = pd.MultiIndex.from_product([["a", "b"], range(2000, 2020)], names=["firm", "year"])
    frame = FRAME.set_axis(index)[::-1]
    assert prepare(frame).names == tuple(FRAME)
    assert prepare(frame, columns=["firm", "x"]).names == ("firm", "x")
    np.testing.assert_array_equal(prepare(frame, lags=1, series="firm").values[:, 3], FRAME.x.drop([19, 39]))


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Tokyo", "UTC"])
@pytest.mark.parametrize("hour", [0, 8, 21])
def test_working_days_in_any_time_zone(zone, hour):
    times = (pd.bdate_range("2021-03-01", periods=N) + pd.Timedelta(hours=hour)).tz_localize(zone)
    for frame in (FRAME.set_axis(times), FRAME.assign(when=times.astype(str))):
        np.testing.assert_array_equal(prepare(frame[::-1], lags=1).values, prepare(FRAME, lags=1).values)
