"""Ready-made pools for the selectors."""

from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import Perceptron
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from rarekin.model._classes import most_probable
from rarekin.training._labels import encode_labels
from rarekin.training._seeding import MAX_SEED, seed_estimator


def bagged_perceptrons(
    n_estimators: int = 100, *, probability: bool = False, random_state: Any = None
) -> BaggingClassifier:
    """The pool of the KNORA-B paper: bagged perceptrons, each trained for five epochs.

    Perceptrons need scaled features, so put a scaler before this pool in a Pipeline.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of members.
    probability : bool, default=False
        Use :class:`LogisticPerceptron`, for selectors that need probabilities.
    random_state : int, RandomState or None, default=None
        Seeds the bootstrap samples and the perceptrons.
    """
    member = (LogisticPerceptron if probability else Perceptron)(max_iter=5, tol=None)
    return BaggingClassifier(member, n_estimators=n_estimators, random_state=random_state)


class LogisticPerceptron(Perceptron):
    """A perceptron whose probabilities are the logistic function of its scores.

    They order rows as the scores do, but are not calibrated.
    """

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return a column of probabilities for each class."""
        curves = expit(self.decision_function(X))
        if curves.ndim == 1:
            return np.column_stack([1 - curves, curves])
        curves[~curves.any(axis=1)] = 1
        return curves / curves.sum(axis=1, keepdims=True)


class BalancedPool(ClassifierMixin, BaseEstimator):
    """Members that each train on all rows of the rarest class and as many of every other class.

    Parameters
    ----------
    estimator : classifier or None, default=None
        The member to clone. None is an extremely randomised tree.
    n_estimators : int, default=100
        The number of members.
    n_jobs : int or None, default=None
        Members trained at once, as joblib reads it.
    random_state : int, RandomState or None, default=None
        Seeds the samples and the members.

    Attributes
    ----------
    estimators_ : list of classifiers
        The members. Their labels are positions in `classes_`.
    classes_ : ndarray
        The sorted labels.
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        *,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Train the members."""
        check_scalar(self.n_estimators, "n_estimators", (int, np.integer), min_val=1)
        X = validate_data(self, X, ensure_all_finite="allow-nan")
        self.classes_, labels = encode_labels(y)
        check_consistent_length(X, labels)
        seeds = check_random_state(self.random_state).randint(MAX_SEED, size=self.n_estimators)
        shares = np.array_split(seeds, min(effective_n_jobs(self.n_jobs), len(seeds)))
        trained = Parallel(n_jobs=self.n_jobs, prefer="threads")(
            delayed(_train_members)(self._member(), X, labels, share) for share in shares
        )
        self.estimators_ = [member for share in trained for member in share]
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each class's share of the members' votes."""
        check_is_fitted(self)
        X = validate_data(self, X, ensure_all_finite="allow-nan", reset=False)
        one_hot = np.eye(len(self.classes_))
        votes = sum(one_hot[member.predict(X)] for member in self.estimators_)
        return np.divide(votes, len(self.estimators_))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the most votes."""
        positions = most_probable(self.predict_proba(X))
        return self.classes_.take(positions)

    def _member(self) -> Any:
        return ExtraTreeClassifier() if self.estimator is None else self.estimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self._member()).input_tags.allow_nan
        return tags


def _train_members(
    template: Any, X: NDArray[Any], labels: NDArray[np.intp], seeds: NDArray[np.int_]
) -> list[Any]:
    # Classes go in order of appearance, so that their names cannot change the samples.
    by_class = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    by_class.sort(key=lambda rows: rows[0])
    size = min(map(len, by_class))
    # Checking the input costs more than growing a small tree, but only it finds missing values.
    unchecked = type(template) in (DecisionTreeClassifier, ExtraTreeClassifier)
    unchecked = unchecked and bool(np.abs(X).max() <= np.finfo(np.float32).max)
    members: list[Any] = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        rows = np.concatenate([rng.choice(own, size, replace=False) for own in by_class])
        member = seed_estimator(clone(template), rng, overwrite=True)
        with config_context(skip_parameter_validation=bool(members) or None):
            if unchecked:
                member.fit(X[rows].astype(np.float32), labels[rows], check_input=False)
            else:
                member.fit(X[rows], labels[rows])
        members.append(member)
    return members
