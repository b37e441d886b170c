"""The papers' names for settings, in the model's terms."""

from typing import NamedTuple

from rarekin.model.fuzzy._settings import (
    BagToBag,
    Family,
    Membership,
    Pairwise,
    PlainRelation,
    Relation,
)

FAMILIES = {"Strict": Family.STRICT, "Exp": Family.EXP, "Invadd": Family.INVADD, "Add": Family.ADD}

AGGREGATORS = {
    "Max": Family.STRICT,
    "MaxExp": Family.EXP,
    "MaxInvadd": Family.INVADD,
    "MaxAdd": Family.ADD,
    "Avg": Family.MEAN,
}

SIMILARITIES: dict[str, Relation] = {
    **{
        form + name.removeprefix("Strict"): BagToBag(family, average=form == "AvgH")
        for form in ("H", "AvgH")
        for name, family in FAMILIES.items()
    },
    "precomputed": PlainRelation.PRECOMPUTED,
}

# The minority's family, the majority's, and the gamma that sets the length of the minority's
# weights: 0 is the minority's size, 1 the majority's, and None the estimator's own gamma.
WEIGHTS: dict[str, tuple[str, str, float | None]] = {
    "W1": ("Add", "Add", 1),
    "W2": ("Add", "Exp", 1),
    "W3": ("Exp", "Add", 1),
    "W4": ("Exp", "Exp", 1),
    "W5": ("Add", "Add", None),
    "W6": ("Add", "Exp", None),
    "W7": ("Strict", "Strict", 1),
    "W8": ("Invadd", "Invadd", 1),
} | {f"{first}-{second}": (first, second, 0) for first in FAMILIES for second in FAMILIES}

# Up to this ratio of class sizes, bags count as balanced.
BALANCED_BAGS = 1.5


class AutoWeights(NamedTuple):
    """What "auto" means: W4 up to a ratio of class sizes, and other weights beyond it."""

    ratio: float
    beyond: str


def pairwise_rule(weights: str, auto: AutoWeights, gamma: float, minority: int | None) -> Pairwise:
    balanced_up_to, weights = auto if weights == "auto" else (0, weights)
    minority_family, majority_family, own_gamma = WEIGHTS[weights]
    return Pairwise(
        FAMILIES[minority_family],
        FAMILIES[majority_family],
        gamma=float(gamma if own_gamma is None else own_gamma),
        minority=minority,
        balanced_up_to=balanced_up_to,
    )


def memberships(relation: Relation, aggregator: str) -> Membership | None:
    return None if aggregator == "Crisp" else Membership(relation, AGGREGATORS[aggregator])
