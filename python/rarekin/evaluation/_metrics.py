"""Quality measures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from rarekin.evaluation._datasets import Indices, LabelledData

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


def measure(
    dataset: LabelledData, rows: Indices, predicted: Indices, scores: NDArray[np.float64]
) -> dict[str, float]:
    """Score the predictions for `rows`, among which every class must occur."""
    truth, n_classes = dataset.codes[rows], len(dataset.classes)
    hits = np.bincount(truth[truth == predicted], minlength=n_classes)
    recalls = hits / np.bincount(truth)
    # Of equally rare classes take the last, which is scikit-learn's positive class.
    rare = n_classes - 1 - int(dataset.counts[::-1].argmin())
    ranked = [rare] if n_classes == 2 else range(n_classes)
    roc_auc, average_precision = np.mean([_areas(truth == c, scores[:, c]) for c in ranked], axis=0)
    return {
        "balanced_accuracy": float(recalls.mean()),
        "roc_auc": float(roc_auc),
        "average_precision": float(average_precision),
        "g_mean": float(np.prod(recalls ** (1 / n_classes))),
        "rare_recall": float(recalls[rare]),
        **dict(zip(map(recall_column, dataset.classes), recalls.tolist(), strict=True)),
    }


def _areas(positive: NDArray[np.bool_], scores: NDArray[np.float64]) -> tuple[float, float]:
    """Return the ROC AUC and the average precision."""
    # A class that a model never saw scores −∞, which scikit-learn refuses. Only the order matters.
    ranks = np.unique(scores, return_inverse=True)[1]
    return roc_auc_score(positive, ranks), average_precision_score(positive, ranks)
