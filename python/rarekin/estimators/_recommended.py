"""The recommended model's estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_random_state

from rarekin.estimators._base import ModelEstimator
from rarekin.estimators._parameters import check_choice
from rarekin.model.explanations._committee import CommitteeExplanation
from rarekin.training._seeding import MAX_SEED
from rarekin.training.committee._committee import train_committee_model


class RarekinClassifier(ModelEstimator):
    """The recommended classifier for tables or bags with rare classes. It needs no tuning.

    Five unlike members score a row: a linear model, two kinds of boosted trees, a kernel machine
    and the fuzzy rough evidence of its neighbours. Each is weighted by its out-of-bag record,
    overall and on those neighbours. Numbers need no scaling, and may be missing. A DataFrame may
    also hold dates, text and categories, including ones that `fit` did not see.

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
        calibrated = self.probabilities == "calibrated"
        seed = int(check_random_state(self.random_state).randint(MAX_SEED))
        self._adopt(train_committee_model(X, y, calibrated, seed, self._threads()))
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a probability for each class, of the kind that `probabilities` names."""
        return self._model_for(X).predict_proba(X, self._threads())

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the largest `predict_proba`, the first among equals."""
        return self._model_for(X).predict(X, self._threads())

    def explain(self, X: Any) -> CommitteeExplanation:
        """Return each row's neighbours, and each member's opinion and weight.

        The result prints as a summary, and its `plot` method draws one row.
        """
        return self._model_for(X).explain(X, self._threads())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
