"""Speed, growth and memory of the fuzzy and fuzzy rough classifiers.

python -m benches.fuzzy_speed {bags FOLDER, extras FOLDER, rows, growth, large}
"""

import argparse
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import compress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_classification

from benches._bag_data import BIRDS, COREL, read
from benches._common import THREADS, print_machine, print_table, seconds
from benches._numpy_bags import Baseline
from rarekin import BFMIC, BFRMIC, FRNN, FROVOCO, IFMIC, IFRMIC, IFROWANN, Bags, RarekinClassifier

FUZZY_BFRMIC = BFRMIC(membership="MaxAdd", weights="W4")


def fit_and_score(model, X, y, queries) -> np.ndarray:
    return model.fit(X, y).decision_function(queries)


def numpy_fit_and_score(method: str, tuned: bool, bags, y, queries) -> np.ndarray:
    return getattr(Baseline(bags, y, THREADS, tuned), method)(queries)


def beside_numpy(folder: Path) -> Iterator[list[str]]:
    for title, name in {"Corel": COREL, "Birds": BIRDS}.items():
        bags, y = read(folder, name)
        held_out = np.arange(len(y)) % 5 == 0
        data = bags[~held_out], y[~held_out], bags[held_out]
        for model in (FUZZY_BFRMIC, IFRMIC()):
            method = type(model).__name__
            ours = partial(fit_and_score, model, *data)
            # BLAS threads spin for a while after a call, and would take a core from this run.
            time.sleep(0.3)
            own_time = seconds(ours, 0.7)
            row = [title, method, f"{own_time * 1e3:.0f} ms"]
            for tuned in (True, False):
                peer = partial(numpy_fit_and_score, method.lower(), tuned, *data)
                np.testing.assert_allclose(peer(), ours(), rtol=0, atol=1e-8)
                peer_time = seconds(peer, 0.9)
                row.append(f"{peer_time * 1e3:.0f} ms, {peer_time / own_time:.1f}×")
            yield row


def beside_frlearn() -> Iterator[list[str]]:
    from frlearn import classifiers

    for shares in ([0.8, 0.2], [0.95, 0.05], [0.7, 0.2, 0.07, 0.03]):
        X, y = make_classification(
            14_000, 16, n_informative=8, n_classes=len(shares), weights=shares, random_state=0
        )
        X, y, queries = X[:10_000], y[:10_000], X[10_000:]
        for model in (FRNN(), FROVOCO()):
            method = type(model).__name__
            started = time.perf_counter()
            peer = getattr(classifiers, method)()(X, y)
            peer_fit, own_fit = (
                time.perf_counter() - started,
                seconds(partial(model.fit, X, y), 0.1),
            )
            found = model.class_scores(queries[:50])
            np.testing.assert_allclose(found, peer(queries[:50]), rtol=0, atol=1e-9)
            theirs = 300 / seconds(partial(peer, queries[:300]))
            row = [method, " : ".join(f"{share:.0%}" for share in shares), f"{theirs:,.0f}"]
            for threads in (1, THREADS):
                ours = len(queries) / seconds(
                    partial(model.set_params(n_jobs=threads).predict, queries)
                )
                row.append(f"{ours:,.0f}, {ours / theirs:.0f}×")
            ours, theirs = (seconds(partial(f, queries[:1]), 0.03) for f in (model.predict, peer))
            yield [
                *row,
                f"{ours * 1e6:.0f} µs, {theirs / ours:.0f}×",
                f"{own_fit * 1e3:.0f} ms, {peer_fit / own_fit:.1f}×",
            ]


def random_data(count: int, size: int | None, n_classes: int = 2, seed: int = 0):
    """Bags of `size` instances, or rows, with ten features. Class 0 holds four in five."""
    rng = np.random.default_rng(seed)
    place = np.arange(count)
    y = np.where(place % 5 == 0, 1 + place // 5 % (n_classes - 1), 0)
    X = rng.normal(size=(count * (size or 1), 10)) + 0.5 * np.repeat(y % 3, size or 1)[:, None]
    return X if size is None else Bags.from_offsets(X, np.arange(count + 1) * size), y


def growth() -> Iterator[list[str]]:
    def times(model, count, size, n_classes=2):
        X, y = random_data(count, size, n_classes)
        queries, _ = random_data(200 if size else 2000, size, seed=1)
        return np.array(
            [seconds(partial(*call), 0.1) for call in [(model.fit, X, y), (model.predict, queries)]]
        )

    models = {type(m).__name__: m for m in (BFRMIC(), BFMIC(), IFRMIC(), IFMIC())}
    models |= {"BFRMIC, MaxAdd": FUZZY_BFRMIC}
    models |= {type(m).__name__: m for m in (IFROWANN(), FRNN(), FROVOCO())}
    for name, model in models.items():
        count, size = (400, 5) if hasattr(model, "metric") else (3000, None)
        usual = times(model, count, size)
        query = random_data(1, size)[0]
        one = seconds(partial(model.predict, query), 0.03)
        large = times(model, 10 * count, size)
        alone = times(clone(model).set_params(n_jobs=1), 10 * count, size)
        ratios = [large / usual, times(model, count, size, 20) / usual]
        ratios += [times(model, count, 10 * size) / usual if size else None, alone / large]
        yield [
            name,
            "{:.1f} / {:.1f}".format(*usual * 1e3),
            f"{one * 1e6:.0f}",
            *("" if ratio is None else "{:.1f} / {:.1f}".format(*ratio) for ratio in ratios),
        ]


def extras(folder: Path) -> Iterator[list[str]]:
    """What explanations and data frames cost, in times of `predict`."""
    for title, name in {"Corel": COREL, "Birds": BIRDS}.items():
        bags, y = read(folder, name)
        held_out = np.arange(len(y)) % 5 == 0
        names = [f"x{column}" for column in range(bags.n_features)]
        bags = Bags(bags, feature_names=names)
        queries = bags[held_out]
        frames = [pd.DataFrame(bag, columns=list(names)) for bag in queries]
        for model in (BFRMIC(), BFMIC(), IFRMIC(), IFMIC()):
            model.fit(bags[~held_out], y[~held_out])
            calls = [(model.predict, queries), (model.explain, queries), (model.predict, frames)]
            usual, *others = (seconds(partial(*call), 0.2) for call in calls)
            ratios = (f"{other / usual:.1f}×" for other in others)
            yield [title, type(model).__name__, f"{usual * 1e3:.1f} ms", *ratios]
    (X, y), (queries, _) = random_data(10_000, None), random_data(2000, None, seed=1)
    for model in (IFROWANN(), FRNN(), FROVOCO()):
        model.fit(X, y)
        usual, other = (seconds(partial(f, queries), 0.2) for f in (model.predict, model.explain))
        figures = [f"{usual * 1e3:.1f} ms", f"{other / usual:.1f}×", ""]
        yield ["10,000 × 10 rows", type(model).__name__, *figures]


def fit_large(model) -> list[str]:
    """Run in a process of its own, whose peak memory is then the model's and the data's."""

    def peak() -> str:
        unit = 1 if sys.platform == "darwin" else 1024
        return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6:.0f} MB"

    rng, y = np.random.default_rng(0), np.arange(1500) % 5 == 0
    bags = [rng.normal(size=(100, 100)) for _ in y]
    for bag in compress(bags, y):
        bag[:10] += 0.5
    before, started = peak(), time.perf_counter()
    model.fit(bags[:1200], y[:1200])
    fitted = time.perf_counter()
    model.predict(bags[1200:])
    times = fitted - started, time.perf_counter() - fitted
    return [f"`{model!r}`", *(f"{part:.1f} s" for part in times), peak(), before]


def large() -> Iterator[list[str]]:
    for model in (BFRMIC(), BFMIC(), IFRMIC(), IFMIC(), FUZZY_BFRMIC, RarekinClassifier()):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            yield pool.submit(fit_large, model).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["bags", "extras", "rows", "growth", "large"])
    parser.add_argument("folder", type=Path, nargs="?", help="the folder of the public bag files")
    arguments = parser.parse_args()
    if arguments.part in ("bags", "extras") and arguments.folder is None:
        parser.error(f"{arguments.part} needs the folder of the public bag files")
    print_machine()
    if arguments.part == "bags":
        header = ["Data", "Method", "rarekin", "NumPy, tuned", "NumPy, vectorised"]
        print_table(header, beside_numpy(arguments.folder))
    elif arguments.part == "extras":
        header = ["Data", "Method", "`predict`", "`explain`", "A list of DataFrames"]
        print_table(header, extras(arguments.folder))
    elif arguments.part == "rows":
        rates = ["Peer, rows/s", "One thread", f"{THREADS} threads"]
        print_table(["Method", "Classes", *rates, "One row", "Fit"], beside_frlearn())
    elif arguments.part == "growth":
        tenfold = ["10× the training set", "20 classes", "10× the bag size"]
        header = ["Method", "ms", "One query, µs", *tenfold, f"Gain from {THREADS} threads"]
        print_table(header, growth())
    else:
        print_table(["Model", "Fit", "Predict", "Peak memory", "Before the fit"], large())


if __name__ == "__main__":
    main()
