"""The unit of work that joblib runs: fit a group of models on one split, and predict."""

import traceback
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from joblib import parallel_config
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from rarekin.evaluation._datasets import Indices, LabelledData, Split
from rarekin.evaluation._models import Group


# joblib's Dask backend moves any large argument that it can refer to weakly onto one worker, and
# the run is lost if that worker dies. With slots there is no weak reference, so the data travels
# inside the job, which the scheduler can repeat.
@dataclass(slots=True)
class FoldJob:
    dataset: LabelledData
    split: Split
    group: Group
    preprocessor: Any


class Prediction(NamedTuple):
    """One model's answers on one split's test rows."""

    codes: Indices
    scores: NDArray[np.float64]  # a column per class of the data set
    fit_time: float
    predict_time: float


class Crash(NamedTuple):
    """An exception as text, since not every exception can be sent back from a worker."""

    message: str
    traceback: str

    @classmethod
    def of(cls, error: Exception) -> "Crash":
        return cls(f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))


def run(job: FoldJob, in_worker: bool) -> dict[str, Prediction | Crash]:
    """Fit each model of the group on the training rows, and predict the test rows."""
    # The other workers are busy too, and on a cluster a model's own joblib calls would go to them.
    with parallel_config("threading", n_jobs=1) if in_worker else nullcontext():
        return _run(job.dataset, job.split, job.group, job.preprocessor)


def _run(
    dataset: LabelledData, split: Split, group: Group, preprocessor: Any
) -> dict[str, Prediction | Crash]:
    X, classes = dataset.X, dataset.classes
    X_train, y_train = _safe_indexing(X, split.train), classes[dataset.codes[split.train]]
    X_test = _safe_indexing(X, split.test)
    try:
        if preprocessor is not None:
            rows = np.arange(len(y_train))
            if split.selection is not None:
                rows = np.delete(rows, split.selection)
            fitted = clone(preprocessor).fit(_safe_indexing(X_train, rows), y_train[rows])
            X_train, X_test = fitted.transform(X_train), fitted.transform(X_test)
        start = perf_counter()
        if group.trainer is not None:
            pool = clone(group.trainer)._train_pool(X_train, y_train, selection=split.selection)
        pool_time = perf_counter() - start
    except Exception as error:
        return dict.fromkeys(group.models, Crash.of(error))

    outcomes: dict[str, Prediction | Crash] = {}
    for name, template in group.models.items():
        try:
            if group.trainer is not None:
                # `template` is unfitted, and cloning its unused pool costs more than the fit.
                model = deepcopy(template, {id(template.pool): template.pool})
                start = perf_counter()
                model._fit_trained(pool)
            else:
                model = clone(template)
                start = perf_counter()
                model.fit(X_train, y_train)
            # Each model is charged the whole pool: what it would cost to fit alone.
            fit_time = pool_time + perf_counter() - start
            outcomes[name] = _predict(model, X_test, len(split.test), classes, fit_time)
        except Exception as error:
            outcomes[name] = Crash.of(error)
    return outcomes


def _predict(model: Any, X: Any, n_rows: int, classes: NDArray[Any], fit_time: float) -> Prediction:
    start = perf_counter()
    labels = model.predict(X)
    predict_time = perf_counter() - start
    codes = _encode(np.asarray(labels).reshape(n_rows), classes)
    return Prediction(codes, _class_scores(model, X, codes, classes), fit_time, predict_time)


def _encode(labels: NDArray[Any], classes: NDArray[Any]) -> Indices:
    codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    unknown = labels[classes[codes] != labels]
    if len(unknown):
        raise ValueError(f"The model gave the label {unknown.tolist()[0]!r}, which is not in y.")
    return codes


def _class_scores(model: Any, X: Any, codes: Indices, classes: NDArray[Any]) -> NDArray[np.float64]:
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

    columns = _encode(np.asarray(getattr(model, "classes_", classes)), classes)
    if known.shape != (len(codes), len(columns)) or np.isnan(known).any():
        raise ValueError("The model's scores hold NaN, or do not have one column per class.")
    scores = np.full((len(codes), len(classes)), unseen)
    scores[:, columns] = known
    return scores
