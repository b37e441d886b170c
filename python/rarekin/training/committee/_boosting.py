"""The tree members: gradient boosting in which each tree sees a nearly balanced sample."""

from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from rarekin.model.committee._state import TreeState
from rarekin.training.committee._task import Task

_RATE = 0.2
_LEAF_PENALTY = 1.0
# A tree's sample has five rows per rare row, and then fewer: it only has to find the splits.
_RARE_ROWS, _SAMPLE_SIZES = (12, 500, 5000, 50_000), (60, 2500, 5000, 15_000)
_MOST_CHANCE = 0.6  # of a row being in a sample, so that every row is often out of bag
_OUT_OF_BAG_SHARE = 0.3
_ROUNDS = 60


def count_rounds(task: Task) -> int:
    return int(_ROUNDS * np.clip((task.n_rare / 200) ** 0.35, 1, 4))


def best_split_tree(task: Task, n_features: int) -> DecisionTreeRegressor:
    """Finds sharp thresholds, and the few features that matter among many."""
    return DecisionTreeRegressor(
        max_features=max(1, int(min(0.4 * n_features + 0.5, 3 * n_features**0.5))),
        max_leaf_nodes=int(np.clip(task.n_rare // 25, 16, 32)),
        max_depth=7,
        min_samples_leaf=2,
    )


def random_split_tree(n_features: int) -> DecisionTreeRegressor:
    """Gives smoother boundaries, which suit a class of few rows."""
    return ExtraTreeRegressor(
        max_features=int(min(n_features, 10 * n_features**0.5)),
        max_leaf_nodes=32,
        max_depth=8,
        min_samples_leaf=3,
    )


class Booster:
    """Trees of at most 32 leaves, fitted by scikit-learn, with Newton steps as leaf values.

    scikit-learn's own boosters do not sample by class, and keep no out-of-bag scores.
    """

    def __init__(
        self, tree: DecisionTreeRegressor, features: NDArray[np.float32], task: Task, seed: int
    ) -> None:
        self._tree = tree.set_params(random_state=np.random.RandomState(seed))
        self._rng = np.random.default_rng(seed)
        self._features, self._task = features, task
        self._trees: list[Any] = []
        self._values: list[NDArray[np.float64]] = []
        self._scores = np.zeros(len(features))
        self.out_of_bag = np.zeros(len(features))

    def grow(self, n_trees: int, stop: Event) -> None:
        """Add trees, unless `stop` is set meanwhile."""
        with config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(n_trees):
                if stop.is_set():
                    raise InterruptedError
                self._add_tree()

    def importances(self) -> NDArray[np.float64]:
        """How much the splits on each feature have lowered the loss."""
        return np.sum(
            [tree.compute_feature_importances(normalize=False) for tree in self._trees], 0
        )

    def state(self) -> TreeState:
        def joined(name: str) -> NDArray[Any]:
            return np.concatenate([getattr(tree, name) for tree in self._trees])

        return TreeState(
            node_offsets=np.cumsum([0, *map(len, self._values)], dtype=np.int64),
            left=joined("children_left").astype(np.int64),
            right=joined("children_right").astype(np.int64),
            feature=joined("feature").astype(np.int64),
            threshold=joined("threshold"),
            value=np.concatenate(self._values),
        )

    def _add_tree(self) -> None:
        task = self._task
        # Mixing in the out-of-bag scores keeps memorised rows from losing all their pull.
        scores = self._scores + _OUT_OF_BAG_SHARE * (self.out_of_bag - self._scores)
        probability = expit(scores + task.offset)
        gradient = task.weights * (task.inside - probability)
        curvature = task.weights * probability * (1 - probability) + 1e-9

        # Rare rows and rows that are still wrong are the likeliest to be drawn.
        need = np.sqrt(gradient**2 + curvature**2)
        size = np.interp(task.n_rare, _RARE_ROWS, _SAMPLE_SIZES)
        chance = np.minimum(need * (size / need.sum()), _MOST_CHANCE)
        while not len(sample := np.flatnonzero(self._rng.random(len(chance)) < chance)):
            pass
        tree = self._tree.fit(
            self._features[sample],
            (gradient[sample] / curvature[sample]).clip(-4, 4),
            sample_weight=curvature[sample] / chance[sample],
            check_input=False,
        ).tree_

        leaves = tree.apply(self._features)
        gradients = np.bincount(leaves, gradient, tree.node_count)
        curvatures = np.bincount(leaves, curvature, tree.node_count) + _LEAF_PENALTY
        values = _RATE * gradients / curvatures
        self._scores += values[leaves]
        # A row is scored by the trees that did not see it, each scaled up for those that did.
        step = (gradients[leaves] - gradient) / ((curvatures[leaves] - curvature) * (1 - chance))
        step[sample] = 0
        self.out_of_bag += _RATE * step
        self._trees.append(tree)
        self._values.append(values)
