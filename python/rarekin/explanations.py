"""The types that `explain` and `contributions` return."""

from rarekin.model.explanations._base import Explanation, RowExplanation
from rarekin.model.explanations._committee import (
    CommitteeExplanation,
    Contribution,
    Neighbor,
    Opinion,
    Verdict,
)
from rarekin.model.explanations._contributions import Contributions
from rarekin.model.explanations._fuzzy import Evidence, FuzzyExplanation, Match, Reason, Witness
from rarekin.model.explanations._instances import Instance
from rarekin.model.explanations._selection import SelectionExplanation

__all__ = [
    "CommitteeExplanation",
    "Contribution",
    "Contributions",
    "Evidence",
    "Explanation",
    "FuzzyExplanation",
    "Instance",
    "Match",
    "Neighbor",
    "Opinion",
    "Reason",
    "RowExplanation",
    "SelectionExplanation",
    "Verdict",
    "Witness",
]
