"""Saving fitted estimators as data, and rebuilding them."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np

import rarekin
from rarekin.estimators._base import NativeClassifier
from rarekin.model.file._archive import (
    FORMAT_VERSION,
    NewerFormatError,
    read_archive,
    write_archive,
)
from rarekin.model.file._atomic import atomic_path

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
        scikit-learn trees or linear classifiers.
    path : str or path
    metadata : dict, optional
        JSON values that `load` returns as `model.metadata_`. A loaded model keeps its own.
    """
    name = type(model).__name__
    if _estimator_class(name) is not type(model):
        raise TypeError(f"save takes rarekin's own estimators, not {name}; use joblib or skops.")
    model._check_fitted()
    if part := model._python_part():
        raise ValueError(
            f"This {name} cannot be saved as data, because {part} runs in Python. "
            "Use joblib.dump or skops instead."
        )
    names = getattr(model, "feature_names_in_", None)
    classes = model.classes_
    tree = {
        "written_by": rarekin.__version__,
        "estimator": name,
        "parameters": {key: _plain(value) for key, value in model.get_params(deep=False).items()},
        "classes": classes if classes.dtype.kind in "biuf" else classes.tolist(),
        "classes_are_objects": classes.dtype == object,
        "n_features": model.n_features_in_,
        "feature_names": None if names is None else names.tolist(),
        # As text, so that no key of the user's can be taken for part of the format.
        "metadata": json.dumps(getattr(model, "metadata_", {}) if metadata is None else metadata),
        "state": model._state,
    }
    with atomic_path(path) as temporary:
        write_archive(tree, temporary)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. No code from the file runs.

    The model does not depend on the scikit-learn version that trained it.
    """
    with Path(path).open("rb") as file:
        try:
            return _rebuild(read_archive(file, os.fstat(file.fileno()).st_size))
        except NewerFormatError as error:
            raise ValueError(
                f"{path} has format version {error}; this rarekin reads up to {FORMAT_VERSION}. "
                "Upgrade rarekin to open it."
            ) from None
        except MemoryError:
            raise
        # Damage can surface as nearly any exception, from the ZIP reader to the core.
        except Exception as error:
            raise ValueError(
                f"{path} is not a rarekin model file, or is truncated or altered ({error})."
            ) from error


def _estimator_class(name: str) -> type[NativeClassifier] | None:
    found = getattr(rarekin, name) if name in rarekin.__all__ else None
    return found if isinstance(found, type) and issubclass(found, NativeClassifier) else None


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        items = [_plain(item) for item in value]
        return _NOT_SAVED if _NOT_SAVED in items else items
    return value if isinstance(value, str | int | float | None) else _NOT_SAVED


def _rebuild(tree: dict[str, Any]) -> NativeClassifier:
    if (kind := _estimator_class(tree["estimator"])) is None:
        raise ValueError(f"this rarekin has no estimator {tree['estimator']!r}")
    model = kind(**tree["parameters"])
    model.classes_ = np.array(
        tree["classes"], dtype=object if tree["classes_are_objects"] else None
    )
    if model.classes_.ndim != 1:
        raise ValueError("its classes are not a list")
    model.n_features_in_ = int(tree["n_features"])
    if tree["feature_names"] is not None:
        model.feature_names_in_ = np.array(tree["feature_names"], dtype=object).reshape(
            model.n_features_in_
        )
    model.metadata_ = json.loads(tree["metadata"])
    model._adopt(tree["state"])
    return model
