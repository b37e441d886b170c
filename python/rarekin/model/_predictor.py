"""Serving a saved model."""

import json
import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarekin.model._threads import count_threads
from rarekin.model.committee._model import CommitteeModel
from rarekin.model.committee._operating_point import OperatingPoint
from rarekin.model.explanations._base import Explanation
from rarekin.model.explanations._contributions import Contributions
from rarekin.model.file._contents import ModelFile, read_model_file


class Predictor:
    """Answers from a model file, in a process that needs only NumPy.

    Make one with `Predictor.load`. Its answers equal those of the estimator that was saved, and
    any number of threads can share it.

    `X` is a record (a dictionary, as parsed from JSON), a list of records, an array, a pandas or
    polars DataFrame or an Arrow table. Names match in any order, and extra ones are ignored. A
    missing name is an error, and None is a gap. For a model of bags, `X` is `Bags`, or a list that
    holds one such table for each bag.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, which name the columns of `predict_proba`.
    feature_names_in_ : list or None
        The columns that the model needs, if it was trained with names.
    metadata_ : dict
        What was passed to `save` as `metadata`.
    """

    def __init__(self, contents: ModelFile, threads: int) -> None:
        self._contents, self._model, self._threads = contents, contents.model, threads
        self.classes_: NDArray[Any] = contents.model.classes.labels
        self.feature_names_in_ = contents.model.columns.names
        self.metadata_: dict[str, Any] = json.loads(contents.metadata)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, n_jobs: int | None = None) -> Self:
        """Read a file that `save` or `rarekin fit` wrote. No code from the file runs.

        Parameters
        ----------
        path : str or path
        n_jobs : int or None, default=None
            Threads for a large batch. None is every usable core, capped by OMP_NUM_THREADS.
        """
        threads = count_threads(n_jobs)
        return cls(read_model_file(path, threads), threads)

    def predict_proba(self, X: Any, **supplied: Any) -> NDArray[np.float64]:
        """Return a row of class probabilities for each record, row or bag.

        A selector also takes `predictions` and `neighbors`, as its estimator does.
        """
        return self._model.predict_proba(X, self._threads, **supplied)

    def predict(self, X: Any, **supplied: Any) -> NDArray[Any]:
        """Return a label for each record, row or bag."""
        return self._model.predict(X, self._threads, **supplied)

    def explain(self, X: Any, **options: Any) -> Explanation[Any]:
        """Return the estimator's explanation, with the options of its `explain`."""
        return self._model.explain(X, self._threads, **options)

    def contributions(self, X: Any) -> Contributions:
        """Return what each column adds to each row's score under a `RarekinClassifier`."""
        return self._committee("contributions").contributions(X, self._threads)

    def instance_scores(self, X: Any) -> list[NDArray[np.float64]]:
        """Return the estimator's `instance_scores`: an array for each bag."""
        return self._model.instance_scores(X, self._threads)

    def at(self, operating_point: Any) -> Self:
        """Return a predictor of the same `RarekinClassifier` at another `operating_point`."""
        model = self._committee("operating points").at(OperatingPoint.read(operating_point))
        return type(self)(replace(self._contents, model=model), self._threads)

    @property
    def threshold_(self) -> float:
        """The threshold of a `RarekinClassifier`, or of the wrapper that was saved."""
        return self._model.threshold

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the gain of a `RarekinClassifier`'s trees."""
        return self._committee("importances", AttributeError).importances

    def _committee(self, wanted: str, error: type[Exception] = ValueError) -> CommitteeModel:
        if not isinstance(self._model, CommitteeModel):
            raise error(f"Only a RarekinClassifier has {wanted}, not {self._contents.estimator}.")
        return self._model

    def __repr__(self) -> str:
        columns, classes = self._model.columns.n_columns, len(self.classes_)
        return f"Predictor({self._contents.estimator}, {columns} columns, {classes} classes)"
