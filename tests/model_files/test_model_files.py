import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from rarekin import KNORABI, METADES, load, save
from rarekin.model.file._archive import read_archive, write_archive
from tests.selection.examples import METHODS, X, forest, make, y

MIXED_POOL = [LogisticRegression(), DecisionTreeClassifier(max_depth=3)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.rk"


@pytest.fixture
def saved(path):
    save(KNORABI(MIXED_POOL, random_state=0).fit(X[:40], y[:40]), path)
    return path


@pytest.mark.parametrize("name", sorted(set(METHODS) - {"CompetenceSelector"}))
def test_every_selector_survives(name, path):
    model = make(name, forest, prefit=True).fit(X[200:], y[200:])
    save(model, path)
    assert_array_equal(load(path).predict_proba(X), model.predict_proba(X))
    assert str(load(path).explain(X)) == str(model.explain(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["é", "$array"]),
        np.array(["a", "b"], object),
        np.array([True, False]),
        np.int8([5, -1]),
        np.array([1.0, 2]),
    ],
)
def test_labels_columns_and_metadata_survive(labels, path):
    frame = pd.DataFrame({"size": X[:, 0], "$array": np.where(X[:, 1] > 0, "p", "q")})
    model = KNORABI(n_neighbors=np.int64(3), minority=[labels[1]]).fit(frame, labels[y])
    save(model, path, metadata={"$array": "0.npy"})
    save(load(path), path)
    loaded = load(path)
    assert_array_equal(loaded.predict(frame), model.predict(frame), strict=True)
    assert loaded.get_params() == model.get_params()
    assert loaded.metadata_ == {"$array": "0.npy"}
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(frame[["$array", "size"]])


def test_a_loaded_selector_does_not_refit_with_another_pool(saved):
    with pytest.raises(TypeError, match="pool"):
        load(saved).fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        KNORABI([GaussianNB()]),
        METADES(RandomForestClassifier(3), meta_classifier=GaussianNB()),
        make("CompetenceSelector", MIXED_POOL),
        GaussianNB(),
    ],
)
def test_what_runs_in_python_is_refused_and_the_old_file_stays(model, saved):
    before = saved.read_bytes()
    with pytest.raises((TypeError, ValueError), match=r"joblib.* or skops"):
        save(model.fit(X, y), saved)
    with pytest.raises(NotFittedError):
        save(KNORABI(), saved)
    assert saved.read_bytes() == before


def test_damage_is_refused_or_harmless(saved):
    original, expected = saved.read_bytes(), load(saved).predict_proba(X)
    for place in range(0, len(original), 37):
        saved.write_bytes(original[:place])
        with pytest.raises(ValueError, match="truncated or altered"):
            load(saved)
        saved.write_bytes(original[:place] + bytes([original[place] ^ 4]) + original[place + 1 :])
        try:
            loaded = load(saved)
        except ValueError as error:
            assert str(saved) in str(error)
        else:  # a ZIP archive has fields, such as dates, that mean nothing here
            assert_array_equal(loaded.predict_proba(X), expected)


def test_an_edit_with_a_zip_tool_is_refused(saved):
    with zipfile.ZipFile(saved) as archive:
        entries, comment = (
            {name: archive.read(name) for name in archive.namelist()},
            archive.comment,
        )
    tree = json.loads(entries["model.json"])
    tree["state"]["settings"]["n_neighbors"] = 3
    with zipfile.ZipFile(saved, "w") as archive:
        archive.comment = comment
        for name, content in (entries | {"model.json": json.dumps(tree)}).items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match="checksum"):
        load(saved)


def test_a_newer_file_says_to_upgrade(saved):
    saved.write_bytes(saved.read_bytes().replace(b"rarekin model 1", b"rarekin model 2"))
    with pytest.raises(ValueError, match=r"version 2.*Upgrade"):
        load(saved)


@pytest.mark.parametrize("name", ["save", "pools", "Bags", "os.system"])
def test_a_file_can_name_only_an_estimator(name, saved):
    with saved.open("rb") as file:
        tree = read_archive(file, saved.stat().st_size)
    write_archive(tree | {"estimator": name}, saved)
    with pytest.raises(ValueError, match="no estimator"):
        load(saved)
