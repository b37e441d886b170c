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
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from rarekin.evaluation._answers import class_scores, encode
from rarekin.evaluation._datasets import LabelledData
from rarekin.evaluation._models import Group
from rarekin.evaluation._splits import Split
from rarekin.training._folds import Indices


# joblib's Dask backend moves any large argument that it can refer to weakly onto one worker, and
# the run is lost if that worker dies. With slots there is no weak reference, so the data travels
# inside the job, which the scheduler can repeat.
@dataclass(slots=True)
class FoldJob:
    dataset: LabelledData
    split: Split
    group: Group
    preprocessor: Any
    scorers: dict[str, Any]


class Prediction(NamedTuple):
    """One model's answers on one split's test rows."""

    codes: Indices
    scores: NDArray[np.float64]  # a column per class of the data set
    fit_time: float
    predict_time: float
    scored: dict[str, float]  # by the user's scorers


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
        return _run(job)


def _run(job: FoldJob) -> dict[str, Prediction | Crash]:
    dataset, split, group, preprocessor = job.dataset, job.split, job.group, job.preprocessor
    X, classes = dataset.X, dataset.classes
    X_train, y_train = _safe_indexing(X, split.train), classes[dataset.codes[split.train]]
    X_test, y_test = _safe_indexing(X, split.test), classes[dataset.codes[split.test]]
    groups = None if dataset.group_numbers is None else dataset.group_numbers[split.train]
    extras = {"groups": groups, "sample_weight": dataset.weights_of(split.train)}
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
                _fit(model, X_train, y_train, extras)
            # Each model is charged the whole pool: what it would cost to fit alone.
            fit_time = pool_time + perf_counter() - start
            outcomes[name] = _predict(model, X_test, y_test, job, fit_time)
        except Exception as error:
            outcomes[name] = Crash.of(error)
    return outcomes


def _fit(model: Any, X: Any, y: NDArray[Any], extras: dict[str, Any]) -> None:
    given = {
        keyword: values
        for name, values in extras.items()
        if values is not None and (keyword := _keyword(model, name))
    }
    if not given:
        model.fit(X, y)
        return
    # Without routing, a parameter is addressed by name, and the model need not have requested it.
    with config_context(enable_metadata_routing=False):
        model.fit(X, y, **given)


def _keyword(model: Any, name: str) -> str | None:
    """The keyword under which `fit` takes "groups" or "sample_weight", if it does."""
    if isinstance(model, Pipeline):
        prefix, last = model.steps[-1]
        # A sampler changes the rows, after which the values would no longer match them.
        resamples = any(hasattr(step, "fit_resample") for _, step in model.steps)
        return None if resamples or not (inner := _keyword(last, name)) else f"{prefix}__{inner}"
    if isinstance(model, GridSearchCV | RandomizedSearchCV):
        # A search keeps the groups for its splitter, and hands everything else on.
        return name if name == "groups" else _keyword(model.estimator, name)
    return name if has_fit_parameter(model, name) else None


def _predict(model: Any, X: Any, y: NDArray[Any], job: FoldJob, fit_time: float) -> Prediction:
    start, classes = perf_counter(), job.dataset.classes
    labels = model.predict(X)
    predict_time = perf_counter() - start
    codes = encode(np.asarray(labels).reshape(len(y)), classes)
    weights = job.dataset.weights_of(job.split.test)
    extras = {} if weights is None else {"sample_weight": weights}
    scored = {
        name: float(scorer(model, X, y, **extras)) for name, scorer in job.scorers.items() if scorer
    }
    scores = class_scores(model, X, codes, classes)
    return Prediction(codes, scores, fit_time, predict_time, scored)
