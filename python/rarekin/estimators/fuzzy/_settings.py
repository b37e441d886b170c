"""The papers' names for settings, in the model's terms."""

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
    "auto": ("Add", "Exp", None),
    "W1": ("Add", "Add", 1),
    "W2": ("Add", "Exp", 1),
    "W3": ("Exp", "Add", 1),
    "W4": ("Exp", "Exp", 1),
    "W5": ("Add", "Add", None),
    "W6": ("Add", "Exp", None),
    "W7": ("Strict", "Strict", 1),
    "W8": ("Invadd", "Invadd", 1),
} | {f"{first}-{second}": (first, second, 0) for first in FAMILIES for second in FAMILIES}

# Up to this ratio of class sizes, "auto" is W4 and not W6. FROVOCO draws the same line.
_BALANCED_RATIO = 9


def pairwise_rule(weights: str, gamma: float, minority: int | None) -> Pairwise:
    minority_family, majority_family, own_gamma = WEIGHTS[weights]
    return Pairwise(
        FAMILIES[minority_family],
        FAMILIES[majority_family],
        gamma=float(gamma if own_gamma is None else own_gamma),
        minority=minority,
        balanced_up_to=_BALANCED_RATIO if weights == "auto" else 0,
    )


def memberships(relation: Relation, aggregator: str) -> Membership | None:
    return None if aggregator == "Crisp" else Membership(relation, AGGREGATORS[aggregator])
