"""Fuzzy rough classifiers for tables."""

import sys
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from rarekin._table import check_table, chunks, fit_table
from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, count, declared, number
from rarekin.estimators.fuzzy._base import Batch, PairwiseClassifier, RoughClassifier
from rarekin.estimators.fuzzy._settings import FAMILIES, INSTANCES, settings
from rarekin.training._space import fit_space


class RowClassifier(RoughClassifier):
    """The similarity of two rows is 1 less their mean difference, in units of each range."""

    def _read_training(self, X: Any) -> State:
        rows, _ = fit_table(self, X)
        space = fit_space(rows, "manhattan", "range")
        return {"instances": rows, "offsets": None, "space": space, "diameter": rows.shape[1]}

    def _batches(self, X: Any) -> Iterable[Batch]:
        return ((rows, None) for _, _, rows in chunks(check_table(self, X), []))


@declared
class IFROWANN(RowClassifier, PairwiseClassifier):
    """Imbalanced fuzzy rough ordered weighted average nearest neighbours.

    A row is in a class's lower approximation as far as it is unlike the other class. The rare and
    the common class get different OWA weights, which offsets their sizes. More than two classes
    are compared one against one.
    """

    def _settings(self, classes: NDArray[Any]) -> State:
        return settings(INSTANCES, self._rule(classes))


@declared
class FRNN(RowClassifier):
    """Fuzzy rough nearest neighbours, with OWA weights.

    A class's score is the mean of its upper approximation, the similarity to its nearest rows, and
    its lower approximation, the distance to the nearest rows of the other classes.
    """

    n_neighbors: int = count(20, "The length of the weights. A smaller set is used whole.")
    weights: str = choice("Add", FAMILIES, "How weights fall with a neighbour's rank.")
    approximation: str = choice("both", ("both", "upper", "lower"), "What makes the score.")

    def _settings(self, classes: NDArray[Any]) -> State:
        k = min(int(self.n_neighbors), sys.maxsize)
        rule = {"family": self.weights, "k": k, "approximation": self.approximation}
        return settings(INSTANCES, {"kind": "nearest", **rule})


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

    def _settings(self, classes: NDArray[Any]) -> State:
        k, threshold = min(int(self.n_neighbors), sys.maxsize), float(self.imbalance_threshold)
        if threshold < 1:
            raise ValueError(f"imbalance_threshold must be at least 1, not {threshold}.")
        return settings(INSTANCES, {"kind": "affinity", "k": k, "threshold": threshold})
