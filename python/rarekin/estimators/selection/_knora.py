"""The K-nearest oracles."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from rarekin.estimators._base import State
from rarekin.estimators._declare import declared
from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._local import LocalSelector
from rarekin.training.selection._foreign import Batch
from rarekin.training.selection._prepared import PreparedPool


@declared
class _Eliminating(LocalSelector):
    def _protected_classes(self, prepared: PreparedPool) -> ArrayLike:
        """For each class, whether its nearest row must stay in the region."""
        raise NotImplementedError

    def _settings(self) -> State:
        return {"rule": "eliminate", "pick": "all", "mode": "selection"}

    def _learn(self, state: State, prepared: PreparedPool) -> None:
        super()._learn(state, prepared)
        state["settings"]["protected"] = np.array(self._protected_classes(prepared), dtype=float)


@declared
class KNORAE(_Eliminating):
    """KNORA-Eliminate: select the members that are right on the whole region.

    While there are none, the farthest neighbour is dropped. If the region empties, the members
    that are most accurate on all of it are selected.
    """

    def _protected_classes(self, prepared: PreparedPool) -> ArrayLike:
        return [False] * len(self.classes_)


@declared
class KNORAB(_Eliminating):
    """KNORA-Borderline: as KNORA-E, but the region keeps a neighbour of each of its classes.

    If no member is right on even those, KNORA-E decides on the original region.
    """

    def _protected_classes(self, prepared: PreparedPool) -> ArrayLike:
        return [True] * len(self.classes_)


@declared
class KNORABI(_Eliminating):
    """KNORA-Borderline-Imbalanced: as KNORA-E, but the region keeps its nearest minority row.

    If no member is right on even that, KNORA-E decides on the original region.
    """

    def _protected_classes(self, prepared: PreparedPool) -> ArrayLike:
        return self._rare_classes(prepared)


@declared
class KNORAU(LocalSelector):
    """KNORA-Union: each member gets a vote for each neighbour that it labels correctly."""

    def _settings(self) -> State:
        return {"rule": "union", "pick": "all", "mode": "weighting"}


@declared
class KNOP(LocalSelector):
    """K-nearest output profiles: KNORA-U among the rows on which the members answer most alike.

    `metric`, `scale` and `balanced_region` shape only the region for `fire` and the hardness
    shortcut, which stays in feature space.
    """

    _needs_probabilities: ClassVar[bool] = True

    def _settings(self) -> State:
        settings = {"rule": "profile_union", "pick": "all", "mode": "weighting"}
        unused: State = (
            {} if self.fire or self.hardness_threshold is not None else {"n_neighbors": 0}
        )
        return {**settings, **unused, "profile_depth": self._region_size()}

    def _given_regions(self, neighbors: Any, n_rows: int) -> Batch:
        return Selector._given_regions(self, neighbors, n_rows)
