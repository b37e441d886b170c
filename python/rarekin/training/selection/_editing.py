"""Edited nearest neighbours, by which FIRE-DES++ cleans the selection set."""

import numpy as np
from numpy.typing import NDArray

from rarekin._core import NeighbourIndex
from rarekin.model._schema import Floats, Integers, to_tree
from rarekin.model._space import Space

_NEIGHBORS = 3


def survives_editing(
    rows: Floats, labels: Integers, space: Space, rare: NDArray[np.bool_], threads: int
) -> NDArray[np.bool_]:
    """A row goes if its neighbours favour another class, unless its own class is `rare`."""
    found, _ = NeighbourIndex(to_tree(space), rows, _NEIGHBORS + 1, threads).query(rows, threads)
    # Among duplicates a row need not be its own nearest, or be found at all.
    itself_last = np.argsort(found == np.arange(len(rows))[:, None], axis=1, kind="stable")
    around = labels[np.take_along_axis(found, itself_last[:, :-1], axis=1)]
    commonest = (around[:, :, None] == around[:, None]).sum(axis=2).max(axis=1, initial=0)
    survives = rare[labels] | ((around == labels[:, None]).sum(axis=1) >= commonest)
    return survives if survives.any() else ~survives
