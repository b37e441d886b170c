"""A selector whose competence rule is a Python function."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, declared, parameter
from rarekin.estimators.selection._local import MODE_DOC, MODES, LocalSelector
from rarekin.model._threads import count_threads
from rarekin.training.selection._foreign import Batch
from rarekin.training.selection._prepared import PreparedPool


@dataclass(frozen=True)
class Region:
    """The regions of a batch of rows, nearest neighbour first. Classes are positions in `classes_`.

    Attributes
    ----------
    hits : bool array of shape (rows, neighbours, members)
        Whether each member labels each neighbour correctly.
    distances : array of shape (rows, neighbours)
    labels : array of shape (rows, neighbours)
        The neighbours' classes.
    votes : array of shape (rows, members)
        The class that each member gives the row itself.
    """

    hits: NDArray[np.bool_]
    distances: NDArray[np.float64]
    labels: NDArray[np.int64]
    votes: NDArray[np.uint16]


@declared
class CompetenceSelector(LocalSelector):
    """Select with your own competence rule. The other stages stay native."""

    competence: Any = parameter(
        None,
        "callable",
        "Maps a `Region` to an array of shape (rows, members), larger for a better member.",
    )
    threshold: float | None = parameter(
        None,
        "float or None",
        "Select the members above this competence, or all if none is. None selects the best.",
    )
    mode: str = choice("selection", MODES, MODE_DOC)

    def _settings(self) -> State:
        if not callable(self.competence):
            raise TypeError("competence must be a function from a Region to an array.")
        pick: State = (
            {"pick": "all"}
            if self.threshold is None
            else {"pick": "above", "threshold": float(self.threshold)}
        )
        return {"rule": "union", "mode": self.mode, **pick}

    def _learn(self, state: State, prepared: PreparedPool) -> None:
        super()._learn(state, prepared)
        state["hits"] = self._member_outputs(state)[0] == state["labels"][:, None]
        state["values_per_row"] = (
            min(self._region_size(), len(state["hits"])) * state["pool"]["n_members"]
        )

    def _python_part(self) -> str:
        return "its competence rule"

    def _complete(self, batch: Batch) -> Batch:
        found = self._native.explain(batch, count_threads(self.n_jobs))
        rows, distances, votes = (
            found[name].reshape(len(batch["rows"]), -1)
            for name in ("neighbors", "distances", "votes")
        )
        region = Region(
            self._state["hits"][rows], distances.copy(), self._state["labels"][rows], votes
        )
        competence = np.array(self.competence(region), dtype=np.float64, order="C")
        if competence.shape != votes.shape:
            raise ValueError(f"competence returned shape {competence.shape}, not {votes.shape}.")
        return batch | {"neighbors": rows, "distances": distances, "competence": competence}
