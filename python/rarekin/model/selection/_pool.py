"""A pool's compiled members. It mirrors `rust/core/src/members`, which describes each field."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from rarekin.model._schema import Floats, Integers, state


class Link(StrEnum):
    """How a linear member's scores become probabilities."""

    NONE = "none"
    LOGISTIC = "logistic"
    SOFTMAX = "softmax"
    HUBER = "huber"


@state
class LinearState:
    members: Integers
    links: list[Link]
    score_offsets: Integers
    coefficients: Floats
    intercepts: Floats
    class_offsets: Integers
    classes: Integers


@state
class TreeState:
    members: Integers
    node_offsets: Integers
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    feature: NDArray[np.int32]
    threshold: Floats
    missing_goes_left: NDArray[np.uint8]
    leaf_values: Floats


@state
class PoolState:
    n_members: int
    n_classes: int
    n_features: int
    accepts_nan: bool
    linear: LinearState | None
    trees: TreeState | None
