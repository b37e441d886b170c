"""`compare`, and the types of its result."""

from rarekin.evaluation._compare import compare
from rarekin.evaluation._result import Comparison, Failure
from rarekin.evaluation._statistics import Duel, Friedman

__all__ = ["Comparison", "Duel", "Failure", "Friedman", "compare"]
