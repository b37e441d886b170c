"""What each column adds to each row's score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.model._schema import Floats
from rarekin.model.columns import Columns


@dataclass(frozen=True, eq=False, repr=False)
class Contributions:
    """Shapley values in the user's own columns, laid out as `shap.Explanation` takes them.

    With two classes, a row's `values` and its `base_values` add up to the log odds of the rarer
    class. With more, both have a last axis of classes, and add up to log probabilities.

    Attributes
    ----------
    values : array of shape (rows, columns)
    base_values : array of shape (rows,)
        What no column explains: the score of an average row, and the neighbours' correction.
    feature_names : list of str
    """

    values: Floats
    base_values: Floats
    feature_names: list[str]
    _predicted: NDArray[Any]
    _encoded: Floats | None
    _columns: Columns

    @cached_property
    def data(self) -> NDArray[np.object_] | None:
        """The rows' values as the model read them. A bag has no single value, so bags give None."""
        if self._encoded is None:
            return None
        data = np.empty(self._encoded.shape, object)
        for at, column in enumerate(self._encoded.T):
            distinct, places = np.unique(column, return_inverse=True)
            decoded = [self._columns.decode(at, value) for value in distinct.tolist()]
            data[:, at] = np.array(decoded, object)[places]
        return data

    def top(self, n: int) -> NDArray[np.intp]:
        """Return the positions of each row's `n` columns that speak most for the rarer class.

        With more than two classes, they are those that speak most for the predicted one.
        """
        return np.argsort(-self._pushes(), axis=1, kind="stable")[:, :n]

    def _pushes(self) -> Floats:
        """By row and column: the contributions to the class that `top` is about."""
        if self.values.ndim == 2:
            return self.values
        return self.values[np.arange(len(self.values)), :, self._predicted]

    def __repr__(self) -> str:
        return f"Contributions({len(self.values):,} rows, {len(self.feature_names):,} columns)"
