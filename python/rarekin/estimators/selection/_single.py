"""Methods that select one member."""

from typing import ClassVar

from rarekin.estimators._declare import choice, declared, number, with_default
from rarekin.estimators.selection._local import LocalSelector
from rarekin.model.selection._choice import Choice, ClearBest, Draw, Pick, PlainPick
from rarekin.model.selection._rules import Behaviour, PlainRule, Rule
from rarekin.training.pools._balanced import STEADY, TREES
from rarekin.training.selection._prepared import PreparedPool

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

    _default_members = STEADY
    _plain_rule: ClassVar[PlainRule]
    _least_competence: ClassVar[float] = 0
    """'diff' passes over members below this, unless all are."""

    def _rule(self, prepared: PreparedPool) -> Rule:
        return self._plain_rule

    def _choice(self, n_classes: int) -> Choice:
        margin, seed = float(self.margin), self._seed()
        picks: dict[str, Pick] = {
            "best": PlainPick.BEST,
            "all": PlainPick.ALL_BEST,
            "random": Draw(margin=0, floor=0, seed=seed),
            "diff": Draw(margin, self._least_competence, seed),
            "vote": ClearBest(margin),
        }
        return Choice(picks[self.tie_rule])


@declared
class OLA(_SingleMember):
    """Overall local accuracy: select the member that is right on the most neighbours."""

    _plain_rule = PlainRule.ACCURACY


@declared
class LCA(_SingleMember):
    """Local class accuracy: select by local precision for the class that a member predicts."""

    _plain_rule = PlainRule.PRECISION


@declared
class MLA(_SingleMember):
    """Modified local accuracy: select by hits in the predicted class, weighted by 1/distance."""

    _plain_rule = PlainRule.CLASS_WEIGHTED


@declared
class Rank(_SingleMember):
    """Select the member that is right on the longest run of neighbours, from the nearest."""

    _plain_rule = PlainRule.STREAK


@declared
class _Probabilistic(_SingleMember):
    tie_rule: str = with_default(_SingleMember, "tie_rule", "diff")

    _needs_probabilities = True
    _least_competence = 0.5


@declared
class APriori(_Probabilistic):
    """Select by the probability given to each neighbour's class, weighted by 1/distance."""

    _plain_rule = PlainRule.A_PRIORI


@declared
class APosteriori(_Probabilistic):
    """Select by how much of the probability for the predicted class falls on neighbours of it."""

    _plain_rule = PlainRule.A_POSTERIORI


@declared
class MCB(_SingleMember):
    """Multiple classifier behaviour: OLA on the neighbours that the pool labels like the row."""

    tie_rule: str = with_default(_SingleMember, "tie_rule", "vote")
    similarity_threshold: float = number(
        0.7,
        "A neighbour counts if more than this share of the members label it as they do the row.",
    )

    # The whole pool votes unless one member stands out.
    _default_members = TREES

    def _rule(self, prepared: PreparedPool) -> Rule:
        return Behaviour(float(self.similarity_threshold))
