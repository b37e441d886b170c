"""What `pool=None` gives each selector, beside the plain vote of the same pool.

python -m benches.default_pool rules [FOLDER]   every rule, on both default pools
python -m benches.default_pool uses [FOLDER]    where selection helps, and where a threshold does
python -m benches.default_pool fit              the time to fit, beside a balanced random forest

FOLDER holds the ten tables as Parquet files, each with its label in the column `target`.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import rarekin
from benches._common import THREADS, print_machine, print_table, seconds
from benches._keel import paper_sets
from rarekin import KNORABI, KNORAU, PoolVote, RarekinClassifier
from rarekin.pools import bagged_perceptrons
from rarekin.training.selection._data import LabelledRows

TABLES = """
    annthyroid bank_marketing covid_testing give_me_some_credit hotel_children lending_club
    mammography polish_bankruptcy_5y stroke vehicle_claim_fraud
"""
RULES = """
    PoolVote KNORABI KNORAB KNORAE KNORAU KNOP DESP DESMI DESKNN DESClustering METADES METADESOracle
    RRC DESKL MinimumDifference Exponential Logarithmic StaticSelection SingleBest OLA LCA MLA Rank
    MCB APriori APosteriori
"""
MOST_TRAINING_ROWS, MOST_TEST_ROWS = 20_000, 10_000


def collections(folder: Path | None) -> dict[str, list[tuple]]:
    """For each collection, its splits as X_train, X_test, y_train and y_test."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    sets = paper_sets().values()
    found = {"The 40": [(X[a], X[b], y[a], y[b]) for X, y in sets for a, b in folds.split(X, y)]}
    if folder:
        found["Ten tables"] = [split(folder / f"{name}.parquet") for name in TABLES.split()]
    return found


def split(path: Path) -> tuple:
    X = pd.read_parquet(path)
    y = X.pop("target").to_numpy(int)
    parts = train_test_split(X, y, test_size=0.4, random_state=0, stratify=y)
    return tuple(
        part[:most]
        for part, most in zip(parts, 2 * [MOST_TRAINING_ROWS, MOST_TEST_ROWS], strict=True)
    )


def scores(y: np.ndarray, chances: np.ndarray, threshold: float = 0.5) -> list[float]:
    return [balanced_accuracy_score(y, chances > threshold), roc_auc_score(y, chances)]


def cell(found: list[list[float]]) -> str:
    return "{:.3f} / {:.3f}".format(*np.mean(found, axis=0))


def rules(data: dict[str, list[tuple]]) -> None:
    methods = [getattr(rarekin, name) for name in RULES.split()]
    trainers = {"trees": KNORAU(random_state=0), "linear": KNORABI(random_state=0)}
    found = defaultdict(list)
    for name, splits in data.items():
        for X_train, X_test, y_train, y_test in splits:
            for members, trainer in trainers.items():
                # The methods share one trained pool, as they do in `compare`.
                pool = trainer._train_pool(X_train, y_train)
                for method in methods:
                    shares = method(random_state=0)._fit_trained(pool).predict_proba(X_test)
                    found[method, name, members].append(scores(y_test, shares[:, 1]))

    def row(method: type) -> Iterator[str]:
        yield method.__name__
        for name in data:
            for members in trainers:
                text = cell(found[method, name, members])
                yield f"**{text}**" if members == method._default_members else text
            own, plain = (found[kind, name, method._default_members] for kind in (method, PoolVote))
            yield f"{(np.mean(own, axis=0) - np.mean(plain, axis=0))[0]:+.3f}"

    header = [own for name in data for own in (f"{name}: trees", "Linear", "Over its vote")]
    print_table(["Rule", *header], map(row, methods))


def uses(data: dict[str, list[tuple]]) -> None:
    pools = {
        "Bagged perceptrons": make_pipeline(
            SimpleImputer(), MinMaxScaler(), bagged_perceptrons(probability=True)
        ),
        "Random forest": RandomForestClassifier(),
    }
    found = defaultdict(lambda: defaultdict(list))
    for name, splits in data.items():
        for X_train, X_test, y_train, y_test in splits:
            rows = LabelledRows.read(X_train, y_train)
            train, test, rate = rows.features, rows.columns.encode(X_test), y_train.mean()
            for title, template in pools.items():
                pool = PoolVote(template, random_state=0)._train_pool(train, y_train)
                for way, model, threshold in [
                    ("its own vote", PoolVote(template, voting="soft"), 0.5),
                    ("KNORA-BI", KNORABI(template), 0.5),
                    ("a threshold at the base rate", PoolVote(template, voting="soft"), rate),
                ]:
                    chances = model._fit_trained(pool).predict_proba(test)[:, 1]
                    found[f"{title}, {way}"][name].append(scores(y_test, chances, threshold))
            for kind in (KNORABI, KNORAU, RarekinClassifier):
                model = kind(random_state=0).fit(X_train, y_train)
                accuracy = balanced_accuracy_score(y_test, model.predict(X_test))
                area = roc_auc_score(y_test, model.predict_proba(X_test)[:, 1])
                found[f"`{kind.__name__}()`"][name].append([accuracy, area])
    print_table(["Model", *data], ([way, *map(cell, own.values())] for way, own in found.items()))


def fit() -> None:
    def row(rare: float) -> list[str]:
        X, y = make_classification(100_000, 30, n_informative=15, weights=[1 - rare], flip_y=0)
        forest = BalancedRandomForestClassifier(100, n_jobs=THREADS)
        times = [seconds(lambda m=model: m.fit(X, y)) for model in (KNORABI(), KNORAU(), forest)]
        return [f"{rare:.1%}", *(f"{time:.2f} s" for time in times)]

    print_machine()
    header = ["Rare rows", "`KNORABI()`", "`KNORAU()`", "Balanced random forest"]
    print_table(header, map(row, [0.001, 0.01, 0.1]))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", choices=["rules", "uses", "fit"])
    parser.add_argument("folder", type=Path, nargs="?")
    options = parser.parse_args()
    if options.table == "fit":
        return fit()
    warnings.filterwarnings("ignore", ".*whole numbers in text")
    {"rules": rules, "uses": uses}[options.table](collections(options.folder))


if __name__ == "__main__":
    main()
