"""Methods that choose their members at fit, and the oracle that bounds every method."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.metrics import get_scorer

from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, count, declared, number, parameter, with_default
from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._ensemble import DiverseSelector
from rarekin.estimators.selection._local import SCALE_DOC, keep_rows
from rarekin.training._seeding import seed_estimator
from rarekin.training._space import SCALES
from rarekin.training.selection._prepared import PreparedPool


@declared
class PoolVote(Selector):
    """The plain pool: every member votes. It is the baseline that selection has to beat."""

    def _settings(self) -> State:
        return {"rule": "fixed", "pick": "all", "mode": "selection"}

    def _learn(self, state: State, prepared: PreparedPool) -> None:
        state["settings"]["scores"] = np.ones(state["pool"]["n_members"])
        keep_rows(state, [0])  # the core wants a selection set, though no row is judged on it


class _Replay(ClassifierMixin, BaseEstimator):
    """Gives a scorer one member's stored outputs, for the row numbers passed as `X`."""

    def __init__(
        self, classes: NDArray[Any], votes: NDArray[Any], probabilities: NDArray[Any]
    ) -> None:
        self.classes, self.votes, self.probabilities = classes, votes, probabilities
        self.classes_ = classes

    def predict(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        return self.classes_[self.votes[rows]]

    def predict_proba(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        if not self.probabilities.size:
            raise ValueError("This scoring needs members with predict_proba.")
        return self.probabilities[rows]


@declared
class _Scored(Selector):
    scoring: Any = parameter(
        None,
        "str, scorer or None",
        "What ranks the members: a scikit-learn scoring name, or a scorer from `make_scorer`. "
        "None is accuracy.",
    )

    def _scores(
        self, state: State, prepared: PreparedPool, groups: list[NDArray[np.intp]]
    ) -> NDArray[np.float64]:
        """Score each member on each group of rows of the selection set."""
        labels = state["labels"]
        if self.scoring is None:
            hits = self._member_outputs(state)[0] == labels.astype(np.uint16)[:, None]
            return np.array([hits[rows].sum(axis=0, dtype=np.int32) / len(rows) for rows in groups])
        available = not prepared.lacks_probabilities
        selection = prepared.selection_batch(available)
        votes, probabilities = self._member_outputs(state | {"selection": selection}, available)
        members = [
            _Replay(self.classes_, *outputs)
            for outputs in zip(votes.T, probabilities.transpose(2, 0, 1), strict=True)
        ]
        scorer, truth = get_scorer(self.scoring), self.classes_[labels]
        scores = np.array(
            [[scorer(member, rows, truth[rows]) for member in members] for rows in groups]
        )
        # A score can be undefined, as ROC AUC is on one class; such members rank last.
        return np.nan_to_num(scores, nan=-1e100, posinf=1e100, neginf=-1e100)


@declared
class _Static(_Scored):
    def _learn(self, state: State, prepared: PreparedPool) -> None:
        state["settings"]["scores"] = self._scores(
            state, prepared, [np.arange(len(state["labels"]))]
        )
        keep_rows(state, [0])
        if isinstance(prepared.pool, str):
            return
        # The choice is the same for every row, so the other members need never run again.
        chosen = np.flatnonzero(self._build_native(state).explain(state["selection"], 1)["weights"])
        narrowed = PreparedPool.of_pool(
            prepared.pool, prepared.data, state["selection_rows"], chosen.tolist()
        )
        self._foreign = narrowed.foreign
        state["members"], state["pool"] = chosen, narrowed.compiled
        state["selection"] = narrowed.selection_batch(state["uses_probabilities"])
        scores = state["settings"]["scores"][:, chosen].copy()
        state["settings"] |= {"scores": scores, "pick": "above", "threshold": -np.finfo(float).max}


@declared
class SingleBest(_Static):
    """Always use the member that scores best on the selection set, the first among equals."""

    def _settings(self) -> State:
        return {"rule": "fixed", "pick": "best", "mode": "selection"}


@declared
class StaticSelection(_Static):
    """Always use the members that score best on the selection set."""

    accurate_share: float = number(
        0.5, "The share of the members, rounded down, to use.", ends="right"
    )

    def _settings(self) -> State:
        share = float(self.accurate_share)
        return {"rule": "fixed", "pick": "top", "accurate_share": share, "mode": "selection"}


@declared
class DESClustering(DiverseSelector, _Scored):
    """Cluster the selection set, and choose accurate, diverse members for each cluster.

    A row uses the members of the cluster with the nearest centre.
    """

    diverse_share: float = with_default(DiverseSelector, "diverse_share", 0.33)
    n_clusters: int = count(5, "The number of k-means clusters.")
    clusterer: Any = parameter(
        None,
        "clusterer or None",
        "Replaces k-means. It is cloned, and must have `cluster_centers_`.",
    )
    scale: str | None = choice("standard", SCALES, SCALE_DOC)

    def _space(self) -> tuple[str, str | None]:
        return "euclidean", self.scale

    def _settings(self) -> State:
        return {"rule": "clusters", "pick": "all", **self._diversity_settings()}

    def _learn(self, state: State, prepared: PreparedPool) -> None:
        rows, space = state["selection"]["rows"], state["space"]
        scaled = (np.where(np.isnan(rows), space["fill"], rows) - space["centre"]) * space["weight"]
        clusterer = (
            KMeans(min(self.n_clusters, len(rows)))
            if self.clusterer is None
            else clone(self.clusterer)
        )
        seed_estimator(clusterer, np.random.default_rng(self._seed())).fit(scaled)
        if not hasattr(clusterer, "cluster_centers_"):
            raise TypeError(f"clusterer needs cluster_centers_, which {self.clusterer!r} lacks.")
        used, clusters = np.unique(clusterer.labels_, return_inverse=True)
        groups = [np.flatnonzero(clusters == cluster) for cluster in range(len(used))]
        unit = np.divide(1, space["weight"], out=np.zeros(rows.shape[1]), where=space["weight"] > 0)
        state["settings"] |= {
            "centres": np.ascontiguousarray(
                clusterer.cluster_centers_[used] * unit + space["centre"]
            ),
            "clusters": clusters.astype(float),
            "scores": self._scores(state, prepared, groups),
        }


def oracle_score(pool: Any, X: Any, y: ArrayLike, *, balanced: bool = False) -> float:
    """The accuracy of an oracle that picks a correct member wherever there is one.

    No method that selects among the members' labels can do better.

    Parameters
    ----------
    pool : ensemble or list
        A fitted pool, such as a selector's `pool_`.
    X : array or DataFrame of shape (rows, features)
    y : array of shape (rows,)
    balanced : bool, default=False
        Average the classes' recalls, as balanced accuracy does.
    """
    voter = PoolVote(pool, prefit=True).fit(X, y)
    labels = np.ravel(y)
    right = (voter.explain(X).votes == labels[:, None]).any(axis=1)
    if not balanced:
        return float(right.mean())
    return float(np.mean([right[labels == label].mean() for label in np.unique(labels)]))
