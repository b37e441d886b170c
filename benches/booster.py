"""The core's booster alone beside LightGBM, on one thread: the time to reach equal quality.

python -m benches.booster [ROWS ...]

Both get the same raw rows, learning rate, leaves, share of features and penalty, and stop early on
the same held-out fifth, on which their average precision is measured. Binning is timed too.
"""

import sys
import time
from collections.abc import Iterator

import lightgbm
import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score

from rarekin.training._boosting import BoosterSettings, FeatureKind, boost, find_edges

from ._common import print_machine, print_table

SETTINGS = BoosterSettings(learning_rate=0.1, feature_share=0.5, l2=5.0, patience=32)
LIGHTGBM = {
    "objective": "binary",
    "learning_rate": SETTINGS.learning_rate,
    "num_leaves": SETTINGS.max_leaves,
    "feature_fraction": SETTINGS.feature_share,
    "lambda_l2": SETTINGS.l2,
    "min_sum_hessian_in_leaf": SETTINGS.min_hessian,
    "min_data_in_leaf": 0,
    "max_delta_step": SETTINGS.max_step,
    "max_bin": 128,
    "num_threads": 1,
    "verbose": -1,
}
VARIANTS = {"LightGBM": {}, "LightGBM, GOSS": {"data_sample_strategy": "goss"}}


def ours(X: np.ndarray, y: np.ndarray, n_held_out: int) -> tuple[np.ndarray, int]:
    features, folds = np.ascontiguousarray(X.T), np.arange(len(y)) >= n_held_out
    kinds = [FeatureKind.NUMBER] * len(features)
    edges = find_edges(features, kinds, y)
    settings = SETTINGS._replace(sample_size=3.0 * y.sum())
    (member,) = boost(features, edges, kinds, y, np.ones(len(y)), folds, 1, [settings], threads=1)
    return member.held_out[:n_held_out, 0], len(member.forest.leaf_counts)


def theirs(X: np.ndarray, y: np.ndarray, n_held_out: int, **variant: str) -> tuple[np.ndarray, int]:
    training = lightgbm.Dataset(X[n_held_out:], y[n_held_out:])
    model = lightgbm.train(
        LIGHTGBM | variant,
        training,
        SETTINGS.max_rounds,
        valid_sets=[training.create_valid(X[:n_held_out], y[:n_held_out])],
        callbacks=[lightgbm.early_stopping(SETTINGS.patience, verbose=False)],
    )
    return model.predict(X[:n_held_out], num_threads=1), model.best_iteration


def compare(n_rows: int) -> Iterator[list[str]]:
    X, y = make_classification(
        n_rows, 30, n_informative=15, weights=[0.97], flip_y=0.005, random_state=1
    )
    X, n_held_out, our_time = X.astype(np.float32), n_rows // 5, None
    for name, variant in {"rarekin": {}, **VARIANTS}.items():
        start = time.process_time()
        scores, n_trees = (theirs if name in VARIANTS else ours)(X, y, n_held_out, **variant)
        seconds = time.process_time() - start
        our_time = our_time or seconds
        precision = average_precision_score(y[:n_held_out], scores)
        figures = f"{precision:.4f}", f"{seconds:.2f}", f"{seconds / our_time:.1f}×"
        yield [f"{n_rows:,}", name, str(n_trees), *figures]


if __name__ == "__main__":
    print_machine()
    sizes = [int(rows) for rows in sys.argv[1:]] or [50_000, 1_000_000]
    header = ["Rows", "Booster", "Trees", "Average precision", "Seconds", "Ratio"]
    print_table(header, (row for size in sizes for row in compare(size)))
