"""Taking a fitted pool apart into its members."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaseEnsemble,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from rarekin.model.selection._choice import Voting
from rarekin.model.selection._pool import RampState
from rarekin.training.pools._balanced import BalancedPool
from rarekin.training.selection.boosters._reading import is_booster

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


def is_frozen(estimator: Any) -> bool:
    return isinstance(estimator, FrozenEstimator) or (
        isinstance(estimator, Pipeline) and is_frozen(estimator[-1])
    )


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
    elif is_booster(ensemble) or isinstance(ensemble, GradientBoostingClassifier):
        raise TypeError(
            f"One {type(ensemble).__name__} is not a pool, since its trees do not classify alone. "
            "Pass a list of several such classifiers, or use pool=None."
        )
    elif not isinstance(ensemble, _ENSEMBLES):
        raise TypeError(
            "The pool must be a bagging, forest, AdaBoost or voting ensemble, a Pipeline that ends "
            f"in one, or a list of classifiers; got {type(ensemble).__name__}."
        )


def own_voting(pool: Any) -> Voting | None:
    """How an ensemble, fitted or not, combines its members. A list has no way of its own."""
    ensemble = split_pipeline(pool)[1]
    if isinstance(ensemble, VotingClassifier):
        return Voting.SOFT if ensemble.voting == "soft" else Voting.HARD
    if isinstance(ensemble, BaggingClassifier):
        is_soft = ensemble.estimator is None or hasattr(ensemble.estimator, "predict_proba")
        return Voting.SOFT if is_soft else Voting.HARD
    if isinstance(ensemble, ExtraTreesClassifier | RandomForestClassifier):
        return Voting.SOFT
    return Voting.HARD if isinstance(ensemble, AdaBoostClassifier | BalancedPool) else None


def own_weights(pool: Any) -> NDArray[np.float64] | None:
    """The weight that a fitted ensemble gives each member, if it weighs them."""
    ensemble = split_pipeline(pool)[1]
    if isinstance(ensemble, AdaBoostClassifier):
        return np.array(ensemble.estimator_weights_[: len(ensemble.estimators_)], np.float64)
    if isinstance(ensemble, VotingClassifier) and ensemble.weights is not None:
        weighted = zip(ensemble.estimators, ensemble.weights, strict=True)
        return np.array([weight for (_, own), weight in weighted if own != "drop"], np.float64)
    return None


def list_members(ensemble: Any, names: list[Any] | None, n_columns: int) -> list[Member]:
    """List the members of a fitted ensemble or list, whose input has these columns."""
    if isinstance(ensemble, list | tuple):
        return [
            Member(own, _classes(own), _own_columns(own, names, n_columns), wants_array=False)
            for own in map(unwrap, ensemble)
        ]
    has_ramps = isinstance(ensemble, BalancedPool) and ensemble.ramps_ is not None
    shared = None if has_ramps else _own_columns(ensemble, names, n_columns)
    subsets = getattr(ensemble, "estimators_features_", None)
    members = []
    for position, given in enumerate(ensemble.estimators_):
        estimator = unwrap(given)
        _check_is_classifier(estimator, f"A member of {type(ensemble).__name__}")
        labels, columns = _classes(estimator), shared
        is_encoded = isinstance(ensemble, _ENCODING) and not is_frozen(given)
        if labels is not None and (is_encoded or not set(labels) <= set(ensemble.classes_)):
            labels = ensemble.classes_[labels.astype(np.intp)]
        if subsets is not None:
            columns = subsets[position] if shared is None else shared[subsets[position]]
        members.append(
            Member(estimator, labels, columns, not isinstance(ensemble, VotingClassifier))
        )
    return members


def own_ramps(ensemble: Any, names: list[Any] | None, n_columns: int) -> RampState | None:
    """The ramps that an ensemble's members read in place of these columns, if it has any."""
    if not isinstance(ensemble, BalancedPool) or (ramps := ensemble.ramps_) is None:
        return None
    columns = _own_columns(ensemble, names, n_columns)
    return ramps if columns is None else replace(ramps, feature=columns[ramps.feature].astype("i8"))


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
        found = (
            f"the class {member.__name__}" if isinstance(member, type) else type(member).__name__
        )
        raise TypeError(f"{subject} is not a classifier; got {found}.")


def _own_columns(
    estimator: Any, names: list[Any] | None, n_columns: int
) -> NDArray[np.intp] | None:
    """Find the columns that an estimator was fitted on."""
    own = getattr(estimator, "feature_names_in_", None)
    if own is not None and names is not None:
        own, given = list(own), list(map(str, names))
        if own == given:
            return None
        # LightGBM writes a space in a name as an underscore.
        respelt = [name.replace(" ", "_") for name in given]
        for spellings in (given, respelt):
            position_of = {name: position for position, name in enumerate(spellings)}
            if len(position_of) == len(given) and all(name in position_of for name in own):
                return np.array([position_of[name] for name in own])
        # Before version 4.7, LightGBM made up names for the columns of an array.
        if own != [f"Column_{position}" for position in range(len(own))]:
            missing = [name for name in own if name not in {*given, *respelt}] or own
            raise ValueError(f"The pool was fitted on columns that X lacks: {missing}.")
    expected = getattr(estimator, "n_features_in_", None) or n_columns
    if expected != n_columns:
        raise ValueError(
            f"{type(estimator).__name__} in the pool was fitted on {expected} features, but X has "
            f"{n_columns}. Use DataFrames or a Pipeline to give a member its own columns."
        )
    return None
