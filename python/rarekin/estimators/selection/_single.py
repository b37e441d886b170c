"""Methods that select one member."""

from typing import ClassVar

from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, declared, number, with_default
from rarekin.estimators.selection._local import LocalSelector

TIE_RULES = ("best", "all", "random", "diff", "vote")


@declared
class _SingleMember(LocalSelector):
    tie_rule: str = choice(
        "best",
        TIE_RULES,
        "'best' takes the first of the most competent members, 'all' lets them vote and 'random' "
        "draws one. 'diff' draws among those less than `margin` behind the best. 'vote' takes the "
        "best if it leads by more than `margin`, and otherwise lets the whole pool vote.",
    )
    margin: float = number(
        0.1, "The difference in competence that 'diff' and 'vote' take as clear."
    )

    _rule: ClassVar[str]
    _least_competence: ClassVar[float] = 0
    """'diff' passes over members below this, unless all are."""

    def _settings(self) -> State:
        return {
            "rule": self._rule,
            "pick": self.tie_rule,
            "mode": "selection",
            "margin": float(self.margin),
            "floor": self._least_competence,
            "seed": self._seed(),
        }


@declared
class OLA(_SingleMember):
    """Overall local accuracy: select the member that is right on the most neighbours."""

    _rule = "accuracy"


@declared
class LCA(_SingleMember):
    """Local class accuracy: select by local precision for the class that a member predicts."""

    _rule = "precision"


@declared
class MLA(_SingleMember):
    """Modified local accuracy: select by hits in the predicted class, weighted by 1/distance."""

    _rule = "class_weighted"
    _needs_distances = True


@declared
class Rank(_SingleMember):
    """Select the member that is right on the longest run of neighbours, from the nearest."""

    _rule = "streak"


@declared
class _Probabilistic(_SingleMember):
    tie_rule: str = with_default(_SingleMember, "tie_rule", "diff")

    _needs_probabilities = True
    _needs_distances = True
    _least_competence = 0.5


@declared
class APriori(_Probabilistic):
    """Select by the probability given to each neighbour's class, weighted by 1/distance."""

    _rule = "a_priori"


@declared
class APosteriori(_Probabilistic):
    """Select by how much of the probability for the predicted class falls on neighbours of it."""

    _rule = "a_posteriori"


@declared
class MCB(_SingleMember):
    """Multiple classifier behaviour: OLA on the neighbours that the pool labels like the row."""

    tie_rule: str = with_default(_SingleMember, "tie_rule", "vote")
    similarity_threshold: float = number(
        0.7,
        "A neighbour counts if more than this share of the members label it as they do the row.",
    )

    _rule = "behaviour"

    def _settings(self) -> State:
        return super()._settings() | {"similarity_threshold": float(self.similarity_threshold)}
