"""The papers' names for settings, in the core's terms."""

from typing import Any

from numpy.typing import NDArray

from rarekin.estimators._base import State
from rarekin.training._labels import position_of

FAMILIES = ("Strict", "Exp", "Invadd", "Add")

AGGREGATORS = {
    "Max": "Strict",
    "MaxExp": "Exp",
    "MaxInvadd": "Invadd",
    "MaxAdd": "Add",
    "Avg": "Mean",
}

SIMILARITIES: dict[str, State] = {
    form + family.removeprefix("Strict"): {
        "kind": "bag_to_bag",
        "family": family,
        "average": form == "AvgH",
    }
    for form in ("H", "AvgH")
    for family in FAMILIES
} | {"precomputed": {"kind": "precomputed"}}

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

INSTANCES: State = {"kind": "instance_to_instance"}


def instance_to_bag(aggregator: str) -> State:
    return {"kind": "instance_to_bag", "family": AGGREGATORS[aggregator]}


def fuzzy_rule(aggregator: str) -> State:
    return {"kind": "fuzzy", "family": AGGREGATORS[aggregator]}


def pairwise_rule(weights: str, gamma: float, minority: object, classes: NDArray[Any]) -> State:
    minority_family, majority_family, own_gamma = WEIGHTS[weights]
    return {
        "kind": "pairwise",
        "minority_family": minority_family,
        "majority_family": majority_family,
        "gamma": float(gamma if own_gamma is None else own_gamma),
        "balanced_up_to": _BALANCED_RATIO if weights == "auto" else 0,
        "minority": None if minority is None else position_of(minority, classes, "minority"),
    }


def memberships(relation: State, aggregator: str) -> State | None:
    if aggregator == "Crisp":
        return None
    return {"relation": relation, "family": AGGREGATORS[aggregator]}


def settings(
    relation: State, rule: State, membership: State | None = None, pooling: str = "Avg"
) -> State:
    return {
        "relation": dict(relation),
        "rule": rule,
        "membership": membership,
        "pooling": AGGREGATORS[pooling],
    }
