"""Rows as the core takes them, with whatever Python supplies in place of a native stage.

These are dictionaries because one is made for every call. They mirror the core's `Queries`.
"""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from rarekin.model._schema import Floats, Integers
from rarekin.model.columns import take_rows


class ForeignOutputs(TypedDict, total=False):
    """What the parts of a pool that run in Python make of some rows."""

    member_rows: Floats
    foreign_votes: NDArray[np.uint16]
    foreign_probabilities: Floats


class MemberInput(ForeignOutputs):
    rows: Floats


class Queries(MemberInput, total=False):
    regions: tuple[Integers, Floats]
    competence: Floats
    own_rows: Integers


def chunk_of(X: Any, rows: slice) -> Any:
    """A run of the user's rows, in their own container."""
    is_whole = isinstance(X, Mapping) or rows == slice(0, len(X))
    return X if is_whole else take_rows(X, rows)


def subset(arrays: Any, rows: Any) -> Any:
    return {name: values[rows] for name, values in arrays.items()}


def positions(labels: NDArray[Any], classes: NDArray[Any]) -> Any:
    """The position of each label among `classes`."""
    order = np.argsort(classes)
    try:
        found = order.take(np.searchsorted(classes, labels, sorter=order), mode="clip")
        unknown = labels[classes[found] != labels]
    except TypeError:
        unknown = labels.ravel()
    if len(unknown):
        raise ValueError(
            f"A member predicted {unknown.tolist()[0]!r}, which is not one of the "
            f"classes {classes.tolist()}."
        )
    return found


def foreign_outputs(votes: NDArray[Any], probabilities: NDArray[Any]) -> ForeignOutputs:
    outputs: ForeignOutputs = {"foreign_votes": np.ascontiguousarray(votes, dtype=np.uint16)}
    if probabilities.size:
        # Probabilities computed in float32 can pass 1 by rounding.
        flat = probabilities.clip(0, 1).reshape(len(votes), -1)
        outputs["foreign_probabilities"] = np.ascontiguousarray(flat, dtype=np.float64)
    return outputs
