"""What every fitted model is: its classes, its columns, and a state that the core evaluates."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rarekin.model._classes import Classes, most_probable
from rarekin.model._schema import Floats, state
from rarekin.model.bags import Bags, encode_bags, is_bags
from rarekin.model.columns import Columns, Matrix
from rarekin.model.columns._containers import refuse_sparse
from rarekin.model.explanations._base import Explanation

T = TypeVar("T")


@state
class Model:
    """Estimators, `Predictor` and the command line all answer through one of these.

    A family's methods may take more arguments, such as a selector's precomputed outputs.
    """

    classes: Classes
    columns: Columns

    @property
    def takes_bags(self) -> bool:
        return False

    def compile(self, threads: int) -> None:
        """Build the native parts now, so that a damaged state shows before the first query."""
        raise NotImplementedError

    def predict_proba(self, X: Any, threads: int) -> Floats:
        raise NotImplementedError

    def explain(self, X: Any, threads: int) -> Explanation[Any]:
        raise NotImplementedError

    def decide(self, probabilities: Floats) -> NDArray[Any]:
        """The position in `classes` of each row's predicted label."""
        return most_probable(probabilities)

    def predict(self, X: Any, threads: int) -> NDArray[Any]:
        return self.classes.labels.take(self.decide(self.predict_proba(X, threads)))

    def _each_chunk(
        self, X: Any, answer: Callable[[slice, Matrix], T], values_per_row: int = 0
    ) -> list[T]:
        """Answer a table piece by piece, so that its encoded form is never held whole."""
        parts = []
        for rows, features in self.columns.chunks(X, values_per_row):
            try:
                parts.append(answer(rows, features))
            except ValueError:
                # The core refuses infinity without knowing the columns' names.
                self.columns.check_finite(features, rows.start)
                raise
        return parts

    def _all_bags(self, X: Any, answer: Callable[[Bags], T]) -> list[T]:
        require_bags(X)
        bags = encode_bags(self.columns, X)
        try:
            return [answer(bags)]
        except ValueError:
            self.columns.check_finite(bags.instances)
            raise


def require_bags(X: Any) -> None:
    refuse_sparse(X)
    # A list of nothing but empty bags looks like a table, and gets the error for empty bags.
    if not (is_bags(X) or (isinstance(X, list | tuple) and not any(map(np.size, X)))):
        raise TypeError(
            "This model takes bags: `Bags`, or a list of 2-D arrays or tables. Group a table's "
            "rows with `Bags.from_table`, and put a single bag in a list."
        )
    if not len(X):
        raise ValueError("There are no bags: pass at least one.")


def joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
