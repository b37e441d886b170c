"""How a fitted model does on labelled rows: measures, the confusion table and alert budgets."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from rarekin.evaluation._intervals import Estimate, estimate
from rarekin.evaluation._metrics import rarest
from rarekin.model._model import Model
from rarekin.model.committee._model import CommitteeModel
from rarekin.training._folds import Indices

_BUDGETS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)


class Budget(NamedTuple):
    """What alerts on the highest-scoring share of the rows would find of the rare class."""

    alert_rate: float
    alerts: int
    precision: float
    recall: float


@dataclass(frozen=True)
class Performance:
    classes: list[Any]
    rare: int
    is_rare: NDArray[np.bool_]
    scores: NDArray[np.float64]
    """Each row's score for the rare class."""
    measures: dict[str, Estimate]
    confusion: NDArray[np.int64]

    @classmethod
    def of(
        cls,
        model: Model,
        truth: Indices,
        predicted: Indices,
        scores: NDArray[np.float64],
        seed: int,
    ) -> Self:
        """`truth` holds at least two of the model's classes."""
        classes = model.classes.labels.tolist()
        rare = rarest(np.bincount(truth))
        if isinstance(model, CommitteeModel) and len(classes) == 2:
            # Its operating point is about the class that was rare in training.
            rare = model.committees.target
        measures = estimate(truth, predicted, scores, rare, seed)
        confusion = confusion_matrix(truth, predicted, labels=range(len(classes)))
        return cls(classes, rare, truth == rare, scores[:, rare], measures, confusion)

    def found_among(self, alerts: NDArray[Any]) -> NDArray[np.float64]:
        """The rare rows among each number of top rows. Rows of equal score count alike."""
        _, level, rows = np.unique(-self.scores, return_inverse=True, return_counts=True)
        found = np.bincount(level, self.is_rare)
        return np.interp(alerts, np.r_[0, rows.cumsum()], np.r_[0, found.cumsum()])

    def budgets(self) -> list[Budget]:
        alerts = np.round(np.multiply(_BUDGETS, len(self.scores))).astype(int)
        found, n_rare = self.found_among(alerts).tolist(), int(self.is_rare.sum())
        return [
            Budget(rate, count, hits / count, hits / n_rare)
            for rate, count, hits in zip(_BUDGETS, alerts.tolist(), found, strict=True)
            if count
        ]
