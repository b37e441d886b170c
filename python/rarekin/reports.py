"""`evaluate`, and the types of its result."""

from rarekin.evaluation._drift import Drift
from rarekin.evaluation._evaluate import evaluate
from rarekin.evaluation._evaluation import Evaluation
from rarekin.evaluation._intervals import Estimate
from rarekin.evaluation._performance import Budget

__all__ = ["Budget", "Drift", "Estimate", "Evaluation", "evaluate"]
