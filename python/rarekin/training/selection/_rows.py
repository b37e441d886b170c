"""A user's table as the neighbourhood sees it, and as the members do."""

from typing import Any

import numpy as np

from rarekin._table import Categories, Matrix

# Rarer categories of a column count as equal, which bounds the width of the search.
MAX_CATEGORIES = 32


def with_indicators(matrix: Matrix, categories: Categories) -> Matrix:
    """Blank each categorical column, and append a 0/1 column for each of its categories.

    Numeric columns keep their places, so native members can read the same matrix.
    """
    if not categories:
        return matrix
    coded = [(column, len(known)) for column, known in enumerate(categories) if known is not None]
    wide = np.hstack([matrix, *(matrix[:, [column]] == np.arange(size) for column, size in coded)])
    wide[:, [column for column, _ in coded]] = 0
    return wide


def for_members(X: Any, matrix: Matrix) -> Any:
    """A DataFrame as it is. An array as float64, so that its dtype cannot change a result."""
    return matrix if isinstance(X, np.ndarray) else X
