"""`rarekin explain`: print the evidence behind chosen predictions."""

import argparse

import pyarrow as pa

from rarekin.cli import show
from rarekin.cli._queries import QueryFile, load_predictor
from rarekin.cli._start_up import keep_pandas_out


def run(arguments: argparse.Namespace) -> None:
    keep_pandas_out()
    model = load_predictor(arguments)
    file = QueryFile(model, arguments)
    unit = "row" if file.bag is None else "bag"
    names = set(arguments.name or ())
    numbers = set(arguments.row or ([] if names else [1]))
    count = 0
    for queries in file:
        ids = {name: column.cast(pa.string()).to_pylist() for name, column in queries.ids.items()}
        if names and not ids:
            raise ValueError("--name needs a column of ids. Name it with --id.")
        for row in range(len(queries.X)) if names else _among(numbers, count, len(queries.X)):
            own_ids = {column: values[row] for column, values in ids.items()}
            number = count + row + 1
            if number in numbers or names.intersection(own_ids.values()):
                numbers.discard(number)
                names.difference_update(own_ids.values())
                title = [f"{unit.title()} {number}", *(f"{k} {v}" for k, v in own_ids.items())]
                with file.naming_lines(queries.batch, row):
                    show(f"{', '.join(title)}\n{model.explain(queries.X[row : row + 1])}\n")
            if not (numbers or names):
                return
        count += len(queries.X)
    if numbers:
        raise file.source.error(f"there is no {unit} {min(numbers)}: the last is {count:,}.")
    raise file.source.error(f"no {unit} has the id {min(names)!r}.")


def _among(numbers: set[int], n_before: int, n_rows: int) -> list[int]:
    """The positions in a batch of the rows with these numbers, which count from 1."""
    return sorted(n - n_before - 1 for n in numbers if n_before < n <= n_before + n_rows)
