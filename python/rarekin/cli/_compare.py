"""`rarekin compare`: cross-validate several models on several files."""

import argparse
from typing import Any

import pyarrow as pa

import rarekin
from rarekin.cli import show
from rarekin.cli._arguments import DEFAULT_MODEL
from rarekin.cli._models import make_model
from rarekin.cli._output import check_destination, check_format, write_tables
from rarekin.cli._training_data import read_training_data

_ROW_MODELS = [DEFAULT_MODEL, "KNORABI", "IFROWANN"]
_BAG_MODELS = [DEFAULT_MODEL, "BFRMIC", "IFRMIC"]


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
    for name, data in files.items():
        for column, reason in data.left_out.items():
            show(f"{name}: left out {column} ({reason})")
        for note in data.notes:
            show(f"{name}: {note}")
    result = rarekin.compare(
        models,
        {name: (data.X, data.y) for name, data in files.items()},
        n_splits=arguments.folds,
        n_repeats=arguments.repeats,
        random_state=arguments.seed,
    )
    show(result.table(arguments.metric))
    if arguments.output:
        scores = pa.Table.from_pandas(result.to_frame(), preserve_index=False)
        write_tables(iter([scores]), arguments.output)
