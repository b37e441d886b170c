"""Files with a valid checksum around a corrupt model: refused or harmless, and never a panic.

For a longer search, raise RAREKIN_FUZZ_ROUNDS.
"""

import contextlib
import copy
import os
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from rarekin import Predictor, load, save
from rarekin.model.file._archive import read_archive, write_archive
from tests.model_files.examples import EXAMPLES

ROUNDS = int(os.environ.get("RAREKIN_FUZZ_ROUNDS", 100))
NUMBERS = [0, 1, -1, 2, 7, 255, 65_535, 2**31 - 1, 2**32, 2**63 - 1, 0.5, 1e300, np.nan, np.inf]
OTHERS = [
    None,
    "",
    "cosine",
    "union",
    "best",
    "date",
    [],
    {},
    True,
    [0],
    np.empty(0),
    np.empty((9, 0)),
]


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def corrupt(value, rng):
    def pick(options):
        return options[rng.integers(len(options))]

    if not isinstance(value, np.ndarray) or not value.size or rng.random() < 0.1:
        return copy.copy(pick(pick([NUMBERS, OTHERS])))
    edited = value.copy()
    edited.flat[pick([rng.integers(value.size), slice(None)])] = np.array(pick(NUMBERS)).astype(
        value.dtype
    )
    reshaped = [
        value[:-1],
        value[:0],
        value[..., :-1],
        value[::-1],
        value.T,
        np.concatenate([value] * 2),
    ]
    return pick([edited, pick(reshaped)])


KINDS = [
    *("KNORABI", "KNORAU-text", "KNOP-precomputed", "DESKNN", "DESClustering", "RRC"),
    *("METADESOracle", "SingleBest", "RarekinClassifier-text", "RarekinClassifier-bags"),
    *("FRNN", "FROVOCO", "IFROWANN", "BFRMIC", "BFRMIC-precomputed", "IFRMIC", "IFMIC-ids"),
]
NEWER_KINDS = ["KNORABI-pieces", "KNORAU-boosters", "KNORAU-boosted-categories"]


@pytest.mark.parametrize(
    ("name", "migrated"), [*product(KINDS, [False, True]), *product(NEWER_KINDS, [True])]
)
def test_corrupt_state_never_panics(name, migrated, tmp_path):
    source, example = Path(__file__).parent / f"v1/{name}.rk", EXAMPLES[name]
    path, rng, refused = tmp_path / "model.rk", np.random.default_rng(0), 0
    if migrated:
        save(load(source) if name in KINDS else example.model.fit(example.X, example.y), path)
    with (path if migrated else source).open("rb") as file:
        original, version = read_archive(file)
    for _ in range(ROUNDS):
        tree = copy.deepcopy(original)
        with warnings.catch_warnings(action="ignore"):
            for _ in range(rng.integers(1, 3)):
                holder, key = (found := list(places(tree)))[rng.integers(len(found))]
                holder[key] = corrupt(holder[key], rng)
            write_archive(tree, path, version)
            try:
                loaded = Predictor.load(path)
            except ValueError:
                refused += 1
                continue
            for method in (loaded.predict, loaded.explain):
                # A Rust panic is no Exception, so it fails the test.
                with contextlib.suppress(Exception):
                    repr(method(example.queries, **example.query_options))
    assert 0.2 * ROUNDS < refused < ROUNDS
