"""Ready-made pools for the selectors."""

from rarekin.training.pools._balanced import BalancedPool
from rarekin.training.pools._perceptrons import LogisticPerceptron, bagged_perceptrons

__all__ = ["BalancedPool", "LogisticPerceptron", "bagged_perceptrons"]
