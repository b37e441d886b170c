"""KNORA-BI's approximate search beside its exact one, and beside faiss's indexes at equal recall.

Run: python -m benches.approximate [--rows 500000] [--features 40] [--recall 0.9] [--no-peers]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benches._common import THREADS, print_machine, print_table, seconds
from benches.selection import fitted_pool, split
from rarekin import KNORABI

K = 7
QUERIES = 10_000


def recall(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For each query, the share of its true neighbours that were found."""
    return (found[:, :, None] == true[:, None, :]).any(axis=1).mean(axis=1)


def faiss_indexes(n_rows: int, n_features: int) -> Iterator[tuple[str, str, list[str]]]:
    """Factory strings, the parameter that buys recall, and other settings worth trying."""
    for n_lists in (2 ** round(np.log2(factor * n_rows**0.5)) for factor in (1.5, 6)):
        yield f"IVF{n_lists},Flat", "nprobe", [""]
        yield f"IVF{n_lists},SQ8", "nprobe", [""]
        for n_codes in (n_features // 2, n_features):
            refinements = [f",k_factor_rf={factor}" for factor in (2, 4, 8, 16)]
            yield f"IVF{n_lists},PQ{n_codes}x4fs,RFlat", "nprobe", refinements
    yield "HNSW32", "efSearch", [""]


def least_effort(reaches: Callable[[int], bool]) -> int | None:
    enough = next((effort for effort in 2 ** np.arange(11) if reaches(effort)), None)
    too_little = enough and enough // 2
    while enough and enough - too_little > 1:
        middle = (enough + too_little) // 2
        too_little, enough = (too_little, middle) if reaches(middle) else (middle, enough)
    return enough


def tuned_faiss(
    kind: tuple[str, str, list[str]], rows: np.ndarray, queries: np.ndarray, true: Any, goal: float
) -> tuple[str, float, float, float] | None:
    """The fastest setting that reaches the recall: its name, fit time, recall and search time."""
    import faiss

    (factory, knob, others), started = kind, time.perf_counter()
    index = faiss.index_factory(rows.shape[1], factory)
    index.train(rows)
    index.add(rows)
    fit, results = time.perf_counter() - started, []

    def achieved(setting: str, count: int = 2000) -> float:
        faiss.ParameterSpace().set_index_parameters(index, setting)
        return recall(index.search(queries[:count], K)[1], true[:count]).mean()

    for other in others:
        if effort := least_effort(lambda n, other=other: achieved(f"{knob}={n}{other}") >= goal):
            setting = f"{knob}={effort}{other}"
            reached = achieved(setting, len(queries))
            search = seconds(lambda: index.search(queries, K), 1)
            results.append((f"faiss `{factory}`, {setting}", fit, reached, search))
    return min(results, key=lambda result: result[-1], default=None)


def measure(n_rows: int, n_features: int, stated: float, with_peers: bool) -> Iterator[list[str]]:
    training, selection, (queries, y) = split("generated", n_features, 10_000, n_rows, QUERIES)
    pool, outcomes = fitted_pool("trees", *training), {}
    for search in ("exact", "approximate"):
        model = KNORABI(pool, prefit=True, scale=None, search=search, search_recall=stated)
        fit = seconds(lambda model=model: model.set_params(n_jobs=THREADS).fit(*selection))
        # A soft vote makes every row search, as faiss has to.
        always = KNORABI(**model.get_params(deep=False) | {"voting": "soft"}).fit(*selection)
        found, labels = np.asarray(model.explain(queries).neighbors), model.predict(queries)
        true, exact_labels = outcomes.setdefault("exact", (found, labels))
        times = [seconds(lambda own=own: own.predict(queries), 2) for own in (model, always)]
        shares = recall(found, true)
        yield [
            f"`KNORABI`, {model.search_}",
            f"{fit:.1f}",
            f"{shares.mean():.3f} / {shares[y == 1].mean():.3f}",
            f"{QUERIES / times[1]:,.0f}",
            f"{QUERIES / times[0]:,.0f}",
            f"{np.mean(labels == exact_labels):.2%}",
        ]
    rows, queries = selection[0].astype(np.float32), queries.astype(np.float32)
    for kind in faiss_indexes(n_rows, n_features) if with_peers else ():
        if best := tuned_faiss(kind, rows, queries, true, shares[:2000].mean()):
            name, fit, reached, search = best
            yield [name, f"{fit:.1f}", f"{reached:.3f}", f"{QUERIES / search:,.0f}", "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--features", type=int, default=40)
    parser.add_argument("--recall", type=float, default=0.9)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    print_machine()
    print_table(
        ["", "Fit, s", "Recall, all / rare", "Searches/s", "`predict`, rows/s", "Labels unchanged"],
        measure(options.rows, options.features, options.recall, not options.no_peers),
    )


if __name__ == "__main__":
    main()
