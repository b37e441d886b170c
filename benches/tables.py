"""RarekinClassifier beside CatBoost and LightGBM on real tables: quality and speed.

python -m benches.tables [--folder FOLDER] [--keep FOLDER] [TABLE ...]

Every model has one thread, and times are CPU times. CatBoost takes minutes on some tables, so the
fitted peers and their times are kept for the next run. It sits out the tables of many classes.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from rarekin import RarekinClassifier

from ._boosters import CatBoost, LightGBM
from ._common import joined, print_machine, print_table
from ._tables import Split, figures, find_tables

OURS, PEERS = "RarekinClassifier", {"CatBoost": CatBoost, "LightGBM": LightGBM}


class Result(NamedTuple):
    quality: np.ndarray
    fit_seconds: float
    microseconds_a_row: float


def timed(call: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> tuple:
    start = clock()
    return call(), clock() - start


def fit_peer(name: str, table: str, data: Split, keep: Path) -> tuple[Any, float]:
    file = keep / f"{table}.{name}.joblib"
    if not file.exists():
        keep.mkdir(parents=True, exist_ok=True)
        joblib.dump(timed(partial(PEERS[name](1).fit, data.X_train, data.y_train)), file)
    return joblib.load(file)


def fit_ours(data: Split, threads: int) -> RarekinClassifier:
    return RarekinClassifier(n_jobs=threads, random_state=0).fit(data.X_train, data.y_train)


def judge(model: Any, fit_seconds: float, data: Split) -> Result:
    """Prediction starts from the raw frame, and a quick one is the best of three."""
    predict = partial(model.predict_proba, data.X_test)
    chances, seconds = timed(predict)
    if seconds < 1:
        seconds = min(seconds, timed(predict)[1], timed(predict)[1])
    return Result(figures(data, chances), fit_seconds, 1e6 * seconds / len(data.y_test))


def measure(table: str, data: Split, keep: Path) -> tuple[dict[str, Result], np.ndarray]:
    """Each model's result, and our fit's wall time on one thread and on two."""
    results = {OURS: judge(*timed(partial(fit_ours, data, 1)), data)}
    for name in PEERS if data.y_train.max() == 1 else ["LightGBM"]:
        results[name] = judge(*fit_peer(name, table, data, keep), data)
    walls = [timed(partial(fit_ours, data, threads), time.perf_counter)[1] for threads in (1, 2)]
    return results, np.array(walls)


def report(tables: dict[str, tuple[dict[str, Result], np.ndarray]]) -> None:
    results = {table: own for table, (own, _) in tables.items()}
    names = list(next(iter(results.values())))
    means = {
        name: Result(*(np.mean(field, axis=0) for field in zip(*by_table, strict=True)))
        for name in names
        for by_table in [[own[name] for own in results.values()]]
    }

    def row(table: str, own: dict[str, Result]) -> list[str]:
        return [
            table,
            *(joined(own[name].quality) for name in names),
            " / ".join(f"{own[name].fit_seconds:.2f}" for name in names),
            " / ".join(f"{own[name].microseconds_a_row:.2f}" for name in names),
        ]

    rows = [row(*item) for item in (results | {"Mean": means}).items()]
    print_table(["Table", *names, "Fit, s", "Predict, µs a row"], rows)
    for name in names[1:]:
        ahead = sum(own[OURS].quality[2] > own[name].quality[2] for own in results.values())
        fit, predict = (means[name][field] / means[OURS][field] for field in (1, 2))
        print(
            f"Beside {name}: ahead in average precision on {ahead} of {len(results)}; "
            f"fits {fit:.1f}× and predicts {predict:.1f}× as fast."
        )
    one, two = np.sum([walls for _, walls in tables.values()], axis=0)
    print(f"Two threads fit {one / two:.2f}× as fast as one.\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="by default, all")
    parser.add_argument("--folder", type=Path, help="Parquet files with a column `target`")
    parser.add_argument("--keep", type=Path, default=Path("target/peers"))
    arguments = parser.parse_args()
    print_machine()
    by_kind = {}
    for name, data in find_tables(arguments.folder, arguments.tables):
        has_many = bool(data.y_train.max() > 1)
        by_kind.setdefault(has_many, {})[name] = measure(name, data, arguments.keep)
    for has_many in sorted(by_kind):
        report(by_kind[has_many])
