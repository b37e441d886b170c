"""Classifiers for imbalanced data that judge each row, or bag, by its neighbourhood."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so that `Predictor` and the command line need not import scikit-learn.
_EXPORTS: dict[str, list[str]] = {
    ".model.bags": ["Bags"],
    ".comparison": ["compare"],
    ".estimators.fuzzy": ["BFMIC", "BFRMIC", "FRNN", "FROVOCO", "IFMIC", "IFRMIC", "IFROWANN"],
    ".estimators._saving": ["load", "save"],
    ".io._read": ["read_bags", "read_table"],
    ".estimators._recommended": ["RarekinClassifier"],
    ".model._predictor": ["Predictor"],
    ".reports": ["evaluate"],
    ".selection": [
        *("KNORAB", "KNORABI", "KNORAE", "KNORAU", "KNOP"),
        *("DESP", "DESKNN", "DESMI", "DESClustering", "METADES", "METADESOracle"),
        *("RRC", "DESKL", "MinimumDifference", "Exponential", "Logarithmic"),
        *("OLA", "LCA", "MLA", "APriori", "APosteriori", "MCB", "Rank"),
        *("CompetenceSelector", "PoolVote", "SingleBest", "StaticSelection", "oracle_score"),
    ],
}

if TYPE_CHECKING:
    from rarekin.comparison import compare as compare
    from rarekin.estimators._recommended import RarekinClassifier as RarekinClassifier
    from rarekin.estimators._saving import load as load
    from rarekin.estimators._saving import save as save
    from rarekin.estimators.fuzzy import BFMIC as BFMIC
    from rarekin.estimators.fuzzy import BFRMIC as BFRMIC
    from rarekin.estimators.fuzzy import FRNN as FRNN
    from rarekin.estimators.fuzzy import FROVOCO as FROVOCO
    from rarekin.estimators.fuzzy import IFMIC as IFMIC
    from rarekin.estimators.fuzzy import IFRMIC as IFRMIC
    from rarekin.estimators.fuzzy import IFROWANN as IFROWANN
    from rarekin.io._read import read_bags as read_bags
    from rarekin.io._read import read_table as read_table
    from rarekin.model._predictor import Predictor as Predictor
    from rarekin.model.bags import Bags as Bags
    from rarekin.reports import evaluate as evaluate
    from rarekin.selection import *  # noqa: F403

_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name in ("comparison", "explanations", "pools", "reports", "selection"):
        return import_module(f".{name}", __name__)
    if name == "__version__":
        return import_module("._core", __name__).__version__
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'rarekin' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_MODULE_OF[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
