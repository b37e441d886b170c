"""Selectors that judge the members on a region of competence."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarekin.estimators._declare import choice, count, declared, flag, number, parameter
from rarekin.estimators.selection._base import Selector
from rarekin.model._space import Metric, Space
from rarekin.model.selection._choice import Choice, PlainPick
from rarekin.model.selection._model import SelectionModel
from rarekin.model.selection._rules import Rule
from rarekin.model.selection._state import MOST_NEIGHBORS, ListPlan, RegionSettings, Shortcut
from rarekin.training._labels import position_of
from rarekin.training._space import Scale
from rarekin.training.selection._editing import survives_editing
from rarekin.training.selection._prepared import PreparedPool

MODE_DOC = (
    "Whether the selected members vote equally, all members vote with their competences as "
    "weights, or the selected members do."
)
SCALE_DOC = "How features are scaled to measure distances. The members see them unscaled."


@declared
class LocalSelector(Selector):
    """The base class of the methods that use each row's nearest rows of the selection set."""

    n_neighbors: int = count(7, "The size of the region. A smaller selection set is used whole.")
    fire: bool = flag(
        "FIRE-DES: consider only members that are right on neighbours of two classes, if any are."
    )
    metric: str = choice("euclidean", Metric, "The distance between rows.")
    scale: str | None = choice("standard", [*Scale, None], SCALE_DOC)
    balanced_region: bool = flag("FIRE-DES++: take `n_neighbors` rows of every class.")
    edit: bool = flag(
        "FIRE-DES++: drop each majority row that its three nearest selection rows outvote."
    )
    minority: Any = parameter(
        None,
        "label, list of labels or None",
        "The classes that KNORA-BI and `edit` protect. None is every class below the mean size.",
    )
    hardness_threshold: float | None = number(
        None,
        "Where the members disagree, but fewer than this share of the neighbours differ from their "
        "commonest label, the neighbours' labels decide. None turns that off.",
        high=0.5,
    )
    hardness_neighbors: int | None = count(
        None, "How many of the nearest rows in the region measure hardness. None is `n_neighbors`."
    )
    search: str = choice(
        "exact",
        ("exact", "approximate"),
        "An approximate search reads only the most promising parts of a large selection set. "
        "Where that would not at least halve the reading, the search stays exact.",
    )
    search_recall: float = number(
        0.9,
        "The share of the true neighbours that an approximate search is to find, for rows of the "
        "minority as well as for the others.",
        ends="neither",
    )

    _attribute_docs = (
        *Selector._attribute_docs,
        "search_ : {'exact', 'approximate'}\n    The search that is in use.",
    )

    @property
    def search_(self) -> str:
        selector = self._fitted().selector
        return "approximate" if selector.region_lists or selector.profile_lists else "exact"

    def _rule(self, prepared: PreparedPool) -> Rule:
        """How the method measures a member's competence."""
        raise NotImplementedError

    def _choice(self, n_classes: int) -> Choice:
        """Which members vote, and with what weights."""
        return Choice(PlainPick.ALL_BEST)

    def _learn(
        self, model: SelectionModel, prepared: PreparedPool, edited: PreparedPool
    ) -> SelectionModel:
        """Add whatever the method learns from a model whose selection set is that of `edited`."""
        return model

    def _train(self, prepared: PreparedPool) -> SelectionModel:
        space = prepared.data.space(Metric(self.metric), Scale(self.scale) if self.scale else None)
        edited = self._edited(prepared, space)
        rule, choice = self._rule(prepared), self._choice(len(prepared.classes))
        model = self._assemble(edited, rule, choice, space, self._region())
        model = self._learn(model, prepared, edited)
        return self._approximated(model, prepared) if self.search == "approximate" else model

    def _approximated(self, model: SelectionModel, prepared: PreparedPool) -> SelectionModel:
        model.compile(self._threads())
        rare, recall = self._rare_classes(prepared).tolist(), float(self.search_recall)
        plans = model.selector.native.plan_lists(rare, recall, self._threads())
        if not any(plans):
            return model
        region, profiles = (ListPlan(*plan) if plan else None for plan in plans)
        selector = replace(model.selector, region_lists=region, profile_lists=profiles)
        return replace(model, selector=selector)

    def _region_size(self) -> int:
        return min(int(self.n_neighbors), MOST_NEIGHBORS)

    def _region(self) -> RegionSettings | None:
        size, shortcut = self._region_size(), None
        if self.hardness_threshold is not None:
            measured = min(int(self.hardness_neighbors or size), MOST_NEIGHBORS)
            shortcut = Shortcut(measured, float(self.hardness_threshold))
        return RegionSettings(size, bool(self.balanced_region), bool(self.fire), shortcut)

    def _edited(self, prepared: PreparedPool, space: Space) -> PreparedPool:
        rare = self._rare_classes(prepared)
        if not self.edit:
            return prepared
        rows = prepared.member_input(self._uses_probabilities())["rows"]
        labels = prepared.selection_labels()
        return prepared.keeping(survives_editing(rows, labels, space, rare, self._threads()))

    def _rare_classes(self, prepared: PreparedPool) -> NDArray[np.bool_]:
        classes = prepared.data.as_given(prepared.classes).labels
        if self.minority is None:
            sizes = np.bincount(prepared.labels(), minlength=len(classes))
            return sizes < sizes[sizes > 0].mean()
        named = self.minority if np.ndim(self.minority) else [self.minority]
        rare = [position_of(label, classes, "minority") for label in named]
        return np.isin(range(len(classes)), rare)
