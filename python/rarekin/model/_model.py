"""What every fitted model is: its classes, its columns, and a state that the core evaluates."""

from collections.abc import Callable
from dataclasses import field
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
class Cutoff:
    """The rule of scikit-learn's threshold wrappers: one of two classes from a probability up."""

    positive: int
    threshold: float

    def __post_init__(self) -> None:
        if self.positive not in (0, 1):
            raise ValueError("a threshold is for one of two classes")


@state
class Model:
    """Estimators, `Predictor` and the command line all answer through one of these.

    A family's methods may take more arguments, such as a selector's precomputed outputs.
    """

    classes: Classes
    columns: Columns
    cutoff: Cutoff | None = field(default=None, kw_only=True)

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
        if self.cutoff:
            is_reached = probabilities[:, self.cutoff.positive] >= self.cutoff.threshold
            return (is_reached == bool(self.cutoff.positive)).view(np.uint8)
        return most_probable(probabilities)

    @property
    def threshold(self) -> float:
        if self.cutoff is None:
            raise AttributeError("Only a RarekinClassifier of two classes has a threshold.")
        return self.cutoff.threshold

    def instance_scores(self, X: Any, threads: int) -> list[Floats]:
        raise ValueError("Only a model that was trained on bags scores their instances.")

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

    def _by_instance(self, X: Any, margins: Callable[[Bags], Floats]) -> list[Floats]:
        """Cut the margins of all instances into bags, and drop the axis of a single output."""

        def answer(bags: Bags) -> list[Floats]:
            found = margins(bags)
            return np.split(found[:, 0] if found.shape[1] == 1 else found, bags.offsets[1:-1])

        return self._all_bags(X, answer)[0]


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
