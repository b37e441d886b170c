"""Compiling fitted members into the arrays that the core evaluates.

Only exact, known types are compiled, since a subclass may predict differently.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn import linear_model
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import get_tags

from rarekin.model.bags._grouping import offsets_of
from rarekin.model.selection._pool import LinearState, Link, PoolState, RampState, TreeState
from rarekin.training.pools._members import Discriminant, ManyClassTree
from rarekin.training.pools._perceptrons import LogisticPerceptron
from rarekin.training.selection._layout import Placed, join_nodes, lay_out_scores
from rarekin.training.selection.boosters._booster import Booster
from rarekin.training.selection.boosters._compile import compile_boosters

_TREES = (DecisionTreeClassifier, ExtraTreeClassifier)
_LINKS = {
    Discriminant: Link.SOFTMAX,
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


def is_native(estimator: Any) -> bool:
    if type(estimator) in _TREES:
        return bool(estimator.n_outputs_ == 1)
    return type(estimator) is ManyClassTree or (
        type(estimator) in _LINKS
        and isinstance(estimator.coef_, np.ndarray)
        and len(estimator.classes_) > 1
    )


def compile_pool(
    native: Sequence[Placed],
    n_members: int,
    n_classes: int,
    n_features: int,
    ramps: RampState | None = None,
) -> PoolState:
    """Positions that `native` leaves empty are foreign. With `ramps`, members read those."""
    trees = [own for own in native if type(own.estimator) in (*_TREES, ManyClassTree)]
    linear = [own for own in native if type(own.estimator) in _LINKS]
    boosted = [own for own in native if isinstance(own.estimator, Booster)]
    # Whether a tree takes NaN depends on these parameters alone, and tags are slow to build.
    takes_nan: dict[Any, bool] = {}
    strict = linear + [own for own in boosted if not own.estimator.accepts_nan]
    for own in trees:
        tree = _tree_of(own)
        kind = type(tree), tree.splitter, tree.criterion, tree.monotonic_cst is None
        if kind not in takes_nan:
            takes_nan[kind] = get_tags(tree).input_tags.allow_nan
        strict += [] if takes_nan[kind] else [own]
    is_complete = np.zeros(n_features, dtype=bool)
    for own in strict if ramps is None else []:
        is_complete[own.columns] = True
    width = n_features if ramps is None else len(ramps.feature)
    return PoolState(
        n_members=n_members,
        n_classes=n_classes,
        n_features=n_features,
        complete_features=np.flatnonzero(is_complete).astype(np.int64),
        ramps=ramps,
        linear=_compile_linear(linear, width) if linear else None,
        trees=_compile_trees(trees) if trees else None,
        boosted=compile_boosters(boosted) if boosted else None,
    )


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
    links, factors = zip(*(_link(own.estimator) for own in members), strict=True)
    counts = [len(own.classes) if len(own.classes) > 2 else 1 for own in members]
    scores = lay_out_scores(members, links, counts)
    coefficients, intercepts = np.zeros((sum(counts), n_features)), np.zeros(sum(counts))
    for member, factor, start, count in zip(
        members, factors, scores.score_offsets, counts, strict=False
    ):
        # Bagging may draw a column twice, and then its coefficients add up.
        np.add.at(
            coefficients[start : start + count].T,
            member.columns,
            factor * np.atleast_2d(member.estimator.coef_).T,
        )
        intercepts[start : start + count] = factor * member.estimator.intercept_
    return LinearState(scores, coefficients, intercepts)


def _tree_of(member: Placed) -> Any:
    estimator = member.estimator
    return estimator.regressor if isinstance(estimator, ManyClassTree) else estimator


def _compile_trees(members: Sequence[Placed]) -> TreeState:
    trees = [_tree_of(member).tree_ for member in members]
    sizes, classes, probabilities = [], [], []
    for member, tree in zip(members, trees, strict=True):
        (leaves,) = (tree.children_left < 0).nonzero()
        if isinstance(member.estimator, ManyClassTree):
            shares: csr_array = member.estimator.shares[leaves]
            sizes.append(np.diff(shares.indptr))
            own, values = shares.indices, shares.data
        else:
            dense = tree.value[:, 0].take(leaves, axis=0)
            leaf, own = dense.nonzero()
            sizes.append(np.bincount(leaf, minlength=len(leaves)))
            values = dense[leaf, own]
        classes.append(member.classes.astype(np.uint16)[own])
        probabilities.append(values)
    features = [
        member.columns.take(tree.feature, mode="clip")
        for member, tree in zip(members, trees, strict=True)
    ]
    return TreeState(
        members=np.array([member.position for member in members], dtype=np.int64),
        nodes=join_nodes(trees, features),
        leaf_offsets=offsets_of(np.concatenate(sizes)),
        leaf_classes=np.concatenate(classes),
        # Weighted fractions can stray from [0, 1] by rounding.
        leaf_probabilities=np.concatenate(probabilities).clip(0, 1),
    )
