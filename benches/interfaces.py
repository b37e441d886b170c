"""Every public estimator through every interface, beside its fastest peer on equal threads.

Run: python -m benches.interfaces [--size small|large] [--pool trees|perceptrons] [NAME ...]
"""

import argparse
import inspect
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, clone

import rarekin
from benches._common import THREADS, print_machine, print_table, seconds
from benches._deslib import deslib_class
from benches._numpy_bags import Baseline
from benches._peers import balanced_forest
from benches.fuzzy_speed import FUZZY_BFRMIC, random_data
from benches.selection import fitted_pool, one_row_seconds, split
from rarekin.cli import main as command_line
from rarekin.cli._models import BAG_MODELS
from rarekin.selection import Selector

# Features, then rows to train the pool on, to fit with and to predict; then bags of five.
SIZES = {"small": ((11, 800, 400, 400), 100), "large": ((16, 10_000, 10_000, 10_000), 2000)}
NEAREST_IN_DESLIB = {
    "KNORAB": "KNORAE",
    "KNORABI": "KNORAE",
    "METADESOracle": "METADES",
    "CompetenceSelector": "OLA",
}
# DESlib takes many milliseconds a row with these, so both sides get fewer rows.
SLOW = ("DESKNN", "RRC", "DESKL", "MinimumDifference", "Exponential", "Logarithmic")
ESTIMATORS = [
    name
    for name in rarekin.__all__
    if inspect.isclass(kind := getattr(rarekin, name)) and issubclass(kind, BaseEstimator)
]


@dataclass
class Peer:
    """Gives `fit` and `predict` to a peer whose training returns a function."""

    train: Callable[[Any, np.ndarray], Callable]

    def fit(self, X: Any, y: np.ndarray) -> None:
        self.predict = self.train(X, y)


def contestants(name: str, pool: Any) -> tuple[Any, list[Any]]:
    """The estimator, and its peers in each of their configurations."""
    kind = getattr(rarekin, name)
    if name == "RarekinClassifier":
        return kind(random_state=0), [balanced_forest(1), balanced_forest(THREADS)]
    if name in ("FRNN", "FROVOCO"):
        from frlearn import classifiers

        return kind(), [Peer(getattr(classifiers, name)())]
    if name in ("BFRMIC", "IFRMIC"):
        baseline = Peer(lambda bags, y: getattr(Baseline(bags, y, THREADS, True), name.lower()))
        return FUZZY_BFRMIC if name == "BFRMIC" else kind(), [baseline]
    if not issubclass(kind, Selector):
        return kind(), []
    model = kind(pool, prefit=True, random_state=0)
    if name == "PoolVote":
        return model, [Peer(lambda X, y: pool.predict)]
    if name == "CompetenceSelector":
        model.set_params(competence=lambda region: region.hits.sum(axis=1, dtype=np.uint8))
    peer = deslib_class(NEAREST_IN_DESLIB.get(name, name))
    # faiss returns squared distances, which would change the potential functions.
    if "knn_classifier" in inspect.signature(peer).parameters and name not in SLOW:
        return model, [peer(pool, knn_classifier=own, n_jobs=THREADS) for own in ("faiss", "knn")]
    return model, [peer(pool, n_jobs=THREADS)]


def core_times(model: Any, X: Any, y: np.ndarray, queries: Any) -> np.ndarray:
    fit = seconds(partial(model.fit, X, y), 0.1)
    return np.array(
        [fit, seconds(partial(model.predict, queries), 0.1), one_row_seconds(model, queries, 4)]
    )


def as_frame(library: Any, rows: np.ndarray) -> Any:
    return library.DataFrame({f"x{column}": values for column, values in enumerate(rows.T)})


def command_seconds(saved: Path, queries: Any) -> float:
    """`rarekin predict` from Parquet to Parquet, loading the model but not starting Python."""
    is_bags = isinstance(queries, rarekin.Bags)
    frame = as_frame(pd, queries.instances if is_bags else queries)
    if is_bags:
        frame["bag"] = np.repeat(np.arange(len(queries)), queries.sizes)
    data, output = (str(saved.with_name(name)) for name in ("x.parquet", "y.parquet"))
    frame.to_parquet(data)
    arguments = ["predict", str(saved), data, "-o", output, *["--bag", "bag"] * is_bags]
    assert command_line(arguments) == 0
    return seconds(partial(command_line, arguments), 0.05)


def record_seconds(saved: Path, queries: Any) -> float:
    """A call to `Predictor` with one row as a dictionary, or one bag as a list of them."""
    predictor = rarekin.Predictor.load(saved)
    if isinstance(queries, rarekin.Bags):
        records = [[as_frame(pd, bag).to_dict("records")] for bag in queries[:4]]
    else:
        records = as_frame(pd, queries[:4]).to_dict("records")
    return seconds(lambda: list(map(predictor.predict, records)), 0.05) / len(records)


def served(model: Any, queries: Any) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        rarekin.save(model, saved := Path(folder, "model.rk"))
        record, command = record_seconds(saved, queries), command_seconds(saved, queries)
    return [f"{record * 1e6:,.0f}", f"{command * 1e3:,.0f}"]


def measure(name: str, pool: Any, X: Any, y: np.ndarray, queries: Any) -> list[str]:
    model, peers = contestants(name, pool)
    ours = core_times(model, X, y, queries)
    figures = [f"{ours[0] * 1e3:,.1f}", f"{len(queries) / ours[1]:,.0f}", f"{ours[2] * 1e6:,.0f}"]
    if peers:
        ratios = np.min([core_times(peer, X, y, queries) for peer in peers], axis=0) / ours
        if name in BAG_MODELS:
            # The baseline does all its work when it predicts, so only the sum compares.
            figures[1] += f" ({(ratios * ours)[:2].sum() / ours[:2].sum():.1f}× with fit)"
        else:
            for column in range(name == "PoolVote", 3):
                figures[column] += f" ({ratios[column]:,.{int(ratios[column] < 20)}f}×)"

    def each(convert: Callable, data: Any) -> Any:
        return [convert(bag) for bag in data] if name in BAG_MODELS else convert(data)

    named = clone(model).fit(each(partial(as_frame, pd), X), y)
    calls = [
        partial(model.predict, each(lambda rows: rows.astype(np.float32), queries)),
        partial(named.predict, each(partial(as_frame, pd), queries)),
        partial(named.predict, each(partial(as_frame, pl), queries)),
        partial(model.predict_proba, queries),
        partial(model.explain, queries),
    ]
    others = [f"{seconds(call, 0.05) / ours[1]:.1f}" for call in calls]
    # A competence that is a Python function cannot be saved.
    from_file = ["", ""] if name == "CompetenceSelector" else served(named, queries)
    return [name, *figures, *others, *from_file]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument("--pool", choices=["trees", "perceptrons"], default="trees")
    parser.add_argument("names", nargs="*", default=ESTIMATORS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # DESlib's divisions by zero
    print_machine()
    for size in options.size or SIZES:
        shape, n_bags = SIZES[size]
        training, selection, (queries, _) = split("generated", *shape, seed=7)
        pool = fitted_pool(options.pool, *training)
        bags = *random_data(n_bags, 5), random_data(n_bags // 4, 5, seed=1)[0]
        print(f"{len(queries):,} × {shape[0]}, 100 {options.pool}; {n_bags:,} bags\n")
        print_table(
            [
                "Estimator",
                "Fit, ms",
                "Rows/s",
                "One row, µs",
                "float32",
                "pandas",
                "polars",
                "Proba",
                "Explain",
                "Record, µs",
                "Command, ms",
            ],
            (
                measure(name, pool, *bags)
                if name in BAG_MODELS
                else measure(name, pool, *selection, queries[: 200 if name in SLOW else None])
                for name in options.names
            ),
        )


if __name__ == "__main__":
    main()
