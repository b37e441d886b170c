"""Selectors that judge the members on a region of competence."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rarekin._core import NeighbourIndex
from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, count, declared, flag, number, parameter
from rarekin.estimators.selection._base import Selector
from rarekin.model._threads import count_threads
from rarekin.training._labels import position_of
from rarekin.training._space import METRICS, SCALES
from rarekin.training.selection._foreign import Batch
from rarekin.training.selection._prepared import PreparedPool

MODES = ("selection", "weighting", "hybrid")
MODE_DOC = (
    "Whether the selected members vote equally, all members vote with their competences as "
    "weights, or the selected members do."
)
SCALE_DOC = "How features are scaled to measure distances. The members see them unscaled."
_EDITING_NEIGHBORS = 3


@declared
class LocalSelector(Selector):
    """The base class of the methods that use each row's nearest rows of the selection set."""

    n_neighbors: int = count(7, "The size of the region. A smaller selection set is used whole.")
    fire: bool = flag(
        "FIRE-DES: consider only members that are right on neighbours of two classes, if any are."
    )
    metric: str = choice("euclidean", METRICS, "The distance between rows.")
    scale: str | None = choice("standard", SCALES, SCALE_DOC)
    balanced_region: bool = flag("FIRE-DES++: take `n_neighbors` rows of every class.")
    edit: bool = flag(
        "FIRE-DES++: drop each majority row that its three nearest selection rows outvote."
    )
    minority: Any = parameter(
        None,
        "label, list of labels or None",
        "The classes that KNORA-BI and `edit` protect. None is every class below the mean size.",
    )
    hardness_threshold: float | None = number(
        None,
        "Where the members disagree, but fewer than this share of the neighbours differ from their "
        "commonest label, the neighbours' labels decide. None turns that off.",
        high=0.5,
    )
    hardness_neighbors: int | None = count(
        None, "How many of the nearest rows in the region measure hardness. None is `n_neighbors`."
    )

    _needs_distances: ClassVar[bool] = False

    def _space(self) -> tuple[str, str | None]:
        return self.metric, self.scale

    def _region_size(self) -> int:
        return int(self.n_neighbors)

    def _learn(self, state: State, prepared: PreparedPool) -> None:
        settings = state["settings"]
        settings.setdefault("n_neighbors", self._region_size())
        settings.update(fire=bool(self.fire), balanced_region=bool(self.balanced_region))
        if self.hardness_threshold is not None:
            settings["hardness_threshold"] = float(self.hardness_threshold)
            settings["hardness_neighbors"] = int(self.hardness_neighbors or self._region_size())
        rare = self._rare_classes(prepared)
        if self.edit:
            keep_rows(state, _survives_editing(state, rare, count_threads(self.n_jobs)))

    def _rare_classes(self, prepared: PreparedPool) -> NDArray[np.bool_]:
        if self.minority is None:
            sizes = np.bincount(prepared.labels(), minlength=len(self.classes_))
            return sizes < sizes[sizes > 0].mean()
        named = self.minority if np.ndim(self.minority) else [self.minority]
        rare = [position_of(label, self.classes_, "minority") for label in named]
        return np.isin(range(len(self.classes_)), rare)

    def _given_regions(self, neighbors: Any, n_rows: int) -> Batch:
        distances, rows = neighbors if isinstance(neighbors, tuple) else (None, neighbors)
        rows = np.asarray(rows)
        if rows.dtype.kind not in "iu" or rows.ndim != 2 or len(rows) != n_rows or not rows.size:
            raise ValueError(f"neighbors must hold row numbers of shape ({n_rows}, k).")
        known = self._state["selection_rows"]
        places = np.searchsorted(known, rows).clip(max=len(known) - 1)
        if (outside := rows[known[places] != rows]).size:
            raise ValueError(
                f"Neighbour {outside[0]} is not in selection_rows_; search those rows only."
            )
        if distances is None:
            if self._needs_distances:
                raise ValueError(f"{type(self).__name__} needs neighbors=(distances, rows).")
            distances = np.full(rows.shape, np.nan)
        elif np.shape(distances) != rows.shape or np.isnan(distances).any():
            raise ValueError("neighbors=(distances, rows) needs a distance for each neighbour.")
        return {
            "neighbors": np.ascontiguousarray(places, dtype=np.int64),
            "distances": np.array(distances, dtype=np.float64, order="C"),
        }


def keep_rows(state: State, rows: Any) -> None:
    """Narrow the selection set."""
    state["selection"] = {name: values[rows] for name, values in state["selection"].items()}
    state["labels"], state["selection_rows"] = state["labels"][rows], state["selection_rows"][rows]


def _survives_editing(state: State, rare: NDArray[np.bool_], threads: int) -> NDArray[np.bool_]:
    """Edited nearest neighbours: a row goes if its neighbours favour another class."""
    rows, labels = state["selection"]["rows"], state["labels"]
    found, _ = NeighbourIndex(state["space"], rows, _EDITING_NEIGHBORS + 1, threads).query(
        rows, threads
    )
    # Among duplicates a row need not be its own nearest, or be found at all.
    itself_last = np.argsort(found == np.arange(len(rows))[:, None], axis=1, kind="stable")
    around = labels[np.take_along_axis(found, itself_last[:, :-1], axis=1)]
    commonest = (around[:, :, None] == around[:, None]).sum(axis=2).max(axis=1, initial=0)
    survives = rare[labels] | ((around == labels[:, None]).sum(axis=1) >= commonest)
    return survives if survives.any() else ~survives
