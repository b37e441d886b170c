"""The types that `explain` returns."""

from rarekin.model.explanations._base import Explanation, RowExplanation
from rarekin.model.explanations._committee import CommitteeExplanation, Neighbor, Opinion, Verdict
from rarekin.model.explanations._fuzzy import Evidence, FuzzyExplanation, Match, Reason, Witness
from rarekin.model.explanations._selection import SelectionExplanation

__all__ = [
    "CommitteeExplanation",
    "Evidence",
    "Explanation",
    "FuzzyExplanation",
    "Match",
    "Neighbor",
    "Opinion",
    "Reason",
    "RowExplanation",
    "SelectionExplanation",
    "Verdict",
    "Witness",
]
