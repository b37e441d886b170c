"""The K-nearest oracles."""

from typing import ClassVar

from rarekin.estimators._declare import declared
from rarekin.estimators.selection._local import LocalSelector
from rarekin.model.selection._choice import Choice, Mode, PlainPick
from rarekin.model.selection._rules import Eliminate, PlainRule, ProfileUnion, Rule
from rarekin.model.selection._state import RegionSettings
from rarekin.training.pools._balanced import LINEAR
from rarekin.training.selection._prepared import PreparedPool


@declared
class KNORAE(LocalSelector):
    """KNORA-Eliminate: select the members that are right on the whole region.

    While there are none, the farthest neighbour is dropped. If the region empties, the members
    that are most accurate on all of it are selected.
    """

    _default_members = LINEAR

    def _rule(self, prepared: PreparedPool) -> Rule:
        return Eliminate(protected=[False] * len(prepared.classes))


@declared
class KNORAB(LocalSelector):
    """KNORA-Borderline: as KNORA-E, but the region keeps a neighbour of each of its classes.

    If no member is right on even those, KNORA-E decides on the original region.
    """

    _default_members = LINEAR

    def _rule(self, prepared: PreparedPool) -> Rule:
        return Eliminate(protected=[True] * len(prepared.classes))


@declared
class KNORABI(LocalSelector):
    """KNORA-Borderline-Imbalanced: as KNORA-E, but the region keeps its nearest minority row.

    If no member is right on even that, KNORA-E decides on the original region.
    """

    _default_members = LINEAR

    def _rule(self, prepared: PreparedPool) -> Rule:
        return Eliminate(protected=self._rare_classes(prepared).tolist())


@declared
class KNORAU(LocalSelector):
    """KNORA-Union: each member gets a vote for each neighbour that it labels correctly."""

    def _rule(self, prepared: PreparedPool) -> Rule:
        return PlainRule.UNION

    def _choice(self, n_classes: int) -> Choice:
        return Choice(PlainPick.EVERYBODY, Mode.WEIGHTING)


@declared
class KNOP(LocalSelector):
    """K-nearest output profiles: KNORA-U among the rows on which the members answer most alike.

    `metric`, `scale` and `balanced_region` shape only the region for `fire` and the hardness
    shortcut, which stays in feature space.
    """

    _needs_probabilities: ClassVar[bool] = True
    _default_members = LINEAR

    def _rule(self, prepared: PreparedPool) -> Rule:
        return ProfileUnion(self._region_size())

    def _choice(self, n_classes: int) -> Choice:
        return Choice(PlainPick.EVERYBODY, Mode.WEIGHTING)

    def _region(self) -> RegionSettings | None:
        return super()._region() if self.fire or self.hardness_threshold is not None else None
