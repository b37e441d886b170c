"""Random tables, written by other libraries, are read whole or refused with a line."""

import csv
import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rarekin.io import _delimited
from rarekin.io._formats import open_source
from rarekin.io._source import FileOptions

NAMES = ["amount", "note", "count", "remark", "label"]
NUMBERS = ["amount", "count"]


def tables(texts):
    number = st.floats(allow_nan=False, allow_infinity=False) | st.none()
    row = st.tuples(number, texts, st.integers(-999, 999), texts, st.sampled_from(["yes", "no"]))
    return st.lists(row, min_size=3, max_size=90)


def with_csv(rows, separator, line_end, quoting):
    text = io.StringIO()
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC][quoting]
    for row in [NAMES, *rows]:
        # The module quotes only the line breaks that its own terminator holds.
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(row)
        text.seek(text.tell() - 2)
        text.write(line_end)
        text.truncate()
    return text.getvalue()


def with_pandas(rows, separator, line_end, quoting):
    frame = pd.DataFrame(rows, columns=NAMES)
    return frame.to_csv(sep=separator, lineterminator="\r\n", quoting=quoting, index=False)


def with_polars(rows, separator, line_end, quoting):
    frame = pl.DataFrame(rows, schema=NAMES, orient="row")
    style = ["necessary", "always", "non_numeric"][quoting]
    return frame.write_csv(separator=separator, line_terminator=line_end, quote_style=style)


dialects = st.tuples(
    st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(0, 2)
)
writers = st.sampled_from([with_csv, with_pandas, with_polars])
block_sizes = st.sampled_from([40, 300, 2**20])


def read(folder, text, block_size, rows=None, encoding="utf-8"):
    """The rows of the file, with gaps as None, and the line on which each starts."""
    path = folder / "t.csv"
    path.write_bytes(text.encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_delimited, "_block_bytes", lambda width: block_size)
        source = open_source(path, ["label"], FileOptions(encoding))
        batches = list(source.batches(NAMES, rows, NUMBERS))
    found = [
        tuple(map(tidy, NAMES, row))
        for batch in batches
        for row in zip(*(batch.columns[name].to_pylist() for name in NAMES), strict=True)
    ]
    return found, np.concatenate([batch.places for batch in batches]).tolist()


def tidy(name, value):
    if isinstance(value, str) and name in NUMBERS and re.fullmatch(r"[-+\d.e]*", value):
        return float(value) if value else None
    return value.strip(" ") if isinstance(value, str) else value


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@settings(max_examples=150)
@given(
    tables(st.text("ab1 ,;|\t\"'\\\n\r#é€", max_size=5)),
    writers,
    dialects,
    block_sizes,
    st.sampled_from([None, 7]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_is_written_is_read_back(folder, rows, writer, dialect, block_size, batch, encoding):
    found, lines = read(folder, writer(rows, *dialect), block_size, batch, encoding)
    assert found == [tuple(map(tidy, NAMES, row)) for row in rows]
    breaks = [sum(len(re.findall("\r\n|\r|\n", text)) for text in row[1::2]) for row in rows]
    assert lines == [1 + n + sum(breaks[:n]) for n in range(len(rows))]


DAMAGE = [
    '"',
    '"x',
    'x"',
    '27" x',
    '"x\\" y"',
    '"x\\""',
    '"x" y',
    ' "x',
    '"""',
    "x\ny",
    "x,y",
    "x;y",
]


@settings(max_examples=300)
@given(
    tables(st.text("ab", max_size=3)),
    writers,
    dialects,
    block_sizes,
    st.lists(
        st.tuples(st.integers(0, 89), st.sampled_from([1, 3, 4]), st.sampled_from(DAMAGE)),
        min_size=1,
        max_size=2,
        unique_by=lambda damage: damage[0],
    ),
)
def test_damaged_cells_cost_no_row(folder, rows, writer, dialect, block_size, damages):
    damaged = [list(row) for row in rows]
    damages = {row % len(rows): (column, cell) for row, column, cell in damages}
    assume(2 * len(damages) < len(rows))
    for row, (column, _) in damages.items():
        damaged[row][column] = f"hole{row}hole"
    text = writer(damaged, *dialect)
    for row, (_, cell) in damages.items():
        text = re.sub(f'"?hole{row}hole"?', lambda _, cell=cell: cell, text)
    try:
        found, _ = read(folder, text, block_size)
    except ValueError as error:
        line = int(re.search(r"t\.csv, line (\d+): ", str(error))[1])
        assert min(damages) + 2 <= line <= max(damages) + 4
        return
    assert len(found) == len(rows)
    for number, (row, written) in enumerate(zip(found, rows, strict=True)):
        spared = [i for i in range(len(NAMES)) if i != damages.get(number, [None])[0]]
        assert [row[i] for i in spared] == [written[i] for i in spared]
