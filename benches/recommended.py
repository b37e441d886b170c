"""RarekinClassifier's speed on small sets, through each interface, and as the data grows.

python -m benches.recommended [huge small interfaces growth]
"""

import resource
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import make_classification

from rarekin import RarekinClassifier

from ._common import print_machine, print_table, seconds
from ._keel import other_sets, paper_sets
from ._peers import balanced_forest

BATCH = 20_000


def data(n_rows: int, n_columns: int, rare: float, n_classes: int = 2) -> tuple:
    """Training rows and labels, and a batch of further rows."""
    X, y = make_classification(
        n_rows + BATCH,
        n_columns,
        n_informative=min(n_columns // 2, 20),
        n_classes=n_classes,
        weights=[rare] * (n_classes - 1),
        flip_y=rare / 10,
        random_state=1,
    )
    return X[:n_rows], y[:n_rows], X[n_rows:]


def milliseconds(time: float) -> str:
    return f"{1e3 * time:,.{0 if time > 0.1 else 1 if time > 0.001 else 3}f}"


def versus(ours: float, theirs: float) -> list[str]:
    return [milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}×"]


def small() -> None:
    def rows() -> Iterator[list]:
        for name, sets in ("The paper's 40", paper_sets()), ("31 others", other_sets()):
            models = RarekinClassifier(random_state=0), balanced_forest()
            times = np.array(
                [[seconds(partial(model.fit, *Xy), 0) for model in models] for Xy in sets.values()]
            )
            yield [name, *versus(*times.mean(axis=0)), f"{min(times[:, 1] / times[:, 0]):.1f}×"]

    print_table(["Mean fit", "Ours, ms", "Forest, ms", "Ratio", "Worst set"], rows())


def interfaces() -> None:
    X, y, batch = data(10_000, 16, 0.05)
    names = [f"c{column}" for column in range(16)]

    def with_text(X: np.ndarray) -> dict:
        text = {
            name: np.char.add("v", X[:, at].round().astype(str))
            for at, name in enumerate(names[:4])
        }
        return dict(zip(names, X.T, strict=True)) | text

    forms = {
        "NumPy float64": np.asarray,
        "NumPy float32": np.float32,
        "pandas": partial(pd.DataFrame, columns=names),
        "polars": partial(pl.DataFrame, schema=names),
        "pandas, 4 text columns": lambda X: pd.DataFrame(with_text(X)),
        "polars, 4 text columns": lambda X: pl.DataFrame(with_text(X)),
    }

    def rows() -> Iterator[list]:
        for name, form in forms.items():
            model, many, one = RarekinClassifier(random_state=0), form(batch), form(batch[:1])
            calls = [
                (model.fit, form(X), y),
                (model.predict_proba, many),
                (model.predict, one),
                (model.explain, many),
            ]
            yield [name, *(milliseconds(seconds(partial(*call))) for call in calls)]

    print_table(
        ["10,000 × 16, ms", "Fit", f"{BATCH:,} rows", "One row", "Explain the batch"], rows()
    )


def growth() -> None:
    def rows() -> Iterator[list]:
        for shape in (
            (5000, 30, 0.02, 2),
            (50_000, 30, 0.02, 2),
            (5000, 300, 0.02, 2),
            (5000, 30, 0.02, 20),
        ):
            X, y, batch = data(*shape)
            model = RarekinClassifier(random_state=0)
            calls = partial(model.fit, X, y), partial(model.predict_proba, batch)
            yield [
                f"{shape[0]:,} × {shape[1]}, {shape[3]} classes",
                *(f"{1e3 * seconds(call):,.0f}" for call in calls),
            ]

    print_table(["Growth", "Fit, ms", f"{BATCH:,} rows, ms"], rows())


def huge() -> None:
    """Run it first or alone: the peak is the whole process's, with the data."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((10_000_000, 30))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:13] @ np.full(10, 0.3)
    signal += rng.logistic(size=len(X)) / 2
    y = signal > np.quantile(signal, 0.995)
    time = seconds(partial(RarekinClassifier(random_state=0).fit, X, y))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / X.nbytes
    print(f"10,000,000 × 30, 0.5% rare: fit {time:.1f} s, peak {peak:.2f} times the data\n")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (huge, small, interfaces, growth)}
    print_machine()
    for name in sys.argv[1:] or parts:
        parts[name]()
