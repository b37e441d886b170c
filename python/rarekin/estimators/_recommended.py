"""The recommended model's estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_random_state

from rarekin.estimators._base import ModelEstimator
from rarekin.estimators._parameters import check_choice
from rarekin.model.bags import Bags
from rarekin.model.committee._operating_point import OperatingPoint
from rarekin.model.explanations._committee import CommitteeExplanation
from rarekin.model.explanations._contributions import Contributions
from rarekin.training._seeding import MAX_SEED
from rarekin.training.committee._model import (
    Options,
    Probabilities,
    train_committee_model,
)


class RarekinClassifier(ModelEstimator):
    """The recommended classifier for tables or bags with rare classes. It needs no tuning.

    Two kinds of boosted trees and a linear model score a row, and its nearest training rows correct
    the score where that pays. All are weighted and calibrated on rows that they have not seen.
    Numbers need no scaling, and may be missing. A DataFrame may also hold dates, text and
    categories, including ones that `fit` did not see.

    Parameters
    ----------
    probabilities : {"calibrated", "balanced"}, default="calibrated"
        With "calibrated", `predict_proba` estimates the real chance of each class, at the
        frequencies of the training data. With "balanced", it answers as if all classes were equally
        frequent, which overstates the risk of a rare class. `predict` does not depend on this.
    operating_point : {"balanced", "accuracy"} or dict, default="balanced"
        With "balanced", `predict` aims at balanced accuracy: it names the class whose chance most
        exceeds its frequency. With "accuracy" it names the likeliest class, so seldom a rare one.
        For two classes it may be ``{"recall": r}``, ``{"precision": p}``, ``{"alert_rate": a}``,
        ``{"costs": (false_alarm, miss)}`` or ``{"threshold": t}``. On a fitted model, `set_params`
        changes it at once.
    monotonic_cst : dict, sequence or None, default=None
        For two classes: 1 for a column with which the probability of `classes_[1]` must never fall,
        and -1 if it must never rise. Give a dictionary by name, or 1, 0 or -1 for each column.
    n_jobs : int or None, default=None
        Threads. None is every usable core, capped by OMP_NUM_THREADS. Results do not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the rows, columns and thresholds that the trees draw.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    threshold_ : float
        For two classes: `predict` names the rarer one if its `predict_proba` is above this.
    feature_importances_ : array of shape (features,)
        Each column's share of the trees' gain.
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

    def __init__(
        self,
        *,
        probabilities: str = "calibrated",
        operating_point: Any = "balanced",
        monotonic_cst: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.probabilities = probabilities
        self.operating_point = operating_point
        self.monotonic_cst = monotonic_cst
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: Any = None
    ) -> Self:
        """Train the members, and weigh them on the rows that each has not seen.

        Parameters
        ----------
        X : array or DataFrame of shape (n, features), or n bags
            Bags are `Bags` or a list of 2-D arrays.
        y : array of shape (n,)
        sample_weight : array of shape (n,), optional
            How much each row counts, relative to the others. Probabilities follow the weighted
            frequencies, so do not use it to balance the classes.
        groups : array of shape (n,), optional
            Rows that belong together, such as a customer's. The model is then tuned for new groups.
        """
        self._forget()
        check_choice(self.probabilities, "probabilities", tuple(map(str, Probabilities)))
        options = Options(
            Probabilities(self.probabilities),
            OperatingPoint.read(self.operating_point),
            self.monotonic_cst,
            int(check_random_state(self.random_state).randint(MAX_SEED)),
            self._threads(),
        )
        self._adopt(train_committee_model(X, y, sample_weight, groups, options))
        if isinstance(X, Bags):
            return self.name_rows(X.ids)
        return self.name_rows(X.index) if getattr(getattr(X, "index", None), "name", None) else self

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A new `operating_point` applies at once; the others need a new fit."""
        if self.__sklearn_is_fitted__() and "operating_point" in params:
            self._model = self._model.at(OperatingPoint.read(params["operating_point"]))
        return super().set_params(**params)

    def name_rows(self, ids: ArrayLike) -> Self:
        """Give each training row an id, by which `explain` names neighbours. `save` keeps them.

        `fit` does this by itself with the ids of `Bags`, and with a pandas index that has a name.
        """
        model = self._fitted()
        if np.ndim(ids) != 1 or any(own.rows.max() >= np.size(ids) for own in model.exhibits):
            raise ValueError("ids must hold one id for each row that `fit` was given.")
        self._model = replace(model, exhibits=[own.named(ids) for own in model.exhibits])
        return self

    @property
    def threshold_(self) -> float:
        return self._fitted().threshold

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        return self._fitted().importances

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a probability for each class, of the kind that `probabilities` names."""
        return self._model_for(X).predict_proba(X, self._threads())

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that `operating_point` chooses."""
        return self._model_for(X).predict(X, self._threads())

    def contributions(self, X: Any) -> Contributions:
        """Return what each column adds to each row's log odds, as Shapley values."""
        return self._model_for(X).contributions(X, self._threads())

    def instance_scores(self, X: Any) -> list[NDArray[np.float64]]:
        """Return an array for each bag: how much each instance speaks for the rarer class.

        With more than two classes, there is a column for each.
        """
        return self._model_for(X).instance_scores(X, self._threads())

    def explain(self, X: Any) -> CommitteeExplanation:
        """Return each row's reasons and neighbours, and each member's opinion and weight.

        The result prints as a summary, and its `plot` method draws one row.
        """
        return self._model_for(X).explain(X, self._threads())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
