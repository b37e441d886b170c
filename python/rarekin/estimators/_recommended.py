"""The estimator: it checks and encodes the input, and has a committee trained for each class."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_consistent_length, check_random_state

from rarekin import _core
from rarekin._table import Categories, Matrix, check_table, chunks, fit_table
from rarekin.estimators._base import NativeClassifier, State
from rarekin.estimators._parameters import check_choice
from rarekin.model._bags import Bags, is_bags
from rarekin.model._threads import count_threads
from rarekin.model.explanations._committee import CommitteeExplanation
from rarekin.training._labels import encode_labels, most_probable
from rarekin.training._seeding import MAX_SEED
from rarekin.training._space import MAX_MAGNITUDE
from rarekin.training.committee._bags import BagTable, count_columns
from rarekin.training.committee._committee import train_members, weigh_members
from rarekin.training.committee._concurrency import serial_blas

MAX_CATEGORIES = 10_000


class _Native(NamedTuple):
    committees: _core.Committees
    bag_table: BagTable | None


class RarekinClassifier(NativeClassifier):
    """The recommended classifier for tables or bags with rare classes. It needs no tuning.

    Five unlike members score a row: a linear model, two kinds of boosted trees, a kernel machine
    and the fuzzy rough evidence of its neighbours. Each is weighted by its out-of-bag record,
    overall and on those neighbours. Numbers need no scaling, and may be missing. A DataFrame may
    also hold text and categories, including ones that `fit` did not see.

    Parameters
    ----------
    probabilities : {"balanced", "calibrated"}, default="balanced"
        With "balanced", `predict_proba` answers as if all classes were equally frequent, so
        `predict` aims at balanced accuracy. These numbers overstate the risk of a rare class.
        With "calibrated", it estimates the real chance of each class at the frequencies of the
        training data. Use that to price errors; `predict` then seldom names a rare class.
    n_jobs : int or None, default=None
        Threads. None is every usable core, capped by OMP_NUM_THREADS. Results do not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the samples that the members are trained on.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    n_features_in_ : int
    feature_names_in_ : array of shape (features,)
        Defined if the training data had column names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rarekin import RarekinClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> RarekinClassifier(random_state=0).fit(X[::2], y[::2]).predict(X[[1, 101, 171]])
    array([0, 1, 2])
    """

    _native: _Native

    def __init__(
        self,
        *,
        probabilities: str = "balanced",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.probabilities = probabilities
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train the members, and weigh them on the rows that each has not seen.

        Parameters
        ----------
        X : array or DataFrame of shape (n, features), or n bags
            Bags are `Bags` or a list of 2-D arrays.
        y : array of shape (n,)
        """
        self._forget()
        check_choice(self.probabilities, "probabilities", ("balanced", "calibrated"))
        calibrated, threads = self.probabilities == "calibrated", count_threads(self.n_jobs)
        seed = int(check_random_state(self.random_state).randint(MAX_SEED))
        bags: Bags | None = None
        categories: Categories = []
        if is_bags(X):
            bags = Bags(X)
            table, self.n_features_in_ = bags.instances, bags.n_features
            self.__dict__.pop("feature_names_in_", None)
            if bags.feature_names is not None:
                self.feature_names_in_ = np.array(bags.feature_names, dtype=object)
        else:
            table, categories = fit_table(self, X, max_categories=MAX_CATEGORIES)
        self._refuse_infinity(table)
        classes, labels = encode_labels(y)
        check_consistent_length(table if bags is None else bags.sizes, labels)

        counts = np.bincount(labels)
        # Of two classes, the rarer is judged. A tie goes by the rows, never by the labels' names.
        judged = (
            [int(labels[counts[labels].argmin()])] if len(classes) == 2 else [*range(len(classes))]
        )
        bag_state = None
        if bags is not None:
            bag_state, table = BagTable.fit(bags, labels, judged, seed, threads)
        committees = []
        with serial_blas():
            for label in judged:
                members = train_members(table, categories, labels == label, seed, threads)
                committee = weigh_members(members, calibrated)
                committee["selection_labels"] = labels[committee["selection_rows"]].astype(np.int64)
                committees.append(committee)

        self.classes_ = classes
        self._adopt(
            {
                "categories": categories,
                "bags": bag_state,
                "judged": judged,
                "committees": committees,
                "log_weights": np.zeros(len(counts)) if calibrated else -np.log(counts),
            }
        )
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a probability for each class, of the kind that `probabilities` names."""
        threads = count_threads(self.n_jobs)
        tables = self._tables(X, threads)
        parts = [self._native.committees.predict_proba(rows, threads) for rows in tables]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the largest `predict_proba`, the first among equals."""
        probabilities = self.predict_proba(X)
        return most_probable(self.classes_, probabilities)

    def explain(self, X: Any) -> CommitteeExplanation:
        """Return each row's neighbours, and each member's opinion and weight.

        The result prints as a summary, and its `plot` method draws one row.
        """
        threads = count_threads(self.n_jobs)
        tables, names = self._tables(X, threads), self._column_names()
        if self._native.bag_table:
            names = self._native.bag_table.column_names(names, self.classes_)
        return CommitteeExplanation.gather(
            self._native.committees, self._state, self.classes_, names, tables, threads
        )

    def _tables(self, X: Any, threads: int) -> Iterable[Matrix]:
        """Check `X`, and return runs of its rows as the committees read them."""
        self._check_fitted()
        if bag_table := self._native.bag_table:
            if not is_bags(X):
                raise TypeError(
                    "The model was fitted on bags; pass `Bags` or a list of 2-D arrays."
                )
            return [bag_table.transform(Bags(X), threads)]
        if is_bags(X):
            raise ValueError("The model was fitted on a table, but X holds bags; pass a 2-D table.")
        return (rows for _, _, rows in chunks(check_table(self, X), self._state["categories"]))

    def _column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{column}" for column in range(self.n_features_in_)]

    def _refuse_infinity(self, table: Matrix) -> None:
        extremes = np.maximum(np.fmax.reduce(table), -np.fmin.reduce(table))
        if len(columns := np.flatnonzero(extremes > MAX_MAGNITUDE)):
            raise ValueError(
                f"Column {self._column_names()[columns[0]]!r} contains infinity or a value beyond "
                f"{MAX_MAGNITUDE:g}; replace it, or mark it missing with NaN."
            )

    def _build_native(self, state: State) -> _Native:
        n_classes, bags, judged = len(self.classes_), state["bags"], state["judged"]
        if len(state["log_weights"]) != n_classes or len(judged) != len(state["committees"]):
            raise ValueError("The fitted state and `classes_` differ in their number of classes.")
        n_columns = count_columns(bags, self.n_features_in_) if bags else self.n_features_in_
        committees = _core.Committees(
            state["committees"], n_columns, judged[0], state["log_weights"]
        )
        return _Native(committees, BagTable(bags, self) if bags else None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
