"""Labels come back as they were given, from every family."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import rarekin

RARE = np.arange(40) % 4 == 0
X = np.random.default_rng(0).normal(size=(40, 2)) + 20 * RARE[:, None]
BYTES = np.where(RARE, b"\xe9", b"a")


@pytest.fixture(params=["RarekinClassifier", "KNORAU", "IFROWANN"])
def model(request):
    return getattr(rarekin, request.param)()


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        (pd.Series(RARE * 2**60 + 2**60 + 1, dtype="Int64"), RARE * 2**60 + 2**60 + 1),
        (pd.Series(RARE, dtype="boolean"), RARE),
        (pd.Series(RARE * 7, dtype="category"), RARE * 7),
        (pd.Series(RARE * 7, dtype="int64[pyarrow]"), RARE * 7),
        (pl.Series(RARE), RARE),
        (pa.array(RARE * 7), RARE * 7),
        ((RARE * 7).astype(object), RARE * 7),
        (RARE.astype(object), RARE),
        (BYTES, BYTES),
        (BYTES.astype(object), BYTES),
        (np.where(RARE, "nan", "b").tolist(), np.where(RARE, "nan", "b")),
    ],
)
def test_labels_come_back_as_given(model, y, expected, tmp_path):
    rarekin.save(model.fit(X, y), tmp_path / "model.rk")
    for fitted in model, rarekin.Predictor.load(tmp_path / "model.rk"):
        assert_array_equal(fitted.predict(X), expected, strict=True)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", "b", np.nan, "a"], "missing"),
        (["a", "b", None, "a"], "missing"),
        (["a", "b", 1, "a"], "mixes text"),
        (pd.Series([0, 1, None, 1], dtype="Int64"), "NaN|missing"),
        (pd.Series([True, False, None, True], dtype="boolean"), "missing"),
        (pd.Series(["a", "b", None, "a"]), "missing"),
        (np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0]), "missing"),
    ],
)
def test_a_missing_label_is_no_class(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X[:4], y)
