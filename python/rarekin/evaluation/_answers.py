"""Any classifier's answers, in terms of a data set's classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.training._folds import Indices


def encode(labels: NDArray[Any], classes: NDArray[Any]) -> Indices:
    codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    unknown = labels[classes[codes] != labels]
    if len(unknown):
        raise ValueError(f"The model gave the label {unknown.tolist()[0]!r}, which is not in y.")
    return codes


def class_scores(model: Any, X: Any, codes: Indices, classes: NDArray[Any]) -> NDArray[np.float64]:
    """Return the scores by which `model` ranks the rows, for each class of the data set."""
    has_proba = hasattr(model, "predict_proba")
    # As scikit-learn's scorers, prefer a two-class margin: probabilities can saturate into ties.
    if hasattr(model, "decision_function") and (len(classes) == 2 or not has_proba):
        known, unseen = np.asarray(model.decision_function(X), dtype=np.float64), -np.inf
        if known.size == len(codes):
            known = np.column_stack([-known, known])
    elif has_proba:
        known, unseen = np.asarray(model.predict_proba(X), dtype=np.float64), 0.0
    else:
        return np.eye(len(classes))[codes]

    columns = encode(np.asarray(getattr(model, "classes_", classes)), classes)
    if known.shape != (len(codes), len(columns)) or np.isnan(known).any():
        raise ValueError("The model's scores hold NaN, or do not have one column per class.")
    scores = np.full((len(codes), len(classes)), unseen)
    scores[:, columns] = known
    return scores
