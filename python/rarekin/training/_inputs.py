"""Learning the columns of a training set, and encoding it."""

from typing import Any

from rarekin.model._model import require_bags
from rarekin.model.bags import Bags, encode_bags, fit_bag_columns
from rarekin.model.columns import Columns, Layout, Matrix


def encode_training_rows(
    X: Any, layout: Layout, max_categories: int, lenient: bool = False
) -> tuple[Columns, Matrix]:
    """The matrix is a copy, so the caller may overwrite `X` after `fit`."""
    columns = Columns.fit(X, layout, max_categories=max_categories, lenient=lenient)
    features = columns.encode(X)
    columns.check_finite(features)
    return columns, features.copy() if features is X or not features.flags.owndata else features


def encode_training_bags(X: Any) -> tuple[Columns, Bags]:
    require_bags(X)
    # Stacking the bags once spares each of the next steps from doing it.
    X = Bags(X)
    columns = fit_bag_columns(X)
    bags = encode_bags(columns, X)
    columns.check_finite(bags.instances)
    return columns, bags
