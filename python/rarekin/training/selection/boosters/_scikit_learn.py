"""scikit-learn's `GradientBoostingClassifier`."""

from typing import Any

import numpy as np

from rarekin.model.selection._pool import Link
from rarekin.training.selection.boosters._booster import Booster, Tree, largest_rounding_to_at_most


def read_gradient_boosting(estimator: Any, categorical: dict[int, list[Any]]) -> Booster | None:
    if categorical or not (estimator.init is None or estimator.init == "zero"):
        return None
    n_classes = len(estimator.classes_)
    intercepts = np.zeros(n_classes)
    if estimator.init is None:
        intercepts = np.log(estimator.init_.class_prior_.clip(np.finfo(np.float64).eps))
    factor = estimator.learning_rate
    if n_classes == 2:
        # The exponential loss boosts half of the log odds.
        factor *= -2 if estimator.loss == "exponential" else -1
        intercepts = -np.diff(intercepts)
    return Booster(
        Link.LOGISTIC if n_classes == 2 else Link.SOFTMAX,
        intercepts,
        [[_tree(own.tree_, factor) for own in stages] for stages in estimator.estimators_.T],
        accepts_nan=False,
        scores_first_class=n_classes == 2,
    )


def _tree(tree: Any, factor: float) -> Tree:
    return Tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        largest_rounding_to_at_most(tree.threshold),
        tree.missing_go_to_left,
        factor * tree.value[:, 0, 0],
    )
