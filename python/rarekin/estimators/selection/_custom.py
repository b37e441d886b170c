"""A selector whose competence rule is a Python function."""

from dataclasses import replace
from typing import Any

from rarekin.estimators._declare import choice, declared, parameter
from rarekin.estimators.selection._local import MODE_DOC, LocalSelector
from rarekin.model.selection._choice import Above, Choice, Mode, PlainPick
from rarekin.model.selection._model import SelectionModel
from rarekin.model.selection._rules import PlainRule, Rule
from rarekin.training.selection._prepared import PreparedPool
from rarekin.training.selection._python_rules import CompetenceFunction


@declared
class CompetenceSelector(LocalSelector):
    """Select with your own competence rule. The other stages stay native."""

    competence: Any = parameter(
        None,
        "callable",
        "Maps a `Region` to an array of shape (rows, members), larger for a better member.",
    )
    threshold: float | None = parameter(
        None,
        "float or None",
        "Select the members above this competence, or all if none is. None selects the best.",
    )
    mode: str = choice("selection", Mode, MODE_DOC)

    def _rule(self, prepared: PreparedPool) -> Rule:
        if not callable(self.competence):
            raise TypeError("competence must be a function from a Region to an array.")
        return PlainRule.SUPPLIED

    def _choice(self, n_classes: int) -> Choice:
        pick = PlainPick.ALL_BEST if self.threshold is None else Above(float(self.threshold))
        return Choice(pick, Mode(self.mode))

    def _learn(
        self, model: SelectionModel, prepared: PreparedPool, edited: PreparedPool
    ) -> SelectionModel:
        hits = edited.hits(self._threads())
        values_per_row = hits[: self._region_size()].size
        stage = CompetenceFunction(self.competence, hits, edited.selection_labels(), values_per_row)
        return replace(model, python_stages=(*model.python_stages, stage))
