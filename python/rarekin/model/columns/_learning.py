"""Learning what each column of a training table holds."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model.columns._cells import Cells
from rarekin.model.columns._column import Column, Kind, Name, Zone
from rarekin.model.columns._features import DATE_PARTS, Part
from rarekin.model.columns._matching import check_distinct, find_column
from rarekin.model.columns._problems import CellError, CellTypeError, cell_error, listing
from rarekin.model.columns._tables import Table

# This bounds what a column of identifiers adds to a model file.
MAX_RARE_CATEGORIES = 10_000
_GAP_SAMPLE_ROWS = 1000
_CODE_NAME = re.compile(r"(?i:(?<![a-z])(id|zip)|code)$|[a-z]I[dD]$")


@dataclass(frozen=True)
class Options:
    """The arguments of `Columns.fit`."""

    max_categories: int
    lenient: bool = False
    categorical: Collection[Name] = ()
    decimal: str | None = None
    day_first: bool | None = None
    untyped: bool = False


@dataclass
class Learnt:
    gap_shares: NDArray[np.float64]
    described: list[Column] = field(default_factory=list)
    date_parts: dict[int, list[Part]] = field(default_factory=dict)
    guesses: dict[str, list[Name]] = field(default_factory=dict)
    """What the user should be warned of, and in which columns."""
    doubts: list[CellError] = field(default_factory=list)
    """The errors that a lenient fit passed over, by taking their columns as categories."""


def learn_columns(table: Table, options: Options) -> Learnt:
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {options.decimal!r}.")
    if table.names is not None:
        check_distinct(table.names)
    n_rows, n_columns = table.shape
    given = options.categorical
    keys = [given] if isinstance(given, str | int) else given
    categorical = {find_column(key, table, "categorical") for key in keys}
    if not categorical and not options.decimal and table.holds_plain_numbers():
        sample = table.take(slice(None, None, 1 + n_rows // _GAP_SAMPLE_ROWS))
        numbers: Any = sample.numbers(range(n_columns))
        return Learnt(np.isnan(numbers).mean(axis=0))
    if not options.untyped:
        categorical |= table.declared_categorical()
    learnt = Learnt(np.zeros(n_columns))
    for position in range(n_columns):
        name = position if table.names is None else table.names[position]
        found = _survey(table.cells([position])[0], name, position in categorical, options, learnt)
        column = _describe(position, found, options)
        if column.kind == Kind.CATEGORY and not options.max_categories:
            raise TypeError(
                f"Column {name!r} holds categories, which this model cannot use. "
                "Convert it to numbers, or drop it."
            )
        if column != Column(position, Kind.NUMBER):
            learnt.described.append(column)
        if column.kind == Kind.DATE:
            learnt.date_parts[position] = list(compress(DATE_PARTS, found["varying"]))
        if found["guess"]:
            learnt.guesses.setdefault(found["guess"], []).append(name)
        learnt.gap_shares[position] = 1 - found["n_present"] / n_rows
    return learnt


def warn_of_guesses(guesses: dict[str, list[Name]]) -> None:
    for guess, names in guesses.items():
        warnings.warn(f"In column{'s' * (len(names) > 1)} {listing(names)}, {guess}", stacklevel=3)


def _survey(
    cells: Cells, name: Name, categorical: bool, options: Options, learnt: Learnt
) -> dict[str, Any]:
    most = options.max_categories + MAX_RARE_CATEGORIES
    is_code = _CODE_NAME.search(str(name)) is not None
    try:
        return _core.learn_column(
            cells, categorical, options.untyped, is_code, options.decimal, options.day_first, most
        )
    except _core.CellProblem as problem:
        error = cell_error(problem, name)
    # The core quotes text, and nothing else.
    is_text = error.problem.partition("holds ")[2].startswith("'")
    if isinstance(error, CellTypeError) or not is_text:
        raise error
    way_out = " If the column holds categories, give it a categorical dtype."
    if options.untyped:
        way_out = " If the column holds categories, name it in the `categorical` option."
    error = CellError(error.problem + way_out, error.row, name)
    if not options.lenient:
        raise error
    learnt.doubts.append(error)
    return _survey(cells, name, True, options, learnt)


def _describe(position: int, found: dict[str, Any], options: Options) -> Column:
    fields = found["fields"]
    fields |= {"kind": Kind(fields["kind"]), "zone": Zone(fields["zone"])}
    column = Column(position, **fields, lenient=options.lenient and found["parsed"])
    counts, categories, kept = found["counts"], found["categories"], options.max_categories
    if not len(counts):
        return column
    # By Good and Turing, new categories are about as common as those that were seen once.
    n_unseen = counts[len(categories) :].sum() + (counts[: len(categories)] == 1).sum()
    return replace(
        column,
        categories=categories[:kept],
        shares=(counts[:kept] / counts.sum()).tolist(),
        rare_categories=categories[kept:],
        unseen_share=float(n_unseen / counts.sum()),
    )
