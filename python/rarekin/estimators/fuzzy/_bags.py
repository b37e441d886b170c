"""Fuzzy and fuzzy rough classifiers for bags of instances."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from rarekin._table import check_table, chunks
from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, declared, with_default
from rarekin.estimators.fuzzy._base import (
    Batch,
    FuzzyClassifier,
    PairwiseClassifier,
)
from rarekin.estimators.fuzzy._settings import (
    AGGREGATORS,
    INSTANCES,
    SIMILARITIES,
    fuzzy_rule,
    instance_to_bag,
    memberships,
    settings,
)
from rarekin.model._bags import Bags, is_bags
from rarekin.model._threads import count_threads
from rarekin.training._space import METRICS, SCALES, fit_space

_FUZZY = tuple(AGGREGATORS)
_FUZZY_OR_CRISP = (*AGGREGATORS, "Crisp")


@declared
class BagClassifier(FuzzyClassifier):
    """The base class of the classifiers that take bags."""

    metric: str = choice("euclidean", METRICS, "The distance between instances.")
    scale: str | None = choice("standard", SCALES, "How features are scaled to measure it.")

    def _read_training(self, X: Any) -> State:
        bags = self._as_bags(X)
        self.n_features_in_ = bags.n_features
        self.__dict__.pop("feature_names_in_", None)
        if bags.feature_names is not None:
            self.feature_names_in_ = np.array(bags.feature_names, dtype=object)
        return {
            "instances": bags.instances.copy(),
            "offsets": bags.offsets.copy(),
            "ids": bags.ids.copy() if bags.ids.dtype.kind in "iu" else list(map(str, bags.ids)),
            "space": fit_space(bags.instances, self.metric, self.scale),
            "diameter": None,
        }

    def _batches(self, X: Any) -> Iterable[Batch]:
        bags, names = self._as_bags(X), self.__dict__.get("feature_names_in_")
        if names is not None and bags.feature_names not in (None, names.tolist()):
            raise ValueError(
                f"The feature names should match those that were passed during fit, in the same "
                f"order: {names[:20].tolist()}, not {(bags.feature_names or [])[:20]}."
            )
        return [(bags.instances, bags.offsets)]

    def _as_bags(self, X: Any) -> Bags:
        if isinstance(X, Bags):
            bags = X
        elif is_bags(X) or (isinstance(X, list | tuple) and not any(map(np.size, X))):
            bags = Bags(X)
        else:
            raise TypeError(
                f"{type(self).__name__} takes bags: a list of 2-D arrays, or `Bags`. Group a "
                "table's rows with `Bags.from_table`, put a single bag in a list, or classify "
                "rows with IFROWANN."
            )
        if not len(bags):
            raise ValueError("There are no bags: pass at least one.")
        return bags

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
        self._check_fitted()
        threads = count_threads(self.n_jobs)
        parts = [self._native.similarities(batch, threads) for batch in self._batches(X)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _read_training(self, X: Any) -> State:
        if self.similarity != "precomputed":
            return super()._read_training(X)
        matrix = validate_data(self, X, dtype=np.float64, ensure_all_finite=False)
        matrix = np.require(matrix, requirements=["C", "A"])
        return {"instances": matrix, "offsets": None, "ids": None, "space": None, "diameter": None}

    def _batches(self, X: Any) -> Iterable[Batch]:
        if self._state["space"] is not None:
            return super()._batches(X)
        return ((rows, None) for _, _, rows in chunks(check_table(self, X), []))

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


@declared
class BFMIC(BagBasedClassifier):
    """Bag-based fuzzy multi-instance classifier.

    A bag belongs to a class as far as it is similar to the class's training bags.
    """

    membership: str = choice("MaxExp", _FUZZY, "How the similarities to a class's bags become one.")

    def _settings(self, classes: NDArray[Any]) -> State:
        return settings(SIMILARITIES[self.similarity], fuzzy_rule(self.membership))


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
    weights: str = with_default(PairwiseClassifier, "weights", "Invadd-Exp")

    def _settings(self, classes: NDArray[Any]) -> State:
        relation = SIMILARITIES[self.similarity]
        rule = self._rule(classes)
        return settings(relation, rule, memberships(dict(relation), self.membership))


@declared
class IFMIC(InstanceBasedClassifier):
    """Instance-based fuzzy multi-instance classifier.

    A bag belongs to a class as far as its instances are similar to the class's training bags.
    """

    instance_to_class: str = choice(
        "MaxInvadd", _FUZZY, "How an instance's similarities to a class's bags become one."
    )

    def _settings(self, classes: NDArray[Any]) -> State:
        rule = fuzzy_rule(self.instance_to_class)
        return settings(instance_to_bag(self.instance_to_bag), rule, pooling=self.bag_to_class)


@declared
class IFRMIC(InstanceBasedClassifier, PairwiseClassifier):
    """Instance-based fuzzy rough multi-instance classifier, for imbalanced classes.

    Each instance of a bag gets lower approximations from the training instances, and those are
    pooled. Class sizes count instances. More than two classes are compared one against one.
    """

    instance_to_class: str = choice(
        "MaxAdd",
        _FUZZY_OR_CRISP,
        "How a training instance's similarities to a class's bags become its membership of the "
        "class. 'Crisp' takes its bag's label instead.",
    )
    weights: str = with_default(PairwiseClassifier, "weights", "W4")

    def _settings(self, classes: NDArray[Any]) -> State:
        rule = self._rule(classes)
        membership = memberships(instance_to_bag(self.instance_to_bag), self.instance_to_class)
        return settings(INSTANCES, rule, membership, self.bag_to_class)
