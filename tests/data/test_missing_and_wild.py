import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.data.codes import Codes, find_codes
from bayescausal.data.prepare import prepare
from bayescausal.errors import DataError

N = 300
rng = np.random.default_rng(0)
BASE = pd.DataFrame({"x": rng.normal(size=N), "y": rng.normal(10, 1, N)})
AGES, SCALE = rng.integers(20, 80, N), rng.integers(1, 6, N)
INCOMES = rng.lognormal(10, 0.7, N).round()
RARE = np.isin(np.arange(N), [5, 50, 100])


def coded(values, codes, each=12):
    values = np.asarray(values, float).copy()
    values[: each * len(codes)] = np.tile(codes, each)
    return values


def saved(tmp_path, frame, **options):
    frame.to_csv(tmp_path / "t.csv", index=False, **options)
    return tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGES, [-99]),
        (AGES, [-1]),
        (AGES, [999]),
        (AGES, [777, 888, 999]),
        (INCOMES, [-999]),
        (INCOMES, [-999, -888, -777]),
        (INCOMES - 20_000, [-9999]),
        (INCOMES, [9999998, 9999999]),
        (SCALE, [98, 99]),
        (SCALE, [77, 88]),
        (SCALE, [-9, -8, -1]),
        (SCALE - 3, [-99, 99]),
        (SCALE % 2, [99]),
        (rng.integers(0, 21, N), [97, 98, 99]),
        (rng.normal(10, 8, N).round(1), [-99.9]),
        (rng.normal(25, 4, N).round(1), [np.float32(999.9)]),
    ],
)
def test_plain_codes_are_missing_and_named(values, codes):
    table = prepare(BASE.assign(v=coded(values, codes)))
    np.testing.assert_array_equal(table.frame().v, coded(values, [np.nan] * len(codes)))
    assert all(f"{code:.7g}" in table.notes[0] for code in codes)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (SCALE, [9]),
        (SCALE, [8, 9]),
        (rng.poisson(5, N), [-1]),
        (SCALE % 2 + 1, [7, 9]),
        (SCALE, [-1]),
        (SCALE - 3, [-9]),
        (AGES, [99]),
        (INCOMES, [9999]),
    ],
)
def test_unclear_codes_are_asked_about_and_settled_either_way(values, codes):
    frame = BASE.assign(v=coded(values, codes))
    with pytest.raises(DataError, match=rf"missing=\{{'v': \[{', '.join(map(str, codes))}\]\}}"):
        prepare(frame)
    np.testing.assert_array_equal(prepare(frame, missing={"v": []}).frame().v, frame.v)
    for marks in (codes, [str(code) for code in codes]):
        assert prepare(frame, missing={"v": marks}).frame().v.isna().sum() == 12 * len(codes)


@pytest.mark.parametrize(
    "values",
    [
        [-1, 1],
        [-1, 0, 1],
        [-2, -1, 1, 2],
        [0, 99],
        [1, 3, 9],
        [1, 2, 4, 8],
        [3, 4, 5, 6, 8],
        [19, 29, 49, 99],
        [9.99, 19.99, 29.99, 99.99],
        [-5, -2.4, -2.3, -2.2, 0],
        [*range(0, 100, 10), 99],
        range(100),
        range(-9, 10),
    ],
)
def test_values_that_only_look_like_codes_stay(values):
    cells = np.random.default_rng(0).choice(values, N)
    np.testing.assert_array_equal(prepare(BASE.assign(v=cells)).frame().v, cells)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 10**6), st.floats(0, 3), st.sampled_from([30, 300, 3000]), st.integers(0, 1))
def test_honest_columns_have_no_codes(seed, log_scale, rows, decimals):
    rng, scale = np.random.default_rng(seed), 10**log_scale
    for values in (rng.normal(2, 1, rows), rng.exponential(size=rows), rng.uniform(size=rows), rng.laplace(size=rows)):
        assert find_codes((scale * values).round(decimals)) == Codes([], [])


def test_a_type_never_loses_a_value():
    frame = BASE.assign(v=coded(SCALE, [99]))
    assert prepare(frame, types={"v": "categorical"}).columns[2].levels == (1, 2, 3, 4, 5, 99)
    with pytest.raises(DataError, match="99 in 'v'"):
        prepare(frame, types={"v": "continuous"})
    for value in (5000, 9999):
        frame = BASE.assign(y=coded(BASE.y, [value], each=1))
        assert np.isnan(prepare(frame).values[0, 1])
        assert prepare(frame, types={"y": "continuous"}).values[0, 1] == value
        assert prepare(frame, missing={"y": []}).values[0, 1] == value


@pytest.mark.parametrize(
    ("cause", "options"),
    [
        (RARE, {}),
        (RARE, {"columns": ["x", "y"], "given": True}),
        (np.where(RARE, "flood", rng.choice(["dry", "wet"], N)), {}),
        (np.where(RARE, 3.5, rng.normal(size=N)) + rng.normal(0, 0.1, N), {}),
        (np.where(RARE, 500, rng.normal(size=N)), {}),
        (np.where(RARE, 0.001, rng.normal(size=N)), {}),
        (RARE | (rng.random(N) < 0.05), {}),
        (np.where(RARE, "y", ""), {"interventions": "cause"}),
        (np.roll(RARE, -1), {"lags": 1}),
    ],
)
def test_extremes_that_another_column_explains_stay(cause, options):
    table = prepare(BASE.assign(y=BASE.y + 100 * RARE, cause=cause), **options)
    assert (table.frame().y > 100).sum() == 3
    assert not np.isnan(table.values).any()


def test_names_and_row_numbers_explain_nothing():
    frame = BASE.assign(y=BASE.y + 100 * RARE, name=[f"p{row}" for row in range(N)], id=rng.permutation(N))
    np.testing.assert_array_equal(prepare(frame).frame().y.isna(), RARE)


def test_zeros_far_below_the_rest_are_named_and_kept():
    taken = rng.random(N) < 0.8
    frame = BASE.assign(pressure=rng.normal(75, 9, N).round() * taken, earnings=rng.exponential(900, N) * taken)
    (note,) = prepare(frame).notes
    assert f"{(~taken).sum()} zeros in 'pressure'" in note
    np.testing.assert_array_equal(prepare(frame, missing={"pressure": 0}).frame().pressure.notna(), taken)


@pytest.mark.parametrize("label", ["NA", "null", "?", "nan"])
def test_a_label_that_looks_missing_is_named_and_can_be_kept(tmp_path, label):
    frame = BASE.assign(region=np.repeat([label, "EU", "APAC"], N // 3))
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    for path in (saved(tmp_path, frame), tmp_path / "t.xlsx"):
        assert f"{label!r} in 'region'" in prepare(path).notes[0]
        assert prepare(path, missing={"region": []}).frame().region.tolist() == frame.region.tolist()
        assert label in prepare(path, groups="region", missing={"region": []}).group_labels
    with pytest.raises(DataError, match=r"missing=\{'region': \[\]\}"):
        prepare(path, groups="region")
    assert label in prepare(frame).columns[2].levels


def test_own_marks_replace_the_usual_ones(tmp_path):
    words = ["n.d.", "NA", "-99,5", *AGES[3:]]
    path = saved(tmp_path, BASE.assign(age=words, site=["NA", "EU", "lost"] * 100), sep=";", decimal=",")
    frame = prepare(path, missing={"age": ["n.d.", -99.5], "site": "lost"}).frame()
    np.testing.assert_array_equal(frame.age, [np.nan] * 3 + [*AGES[3:]])
    assert frame.site.fillna("").tolist() == ["NA", "EU", ""] * 100


@pytest.mark.parametrize("mark", ["Don't know", "Refused", "none", "*"])
def test_words_for_no_answer_among_numbers(mark):
    table = prepare(BASE.assign(age=[mark, *AGES[1:]]))
    np.testing.assert_array_equal(table.frame().age, [np.nan, *AGES[1:]])
    assert mark in table.notes[0]


@pytest.mark.parametrize(("missing", "message"), [([-99], "takes a dict"), ({"why": [1]}, "Unknown column 'why'")])
def test_faulty_marks(missing, message):
    with pytest.raises(DataError, match=message):
        prepare(BASE, missing=missing)
