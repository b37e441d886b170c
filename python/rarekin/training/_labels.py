"""Class labels: the user's on the outside, positions in `classes_` on the inside."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

MAX_CLASSES = 1000


def encode_labels(y: ArrayLike | None) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the sorted classes, and the position of each label among them."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    labels = column_or_1d(y, warn=True)
    if labels.dtype == object:
        distinct = set(labels)
        if any(not isinstance(label, str | int | float | np.generic) for label in distinct):
            raise ValueError(
                "y has missing labels, or objects that are not labels; drop those rows."
            )
        kinds = {isinstance(label, str) for label in distinct}
        if len(kinds) > 1:
            raise ValueError("y mixes text with numbers or missing labels; use one kind of label.")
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


def position_of(label: object, classes: NDArray[Any], name: str) -> int:
    """Find the class that the parameter `name` refers to."""
    known = classes.tolist()
    if label not in known:
        raise ValueError(f"{name}={label!r} is not one of the classes {known}.")
    return int(known.index(label))


def most_probable(classes: NDArray[Any], probabilities: NDArray[np.float64]) -> NDArray[Any]:
    """Each row's class with the largest probability, the first among equals."""
    if len(classes) == 2 and len(probabilities) > 100:
        # NumPy's argmax is slow over many short rows.
        return classes.take(probabilities[:, 1] > probabilities[:, 0])
    return classes.take(probabilities.argmax(axis=1))
