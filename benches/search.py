"""Exact 7-nearest-neighbour search beside faiss, scikit-learn, cKDTree and pykdtree.

Run: python -m benches.search [--only TEXT] [--no-peers]
"""

import argparse
import time
from collections.abc import Callable, Iterator

import numpy as np
from sklearn.datasets import load_digits, load_sample_image, make_blobs
from sklearn.preprocessing import scale

from benches._common import THREADS, print_machine, print_table, seconds
from rarekin._core import NeighbourIndex
from rarekin.model._schema import to_tree
from rarekin.model._space import Metric
from rarekin.training._space import fit_space

K = 7
QUERIES = 4096
Search = Callable[[np.ndarray], object]


def uniform(n_rows: int, n_features: int) -> np.ndarray:
    return np.random.default_rng(0).random((n_rows + QUERIES, n_features))


def clustered(n_rows: int, n_features: int) -> np.ndarray:
    return make_blobs(n_rows + QUERIES, n_features, centers=100, random_state=0)[0]


def photo(n_rows: int, n_features: int) -> np.ndarray:
    """Runs of neighbouring colour values in a real photograph."""
    values = load_sample_image("china.jpg").ravel()
    starts = 3 * np.random.default_rng(0).permutation((len(values) - n_features) // 3)
    return values[starts[: n_rows + QUERIES, None] + np.arange(n_features)].astype(float)


def categories(n_rows: int, n_features: int) -> np.ndarray:
    """Standardised indicators for columns of six categories each, some of them rare."""
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(6, 0.5), n_features // 6)
    return scale(np.hstack([rng.multinomial(1, own, n_rows + QUERIES) for own in shares]) * 1.0)


def digits(n_rows: int, n_features: int) -> np.ndarray:
    X = load_digits().data
    return np.vstack([X[:n_rows], np.resize(X[n_rows:], (QUERIES, n_features))])


CASES = [
    *[(uniform, n, d) for d in (4, 8) for n in (300, 1_000_000)],
    *[(uniform, n, d) for n, d in [(10_000, 16), (100_000, 32), (20_000, 128), (5000, 5000)]],
    (categories, 100_000, 60),
    *[(clustered, n, d) for n, d in [(100_000, 32), (20_000, 256)]],
    *[(photo, n, d) for n, d in [(200_000, 3), (50_000, 48)]],
    (digits, 1200, 64),
]


def peers(rows: np.ndarray) -> Iterator[tuple[str, Search]]:
    import faiss
    from pykdtree.kdtree import KDTree
    from scipy.spatial import cKDTree
    from sklearn.neighbors import NearestNeighbors

    flat = faiss.IndexFlatL2(rows.shape[1])
    flat.add(rows.astype(np.float32))
    yield "faiss flat", lambda queries: flat.search(queries.astype(np.float32), K)
    # Its trees are slower than the two below at every shape.
    yield "scikit-learn", NearestNeighbors(n_neighbors=K, algorithm="brute").fit(rows).kneighbors
    tree = cKDTree(rows)
    yield "cKDTree", lambda queries: tree.query(queries, K, workers=THREADS)
    if rows.shape[1] <= 127:  # its own limit
        small_tree = KDTree(rows)
        yield "pykdtree", lambda queries: small_tree.query(queries, K)


def rate(search: Search, queries: np.ndarray, rival: float = 0) -> float:
    """Queries per second. A search that a trial shows to be far behind `rival` stops there."""
    trial = 256 / seconds(lambda: search(queries[:256]), 0.02)
    return trial if 3 * trial < rival else len(queries) / seconds(lambda: search(queries), 0.15)


def peak_rate() -> float:
    """Float32 multiply-adds per second in a large matrix product: the most a brute force can do."""
    square = np.ones((2000, 2000), np.float32)
    return len(square) ** 3 / seconds(lambda: square @ square, 1)


def measure(
    make: Callable, n_rows: int, n_features: int, peak: float, with_peers: bool
) -> list[str]:
    data = make(n_rows, n_features)
    rows, queries = data[:n_rows], data[n_rows:]
    time.sleep(0.2)  # the peers' threads spin for a while after a call
    space = to_tree(fit_space(rows, Metric.EUCLIDEAN, None))
    fit = seconds(lambda: NeighbourIndex(space, rows, K, THREADS), 0.05)
    index = NeighbourIndex(space, rows, K, THREADS)
    one_thread = rate(lambda queries: index.query(queries, 1), queries)
    ours = rate(lambda queries: index.query(queries, THREADS), queries)
    best, best_name = 0.0, "-"
    searches = list(peers(rows)) if with_peers else []
    for name, search in searches[:: -1 if n_features <= 12 else 1]:
        best, best_name = max((best, best_name), (rate(search, queries, best), name))
    return [
        f"{make.__name__} {n_rows:,} × {n_features}",
        f"{fit * 1e3:.2f}",
        f"{ours:,.0f}",
        f"{ours / one_thread:.2f}×",
        f"{ours * n_rows * n_features / peak:,.0%}",
        f"{best_name} {best:,.0f}",
        f"{ours / best:.1f}×" if best else "-",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="cases such as 'uniform 300'")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    print_machine()
    peak = peak_rate()
    print(f"Float32 peak: {2 * peak / 1e9:.0f} GFLOP/s\n")
    cases = [case for case in CASES if options.only in f"{case[0].__name__} {case[1]} {case[2]}"]
    print_table(
        [
            "Data",
            "Fit, ms",
            "Queries/s",
            "Over one thread",
            "Of peak",
            "Best peer, queries/s",
            "Ratio",
        ],
        (measure(*case, peak, not options.no_peers) for case in cases),
    )


if __name__ == "__main__":
    main()
