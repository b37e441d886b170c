"""The labelled file that `fit` and `compare` learn from."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rarekin.cli._arguments import BY_CONVENTION, file_options
from rarekin.cli._roles import Roles
from rarekin.io._categories import is_identifier
from rarekin.io._dataset import Dataset, read_dataset
from rarekin.io._formats import open_source
from rarekin.io._source import Source

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|index)|row|bag|unnamed: 0)|.*[a-z](Id|ID)")
# So many rows repeating a group's label, in each of two classes, is no accident.
_MIN_GROUPS = 10
_MIN_REPEATS = 5
_LIKE_ID = "looks like an id"
# In fewer rows, a quantity could have distinct values that lie close together by chance.
_MIN_COUNTED_ROWS = 30
# A column such as `branch_id`, with fewer values or more rows for each, is a category.
_MIN_REPEATING_IDS, _MOST_ROWS_OF_AN_ID = 50, 20


@dataclass
class TrainingData:
    rows: Dataset
    """The file's rows, without the columns that are left out."""
    X: Any
    """A DataFrame, or `Bags`."""
    y: np.ndarray
    ids: list[str]
    """The columns that name the rows, which `predict` copies."""
    left_out: dict[str, str]
    """The reason for each column that is no feature."""
    roles: Roles
    row_names: np.ndarray | None
    """Each row's ids as one text, if the user named the columns."""

    @property
    def notes(self) -> list[str]:
        return [note for name, note in self.rows.notes.items() if name not in self.left_out]


def read_training_data(path: Path, arguments: argparse.Namespace) -> TrainingData:
    named = [arguments.target, arguments.bag, *arguments.id, *arguments.ignore]
    named += [*arguments.group, arguments.time, arguments.weight]
    source = open_source(path, list(filter(None, named)), file_options(arguments))
    bags = arguments.bag is not None or source.bag is not None
    if arguments.target is None and not (source.bag_columns()[1] if bags else source.target):
        raise source.error(f"name the column of labels with --target. {source.describe_columns()}")
    ids = [source.require(name) for name in arguments.id]
    ignored = [source.require(name) for name in arguments.ignore]
    kept = {source.require(name) for name in arguments.keep}
    groups = [source.require(name) for name in arguments.group]
    time, weight = (name and source.require(name) for name in (arguments.time, arguments.weight))
    quantities = {name for name in (time, weight) if name}
    with_role = {*ids, *groups, *quantities}
    rows = read_dataset(
        source,
        target=arguments.target,
        bag=None if arguments.bag == BY_CONVENTION else arguments.bag,
        bags=bags,
        categorical=[*arguments.categorical, *(with_role - quantities)],
        ignore=set(ignored) - with_role,
        keep=kept | with_role,
    )
    assert rows.labels is not None
    _check_classes(rows, rows.labels)

    left_out = dict.fromkeys(ids, "id") | dict.fromkeys(ignored, "ignored")
    left_out |= dict.fromkeys(groups, "group") | ({weight: "weight"} if weight else {})
    for name in source.index:
        if name not in (*left_out, *kept, rows.target, rows.bag) and not name.startswith("__"):
            left_out[name] = "index"
    for name, column in rows.features.items():
        if name in kept or name in left_out:
            continue
        if reason := _reason_to_leave_out(rows, name, column):
            left_out[name] = reason
        elif not bags and _groups_labels(rows, name, column):
            raise source.error(
                f"rows with the same {name!r} always have the same label, as the rows of a bag do. "
                f"Pass --bag {name!r} to classify them as one, --group {name!r} to classify each "
                "row, or else --ignore or --keep for that column."
            )
    # The rows of a bag have ids of their own, which do not name the bag.
    if not bags:
        ids += [name for name, reason in left_out.items() if reason in (_LIKE_ID, "index")]

    roles = Roles(rows)
    for name in groups:
        roles.group_by(name)
    roles.group_by_repeats(ids)
    if not bags and roles.groups is None:
        roles.possible_group = _repeating_id(rows, {*kept, *left_out, *with_role})
    if time:
        roles.order_by(time)
    else:
        roles.order_by_a_date([name for name in rows.features if name not in left_out])
    if weight:
        roles.weigh_by(weight)

    row_names = None if bags else _row_names(rows, ids[: len(arguments.id)])
    rows.features = rows.features.drop(columns=list(left_out), errors="ignore")
    if rows.features.columns.empty:
        raise source.error("every column is an id or is empty. Use --keep to learn from one.")
    _check_finite(rows.features, source, rows.places)
    X, y = rows.to_bags() if bags else (rows.features, rows.labels)
    assert y is not None
    return TrainingData(rows, X, y, ids, left_out, roles, row_names)


def _row_names(rows: Dataset, ids: list[str]) -> np.ndarray | None:
    texts = [
        rows.features[name].astype("string").fillna("") for name in ids if name in rows.features
    ]
    if not texts:
        return None
    return np.asarray(texts[0].str.cat(texts[1:], sep=" ") if texts[1:] else texts[0], object)


def _check_classes(rows: Dataset, labels: np.ndarray) -> None:
    n_classes = len(pd.unique(labels))
    if n_classes == 1:
        raise rows.source.error(
            f"column {rows.target!r} has one class, and at least two are needed."
        )
    if labels.dtype.kind == "f" or n_classes > max(20, len(labels) // 2):
        raise rows.source.error(
            f"column {rows.target!r} holds measurements or ids ({n_classes:,} different values), "
            "not classes. Choose another --target, or name it in --categorical if they are classes."
        )


def _reason_to_leave_out(rows: Dataset, name: str, column: pd.Series) -> str | None:
    """Ids teach nothing, except the order of a file that may be sorted by class."""
    if column.isna().all():
        return "no values"
    if column.dtype == "category":
        return _LIKE_ID if is_identifier(column.array.codes) else None
    values = column.to_numpy()
    if column.dtype != np.float64 or not (np.isfinite(values) & (values == values.round())).all():
        return None
    is_id = (_is_named_like_id(rows, name) or _counts_rows(values)) and column.is_unique
    return _LIKE_ID if is_id else None


def _repeating_id(rows: Dataset, settled: set[str]) -> str | None:
    """The finest column that is named like an id and has a few rows for each of many values."""
    counts = {
        name: column.nunique()
        for name, column in rows.features.items()
        if name not in settled and _is_named_like_id(rows, name)
        if column.dtype == "category" or (column.dtype.kind == "f" and not (column % 1).any())
    }
    finest = max(counts, key=counts.__getitem__, default=None)
    least = max(_MIN_REPEATING_IDS, len(rows.features) / _MOST_ROWS_OF_AN_ID)
    return finest if finest is not None and counts[finest] >= least else None


def _counts_rows(values: np.ndarray) -> bool:
    """Whether distinct whole numbers number the rows, of which some may have been taken out."""
    steps, span = np.diff(values), np.ptp(values) + 1
    if len(values) < _MIN_COUNTED_ROWS:
        return len(values) >= 10 and bool((steps == 1).all())
    is_ordered = (steps > 0).all() or (steps < 0).all()
    return bool(len(values) <= span <= len(values) * (20 if is_ordered else 2))


def _is_named_like_id(rows: Dataset, name: str) -> bool:
    """pandas and R write their row numbers as a first column without a name."""
    source = rows.source
    is_index = source.has_header and name in source.unnamed and name == source.names[0]
    return is_index or bool(_ID_NAME.fullmatch(name))


def _groups_labels(rows: Dataset, name: str, column: pd.Series) -> bool:
    """Whether the column is a bag id, which would leak labels between folds as a feature."""
    usual_bag = rows.source.bag_columns()[0]
    if not (column.dtype == "category" or name == usual_bag or _is_named_like_id(rows, name)):
        return False
    groups, distinct = pd.factorize(column)
    if len(distinct) < _MIN_GROUPS or groups.min() < 0:
        return False
    labels, _ = pd.factorize(rows.labels)
    label_of_group = np.empty(len(distinct), dtype=labels.dtype)
    label_of_group[groups] = labels
    if (label_of_group[groups] != labels).any():
        return False
    repeats = np.bincount(labels) - np.bincount(label_of_group)
    return bool((repeats >= _MIN_REPEATS).sum() >= 2)


def _check_finite(features: pd.DataFrame, source: Source, places: np.ndarray) -> None:
    """Name the line of an infinite number, which a model would refuse without saying where."""
    numbers = features.select_dtypes(np.float64)
    infinite = np.isinf(numbers.to_numpy())
    if infinite.any():
        row, column = np.argwhere(infinite)[0]
        message = f"column {numbers.columns[column]!r} is infinite. Correct or empty the cell."
        raise source.error(message, places[row])
