"""Archives, workbooks, JSON Lines and Parquet."""

import gzip
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from rarekin import read_table
from rarekin.io import _json_lines, _source, _workbook
from tests.io.test_arff import KEEL
from tests.io.test_delimited import CLEAN, EXPECTED

FRAME = EXPECTED.assign(risk=[0, 1, 0, 0])


def check(path, *target, **options):
    X, y = read_table(path, *target, **options)
    assert_frame_equal(X, EXPECTED)
    assert (y.dtype, list(y)) == (np.int64, [0, 1, 0, 0])


@pytest.mark.parametrize(("suffix", "codec"), [("gz", "gzip"), ("BZ2", "bz2"), ("zst", "zstd")])
def test_compressed_text(tmp_path, suffix, codec):
    path = tmp_path / f"t.csv.{suffix}"
    with pa.output_stream(path, compression=codec) as file:
        file.write(FRAME.to_csv(index=False).encode("utf-16"))
    check(path, encoding="utf-16")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match=f"not a whole {codec} file"):
        read_table(path, encoding="utf-16")


def test_a_zip_of_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data/", "")
        archive.writestr("data/t.csv", FRAME.to_csv(index=False).encode("cp1252"))
        archive.writestr("__MACOSX/data/._t.csv", "")
    check(tmp_path / "t.zip", encoding="cp1252")
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(ValueError, match="holds 2 files"):
        read_table(tmp_path / "t.zip")
    with zipfile.ZipFile(tmp_path / "keel.zip", "w") as archive:
        archive.writestr("pets.dat", KEEL)
    assert read_table(tmp_path / "keel.zip")[0].shape == (3, 2)


@pytest.mark.parametrize(
    ("name", "head", "line", "message"),
    [
        ("t.csv.gz", b"x,y\n", b"1,2\n", "expands past the limit"),
        ("t.csv.gz", b"x,y\n", b"1111", "a line passes the limit"),
        ("t.csv.gz", b'x,y\n1,"', b"aaa\n", "quote is left open"),
        ("t.arff.gz", KEEL.encode(), b"%  \n", "expands past the limit"),
    ],
)
def test_a_small_archive_cannot_hold_a_huge_table(tmp_path, monkeypatch, name, head, line, message):
    monkeypatch.setattr(_source, "MAX_VALUES", 2**23 if "quote" in message else 2**21)
    (tmp_path / name).write_bytes(gzip.compress(head) + gzip.compress(line * 2**18) * 13)
    with pytest.raises(ValueError, match=message):
        read_table(tmp_path / name)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()]


def test_a_table_anywhere_on_a_sheet(tmp_path):
    rows = [[None, "Loans\nin May"], [], *([None, *row] for row in ROWS)]
    check(workbook(tmp_path / "t.xlsx", Loans=rows))


def test_the_sheet_is_chosen_by_name_or_by_its_columns(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Notes=[["Read me"]], Loans=ROWS)
    check(path, "risk")
    check(path, sheet="loans")
    with pytest.raises(ValueError, match="choose among the sheets 'Sheet', 'Notes', 'Loans'"):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'May'"):
        read_table(path, sheet="May")


def test_a_fault_in_a_sheet_is_named_by_its_row(tmp_path):
    rows = [*ROWS, [1, 2, "two\nlines", 0], [], [1, "#DIV/0!", "Oslo", 0]]
    with pytest.raises(ValueError, match=r"sheet 'Loans', row 8: .*#DIV/0!"):
        read_table(workbook(tmp_path / "t.xlsx", Loans=rows))


def test_totals_below_a_sheet_are_no_row(tmp_path):
    with pytest.raises(ValueError, match=r"row 6: .* totals"):
        read_table(workbook(tmp_path / "t.xlsx", Loans=[*ROWS, ["Total", 9, None, 1]]))


def test_a_small_workbook_cannot_hold_a_huge_table(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["XFD1"] = book.active["A1048576"] = datetime(2024, 1, 1)
    book.save(tmp_path / "far.xlsx")
    monkeypatch.setattr(_workbook, "_MAX_BYTES", 2**15)
    for path in tmp_path / "far.xlsx", workbook(tmp_path / "t.xlsx", a=[["x" * 30_000]] * 999):
        with pytest.raises(ValueError, match="past the limit"):
            read_table(path)


def test_gaps_count_towards_a_workbooks_limit(tmp_path):
    book = openpyxl.Workbook()
    book.active["XFD1"] = book.active["A600"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="past the limit"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("block_bytes", [10, 2**20])
def test_json_lines(write, monkeypatch, block_bytes):
    monkeypatch.setattr(_json_lines, "_BLOCK_BYTES", block_bytes)
    text = FRAME.to_json(orient="records", lines=True).replace('"age":null,', "")
    assert len(read_table(write("t.jsonl", '{"x": NaN, "y": "NaN"}'))[0].dropna()) == 0
    check(write("t.jsonl", text.replace("31.0", "31").replace("\n", "\r\n \n")))
    for end in "\n", "\r\n", "\r", "\n  ":
        check(write("t.jsonl", text.replace("\n", end)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": 1, "y": "a"', "line 3: "),
        ('{"x": "old", "y": "a"}', "line 3: .*from number to string"),
        ("[1, 2]", "line 3: .*no object"),
        ('{"x": 1, "y": "a"} {"x": 1, "y": "a"}', "line 3: .*several objects"),
    ],
)
def test_a_fault_in_json_lines_is_named_by_its_line(write, line, message):
    good = '{"x": 1, "y": "a"}\n'
    with pytest.raises(ValueError, match=message):
        read_table(write("t.jsonl", f"{good}\n{line}\n{good}"))


def test_a_late_key_is_not_dropped(write, monkeypatch):
    monkeypatch.setattr(_json_lines, "_BLOCK_BYTES", 10)
    with pytest.raises(ValueError, match="line 2: the key 'z'"):
        read_table(write("t.jsonl", '{"x": 1, "y": 0}\n{"x": 1, "y": 1, "z": 2}\n'))


def test_parquet_text_stored_as_bytes(tmp_path):
    cities = [b"Z\xc3\xbcrich", b"New York", b"Z\xc3\xbcrich", None]
    FRAME.assign(city=cities).to_parquet(tmp_path / "t.parquet")
    check(tmp_path / "t.parquet")


@pytest.mark.parametrize("name", [None, "customer", "__null_dask_index__"])
def test_a_parquet_index_is_no_feature_and_no_target(tmp_path, name):
    frame = FRAME.astype({"age": "Int32", "city": object, "risk": float})
    frame.set_axis(pd.Index([5, 3, 9, 1], name=name)).to_parquet(tmp_path / "t.parquet")
    check(tmp_path / "t.parquet")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("t.parquet", "whole Parquet"),
        ("t.csv.gz", "whole gzip"),
        ("t.zip", "whole zip"),
        ("t.xlsx", "whole .xlsx"),
        ("t.xls", "Save it as .xlsx"),
        ("t.tar.gz", "Unpack"),
        ("t.json", "line 1: JSON Lines"),
    ],
)
def test_other_contents_are_named(write, name, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(name, CLEAN))
