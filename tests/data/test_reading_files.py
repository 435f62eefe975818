import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayescausal.data.cells import parse_number
from bayescausal.data.prepare import prepare
from bayescausal.data.reading import read_table, read_text
from bayescausal.errors import DataError

rng = np.random.default_rng(0)
SAMPLE = pd.DataFrame(
    {
        "dose": rng.normal(size=30).round(3),
        "Größe": rng.uniform(500, 9000, 30).round(2),
        "site": rng.choice(["None", "Zürich", "New York"], 30),
        "bmi": np.where(np.arange(30) % 9 == 4, np.nan, rng.normal(25, 3, 30).round(1)),
    }
)
CSV = SAMPLE.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)
EUROPEAN = SAMPLE.assign(Größe=[f"{size:_.2f}".replace(".", ",").replace("_", ".") for size in SAMPLE["Größe"]])
FORMS = {
    "plain": CSV.encode(),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "utf-16 with tabs": SAMPLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "windows": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CSV.replace("\n", "\r").encode(),
    "decimal comma": SAMPLE.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted decimal comma": SAMPLE.to_csv(index=False, decimal=",").encode(),
    "thousands points": EUROPEAN.to_csv(index=False, sep=";", decimal=",").encode(),
    "thousands commas": SAMPLE.assign(Größe=SAMPLE["Größe"].map("{:,}".format)).to_csv(index=False).encode(),
    "bars": SAMPLE.to_csv(index=False, sep="|").encode(),
    "padded": CSV.replace(",", ", ").encode(),
    "title": f"My study, wave 2\nRows,30\n\n{CSV}".encode(),
    "title of a spreadsheet": f"My study,,,\n,,,\n{CSV}".encode(),
    "two header rows": f"Given,,Seen,\n{CSV}".encode(),
    "empty rows": f"\n{HEADER}\n\n{BODY},,,\n,,,\n".encode(),
    "footnote": f"{CSV}Total,1,,3\nSource: a survey\n".encode(),
    "trailing separator": f"{HEADER}\n{BODY.replace('\n', ',\n')}".encode(),
    "write.csv": SAMPLE.set_axis(range(1, 31)).to_csv(na_rep="NA", quoting=2).encode(),
    "write.table": SAMPLE.set_axis(range(1, 31)).to_csv(sep=" ", na_rep="NA", index_label=False).encode(),
    "stata's missing": SAMPLE.to_csv(index=False, na_rep=".").encode(),
    "letter case": CSV.replace("New York", "NEW YORK ", 1).encode(),
}


def assert_reads_as_sample(data):
    pd.testing.assert_frame_equal(prepare(data).frame(), SAMPLE, check_index_type=False)


def saved(tmp_path, text):
    path = tmp_path / "table.CSV"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize("form", FORMS)
def test_text_forms_read_alike(tmp_path, form):
    assert_reads_as_sample(saved(tmp_path, FORMS[form]))


def test_other_formats_read_alike(tmp_path):
    SAMPLE.to_parquet(tmp_path / "a.parquet")
    SAMPLE.to_stata(tmp_path / "a.dta", write_index=False, version=118)
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        pd.DataFrame([["My study"]]).to_excel(book, header=False, index=False, startcol=1)
        SAMPLE.to_excel(book, index=False, startrow=2, startcol=1)
    for name in ("a.parquet", "a.dta", "a.xlsx"):
        assert_reads_as_sample(tmp_path / name)
    assert_reads_as_sample(pl.from_pandas(SAMPLE))
    assert_reads_as_sample(SAMPLE.convert_dtypes())
    assert_reads_as_sample(SAMPLE.astype(object))


def test_files_without_names(tmp_path):
    values = rng.normal(size=(20, 3))
    np.savetxt(tmp_path / "aligned.txt", values, fmt="%12.6f")
    for data in (
        values,
        tmp_path / "aligned.txt",
        saved(tmp_path, pd.DataFrame(values).to_csv(None, header=False, index=False)),
    ):
        frame = read_table(data)
        assert list(frame) == ["x0", "x1", "x2"]
        np.testing.assert_allclose(frame, values, atol=1e-6)


@pytest.mark.parametrize("names", [["0", "1"], ["2019", "2020"], ["x"]])
def test_unusual_headers(tmp_path, names):
    frame = pd.DataFrame(rng.normal(size=(20, len(names))), columns=names)
    pd.testing.assert_frame_equal(read_table(saved(tmp_path, frame.to_csv(index=False))), frame)


def test_a_table_of_labels_keeps_its_header(tmp_path):
    frame = pd.DataFrame(rng.choice(["yes", "no"], (20, 3)), columns=["smoke", "cough", "lung"])
    pd.testing.assert_frame_equal(read_table(saved(tmp_path, frame.to_csv(index=False))), frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "rows"),
        (f"{HEADER}\nmg,cm,,kg\n{BODY}", "'dose'.*'mg'.*units"),
        (f"{HEADER}\n{BODY}oops,1,None,2\n", "'dose'.*row 31.*'oops'"),
        (f"dose,dose,site,bmi\n{BODY}", "duplicate.*'dose'"),
        (f"dose,site\n{BODY}", "header has 2 names"),
        ("a;b\n" + "".join(f"{row % 7 + 1},{row + 200};{row % 5}\n" for row in range(20)), "ambiguous"),
        ("a,b\n" + "1.5,2\n" * 150 + "1,2,3,4\n", "line 152"),
    ],
    ids=range(8),
)
def test_faulty_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        prepare(saved(tmp_path, text))


def test_things_that_are_not_tables(tmp_path):
    (tmp_path / "cut.xlsx").write_bytes(b"PK\x03\x04")
    for data in (tmp_path / "absent.csv", tmp_path, tmp_path / "cut.xlsx", np.zeros(20), 3):
        with pytest.raises(DataError):
            read_table(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_read_text(tmp_path, encoding):
    assert read_text(saved(tmp_path, "Größe -> café\r\n".encode(encoding))) == "Größe -> café\n"


@settings(derandomize=True, deadline=None)
@given(st.integers(-(10**11), 10**11), st.sampled_from(["", ",", " ", "'"]))
def test_numbers_survive_their_spelling(cents, thousands):
    text = f"{cents / 100:_.2f}".replace("_", thousands)
    assert parse_number(text, ".") == parse_number(text.translate(str.maketrans(".,", ",.")), ",") == cents / 100
