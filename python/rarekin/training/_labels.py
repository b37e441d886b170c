"""Reading the labels of a training set."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

MAX_CLASSES = 1000
_KINDS = (str, bytes, Real | np.bool_)
_MISSING = "y has missing labels, or objects that are not labels; drop those rows."


def encode_labels(y: ArrayLike | None) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes, and the position of each label among them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = _as_array(y)
    # Integers and booleans are always labels, and the checks would dominate a small fit.
    if labels.dtype.kind not in "Siub" or not len(labels):
        labels = check_array(labels, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y holds only one class, {classes.tolist()[0]!r}; at least two are needed."
        )
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y holds {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check that it is the label column, not an id or a quantity."
        )
    return classes, codes


def _as_array(y: Any) -> NDArray[Any]:
    """The labels in the plainest type that holds them as they were given."""
    if np.ma.is_masked(y):
        raise ValueError(_MISSING)
    # scikit-learn would turn pandas' nullable types into floats.
    labels = y if issparse(y) else np.asarray(y)
    if labels.dtype.kind in "SU" and isinstance(y, list | tuple):
        # NumPy has turned any gap or number among the text into text.
        _check_one_kind(set(np.array(y, dtype=object).flat))
    labels = column_or_1d(labels, warn=True)
    if labels.dtype == object and str not in _check_one_kind(set(labels)):
        return np.array(labels.tolist())
    return labels


def _check_one_kind(distinct: set[Any]) -> set[Any]:
    kinds = {next((kind for kind in _KINDS if isinstance(own, kind)), None) for own in distinct}
    if None in kinds or any(label != label for label in distinct):
        raise ValueError(_MISSING)
    if len(kinds) > 1:
        raise ValueError("y mixes text with numbers; use one kind of label.")
    return kinds


def position_of(label: object, classes: NDArray[Any], name: str) -> int:
    """Find the class that the parameter `name` refers to."""
    known = classes.tolist()
    if label not in known:
        raise ValueError(f"{name}={label!r} is not one of the classes {known}.")
    return int(known.index(label))
