"""Real tables, each with one stratified split into training and test rows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split

from ._packaged_tables import PACKAGED

MOST_TRAINING_ROWS, MOST_TEST_ROWS = 50_000, 60_000


class Split(NamedTuple):
    X_train: pd.DataFrame
    X_test: pd.DataFrame
    y_train: np.ndarray
    y_test: np.ndarray


def split(table: pd.DataFrame) -> Split:
    """Hold out 40% of the rows. Labels become codes, in the order of their names."""
    X, y = table.drop(columns="target"), np.unique(table["target"], return_inverse=True)[1]
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.4, random_state=0, stratify=y
    )
    train, test = slice(MOST_TRAINING_ROWS), slice(MOST_TEST_ROWS)
    return Split(X_train[train], X_test[test], y_train[train], y_test[test])


def find_tables(folder: Path | None, names: Sequence[str] = ()) -> Iterator[tuple[str, Split]]:
    """The packaged tables, and the Parquet files in `folder`, whose label is the column `target`.

    A file takes the place of the packaged table of its name.
    """
    files = {file.stem: file for file in folder.glob("*.parquet")} if folder else {}
    for name in names or sorted(files.keys() | PACKAGED.keys()):
        yield name, split(pd.read_parquet(files[name]) if name in files else PACKAGED[name]())


def figures(data: Split, chances: np.ndarray) -> np.ndarray:
    """Balanced accuracy at the base rate, ROC AUC and average precision.

    With more than two classes, the last two are means over each class against the rest.
    """
    predicted = (chances / np.bincount(data.y_train)).argmax(axis=1)
    classes = [1] if chances.shape[1] == 2 else np.unique(data.y_test)
    rankings = [
        np.mean([metric(data.y_test == own, chances[:, own]) for own in classes])
        for metric in (roc_auc_score, average_precision_score)
    ]
    return np.array([balanced_accuracy_score(data.y_test, predicted), *rankings])
