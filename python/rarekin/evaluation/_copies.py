"""Finding copies and near copies among rows of any kind that a classifier may take."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import is_into_dataframe, is_pandas_dataframe
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from rarekin.model._schema import Floats
from rarekin.model._threads import count_threads
from rarekin.model.bags import Bags, is_bags
from rarekin.training._folds import Indices, join_units
from rarekin.training._twins import find_twins, match_rows
from rarekin.training._workers import Workers

# Equal rows are separate cases, which new rows will equal too, if there are more than so many and
# chance explains them, or if they make up this share of the table.
_MOST_COPIES, _LARGEST_SHARE = 10, 0.1
_LARGEST_VALUE = 1e100


def find_copies(X: Any, labels: Indices) -> Indices | None:
    """Return a unit for each row or bag, shared by its copies, or None if none has a copy."""
    try:
        table, is_code = _as_numbers(X)
    except (TypeError, ValueError):
        # Rows that are arbitrary objects, such as ragged lists, cannot be told to be equal.
        return None
    with Workers(count_threads(None), len(table)) as workers:
        units = _exact_copies(table, workers)
        if not is_code.all():
            finite = np.where(np.abs(table) < _LARGEST_VALUE, table, np.nan)
            twins = find_twins(finite, is_code, labels, workers)
            units = join_units(units, twins)
    # Units are numbered in the order of the rows, so that the folds do not depend on the hashes.
    return None if units is None else pd.factorize(units)[0]


def _exact_copies(table: Floats, workers: Workers) -> Indices | None:
    _, copies, is_chance = match_rows(table, workers)
    counts = np.bincount(copies)
    is_common = (counts > _MOST_COPIES) & (is_chance | (counts > _LARGEST_SHARE * len(table)))
    if (is_common | (counts == 1)).all():
        return None
    return np.where(is_common[copies], len(counts) + np.arange(len(table)), copies)


def _as_numbers(X: Any) -> tuple[Floats, NDArray[np.bool_]]:
    """A table whose rows are equal where those of `X` are, and which of its columns hold codes.

    `Columns` cannot make it, since the models may take data that rarekin's own do not.
    """
    if is_bags(X):
        return _number_items([hash(bag.tobytes()) for bag in Bags(X)])
    if issparse(X):
        rows = csr_array(X).sorted_indices()
        places, values = (np.split(own, rows.indptr[1:-1]) for own in (rows.indices, rows.data))
        pairs = zip(places, values, strict=True)
        return _number_items([hash((at.tobytes(), own.tobytes())) for at, own in pairs])
    if is_into_dataframe(X) and not is_pandas_dataframe(X):
        X = nw.from_native(X, eager_only=True).to_pandas()
    numbers, is_code = zip(*(_read_column(own) for _, own in pd.DataFrame(X).items()), strict=True)
    return np.column_stack(numbers).astype(np.float64, copy=False), np.array(is_code)


def _read_column(column: pd.Series) -> tuple[NDArray[Any], bool]:
    kind = column.dtype.kind
    if kind in "Mm":
        return (column - column.min()).dt.total_seconds().to_numpy(float, na_value=np.nan), False
    # As floats, long ids would lose the digits that tell them apart.
    if kind == "f" or (kind in "iu" and not (column.abs() > 2**53).any()):
        return column.to_numpy(float, na_value=np.nan), False
    return pd.factorize(column)[0], True


def _number_items(items: list[int]) -> tuple[Floats, NDArray[np.bool_]]:
    """Each item's number fills two columns, since in a single one any copy passes for chance."""
    return np.outer(pd.factorize(np.array(items))[0], [1.0, 1.0]), np.ones(2, bool)
