"""Methods that choose their members at fit, and the oracle that bounds every method."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.cluster import KMeans

from rarekin.estimators._declare import choice, count, declared, number, parameter, with_default
from rarekin.estimators.selection._base import Selector
from rarekin.estimators.selection._ensemble import DiverseSelector
from rarekin.estimators.selection._local import SCALE_DOC
from rarekin.model._space import Metric
from rarekin.model.selection._choice import Choice, Mode, Pick, PlainPick, TopShare
from rarekin.model.selection._model import SelectionModel
from rarekin.model.selection._rules import Clusters, Fixed
from rarekin.training._seeding import seed_estimator
from rarekin.training._space import Scale
from rarekin.training.pools._balanced import LINEAR, STEADY, TREES
from rarekin.training.selection._clusters import find_clusters
from rarekin.training.selection._members import own_voting, own_weights
from rarekin.training.selection._prepared import PreparedPool
from rarekin.training.selection._scoring import score_members


@declared
class PoolVote(Selector):
    """The plain pool: every member votes. It is the baseline that selection has to beat.

    The members of AdaBoost, or of a weighted `VotingClassifier`, keep their weights.
    """

    _min_members = 1

    def _train(self, prepared: PreparedPool) -> SelectionModel:
        if (weights := own_weights(prepared.pool)) is not None:
            weighting = Choice(PlainPick.EVERYBODY, Mode.WEIGHTING)
            return self._assemble(prepared, Fixed(weights), weighting)
        rule = Fixed(np.ones(prepared.compiled.n_members))
        return self._assemble(prepared, rule, Choice(PlainPick.EVERYBODY))


class _LinearPoolVote(PoolVote):
    _default_members = LINEAR


class _SteadyPoolVote(PoolVote):
    _default_members = STEADY


def plain_vote(selectors: list[Selector]) -> PoolVote:
    """The baseline for selectors that share a pool: an ensemble's own answer, or an equal vote."""
    first = selectors[0]
    settings = {field.name: getattr(first, field.name) for field in fields(Selector)}
    theirs = "soft" if all(own.voting == "soft" for own in selectors) else "hard"
    settings["voting"] = str(own_voting(first.pool) or theirs)
    kinds = {TREES: PoolVote, LINEAR: _LinearPoolVote, STEADY: _SteadyPoolVote}
    return kinds[first._default_members](**settings)


@declared
class _Scored(Selector):
    scoring: Any = parameter(
        None,
        "str, scorer or None",
        "What ranks the members: a scikit-learn scoring name, or a scorer from `make_scorer`. "
        "None is accuracy.",
    )


@declared
class _Static(_Scored):
    def _pick(self) -> Pick:
        raise NotImplementedError

    def _train(self, prepared: PreparedPool) -> SelectionModel:
        every_row, threads = np.arange(len(prepared.selection_rows)), self._threads()
        (scores,) = score_members(prepared, [every_row], self.scoring, threads)
        model = self._assemble(prepared, Fixed(scores), Choice(self._pick()))
        if prepared.precomputed:
            return model
        # The choice is the same for every row, so the other members need never run again.
        any_row = prepared.keeping([0]).member_input(self._uses_probabilities())
        chosen = np.flatnonzero(model.selector.native.explain(any_row, threads)["weights"])
        narrowed = PreparedPool.of_pool(
            prepared.pool, prepared.data, prepared.selection_rows, chosen.tolist()
        )
        model = self._assemble(narrowed, Fixed(scores[chosen]), Choice(PlainPick.EVERYBODY))
        return replace(model, members=chosen.astype(np.int64))


@declared
class SingleBest(_Static):
    """Always use the member that scores best on the selection set, the first among equals."""

    _default_members = STEADY

    def _pick(self) -> Pick:
        return PlainPick.BEST


@declared
class StaticSelection(_Static):
    """Always use the members that score best on the selection set."""

    accurate_share: float = number(
        0.5, "The share of the members, rounded down, to use.", ends="right"
    )

    def _pick(self) -> Pick:
        return TopShare(float(self.accurate_share))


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
    scale: str | None = choice("standard", [*Scale, None], SCALE_DOC)

    def _train(self, prepared: PreparedPool) -> SelectionModel:
        pick, rng = self._diverse(), np.random.default_rng(self._seed())
        space = prepared.data.space(Metric.EUCLIDEAN, Scale(self.scale) if self.scale else None)
        rows = prepared.member_input(self._uses_probabilities())["rows"]
        default = KMeans(min(self.n_clusters, len(rows)))
        clusterer = default if self.clusterer is None else clone(self.clusterer)
        centres, assignments = find_clusters(seed_estimator(clusterer, rng), rows, space)
        groups = [np.flatnonzero(assignments == cluster) for cluster in range(len(centres))]
        scores = score_members(prepared, groups, self.scoring, self._threads())
        rule = Clusters(centres, assignments, scores, pick)
        return self._assemble(prepared, rule, Choice(PlainPick.ALL_BEST), space)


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
