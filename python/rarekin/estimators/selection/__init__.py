"""The selectors. Each is a small class that names its rule and how members are picked."""

from rarekin.estimators.selection._custom import CompetenceSelector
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
)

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
    "SingleBest",
    "StaticSelection",
]
