"""Methods that learn when a member is competent."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from rarekin.estimators._base import State
from rarekin.estimators._declare import choice, count, declared, number, parameter, with_default
from rarekin.estimators.selection._local import MODE_DOC, MODES, LocalSelector
from rarekin.model._threads import count_threads
from rarekin.training._seeding import seed_estimator
from rarekin.training.selection._foreign import Batch
from rarekin.training.selection._meta_learning import LEVELS, NaiveBayes, Pairs, select_features
from rarekin.training.selection._prepared import PreparedPool

# Rows are sampled down to this many pairs of a row and a member: ample for a few dozen features.
_MAX_PAIRS = 200_000
# A small set may have three contested rows, and a model of those selects worse than no selection.
_MIN_ROWS = 30
# META-DES.Oracle follows a member's run of hits this far down the ranking.
_RANKING_DEPTH = 20


@declared
class _MetaLearning(LocalSelector):
    n_profiles: int = count(5, "How many of the nearest output profiles describe a member.")
    consensus: float = number(
        0.7,
        "Learn from the rows on which no class gets this share of the votes, and at least from "
        f"the {_MIN_ROWS} most contested.",
    )
    meta_rows: str = choice(
        "selection",
        ("selection", "training"),
        "The rows to learn from. The pool's training rows are the paper's choice, but suit only "
        "members that do not memorise them, such as linear ones.",
    )
    threshold: float = number(0.5, "Select the members above this competence, or all if none is.")
    mode: str = choice("selection", MODES, MODE_DOC)

    _needs_probabilities = True

    def _settings(self) -> State:
        return {
            "rule": "meta",
            "meta_neighbors": self._region_size(),
            "meta_profiles": int(self.n_profiles),
            "profile_depth": int(self.n_profiles),
            "pick": "above",
            "threshold": float(self.threshold),
            "mode": self.mode,
        }

    def _meta_data(
        self, state: State, prepared: PreparedPool, rng: np.random.Generator, with_all: bool = False
    ) -> list[Pairs]:
        """Describe the members on contested rows and, if `with_all`, on any of the selection set.

        A row of the selection set is left out of its own region.
        """
        selection = state["selection"] | {"own_rows": np.arange(len(state["labels"]), dtype="i8")}
        sources = [(selection, state["labels"])] * (1 + with_all)
        if self.meta_rows == "training":
            rows = np.delete(np.arange(len(prepared.data.labels)), prepared.selection_rows)
            if not len(rows):
                raise ValueError(
                    "meta_rows='training' needs a pool that fit trains. With a fitted or "
                    "precomputed pool, use meta_rows='selection'."
                )
            training = replace(prepared, selection_rows=rows, _outputs={})
            sources[0] = training.selection_batch(True), prepared.labels()[rows]

        described: list[Pairs] = []
        for batch, labels in sources:
            votes = self._member_outputs(state | {"selection": batch})[0]
            rows = np.arange(len(votes)) if described else self._contested(votes)
            rows = np.sort(rng.permutation(rows)[: max(2, _MAX_PAIRS // votes.shape[1])])
            settings = state["settings"] | {"leave_one_out": "own_rows" in batch}
            levels = self._build_native(state | {"settings": settings}).meta_features(
                {name: values[rows] for name, values in batch.items()}, count_threads(self.n_jobs)
            )
            described.append(Pairs(levels, votes[rows] == labels[rows, None]))
        return described

    def _contested(self, votes: NDArray[np.uint16]) -> NDArray[np.intp]:
        counts = [(votes == label).sum(axis=1) for label in range(len(self.classes_))]
        agreement = np.max(counts, axis=0) / votes.shape[1]
        enough = np.sort(agreement)[:_MIN_ROWS][-1]
        return np.flatnonzero((agreement < self.consensus) | (agreement <= enough))

    def _use_naive_bayes(self, state: State, pairs: Pairs, mask: NDArray[np.bool_]) -> None:
        model = NaiveBayes(pairs)
        state["settings"] |= {
            "prior": model.prior,
            "log_odds": np.outer(model.slopes(mask[None]), LEVELS),
        }

    def _given_regions(self, neighbors: Any, n_rows: int) -> Batch:
        regions = super()._given_regions(neighbors, n_rows)
        needed = min(self._region_size(), len(self._state["labels"]))
        if regions["neighbors"].shape[1] != needed:
            raise ValueError(
                f"{type(self).__name__} needs exactly {needed} neighbours for each row."
            )
        return regions


@declared
class METADES(_MetaLearning):
    """META-DES: select the members that a meta-classifier expects to be right.

    A member is described by its hits and its probability for the true class on each neighbour,
    its hits on the nearest output profiles, its local accuracy and its confidence.
    """

    meta_classifier: Any = parameter(
        None,
        "classifier or None",
        "Replaces the native multinomial naive Bayes. It is cloned, and needs `predict_proba`.",
    )

    def _learn(self, state: State, prepared: PreparedPool) -> None:
        super()._learn(state, prepared)
        rng = np.random.default_rng(self._seed())
        (pairs,) = self._meta_data(state, prepared, rng)
        self._meta_classifier = None
        # With one outcome there is nothing to learn, and most classifiers would refuse.
        if self.meta_classifier is None or pairs.right.all() or not pairs.right.any():
            self._use_naive_bayes(state, pairs, np.ones(pairs.levels.shape[1], dtype=bool))
        else:
            levels, right = pairs.flat()
            self._meta_classifier = seed_estimator(clone(self.meta_classifier), rng).fit(
                levels / 10, right
            )
            state["values_per_row"] = pairs.levels[0].size

    def _python_part(self) -> str | None:
        learnt_natively = self.__dict__.get("_meta_classifier") is None
        return super()._python_part() if learnt_natively else "its meta_classifier"

    def _complete(self, batch: Batch) -> Batch:
        if (model := self.__dict__.get("_meta_classifier")) is None:
            return batch
        levels = self._native.meta_features(batch, count_threads(self.n_jobs))
        competence = model.predict_proba(
            levels.transpose(0, 2, 1).reshape(-1, levels.shape[1]) / 10
        )
        return batch | {
            "competence": np.array(competence[:, 1], dtype=np.float64).reshape(len(levels), -1)
        }


@declared
class METADESOracle(_MetaLearning):
    """META-DES.Oracle: META-DES with fifteen sets of meta-features, thinned by a particle swarm.

    The swarm keeps the features under which the competences come closest to the oracle's. They
    are `meta_feature_mask_`.
    """

    mode: str = with_default(_MetaLearning, "mode", "hybrid")
    n_particles: int = count(20, "The size of the swarm.")
    max_generations: int = count(100, "The most generations.")
    patience: int = count(5, "Stop after this many generations without improvement.")
    transfer: str = choice(
        "v", ("v", "s"), "The shape of the curve from a bit's velocity to its next value."
    )

    @property
    def meta_feature_mask_(self) -> NDArray[np.bool_]:
        self._check_fitted()
        return self._state["meta_feature_mask"]

    def _settings(self) -> State:
        depths = {
            "ranking_depth": _RANKING_DEPTH,
            "profile_depth": max(_RANKING_DEPTH, int(self.n_profiles)),
        }
        return super()._settings() | {"extended": True, **depths}

    def _learn(self, state: State, prepared: PreparedPool) -> None:
        super()._learn(state, prepared)
        rng = np.random.default_rng(self._seed())
        contested, everywhere = self._meta_data(state, prepared, rng, with_all=True)
        state["meta_feature_mask"] = select_features(
            contested,
            everywhere,
            rng,
            n_particles=self.n_particles,
            max_iter=self.max_generations,
            patience=self.patience,
            transfer=self.transfer,
        )
        self._use_naive_bayes(state, contested, state["meta_feature_mask"])
