"""What the compiled kinds of member share: their places in the pool, their scores, their nodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rarekin.model.bags._grouping import offsets_of
from rarekin.model.selection._pool import Link, NodeState, ScoreState


class Placed(NamedTuple):
    """A fitted estimator, and where it stands in the pool."""

    estimator: Any
    position: int
    columns: NDArray[np.intp]
    classes: NDArray[np.intp]


def joined(arrays: Sequence[NDArray[Any]], dtype: type) -> NDArray[Any]:
    return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype, casting="unsafe")


def lay_out_scores(
    members: Sequence[Placed], links: Sequence[Link], counts: Sequence[int]
) -> ScoreState:
    return ScoreState(
        members=np.array([member.position for member in members], dtype=np.int64),
        links=list(links),
        score_offsets=offsets_of(counts),
        class_offsets=offsets_of([len(member.classes) for member in members]),
        classes=joined([member.classes for member in members], np.int64),
    )


def join_nodes(trees: Sequence[Any], features: Sequence[NDArray[Any]]) -> NodeState:
    """Join trees that have the arrays of scikit-learn's `tree_`, with these `features` instead."""
    return NodeState(
        offsets=offsets_of([len(own) for own in features]),
        left=joined([tree.children_left for tree in trees], np.int32),
        right=joined([tree.children_right for tree in trees], np.int32),
        feature=joined(features, np.int32),
        threshold=joined([tree.threshold for tree in trees], np.float64),
        missing_goes_left=joined([tree.missing_go_to_left for tree in trees], np.uint8),
    )
