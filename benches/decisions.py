"""Operating points on real tables, and `contributions` beside LightGBM on the same trees.

python -m benches.decisions speed
python -m benches.decisions targets FOLDER

FOLDER holds Parquet tables, as for `benches.tables`.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np

from rarekin import RarekinClassifier, _core
from rarekin.model._schema import to_tree
from rarekin.model.committee._state import CommitteeState

from ._common import THREADS, imbalanced, print_machine, print_table, seconds
from ._tables import find_tables

RECALL, ALERT_RATE, LEAST_RARE_ROWS = 0.8, 0.02, 500


def targets(folder: Path) -> Iterator[list[str]]:
    for name, data in find_tables(folder):
        counts = np.bincount(data.y_test)
        if len(counts) != 2 or counts.min() < LEAST_RARE_ROWS:
            continue
        model = RarekinClassifier(random_state=0).fit(data.X_train, data.y_train)
        by_recall, by_rate = (
            model.set_params(operating_point=point).predict(data.X_test) == counts.argmin()
            for point in ({"recall": RECALL}, {"alert_rate": ALERT_RATE})
        )
        recall = by_recall[data.y_test == counts.argmin()].mean()
        yield [name, f"{counts.min():,}", f"{recall:.3f}", f"{by_rate.mean():.2%}"]


def lightgbm_trees(committee: CommitteeState) -> Iterator[dict[str, object]]:
    """The fields of LightGBM's text format. It numbers splits and leaves as the core does."""
    factors = committee.stack.weights * committee.stack.line.slope
    for member, factor in zip(committee.members, factors, strict=True):
        trees, forest = member.scorer, member.scorer.forest
        starts = np.cumsum(trees.edge_counts, dtype=int) - trees.edge_counts
        # Without gaps, a split keeps the bins from the first to this one.
        highs = forest.split_lows.astype(int) + forest.split_spans
        thresholds = trees.edges[starts[forest.split_features] + highs - 1].astype(float)
        first = 0
        for tree, n_leaves in enumerate(forest.leaf_counts.tolist()):
            leaves = slice(first, first + n_leaves)
            splits, first = slice(first - tree, first - tree + n_leaves - 1), first + n_leaves
            children, places = np.zeros((n_leaves - 1, 2), int), {}
            for split, leaf in enumerate(forest.split_leaves[splits].tolist()):
                if leaf in places:
                    children[places[leaf]] = split
                children[split] = ~leaf, ~(split + 1)
                places[leaf], places[split + 1] = (split, 0), (split, 1)
            covers = (forest.leaf_covers[leaves] * 1000).round().astype(int)
            counts = np.append(np.zeros(n_leaves - 1, int), covers[::-1])
            for split in reversed(range(n_leaves - 1)):
                counts[split] = counts[children[split]].sum()
            yield {
                "num_leaves": n_leaves,
                "num_cat": 0,
                "split_feature": trees.inputs[forest.split_features[splits]],
                "threshold": thresholds[splits],
                "left_child": children[:, 0],
                "right_child": children[:, 1],
                "leaf_value": forest.leaf_values[leaves] * factor,
                "leaf_count": covers,
                "internal_count": counts[: n_leaves - 1],
            }


def as_lightgbm(committee: CommitteeState, n_features: int) -> lightgbm.Booster:
    def lines(fields: dict[str, object]) -> str:
        return "".join(f"{k}={' '.join(map(str, np.ravel(v)))}\n" for k, v in fields.items())

    header = {
        "num_class": 1,
        "label_index": 0,
        "max_feature_idx": n_features - 1,
        "feature_names": [f"x{at}" for at in range(n_features)],
        "feature_infos": ["none"] * n_features,
    }
    trees = [lines({"Tree": at} | own) for at, own in enumerate(lightgbm_trees(committee))]
    return lightgbm.Booster(model_str="\n".join([lines(header), *trees, "end of trees\n"]))


def speed(n_features: int) -> Iterator[list[str]]:
    # With this many rare rows the committee has no linear member, so both explain the same sum.
    X, y = imbalanced(31_000, n_features)
    model = RarekinClassifier(random_state=0).fit(X[1000:], y[1000:])
    (committee,) = model._model.committees.committees
    booster = as_lightgbm(committee, n_features)
    features = _core.derive_features(to_tree(committee.features), X[:1000], 1).T.astype(float)
    for n_rows, threads in (1, 1), (100, 1), (100, THREADS):
        ours = partial(model.set_params(n_jobs=threads).contributions, X[:n_rows])
        theirs = partial(booster.predict, features[:n_rows], pred_contrib=True, num_threads=threads)
        difference = np.abs(ours().values - theirs()[:, :-1]).max()
        times = seconds(ours), seconds(theirs)
        sizes = n_features, f"{booster.num_trees():,}", n_rows, threads
        figures = *(f"{own * 1e3:,.2f}" for own in times), f"{times[1] / times[0]:.0f}×"
        yield [*sizes, *figures, f"{difference:.0e}"]


if __name__ == "__main__":
    print_machine()
    if sys.argv[1] == "targets":
        print_table(["Table", "Rare test rows", "Recall", "Alert rate"], targets(Path(sys.argv[2])))
    else:
        header = "Columns, Trees, Rows, Threads, rarekin (ms), LightGBM (ms), Ratio, Difference"
        print_table(header.split(", "), [*speed(10), *speed(50)])
