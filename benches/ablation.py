"""What each part of RarekinClassifier adds, and what the parts that it leaves out would.

python -m benches.ablation

The members are trained once per fold, and every variant combines the same ones.
"""

from collections.abc import Callable
from functools import partial

import joblib
import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import NearestNeighbors

from rarekin import _core
from rarekin.model._schema import to_tree
from rarekin.model.columns import Layout
from rarekin.model.committee._model import MEMBERS
from rarekin.training._inputs import encode_training_rows
from rarekin.training.committee._committee import (
    MAX_CATEGORIES,
    Members,
    train_members,
    weigh_members,
)
from rarekin.training.committee._weighing import fit_base_weights

from ._common import print_table
from ._peers import balanced_forest
from .quality import COLLECTIONS, joined, score

EVERY_ROW, NO_ROW = [-1e300, 1e300], [1e300, 1e300]
EQUAL = np.full(len(MEMBERS), 1 / len(MEMBERS))


class Fold:
    """One training set and its members. Each variant maps rows to the rare class's log odds."""

    def __init__(self, table: np.ndarray, categories: list, y: np.ndarray) -> None:
        self.table, self.categories, self.y = table, categories, y
        self.members: Members = train_members(table, categories, y == 1, seed=0, threads=1)
        self.state = to_tree(weigh_members(self.members, calibrated=False))

    def native(self, state: dict) -> _core.Committees:
        model = {"committees": [state], "n_columns": self.table.shape[1], "target": 1}
        return _core.Committees(model | {"log_weights": -np.log(np.bincount(self.y))}, 1)

    def changed(
        self, rows: np.ndarray, weights: np.ndarray | None = None, **changes: object
    ) -> np.ndarray:
        state = (
            self.state if weights is None else to_tree(weigh_members(self.members, False, weights))
        )
        probabilities = self.native(state | changes).predict_proba(rows, 1)
        return np.log(probabilities[:, 1] / probabilities[:, 0])

    def without(self, rows: np.ndarray, member: int) -> np.ndarray:
        others = np.delete(self.members.out_of_bag, member, axis=1)
        weights = np.insert(fit_base_weights(others, self.members.task), member, 0)
        return self.changed(rows, weights)

    def unshifted(self, rows: np.ndarray) -> np.ndarray:
        return self.changed(rows, final_line=[1.0, self.members.log_odds])

    def member_scores(self, rows: np.ndarray) -> np.ndarray:
        native = self.native(self.state | {"contested": EVERY_ROW})
        return native.explain(0, rows, 1)[0].reshape(len(rows), -1)

    def plain_region(self, rows: np.ndarray) -> np.ndarray:
        """Competence from the ten nearest rows, whatever their classes."""
        state, region = self.state, self.state["region"]
        features = _core.derive_features(state["features"], rows)[:, state["metric_features"]]
        search = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(region["points"])
        distances, near = search.kneighbors(features @ state["projection"].T)
        closeness = (distances[..., None] + region["floor"]) ** -2
        losses = (closeness * region["losses"][near]).sum(axis=1) / closeness.sum(axis=1)
        weights = state["base_weights"] * np.exp(-state["sharpness"] * losses)
        means = np.average(self.member_scores(rows), axis=1, weights=weights)
        return np.polyval(state["final_line"], means) - self.members.log_odds

    def with_forests(self, rows: np.ndarray) -> np.ndarray:
        """A sixth member: forests that draw one and four common rows for each rare one."""
        derive, odds = partial(_core.derive_features, self.state["features"]), 0.0
        n_common, n_rare = np.bincount(self.y)
        for ratio in 1, 4:
            sizes = {0: min(ratio * n_rare, n_common), 1: n_rare}
            forest = balanced_forest().set_params(n_estimators=25, sampling_strategy=sizes)
            shares = forest.fit(derive(self.table), self.y).predict_proba(derive(rows))[:, 1]
            odds += (logit(0.01 + 0.98 * shares) + np.log(sizes[0] / n_rare)) / 2
        return (5 * self.changed(rows) + odds) / 6

    def fuzzy_column(self, rows: np.ndarray) -> np.ndarray:
        """Train again, with the fuzzy rough member's out-of-bag score as one more column."""
        column = self.member_scores(self.table)[:, -1]
        column[self.members.task.rows] = self.members.out_of_bag[:, -1]
        categories = [*self.categories, None]
        wider = Fold(np.column_stack([self.table, column]), categories, self.y)
        return wider.changed(np.column_stack([rows, self.member_scores(rows)[:, -1]]))


VARIANTS: dict[str, Callable] = {
    "The model": Fold.changed,
    "Plain vote: equal weights everywhere": partial(Fold.changed, weights=EQUAL, sharpness=0.0),
    "Overall weights only": partial(Fold.changed, sharpness=0.0),
    "Local competence only": partial(Fold.changed, weights=EQUAL),
    "No neighbours at all": partial(Fold.changed, contested=NO_ROW),
    "Neighbours for every row": partial(Fold.changed, contested=EVERY_ROW),
    "The same, in regions not balanced by class": Fold.plain_region,
    "No out-of-bag threshold": Fold.unshifted,
    **{f"Without {name}": partial(Fold.without, member=at) for at, name in enumerate(MEMBERS)},
    "With forests at ratios 1 and 4": Fold.with_forests,
    "With the fuzzy rough score as a column": Fold.fuzzy_column,
}
_last_fold: dict[str, Fold] = {}


class Variant(ClassifierMixin, BaseEstimator):
    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, X: object, y: np.ndarray) -> "Variant":
        self.columns_, table = encode_training_rows(X, Layout.CODES, MAX_CATEGORIES)
        known = map(self.columns_.categories_of, range(table.shape[1]))
        categories = [None if own is None else len(own) for own in known]
        if (key := joblib.hash((table, y))) not in _last_fold:
            _last_fold.clear()
            _last_fold[key] = Fold(table, categories, y)
        self.classes_, self.fold_, self.answered_ = np.arange(2), _last_fold[key], (None, None)
        return self

    def decision_function(self, X: object) -> np.ndarray:
        # `compare` asks for labels and then scores, and some variants train as they answer.
        if self.answered_[0] is not X:
            rows = self.columns_.encode(X)
            self.answered_ = X, VARIANTS[self.name](self.fold_, rows)
        return self.answered_[1]

    def predict(self, X: object) -> np.ndarray:
        return (expit(self.decision_function(X)) > 0.5).astype(int)


if __name__ == "__main__":
    models, columns = {name: Variant(name) for name in VARIANTS}, []
    for collection, numeric in ("paper", True), ("generated", False):
        load, options = COLLECTIONS[collection]
        scores = score(models, load(numeric), **options | {"n_repeats": 1})
        columns.append([joined(means, digits=4) for means in scores.mean(axis=1)])
    print_table(["Variant", "The paper's 40", "12 generated"], zip(VARIANTS, *columns, strict=True))
