"""Regions that the user supplies with `neighbors=`, in place of the search."""

from typing import Any

import numpy as np

from rarekin.model._schema import Floats, Integers
from rarekin.model.selection._rules import Meta, PlainRule, Potential, ProfileUnion
from rarekin.model.selection._state import SelectorState

_WEIGHTED_BY_DISTANCE = (PlainRule.CLASS_WEIGHTED, PlainRule.A_PRIORI, PlainRule.A_POSTERIORI)


def read_regions(
    neighbors: Any, n_rows: int, selector: SelectorState, selection_rows: Integers
) -> tuple[Integers, Floats]:
    """Return each row's neighbours as places in the selection set, and their distances."""
    rule = selector.rule
    reads_more = isinstance(rule, ProfileUnion) or (isinstance(rule, Potential) and rule.everywhere)
    if selector.region is None or reads_more:
        raise ValueError("This selector has no region that neighbors= could replace.")

    distances, rows = neighbors if isinstance(neighbors, tuple) else (None, neighbors)
    rows = np.asarray(rows)
    if rows.dtype.kind not in "iu" or rows.ndim != 2 or len(rows) != n_rows or not rows.size:
        raise ValueError(f"neighbors must hold row numbers of shape ({n_rows}, k).")
    if isinstance(rule, Meta) and rows.shape[1] != (
        k := min(rule.n_neighbors, len(selection_rows))
    ):
        raise ValueError(f"META-DES needs exactly {k} neighbours for each row.")
    places = np.searchsorted(selection_rows, rows).clip(max=len(selection_rows) - 1)
    if (outside := rows[selection_rows[places] != rows]).size:
        raise ValueError(
            f"Neighbour {outside[0]} is not in selection_rows_; search those rows only."
        )

    if distances is None:
        if isinstance(rule, Potential) or rule in _WEIGHTED_BY_DISTANCE:
            raise ValueError("This selector needs neighbors=(distances, rows).")
        distances = np.full(rows.shape, np.nan)
    elif np.shape(distances) != rows.shape or np.isnan(distances).any():
        raise ValueError("neighbors=(distances, rows) needs a distance for each neighbour.")
    return np.ascontiguousarray(places, np.int64), np.array(distances, np.float64, order="C")
