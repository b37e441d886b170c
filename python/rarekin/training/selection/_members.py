"""Taking a fitted pool apart into its members."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.ensemble import (
    BaggingClassifier,
    BaseEnsemble,
    ExtraTreesClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from rarekin.training._pools import BalancedPool

_ENSEMBLES = (BaseEnsemble, BalancedPool, VotingClassifier)
# These train their members on positions in `classes_`, not on the labels.
_ENCODING = (BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier, *_ENSEMBLES[1:])


@dataclass
class Member:
    estimator: Any
    labels: NDArray[Any] | None
    """The user's label for each of the estimator's `classes_`, if it has them."""
    columns: NDArray[np.intp] | None
    """The columns that it reads; None for all."""
    wants_array: bool
    """Whether its ensemble trained it on a plain array, whatever the user passed."""


def unwrap(estimator: Any) -> Any:
    """Strip the wrappers that do nothing at prediction: freezing, and a Pipeline's samplers."""
    if isinstance(estimator, FrozenEstimator):
        return unwrap(estimator.estimator)
    plain = type(estimator).__module__ in ("sklearn.pipeline", "imblearn.pipeline")
    if plain and isinstance(estimator, Pipeline) and not _transformers(estimator):
        return unwrap(estimator[-1])
    return estimator


def split_pipeline(pool: Any) -> tuple[list[Any], Any]:
    """Return the steps that transform a pool's input, and the ensemble or list behind them."""
    pool = unwrap(pool)
    if not isinstance(pool, Pipeline):
        return [], pool
    later_steps, ensemble = split_pipeline(pool[-1])
    return _transformers(pool) + later_steps, ensemble


def check_is_pool(pool: Any) -> None:
    ensemble = split_pipeline(pool)[1]
    if isinstance(ensemble, list | tuple):
        if not ensemble:
            raise ValueError("The pool is an empty list; it needs at least one classifier.")
        for position, member in enumerate(ensemble):
            _check_is_classifier(member, f"Member {position} of the pool")
    elif not isinstance(ensemble, _ENSEMBLES):
        raise TypeError(
            "The pool must be a bagging, forest, boosting or voting ensemble, a Pipeline that ends "
            f"in one, or a list of classifiers; got {type(ensemble).__name__}."
        )


def list_members(ensemble: Any, names: list[Any] | None, n_columns: int) -> list[Member]:
    """List the members of a fitted ensemble or list, whose input has these columns."""
    if isinstance(ensemble, list | tuple):
        return [
            Member(own, _classes(own), _own_columns(own, names, n_columns), wants_array=False)
            for own in map(unwrap, ensemble)
        ]
    shared = _own_columns(ensemble, names, n_columns)
    subsets = getattr(ensemble, "estimators_features_", None)
    members = []
    for position, estimator in enumerate(map(unwrap, ensemble.estimators_)):
        _check_is_classifier(estimator, f"A member of {type(ensemble).__name__}")
        labels, columns = _classes(estimator), shared
        if labels is not None and (
            isinstance(ensemble, _ENCODING) or not set(labels) <= set(ensemble.classes_)
        ):
            labels = ensemble.classes_[labels.astype(np.intp)]
        if subsets is not None:
            columns = subsets[position] if shared is None else shared[subsets[position]]
        members.append(
            Member(estimator, labels, columns, not isinstance(ensemble, VotingClassifier))
        )
    return members


def _transformers(pipeline: Pipeline) -> list[Any]:
    steps = (step for _, step in pipeline.steps[:-1])
    return [
        step
        for step in steps
        if step not in (None, "passthrough") and not hasattr(step, "fit_resample")
    ]


def _classes(estimator: Any) -> NDArray[Any] | None:
    return np.asarray(estimator.classes_) if hasattr(estimator, "classes_") else None


def _check_is_classifier(member: Any, subject: str) -> None:
    # Not `is_classifier`: anything with `predict` will do, whatever library it comes from.
    tagged = hasattr(member, "__sklearn_tags__")
    if (
        isinstance(member, type)
        or not hasattr(member, "predict")
        or (tagged and is_regressor(member))
    ):
        raise TypeError(f"{subject} is not a classifier: {member!r}.")


def _own_columns(
    estimator: Any, names: list[Any] | None, n_columns: int
) -> NDArray[np.intp] | None:
    """Find the columns that an estimator was fitted on."""
    own = getattr(estimator, "feature_names_in_", None)
    if own is not None and names is not None:
        position_of = {name: position for position, name in enumerate(names)}
        if list(own) == names:
            return None
        if all(name in position_of for name in own):
            return np.array([position_of[name] for name in own])
        # Some libraries respell names, and check them in their own `predict`.
        if type(estimator).__module__.startswith(("sklearn.", "imblearn.", "rarekin.")):
            missing = [name for name in own if name not in position_of]
            raise ValueError(f"The pool was fitted on columns that X lacks: {missing}.")
    expected = getattr(estimator, "n_features_in_", None) or n_columns
    if expected != n_columns:
        raise ValueError(
            f"{type(estimator).__name__} in the pool was fitted on {expected} features, but X has "
            f"{n_columns}. Use DataFrames or a Pipeline to give a member its own columns."
        )
    return None
