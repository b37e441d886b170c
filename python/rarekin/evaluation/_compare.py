"""`compare`: plan the splits, run them through joblib, and score what comes back."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, product
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from rarekin.evaluation._datasets import LabelledData, name_datasets
from rarekin.evaluation._fitting import Crash, FoldJob, Prediction, run
from rarekin.evaluation._metrics import measure, name_scorers, rarest
from rarekin.evaluation._models import check_models, group_models
from rarekin.evaluation._result import Comparison, Failure, Record
from rarekin.evaluation._splits import Split, given_splits, inner_splits, stratified_splits


def compare(
    models: Any,
    datasets: Any,
    *,
    cv: Any = None,
    scoring: Any = None,
    n_splits: int = 5,
    n_repeats: int = 3,
    join_copies: bool = True,
    nested: bool = False,
    pool_predictions: bool = False,
    preprocessor: Any = None,
    baseline: bool = True,
    n_jobs: int | None = None,
    random_state: int = 0,
    progress: bool | None = None,
) -> Comparison:
    """Compare classifiers by cross-validation on the same folds.

    Selectors that would train the same pool share its training within a fold. A model
    that raises an exception on a data set is reported in the result, with a warning,
    and every other score stands.

    Parameters
    ----------
    models : dict of str to classifier, list of classifiers, or classifier
        Any scikit-learn classifiers. They are cloned; in a list they are named by class.
    datasets : dict of str to (X, y), list of (X, y), or (X, y)
        `X` holds rows (an array, a pandas or polars frame) or bags, and reaches the
        models in that form. `y` has two or more classes. With ``(X, y, groups)``, the rows
        of a group share a fold, and models whose `fit` takes `groups` get them.
        ``(X, y, groups, sample_weight)`` weighs the scores, and the training of models whose
        `fit` takes `sample_weight`. `groups` may be None.
    cv : splitter, int or list of (train, test), default=None
        Any scikit-learn splitter, in place of `n_splits` and `n_repeats`. It gets the groups.
    scoring : str, scorer, list of str or dict of str to scorer, default=None
        More metrics, as `cross_validate` takes them. The first is the one that models are
        ranked on by default.
    n_splits : int, default=5
        Folds in each repeat.
    n_repeats : int, default=3
        Times that the cross-validation runs, each on a new shuffle.
    join_copies : bool, default=True
        Keep the copies and near copies of a row on one side of every split. False takes
        them as independent rows, as most papers do.
    nested : bool, default=False
        Split each fold's training rows again into ``n_splits - 1`` parts, each of which
        serves once as the selectors' selection set while the rest trains the pool. With
        five folds this is the 60/20/20 split of the KNORA-B paper. Other models train
        on both parts together. By default a selector divides its data as its `fit` does.
    pool_predictions : bool, default=False
        Join the folds' predictions and score them once per repeat, instead of scoring
        each fold. A data set is always pooled if some fold would lack one of its classes.
    preprocessor : transformer, default=None
        Fitted on each split's training rows and applied before every model. Unlike a
        Pipeline around each selector, it lets the selectors share a pool.
    baseline : bool, default=True
        Add the plain vote of each pool that the selectors use, as ``"Plain pool"``.
    n_jobs : int, default=None
        Splits that run at once, as joblib counts: -1 is one per core, and None is one
        unless :class:`joblib.parallel_config` says otherwise.
    random_state : int, default=0
        Seed of the folds, which depend only on it, `n_splits` and the data set. It does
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
    if isinstance(cv, Integral):
        check_scalar(cv, "cv", Integral, min_val=2)
    elif isinstance(cv, Iterator):
        cv = list(cv)
    models = check_models(models)
    groups = group_models(models, baseline)
    scorers = name_scorers(scoring)
    # Every data set is checked and divided first, so that a mistake shows before any training.
    data, splits = {}, {}
    for name, given in name_datasets(datasets).items():
        try:
            data[name] = own = LabelledData.of(*given, with_copies=join_copies)
            if cv is None or isinstance(cv, Integral):
                shape = (n_splits, n_repeats) if cv is None else (int(cv), 1)
                splits[name] = stratified_splits(own, *shape, random_state)
            else:
                splits[name] = given_splits(own, cv)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Data set {name!r}: {error}") from error
    pooled = [name for name in data if pool_predictions or _lacks_a_class(data[name], splits[name])]
    n_inner = [n_splits - 1 if nested and group.trainer is not None else 1 for group in groups]

    def plan() -> Iterator[tuple[str, int, FoldJob]]:
        for name, dataset in data.items():
            for outer, (group, parts) in product(splits[name], zip(groups, n_inner, strict=True)):
                inner = inner_splits(dataset, outer, parts, random_state) if parts > 1 else [outer]
                for split in inner:
                    yield name, outer.repeat, FoldJob(dataset, split, group, preprocessor, scorers)

    records: list[Record] = []
    failures: dict[tuple[str, str], Failure] = {}
    with tqdm(
        total=sum(map(len, splits.values())) * sum(n_inner),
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
    return Comparison(list(names), classes, records, list(failures.values()), pooled, [*scorers])


def _lacks_a_class(dataset: LabelledData, splits: list[Split]) -> bool:
    masses = (np.bincount(dataset.codes[own.test], dataset.weights_of(own.test)) for own in splits)
    return any(np.count_nonzero(own) < len(dataset.classes) for own in masses)


def _score(dataset: LabelledData, parts: Iterable[tuple[Split, Prediction]]) -> dict[str, float]:
    """Score the predictions of one split, or of several as one."""
    splits, predictions = zip(*parts, strict=True)
    codes, scores, fit_times, predict_times, scored = zip(*predictions, strict=True)
    rows = np.concatenate([split.test for split in splits])
    truth, weights = dataset.codes[rows], dataset.weights_of(rows)
    answers = np.concatenate(codes), np.concatenate(scores)
    sizes = [len(split.test) for split in splits]
    return {
        **measure(dataset.classes, rarest(dataset.counts), truth, *answers, weights),
        # A scorer needs a model, so it cannot be pooled. Its defined values are averaged instead.
        **{name: _mean([own[name] for own in scored], sizes) for name in scored[0]},
        "fit_time": sum(fit_times) / len(splits),
        "predict_time": sum(predict_times) / len(splits),
    }


def _mean(values: list[float], sizes: list[int]) -> float:
    weights = ~np.isnan(values) * np.array(sizes)
    return float(np.average(np.nan_to_num(values), weights=weights)) if weights.any() else np.nan


def _report(failures: list[Failure], anything_worked: bool) -> None:
    if not anything_worked:
        raise ValueError(f"Every model failed on every data set. {failures[0]}")
    if failures:
        others = f" ({len(failures) - 1} more in the result's `failures`)" * (len(failures) > 1)
        warnings.warn(f"{failures[0]}{others}", FitFailedWarning, stacklevel=3)
