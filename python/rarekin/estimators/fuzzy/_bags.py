"""Fuzzy and fuzzy rough classifiers for bags of instances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from rarekin.estimators._declare import choice, declared
from rarekin.estimators.fuzzy._base import FuzzyClassifier, PairwiseClassifier
from rarekin.estimators.fuzzy._settings import (
    AGGREGATORS,
    BALANCED_BAGS,
    SIMILARITIES,
    AutoWeights,
    memberships,
)
from rarekin.model._space import Metric
from rarekin.model.fuzzy._settings import Fuzzy, InstanceToBag, PlainRelation, Settings
from rarekin.training._fuzzy import TrainingSet, read_bags, read_similarities
from rarekin.training._space import Scale

_FUZZY = tuple(AGGREGATORS)
_FUZZY_OR_CRISP = (*AGGREGATORS, "Crisp")


@declared
class BagClassifier(FuzzyClassifier):
    """The base class of the classifiers that take bags."""

    metric: str = choice("euclidean", Metric, "The distance between instances.")
    scale: str | None = choice("standard", [*Scale, None], "How features are scaled to measure it.")

    def instance_scores(self, X: Any) -> list[NDArray[np.float64]]:
        """Return, for each bag, the lead that each instance would give a class as a bag of its own.

        With two classes that is the rarer class. With more, there is a column for each.
        """
        return self._model_for(X).instance_scores(X, self._threads())

    def _read_training(self, X: Any) -> TrainingSet:
        return read_bags(X, Metric(self.metric), Scale(self.scale) if self.scale else None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


@declared
class BagBasedClassifier(BagClassifier):
    """The base class of the classifiers that compare whole bags."""

    similarity: str = choice(
        "AvgH",
        tuple(SIMILARITIES),
        "The Hausdorff similarity or its average form; a suffix names the weights that soften its "
        "extremes. With 'precomputed', `X` is each bag's similarities to the training bags.",
    )

    def bag_similarity(self, X: Any) -> NDArray[np.float64]:
        """Return the similarity of each bag to each training bag, as 'precomputed' takes them."""
        return self._model_for(X).similarities(X, self._threads())

    def _read_training(self, X: Any) -> TrainingSet:
        precomputed = self.similarity == "precomputed"
        return read_similarities(X) if precomputed else super()._read_training(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.similarity == "precomputed":
            inputs = tags.input_tags
            inputs.pairwise = inputs.two_d_array = inputs.positive_only = True
            inputs.three_d_array = inputs.allow_nan = False
        return tags


@declared
class InstanceBasedClassifier(BagClassifier):
    """The base class of the classifiers that score each instance of a bag."""

    instance_to_bag: str = choice(
        "Max", _FUZZY, "How an instance's similarities to a bag's instances become one."
    )
    bag_to_class: str = choice(
        "Avg", _FUZZY, "How the memberships of a bag's instances become the bag's."
    )

    def _relation(self) -> InstanceToBag:
        return InstanceToBag(AGGREGATORS[self.instance_to_bag])


@declared
class BFMIC(BagBasedClassifier):
    """Bag-based fuzzy multi-instance classifier.

    A bag belongs to a class as far as it is similar to the class's training bags.
    """

    membership: str = choice("MaxExp", _FUZZY, "How the similarities to a class's bags become one.")

    def _settings(self, classes: NDArray[Any], sizes: NDArray[np.intp]) -> Settings:
        return Settings(SIMILARITIES[self.similarity], Fuzzy(AGGREGATORS[self.membership]))


@declared
class BFRMIC(BagBasedClassifier, PairwiseClassifier):
    """Bag-based fuzzy rough multi-instance classifier, for imbalanced classes.

    A bag is in a class's lower approximation as far as the training bags that are like it belong
    to that class. The rare and the common class get different OWA weights, which offsets their
    sizes. More than two classes are compared one against one.
    """

    membership: str = choice(
        "Crisp",
        _FUZZY_OR_CRISP,
        "How a training bag's similarities to a class's bags become its membership of the class. "
        "'Crisp' takes its label instead.",
    )

    _auto_weights = AutoWeights(BALANCED_BAGS, "Invadd-Exp")

    def _settings(self, classes: NDArray[Any], sizes: NDArray[np.intp]) -> Settings:
        relation = SIMILARITIES[self.similarity]
        rule = self._rule(classes)
        return Settings(relation, rule, memberships(relation, self.membership))


@declared
class IFMIC(InstanceBasedClassifier):
    """Instance-based fuzzy multi-instance classifier.

    A bag belongs to a class as far as its instances are similar to the class's training bags.
    """

    instance_to_class: str = choice(
        "MaxInvadd", _FUZZY, "How an instance's similarities to a class's bags become one."
    )

    def _settings(self, classes: NDArray[Any], sizes: NDArray[np.intp]) -> Settings:
        rule = Fuzzy(AGGREGATORS[self.instance_to_class])
        return Settings(self._relation(), rule, pooling=AGGREGATORS[self.bag_to_class])


@declared
class IFRMIC(InstanceBasedClassifier, PairwiseClassifier):
    """Instance-based fuzzy rough multi-instance classifier, for imbalanced classes.

    Each instance of a bag gets lower approximations from the training instances, and those are
    pooled. Class sizes count instances. More than two classes are compared one against one.
    """

    instance_to_class: str = choice(
        "auto",
        ("auto", *_FUZZY_OR_CRISP),
        "How a training instance's similarities to a class's bags become its membership of the "
        "class. 'Crisp' takes its bag's label instead. 'auto' is 'Crisp' where no class has over "
        f"{BALANCED_BAGS} times the bags of another, and the thesis's 'MaxAdd' elsewhere.",
    )

    # Under fuzzy memberships, unequal weights did worse at every imbalance.
    _auto_weights = AutoWeights(0, "W4")

    def _settings(self, classes: NDArray[Any], sizes: NDArray[np.intp]) -> Settings:
        rule = self._rule(classes)
        if (aggregator := self.instance_to_class) == "auto":
            aggregator = "Crisp" if sizes.max() <= BALANCED_BAGS * sizes.min() else "MaxAdd"
        membership = memberships(self._relation(), aggregator)
        pooling = AGGREGATORS[self.bag_to_class]
        return Settings(PlainRelation.INSTANCE_TO_INSTANCE, rule, membership, pooling)
