"""`evaluate`: a fitted model on new rows."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils import check_scalar

from rarekin.estimators._base import ModelEstimator
from rarekin.estimators._wrappers import unwrap
from rarekin.evaluation._answers import encode
from rarekin.evaluation._drift import DriftMeter
from rarekin.evaluation._evaluation import Evaluation
from rarekin.evaluation._performance import Performance
from rarekin.model._model import Model
from rarekin.model._predictor import Predictor
from rarekin.model._schema import Floats
from rarekin.training._folds import Indices
from rarekin.training._labels import encode_labels


def evaluate(model: Any, X: Any, y: Any = None, *, random_state: int = 0) -> Evaluation:
    """Measure a fitted model on rows that it was not trained on, and their drift since training.

    Parameters
    ----------
    model : estimator or Predictor
        Any fitted rarekin estimator, alone or within a `FixedThresholdClassifier` or a
        `TunedThresholdClassifierCV`.
    X : table or bags
        As the model's `predict` takes them.
    y : array-like, default=None
        The true labels. Without them there is only the drift.
    random_state : int, default=0
        Seed of the bootstrap.

    Returns
    -------
    Evaluation
        It prints as a report, and has `plot` and `to_html`.
    """
    check_scalar(random_state, "random_state", Integral, min_val=0)
    own, fitted = _innermost(model)
    meter, performance = DriftMeter(fitted), None
    if y is not None:
        truth, probabilities = _encode_truth(y, fitted), model.predict_proba(X)
        if len(truth) != len(probabilities):
            raise ValueError(f"y has {len(truth):,} labels, but X has {len(probabilities):,}.")
        predicted = _decide(model, fitted, X, probabilities)
        performance = Performance.of(fitted, truth, predicted, probabilities, random_state)
    meter.add(X)
    name = own._contents.estimator if isinstance(own, Predictor) else type(own).__name__
    return Evaluation(name, fitted, meter, performance)


def _innermost(model: Any) -> tuple[Any, Model]:
    """The estimator or predictor within any wrappers, and its model."""
    wrappers = FixedThresholdClassifier, TunedThresholdClassifierCV, FrozenEstimator
    while isinstance(model, wrappers):
        model = getattr(model, "estimator_", model.estimator)
    if isinstance(model, Predictor):
        return model, model._model
    if isinstance(model, ModelEstimator):
        return model, model._fitted()
    raise TypeError(
        f"evaluate takes a rarekin estimator or a Predictor, not {type(model).__name__}. "
        "For a Pipeline, pass its last step and the transformed rows."
    )


def _decide(model: Any, fitted: Model, X: Any, probabilities: Floats) -> Indices:
    """The labels of `model`, without scoring the rows again if its probabilities give them."""
    while isinstance(model, FrozenEstimator):
        model = model.estimator
    if getattr(model, "response_method", None) != "decision_function":
        inner, cutoff = unwrap(model)
        if cutoff or isinstance(inner, ModelEstimator | Predictor):
            return (replace(fitted, cutoff=cutoff) if cutoff else fitted).decide(probabilities)
    return encode(np.asarray(model.predict(X)), fitted.classes.labels)


def _encode_truth(y: Any, model: Model) -> Indices:
    labels, codes = encode_labels(y)
    positions = {label: position for position, label in enumerate(model.classes.labels.tolist())}
    for label in labels.tolist():
        if label not in positions:
            raise ValueError(
                f"y has the label {label!r}, but the model's classes are {list(positions)[:20]}."
            )
    return np.array([positions[label] for label in labels.tolist()])[codes]
