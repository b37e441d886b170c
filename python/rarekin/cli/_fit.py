"""`rarekin fit`: train a model, say what was understood, and estimate its quality."""

import argparse
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.utils.validation import has_fit_parameter

import rarekin
from rarekin.cli import show
from rarekin.cli._arguments import DEFAULT_MODEL, operating_point
from rarekin.cli._estimate import show_estimates
from rarekin.cli._leaks import find_leaks
from rarekin.cli._models import make_model, warn_of_unused_weights
from rarekin.cli._output import check_destination
from rarekin.cli._roles import Roles
from rarekin.cli._training_data import TrainingData, read_training_data
from rarekin.io._dataset import Dataset
from rarekin.io._source import joined
from rarekin.model.columns import Column, Kind, Zone
from rarekin.model.file._contents import TrainingFile

_MANY_ROWS = 100_000
_NAMES_SHOWN = 20
# By the kind of a column's dtype.
_TITLES = {"f": "Numbers", "O": "Categories", "b": "Booleans", "M": "Dates", "m": "Durations"}


def run(arguments: argparse.Namespace) -> None:
    check_destination(arguments.output, [arguments.data])
    if arguments.folds == 1:
        raise ValueError("--folds must be at least 2, or 0 to skip the quality estimate.")
    data = read_training_data(arguments.data, arguments)
    rows, bags = data.rows, data.rows.bag is not None
    model = make_model(arguments.model, arguments.seed, bags=bags)
    _set_decisions(model, arguments)
    warn_of_unused_weights(model, data.roles.weight_name)
    show(_summary(data))
    for column, accuracy in find_leaks(data):
        show(
            f"Likely leak: {column} alone gives a balanced accuracy of {accuracy:.3f}. "
            "If it is not known before the label is, leave it out with --ignore."
        )
    given = {"sample_weight": data.roles.weights, "groups": data.roles.groups}
    model.fit(data.X, data.y, **{k: v for k, v in given.items() if has_fit_parameter(model, k)})
    if data.row_names is not None and hasattr(model, "name_rows"):
        model.name_rows(data.row_names)
    if hasattr(model, "threshold_"):
        show(
            f"Threshold: the rarer class is predicted above a probability of {model.threshold_:.4g}"
        )
    folds = arguments.folds
    if folds is None:
        folds = 5 if len(rows.features) <= _MANY_ROWS else 2
    if folds:
        show_estimates(model, data, folds, arguments.seed)
    _remember_file(model, rows, data.ids)
    rarekin.save(model, arguments.output)
    show(f"Saved {type(model).__name__} to {arguments.output}")


def _set_decisions(model: Any, arguments: argparse.Namespace) -> None:
    given = {
        "operating_point": operating_point(arguments),
        "probabilities": arguments.probabilities,
    }
    for name, value in given.items():
        if value is None:
            continue
        if name not in model.get_params():
            option = next(iter(value)) if isinstance(value, dict) else name
            raise ValueError(f"--{option.replace('_', '-')} needs --model {DEFAULT_MODEL}.")
        model.set_params(**{name: value})


def _remember_file(model: Any, rows: Dataset, ids: list[str]) -> None:
    """The model saw values only. It also needs to know how its file spelt them."""
    columns, described = model._model.columns, []
    for position, name in enumerate(columns.names):
        column = columns.column(position)
        if spelt := rows.spellings.get(name):
            column = replace(column, decimal=spelt.decimal, day_first=spelt.day_first)
            column = column if spelt.zone == Zone.NAIVE else replace(column, zone=spelt.zone)
        if column != Column(position, Kind.NUMBER):
            described.append(column)
    model._model = replace(model._model, columns=replace(columns, described=described))
    n_columns = len(rows.source.names) - len(rows.source.spare)
    model._training_file = TrainingFile(rows.bag, ids, n_columns, rows.target)


def _summary(data: TrainingData) -> str:
    features = data.rows.features
    size = f"{len(features):,} rows"
    if data.rows.bag is not None:
        size += f" in {len(data.y):,} bags, by {data.rows.bag}"
    sections: dict[str, list[str]] = {title: [] for title in _TITLES.values()}
    for name, dtype in features.dtypes.items():
        count = f" ({len(dtype.categories):,})" if dtype == "category" else ""
        sections[_TITLES[dtype.kind]].append(name + count)
    gaps, counts = features.isna().sum(), pd.Series(data.y).value_counts()
    sections |= {
        "Missing values": [f"{name} ({count:,})" for name, count in gaps.items() if count],
        "Left out": [f"{name} ({reason})" for name, reason in data.left_out.items()],
        "Groups": _groups(data.roles),
        f"Classes of {data.rows.target}": [
            f"{label} ({count:,}, {100 * count / len(data.y):.3g}%)"
            for label, count in counts.items()
        ],
    }
    lines = [
        f"{title}: {joined(items, _NAMES_SHOWN)}" for title, items in sections.items() if items
    ]
    return "\n  ".join([f"Read {size}", *lines, *data.notes])


def _groups(roles: Roles) -> list[str]:
    if roles.groups is None:
        return []
    return [f"{len(pd.unique(roles.groups)):,}, by {' and '.join(roles.group_names)}"]
