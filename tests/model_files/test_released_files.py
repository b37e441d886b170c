"""Files that a release wrote open in every later one, and answer as they did.

Each folder `v<N>` holds models of format version N, and `expected.json` with their probabilities
for their example's queries. Never rewrite them. To add the missing examples of the current version,
run this module.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rarekin import Bags, Predictor, load, save
from rarekin.cli import main
from rarekin.model.file._archive import FORMAT_VERSION
from tests.model_files.examples import COMMANDS, EXAMPLES

HERE = Path(__file__).parent
METADATA = {"columns": {"size": "in metres"}}
EXPECTED = {
    path.parent / f"{name}.rk": probabilities
    for path in sorted(HERE.glob("v*/expected.json"))
    for name, probabilities in json.loads(path.read_text()).items()
}


def files_of(examples):
    paths = [path for path in EXPECTED if path.stem in examples]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.parent.name + path.stem)


def predict_by_command(model, queries, header, folder, options=()):
    queries.to_csv(folder / "new.csv", index=False, header=header)
    files = [str(model), f"{folder}/new.csv", "-o", f"{folder}/out.parquet"]
    assert main(["predict", *files, *options]) == 0
    return pd.read_parquet(folder / "out.parquet").filter(like="probability_").to_numpy()


def test_every_file_has_its_answers_and_every_older_version_its_files():
    assert set(EXPECTED) == set(HERE.glob("v*/*.rk"))
    pinned, examples = {path.stem for path in EXPECTED}, {*EXAMPLES, *COMMANDS}
    # Until the current version is released, what only it can hold has no file.
    assert pinned == examples if (HERE / f"v{FORMAT_VERSION}").exists() else pinned <= examples
    assert {path.parent.name for path in EXPECTED} >= {f"v{n}" for n in range(1, FORMAT_VERSION)}


@files_of(EXAMPLES)
def test_saved_models_answer_as_they_did(path, tmp_path):
    example, expected = EXAMPLES[path.stem], np.array(EXPECTED[path])
    save(load(path), tmp_path / "again.rk")
    for model in load(path), Predictor.load(path), Predictor.load(tmp_path / "again.rk"):
        found = model.predict_proba(example.queries, **example.query_options)
        assert_allclose(found, expected, rtol=0, atol=1e-9)
        assert_array_equal(model.classes_, np.unique(example.y))
        explanation = model.explain(example.queries, **example.query_options)
        assert_allclose(explanation.probabilities, expected, rtol=0, atol=1e-9)
        assert repr(explanation).startswith("Predicted")


@files_of([name for name, own in EXAMPLES.items() if not own.query_options])
def test_saved_models_answer_as_they_did_on_the_command_line(path, tmp_path):
    queries, options = EXAMPLES[path.stem].queries, []
    if isinstance(queries, list):
        bags, options = Bags(queries), ["--bag", "bag"]
        queries = pd.DataFrame(bags.instances, columns=list("abc"))
        queries["bag"] = np.repeat(bags.ids, bags.sizes)
    found = predict_by_command(path, pd.DataFrame(queries).add_prefix(""), True, tmp_path, options)
    assert_allclose(found, EXPECTED[path], rtol=0, atol=1e-9)


@files_of(COMMANDS)
def test_models_of_the_command_line_answer_as_they_did(path, tmp_path):
    _, _, queries, header = COMMANDS[path.stem]
    save(load(path), tmp_path / "again.rk", metadata=METADATA)
    for saved in path, tmp_path / "again.rk":
        found = predict_by_command(saved, queries, header, tmp_path)
        assert_allclose(found, EXPECTED[path], rtol=0, atol=1e-9)

    for model in load(path), Predictor.load(path):
        names = list(model.feature_names_in_)
        X = queries[names] if header else queries.set_axis(names, axis=1)
        if "bag" in queries:
            X = Bags.from_table(queries[[*names, "bag"]], bag="bag")
        assert_allclose(model.predict_proba(X), EXPECTED[path], rtol=0, atol=1e-9)
        assert model.metadata_ == {}


@files_of(["KNORAE"])
def test_the_users_metadata_is_kept(path):
    assert load(path).metadata_ == METADATA


def add_missing_files(folder, scratch):
    folder.mkdir(exist_ok=True)
    expected = {path.stem: values for path, values in EXPECTED.items() if path.parent == folder}
    for name in sorted({*EXAMPLES, *COMMANDS} - set(expected)):
        path = folder / f"{name}.rk"
        if example := EXAMPLES.get(name):
            example.model.fit(example.X, example.y, **example.fit_options)
            save(example.model, path, metadata=METADATA)
            found = example.model.predict_proba(example.queries, **example.query_options)
        else:
            options, table, queries, header = COMMANDS[name]
            table.to_csv(scratch / "train.csv", index=False, header=header)
            main(["fit", f"{scratch}/train.csv", "-o", str(path), "--folds", "0", *options.split()])
            found = predict_by_command(path, queries, header, scratch)
        expected[name] = found.round(12).tolist()
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        add_missing_files(HERE / f"v{FORMAT_VERSION}", Path(scratch))
