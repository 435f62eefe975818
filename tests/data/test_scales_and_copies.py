import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.data.prepare import prepare
from bayescausal.data.reading import read_table
from bayescausal.data.table import Table
from bayescausal.errors import DataError

N = 300
rng = np.random.default_rng(0)
BASE = pd.DataFrame({"x": rng.normal(170, 10, N), "y": rng.lognormal(size=N).round(2)})


def drawn(levels):
    return np.random.default_rng(1).choice(np.array(levels, object), N)


def column_of(cells, **options):
    return prepare(BASE.assign(v=cells), **options).columns[2]


@pytest.mark.parametrize(
    "scale",
    [
        "<18;18-24;25-44;45-64;65+",
        "<5;5;6;7;8;9;10+",
        "0;1;2;3 or more",
        "Under 18;18 to 24;25 \N{EN DASH} 64;65 and over",
        "18-24 years old;25-34 years old;65+ years old",
        "17 years or younger;18 - 64 years;65 years or older",
        "Less than $10,000;$10,000 to $49,999;$50,000-$149,999;$150,000 or more",
        "<5k;5-20k;20k-100k;>100k",
        "≤0,5;0,5-2,5;2,5-10;>10",
        "<-10;-10 to -5;-5 to 0;0 to 20",
        "(-inf, 5.0];(5.0, 10.0];(10.0, inf]",
        "0-9%;10-49%;50-100%",
        "None;<5;5-10;11+",
        "Less than 6 months;6 months to 1 year;1-2 years;More than 2 years",
        "5 mg;10 mg;100 mg",
        "1 - Not at all;2;3;4;5 - Fully",
        "Strongly disagree;Disagree;Neutral;Agree;Strongly agree",
        "Strongly Disagree;Somewhat Disagree;Neither agree nor disagree;Somewhat Agree;Strongly Agree",
        "disagree strongly;disagree;agree;agree strongly",
        "Very dissatisfied;Dissatisfied;Satisfied;Very satisfied",
        "Very unlikely;Unlikely;Likely;Very likely",
        "Not at all important;Slightly important;Moderately important;Very important;Extremely important",
        "Not too happy;Pretty happy;Very happy",
        "Much worse;Worse;About the same;Better;Much better",
        "Never;Rarely;Sometimes;Often;Always",
        "Never;Monthly;Weekly;Daily",
        "Poor;Fair;Good;Very good;Excellent",
        "1. Poor;2. Fair;3. Good",
        "very_low;low;medium;high",
        "None;Mild;Moderate;Severe",
    ],
)
def test_scales_are_ordinal(tmp_path, scale):
    levels = tuple(scale.split(";"))
    cells = drawn(levels)
    BASE.assign(v=cells).to_csv(tmp_path / "t.csv", index=False)
    for data in (tmp_path / "t.csv", BASE.assign(v=cells), BASE.assign(v=pd.Categorical(cells))):
        table = prepare(data)
        assert (table.columns[2].kind, table.columns[2].levels) == ("ordinal", levels)
        assert table.frame().v.tolist() == cells.tolist()


@pytest.mark.parametrize(
    "labels", ["1-0;2-1;0-3", "1-10;5-20;30-40", "1A;1B;2A", "low;high;purple", "married;not married;widowed"]
)
def test_other_labels_are_no_scale(labels):
    assert column_of(drawn(labels.split(";"))).kind == "categorical"


def test_a_scale_of_two_levels_runs_upwards():
    for levels in (("low", "high"), ("<65", "65+"), ("no", "yes")):
        assert column_of(drawn(levels)).levels == levels


def test_a_scale_has_no_place_for_dont_know():
    levels = ("Disagree", "Neutral", "Agree")
    column = column_of(drawn([*levels, "Don't know", "N/A"]))
    assert column.levels == levels
    np.testing.assert_array_equal(column.encode(["Agree", "Don't know", "NA"]), [2, np.nan, np.nan])
    assert len(column_of(drawn([*levels, "Don't know"]), missing={"v": []}).levels) == 4
    assert len(column_of(drawn(["red", "blue", "unknown"])).levels) == 3


def test_own_levels():
    medals = ["bronze", "silver", "gold"]
    column = column_of(drawn([*medals, "Gold ", None]), types={"v": ["tin", *medals]})
    assert (column.kind, column.levels) == ("ordinal", tuple(medals))
    assert column_of(drawn([1.0, 2.0, 99.0]), types={"v": [99, 2, 1]}).levels == (99, 2, 1)
    assert column_of(drawn(["drug", "placebo"]), types={"v": ("placebo", "drug")}).levels == ("placebo", "drug")
    with pytest.raises(DataError, match=r"'v', row \d.*Unknown level 'gold'"):
        column_of(drawn(medals), types={"v": medals[:2]})
    for levels in (["gold"], ["gold", "gold"], {*medals}):
        with pytest.raises(DataError, match="two or more different"):
            column_of(drawn(medals), types={"v": levels})


@pytest.mark.parametrize(
    "doses", ["control;10;20;100", "none;5;10", "placebo;0.5;2.5", "Placebo;5 mg;10 mg", "sham;vehicle;1;3;10"]
)
def test_doses_with_a_named_level(tmp_path, doses):
    levels = tuple(doses.split(";"))
    BASE.assign(v=drawn(levels)).to_csv(tmp_path / "t.csv", index=False)
    table = prepare(tmp_path / "t.csv")
    assert (table.columns[2].kind, table.columns[2].levels) == ("categorical", levels)
    assert not np.isnan(table.values).any()


def test_a_category_keeps_its_order():
    arms = pd.Categorical(drawn(["Placebo", "Drug"]), ["Placebo", "Drug"])
    assert column_of(arms).levels == prepare(BASE.assign(v=arms), groups="v").group_labels == ("Placebo", "Drug")
    sites = pd.Categorical(drawn(list("cab")), list("cab"))
    assert (column_of(sites).kind, column_of(sites).levels) == ("categorical", tuple("cab"))
    assert column_of(sites, types={"v": "ordinal"}).levels == tuple("cab")


def test_polars_has_an_order_only_in_an_enum(tmp_path):
    frame = pl.DataFrame({"met": list("zqm") * 9, "enum": list("ccaab" * 6)[:27]})
    frame = frame.cast({"met": pl.Categorical, "enum": pl.Enum(list("cab"))})
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_ipc(tmp_path / "t.arrow")
    for data in (frame, tmp_path / "t.parquet", tmp_path / "t.arrow"):
        assert [column.levels for column in prepare(data).columns] == [tuple("mqz"), tuple("cab")]


@pytest.mark.parametrize(
    ("low", "high", "decimal"), [("<0.5", None, "."), ("< 0,5", None, ","), ("≤0.5", ">4", "."), (None, "4+", ".")]
)
def test_values_beyond_a_limit_are_censored_there(tmp_path, low, high, decimal):
    below, above = low and 0.5, high and 4.0
    cells = BASE.y.astype(str).str.replace(".", decimal).astype(object)
    cells = cells.mask(BASE.y < (below or 0), low).mask(BASE.y > (above or np.inf), high)
    BASE.assign(y=cells).to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=decimal)
    table = prepare(tmp_path / "t.csv")
    column = table.columns[1]
    assert (column.kind, column.censored_below, column.censored_above) == ("continuous", below, above)
    assert column.atom is None
    np.testing.assert_array_equal(table.values[:, 1], BASE.y.where(BASE.y.between(below or 0, above or np.inf)))
    assert "'y' is censored" in table.notes[0]
    assert Table.from_dataset(table.to_dataset()).columns == table.columns
    assert column.sides(column.encode(low or high)) == (-1 if low else 1)


def test_unstated_and_several_limits():
    cells = BASE.y.astype(object).mask(BASE.y < 0.3, "<LOD")
    table = prepare(pd.DataFrame({"v": cells}))
    assert table.columns[0].censored_below == BASE.y[BASE.y >= 0.3].min()
    cells = BASE.y.astype(object).mask(BASE.y < 0.2, "<0.2").mask((BASE.y < 0.3) & (BASE.x > 170), "<0.3")
    np.testing.assert_array_equal(prepare(pd.DataFrame({"v": cells})).values[:, 0], BASE.y.where(BASE.y >= 0.3))
    with pytest.raises(DataError, match=r"'<5'.*lie beyond"):
        prepare(pd.DataFrame({"v": ["<5", *cells]}))


PETS = pd.Series(drawn(["cat", "dog", "gold_fish"]))


@pytest.mark.parametrize(
    ("indicators", "name"),
    [
        (pd.get_dummies(PETS, prefix="pet"), "pet"),
        (pd.get_dummies(PETS, prefix="my_pet", prefix_sep=".", dtype=float), "my_pet"),
        (pd.get_dummies(PETS, prefix="species", prefix_sep="", dtype=int), "species"),
        (pd.get_dummies(PETS), "cat_dog_gold_fish"),
    ],
)
def test_a_full_set_of_indicators_is_one_variable(indicators, name):
    frame = pd.concat([indicators.iloc[:, :1], BASE.assign(ill=BASE.y > 1), indicators.iloc[:, 1:]], axis=1)
    assert prepare(frame).names == (name, "x", "y", "ill")
    for table in (prepare(frame).frame(), prepare(frame, columns=[name], given=True).frame(), read_table(frame)):
        assert table[name].tolist() == PETS.tolist()
    assert prepare(frame, exclude=name).names == prepare(frame, groups=name).names == ("x", "y", "ill")
    assert prepare(frame, columns=list(indicators), given=True).names == tuple(indicators)
    assert len(prepare(frame, exclude=indicators.columns[0]).names) == 5


def test_several_sets_of_indicators_with_gaps():
    sex = pd.get_dummies(rng.choice(["f", "m"], N), prefix="sex", dtype=float).mask(BASE.y > 3)
    table = prepare(BASE.join([sex, pd.get_dummies(PETS, prefix="pet")]))
    assert table.names == ("x", "y", "sex", "pet")
    np.testing.assert_array_equal(table.values[:, 2], sex.sex_m)
    with pytest.raises(DataError, match="'sex_m' \\(a level of 'sex'\\)"):
        table.position("sex_m")


def test_of_two_opposite_flags_the_first_stays():
    frame = BASE.assign(treated=BASE.y > 1, control=BASE.y <= 1)
    pd.testing.assert_frame_equal(prepare(frame).frame(), frame.drop(columns="control"), check_index_type=False)


def significant(values, digits):
    return np.array([float(f"{value:.{digits}g}") for value in values])


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (BASE.x, (BASE.x / 2.54).round(2)),
        (BASE.x.round(), (BASE.x / 2.54).round()),
        (BASE.x.round(), (BASE.x.round() / 2.54).round(1)),
        (BASE.x.round(1), (32 + 1.8 * BASE.x).round()),
        (BASE.x.round(1), (2020 - BASE.x).round().mask(BASE.y > 2)),
        (BASE.x.round(1), (BASE.x * 37).round(-2)),
        (BASE.y, significant(BASE.y * 88.42, 3)),
        (BASE.x.round(2).astype("float32"), (BASE.x / 2.54).round(1).astype("float32")),
    ],
)
def test_a_rounded_copy_is_set_aside(original, copy):
    frame = pd.DataFrame({"original": original, "copy": copy})
    table = prepare(frame)
    assert table.set_aside == (("copy", "a rounded copy of 'original'"),)
    assert "rounded copy of 'original'" in table.explained("Too few columns.")
    assert prepare(frame, types={"copy": "continuous"}).names == ("original", "copy")
    with pytest.raises(DataError, match="'copy' is a copy of 'original'"):
        prepare(frame, given=True)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.floats(-2.5, -1), st.booleans())
def test_a_close_effect_is_no_copy(seed, log_noise, on_grid):
    rng = np.random.default_rng(seed)
    x = rng.integers(-15, 15, N) / 10 if on_grid else rng.normal(size=N).round(3)
    frame = pd.DataFrame({"x": x, "y": (x + rng.normal(0, 10**log_noise, N)).round(3)})
    assert prepare(frame).names == ("x", "y")


def test_the_frame_holds_the_groups():
    frame = BASE.assign(site=np.repeat(["south", "north"], N // 2))
    pd.testing.assert_frame_equal(prepare(frame, groups="site").frame(), frame, check_index_type=False)
    assert list(prepare(frame, groups="site", lags=1).frame()) == ["x", "y", "x[-1]", "y[-1]", "site"]
