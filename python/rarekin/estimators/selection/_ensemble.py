"""Methods that select several members by their local accuracy."""

from rarekin.estimators._declare import choice, declared, flag, number
from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._local import MODE_DOC, LocalSelector
from rarekin.model.selection._choice import Above, Choice, Diverse, DiversityMeasure, Mode, TopShare
from rarekin.model.selection._rules import PlainRule, RarityWeighted, Rule
from rarekin.training.pools._balanced import LINEAR
from rarekin.training.selection._prepared import PreparedPool

_ACCURATE_DOC = "The share of the members, rounded down, that is kept for its competence."


@declared
class DESP(LocalSelector):
    """DES-Performance: select the members that beat guessing on the region, or else all."""

    mode: str = choice("selection", Mode, MODE_DOC)

    def _rule(self, prepared: PreparedPool) -> Rule:
        return PlainRule.ABOVE_CHANCE

    def _choice(self, n_classes: int) -> Choice:
        return Choice(Above(0), Mode(self.mode))


@declared
class DESMI(LocalSelector):
    """DES for multi-class imbalance: select by accuracy, weighting locally rare classes more."""

    accurate_share: float = number(0.4, _ACCURATE_DOC, ends="right")
    alpha: float = number(
        0.9, "A neighbour weighs 1 / (1 + exp(alpha × its class's count in the region)).", high=1e6
    )

    _default_members = LINEAR

    def _rule(self, prepared: PreparedPool) -> Rule:
        return RarityWeighted(float(self.alpha))

    def _choice(self, n_classes: int) -> Choice:
        return Choice(TopShare(float(self.accurate_share)))


@declared
class DiverseSelector(Selector):
    """Keeps the most accurate members, then those of them that differ most from the others."""

    accurate_share: float = number(0.5, _ACCURATE_DOC, ends="right")
    diverse_share: float = number(
        0.3,
        "The share of the members, rounded up, that is then kept for its diversity.",
        ends="right",
    )
    diversity: str = choice(
        "double_fault",
        DiversityMeasure,
        "How the errors of two members are compared.",
    )
    more_diverse: bool = flag("Keep the most diverse members, rather than the least.", default=True)

    def _diverse(self) -> Diverse:
        if self.diverse_share > self.accurate_share:
            raise ValueError("diverse_share must not exceed accurate_share.")
        shares = float(self.accurate_share), float(self.diverse_share)
        return Diverse(*shares, DiversityMeasure(self.diversity), bool(self.more_diverse))


@declared
class DESKNN(DiverseSelector, LocalSelector):
    """DES-KNN: of the members most accurate on the region, select the most diverse there."""

    _default_members = LINEAR

    def _rule(self, prepared: PreparedPool) -> Rule:
        return PlainRule.ACCURACY

    def _choice(self, n_classes: int) -> Choice:
        return Choice(self._diverse())
