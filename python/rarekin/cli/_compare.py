"""`rarekin compare`: cross-validate several models on several files."""

import argparse
from typing import Any

import pyarrow as pa

import rarekin
from rarekin.cli import show
from rarekin.cli._arguments import DEFAULT_MODEL
from rarekin.cli._hold_outs import find_units, split_by_time
from rarekin.cli._models import make_model, warn_of_unused_weights
from rarekin.cli._output import check_destination, check_format, write_tables
from rarekin.cli._training_data import TrainingData, read_training_data
from rarekin.evaluation._result import Comparison
from rarekin.training._folds import Indices

_ROW_MODELS = [DEFAULT_MODEL, "KNORABI", "IFROWANN"]
_BAG_MODELS = [DEFAULT_MODEL, "BFRMIC", "IFRMIC"]


class _GivenSplits:
    """One splitter for several data sets, which it tells apart by their identity."""

    def __init__(self) -> None:
        self.splits: dict[int, list[tuple[Indices, Indices]]] = {}

    def split(self, X: Any, *_: Any, **__: Any) -> list[tuple[Indices, Indices]]:
        return self.splits[id(X)]


def run(arguments: argparse.Namespace) -> None:
    check_format(arguments.output)
    check_destination(arguments.output, arguments.data)
    paths = list(dict.fromkeys(arguments.data))
    stems_differ = len({path.stem for path in paths}) == len(paths)
    files = {p.stem if stems_differ else str(p): read_training_data(p, arguments) for p in paths}
    kinds = {data.rows.bag is not None for data in files.values()}
    if len(kinds) > 1:
        raise ValueError("some files hold bags and others rows. Pass --bag, or compare them apart.")
    bags = kinds.pop()

    models: dict[str, Any] = {}
    for name in arguments.model or (_BAG_MODELS if bags else _ROW_MODELS):
        model = make_model(name, arguments.seed, bags=bags)
        models[type(model).__name__] = model
        warn_of_unused_weights(model, arguments.weight)
    for name, data in files.items():
        for note in _notes(data, by_time=bool(arguments.time)):
            show(f"{name}: {note}")
    if arguments.time:
        result = _on_later_rows(models, files, arguments)
    else:
        result = rarekin.compare(
            models,
            _datasets(files),
            n_splits=arguments.folds,
            n_repeats=arguments.repeats,
            random_state=arguments.seed,
        )
    show(result.table(arguments.metric))
    if arguments.output:
        scores = pa.Table.from_pandas(result.to_frame(), preserve_index=False)
        write_tables(iter([scores]), arguments.output)
    dated = {name: data for name, data in files.items() if data.roles.time_name}
    if dated and not arguments.time:
        dates = " and ".join(dict.fromkeys(str(data.roles.time_name) for data in dated.values()))
        try:
            table = _on_later_rows(models, dated, arguments).table(arguments.metric)
            show(f"\nThose folds mix past and future. On the last quarter by {dates}:\n{table}")
        except ValueError as error:
            show(f"\nNo comparison on the later rows: {error}")


def _on_later_rows(
    models: dict[str, Any], files: dict[str, TrainingData], arguments: argparse.Namespace
) -> Comparison:
    later = _GivenSplits()
    for data in files.values():
        try:
            found = split_by_time(data, find_units(data), arguments.folds, arguments.seed)
        except ValueError as error:
            raise data.rows.source.error(str(error)) from None
        later.splits[id(data.X)] = found.splits
    return rarekin.compare(
        models, _datasets(files), cv=later, join_copies=False, pool_predictions=True
    )


def _datasets(files: dict[str, TrainingData]) -> dict[str, tuple[Any, ...]]:
    return {
        name: (own.X, own.y, own.roles.groups, own.roles.weights) for name, own in files.items()
    }


def _notes(data: TrainingData, *, by_time: bool) -> list[str]:
    notes = [f"left out {column} ({reason})" for column, reason in data.left_out.items()]
    if names := data.roles.group_names:
        notes.append(f"groups by {' and '.join(names)} are held out whole")
    if name := data.roles.possible_group:
        notes.append(f"{name} repeats like an id. To test on new ones, pass --group {name!r}")
    if by_time:
        notes.append(f"the last quarter by {data.roles.time_name} is held out")
    return notes + data.notes
