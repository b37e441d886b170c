"""Methods that learn when a member is competent."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from rarekin.estimators._declare import choice, count, declared, number, parameter, with_default
from rarekin.estimators.selection._local import MODE_DOC, LocalSelector
from rarekin.model.selection._choice import Above, Choice, Mode
from rarekin.model.selection._model import SelectionModel
from rarekin.model.selection._rules import Meta, NaiveBayes, Rule
from rarekin.model.selection._state import MOST_NEIGHBORS
from rarekin.training._seeding import seed_estimator
from rarekin.training.pools._balanced import LINEAR
from rarekin.training.selection._meta_data import MIN_ROWS, MetaData
from rarekin.training.selection._meta_learning import Pairs, fit_naive_bayes, select_features
from rarekin.training.selection._prepared import PreparedPool
from rarekin.training.selection._python_rules import MetaClassifier


@declared
class _MetaLearning(LocalSelector):
    n_profiles: int = count(5, "How many of the nearest output profiles describe a member.")
    consensus: float = number(
        0.7,
        "Learn from the rows on which no class gets this share of the votes, and at least from "
        f"the {MIN_ROWS} most contested.",
    )
    meta_rows: str = choice(
        "selection",
        ("selection", "training"),
        "The rows to learn from. The pool's training rows are the paper's choice, but suit only "
        "members that do not memorise them, such as linear ones.",
    )
    threshold: float = number(0.5, "Select the members above this competence, or all if none is.")
    mode: str = choice("selection", Mode, MODE_DOC)

    _needs_probabilities = True
    _default_members = LINEAR
    _ranking_depth: ClassVar[int | None] = None

    def _rule(self, prepared: PreparedPool, classifier: NaiveBayes | None = None) -> Rule:
        n_profiles = min(int(self.n_profiles), MOST_NEIGHBORS)
        return Meta(self._region_size(), n_profiles, self._ranking_depth, classifier)

    def _choice(self, n_classes: int) -> Choice:
        return Choice(Above(float(self.threshold)), Mode(self.mode))

    def _contested(self, data: MetaData, prepared: PreparedPool, edited: PreparedPool) -> Pairs:
        if self.meta_rows == "selection":
            return data.describe(edited, self.consensus)
        if prepared.training_rows is None:
            raise ValueError(
                "meta_rows='training' needs a pool that fit trains. With a fitted or "
                "precomputed pool, use meta_rows='selection'."
            )
        # The default pool selects with rows that it trained on, which must not find themselves.
        is_selection_set = np.isin(edited.selection_rows, prepared.training_rows).all()
        source = edited if is_selection_set else prepared.on_rows(prepared.training_rows)
        return data.describe(source, self.consensus)

    def _with_classifier(
        self, model: SelectionModel, prepared: PreparedPool, classifier: NaiveBayes
    ) -> SelectionModel:
        rule = self._rule(prepared, classifier)
        return replace(model, selector=replace(model.selector, rule=rule))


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

    def _learn(
        self, model: SelectionModel, prepared: PreparedPool, edited: PreparedPool
    ) -> SelectionModel:
        rng = np.random.default_rng(self._seed())
        data = MetaData(model.selector, edited, rng, self._threads())
        pairs = self._contested(data, prepared, edited)
        # With one outcome there is nothing to learn, and most classifiers would refuse.
        if self.meta_classifier is None or pairs.right.all() or not pairs.right.any():
            every_feature = np.ones(pairs.levels.shape[1], dtype=bool)
            return self._with_classifier(model, prepared, fit_naive_bayes(pairs, every_feature))
        levels, right = pairs.flat()
        classifier = seed_estimator(clone(self.meta_classifier), rng).fit(levels / 10, right)
        stage = MetaClassifier(classifier, values_per_row=pairs.levels[0].size)
        return replace(model, python_stages=(*model.python_stages, stage))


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

    # A member's run of hits is followed this far down the ranking.
    _ranking_depth = 20

    @property
    def meta_feature_mask_(self) -> NDArray[np.bool_]:
        return self._fitted().meta_feature_mask

    def _learn(
        self, model: SelectionModel, prepared: PreparedPool, edited: PreparedPool
    ) -> SelectionModel:
        rng = np.random.default_rng(self._seed())
        data = MetaData(model.selector, edited, rng, self._threads())
        contested = self._contested(data, prepared, edited)
        mask = select_features(
            contested,
            data.describe(edited),
            rng,
            n_particles=self.n_particles,
            max_iter=self.max_generations,
            patience=self.patience,
            transfer=self.transfer,
        )
        model = replace(model, meta_feature_mask=mask)
        return self._with_classifier(model, prepared, fit_naive_bayes(contested, mask))
