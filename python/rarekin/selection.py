"""Dynamic selection: for each row, pick the members of a pool that do well near it."""

from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._custom import CompetenceSelector, Region
from rarekin.estimators.selection._ensemble import DESKNN, DESMI, DESP
from rarekin.estimators.selection._knora import KNOP, KNORAB, KNORABI, KNORAE, KNORAU
from rarekin.estimators.selection._meta import METADES, METADESOracle
from rarekin.estimators.selection._potential import (
    DESKL,
    RRC,
    Exponential,
    Logarithmic,
    MinimumDifference,
)
from rarekin.estimators.selection._single import LCA, MCB, MLA, OLA, APosteriori, APriori, Rank
from rarekin.estimators.selection._static import (
    DESClustering,
    PoolVote,
    SingleBest,
    StaticSelection,
    oracle_score,
)
from rarekin.model.explanations._selection import SelectionExplanation

__all__ = [
    "DESKL",
    "DESKNN",
    "DESMI",
    "DESP",
    "KNOP",
    "KNORAB",
    "KNORABI",
    "KNORAE",
    "KNORAU",
    "LCA",
    "MCB",
    "METADES",
    "MLA",
    "OLA",
    "RRC",
    "APosteriori",
    "APriori",
    "CompetenceSelector",
    "DESClustering",
    "Exponential",
    "Logarithmic",
    "METADESOracle",
    "MinimumDifference",
    "PoolVote",
    "Rank",
    "Region",
    "SelectionExplanation",
    "Selector",
    "SingleBest",
    "StaticSelection",
    "oracle_score",
]
