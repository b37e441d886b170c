"""`compare`: plan the splits, run them through joblib, and score what comes back."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from rarekin.evaluation._datasets import (
    LabelledData,
    Split,
    check_datasets,
    inner_splits,
    outer_splits,
)
from rarekin.evaluation._fitting import Crash, FoldJob, Prediction, run
from rarekin.evaluation._metrics import measure
from rarekin.evaluation._models import check_models, group_models
from rarekin.evaluation._result import Comparison, Failure, Record


def compare(
    models: Any,
    datasets: Any,
    *,
    n_splits: int = 5,
    n_repeats: int = 3,
    nested: bool = False,
    pool_predictions: bool = False,
    preprocessor: Any = None,
    baseline: bool = True,
    n_jobs: int | None = None,
    random_state: int = 0,
    progress: bool | None = None,
) -> Comparison:
    """Compare classifiers by repeated stratified cross-validation on the same folds.

    Selectors that would train the same pool share its training within a fold. A model
    that raises an exception on a data set is reported in the result, with a warning,
    and every other score stands.

    Parameters
    ----------
    models : dict of str to classifier, list of classifiers, or classifier
        Any scikit-learn classifiers. They are cloned; in a list they are named by class.
    datasets : dict of str to (X, y), list of (X, y), or (X, y)
        `X` holds rows (an array, a pandas or polars frame) or bags, and reaches the
        models in that form. `y` has two or more classes.
    n_splits : int, default=5
        Folds in each repeat.
    n_repeats : int, default=3
        Times that the cross-validation runs, each on a new shuffle.
    nested : bool, default=False
        Split each fold's training rows again into ``n_splits - 1`` parts, each of which
        serves once as the selectors' selection set while the rest trains the pool. With
        five folds this is the 60/20/20 split of the KNORA-B paper. Other models train
        on both parts together. By default a selector divides its data as its `fit` does.
    pool_predictions : bool, default=False
        Join the folds' predictions and score them once per repeat, instead of scoring
        each fold. A data set with a class of fewer than `n_splits` rows is always pooled.
    preprocessor : transformer, default=None
        Fitted on each split's training rows and applied before every model. Unlike a
        Pipeline around each selector, it lets the selectors share a pool.
    baseline : bool, default=True
        Add the plain vote of each pool that the selectors use, as ``"Plain pool"``.
    n_jobs : int, default=None
        Splits that run at once, as joblib counts: -1 is one per core, and None is one
        unless :class:`joblib.parallel_config` says otherwise.
    random_state : int, default=0
        Seed of the folds, which depend only on it, `n_splits` and the labels. It does
        not seed the models.
    progress : bool, default=None
        Whether to draw a progress bar on standard error. None draws it on a terminal.

    Returns
    -------
    Comparison
        Scores, ranks, tests and plots. It prints as a table.
    """
    check_scalar(n_splits, "n_splits", Integral, min_val=3 if nested else 2)
    check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
    check_scalar(random_state, "random_state", Integral, min_val=0, max_val=2**32 - 1)
    if preprocessor is not None and not hasattr(preprocessor, "transform"):
        raise TypeError("preprocessor must be a transformer, with fit and transform.")
    models = check_models(models)
    groups = group_models(models, baseline)
    data = check_datasets(datasets, n_splits)
    pooled = [name for name in data if pool_predictions or data[name].counts.min() < n_splits]
    n_inner = [n_splits - 1 if nested and group.trainer is not None else 1 for group in groups]

    def plan() -> Iterator[tuple[str, int, FoldJob]]:
        for name, dataset in data.items():
            splits = outer_splits(dataset.codes, n_splits, n_repeats, random_state)
            for number, outer in enumerate(splits):
                for group, parts in zip(groups, n_inner, strict=True):
                    inner = inner_splits(dataset.codes, outer, parts, random_state)
                    for split in inner if parts > 1 else [outer]:
                        yield name, number // n_splits, FoldJob(dataset, split, group, preprocessor)

    records: list[Record] = []
    failures: dict[tuple[str, str], Failure] = {}
    with tqdm(
        total=len(data) * n_repeats * n_splits * sum(n_inner),
        desc="compare",
        unit="fit",
        leave=False,
        disable=None if progress is None else not progress,
    ) as bar:
        in_workers = effective_n_jobs(n_jobs) > 1
        outcomes = Parallel(n_jobs=n_jobs, return_as="generator")(
            delayed(run)(job, in_workers) for *_, job in plan()
        )
        # Score a repeat as soon as it is complete, so that few predictions are held at once.
        finished = zip(plan(), outcomes, strict=True)
        for (name, repeat), batch in groupby(finished, key=lambda pair: pair[0][:2]):
            units: dict[tuple[str, int | None, int | None], list[Any]] = defaultdict(list)
            for (*_, job), by_model in batch:
                fold = None if name in pooled else job.split.fold
                for model, outcome in by_model.items():
                    if isinstance(outcome, Crash):
                        failures.setdefault((name, model), Failure(name, model, *outcome))
                    else:
                        units[model, fold, job.split.inner_fold].append((job.split, outcome))
                bar.update()
            for (model, fold, inner_fold), parts in units.items():
                if (name, model) not in failures:
                    place = {"repeat": repeat, "fold": fold, "inner_fold": inner_fold}
                    scores = _score(data[name], parts)
                    records.append({"dataset": name, "model": model, **place, **scores})

    # A mean over only the folds that worked would not be comparable with the other models'.
    records = [row for row in records if (row["dataset"], row["model"]) not in failures]
    _report(list(failures.values()), anything_worked=bool(records))
    names = dict.fromkeys([*models, *(name for group in groups for name in group.models)])
    classes = {name: dataset.classes.tolist() for name, dataset in data.items()}
    return Comparison(list(names), classes, records, list(failures.values()), pooled)


def _score(dataset: LabelledData, parts: Iterable[tuple[Split, Prediction]]) -> dict[str, float]:
    """Score the predictions of one split, or of several as one."""
    splits, predictions = zip(*parts, strict=True)
    codes, scores, fit_times, predict_times = zip(*predictions, strict=True)
    rows = np.concatenate([split.test for split in splits])
    return {
        **measure(dataset, rows, np.concatenate(codes), np.concatenate(scores)),
        "fit_time": sum(fit_times) / len(splits),
        "predict_time": sum(predict_times) / len(splits),
    }


def _report(failures: list[Failure], anything_worked: bool) -> None:
    if not anything_worked:
        raise ValueError(f"Every model failed on every data set. {failures[0]}")
    if failures:
        others = f" ({len(failures) - 1} more in the result's `failures`)" * (len(failures) > 1)
        warnings.warn(f"{failures[0]}{others}", FitFailedWarning, stacklevel=3)
