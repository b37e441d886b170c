"""Ready-made pools for the selectors."""

from rarekin.training._pools import BalancedPool, LogisticPerceptron, bagged_perceptrons

__all__ = ["BalancedPool", "LogisticPerceptron", "bagged_perceptrons"]
