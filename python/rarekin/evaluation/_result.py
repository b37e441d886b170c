"""The outcome of `compare`."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rarekin.estimators._parameters import check_choice
from rarekin.evaluation import _plots, _statistics
from rarekin.evaluation._metrics import METRICS, TIMES, recall_column
from rarekin.evaluation._statistics import Duel, Floats, Friedman
from rarekin.evaluation._table import format_report

Record = dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """The first exception that a model raised on a data set."""

    dataset: str
    model: str
    message: str
    traceback: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.model} failed on {self.dataset}: {self.message}"


class Comparison:
    """Scores, ranks, tests and plots from :func:`rarekin.compare`. It prints as a table.

    A `metric` is one of ``"balanced_accuracy"``, ``"roc_auc"``, ``"average_precision"``,
    ``"g_mean"``, ``"rare_recall"``, ``"fit_time"`` and ``"predict_time"``. Ranks and tests
    take each data set as one observation; for times, lower is better.

    Attributes
    ----------
    models : list of str
        The models' names, baselines last.
    datasets : list of str
        The data sets' names.
    classes : dict of str to list
        Each data set's labels.
    failures : list of Failure
        The models that have no score on a data set, and why.
    pooled : list of str
        The data sets whose folds were scored together.
    """

    def __init__(
        self,
        models: list[str],
        classes: dict[str, list[Any]],
        records: list[Record],
        failures: list[Failure],
        pooled: list[str],
    ) -> None:
        self.models = models
        self.datasets = list(classes)
        self.classes = classes
        self.failures = failures
        self.pooled = pooled
        self._folds = records
        folds = defaultdict(list)
        for row in records:
            folds[row["dataset"], row["model"]].append(row)
        self._means = {
            (dataset, model): {
                column: _mean([row[column] for row in folds[dataset, model]])
                for column in [*METRICS, *map(recall_column, labels)]
            }
            for dataset, labels in classes.items()
            for model in models
        }

    def scores(self, metric: str = "balanced_accuracy") -> Floats:
        """Return the mean over folds, as an array of data sets × models. A failure is NaN."""
        check_choice(metric, "metric", METRICS)
        values = [means[metric] for means in self._means.values()]
        return np.reshape(values, (len(self.datasets), len(self.models)))

    def means(self, metric: str = "balanced_accuracy") -> dict[str, float]:
        """Return each model's mean over the data sets that it finished."""
        columns = zip(self.models, self.scores(metric).T, strict=True)
        return {model: _mean(column[~np.isnan(column)].tolist()) for model, column in columns}

    def ranks(self, metric: str = "balanced_accuracy") -> dict[str, float]:
        """Return the models' mean ranks, best first. A failure ranks last on its data set."""
        means = _statistics.rank(self._merits(metric)).mean(axis=0).tolist()
        return dict(sorted(zip(self.models, means, strict=True), key=lambda pair: pair[1]))

    def duels(
        self,
        model: str | None = None,
        metric: str = "balanced_accuracy",
        *,
        alternative: str = "two-sided",
    ) -> dict[str, Duel]:
        """Test one model against each other, by Wilcoxon's signed-rank test and the sign test.

        Parameters
        ----------
        model : str, default=None
            The model whose wins are counted. None takes the best-ranked.
        metric : str, default="balanced_accuracy"
            What is compared.
        alternative : {"two-sided", "greater", "less"}, default="two-sided"
            ``"greater"`` asks whether `model` is the better one.

        Returns
        -------
        dict of str to Duel
            Wins, ties, losses and both p-values, which are not corrected for multiple tests.
        """
        self._require(n_models=2)
        check_choice(alternative, "alternative", ("two-sided", "greater", "less"))
        merits = dict(zip(self.models, self._merits(metric).T, strict=True))
        ours = merits.pop(self._model_or_best(model, metric))
        return {name: _statistics.duel(ours, merits[name], alternative) for name in merits}

    def friedman(self, control: str | None = None, metric: str = "balanced_accuracy") -> Friedman:
        """Test whether three or more models differ, and which of them differ from `control`.

        Parameters
        ----------
        control : str, default=None
            The model whose mean rank the others' are tested against. None takes the best.
        metric : str, default="balanced_accuracy"
            What is ranked.

        Returns
        -------
        Friedman
            The statistic, its p-value, and two-sided p-values with Holm's correction.
        """
        self._require(n_models=3)
        ranks = _statistics.rank(self._merits(metric))
        return _statistics.friedman(ranks, self.models, self._model_or_best(control, metric))

    def records(self, by: str = "dataset") -> list[Record]:
        """Return the results as a list of dicts, from which any frame library builds a table.

        Parameters
        ----------
        by : {"dataset", "fold", "model"}, default="dataset"
            One record per model and data set, per model and split, or per model. The first
            two have a ``recall_<label>`` for each class; the last has each metric's mean rank.
        """
        check_choice(by, "by", ("dataset", "fold", "model"))
        if by == "fold":
            return [dict(row) for row in self._folds]
        if by == "dataset":
            return [{"dataset": d, "model": m, **row} for (d, m), row in self._means.items()]
        columns = {metric: self.means(metric) for metric in METRICS}
        columns |= {f"{metric}_rank": self.ranks(metric) for metric in METRICS}
        return [{"model": m} | {c: columns[c][m] for c in columns} for m in self.models]

    def to_frame(self, by: str = "dataset") -> Any:
        """Return :meth:`records` as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.records(by))

    def table(self, metric: str = "balanced_accuracy") -> str:
        """Return the printed report, with the models ranked and tested on `metric`."""
        return format_report(self, metric)

    def plot_critical_difference(
        self, metric: str = "balanced_accuracy", *, alpha: float = 0.05, ax: Any = None
    ) -> Any:
        """Draw the mean ranks, joining models that Nemenyi's test cannot tell apart at `alpha`.

        Returns the matplotlib Axes: `ax`, or those of a new figure.
        """
        self._require(n_models=2)
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, got {alpha}.")
        ranks = self.ranks(metric)
        gap = _statistics.critical_difference(len(self.datasets), len(self.models), alpha)
        return _plots.critical_difference(ranks, gap, f"Mean rank by {METRICS[metric]}", ax)

    def plot_win_tie_loss(
        self, model: str | None = None, metric: str = "balanced_accuracy", *, ax: Any = None
    ) -> Any:
        """Draw the wins, ties and losses of `model` (by default the best) against each other.

        Returns the matplotlib Axes: `ax`, or those of a new figure.
        """
        model = self._model_or_best(model, metric)
        duels = self.duels(model, metric)
        title = f"{model} against each model, by {METRICS[metric]}"
        return _plots.win_tie_loss(duels, len(self.datasets), title, ax)

    def __repr__(self) -> str:
        return self.table()

    def _merits(self, metric: str) -> Floats:
        return -self.scores(metric) if metric in TIMES else self.scores(metric)

    def _model_or_best(self, model: str | None, metric: str) -> str:
        if model is None:
            return next(iter(self.ranks(metric)))
        if model not in self.models:
            raise ValueError(f"No model is named {model!r}. The models are {self.models}.")
        return model

    def _require(self, n_models: int) -> None:
        if len(self.datasets) < 2:
            raise ValueError(
                "Tests need at least two data sets: the folds of one are not independent."
            )
        if len(self.models) < n_models:
            raise ValueError(f"This test needs at least {n_models} models.")


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else np.nan
