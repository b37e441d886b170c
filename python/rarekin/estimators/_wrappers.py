"""scikit-learn's two threshold wrappers, taken apart for saving and put together after loading."""

import copy
from typing import Any

from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV

from rarekin.model._model import Cutoff


def unwrap(model: Any) -> tuple[Any, Cutoff | None]:
    """The estimator within `model`, and the rule by which `model` overrides its labels."""
    if type(model) not in (FixedThresholdClassifier, TunedThresholdClassifierCV):
        return model, None
    if model.response_method == "decision_function":
        raise ValueError(
            "A threshold is saved as a probability. Use response_method='predict_proba'."
        )
    inner = getattr(model, "estimator_", model.estimator)
    inner = inner.estimator if isinstance(inner, FrozenEstimator) else inner
    if len(classes := inner.classes_.tolist()) != 2:
        raise ValueError(f"A threshold needs two classes, but the model has {len(classes)}.")
    if isinstance(model, FixedThresholdClassifier):
        positive = 1 if model.pos_label is None else classes.index(model.pos_label)
        return inner, Cutoff(positive, 0.5 if model.threshold == "auto" else float(model.threshold))
    # The tuned wrapper does not publish its positive label, but at a threshold of 0 it predicts it.
    probe = copy.copy(model)
    probe.estimator_, probe.best_threshold_ = DummyClassifier().fit([[0], [0]], inner.classes_), 0.0
    return inner, Cutoff(classes.index(probe.predict([[0]])[0]), float(model.best_threshold_))


def wrap(estimator: Any, cutoff: Cutoff | None) -> Any:
    if cutoff is None:
        return estimator
    positive = estimator.classes_.tolist()[cutoff.positive]
    wrapper = FixedThresholdClassifier(estimator, threshold=cutoff.threshold, pos_label=positive)
    wrapper.estimator_, wrapper.metadata_ = estimator, estimator.metadata_
    for name in vars(estimator).keys() & {"n_features_in_", "feature_names_in_"}:
        setattr(wrapper, name, getattr(estimator, name))
    return wrapper
