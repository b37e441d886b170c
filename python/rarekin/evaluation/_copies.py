"""Finding copies among rows of any kind that a classifier may take."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import is_into_dataframe, is_pandas_dataframe
from scipy.sparse import csr_array, issparse

from rarekin.model._schema import Floats
from rarekin.model.bags import Bags, is_bags
from rarekin.training._folds import Indices
from rarekin.training._twins import match_rows
from rarekin.training._workers import Workers

# Equal rows are separate cases, which new rows will equal too, if there are more than so many and
# chance explains them, or if they make up this share of the table.
_MOST_COPIES, _LARGEST_SHARE = 10, 0.1


def find_copies(X: Any) -> Indices | None:
    """Return a unit for each row or bag, shared by its copies, or None if none has a copy."""
    try:
        table = _as_numbers(X)
    except (TypeError, ValueError):
        # Rows that are arbitrary objects, such as ragged lists, cannot be told to be equal.
        return None
    _, copies, is_chance = match_rows(table, Workers(1, len(table)))
    counts = np.bincount(copies)
    is_common = (counts > _MOST_COPIES) & (is_chance | (counts > _LARGEST_SHARE * len(table)))
    if (is_common | (counts == 1)).all():
        return None
    # Units are numbered in the order of the rows, so that the folds do not depend on the hashes.
    return pd.factorize(np.where(is_common[copies], len(counts) + np.arange(len(table)), copies))[0]


def _as_numbers(X: Any) -> Floats:
    """A table whose rows are equal where those of `X` are.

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
    columns = (column for _, column in pd.DataFrame(X).items())
    numbers = [own if own.dtype == np.float64 else pd.factorize(own)[0] for own in columns]
    return np.column_stack(numbers).astype(np.float64, copy=False)


def _number_items(items: list[int]) -> Floats:
    """Each item's number fills two columns, since in a single one any copy passes for chance."""
    return np.outer(pd.factorize(np.array(items))[0], [1.0, 1.0])
