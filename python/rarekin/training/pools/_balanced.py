"""The default pools: members that each train on about as many rows of every class."""

from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import Tags, check_consistent_length, check_random_state, check_scalar, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from rarekin.model._classes import most_probable
from rarekin.model.selection._pool import RampState
from rarekin.training._labels import encode_labels
from rarekin.training._seeding import MAX_SEED, seed_estimator
from rarekin.training.pools._members import Discriminant, ManyClassTree
from rarekin.training.pools._ramps import apply_ramps, fit_pieces, fit_rescaling
from rarekin.training.pools._sampling import BalancedSampler

TREES, LINEAR, STEADY = "trees", "linear", "steady"

# Up to here, the shares in the nodes of scikit-learn's trees take no more than a few times the
# room of the nodes themselves.
_FEW_CLASSES = 32
# The samples that a steady member trains on together.
_STEADY_SAMPLES = 8
# A linear member learns no more from further rows.
_MOST_LINEAR_ROWS = 10_000
# Linear members whose samples held more of the rows would be all alike, so they are bootstrapped.
_MOST_SHARED = 0.8


class BalancedPool(ClassifierMixin, BaseEstimator):
    """Members that each train on all rows of the rarest class and as many of every other class.

    Classes of under five rows, and the rarest quarter of five or more classes, are taken whole
    without limiting the others.

    Parameters
    ----------
    estimator : {'trees', 'linear', 'steady'}, classifier or None, default=None
        'trees', or None, is extremely randomised trees. 'linear' is ridge discriminants that
        are linear between each feature's quartiles. 'steady' is such members on eight samples
        each, so that they differ less. All three take any units, and missing values. A
        classifier is cloned, and sees the features as they are.
    n_estimators : int, default=100
        The number of members.
    n_jobs : int or None, default=None
        Members trained at once, as joblib reads it.
    random_state : int, RandomState or None, default=None
        Seeds the samples and the members.

    Attributes
    ----------
    estimators_ : list of classifiers
        The members. They read `member_features(X)`, and their labels are positions in `classes_`.
    classes_ : ndarray
        The sorted labels.
    """

    ramps_: RampState | None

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
        rows = validate_data(self, X, ensure_all_finite="allow-nan")
        self.classes_, labels = encode_labels(y)
        check_consistent_length(rows, labels)
        member, self.ramps_ = self._plan(rows)
        n_samples = _STEADY_SAMPLES if self.estimator == STEADY else 1
        most = _MOST_LINEAR_ROWS // n_samples if member is Discriminant else None
        sampler = BalancedSampler(labels, most)
        seeds = check_random_state(self.random_state).randint(MAX_SEED, size=self.n_estimators)
        shares = np.array_split(seeds, min(effective_n_jobs(self.n_jobs), len(seeds)))
        trained = Parallel(n_jobs=self.n_jobs, prefer="threads")(
            delayed(_train_members)(member, rows, labels, self.ramps_, sampler, n_samples, share)
            for share in shares
        )
        self.estimators_ = [member for share in trained for member in share]
        return self

    def member_features(self, X: ArrayLike) -> NDArray[Any]:
        """Return the rows as the members read them: cut into pieces, rescaled, or unchanged."""
        check_is_fitted(self)
        rows = validate_data(self, X, ensure_all_finite="allow-nan", reset=False)
        return apply_ramps(self.ramps_, rows)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each class's share of the members' votes."""
        rows = self.member_features(X)
        votes = np.zeros((len(rows), len(self.classes_)))
        for member in self.estimators_:
            votes[np.arange(len(rows)), member.predict(rows)] += 1
        return votes / len(self.estimators_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class with the most votes."""
        positions = most_probable(self.predict_proba(X))
        return self.classes_.take(positions)

    def _plan(self, X: NDArray[Any]) -> tuple[Any, RampState | None]:
        """The member to train, and the features that it reads."""
        if not isinstance(self.estimator, str | None):
            return self.estimator, None
        if self.estimator in (LINEAR, STEADY):
            return Discriminant, fit_pieces(X)
        if self.estimator not in (TREES, None):
            raise ValueError(
                "estimator must be 'trees', 'linear', 'steady' or a classifier, "
                f"not {self.estimator!r}."
            )
        member = ExtraTreeClassifier() if len(self.classes_) <= _FEW_CLASSES else ManyClassTree
        return member, fit_rescaling(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        is_built_in = isinstance(self.estimator, str | None)
        tags.input_tags.allow_nan = is_built_in or get_tags(self.estimator).input_tags.allow_nan
        return tags


def _train_members(
    template: Any,
    X: NDArray[Any],
    labels: NDArray[np.intp],
    ramps: RampState | None,
    sampler: BalancedSampler,
    n_samples: int,
    seeds: NDArray[np.int_],
) -> list[Any]:
    members: list[Any] = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        replace = template is Discriminant and sampler.share > _MOST_SHARED
        rows = np.concatenate([sampler.draw(rng, replace) for _ in range(n_samples)])
        sample = apply_ramps(ramps, X[rows]), labels[rows]
        if template is Discriminant:
            members.append(Discriminant.trained(*sample, rng, n_samples))
        elif template is ManyClassTree:
            members.append(ManyClassTree.trained(*sample, rng))
        else:
            with config_context(skip_parameter_validation=bool(members) or None):
                members.append(_fitted_clone(template, *sample, rng))
    return members


def _fitted_clone(
    template: Any, X: NDArray[Any], labels: NDArray[np.intp], rng: np.random.Generator
) -> Any:
    member = seed_estimator(clone(template), rng, overwrite=True)
    # Checking the input costs more than growing a small tree, but only it finds missing values.
    is_tree = type(template) in (DecisionTreeClassifier, ExtraTreeClassifier)
    if is_tree and np.abs(X).max() <= np.finfo(np.float32).max:
        member.fit(X.astype(np.float32), labels, check_input=False)
    else:
        member.fit(X, labels)
    return member
