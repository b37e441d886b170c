"""A boosted classifier in no library's terms."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.model._schema import Floats
from rarekin.model.selection._pool import Link

NO_GAP = (np.inf, -np.inf)


@dataclass
class Tree:
    """Arrays by node, named as in scikit-learn. The root is first, and a leaf's children are −1."""

    children_left: NDArray[Any]
    children_right: NDArray[Any]
    feature: NDArray[Any]
    threshold: Floats
    """A float64 value goes left if it is at most this."""
    missing_go_to_left: NDArray[Any]
    value: Floats
    categories: dict[int, NDArray[Any]] = field(default_factory=dict)
    """For the nodes that have them in place of a threshold: the codes that go left."""


@dataclass
class Booster:
    link: Link
    intercepts: Floats
    trees: list[list[Tree]]
    """For each score."""
    category_names: dict[int, list[Any]] = field(default_factory=dict)
    """For each feature that the library read from a categorical column: each code's category."""
    number_gap: tuple[float, float] = NO_GAP
    """The range of values that count as missing at a threshold."""
    category_gap: tuple[float, float] = NO_GAP
    accepts_nan: bool = True
    scores_first_class: bool = False
    """Whether a single score stands for the first class, so that a tie goes to the second."""


def largest_rounding_to_at_most(thresholds: Any) -> Floats:
    """The float64 thresholds that split as these do once values are rounded to float32."""
    with np.errstate(over="ignore"):
        below = np.asarray(thresholds).astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)
