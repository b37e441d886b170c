import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from rarekin import KNORABI, METADES, load, save
from rarekin.model._schema import from_tree
from rarekin.model.file._archive import read_archive, write_archive
from rarekin.model.file._contents import ModelFile
from tests.model_files.examples import EXAMPLES
from tests.selection.examples import METHODS, X, forest, make, y

MIXED_POOL = [LogisticRegression(), DecisionTreeClassifier(max_depth=3)]


def tree_of(path):
    with path.open("rb") as file:
        return read_archive(file)[0]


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
        np.array([b"a", b"\xff"]),
        np.uint64([2**63 + 1, 2**63 + 2]),
    ],
)
def test_labels_columns_and_metadata_survive(labels, path):
    frame = pd.DataFrame({"size": X[:, 0], "$array": np.where(X[:, 1] > 0, "p", "q")})
    model = KNORABI(n_neighbors=np.int64(3), minority=[labels[1]]).fit(frame, labels[y])
    save(model, path, metadata={"$array": "0.npy"})
    save(load(path), path)
    loaded = load(path)
    assert_array_equal(loaded.predict(frame), model.predict(frame), strict=True)
    unsaved = {"minority": "<not saved>"} if labels.dtype.kind == "S" else {}
    assert loaded.get_params() == model.get_params() | unsaved
    assert loaded.metadata_ == {"$array": "0.npy"}
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(frame[["$array", "size"]])


def test_a_loaded_selector_does_not_refit_with_another_pool(saved):
    with pytest.raises(TypeError, match="pool"):
        load(saved).fit(X, y)


@pytest.mark.parametrize(
    "model",
    [
        KNORABI([GaussianNB()] * 2),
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
    tree["model"]["selection"]["selector"]["region"]["n_neighbors"] = 3
    with zipfile.ZipFile(saved, "w") as archive:
        archive.comment = comment
        for name, content in (entries | {"model.json": json.dumps(tree)}).items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match="checksum"):
        load(saved)


def test_a_newer_file_says_to_upgrade(saved):
    saved.write_bytes(saved.read_bytes().replace(b"rarekin model 2", b"rarekin model 3"))
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        load(saved)


@pytest.mark.parametrize("name", ["save", "pools", "Bags", "os.system"])
def test_a_file_can_name_only_an_estimator(name, saved):
    write_archive(tree_of(saved) | {"estimator": name}, saved)
    with pytest.raises(ValueError, match="no estimator"):
        load(saved)


def fields_of(tree):
    for name, value in tree.items():
        yield tree, name
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield from fields_of(item)


@pytest.mark.parametrize("name", ["KNORABI", "METADESOracle", "IFRMIC", "RarekinClassifier"])
def test_a_missing_or_unknown_field_is_an_error(name, path):
    model, X, y, *_ = EXAMPLES[name]
    save(clone(model).fit(X, y), path)
    tree = tree_of(path)
    for owner, field in list(fields_of(tree)):
        owner[f"{field}s"] = owner[field]
        with pytest.raises(ValueError, match="unknown"):
            from_tree(ModelFile, tree)
        del owner[f"{field}s"]
        value = owner.pop(field)
        # Without offsets, bags are rows, and then there are too few labels for them.
        with pytest.raises(ValueError, match=r"lacks|wrong type|one label"):
            from_tree(ModelFile, tree).model.compile(1)
        owner[field] = value


def test_answers_do_not_depend_on_the_saved_parameters(saved):
    expected = load(saved).predict_proba(X)
    write_archive(tree_of(saved) | {"parameters": '{"n_neighbors": 1, "renamed": 2}'}, saved)
    assert_array_equal(load(saved).predict_proba(X), expected)
    assert not hasattr(load(saved), "renamed")


def test_a_failed_save_leaves_nothing_behind(saved):
    with pytest.raises(TypeError, match="JSON"):
        save(load(saved), saved.with_name("other.rk"), metadata={"when": object()})
    assert list(saved.parent.iterdir()) == [saved]
