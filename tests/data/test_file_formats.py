import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.data import limits
from bayescausal.data.prepare import prepare
from bayescausal.data.reading import read_table
from bayescausal.errors import DataError, LimitError

N = 60
rng = np.random.default_rng(0)
SAMPLE = pd.DataFrame({"x": rng.normal(size=N).round(3), "site": rng.choice(["Bern", "New York"], N)})
SAMPLE["y"] = np.where(np.arange(N) % 9 == 4, np.nan, rng.normal(25, 3, N).round(1))
CSV = SAMPLE.to_csv(index=False).encode()
JSON_LINES = SAMPLE.to_json(orient="records", lines=True).encode()


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def workbook(path, hidden=(), **sheets):
    with pd.ExcelWriter(path) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)
        for name in hidden:
            book.sheets[name].sheet_state = "hidden"
    return path


WRITERS = {
    "t.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV)),
    "t.GZ": lambda path: path.write_bytes(gzip.compress(CSV)),
    "t.csv.bz2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "t.csv.xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "t.csv.zst": lambda path: path.write_bytes(pa.compress(CSV, "zstd", asbytes=True)),
    "t.zip": lambda path: zipped(path, {"data/t.csv": CSV, "__MACOSX/data/._t.csv": b"\0"}),
    "t.jsonl": lambda path: path.write_bytes(JSON_LINES),
    "t.ndjson.gz": lambda path: path.write_bytes(gzip.compress(JSON_LINES)),
    "t.json": lambda path: SAMPLE.to_json(path, orient="records"),
    "lines.json": lambda path: path.write_bytes(JSON_LINES),
    "array.jsonl": lambda path: SAMPLE.to_json(path, orient="records", indent=2),
    "t.feather": SAMPLE.to_feather,
    "t.dta.gz": lambda path: SAMPLE.to_stata(path, write_index=False),
    "t.sav": lambda path: pyreadstat.write_sav(SAMPLE, str(path)),
    "t.zsav": lambda path: pyreadstat.write_sav(SAMPLE, str(path), compress=True),
    "t.xpt": lambda path: pyreadstat.write_xport(SAMPLE, str(path)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_read_alike_and_say_when_they_are_cut_short(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    pd.testing.assert_frame_equal(prepare(path).frame(), SAMPLE, check_index_type=False)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(DataError, match=f"Cannot read .*{name}"):
        prepare(path)


@pytest.mark.parametrize(("content", "message"), [(b"\n", "empty"), (JSON_LINES + b"# the end", "Line 61 .*the end")])
def test_faulty_json_lines(tmp_path, content, message):
    (tmp_path / "t.jsonl").write_bytes(content)
    with pytest.raises(DataError, match=message):
        prepare(tmp_path / "t.jsonl")


def test_archives_of_several_files_are_refused(tmp_path):
    zipped(tmp_path / "t.zip", {"a.csv": CSV, "b.csv": CSV})
    SAMPLE.to_csv(tmp_path / "t.tar.gz")
    for name in ("t.zip", "t.tar.gz"):
        with pytest.raises(DataError, match="Unpack it"):
            prepare(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "value", "name"),
    [
        ("MAX_FILE_BYTES", len(CSV) - 1, "t.csv.gz"),
        ("MAX_FILE_BYTES", len(CSV) - 1, "t.zip"),
        ("MAX_LINES", N - 1, "t.ndjson.gz"),
        ("MAX_ROWS", N - 1, "t.feather"),
        ("MAX_ROWS", N - 1, "t.sav"),
    ],
)
def test_limits_hold_for_what_a_file_unpacks_to(tmp_path, monkeypatch, limit, value, name):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(LimitError):
        read_table(tmp_path / name)


@pytest.mark.parametrize("name", ["Aβ42", "δ13C", "age≥65", "CO₂", "price €", "µg", "年龄", "naïve"])
def test_a_small_file_in_utf8(tmp_path, name):
    SAMPLE.head(12).rename(columns={"x": name}).to_csv(tmp_path / "t.csv", index=False)
    assert prepare(tmp_path / "t.csv").names[0] == name


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(st.integers(0, 149), st.sampled_from(['"wide', '12"', '"', '5"x3"', '"Big"Jo', "'t"]), min_size=1),
    st.sampled_from("\t,;|"),
    st.permutations(["x", "part", "y"]),
)
def test_stray_quotes_lose_no_row(tmp_path_factory, strays, separator, order):
    frame = pd.DataFrame({"x": np.arange(150) / 8, "part": [strays.get(row, "bolt") for row in range(150)], "y": 0.5})
    path = tmp_path_factory.mktemp("quotes") / "t.txt"
    path.write_text("\n".join(separator.join(map(str, row)) for row in [order, *frame[order].to_numpy()]))
    pd.testing.assert_frame_equal(read_table(path), frame[order])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.dictionaries(st.integers(0, 149), st.sampled_from(["a\nb", "a,\n\nb", 'a "b"', '"', "a\tb;c,", '",', "a'b"])),
    st.sampled_from("\t,;"),
    st.permutations(["x", "note", "y"]),
    st.sampled_from([0, 1, 2]),
)
def test_proper_quotes_still_hold_separators_and_lines(tmp_path_factory, notes, separator, order, quoting):
    frame = pd.DataFrame({"x": np.arange(150) / 8, "note": [notes.get(row, "fine") for row in range(150)], "y": 0.5})
    path = tmp_path_factory.mktemp("quotes") / "t.txt"
    frame[order].to_csv(path, sep=separator, index=False, quoting=quoting)
    pd.testing.assert_frame_equal(read_table(path), frame[order])


def test_the_sheet_that_holds_the_table(tmp_path):
    about = pd.DataFrame({"About": ["Collected in spring", "Units are metric"]})
    codebook = pd.DataFrame({"name": [f"v{row}" for row in range(80)], "meaning": [f"item {row}" for row in range(80)]})
    path = workbook(tmp_path / "t.xlsx", ["Old"], Notes=about, Codes=codebook, Old=SAMPLE[:50], Data=SAMPLE)
    pd.testing.assert_frame_equal(prepare(path).frame(), SAMPLE, check_index_type=False)
    assert len(prepare(path, sheet="Old").values) == len(read_table(path, sheet="Old")) == 50
    with pytest.raises(DataError, match="Did you mean 'Data'"):
        prepare(path, sheet="data")
    assert "not 'B'" in prepare(workbook(path, A=SAMPLE[:50], B=SAMPLE)).notes[0]
    with pytest.raises(DataError, match=r"'A', 'B'.*`sheet`"):
        prepare(workbook(path, Notes=about, A=SAMPLE[:50], B=SAMPLE))
    with pytest.raises(DataError, match="`sheet`"):
        prepare(SAMPLE, sheet="Data")


LABELS = {
    "arm": {0: "Placebo", 1: "Drug"},
    "health": {1: "Excellent", 2: "Good", 3: "Fair", 4: "Poor", 8: "Don't know", 9: "Refused"},
    "town": {1: "York", 2: "Newport", 3: "Newport", 99: "Other"},
    "age": {89: "89 or older", 98: "DK"},
}
CODES = pd.DataFrame({name: rng.choice(list(labels), N) for name, labels in LABELS.items()})
CODES["age"] = [98, 89, *rng.integers(18, 89, N - 2)]


@pytest.mark.parametrize("name", ["t.dta", "t.sav"])
def test_labelled_codes(tmp_path, name):
    path = tmp_path / name
    if name == "t.dta":
        CODES.to_stata(path, write_index=False, value_labels=LABELS)
    else:
        pyreadstat.write_sav(CODES, str(path), variable_value_labels=LABELS)
    table = prepare(path)
    assert [(column.kind, column.levels) for column in table.columns] == [
        ("binary", ("Placebo", "Drug")),
        ("ordinal", ("Excellent", "Good", "Fair", "Poor")),
        ("categorical", ("York", "Newport (2)", "Newport (3)", "Other")),
        ("continuous", ()),
    ]
    np.testing.assert_array_equal(table.values[:, 1], CODES.health.mask(CODES.health > 4) - 1)
    np.testing.assert_array_equal(table.values[:, 3], [np.nan, *CODES.age[1:]])
    assert "Don't know" in table.notes[0]
    np.testing.assert_array_equal(table.columns[1].encode(read_table(path).health), table.values[:, 1])
    assert prepare(path, groups="arm").group_labels == ("Placebo", "Drug")
    for marks in ([9], ["Refused"]):
        assert prepare(path, missing={"health": marks}).columns[1].levels[4:] == ("Don't know",)
    assert prepare(path, types={"town": "ordinal"}).columns[2].kind == "ordinal"
    assert prepare(path, types={"arm": ["Drug", "Placebo"]}).columns[0].levels == ("Drug", "Placebo")
    assert np.nanmax(prepare(path, types={"health": "continuous"}).values[:, 1]) == 4


def test_what_spss_declares(tmp_path):
    path = tmp_path / "t.sav"
    declared = {"missing_ranges": {"town": [{"lo": 90, "hi": 99}]}, "variable_measure": {"town": "ordinal"}}
    pyreadstat.write_sav(CODES, str(path), variable_value_labels=LABELS, **declared)
    town = prepare(path).columns[2]
    assert (town.kind, len(town.levels)) == ("ordinal", 3)
    assert len(prepare(path, missing={"town": []}).columns[2].levels) == 4


def test_the_index_of_a_parquet_file_is_a_column(tmp_path):
    path = tmp_path / "t.parquet"
    SAMPLE.set_index(["x", "site"]).to_parquet(path)
    pd.testing.assert_frame_equal(prepare(path).frame(), SAMPLE, check_index_type=False)
    SAMPLE.sample(frac=0.9, random_state=0).to_parquet(path)
    assert list(read_table(path)) == list(SAMPLE)
    SAMPLE.set_axis(pd.date_range("2024", periods=N))[::-1].to_parquet(path)
    np.testing.assert_array_equal(prepare(path, lags=1).frame()["x[-1]"], SAMPLE.x[:-1])
