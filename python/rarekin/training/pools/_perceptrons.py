"""The pool of the KNORA-B paper."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import Perceptron


def bagged_perceptrons(
    n_estimators: int = 100, *, probability: bool = False, random_state: Any = None
) -> BaggingClassifier:
    """The pool of the KNORA-B paper: bagged perceptrons, each trained for five epochs.

    Perceptrons need scaled features, so put a scaler before this pool in a Pipeline.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of members.
    probability : bool, default=False
        Use :class:`LogisticPerceptron`, for selectors that need probabilities.
    random_state : int, RandomState or None, default=None
        Seeds the bootstrap samples and the perceptrons.
    """
    member = (LogisticPerceptron if probability else Perceptron)(max_iter=5, tol=None)
    return BaggingClassifier(member, n_estimators=n_estimators, random_state=random_state)


class LogisticPerceptron(Perceptron):
    """A perceptron whose probabilities are the logistic function of its scores.

    They order rows as the scores do, but are not calibrated.
    """

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return a column of probabilities for each class."""
        curves = expit(self.decision_function(X))
        if curves.ndim == 1:
            return np.column_stack([1 - curves, curves])
        curves[~curves.any(axis=1)] = 1
        return curves / curves.sum(axis=1, keepdims=True)
