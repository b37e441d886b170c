"""What `pool=None` gives each selector, beside the plain vote of the same pool.

python -m benches.default_pool rules [FOLDER]   every rule, on its default pool and another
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
from imblearn.ensemble import BalancedRandomForestClassifier
from scipy.stats import rankdata
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import rarekin
from benches._common import THREADS, print_machine, print_table, seconds
from benches._keel import paper_sets
from benches._tables import Split, find_tables
from rarekin import KNORABI, KNORAU, OLA, PoolVote, RarekinClassifier
from rarekin.pools import bagged_perceptrons
from rarekin.training.selection._data import LabelledRows

TABLES = """
    annthyroid bank_marketing covid_testing give_me_some_credit hotel_children lending_club
    mammography polish_bankruptcy_5y stroke vehicle_claim_fraud
"""
RULES = """
    KNORABI KNORAB KNORAE KNORAU KNOP DESP DESMI DESKNN DESClustering METADES METADESOracle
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
        found["Ten tables"] = [shortened(own) for _, own in find_tables(folder, TABLES.split())]
    return found


def shortened(data: Split) -> tuple:
    limits = 2 * [MOST_TRAINING_ROWS, MOST_TEST_ROWS]
    return tuple(part[:most] for part, most in zip(data, limits, strict=True))


def scores(y: np.ndarray, chances: np.ndarray, threshold: float = 0.5) -> list[float]:
    """scikit-learn's metrics would take longer than the selectors do on the small sets."""
    rare, common = chances[y == 1], chances[y == 0]
    area = (rankdata(chances)[y == 1].mean() - (len(rare) + 1) / 2) / len(common)
    return [((rare > threshold).mean() + (common <= threshold).mean()) / 2, area]


def cell(found: list[list[float]]) -> str:
    return "{:.3f} / {:.3f}".format(*np.mean(found, axis=0))


def rules(data: dict[str, list[tuple]]) -> None:
    methods = [getattr(rarekin, name) for name in RULES.split()]
    trainers = {kind._default_members: kind(random_state=0) for kind in (KNORAU, KNORABI, OLA)}
    others = {"trees": "linear", "linear": "trees", "steady": "trees"}
    found = defaultdict(list)
    for name, splits in data.items():
        for X_train, X_test, y_train, y_test in splits:
            for members, trainer in trainers.items():
                # The methods share one trained pool, as they do in `compare`.
                pool = trainer._train_pool(X_train, y_train)
                for method in [PoolVote, *methods]:
                    own = method._default_members
                    if method is PoolVote or members in (own, others[own]):
                        shares = method(random_state=0)._fit_trained(pool).predict_proba(X_test)
                        found[method, name, members].append(scores(y_test, shares[:, 1]))

    def row(method: type) -> Iterator[str]:
        members = method._default_members
        yield from (f"`{method.__name__}`", members)
        for name in data:
            own, plain = (
                np.mean(found[kind, name, members], axis=0) for kind in (method, PoolVote)
            )
            yield from (cell([own]), f"{own[0] - plain[0]:+.3f}")
            yield cell(found[method, name, others[members]])

    votes = ([own, *(cell(found[PoolVote, name, own]) for name in data)] for own in trainers)
    print_table(["Plain vote of", *data], votes)
    header = [own for name in data for own in (name, "Over its vote", "On the other pool")]
    print_table(["Rule", "Pool", *header], map(row, methods))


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
