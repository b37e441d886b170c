"""What each part of RarekinClassifier adds: it is trained again without that part.

python -m benches.ablation [--folder FOLDER]
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.model_selection import StratifiedKFold

from rarekin import RarekinClassifier
from rarekin.training.committee import _committee, _data, _features, _region, _trees

from ._common import joined, print_table
from ._keel import other_sets, paper_sets
from ._tables import Split, figures, find_tables


def without_trees(name: str) -> AbstractContextManager:
    choose = _trees.choose_settings

    def others(*arguments: object) -> dict:
        return {own: settings for own, settings in choose(*arguments).items() if own != name}

    return patch.object(_trees, "choose_settings", others)


VARIANTS: dict[str, Callable[[], AbstractContextManager]] = {
    "The model": nullcontext,
    "Without best-split trees": partial(without_trees, "best-split trees"),
    "Without random-split trees": partial(without_trees, "random-split trees"),
    "Without the linear member": partial(patch.object, _committee, "fit_linear", return_value=[]),
    "Without neighbours": partial(patch.object, _region, "fit_local", return_value=None),
    "Without their residuals": partial(patch.object, _region, "_STEP_SIZES", [0.0]),
    "Without pairs": partial(patch.object, _features, "choose_pairs", return_value=[]),
    "Without the search for twins": partial(patch.object, _data, "find_twins", return_value=None),
}


def keel_splits() -> Iterator[Split]:
    for X, y in (paper_sets(numeric=False) | other_sets(numeric=False)).values():
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            yield Split(X.iloc[train], X.iloc[test], y[train], y[test])


def score(data: Split) -> np.ndarray:
    model = RarekinClassifier(random_state=0).fit(data.X_train, data.y_train)
    return figures(data, model.predict_proba(data.X_test))


def row(variant: str, collections: list[list[Split]]) -> list[str]:
    with VARIANTS[variant]():
        return [variant, *(joined(np.mean([*map(score, own)], axis=0), 4) for own in collections)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="*", help="by default, all")
    parser.add_argument("--folder", type=Path, help="Parquet files with a column `target`")
    arguments = parser.parse_args()
    tables = [data for _, data in find_tables(arguments.folder) if data.y_train.max() == 1]
    collections = [tables, list(keel_splits())]
    print_table(
        ["Variant", f"{len(tables)} two-class tables", "71 KEEL sets"],
        (row(variant, collections) for variant in arguments.variants or VARIANTS),
    )
