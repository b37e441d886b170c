"""Competence rules that run in Python: a user's function, and a user's meta-classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin import _core
from rarekin.model.selection._queries import Queries
from rarekin.training.selection._meta_learning import by_pair


@dataclass(frozen=True)
class Region:
    """The regions of a batch of rows, nearest neighbour first. Classes are positions in `classes_`.

    Attributes
    ----------
    hits : bool array of shape (rows, neighbours, members)
        Whether each member labels each neighbour correctly.
    distances : array of shape (rows, neighbours)
    labels : array of shape (rows, neighbours)
        The neighbours' classes.
    votes : array of shape (rows, members)
        The class that each member gives the row itself.
    """

    hits: NDArray[np.bool_]
    distances: NDArray[np.float64]
    labels: NDArray[np.int64]
    votes: NDArray[np.uint16]


@dataclass(frozen=True)
class CompetenceFunction:
    description = "its competence rule"
    function: Callable[[Region], Any]
    hits: NDArray[np.bool_]
    labels: NDArray[np.int64]
    values_per_row: int

    def supply(
        self, queries: Queries, X: Any, rows: slice, selector: _core.Selector, threads: int
    ) -> None:
        found = selector.explain(queries, threads)
        near, distances, votes = (
            found[name].reshape(len(queries["rows"]), -1)
            for name in ("neighbors", "distances", "votes")
        )
        region = Region(self.hits[near], distances.copy(), self.labels[near], votes)
        competence = np.array(self.function(region), dtype=np.float64, order="C")
        if competence.shape != votes.shape:
            raise ValueError(f"competence returned shape {competence.shape}, not {votes.shape}.")
        queries["regions"], queries["competence"] = (near, distances), competence


@dataclass(frozen=True)
class MetaClassifier:
    description = "its meta_classifier"
    classifier: Any
    values_per_row: int

    def supply(
        self, queries: Queries, X: Any, rows: slice, selector: _core.Selector, threads: int
    ) -> None:
        levels = selector.meta_features(queries, threads)
        chances = self.classifier.predict_proba(by_pair(levels) / 10)[:, 1]
        queries["competence"] = np.array(chances, dtype=np.float64).reshape(len(levels), -1)
