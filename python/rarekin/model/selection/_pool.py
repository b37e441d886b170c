"""A pool's compiled members. It mirrors `rust/core/src/members`, which describes each field."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from rarekin.model._schema import Floats, Integers, state


class Link(StrEnum):
    """How a member's scores become probabilities."""

    NONE = "none"
    LOGISTIC = "logistic"
    SOFTMAX = "softmax"
    HUBER = "huber"


@state
class ScoreState:
    members: Integers
    links: list[Link]
    score_offsets: Integers
    class_offsets: Integers
    classes: Integers


@state
class LinearState:
    scores: ScoreState
    coefficients: Floats
    intercepts: Floats


@state
class NodeState:
    offsets: Integers
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    feature: NDArray[np.int32]
    threshold: Floats
    missing_goes_left: NDArray[np.uint8]


@state
class TreeState:
    members: Integers
    nodes: NodeState
    leaf_offsets: Integers
    leaf_classes: NDArray[np.uint16]
    leaf_probabilities: Floats


@state
class BoostedState:
    scores: ScoreState
    intercepts: Floats
    tree_offsets: Integers
    nodes: NodeState
    leaf_values: Floats
    input_features: Integers
    input_gaps: Floats
    category_nodes: Integers
    category_offsets: Integers
    categories: NDArray[np.int32]


@state
class RampState:
    feature: Integers
    low: Floats
    high: Floats
    centre: Floats
    weight: Floats
    missing: Floats


@state
class PoolState:
    n_members: int
    n_classes: int
    n_features: int
    complete_features: Integers
    ramps: RampState | None
    linear: LinearState | None
    trees: TreeState | None
    boosted: BoostedState | None
