"""Fuzzy rough classifiers for tables."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.estimators._declare import choice, count, declared, number
from rarekin.estimators.fuzzy._base import PairwiseClassifier, RoughClassifier
from rarekin.estimators.fuzzy._settings import FAMILIES
from rarekin.model.fuzzy._settings import Affinity, Approximation, Nearest, PlainRelation, Settings
from rarekin.training._fuzzy import TrainingSet, read_rows

_ROW_TO_ROW = PlainRelation.INSTANCE_TO_INSTANCE


class RowClassifier(RoughClassifier):
    """The similarity of two rows is 1 less their mean difference, in units of each range."""

    def _read_training(self, X: Any) -> TrainingSet:
        return read_rows(X)


@declared
class IFROWANN(RowClassifier, PairwiseClassifier):
    """Imbalanced fuzzy rough ordered weighted average nearest neighbours.

    A row is in a class's lower approximation as far as it is unlike the other class. The rare and
    the common class get different OWA weights, which offsets their sizes. More than two classes
    are compared one against one.
    """

    def _settings(self, classes: NDArray[Any], sizes: NDArray[np.intp]) -> Settings:
        return Settings(_ROW_TO_ROW, self._rule(classes))


@declared
class FRNN(RowClassifier):
    """Fuzzy rough nearest neighbours, with OWA weights.

    A class's score is the mean of its upper approximation, the similarity to its nearest rows, and
    its lower approximation, the distance to the nearest rows of the other classes.
    """

    n_neighbors: int = count(20, "The length of the weights. A smaller set is used whole.")
    weights: str = choice("Add", FAMILIES, "How weights fall with a neighbour's rank.")
    approximation: str = choice("both", Approximation, "What makes the score.")

    def _settings(self, classes: NDArray[Any], sizes: NDArray[np.intp]) -> Settings:
        k = min(int(self.n_neighbors), sys.maxsize)
        rule = Nearest(FAMILIES[self.weights], k, Approximation(self.approximation))
        return Settings(_ROW_TO_ROW, rule)


@declared
class FROVOCO(RowClassifier):
    """Fuzzy rough one-versus-one combination, for several imbalanced classes.

    A class's score joins its pairwise votes, the row's affinity to it, and how well the row's
    affinities to all classes match those of the class's training rows. Scores can leave [0, 1].
    """

    n_neighbors: int = count(16, "The length of the exponential weights.")
    imbalance_threshold: float = number(
        9.0,
        "A set that is more than this many times as large as its rival gets additive weights on "
        "a tenth of its rows instead. At least 1.",
        high=sys.float_info.max,
    )

    def _settings(self, classes: NDArray[Any], sizes: NDArray[np.intp]) -> Settings:
        k, threshold = min(int(self.n_neighbors), sys.maxsize), float(self.imbalance_threshold)
        if threshold < 1:
            raise ValueError(f"imbalance_threshold must be at least 1, not {threshold}.")
        return Settings(_ROW_TO_ROW, Affinity(k, threshold))
