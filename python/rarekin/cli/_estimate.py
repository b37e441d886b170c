"""What `fit` says of a model's quality: on random folds, new ids and later rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import rarekin
from rarekin.cli import show
from rarekin.cli._hold_outs import find_units, split_at_random, split_by_column, split_by_time
from rarekin.cli._training_data import TrainingData
from rarekin.evaluation._metrics import recall_column
from rarekin.io._source import joined
from rarekin.training._folds import Indices

_CLASSES_SHOWN = 20


def show_estimates(model: Any, data: TrainingData, n_folds: int, seed: int) -> None:
    """Train copies of the fitted `model` on parts of the data, and print how they do."""
    units = find_units(data)
    sizes = pd.Series(np.arange(len(data.y)) if units is None else units).groupby(data.y).nunique()
    if sizes.min() < 2:
        unit = "example" if np.count_nonzero(data.y == sizes.idxmin()) == 1 else "group"
        show(f"No quality estimate: class {sizes.idxmin()} has only one {unit}.")
        return
    template = clone(model)
    if isinstance(getattr(model, "operating_point", None), dict):
        # The figures are for the threshold that is saved. A fold could not always meet the target.
        template.set_params(operating_point={"threshold": model.threshold_})
    estimates = _Estimates(template, data, units, min(n_folds, int(sizes.max())), seed)
    for estimate, is_wanted, subject in (
        (estimates.on_random_folds, True, "held-out data"),
        (estimates.on_new_ids, data.roles.possible_group, "new ids"),
        (estimates.on_later_rows, data.roles.time_name, "later rows"),
    ):
        # A model that is already trained is not given up for want of an estimate.
        try:
            if is_wanted:
                show(estimate())
        except ValueError as error:
            show(f"No estimate for {subject}: {error}")


@dataclass
class _Estimates:
    template: Any
    data: TrainingData
    units: Indices | None
    n_folds: int
    seed: int

    def on_random_folds(self) -> str:
        names = " and ".join(self.data.roles.group_names)
        whole = f" of whole groups by {names}" if names else ""
        splits = split_at_random(self.data, self.units, self.n_folds, self.seed)
        figures = self._measure(slice(None), cv=splits)
        return f"Quality on held-out data, over {self.n_folds} folds{whole}\n{figures}"

    def on_new_ids(self) -> str:
        name = str(self.data.roles.possible_group)
        splits = split_by_column(self.data, name, self.units, self.n_folds, self.seed)
        return (
            f"Quality on values of {name} that training has not seen\n"
            f"{self._measure(slice(None), cv=splits)}\n"
            f"If rows in use have new ones, expect these figures, and pass --group {name!r}."
        )

    def on_later_rows(self) -> str:
        later = split_by_time(self.data, self.units, self.n_folds, self.seed)
        figures = self._measure(later.rows, cv=later.splits, pool_predictions=True)
        unit = "rows" if self.data.rows.bag is None else "bags"
        return (
            f"Quality on the last {len(later.rows):,} {unit} by {self.data.roles.time_name}, "
            f"after training on the earlier ones\n{figures}\n"
            f"In use, expect the figures of the later {unit}: the folds mix past and future."
        )

    def _measure(self, tested: Indices | slice, **options: Any) -> str:
        # The splits already keep copies together. The model gets the groups that the saved one got.
        dataset = self.data.X, self.data.y, self.data.roles.groups, self.data.roles.weights
        result = rarekin.compare(
            self.template, dataset, join_copies=False, baseline=False, **options
        )
        return _figures(result.records()[0], self.data, tested)


def _figures(scores: dict[str, Any], data: TrainingData, rows: Indices | slice) -> str:
    weights = np.ones(len(data.y)) if data.roles.weights is None else data.roles.weights
    masses = pd.Series(weights[rows]).groupby(data.y[rows]).sum()
    recalls = pd.Series({label: scores[recall_column(label)] for label in masses.index})
    listed = [f"{label} {recall:.3f}" for label, recall in recalls.items()]
    lines = [
        f"Balanced accuracy {scores['balanced_accuracy']:.3f}, ROC AUC {scores['roc_auc']:.3f}, "
        f"average precision {scores['average_precision']:.3f}",
        f"Recall: {joined(listed, _CLASSES_SHOWN)}",
    ]
    if len(counts := pd.Series(data.y).value_counts().sort_index(ascending=False)) == 2:
        rare, shares = counts.idxmin(), masses / masses.sum()
        found = shares[rare] * recalls[rare]
        alerts = found + (shares * (1 - recalls)).drop(rare).sum()
        precision = f"{found / alerts:.3f}" if alerts else "undefined"
        lines.append(
            f"Class {rare} is {shares[rare]:.2%} of them: "
            f"alert rate {alerts:.2%}, precision {precision}"
        )
    return "\n".join(f"  {line}" for line in lines)
