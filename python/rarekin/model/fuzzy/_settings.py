"""A fuzzy classifier's settings. They mirror `rust/core/src/fuzzy`, which describes each field."""

from enum import StrEnum

from rarekin.model._schema import state


class Family(StrEnum):
    """How OWA weights fall with rank."""

    STRICT = "strict"
    EXP = "exp"
    INVADD = "invadd"
    ADD = "add"
    MEAN = "mean"


class PlainRelation(StrEnum):
    INSTANCE_TO_INSTANCE = "instance_to_instance"
    PRECOMPUTED = "precomputed"


@state
class BagToBag:
    tag = "bag_to_bag"
    family: Family
    average: bool


@state
class InstanceToBag:
    tag = "instance_to_bag"
    family: Family


Relation = PlainRelation | BagToBag | InstanceToBag


class Approximation(StrEnum):
    BOTH = "both"
    UPPER = "upper"
    LOWER = "lower"


@state
class Fuzzy:
    tag = "fuzzy"
    family: Family


@state
class Nearest:
    tag = "nearest"
    family: Family
    k: int
    approximation: Approximation


@state
class Pairwise:
    tag = "pairwise"
    minority_family: Family
    majority_family: Family
    gamma: float
    minority: int | None
    balanced_up_to: float


@state
class Affinity:
    tag = "affinity"
    k: int
    threshold: float


@state
class Membership:
    relation: Relation
    family: Family


@state
class Settings:
    relation: Relation
    rule: Fuzzy | Nearest | Pairwise | Affinity
    membership: Membership | None = None
    pooling: Family = Family.MEAN
