"""CSV as programs, spreadsheets and people save it."""

import os
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rarekin import read_table
from rarekin.io._formats import open_source
from rarekin.io._source import FileOptions

CLEAN = """age,income,city,risk
31,1234.5,Zürich,low
45,52000.25,New York,high
,300.125,Zürich,low
22,0.5,,low
"""
EXPECTED = pd.DataFrame(
    {
        "age": [31, 45, np.nan, 22],
        "income": [1234.5, 52000.25, 300.125, 0.5],
        "city": pd.Categorical(["Zürich", "New York", "Zürich", None]),
    }
)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "title": "Risk,,,\n,,,\n" + CLEAN,
    "blank lines above": "\n" * 100 + CLEAN,
    "bare title": "Customers, 2024\n\n" + CLEAN,
    "group names above the header": "Person,Money,Place,\n" + CLEAN,
    "empty rows": CLEAN.replace("high\n", "high\n\n,,,\n  \n") + ",,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "target in capitals": CLEAN.replace("risk", "RISK"),
    "n/a": CLEAN.replace("\n,", "\nn/a,"),
    "separate accent": CLEAN.replace("ü", "u\u0308", 1),
    "no-break space": CLEAN.replace("New York", "New\xa0York"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "decimal commas": GERMAN,
    "decimal commas below a title": "Kunden;;;\n;;;\n" + GERMAN,
    "decimal commas in quotes": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands points": GERMAN.replace("1234,5", "1.234,5").replace("52000", "52\xa0000"),
}


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_each_way_of_saving_gives_the_same_table(write, variant):
    X, y = read_table(write("t.csv", SAME_TABLE[variant]), "risk")
    assert_frame_equal(X, EXPECTED)
    assert list(y) == ["low", "high", "low", "low"]


@pytest.mark.parametrize("title", ["", "Messungen;;\n", "Messungen\n\n", "Messungen, Mai\n"])
def test_decimal_commas_in_every_feature(write, title):
    X, y = read_table(write("t.csv", title + "a;b;y\n" + "1,5;2,5;0\n" * 5), "y")
    assert (X.to_numpy().tolist(), list(y)) == ([[1.5, 2.5]] * 5, [0] * 5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("age,risk\n", "no rows"),
        pytest.param("," * 300_000, "limit of 200,000 columns", id="too wide"),
        (CLEAN.replace("risk", "danger"), "no column 'risk'. Its columns are 'age'"),
        (CLEAN.replace("city", "age"), "several columns are called 'age'"),
        (CLEAN.replace("22,", "\nabout 22,"), "line 6: column 'age' .* 'about 22'"),
        (CLEAN.replace("New York", '"New\nYork"').replace("0.5", "#DIV/0!"), "line 6: .*#DIV/0!"),
        (CLEAN.replace("risk\n", "risk\nyears,EUR,,\n"), "line 2: .*'years'"),
        ("x,risk\n1,a\n2,b\n" + "-,a\n" * 9, "line 4: column 'x' should hold numbers"),
        ("share,risk\n12%,a\n7%,b\n", "line 2: column 'share' should hold numbers"),
        ("sum,risk\n1.5,a\n2.25-,b\n7.5-,b\n", "line 3: column 'sum' should hold numbers"),
        ("price,risk\n$12,a\n$7.50,b\n", "line 2: column 'price' should hold numbers"),
        ('x,risk\n"1,234",a\n5,b\n', "line 2: .*'1,234', whose decimal"),
        ("x;risk\n1.234;a\n5;b\n", "line 2: .*'1.234', whose decimal"),
        ("x;risk\n1.5;a\n2,5;b\n", "decimal mark"),
        (CLEAN.replace("high", ""), "line 3: column 'risk' has no label"),
        (CLEAN.replace("high", "NA"), "line 3: column 'risk' has no label"),
        (CLEAN.replace("high", "Low."), "line 3: column 'risk' has 'Low.' here and 'low'"),
        (CLEAN.replace("New York", "New York, NY"), "line 3: the row has more cells"),
        (CLEAN + "31,12", "line 6: the row has fewer cells"),
        (CLEAN + "Total,53535.375,,\n", "line 6: .* totals"),
        (CLEAN.replace("New York", '"New York'), "quote"),
    ],
)
def test_doubtful_files_get_a_message_that_names_the_cause(write, text, message):
    with pytest.raises(ValueError, match=rf"bad\.csv.*({message})"):
        read_table(write("bad.csv", text), "risk")


@pytest.mark.parametrize(
    ("row", "message"),
    [("unknown,a", "'unknown'"), ("1,a,,c", "more cells"), ('1,"a\n2,b', "quote")],
)
def test_a_fault_far_below_the_sample_is_found(write, row, message):
    path = write("t.csv", "x,y\n" + "1,a\n" * 30_000 + row + "\n")
    with pytest.raises(ValueError, match=f"line 30002.*{message}"):
        read_table(path)


def test_options_settle_doubts(write):
    path = write("t.csv", "x;code;note;y\n1.234;007;€;01\n5;7;b;02\n", "cp1252")
    with pytest.raises(ValueError, match="not utf-8 text"):
        read_table(path)
    X, y = read_table(path, decimal=",", categorical=["Code"], ignore="note", encoding="cp1252")
    assert X.to_dict("list") == {"x": [1234, 5], "code": ["007", "7"]}
    assert list(y) == ["01", "02"]


def test_utf16(write):
    X, _ = read_table(write("t.txt", CLEAN.replace(",", "\t"), "utf-16"), encoding="utf-16")
    assert_frame_equal(X, EXPECTED)


def test_a_file_without_a_header_keeps_its_first_row(write):
    X, y = read_table(write("t.data", "39,private,?,no\n50,public,2,yes\n"))
    assert (list(X), list(y)) == (["column1", "column2", "column3"], ["no", "yes"])


@pytest.mark.parametrize("header", ["0,1,2,y", "place,2020,x,y", "2019,2020,2021,risk"])
def test_a_header_may_hold_numbers(write, header):
    target = "risk" if "risk" in header else None
    X, _ = read_table(write("t.csv", header + "\n5,6,7,1\n"), target)
    assert list(X) == header.split(",")[:3]


def test_a_bad_cell_does_not_make_the_first_row_a_header(write):
    with pytest.raises(ValueError, match="line 1: this row could be the header or data"):
        read_table(write("t.csv", "1,7,#DIV/0!,2\n0,8,3,4\n"))


def test_rows_that_start_with_a_hash_are_data(write):
    X, _ = read_table(write("t.csv", "tag,y\n#a,0\nb,1\nb,1\n"))
    assert X["tag"].tolist() == ["#a", "b", "b"]


def test_a_path_is_no_pattern(tmp_path):
    folder = tmp_path / "year=2024's"
    folder.mkdir()
    (folder / "t[1].csv").write_text(CLEAN, encoding="utf-8")
    (folder / "t1.csv").write_text("a,b\n1,2\n")
    assert_frame_equal(read_table(folder / "t[1].csv")[0], EXPECTED)


def test_a_wide_file(write):
    X, _ = read_table(write("t.csv", (",".join(["1"] * 600) + "\n") * 3))
    assert X.shape == (3, 599)


def test_batches_hold_every_row_once(write):
    source = open_source(write("t.csv", "x,y\n" + "".join(f"{i},a\n" for i in range(5000))))
    batches = [batch.columns["x"].to_pylist() for batch in source.batches(["x"], 1000)]
    assert max(map(len, batches)) <= 1000
    assert [int(x) for batch in batches for x in batch] == list(range(5000))


@pytest.mark.skipif(os.name == "nt", reason="there a backslash does part folders")
def test_a_backslash_in_a_name_is_no_folder(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "b[1].csv").write_text("a,b\n1,2\n")
    (tmp_path / "a\\b[1].csv").write_text(CLEAN, encoding="utf-8")
    assert_frame_equal(read_table(tmp_path / "a\\b[1].csv")[0], EXPECTED)


def cells(path, **options):
    """The names and the rows of text."""
    source = open_source(path, (), FileOptions(**options))
    (batch,) = source.batches(source.names, None)
    columns = [[text.strip() for text in column.to_pylist()] for column in batch.columns.values()]
    return "/".join(map("|".join, [source.names, *zip(*columns, strict=True)]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('x,n,y\n1,"Big" Joe,a', "x|n|y/1|Big Joe|a"),
        ('x,y\n1,  "a"\n2,a\n3, "b, c" ', "x|y/1|a/2|a/3|b, c"),
        ('x,y\n1,27" screen\n2,24" screen', 'x|y/1|27" screen/2|24" screen'),
        *(('"a";"b";"y"\n1;"u";"no"'.replace(";", mark), "a|b|y/1|u|no") for mark in ";\t|"),
        ("1,5;2,5;a\n3,5;4,5;b", "column1|column2|column3/1,5|2,5|a/3,5|4,5|b"),
        ("1,u;v,a\n2,w;v,b", "column1|column2|column3/1|u;v|a/2|w;v|b"),
        ("weight, kg;height, m;y\n1,5;2,5;a", "weight, kg|height, m|y/1,5|2,5|a"),
        ("name, first\ty\nLee, A\t0\nWu, B\t1", "name, first|y/Lee, A|0/Wu, B|1"),
        ('   x  name\t y\n 1.5  "a  b" 0 \n\n12    c      1', "x|name|y/1.5|a  b|0/12|c|1"),
        ("x z y\n1,5 2,5 a\n3,5 4,5 b", "x|z|y/1,5|2,5|a/3,5|4,5|b"),
        ("x z y\n1  a\n2 3 b", "x|z|y/1||a/2|3|b"),
        ("home city,y\nNew York,0\nSan Jose,1", "home city|y/New York|0/San Jose|1"),
        *(('"x" "y"\n"1" 5 "a"\n"2" 6 "b"'.replace(" ", mark), "x|y/5|a/6|b") for mark in " ,\t"),
        ("x,z,y\nr1,5,6,a\nr2,7,8,b\nr3,9,0,c", "x|z|y/5|6|a/7|8|b/9|0|c"),
        ("x,y\n1,a,\n2,b,", "x|y|column3/1|a|/2|b|"),
        ("x,y,\n1,a\n2,b\n3,c", "x|y/1|a/2|b/3|c"),
        ('"x\nin kg",y\n1,a', "x\nin kg|y/1|a"),
        ("sep=;\nx;y\n1;a", "x|y/1|a"),
        ("By:,Ann\nx,z,y\n1,2,a", "x|z|y/1|2|a"),
        ("1,,\n2,3,a\n4,5,b", "column1|column2|column3/1||/2|3|a/4|5|b"),
        ("red,yes\nblue,no\nred,yes", "column1|column2/red|yes/blue|no/red|yes"),
        ("colour,y\nblue,no\nred,yes", "colour|y/blue|no/red|yes"),
    ],
)
def test_cells(write, text, expected):
    assert cells(write("t.csv", text)) == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [('"27\\" monitor"', '"27\\" monitor"'), ('"desk', '27" monitor'), ('"desk', '27"')],
)
@pytest.mark.parametrize("ignore", [(), "item"])
def test_stray_quotes_cost_no_rows(write, first, second, ignore):
    items = {100: first, 490: second}
    text = "x,item,y\n" + "".join(f"{n},{items.get(n, 'pen')},a\n" for n in range(500))
    with pytest.raises(ValueError, match="line 102: a quote"):
        read_table(write("t.csv", text), ignore=ignore)


@pytest.mark.parametrize("repeat_at", [2, 200])
def test_a_first_row_of_text_that_may_be_data_gets_a_message(write, repeat_at):
    path = write("t.csv", "red,big,yes\n" + "blue,small,no\n" * repeat_at + "blue,small,yes\n")
    with pytest.raises(ValueError, match="`header` option"):
        read_table(path)
    assert len(read_table(path, header=False)[0]) == repeat_at + 2
    assert len(read_table(path, header=True)[0]) == repeat_at + 1


def test_a_label_is_not_taken_for_the_name_of_the_target(write):
    with pytest.raises(ValueError, match="no column 'fraud'"):
        read_table(write("t.csv", "x,class\n1,ok\n2,fraud\n3,ok\n"), "fraud")
