"""The formats in which results are written."""

import io
import json
import sys

import pandas as pd
import pyarrow as pa
import pytest

from rarekin.cli._output import check_format, write_tables

IDS = ['a "b"\\', "é\n", "\x1b[2J", None]
TABLE = pa.table(
    {
        "id": IDS,
        "prediction": pa.array(["+", "-", "+", "-"]).dictionary_encode(),
        "p": [0.1, 1e-30, 1.0, float("nan")],
    }
)


@pytest.mark.parametrize("name", ["t.csv", "t.CSV.GZ", "t.tsv.bz2", "t.csv.zst"])
def test_delimited_text_is_compressed_as_its_name_says(tmp_path, name):
    write_tables(iter([TABLE, TABLE]), tmp_path / name)
    codec = {"GZ": "gzip", "bz2": "bz2", "zst": "zstd"}.get(name.rpartition(".")[2])
    text = pa.input_stream(tmp_path / name, compression=codec).read()
    table = pd.read_csv(io.BytesIO(text), sep="\t" if "tsv" in name else ",")
    assert table["id"].tolist()[4:7] == IDS[:3]
    assert table["prediction"].tolist() == ["+", "-"] * 4


def test_json_lines(tmp_path):
    write_tables(iter([TABLE[:1], TABLE[1:]]), tmp_path / "t.jsonl")
    expected = TABLE.to_pylist()
    expected[3]["p"] = None
    assert list(map(json.loads, (tmp_path / "t.jsonl").read_bytes().splitlines())) == expected


@pytest.mark.parametrize("name", ["t.json", "t.xlsx", "t.csv.zip", "t.parquet.gz"])
def test_a_format_that_is_not_written_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match=r"Choose \.parquet"):
        check_format(tmp_path / name)


def test_an_id_cannot_control_the_terminal(monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(terminal := Terminal()))
    write_tables(iter([TABLE]), None)
    assert b'"\\x1b[2J"' in terminal.getvalue()
