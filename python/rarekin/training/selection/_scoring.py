"""Scoring each member of a pool on groups of the selection set's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from rarekin.training.selection._prepared import PreparedPool


class _Replay(ClassifierMixin, BaseEstimator):
    """Gives a scorer one member's stored outputs, for the row numbers passed as `X`."""

    def __init__(
        self, classes: NDArray[Any], votes: NDArray[Any], probabilities: NDArray[Any]
    ) -> None:
        self.classes, self.votes, self.probabilities = classes, votes, probabilities
        self.classes_ = classes

    def predict(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        return self.classes_[self.votes[rows]]

    def predict_proba(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        if not self.probabilities.size:
            raise ValueError("This scoring needs members with predict_proba.")
        return self.probabilities[rows]


def score_members(
    prepared: PreparedPool, groups: list[NDArray[np.intp]], scoring: Any, threads: int
) -> NDArray[np.float64]:
    """Return a row of the members' scores for each group. A `scoring` of None is accuracy."""
    if scoring is None:
        hits = prepared.hits(threads)
        return np.array([hits[rows].sum(axis=0, dtype=np.int32) / len(rows) for rows in groups])
    votes, probabilities = prepared.outputs(threads, not prepared.lacks_probabilities)
    members = [
        _Replay(prepared.classes, *outputs)
        for outputs in zip(votes.T, probabilities.transpose(2, 0, 1), strict=True)
    ]
    scorer, truth = get_scorer(scoring), prepared.classes[prepared.selection_labels()]
    scores = [[scorer(member, rows, truth[rows]) for member in members] for rows in groups]
    # A score can be undefined, as ROC AUC is on one class; such members rank last.
    return np.nan_to_num(np.array(scores, dtype=float), nan=-1e100, posinf=1e100, neginf=-1e100)
