"""`rarekin demo`: the main jobs, on the handwritten digits that scikit-learn bundles."""

import time
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import rarekin
from rarekin._core import simd_level
from rarekin.model._threads import count_threads
from rarekin.training.pools._perceptrons import bagged_perceptrons

_RARE_DIGIT, _RARE_ROWS = 8, 40
_METRICS = ("balanced_accuracy", "roc_auc", "average_precision")


def run() -> None:
    images, digits = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    is_rare = digits == _RARE_DIGIT
    kept = np.union1d(
        np.flatnonzero(~is_rare), rng.choice(np.flatnonzero(is_rare), _RARE_ROWS, replace=False)
    )
    X, y = images[kept], np.where(is_rare[kept], "eight", "other")

    print(f"Rows: {len(y):,} handwritten digits, of which {_RARE_ROWS} are eights\n")
    perceptrons = make_pipeline(MinMaxScaler(), bagged_perceptrons())
    recommended = rarekin.RarekinClassifier(random_state=0)
    knora = rarekin.KNORABI(perceptrons, scale="range", random_state=0)
    models = {
        "RarekinClassifier": recommended,
        "KNORA-BI, 100 perceptrons": knora,
        **dict(_peers()),
    }
    _print_quality(models, X, y)

    print(f"\nThroughput with {simd_level()} on {count_threads(None)} threads")
    batch = np.tile(X, (30, 1))
    for name in list(models)[:2]:
        model = models[name].fit(X[::2], y[::2])
        started = time.perf_counter()
        model.predict(batch)
        print(f"  {name:<28}{len(batch) / (time.perf_counter() - started):>12,.0f} rows/s")

    unseen = X[1::2][y[1::2] == "eight"]
    explanations = knora.explain(unseen)
    # The row whose region was reduced the most shows the method best.
    row = int(explanations.kept.sum(axis=1).argmin())
    print(f"\nKNORA-BI on an eight that it has not seen\n{explanations[row]}")
    print(f"\nRarekinClassifier on the same eight\n{recommended.explain(unseen[[row]])}")

    bags, labels = _make_bags(images, is_rare, rng)
    print(
        f"\nBags: {len(bags)} sets of three to six digits, of which {labels.sum()} hide an eight\n"
    )
    _print_quality(
        {
            "RarekinClassifier": recommended,
            "BFRMIC": rarekin.BFRMIC(),
            "IFRMIC": rarekin.IFRMIC(bag_to_class="Max"),
        },
        bags,
        labels,
    )


def _peers() -> Iterable[tuple[str, Any]]:
    yield "Random forest", RandomForestClassifier(class_weight="balanced", random_state=0)
    if find_spec("imblearn"):
        from imblearn.ensemble import BalancedRandomForestClassifier

        yield "Balanced random forest", BalancedRandomForestClassifier(random_state=0)
    if find_spec("lightgbm"):
        from lightgbm import LGBMClassifier

        yield "Balanced LightGBM", LGBMClassifier(class_weight="balanced", n_jobs=1, verbose=-1)
    if find_spec("catboost"):
        from catboost import CatBoostClassifier

        options = {"auto_class_weights": "Balanced", "verbose": False, "allow_writing_files": False}
        yield "Balanced CatBoost", CatBoostClassifier(200, thread_count=1, **options)


def _make_bags(
    images: NDArray[Any], is_rare: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[rarekin.Bags, NDArray[np.bool_]]:
    """No image is used twice, so no fold can leak into another."""
    sizes = rng.integers(3, 7, size=330)
    offsets = np.cumsum([0, *sizes])
    instances = rng.permutation(images[~is_rare])[: offsets[-1]]
    labels = np.arange(len(sizes)) < _RARE_ROWS
    instances[offsets[:_RARE_ROWS]] = rng.permutation(images[is_rare])[:_RARE_ROWS]
    return rarekin.Bags.from_offsets(instances, offsets), labels


def _print_quality(models: dict[str, Any], X: Any, y: NDArray[Any]) -> None:
    result = rarekin.compare(models, (X, y), n_repeats=1, random_state=0)
    if result.failures:
        raise ValueError(f"The demo failed: {result.failures[0]}")
    means = [result.means(metric) for metric in _METRICS]
    print(f"  {'Five-fold means':<28}{'Balanced accuracy':>19}{'ROC AUC':>10}{'Avg precision':>15}")
    for name in means[0]:
        balanced, auc, precision = (scores[name] for scores in means)
        print(f"  {name:<28}{balanced:>19.3f}{auc:>10.3f}{precision:>15.3f}")
