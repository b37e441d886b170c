"""Bags from every format."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from rarekin import read_bags, read_table

RELATIONAL = """@RELATION r
@ATTRIBUTE id {a,b}
@ATTRIBUTE bag RELATIONAL
  @ATTRIBUTE x NUMERIC
  @ATTRIBUTE z NUMERIC
@END bag
@ATTRIBUTE class {0,1}
@DATA
b,"1,2\\n3,4",1
a,"5,6",0
"""
KEEL = """@relation r
@attribute id {a, b}
@attribute x real
@attribute z integer [2, 6]
@attribute class {0, 1}
@data
b, 1, 2, 1
a, 5, 6, 0
b, 3, 4, 1
"""
BAGS = {"b": [[1, 2], [3, 4]], "a": [[5, 6]]}


def check(bags, y):
    assert [(name, bag.tolist()) for name, bag in zip(bags.ids, bags, strict=True)] == [
        *BAGS.items()
    ]
    assert (y.dtype, list(y)) == (np.int64, [1, 0])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.arff", RELATIONAL),
        ("t.arff", RELATIONAL.replace('"', "'")),
        ("t.arff", RELATIONAL.replace('a,"5,6",0', '{1 "{0 5, 1 6}"}')),
        ("t.dat", KEEL),
        ("t.csv", "1,b,1,2\n0,a,5,6\n1,b,3,4\n"),
        ("t.csv", "Label;x;Bag ID;z\n1;1;b;2,0\n1;3;b;4\n0;5;a;6\n"),
    ],
)
def test_text_formats(write, name, text):
    check(*read_bags(write(name, text)))


def test_a_numeric_bag_id_is_no_feature(write):
    text = RELATIONAL.replace("id {a,b}", "id numeric").replace('b,"', '7,"').replace('a,"', '3,"')
    bags, _ = read_bags(write("t.arff", text))
    assert (list(bags.ids), bags.feature_names) == (["7", "3"], ["x", "z"])


def prtools(**changes):
    fields = {
        "data": np.array([[1, 2], [3, 4], [5, 6]], dtype=np.int16),
        "nlab": np.array([2, 2, 1], dtype=np.uint8),
        "lablist": np.array(["negative", "positive"]),
        "ident": {"milbag": np.array(["b  ", "b  ", "a  "])},
    }
    return {"x": fields | changes}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"data": csc_array([[1.0, 2], [3, 4], [5, 6]])},
        {"nlab": np.array([1, 1, 2]), "lablist": np.array(["positive", "negative"])},
    ],
)
def test_prtools(tmp_path, changes):
    savemat(tmp_path / "t.mat", prtools(**changes))
    check(*read_bags(tmp_path / "t.mat"))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"x": np.ones(3)}, "0 PRTools data sets"),
        (prtools(ident=1), "lacks usable"),
        (prtools(nlab=np.array([1, 1, 9])), "lacks usable"),
        (prtools(nlab=np.array([1, 1])), "differ in their number of rows"),
        (prtools(nlab=np.array([1, 1, 0])), "row 3: .* no label"),
    ],
)
def test_other_matlab_files_get_a_clear_error(tmp_path, variables, message):
    savemat(tmp_path / "t.mat", variables)
    with pytest.raises(ValueError, match=rf"t\.mat.*{message}"):
        read_bags(tmp_path / "t.mat")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.mat", "not MATLAB", "SciPy cannot decode"),
        ("t.arff", RELATIONAL.replace('"5,6"', '""'), "line 10: bag a is empty"),
        ("t.arff", RELATIONAL.replace('"5,6"', "?"), "line 10: bag a is empty"),
        ("t.arff", RELATIONAL.replace("3,4", "3"), "line 9: the row has 1 values"),
        ("t.arff", RELATIONAL.replace('a,"', 'b,"'), "line 10: an earlier bag has the id b"),
        ("t.arff", RELATIONAL.replace("@DATA", "@outputs bag\n@DATA"), "line 9: .* no column"),
        ("t.arff", RELATIONAL.replace("class {0,1}", "bag real"), "line 8: several attributes"),
        ("t.dat", KEEL.replace("4, 1", "4, 0"), "bag b carry different labels"),
        ("t.csv", "molecule,x,y\na,1,0\n", "which column holds the bag ids"),
        ("t.csv", "bag,x,y\na,1,0\n,2,0\n", "line 3: column 'bag' has no bag id"),
    ],
)
def test_errors_name_the_line_or_bag(write, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read_bags(write(name, text))


def test_ids_keep_their_zeros_and_categories_become_columns(write):
    text = "m,atom,y\n007,C,1\n7,O,0\n7.0,C,0\n"
    bags, _ = read_bags(write("t.csv", text), bag="m")
    assert (list(bags.ids), bags.feature_names) == (["007", "7"], ["atom=C", "atom=O"])
    assert bags.instances.tolist() == [[1, 0], [0, 1], [1, 0]]


def test_read_table_refuses_bags(write):
    with pytest.raises(ValueError, match="read_bags"):
        read_table(write("t.arff", RELATIONAL))


@pytest.mark.skipif("RAREKIN_BAG_DATA" not in os.environ, reason="needs the public bag files")
def test_musk1_is_the_same_in_all_four_formats():
    contents = []
    for suffix in ("arff", "dat", "csv", "mat"):
        bags, y = read_bags(Path(os.environ["RAREKIN_BAG_DATA"], f"musk1.{suffix}"))
        contents.append(sorted(zip((sorted(bag.tolist()) for bag in bags), y, strict=True)))
    assert len(contents[0]) == 92
    assert all(content == contents[0] for content in contents)
