"""The selectors, and the types that they work with."""

from rarekin.estimators import selection as _selectors
from rarekin.estimators.selection import *  # noqa: F403
from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._static import oracle_score
from rarekin.model.explanations._selection import SelectionExplanation
from rarekin.training.selection._python_rules import Region

__all__ = ["Region", "SelectionExplanation", "Selector", "oracle_score"]
__all__ += _selectors.__all__
