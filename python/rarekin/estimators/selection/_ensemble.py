"""Methods that select several members by their local accuracy."""

from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, declared, flag, number
from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._local import MODE_DOC, MODES, LocalSelector

_ACCURATE_DOC = "The share of the members, rounded down, that is kept for its competence."


@declared
class DESP(LocalSelector):
    """DES-Performance: select the members that beat guessing on the region, or else all."""

    mode: str = choice("selection", MODES, MODE_DOC)

    def _settings(self) -> State:
        return {"rule": "above_chance", "pick": "above", "threshold": 0, "mode": self.mode}


@declared
class DESMI(LocalSelector):
    """DES for multi-class imbalance: select by accuracy, weighting locally rare classes more."""

    accurate_share: float = number(0.4, _ACCURATE_DOC, ends="right")
    alpha: float = number(
        0.9, "A neighbour weighs 1 / (1 + exp(alpha × its class's count in the region)).", high=1e6
    )

    def _settings(self) -> State:
        return {
            "rule": "rarity_weighted",
            "alpha": float(self.alpha),
            "pick": "top",
            "accurate_share": float(self.accurate_share),
            "mode": "selection",
        }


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
        ("double_fault", "q", "ratio"),
        "How the errors of two members are compared.",
    )
    more_diverse: bool = flag("Keep the most diverse members, rather than the least.", default=True)

    def _diversity_settings(self) -> State:
        if self.diverse_share > self.accurate_share:
            raise ValueError("diverse_share must not exceed accurate_share.")
        return {
            "accurate_share": float(self.accurate_share),
            "diverse_share": float(self.diverse_share),
            "diversity": self.diversity,
            "more_diverse": bool(self.more_diverse),
            "mode": "selection",
        }


@declared
class DESKNN(DiverseSelector, LocalSelector):
    """DES-KNN: of the members most accurate on the region, select the most diverse there."""

    def _settings(self) -> State:
        return {"rule": "accuracy", "pick": "diverse", **self._diversity_settings()}
