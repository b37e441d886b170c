"""ARFF and KEEL tables."""

import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.io.arff import loadarff

from rarekin import read_table
from rarekin.io._formats import open_source
from tests.io.fuzz_arff import check, damaged

KEEL = """@relation pets
@attribute Weight(kg)/age=1 real [0.1, 9.9]
@attribute Legs {4, 2}
@attribute Class {positive, negative}
@inputs Weight(kg)/age=1, Legs
@outputs Class
@data
0.5, 2, negative
?, 4, positive
9.9, ?, positive
"""
HEADER = "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("real [0.1, 9.9]", "real[0.1,9.9]"),
        ("real [0.1, 9.9]", "real"),
        ("real [0.1, 9.9]", "REAL % in kilograms"),
        ("Legs {4, 2}", "Legs{4,2}"),
        ("Legs {4, 2}", "'Legs'\t{ '4', \"2\", 4 } % repeated, as in KEEL's fars"),
        ("@inputs", "@input"),
        ("@outputs", "@OUTPUT"),
        ("@inputs", "#@inputs"),
        ("@inputs Weight(kg)/age=1, Legs\n@outputs Class\n", ""),
        ("?", "<null>"),
        (", ", " ,  "),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("positive\n", "positive \r\n"),
        ("\n", "\n\n% a comment, with 'a quote\n  \n"),
        ("?, positive\n", "?, positive"),
        ("negative\n", "negative % a comment\n"),
        ("negative\n", "negative,\n"),
        ("age=1, Legs\n", "age=1 real, Legs\n"),
        ("{4, 2}", "{4 2}"),
        ("{4, 2}", "{'4'\t'2'}"),
        ("0.5, 2, negative\n?, 4,", "0.5\t2\tnegative\n?  '4',"),
        ("@relation", "\ufeff@relation"),
        ("0.5, 2, negative\n?, 4, positive", "{0 .5, 1 2, 2 negative}\n{ 0 ? }"),
    ],
)
def test_each_way_of_writing_gives_the_same_table(write, old, new):
    X, y = read_table(write("pets.dat", KEEL.replace(old, new)))
    legs = pd.Categorical(["2", "4", None], categories=["4", "2"])
    assert_frame_equal(X, pd.DataFrame({"Weight(kg)/age=1": [0.5, np.nan, 9.9], "Legs": legs}))
    assert list(y) == ["negative", "positive", "positive"]


def test_inputs_and_outputs_choose_the_columns(write):
    text = KEEL.replace(", Legs\n", "\n").replace("@outputs Class", "@outputs Legs")
    X, y = read_table(write("pets.dat", text.replace("9.9, ?", "9.9, 4")))
    assert (list(X), list(y)) == (["Weight(kg)/age=1"], [2, 4, 4])


@pytest.mark.parametrize(
    ("name", "kind", "row", "value"),
    [
        ("t.arff", "string", "1,a%note, too", "a"),
        ("t.arff", "{50%,a b}", "1,50%", "50%"),
        ("t.arff", "{50%,a b}", "1,a b", "a b"),
        ("t.dat", "string", "1,50% % note", "50%"),
    ],
)
def test_a_percent_sign_starts_a_comment_unless_it_is_a_value(write, name, kind, row, value):
    _, y = read_table(write(name, HEADER.replace("{a,b}", kind) + row))
    assert list(y) == [value]


def quoted(text, quote):
    for plain, escaped in {"\\": "\\\\", quote: f"\\{quote}", "\n": "\\n", "\r": "\\r"}.items():
        text = text.replace(plain, escaped)
    return quote + text + quote


texts = st.text("ab ,'\"\\%{}?\n\té", min_size=1, max_size=5).filter(lambda t: t == t.strip())


@given(
    st.lists(st.tuples(st.floats() | st.just(0.0), texts), min_size=1, max_size=6),
    texts,
    st.sampled_from("'\""),
    st.booleans(),
)
def test_what_is_written_is_read_back(tmp_path_factory, rows, name, quote, sparse):
    categories = list(dict.fromkeys(text for _, text in rows))
    lines = [
        "@attribute x numeric",
        f"@attribute {quoted(name, quote)} string",
        f"@attribute y {{{','.join(quoted(text, quote) for text in categories)}}}",
        "@data",
    ]
    for number, text in rows:
        cells = [repr(number), quoted(text, quote), quoted(text, quote)]
        omitted = [number == 0, False, text == categories[0]]
        pairs = [f"{i} {cell}" for i, cell in enumerate(cells) if not omitted[i]]
        lines.append(f"{{{','.join(pairs)}}}" if sparse else ",".join(cells))
    path = tmp_path_factory.mktemp("arff") / "t.arff"
    path.write_text("\n".join(lines), encoding="utf-8")
    X, y = read_table(path)
    np.testing.assert_array_equal(X["x"], [number for number, _ in rows])
    assert X[name].tolist() == list(y) == [text for _, text in rows]


def test_agrees_with_scipy(write):
    rng = np.random.default_rng(0)
    rows = [f"{x:.17g},{y}" for x, y in zip(rng.normal(size=50), "ab" * 25, strict=True)]
    path = write("t.arff", HEADER + "\n".join(rows))
    X, y = read_table(path)
    expected, _ = loadarff(path)
    assert (list(X["x"]), list(y)) == (list(expected["x"]), list(expected["y"].astype(str)))


def test_batches_keep_rows_and_lines(write):
    source = open_source(write("t.arff", HEADER + "1,a\n\n2,b\n3,a\n% end\n4,a\n"))
    batches = list(source.batches(["x"], 2))
    assert [x for batch in batches for x in batch.columns["x"].to_pylist()] == [1, 2, 3, 4]
    assert [line + 1 for batch in batches for line in batch.places] == [5, 7, 8, 10]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,a\n\nabc,b", 'line 7: attribute "x" is numeric, but holds "abc"'),
        (HEADER + "1,a\n2,c", "line 6: 'c' is not among the values"),
        (HEADER + "1,a\n2", "line 6: the row has 1 values, but 2"),
        (HEADER + "1,a,3", "line 5: the row has 3 values"),
        (HEADER + "1,?", "line 5: column 'y' has no label"),
        (HEADER + "1,'a", "line 5: a ' is never closed"),
        (HEADER + "1,'a' b", "line 5: the row has 3 values"),
        (HEADER + "1,'a' {2}", "line 5: instance weights"),
        (HEADER.replace("@data", "@outputs x, y\n@data"), "line 5: @outputs names several"),
        (HEADER + "{0 1", "line 5: a { is never closed"),
        (HEADER + "{2 1}", "line 5: .* stay below 2"),
        (HEADER + "{0 1, 0 2}", "line 5: .* must rise"),
        (HEADER + "{99999999999999999999999 1}", "line 5: .* attribute number"),
        (HEADER, "no rows"),
        (HEADER.replace("@data", ""), "no @data"),
        (HEADER.replace("numeric", "colour"), "line 2: an attribute needs a name and then a type"),
        (HEADER.replace(" y ", " x "), "several columns are called 'x'"),
        (HEADER.replace("@data", "@outputs z\n@data"), "line 5: .* names 'z'"),
    ],
)
def test_errors_name_the_file_and_line(write, text, message):
    with pytest.raises(ValueError, match=r"bad\.arff.*" + message):
        read_table(write("bad.arff", text))


def test_damaged_files_fail_cleanly(tmp_path):
    rng = random.Random(0)
    successes = [check(tmp_path / "t.arff", damaged(rng)) for _ in range(400)]
    assert 0 in successes and 3 in successes


def test_another_encoding_is_named_or_given(write):
    path = write("t.arff", (HEADER + "1,a").replace("{a,b}", "{a,é}"), "latin-1")
    with pytest.raises(ValueError, match="not utf-8 text"):
        read_table(path)
    assert len(read_table(path, encoding="latin-1")[0]) == 1


def test_a_small_file_cannot_declare_a_huge_table(write):
    header = "".join(f"@attribute a{i} real\n" for i in range(10_000))
    with pytest.raises(ValueError, match="pass the limit"):
        read_table(write("t.arff", header + "@data\n" + "{}\n" * 100_000))
