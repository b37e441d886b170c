"""The parts of a pool that run in Python: a Pipeline's first steps, and unknown members."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import _safe_indexing

from rarekin.training.selection._members import Member

Batch: TypeAlias = dict[str, NDArray[Any]]
"""Some rows as the core takes them: `rows`, and whatever Python supplies for them."""


@dataclass
class ForeignParts:
    steps: list[Any]
    members: list[Member]
    classes: NDArray[Any]
    feeds_native: bool
    """Whether native members read the steps' output."""

    def outputs(self, X: Any, probabilities: bool) -> Batch:
        """Call each step and each member once."""
        X = transform(self.steps, X)
        batch = {}
        if self.feeds_native:
            batch["member_rows"] = np.array(X, dtype=np.float64, order="C")
        if not self.members:
            return batch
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
        return batch | foreign_outputs(votes, given)


def transform(steps: list[Any], X: Any) -> Any:
    for step in steps:
        X = step.transform(X)
    return X


def positions(labels: NDArray[Any], classes: NDArray[Any]) -> Any:
    """The position of each label among `classes`."""
    order = np.argsort(classes)
    try:
        found = order.take(np.searchsorted(classes, labels, sorter=order), mode="clip")
        unknown = labels[classes[found] != labels]
    except TypeError:
        unknown = labels.ravel()
    if len(unknown):
        raise ValueError(
            f"A member predicted {unknown.tolist()[0]!r}, which is not one of the "
            f"classes {classes.tolist()}."
        )
    return found


def foreign_outputs(votes: NDArray[Any], probabilities: NDArray[Any]) -> Batch:
    batch: Batch = {"foreign_votes": np.ascontiguousarray(votes, dtype=np.uint16)}
    if probabilities.size:
        # Probabilities computed in float32 can pass 1 by rounding.
        flat = probabilities.clip(0, 1).reshape(len(votes), -1)
        batch["foreign_probabilities"] = np.ascontiguousarray(flat, dtype=np.float64)
    return batch
