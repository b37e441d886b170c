"""Multi-instance data: the container, and its encoding by a model's columns."""

from rarekin.model.bags._bags import Bags, is_bags
from rarekin.model.bags._encoding import encode_bags, fit_bag_columns

__all__ = ["Bags", "encode_bags", "fit_bag_columns", "is_bags"]
