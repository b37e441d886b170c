"""RarekinClassifier beside its peers, on the same folds.

python -m benches.quality paper others [--keep FOLDER]
python -m benches.quality --bags FOLDER
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import joblib
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from rarekin import BFRMIC, Bags, RarekinClassifier, compare

from ._bag_data import BIRDS, read, thesis_collections
from ._common import joined, print_table
from ._keel import other_sets, paper_sets
from ._peers import balanced_forest, peers

METRICS = {
    "balanced_accuracy": "Balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
}
COLLECTIONS = {"paper": paper_sets, "others": other_sets}


def score(models: dict, sets: object, **options: int) -> np.ndarray:
    """Scores by model, set and metric. The folds depend only on the labels."""
    result = compare(models, sets, join_copies=False, **options)
    return np.stack([result.scores(metric).T for metric in METRICS], axis=-1)


def score_peer(name: str, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return score({name: peers()[name]}, (X, y))[0, 0]


def table_rows(collection: str, keep: Path) -> Iterator[list[str]]:
    """Our model gets each table as it is read. The peers get it one-hot and without gaps."""
    load, kept_score = COLLECTIONS[collection], joblib.Memory(keep, verbose=0).cache(score_peer)
    ours = score({"": RarekinClassifier(random_state=0)}, load(numeric=False))[0]
    yield ["RarekinClassifier", joined(ours.mean(axis=0)), ""]
    for name in peers():
        theirs = np.array([kept_score(name, X, y) for X, y in load().values()])
        duels = zip((ours > theirs).sum(axis=0), (ours < theirs).sum(axis=0), strict=True)
        yield [
            name,
            joined(theirs.mean(axis=0)),
            " / ".join(f"{won}:{lost}" for won, lost in duels),
        ]


def summarise(bags: Bags) -> np.ndarray:
    return np.array(
        [[*bag.min(axis=0), *bag.max(axis=0), *bag.mean(axis=0), len(bag)] for bag in bags]
    )


BAG_MODELS = {
    "RarekinClassifier": RarekinClassifier(random_state=0),
    "BFRMIC, raw cosine": BFRMIC(metric="cosine", scale=None),
    "BFRMIC, standardised": BFRMIC(),
    "Summary forest": make_pipeline(FunctionTransformer(summarise), balanced_forest()),
}


def bag_rows(folder: Path, corel_repeats: int) -> Iterator[list[str]]:
    collections = list(thesis_collections(folder))[::-1]
    for title, name in ("Musk1", "musk1.dat"), ("Elephant", "elephant.dat"), ("Chickadee", BIRDS):
        bags, y = read(folder, name)
        collections.insert(0, (title, bags, [y]))
    means = []
    for title, bags, problems in collections:
        repeats = corel_repeats if title == "Corel" else 3
        scores = score(
            BAG_MODELS, [(bags, y) for y in problems], n_repeats=repeats, pool_predictions=True
        )
        means.append(scores.mean(axis=1)[:, :2])
        yield [title, *map(joined, means[-1])]
    yield ["Mean", *map(joined, np.mean(means, axis=0))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", help=", ".join(COLLECTIONS))
    parser.add_argument("--bags", type=Path, help="the folder of the public bag files")
    parser.add_argument("--keep", type=Path, default=Path("target/peers"), help="for peers' scores")
    parser.add_argument("--corel-repeats", type=int, default=3)
    arguments = parser.parse_args()
    for collection in arguments.collections:
        print_table(
            [collection, " / ".join(METRICS.values()), "Our wins:losses"],
            table_rows(collection, arguments.keep),
        )
    if arguments.bags:
        print_table(
            ["Balanced accuracy / ROC AUC", *BAG_MODELS],
            bag_rows(arguments.bags, arguments.corel_repeats),
        )
