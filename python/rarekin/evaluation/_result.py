"""The outcome of `compare`."""

from collections import defaultdict
from collections.abc import Sequence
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
    ``"g_mean"``, ``"rare_recall"``, ``"fit_time"`` and ``"predict_time"``, or the name of a
    scorer. None is the first scorer, or else balanced accuracy. Ranks and tests take each data
    set as one observation; for times, lower is better.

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
    scorers : list of str
        The names of the metrics that `scoring` added.
    """

    def __init__(
        self,
        models: list[str],
        classes: dict[str, list[Any]],
        records: list[Record],
        failures: list[Failure],
        pooled: list[str],
        scorers: Sequence[str] = (),
    ) -> None:
        self.models = models
        self.datasets = list(classes)
        self.classes = classes
        self.failures = failures
        self.pooled = pooled
        self.scorers = list(scorers)
        self._titles = METRICS | {name: name for name in scorers if name not in METRICS}
        self._folds = records
        folds = defaultdict(list)
        for row in records:
            folds[row["dataset"], row["model"]].append(row)
        self._means = {
            (dataset, model): {
                column: _mean([row[column] for row in folds[dataset, model]])
                for column in [*self._titles, *map(recall_column, labels)]
            }
            for dataset, labels in classes.items()
            for model in models
        }

    def scores(self, metric: str | None = None) -> Floats:
        """Return the mean over folds, as an array of data sets × models. A failure is NaN."""
        values = [means[self._metric(metric)] for means in self._means.values()]
        return np.reshape(values, (len(self.datasets), len(self.models)))

    def means(self, metric: str | None = None) -> dict[str, float]:
        """Return each model's mean over the data sets that it finished."""
        columns = zip(self.models, self.scores(metric).T, strict=True)
        return {model: _mean(column[~np.isnan(column)].tolist()) for model, column in columns}

    def ranks(self, metric: str | None = None) -> dict[str, float]:
        """Return the models' mean ranks, best first, over the data sets on which none failed.

        A model that failed on every data set is left out of that rule, and its rank is NaN.
        """
        models, ranks = self._ranks(metric)
        means = dict(zip(models, map(_mean, ranks.T.tolist()), strict=True))
        ranked = dict(sorted(means.items(), key=lambda pair: pair[1]))
        return ranked | {model: np.nan for model in self.models if model not in ranked}

    def duels(
        self,
        model: str | None = None,
        metric: str | None = None,
        *,
        alternative: str = "two-sided",
    ) -> dict[str, Duel]:
        """Test one model against each other, by Wilcoxon's signed-rank test and the sign test.

        Parameters
        ----------
        model : str, default=None
            The model whose wins are counted. None takes the best-ranked.
        metric : str, default=None
            What is compared.
        alternative : {"two-sided", "greater", "less"}, default="two-sided"
            ``"greater"`` asks whether `model` is the better one.

        Returns
        -------
        dict of str to Duel
            Wins, ties, losses and both p-values, which are not corrected for multiple tests.
        """
        _require(self.scores(metric), n_models=2)
        check_choice(alternative, "alternative", ("two-sided", "greater", "less"))
        merits = dict(zip(self.models, self._merits(metric).T, strict=True))
        ours = merits.pop(self._model_or_best(model, metric))
        return {name: _statistics.duel(ours, merits[name], alternative) for name in merits}

    def friedman(self, control: str | None = None, metric: str | None = None) -> Friedman:
        """Test whether three or more models differ, and which of them differ from `control`.

        Parameters
        ----------
        control : str, default=None
            The model whose mean rank the others' are tested against. None takes the best.
        metric : str, default=None
            What is ranked.

        Returns
        -------
        Friedman
            The statistic, its p-value, and two-sided p-values with Holm's correction.
        """
        models, ranks = self._ranks(metric)
        _require(ranks, n_models=3)
        if (control := self._model_or_best(control, metric)) not in models:
            raise ValueError(f"{control!r} failed on every data set, so it has no rank.")
        return _statistics.friedman(ranks, models, control)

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
        columns = {metric: self.means(metric) for metric in self._titles}
        columns |= {f"{metric}_rank": self.ranks(metric) for metric in self._titles}
        return [{"model": m} | {c: columns[c][m] for c in columns} for m in self.models]

    def to_frame(self, by: str = "dataset") -> Any:
        """Return :meth:`records` as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.records(by))

    def table(self, metric: str | None = None) -> str:
        """Return the printed report, with the models ranked and tested on `metric`."""
        metric = self._metric(metric)
        return format_report(self, metric, self._titles[metric])

    def plot_critical_difference(
        self, metric: str | None = None, *, alpha: float = 0.05, ax: Any = None
    ) -> Any:
        """Draw the mean ranks, joining models that Nemenyi's test cannot tell apart at `alpha`.

        Returns the matplotlib Axes: `ax`, or those of a new figure.
        """
        models, by_dataset = self._ranks(metric)
        _require(by_dataset, n_models=2)
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, got {alpha}.")
        ranks = {self._marked(m): rank for m, rank in self.ranks(metric).items() if m in models}
        gap = _statistics.critical_difference(len(by_dataset), len(models), alpha)
        title = f"Mean rank by {self._titles[self._metric(metric)]}"
        if self.failures:
            title += f"\non the {len(by_dataset)} data sets that all these models finished"
        return _plots.critical_difference(ranks, gap, title + self._footnote(), ax)

    def plot_win_tie_loss(
        self, model: str | None = None, metric: str | None = None, *, ax: Any = None
    ) -> Any:
        """Draw the wins, ties and losses of `model` (by default the best) against each other.

        Returns the matplotlib Axes: `ax`, or those of a new figure.
        """
        model = self._model_or_best(model, metric)
        duels = {self._marked(other): duel for other, duel in self.duels(model, metric).items()}
        title = f"{self._marked(model)} against each model, by {self._titles[self._metric(metric)]}"
        return _plots.win_tie_loss(duels, len(self.datasets), title + self._footnote(), ax)

    def __repr__(self) -> str:
        return self.table()

    def _metric(self, metric: str | None) -> str:
        check_choice(metric, "metric", [*self._titles, None])
        return metric or next(iter(self.scorers), "balanced_accuracy")

    def _ranks(self, metric: str | None) -> tuple[list[str], Floats]:
        """The models that have any score, and their ranks on the data sets that all finished.

        Ranking a failure last would let a crash pass for a significant difference.
        """
        merits = self._merits(metric)
        scored = ~np.isnan(merits).all(axis=0)
        finished = ~np.isnan(merits[:, scored]).any(axis=1)
        models = [self.models[position] for position in np.flatnonzero(scored)]
        return models, _statistics.rank(merits[finished][:, scored])

    def _marked(self, model: str) -> str:
        return model + " *" * any(failure.model == model for failure in self.failures)

    def _footnote(self) -> str:
        return "\n* failed on some data sets" if self.failures else ""

    def _merits(self, metric: str | None) -> Floats:
        return -self.scores(metric) if metric in TIMES else self.scores(metric)

    def _model_or_best(self, model: str | None, metric: str | None) -> str:
        if model is None:
            return next(iter(self.ranks(metric)))
        if model not in self.models:
            raise ValueError(f"No model is named {model!r}. The models are {self.models}.")
        return model


def _require(table: Floats, n_models: int) -> None:
    if len(table) < 2:
        raise ValueError(
            "Tests need at least two data sets that the models finished: the folds of one are "
            "not independent."
        )
    if table.shape[1] < n_models:
        raise ValueError(f"This test needs at least {n_models} models.")


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else np.nan
