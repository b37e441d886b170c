"""The competence rules. They mirror `rust/core/src/selection/rules`, which defines each."""

from enum import StrEnum

from rarekin.model._schema import Floats, Integers, state
from rarekin.model.selection._choice import Pick


class PlainRule(StrEnum):
    """The rules that have no settings."""

    UNION = "union"
    ACCURACY = "accuracy"
    ABOVE_CHANCE = "above_chance"
    STREAK = "streak"
    PRECISION = "precision"
    CLASS_WEIGHTED = "class_weighted"
    A_PRIORI = "a_priori"
    A_POSTERIORI = "a_posteriori"
    SUPPLIED = "supplied"


@state
class Eliminate:
    tag = "eliminate"
    protected: list[bool]


@state
class ProfileUnion:
    tag = "profile_union"
    n_profiles: int


@state
class Behaviour:
    tag = "behaviour"
    similarity_threshold: float


@state
class RarityWeighted:
    tag = "rarity_weighted"
    alpha: float


class SourceCompetence(StrEnum):
    REFERENCE = "reference"
    DIVERGENCE = "divergence"
    DIFFERENCE = "difference"
    EXPONENTIAL = "exponential"
    LOGARITHMIC = "logarithmic"


@state
class Potential:
    tag = "potential"
    source: SourceCompetence
    everywhere: bool


@state
class NaiveBayes:
    prior: float
    log_odds: Floats


@state
class Meta:
    tag = "meta"
    n_neighbors: int
    n_profiles: int
    ranking_depth: int | None
    classifier: NaiveBayes | None


@state
class Fixed:
    tag = "fixed"
    scores: Floats


@state
class Clusters:
    tag = "clusters"
    centres: Floats
    assignments: Integers
    scores: Floats
    pick: Pick


Rule = (
    PlainRule
    | Eliminate
    | ProfileUnion
    | Behaviour
    | RarityWeighted
    | Potential
    | Meta
    | Fixed
    | Clusters
)
