"""A selector's training data, as the neighbourhood sees it and as the members do."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe, is_pyarrow_table
from numpy.typing import NDArray
from sklearn.utils import check_consistent_length

from rarekin.model._classes import BYTES_AS_TEXT, Classes
from rarekin.model._space import Metric, Space
from rarekin.model.columns import Columns, Kind, Layout, Matrix
from rarekin.training._inputs import encode_training_rows
from rarekin.training._labels import encode_labels
from rarekin.training._space import Scale, fit_space

# Rarer categories of a column count as equal, which bounds the width of the search.
MAX_CATEGORIES = 32


@dataclass
class LabelledRows:
    """What `fit` was given."""

    table: Any
    """As the members see it."""
    features: Matrix
    """As the neighbourhood sees it."""
    columns: Columns
    classes: NDArray[Any]
    """As the members know them: scikit-learn refuses bytes, so those are text here."""
    labels: NDArray[np.intp]
    are_bytes: bool
    keeps_float32: bool

    @classmethod
    def read(cls, X: Any, y: Any, lenient: bool = True, keeps_float32: bool = False) -> Self:
        layout = Layout.ALIGNED_INDICATORS
        columns, features = encode_training_rows(X, layout, MAX_CATEGORIES, lenient)
        classes, labels = encode_labels(y)
        check_consistent_length(features, labels)
        if are_bytes := classes.dtype.kind == "S":
            classes = np.char.decode(classes, BYTES_AS_TEXT)
        table = for_members(X, features, columns, keeps_float32)
        return cls(table, features, columns, classes, labels, are_bytes, keeps_float32)

    def as_given(self, classes: NDArray[Any]) -> Classes:
        return Classes.of(np.char.encode(classes, BYTES_AS_TEXT) if self.are_bytes else classes)

    def space(self, metric: Metric, scale: Scale | None) -> Space:
        space = fit_space(self.features, metric, scale)
        # Scaling an indicator would make a mismatch on a rare category count for more.
        space.weight[self.columns.is_indicator] = 1
        return space


def holds_numbers(columns: Columns) -> NDArray[np.bool_]:
    """For each column, whether a member would read the number that its feature holds."""
    return np.array([kind in (Kind.NUMBER, Kind.BOOLEAN) for kind in columns.kinds])


def for_members(X: Any, features: Matrix, columns: Columns, keeps_float32: bool) -> Any:
    """A DataFrame as it is. Numbers as float64, so that their dtype cannot change a result.

    A pool that was fitted elsewhere must give its own answers, so it `keeps_float32`.
    """
    if keeps_float32 and type(X) is np.ndarray and X.dtype == np.float32:
        return X
    if isinstance(X, Mapping) or (isinstance(X, list | tuple) and isinstance(X[0], Mapping)):
        import pandas as pd

        return pd.DataFrame([X] if isinstance(X, Mapping) else list(X), columns=columns.names)
    if is_into_dataframe(X):
        # Few estimators read Arrow.
        return X.to_pandas() if is_pyarrow_table(X) else X
    return features if holds_numbers(columns).all() else np.asarray(X, dtype=object)
