"""Fuzzy and fuzzy rough classifiers, for rows and for bags."""

from rarekin.estimators.fuzzy._bags import BFMIC, BFRMIC, IFMIC, IFRMIC
from rarekin.estimators.fuzzy._rows import FRNN, FROVOCO, IFROWANN

__all__ = ["BFMIC", "BFRMIC", "FRNN", "FROVOCO", "IFMIC", "IFRMIC", "IFROWANN"]
