"""A small model of each kind of state, with input for it. No data depends on a random generator."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Perceptron, SGDClassifier
from sklearn.tree import DecisionTreeClassifier

import rarekin
from rarekin.model.selection._state import ListPlan
from rarekin.pools import BalancedPool, LogisticPerceptron


class Example(NamedTuple):
    model: Any
    X: Any
    y: Any
    queries: Any
    fit_options: dict = {}  # noqa: RUF012
    query_options: dict = {}  # noqa: RUF012


class Command(NamedTuple):
    """A model that `rarekin fit` trains on `table`."""

    options: str
    table: pd.DataFrame
    queries: pd.DataFrame
    header: bool = True


def numbers(start, n_rows):
    return np.round(np.sin(np.arange(start, start + 3 * n_rows).reshape(-1, 3) ** 2), 3)


def as_bags(rows):
    return [rows[start : start + 1 + start % 3] for start in range(len(rows))]


def as_frame(rows, kinds):
    """Numbers with gaps, two-valued and many-valued text, coded categories and booleans."""
    places = np.arange(len(rows))
    return pd.DataFrame(
        {
            "size": rows[:, 0],
            "kind": np.resize(np.array(kinds, dtype=object), len(rows)),
            "gap": np.where(places % 7 == 3, np.nan, rows[:, 1]),
            "shop": [f"shop {place * place % 29}" for place in places],
            "floor": pd.Categorical(places % 3 * 10),
            "open": rows[:, 2] > 0,
        }
    )


ROWS = numbers(1, 36)
LABELS = np.where(ROWS[:, 0] + ROWS[:, 1] > 0.5, "rare", "common")
THREE_CLASSES = np.arange(36) % 3
FRAME = pd.DataFrame(
    {"size": ROWS[:, 0], "gap": ROWS[:, 1], "kind": np.where(ROWS[:, 2] > 0, "p", "q")}
)
MIXED = as_frame(ROWS, ["p", "q", "p"])
BAGS = as_bags(ROWS)
# The last queries lie far outside the training rows, and some have a gap or a new category.
NEW_ROWS = numbers(200, 16) * np.r_[[1] * 14, 3, 500][:, None]
NEW_MIXED = as_frame(NEW_ROWS, ["q", "p", None, "p", "new"])
NEW_BAGS = as_bags(NEW_ROWS)

POOL = [
    LogisticRegression(),
    DecisionTreeClassifier(max_depth=2),
    DecisionTreeClassifier(max_depth=1),
]
LINKS = [
    LinearDiscriminantAnalysis(),
    LogisticPerceptron(),
    SGDClassifier(loss="modified_huber"),
    SGDClassifier(loss="log_loss"),
]
TREES = BalancedPool(n_estimators=4)
SMALL_LEAVES = {"min_child_samples": 2, "min_data_per_group": 2, "cat_smooth": 1}
BOOSTERS = [
    LGBMClassifier(n_estimators=3, max_cat_to_onehot=width, verbose=-1, **SMALL_LEAVES)
    for width in (1, 9)
]
WIDER = [*POOL, *LINKS[:2]]


def on_training_rows(model, X, y):
    return Example(model, X, y, X)


def selector(name, pool=WIDER, y=LABELS, **parameters):
    return Example(getattr(rarekin, name)(pool, random_state=0, **parameters), ROWS, y, NEW_ROWS)


def in_two_lists(model, prepared):
    """Stands in for the planning, which would need thousands of rows to choose any lists."""
    rows = model.selector.selection_set.queries["rows"]
    plan = ListPlan((rows[:, 0] > np.median(rows[:, 0])).astype(np.int32), [1])
    return replace(model, selector=replace(model.selector, region_lists=plan, profile_lists=plan))


def approximate():
    model = rarekin.KNOP(POOL, fire=True, search="approximate", selection_size=0.7, random_state=0)
    model._approximated = in_two_lists
    rows = numbers(1, 100)
    return Example(model, rows, np.where(rows[:, 0] + rows[:, 1] > 0.5, "rare", "common"), NEW_ROWS)


def on_rows(model, y=LABELS):
    return Example(model, ROWS, y, NEW_ROWS)


def on_bags(model, y=LABELS):
    return Example(model, BAGS, y, NEW_BAGS)


def on_mixed(model, y=LABELS):
    return Example(model, MIXED, y, NEW_MIXED)


def precomputed(name, as_probabilities):
    def outputs(rows):
        shares = 1 / (1 + np.exp(-rows))
        if as_probabilities:
            return {"predictions": np.stack([1 - shares, shares], axis=2)}
        votes = np.where(shares > 0.6, "rare", "common")
        return {"predictions": dict(zip("cab", votes.T, strict=True))}

    model = getattr(rarekin, name)("precomputed", random_state=0)
    return Example(model, ROWS, LABELS, NEW_ROWS, outputs(ROWS), outputs(NEW_ROWS))


def similarities(rows):
    return 1 / (1 + np.abs(rows[:, None] - ROWS).sum(axis=2))


def recommended(**parameters):
    return rarekin.RarekinClassifier(random_state=0, **parameters)


EXAMPLES = {
    "KNORABI": on_training_rows(
        rarekin.KNORABI(POOL, fire=True, hardness_threshold=0.2, random_state=0), ROWS, LABELS
    ),
    "DESKNN": on_training_rows(
        rarekin.DESKNN(POOL, balanced_region=True, random_state=0), ROWS, THREE_CLASSES
    ),
    "RRC": on_training_rows(rarekin.RRC(POOL, voting="soft", random_state=0), ROWS, LABELS),
    "METADESOracle": on_training_rows(
        rarekin.METADESOracle(POOL, n_neighbors=2, random_state=0), ROWS, LABELS
    ),
    "DESClustering": on_training_rows(
        rarekin.DESClustering(POOL, n_clusters=2, random_state=0), ROWS, LABELS
    ),
    "RarekinClassifier": on_training_rows(recommended(), FRAME, LABELS),
    "RarekinClassifier-bags": on_training_rows(recommended(), BAGS, LABELS),
    "FRNN": on_training_rows(rarekin.FRNN(), ROWS, LABELS),
    "FROVOCO": on_training_rows(rarekin.FROVOCO(), ROWS, THREE_CLASSES),
    "IFROWANN": on_training_rows(rarekin.IFROWANN(), ROWS, THREE_CLASSES),
    "BFRMIC": on_training_rows(rarekin.BFRMIC(membership="MaxAdd"), BAGS, LABELS),
    "IFRMIC": on_training_rows(rarekin.IFRMIC(), BAGS, LABELS),
    "BFMIC": on_training_rows(rarekin.BFMIC(), BAGS, THREE_CLASSES),
    "IFMIC": on_training_rows(rarekin.IFMIC(), BAGS, LABELS),
    # Every other selector with its defaults, and then the options.
    **{
        name: selector(name)
        for name in (
            *("KNORAE", "KNORAB", "KNORAU", "KNOP", "DESP", "DESMI", "METADES"),
            *("DESKL", "MinimumDifference", "Exponential", "Logarithmic"),
            *("OLA", "LCA", "MLA", "Rank", "APriori", "APosteriori", "MCB"),
            *("PoolVote", "SingleBest", "StaticSelection"),
        )
    },
    **{
        f"OLA-{rule}": selector("OLA", tie_rule=rule, margin=0.2)
        for rule in ("all", "random", "diff", "vote")
    },
    "DESP-weighting": selector("DESP", mode="weighting", metric="manhattan", scale="range"),
    "DESP-hybrid": selector("DESP", mode="hybrid", metric="cosine", scale=None),
    "DESMI-alpha": selector("DESMI", y=THREE_CLASSES, alpha=0.2, accurate_share=0.7),
    "DESKNN-q": selector("DESKNN", diversity="q", accurate_share=0.8, more_diverse=False),
    "DESKNN-ratio": selector("DESKNN", diversity="ratio", accurate_share=0.8),
    "DESClustering-scored": selector("DESClustering", n_clusters=2, scoring="f1_macro"),
    "KNOP-approximate": approximate(),
    "KNORABI-edited": selector("KNORABI", edit=True, minority="common", n_neighbors=3),
    "KNORAU-hardness": selector("KNORAU", hardness_threshold=0.4, hardness_neighbors=3),
    "KNORAU-links": selector("KNORAU", LINKS, THREE_CLASSES, voting="soft"),
    "KNORAU-subsets": selector("KNORAU", BaggingClassifier(Perceptron(), 5, max_features=2)),
    "KNOP-fire": selector("KNOP", fire=True, hardness_threshold=0.2),
    "MCB-threshold": selector("MCB", similarity_threshold=0.3, tie_rule="all"),
    "RRC-region": selector("RRC", n_neighbors=4, mode="weighting", y=THREE_CLASSES),
    "METADES-training": selector("METADES", meta_rows="training", n_profiles=3, mode="hybrid"),
    "StaticSelection-soft": selector("StaticSelection", voting="soft", accurate_share=0.6),
    "KNORAU-booleans": selector("KNORAU", y=LABELS == "rare"),
    "KNORAU-objects": selector("KNORAU", y=LABELS.astype(object)),
    "KNORAU-text": on_mixed(rarekin.KNORAU(random_state=0)),
    "KNORABI-pieces": on_mixed(rarekin.KNORABI(random_state=0), THREE_CLASSES),
    "KNORAU-boosters": selector(
        "KNORAU",
        [
            LGBMClassifier(n_estimators=3, zero_as_missing=True, verbose=-1, **SMALL_LEAVES),
            GradientBoostingClassifier(n_estimators=2),
        ],
        voting="soft",
    ),
    "KNORAU-boosted-categories": Example(
        rarekin.KNORAU(BOOSTERS, voting="soft", random_state=0),
        MIXED[["gap", "floor", "size"]],
        THREE_CLASSES,
        NEW_MIXED[["gap", "floor", "size"]],
    ),
    "KNORAU-gaps": Example(
        rarekin.KNORAU(TREES, random_state=0),
        MIXED[["size", "gap"]],
        LABELS,
        NEW_MIXED[["size", "gap"]],
    ),
    "KNORAU-precomputed": precomputed("KNORAU", as_probabilities=False),
    "KNOP-precomputed": precomputed("KNOP", as_probabilities=True),
    "StaticSelection-precomputed": precomputed("StaticSelection", as_probabilities=False),
    "RarekinClassifier-text": on_mixed(recommended(probabilities="balanced")),
    "RarekinClassifier-calibrated": on_mixed(recommended(probabilities="calibrated")),
    "RarekinClassifier-classes": on_mixed(recommended(probabilities="balanced"), THREE_CLASSES),
    "RarekinClassifier-classes-calibrated": on_bags(
        recommended(probabilities="calibrated"), THREE_CLASSES
    ),
    "FRNN-upper": on_rows(rarekin.FRNN(n_neighbors=5, weights="Exp", approximation="upper")),
    "FRNN-lower": on_rows(rarekin.FRNN(weights="Invadd", approximation="lower"), THREE_CLASSES),
    "FROVOCO-imbalanced": on_rows(rarekin.FROVOCO(n_neighbors=3, imbalance_threshold=1.5)),
    "IFROWANN-W6": on_rows(rarekin.IFROWANN(weights="W6", gamma=0.5, minority="common")),
    "BFRMIC-H": on_bags(rarekin.BFRMIC(similarity="HExp", metric="cosine", scale=None)),
    "BFRMIC-precomputed": Example(
        rarekin.BFRMIC(similarity="precomputed", membership="Avg"),
        similarities(ROWS),
        LABELS,
        similarities(NEW_ROWS),
    ),
    "IFRMIC-crisp": on_bags(
        rarekin.IFRMIC(instance_to_class="Crisp", bag_to_class="Max", metric="manhattan")
    ),
    "IFMIC-ids": Example(
        rarekin.IFMIC(instance_to_bag="MaxExp", scale="range"),
        rarekin.Bags(BAGS, ids=[f"m{bag}" for bag in range(36)], feature_names=list("abc")),
        THREE_CLASSES,
        NEW_BAGS,
    ),
}


def with_ids(frame):
    return frame.assign(floor=frame["floor"].astype(str).str.zfill(3), id=frame.index + 1000)


TABLE, NEW_TABLE = with_ids(MIXED).assign(risk=LABELS), with_ids(NEW_MIXED)
LONG = TABLE.drop(columns=["id", "shop"]).assign(bag=np.arange(36) // 2, risk=LABELS[::2].repeat(2))
NEW_LONG = NEW_TABLE.drop(columns=["id", "shop"]).assign(bag=np.arange(16) % 6)
ROW_OPTIONS = "--target risk --id id --categorical floor"
BAG_OPTIONS = "--target risk --bag bag --categorical floor"

COMMANDS = {
    **{
        f"command-{name}": Command(f"{ROW_OPTIONS} --model {name}", TABLE, NEW_TABLE)
        for name in ("RarekinClassifier", "KNORABI", "FRNN")
    },
    **{
        f"command-{name}-bags": Command(f"{BAG_OPTIONS} --model {name}", LONG, NEW_LONG)
        for name in ("RarekinClassifier", "BFRMIC")
    },
    "command-headerless": Command(
        "--target column3 --model IFROWANN",
        TABLE[["size", "gap", "risk"]],
        NEW_TABLE[["size", "gap"]],
        header=False,
    ),
}
