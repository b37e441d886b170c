"""Compiling scikit-learn's linear classifiers and trees into the arrays that the core evaluates.

Only exact, known types are compiled, since a subclass may predict differently.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import linear_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import get_tags

from rarekin.model.selection._pool import LinearState, Link, PoolState, TreeState
from rarekin.training._pools import LogisticPerceptron

_TREES = (DecisionTreeClassifier, ExtraTreeClassifier)
_LINKS = {
    LinearDiscriminantAnalysis: Link.SOFTMAX,
    LinearSVC: Link.NONE,
    LogisticPerceptron: Link.LOGISTIC,
    linear_model.LogisticRegression: Link.SOFTMAX,
    linear_model.LogisticRegressionCV: Link.SOFTMAX,
    linear_model.Perceptron: Link.NONE,
    linear_model.RidgeClassifier: Link.NONE,
    linear_model.RidgeClassifierCV: Link.NONE,
    linear_model.SGDClassifier: Link.NONE,
}
if hasattr(linear_model, "PassiveAggressiveClassifier"):  # deprecated in scikit-learn 1.8
    _LINKS[linear_model.PassiveAggressiveClassifier] = Link.NONE


class Placed(NamedTuple):
    """A fitted estimator, and where it stands in the pool."""

    estimator: Any
    position: int
    columns: NDArray[np.intp]
    classes: NDArray[np.intp]


def is_native(estimator: Any) -> bool:
    if type(estimator) in _TREES:
        return bool(estimator.n_outputs_ == 1)
    return (
        type(estimator) in _LINKS
        and isinstance(estimator.coef_, np.ndarray)
        and len(estimator.classes_) > 1
    )


def compile_pool(
    native: Sequence[Placed], n_members: int, n_classes: int, n_features: int
) -> PoolState:
    """Positions that `native` leaves empty are foreign."""
    trees = [member for member in native if type(member.estimator) in _TREES]
    linear = [member for member in native if type(member.estimator) in _LINKS]
    # Whether a tree takes NaN depends on these parameters alone, and tags are slow to build.
    kinds = {
        (type(tree), tree.splitter, tree.criterion, tree.monotonic_cst is None): tree
        for tree, *_ in trees
    }
    return PoolState(
        n_members=n_members,
        n_classes=n_classes,
        n_features=n_features,
        accepts_nan=not linear
        and all(get_tags(tree).input_tags.allow_nan for tree in kinds.values()),
        linear=_compile_linear(linear, n_features) if linear else None,
        trees=_compile_trees(trees, n_classes) if trees else None,
    )


def _offsets(sizes: Iterable[int]) -> NDArray[np.int64]:
    return np.cumsum([0, *sizes], dtype=np.int64)


def _link(estimator: Any) -> tuple[Link, int]:
    """How scores become probabilities, and a factor on the scores."""
    if type(estimator) is linear_model.SGDClassifier:
        return {"log_loss": Link.LOGISTIC, "modified_huber": Link.HUBER}.get(
            estimator.loss, Link.NONE
        ), 1
    if isinstance(estimator, linear_model.LogisticRegression):
        # Before scikit-learn 1.8 these two parameters chose the form of the model.
        form = getattr(estimator, "multi_class", "auto")
        if form == "ovr" or estimator.solver == "liblinear":
            return Link.LOGISTIC, 1
        if form == "multinomial" and len(estimator.classes_) == 2:
            return Link.LOGISTIC, 2
    return _LINKS[type(estimator)], 1


def _compile_linear(members: Sequence[Placed], n_features: int) -> LinearState:
    offsets = _offsets(len(own.classes) if len(own.classes) > 2 else 1 for own in members)
    coefficients, intercepts = np.zeros((offsets[-1], n_features)), np.zeros(offsets[-1])
    links = []
    for member, start, stop in zip(members, offsets, offsets[1:], strict=False):
        link, factor = _link(member.estimator)
        links.append(link)
        # Bagging may draw a column twice, and then its coefficients add up.
        np.add.at(
            coefficients[start:stop].T,
            member.columns,
            factor * np.atleast_2d(member.estimator.coef_).T,
        )
        intercepts[start:stop] = factor * member.estimator.intercept_
    return LinearState(
        members=np.array([member.position for member in members], dtype=np.int64),
        links=links,
        score_offsets=offsets,
        coefficients=coefficients,
        intercepts=intercepts,
        class_offsets=_offsets(len(member.classes) for member in members),
        classes=np.concatenate([member.classes for member in members], dtype=np.int64),
    )


def _compile_trees(members: Sequence[Placed], n_classes: int) -> TreeState:
    trees = [member.estimator.tree_ for member in members]
    features, leaf_values = [], []
    for member, tree in zip(members, trees, strict=True):
        features.append(member.columns.take(tree.feature, mode="clip"))
        values = tree.value[:, 0].compress(tree.children_left < 0, axis=0)
        if not np.array_equal(member.classes, range(n_classes)):
            values, own = np.zeros((len(values), n_classes)), values
            values[:, member.classes] = own
        leaf_values.append(values)

    def joined(name: str, dtype: type) -> NDArray[Any]:
        return np.concatenate([getattr(tree, name) for tree in trees], dtype=dtype)

    return TreeState(
        members=np.array([member.position for member in members], dtype=np.int64),
        node_offsets=_offsets(tree.node_count for tree in trees),
        left=joined("children_left", np.int32),
        right=joined("children_right", np.int32),
        feature=np.concatenate(features, dtype=np.int32),
        threshold=joined("threshold", np.float64),
        missing_goes_left=joined("missing_go_to_left", np.uint8),
        # Weighted fractions can stray from [0, 1] by rounding.
        leaf_values=np.concatenate(leaf_values).clip(0, 1),
    )
