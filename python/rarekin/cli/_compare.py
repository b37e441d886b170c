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
    datasets, later = {}, _GivenSplits()
    for name, data in files.items():
        for note in _notes(data, by_time=bool(arguments.time)):
            show(f"{name}: {note}")
        datasets[name] = data.X, data.y, data.roles.groups, data.roles.weights
        if arguments.time:
            try:
                later.splits[id(data.X)] = split_by_time(
                    data, find_units(data), arguments.folds, arguments.seed
                ).splits
            except ValueError as error:
                raise data.rows.source.error(str(error)) from None
    result = rarekin.compare(
        models,
        datasets,
        cv=later if arguments.time else None,
        join_copies=not arguments.time,
        pool_predictions=bool(arguments.time),
        n_splits=arguments.folds,
        n_repeats=arguments.repeats,
        random_state=arguments.seed,
    )
    show(result.table(arguments.metric))
    if arguments.output:
        scores = pa.Table.from_pandas(result.to_frame(), preserve_index=False)
        write_tables(iter([scores]), arguments.output)


def _notes(data: TrainingData, *, by_time: bool) -> list[str]:
    notes = [f"left out {column} ({reason})" for column, reason in data.left_out.items()]
    if names := data.roles.group_names:
        notes.append(f"groups by {' and '.join(names)} are held out whole")
    if name := data.roles.possible_group:
        notes.append(f"{name} repeats like an id. To test on new ones, pass --group {name!r}")
    if by_time:
        notes.append(f"the last quarter by {data.roles.time_name} is held out")
    elif date := data.roles.time_name:
        column = repr(date) if date in data.rows.features else "with a column of dates"
        notes.append(f"the folds mix all dates. To test on the later rows, pass --time {column}")
    return notes + data.notes
