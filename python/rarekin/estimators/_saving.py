"""Saving fitted estimators as data, and making estimators of model files."""

import json
import os
from dataclasses import replace
from typing import Any

import numpy as np

from rarekin import _core
from rarekin.estimators._base import ModelEstimator
from rarekin.estimators._catalogue import ESTIMATORS
from rarekin.estimators._wrappers import unwrap, wrap
from rarekin.model._threads import count_threads
from rarekin.model.file._contents import ModelFile, read_model_file, write_model_file

# Stands for a parameter that is an object, such as a pool. Prediction reads none of them, and
# refitting refuses this value rather than quietly using a default.
_NOT_SAVED = "<not saved>"


def save(
    model: Any, path: str | os.PathLike[str], *, metadata: dict[str, Any] | None = None
) -> None:
    """Write a fitted model to a data-only file, which appears whole or not at all.

    Parameters
    ----------
    model : estimator
        A `RarekinClassifier`, a fuzzy rough classifier, or a selector whose members are all
        trees, linear classifiers or gradient boosters that run natively. Or one of them within a
        `FixedThresholdClassifier` or a `TunedThresholdClassifierCV`.
    path : str or path
    metadata : dict, optional
        JSON values that `load` and `Predictor.load` return as `metadata_`. A loaded model keeps
        its own.
    """
    metadata = getattr(model, "metadata_", None) if metadata is None else metadata
    model, cutoff = unwrap(model)
    name = type(model).__name__
    if ESTIMATORS.get(name) is not type(model):
        raise TypeError(f"save takes rarekin's own estimators, not {name}; use joblib or skops.")
    fitted = model._fitted()
    if stages := getattr(fitted, "python_stages", ()):
        raise ValueError(
            f"This {name} cannot be saved as data, because {stages[-1].description} runs in "
            "Python. Use joblib.dump or skops instead."
        )
    parameters = {key: _plain(value) for key, value in model.get_params(deep=False).items()}
    contents = ModelFile(
        model=replace(fitted, cutoff=cutoff),
        written_by=_core.__version__,
        estimator=name,
        parameters=json.dumps(parameters),
        metadata=json.dumps(getattr(model, "metadata_", {}) if metadata is None else metadata),
        training_file=getattr(model, "_training_file", None),
    )
    write_model_file(contents, path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, as a scikit-learn estimator. No code from the file runs.

    The model does not depend on the scikit-learn version that trained it. To serve it,
    `Predictor.load` is quicker to start and needs less memory. Either threshold wrapper comes back
    as a `FixedThresholdClassifier`.
    """
    contents = read_model_file(path, count_threads(None))
    if contents.estimator not in ESTIMATORS:
        raise ValueError(f"{path}: this rarekin has no estimator {contents.estimator!r}.")
    estimator: ModelEstimator = ESTIMATORS[contents.estimator]()
    estimator._adopt(replace(contents.model, cutoff=None))
    # No answer depends on the parameters, so a constructor may change without a new file format.
    saved = json.loads(contents.parameters)
    for name in saved.keys() & estimator.get_params(deep=False).keys():
        setattr(estimator, name, saved[name])
    estimator.metadata_ = json.loads(contents.metadata)
    estimator._training_file = contents.training_file
    return wrap(estimator, contents.model.cutoff)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        return _NOT_SAVED if _NOT_SAVED in items else items
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        items = _plain(list(value.values()))
        return items if items == _NOT_SAVED else dict(zip(value, items, strict=True))
    return value if isinstance(value, str | int | float | None) else _NOT_SAVED
