"""A fitted pool, ready for any selector: compiled, and paired with its selection set."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from narwhals.stable.v2.dependencies import is_into_dataframe
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length

from rarekin._table import Categories, Matrix, fit_table, take_rows
from rarekin.estimators._base import State
from rarekin.model.selection._precomputed import member_names, precomputed_outputs, read_predictions
from rarekin.training._labels import encode_labels
from rarekin.training.selection._compile import Placed, compile_pool, is_native
from rarekin.training.selection._foreign import Batch, ForeignParts, positions, transform
from rarekin.training.selection._members import Member, list_members, split_pipeline
from rarekin.training.selection._rows import MAX_CATEGORIES, with_indicators


@dataclass
class LabelledRows:
    """What `fit` was given."""

    table: Any
    """As the members see it."""
    matrix: Matrix
    """As the neighbourhood sees it."""
    categories: Categories
    classes: NDArray[Any]
    labels: NDArray[np.intp]

    @classmethod
    def read(cls, X: Any, y: Any, numeric_text: bool = True) -> "LabelledRows":
        matrix, categories = fit_table(
            BaseEstimator(), X, max_categories=MAX_CATEGORIES, numeric_text=numeric_text
        )
        classes, labels = encode_labels(y)
        check_consistent_length(matrix, labels)
        table = X if is_into_dataframe(X) else matrix
        return cls(table, with_indicators(matrix, categories), categories, classes, labels)


@dataclass
class PreparedPool:
    """Selectors that use the same pool can share one of these."""

    pool: Any
    data: LabelledRows
    selection_rows: NDArray[np.intp]
    classes: NDArray[Any]
    """The classes of the data and of the pool together."""
    compiled: State
    foreign: ForeignParts | None
    lacks_probabilities: str | None
    """The kind of a member that has no probabilities, if there is one."""
    member_names: list[str] | None = None
    _outputs: dict[bool, Batch] = field(default_factory=dict)

    @classmethod
    def of_pool(
        cls,
        pool: Any,
        data: LabelledRows,
        selection_rows: NDArray[np.intp],
        only: Sequence[int] | None = None,
    ) -> "PreparedPool":
        """Compile a fitted pool or, with `only`, the members at those positions."""
        steps, ensemble = split_pipeline(pool)
        table, width = data.table, data.matrix.shape[1]
        numeric = np.ones(table.shape[1], dtype=bool)
        if steps:
            table = transform(steps, take_rows(table, selection_rows[:1]))
            width = table.shape[1]
            numeric = np.full(width, not issparse(table) and np.asarray(table).dtype.kind in "fiub")
        elif data.categories and table is not data.matrix:
            numeric = np.array([known is None for known in data.categories])
        names = list(table.columns) if is_into_dataframe(table) else None
        members = list_members(ensemble, names, table.shape[1])
        classes = _all_classes(data.classes, members)
        if only is not None:
            members = [members[position] for position in only]

        native, others, every_column = [], [], np.arange(table.shape[1])
        for position, member in enumerate(members):
            columns = every_column if member.columns is None else member.columns
            if member.labels is not None and is_native(member.estimator) and numeric[columns].all():
                native.append(
                    Placed(member.estimator, position, columns, positions(member.labels, classes))
                )
            else:
                others.append(member)
        foreign = ForeignParts(steps, others, classes, bool(steps and native))
        lacking = (own.estimator for own in members if not hasattr(own.estimator, "predict_proba"))
        return cls(
            pool,
            data,
            selection_rows,
            classes,
            compile_pool(native, len(members), len(classes), width),
            foreign if steps or others else None,
            next((type(estimator).__name__ for estimator in lacking), None),
        )

    @classmethod
    def of_predictions(cls, predictions: Any, data: LabelledRows) -> "PreparedPool":
        given = read_predictions(predictions, len(data.labels))
        outputs = precomputed_outputs(given, data.classes)
        return cls(
            "precomputed",
            data,
            np.arange(len(given)),
            data.classes,
            compile_pool([], given.shape[1], len(data.classes), data.matrix.shape[1]),
            None,
            "a column of labels" if given.ndim == 2 else None,
            member_names(predictions),
            {False: outputs, True: outputs},
        )

    def labels(self) -> NDArray[np.int64]:
        """The position in `classes` of every row's label, in or out of the selection set."""
        return positions(self.data.classes, self.classes).astype(np.int64)[self.data.labels]

    def selection_batch(self, probabilities: bool) -> Batch:
        rows, everything = self.selection_rows, len(self.selection_rows) == len(self.data.labels)
        if self.foreign and probabilities not in self._outputs:
            table = self.data.table if everything else take_rows(self.data.table, rows)
            self._outputs[probabilities] = self.foreign.outputs(table, probabilities)
        matrix = self.data.matrix if everything else self.data.matrix[rows]
        return {"rows": matrix, **self._outputs.get(probabilities, {})}


def _all_classes(classes: NDArray[Any], members: list[Member]) -> NDArray[Any]:
    in_data = set(classes.tolist())
    in_pool = {label for own in members if own.labels is not None for label in own.labels.tolist()}
    if in_pool <= in_data:
        return classes
    if len(in_pool & in_data) < 2:
        raise ValueError(
            f"The pool was fitted on the labels {sorted(in_pool, key=str)}, but y holds "
            f"{sorted(in_data)}. Use the same labels for both."
        )
    return np.array(sorted(in_data | in_pool), dtype=object if classes.dtype == object else None)
