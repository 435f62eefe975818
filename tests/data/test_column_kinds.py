import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.data.prepare import prepare
from bayescausal.data.table import Table
from bayescausal.errors import DataError, LimitError

rng = np.random.default_rng(1)
N = 1000


def column_of(cells, **options):
    return prepare(pd.DataFrame({"v": cells}), **options).columns[0]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (rng.normal(size=N), "continuous"),
        (rng.integers(0, 90, N), "continuous"),
        (rng.binomial(20, 0.7, N).clip(0, 18) * (rng.random(N) > 0.01), "continuous"),
        (rng.binomial(10, 0.5, N), "continuous"),
        (rng.exponential(20_000, N).round() * (rng.random(N) < 0.7), "continuous"),
        (rng.poisson(4, N), "count"),
        (rng.poisson(6, N) * (rng.random(N) < 0.6), "count"),
        (rng.negative_binomial(2, 0.2, N), "count"),
        (rng.integers(1, 6, N), "ordinal"),
        (pd.Categorical(rng.choice(["lo", "mid", "hi"], N), ["lo", "mid", "hi"], ordered=True), "ordinal"),
        (pd.Categorical(rng.integers(0, 4, N)), "categorical"),
        (rng.choice(["AA", "Aa", "aa"], N), "categorical"),
        (rng.choice(["yes", "no", "No", " YES"], N), "binary"),
        (rng.choice(["+", "-"], N), "binary"),
        (rng.random(N) < 0.3, "binary"),
        (rng.choice([1.5, 7.0], N), "binary"),
    ],
)
def test_inferred_kinds(cells, kind):
    assert column_of(cells).kind == kind


def test_types_override():
    assert column_of(rng.integers(1, 6, N), types={"v": "continuous"}).step == 1
    assert column_of(rng.choice(["0", "1", "2", "3+"], N), types={"v": "categorical"}).levels == ("0", "1", "2", "3+")
    assert column_of(np.arange(N), types={"v": "count"}).kind == "count"


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (rng.normal(size=N), "count", "not a count"),
        (rng.integers(0, 3, N), "binary", "3 different"),
        (rng.choice(list("abc"), N), "ordinal", "no order"),
        (rng.choice(list("abc"), N), "continuous", "labels"),
        (rng.normal(size=N), "continous", "Did you mean 'continuous'"),
        (["low", *rng.integers(0, 2, N)], None, "row 1 .*'low'"),
    ],
)
def test_impossible_types(cells, kind, message):
    with pytest.raises(DataError, match=message):
        column_of(cells, types=kind and {"v": kind})


def test_limit_on_levels():
    with pytest.raises(LimitError, match="levels"):
        column_of(rng.normal(size=N), types={"v": "categorical"})


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 99), st.sampled_from([0.02, 0.1, 0.5]), st.floats(-9, 9))
def test_step_is_the_rounding_in_any_units(seed, step, log_unit):
    cells = np.random.default_rng(seed).normal(size=N)
    cells[20:] = (cells[20:] / step).round() * step
    column = column_of(cells * 10**log_unit, types={"v": "continuous"})
    assert column.step == pytest.approx(step * 10**log_unit)
    assert column.atom is None


def test_atoms():
    amounts = rng.lognormal(size=N)
    assert (column_of(amounts).step, column_of(amounts).atom) == (0, None)
    inflated = column_of(amounts * (rng.random(N) < 0.6))
    assert (inflated.step, inflated.atom) == (0, 0)
    top_coded = column_of(amounts.round(1).clip(0, 3))
    assert (top_coded.step, top_coded.atom) == (pytest.approx(0.1), 3)
    assert column_of((rng.exponential(size=N) * 4).round() / 4).atom is None


def test_encode_and_decode():
    column = column_of(rng.choice(["west", "East", "north"], N))
    assert column.levels == ("East", "north", "west")
    np.testing.assert_array_equal(column.encode(["west", None, "east"]), [2, np.nan, 0])
    assert column.decode(column.encode("north")) == "north"
    assert column.decode([[0, 2]]).tolist() == [["East", "west"]]
    with pytest.raises(DataError, match="Did you mean 'north'"):
        column.encode("nort")
    assert column_of(rng.random(N) < 0.5).encode([1, "false"]).tolist() == [1, 0]
    with pytest.raises(DataError, match="holds numbers"):
        column_of(rng.normal(size=N)).encode("high")


def test_position():
    table = prepare(rng.normal(size=(20, 3)), columns=["x2", "x0"])
    assert table.position("x0") == 1
    with pytest.raises(DataError, match="Unknown column 'x1'"):
        table.position("x1")


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.text(), st.booleans())
def test_a_table_survives_netcdf(tmp_path_factory, name, awkward):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            f"<$/{name}": np.where(awkward & (rng.random(60) < 0.1), np.nan, rng.normal(size=60).round(1)),
            "band": pd.cut(rng.normal(size=60), 3),
            "flag": rng.random(60) < 0.5,
            "site": np.repeat([f"é{name}", "b"], 30),
            "set": rng.choice(["", "flag", "~band"], 60),
        }
    )
    table = prepare(frame, groups="site", interventions="set", lags=int(awkward))
    path = tmp_path_factory.mktemp("table") / "table.nc"
    table.to_dataset().to_netcdf(path, engine="h5netcdf")
    loaded = Table.from_dataset(xr.load_dataset(path, engine="h5netcdf"))
    for field, value in vars(table).items():
        if isinstance(value, np.ndarray):
            np.testing.assert_array_equal(getattr(loaded, field), value, strict=True)
        else:
            assert repr(getattr(loaded, field)) == repr(value)


def test_a_full_stop_or_wide_letters_make_no_new_label():
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "north")
    table = prepare(pd.DataFrame({"site": ["north", "south", "v1", "v1."] * 5 + ["North.", wide]}))
    assert table.columns[0].levels == ("north", "south", "v1", "v1.")
