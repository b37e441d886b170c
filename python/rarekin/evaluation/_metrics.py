"""Quality measures."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, get_scorer, roc_auc_score

from rarekin.training._folds import Indices

QUALITY = {
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "g_mean": "G-mean",
    "rare_recall": "rare recall",
}
TIMES = {"fit_time": "fit time", "predict_time": "predict time"}
METRICS = QUALITY | TIMES


def recall_column(label: Any) -> str:
    return f"recall_{label}"


def name_scorers(scoring: Any) -> dict[str, Callable[..., float] | None]:
    """Read `scoring` in any of the forms that `cross_validate` takes.

    A built-in metric has no scorer: scikit-learn's would take 1, not the rare class, as positive.
    """
    if scoring is None:
        return {}
    if isinstance(scoring, str) or callable(scoring):
        scoring = {scoring if isinstance(scoring, str) else "score": scoring}
    elif not isinstance(scoring, Mapping):
        scoring = {name: name for name in scoring}
    if not all(isinstance(name, str) for name in scoring):
        raise TypeError("Give scorers in a dict, with a name for each.")
    if taken := scoring.keys() & {*TIMES, "dataset", "model", "repeat", "fold", "inner_fold"}:
        raise ValueError(f"{min(taken)!r} names a column of the result. Rename that scorer.")
    return {
        name: None if name in QUALITY and scorer == name else get_scorer(scorer)
        for name, scorer in scoring.items()
    }


def rarest(counts: Indices) -> int:
    """Of equally rare classes this is the last, which is scikit-learn's positive class."""
    present = np.flatnonzero(counts)[::-1]
    return int(present[counts[present].argmin()])


def ranked_classes(counts: Indices, rare: int) -> list[int]:
    """The classes whose areas are averaged: the rarer of two, or else all that occur."""
    return [rare] if len(counts) == 2 else np.flatnonzero(counts).tolist()


def measure(
    classes: NDArray[Any],
    rare: int,
    truth: Indices,
    predicted: Indices,
    scores: NDArray[np.float64],
    weights: NDArray[np.float64] | None = None,
) -> dict[str, float]:
    """Score some rows. A class that has none among them has no recall, and is left out of means."""
    counts = np.bincount(truth, weights, len(classes))
    if np.count_nonzero(counts) < 2:
        raise ValueError("The test rows hold only one class, so nothing can be measured on them.")
    hits = np.bincount(
        truth, (truth == predicted) * (1 if weights is None else weights), len(classes)
    )
    recalls = hits / np.where(counts, counts, np.nan)
    ranked = ranked_classes(counts, rare)
    both = [areas(truth == c, scores[:, c], weights) for c in ranked]
    roc_auc, average_precision = np.mean(both, axis=0)
    return {
        "balanced_accuracy": float(np.nanmean(recalls)),
        "roc_auc": float(roc_auc),
        "average_precision": float(average_precision),
        "g_mean": float(np.nanprod(recalls ** (1 / np.count_nonzero(counts)))),
        "rare_recall": float(recalls[rare]),
        **dict(zip(map(recall_column, classes), recalls.tolist(), strict=True)),
    }


def areas(
    positive: NDArray[np.bool_], scores: NDArray[Any], weights: NDArray[Any] | None = None
) -> tuple[float, float]:
    """Return the ROC AUC and the average precision."""
    # A class that a model never saw scores −∞, which scikit-learn refuses. Only the order matters.
    ranks = np.unique(scores, return_inverse=True)[1]
    return (
        roc_auc_score(positive, ranks, sample_weight=weights),
        average_precision_score(positive, ranks, sample_weight=weights),
    )
