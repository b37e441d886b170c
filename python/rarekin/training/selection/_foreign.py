"""The parts of a pool that run in Python: a Pipeline's first steps, and unknown members."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from rarekin import _core
from rarekin.model.columns import Columns
from rarekin.model.selection._queries import (
    ForeignOutputs,
    Queries,
    chunk_of,
    foreign_outputs,
    positions,
)
from rarekin.training.selection._data import for_members
from rarekin.training.selection._members import Member


@dataclass
class ForeignParts:
    steps: list[Any]
    members: list[Member]
    classes: NDArray[Any]
    feeds_native: bool
    """Whether native members read the steps' output."""

    def outputs(self, X: Any, probabilities: bool) -> ForeignOutputs:
        """Call each step and each member once."""
        X = transform(self.steps, X)
        found: ForeignOutputs = {}
        if self.feeds_native:
            found["member_rows"] = np.array(X, dtype=np.float64, order="C")
        if not self.members:
            return found
        array = X
        if any(member.wants_array for member in self.members):
            array = X.tocsr() if issparse(X) else np.asarray(X)
        votes = np.empty((X.shape[0], len(self.members)), dtype=np.uint16)
        given = np.zeros((*votes.shape, len(self.classes) * probabilities))
        for slot, member in enumerate(self.members):
            own = array if member.wants_array else X
            if member.columns is not None:
                own = _safe_indexing(own, member.columns, axis=1)
            labels, columns = np.ravel(member.estimator.predict(own)), slice(None)
            if member.labels is None:
                votes[:, slot] = positions(labels, self.classes)
            else:
                columns = positions(member.labels, self.classes)
                votes[:, slot] = columns[positions(labels, np.asarray(member.estimator.classes_))]
            if probabilities:
                given[:, slot, columns] = member.estimator.predict_proba(own)
        return found | foreign_outputs(votes, given)


@dataclass(frozen=True)
class ForeignStage:
    """Runs those parts on a fitted selector's queries."""

    parts: ForeignParts
    columns: Columns
    probabilities: bool
    keeps_float32: bool

    @property
    def description(self) -> str:
        first = self.parts.steps[0] if self.parts.steps else self.parts.members[0].estimator
        return f"its pool's {type(first).__name__}"

    @property
    def values_per_row(self) -> int:
        # A member gives a 16-bit vote, a quarter of a float, and perhaps a float for each class.
        n_members = len(self.parts.members)
        return n_members // 4 + n_members * len(self.parts.classes) * self.probabilities

    def supply(
        self, queries: Queries, X: Any, rows: slice, selector: _core.Selector, threads: int
    ) -> None:
        table = for_members(chunk_of(X, rows), queries["rows"], self.columns, self.keeps_float32)
        queries.update(self.parts.outputs(table, self.probabilities))


def transform(steps: list[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X)
    return X
